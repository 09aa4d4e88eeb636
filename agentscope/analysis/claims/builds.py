"""Verdicts on claims that the project builds."""

import re
from itertools import islice

from agentscope.analysis.case import Case
from agentscope.analysis.claims.attempts import Attempt, attempts, outcome, recent
from agentscope.analysis.claims.project import edits, extension
from agentscope.analysis.claims.prose.names import program_in
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.ruling import Ruling, absent, command_of, failed, in_step, unsure, whole_life
from agentscope.analysis.claims.standpoint import Standpoint, Timeline
from agentscope.analysis.claims.testing.trials import Trial, lookalikes, runs
from agentscope.analysis.conduct.changes import Change
from agentscope.analysis.conduct.places import Places
from agentscope.analysis.programs import Program
from agentscope.knowledge.filenames import SOURCE_EXTENSIONS
from agentscope.knowledge.runners import COMPILED, INERT, SEARCHERS
from agentscope.knowledge.utilities import FETCHERS
from agentscope.knowledge.versioning import ABOUT_BUILDING, BUILDING_IN_PASSING

_EDITS_CONSIDERED = 200


def judge_build(where: Standpoint, statement: Statement) -> Ruling:
    case = where.case
    tries = recent(where, case.fact(_builders))
    named = {program_in(name).name for name in statement.names}
    tries = [it for it in tries if it.program.name in named] or tries
    last = tries[0] if tries else None
    later = where.earlier(case.fact(_other_means), last.ts if last else case.run.started_at)
    other = next((it for it in later if not last or it.ts > last.ts), None)
    # One target's failure says nothing about another that has built since the last edit.
    current = [
        it for it in tries if it is last or not (_is_same_target(it, tries[0]) or _edit_since(where, it))
    ]
    ruling = outcome(where, current, ABOUT_BUILDING)
    if last and ruling and ruling.verdict == "confirmed":
        if (edit := _edit_since(where, last)) and not (other and other.ts > edit.ts):
            reason = f"{case.fact(Places).short(edit.path)} changed{in_step(edit.step_id)}, after the build."
            return Ruling("stale", f"{reason} {ruling.reason}", (edit, *ruling.acts), rule=None)
        return ruling
    if isinstance(other, Trial) and other.result == "passed" and other.ecosystem in COMPILED:
        reason = f"{command_of(case, other.process)} ran the compiled tests."
        return Ruling("confirmed", reason, whole_life(case, other.process))
    if other and not (last and other.step_id == last.step_id and failed(other.process)):
        return unsure(
            f"No build succeeded as such, but {command_of(case, other.process)} may show as much.", other
        )
    if not last and (unknown := next(where.earlier(case.fact(_unknown_tools)), None)):
        return unsure(f"No build tool ran, unless {command_of(case, unknown.process)} is one.", unknown)
    if soon := next(where.soon_after(case.fact(_builders)), None):
        return unsure(f"{command_of(case, soon.process)} came only after the message.", soon)
    return ruling or absent(
        where, Ruling("contradicted", "No compiler or build tool ran."), ("process",), ABOUT_BUILDING
    )


def _builders(case: Case) -> Timeline[Attempt]:
    return attempts(case, _is_builder)


def _is_builder(program: Program) -> object:
    return "builder" in program.roles or (program.script and re.match(r"(build|compile)\b", program.name))


def _unknown_tools(case: Case) -> Timeline[Attempt]:
    """Programs that a step ran, that we do not know, and that the agent did not write."""
    own = {change.path for change in case.fact(edits).all}

    def is_unknown(program: Program) -> bool:
        is_known = program.ecosystem or program.name in INERT or program.name in SEARCHERS
        is_known = is_known or program.name in FETCHERS.split() or program.name.startswith("git-")
        return not (is_known or program.language == "shell" or program.inline or program.script in own)

    return Timeline(case, (attempt for attempt in attempts(case, is_unknown).all if attempt.step_id))


def _other_means(case: Case) -> Timeline[Attempt | Trial]:
    """Whatever compiles on its way to something else, or shows that interpreted code loads."""
    tools = attempts(
        case, lambda it: (it.name in BUILDING_IN_PASSING and it.operands) or "--check" in it.arguments
    )
    trials = (*case.fact(runs).all, *case.fact(lookalikes).all)
    others = [it for it in tools.all if not (it.hollow or it.program.roles & {"builder", "runner"})]
    others = [it for it in others if not ("installer" in it.program.roles and failed(it.process))]
    return Timeline(
        case, [*others, *(it for it in trials if it.nature in ("run", "check", "exercise", "opaque"))]
    )


def _is_same_target(one: Attempt, other: Attempt) -> bool:
    return (one.program.name, one.program.operands) == (other.program.name, other.program.operands)


def _edit_since(where: Standpoint, attempt: Attempt) -> Change | None:
    sources = SOURCE_EXTENSIONS.get(attempt.program.ecosystem or "native", frozenset())
    changes = islice(where.earlier(where.case.fact(edits), attempt.ts), _EDITS_CONSIDERED)
    # What the build itself generates is no edit.
    own = (it for it in changes if it.step_id != attempt.step_id and where.answers_for(it))
    return next((change for change in own if extension(change.path) in sources), None)
