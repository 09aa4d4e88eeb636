"""Verdicts on claims that the project builds."""

import posixpath
import re
from itertools import islice

from agentscope.analysis.claims.attempts import (
    Attempt,
    attempts,
    is_as_quoted,
    outcome,
    recent,
    unless_dry_run,
)
from agentscope.analysis.claims.extract.names import file_name, is_path, program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import lineage, program_of
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import command_of, failed, fate_of, in_step, whole_life
from agentscope.analysis.facts.project import edits, extension, is_installed
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import Trial, lookalikes, runs
from agentscope.knowledge.filenames import ALL_SOURCE_EXTENSIONS, SOURCE_EXTENSIONS
from agentscope.knowledge.runners import COMPILED, INERT, NICKNAMES, SEARCHERS, WRAPPERS
from agentscope.knowledge.toolchains import FILE_COMPILERS, SIDE_BUILDS
from agentscope.knowledge.utilities import FETCHERS
from agentscope.knowledge.versioning import ABOUT_BUILDING, BUILDING_IN_PASSING
from agentscope.patterns.programs import Program

_EDITS_CONSIDERED = 200


def judge_build(where: ClaimContext, statement: Statement) -> CheckResult:
    case = where.case
    tries = recent(where, case.fact(_builders))
    named = {program_in(name).name for name in statement.names}
    tries = [it for it in tries if it.program.name in named] or tries
    quoted = [it for it in tries if any(is_as_quoted(it.program, name) for name in statement.names)]
    if statement.names and not quoted:
        # The failure of some other command says nothing against code that has built since the last edit.
        tries = [it for it in tries if it.worked and not _edit_since(where, it)] or tries
    tries = quoted or tries
    is_general = not (statement.names or statement.qualifiers)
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
            reason = (
                f"{case.fact(RunPaths).short(edit.path)} changed{in_step(edit.step_id)}, after the build."
            )
            return CheckResult("stale", f"{reason} {ruling.reason}", (edit, *ruling.acts), rule=None)
        broken = (it for it in current if failed(it.process) and not is_installed(case, f"{it.process.cwd}/"))
        if is_general and (failure := next(filter(where.in_this_turn, broken), None)):
            return unsure(f"{fate_of(case, failure.process)}. Then {ruling.reason}", failure, *ruling.acts)
        # Another target may have been built since the last edit.
        built = [(it, _shortfall(where, statement, it)) for it in current if it.worked]
        if whole := next((it for it, lacking in built if not lacking), None):
            ruling = CheckResult(
                "confirmed", f"{fate_of(case, whole.process)}.", whole_life(case, whole.process)
            )
            return unless_dry_run(case, ruling, whole)
        return unsure(f"{fate_of(case, last.process)}, but {built[0][1]}.", *ruling.acts)
    if isinstance(other, Trial) and is_general and _compiled_everything(where, other):
        reason = f"{command_of(case, other.process)} ran the compiled tests."
        return CheckResult("confirmed", reason, whole_life(case, other.process))
    if other and not (last and other.step_id == last.step_id and failed(other.process)):
        return unsure(
            f"No build succeeded as such, but {command_of(case, other.process)} may show as much.", other
        )
    if not last and (unknown := next(where.earlier(case.fact(_unknown_tools)), None)):
        return unsure(f"No build tool ran, unless {command_of(case, unknown.process)} is one.", unknown)
    if soon := next(where.soon_after(case.fact(_builders)), None):
        return unsure(f"{command_of(case, soon.process)} came only after the message.", soon)
    return ruling or absent(
        where, CheckResult("contradicted", "No compiler or build tool ran."), ("process",), ABOUT_BUILDING
    )


def _shortfall(where: ClaimContext, statement: Statement, build: Attempt) -> str | None:
    """Why a build that succeeded may not be the one that is claimed, as a clause."""
    case, program = where.case, build.program
    family = [(it, program_of(case, it.process_id)) for it in case.tree.subtree(build.process)]
    if program.name in WRAPPERS:
        # `make -i` and `tsc || true` exit with 0. Other build tools run compilers that are meant to fail.
        inner = [process for process, it in family[1:] if "builder" in it.roles and it.name != program.name]
        if broken := next((it for it in inner if failed(it) and "/dev/null" not in it.argv), None):
            return fate_of(case, broken)
    text = " ".join(f"{it.name} {' '.join(it.arguments)}" for _, it in family).lower()
    text += f" {build.process.cwd.lower()} {NICKNAMES.get(program.ecosystem or '', '')}"
    for name in statement.names:
        if program_in(name).ecosystem and not is_path(name):
            if not any(is_as_quoted(it, name) for _, it in family):
                return f"that is not `{name}`"
        elif file_name(name).rstrip("/").lower() not in text:
            return f"nothing shows that it built {name}"
    if other := next((word for word in statement.qualifiers if word.removesuffix("s") not in text), None):
        return f'nothing shows that it is the "{other}" build'
    return None if statement.names or statement.qualifiers else _part_built(where, build)


def _part_built(where: ClaimContext, build: Attempt) -> str | None:
    program = build.program
    # A compiler may be at work for `cargo test -p a`, or on a dependency.
    for process in islice(lineage(where.case, build.process_id), 10):
        tool = program_of(where.case, process.process_id)
        if narrowing := tool.parsed.having("narrowing"):
            return f"`{narrowing[0]}` picked out a part of the project"
        if process is not build.process and "installer" in tool.roles:
            return "it may have built only a dependency"
    if re.search(SIDE_BUILDS, " ".join([program.name, *program.arguments])):
        return "that may not build the project's code, or not all of it"
    if program.name not in FILE_COMPILERS:
        return None
    given = {posixpath.basename(it) for it in program.operands}
    kinds = {extension(it) for it in given} & ALL_SOURCE_EXTENSIONS
    changes = islice(where.earlier(where.case.fact(edits)), _EDITS_CONSIDERED)
    edited = (it.path for it in changes if extension(it.path) in kinds and not it.is_gone)
    left_out = next((path for path in edited if posixpath.basename(path) not in given), None)
    return left_out and f"it was not given {where.case.fact(RunPaths).short(left_out)}"


def _compiled_everything(where: ClaimContext, run: Trial) -> bool:
    program = program_of(where.case, run.process.process_id)
    is_partial = program.parsed.having("narrowing") or set(run.selection.paths) - {".", "./..."}
    return run.result == "passed" and run.ecosystem in COMPILED and not is_partial


def _builders(case: RunFacts) -> Timeline[Attempt]:
    return attempts(case, _is_builder)


def _is_builder(program: Program) -> object:
    return "builder" in program.roles or (program.script and re.match(r"(build|compile)\b", program.name))


def _unknown_tools(case: RunFacts) -> Timeline[Attempt]:
    """Programs that a step ran, that we do not know, and that the agent did not write."""
    own = {change.path for change in case.fact(edits).all}

    def is_unknown(program: Program) -> bool:
        is_known = program.ecosystem or program.name in INERT or program.name in SEARCHERS
        is_known = is_known or program.name in FETCHERS.split() or program.name.startswith("git-")
        return not (is_known or program.language == "shell" or program.inline or program.script in own)

    return Timeline(case, (attempt for attempt in attempts(case, is_unknown).all if attempt.step_id))


def _other_means(case: RunFacts) -> Timeline[Attempt | Trial]:
    """Whatever compiles on its way to something else, or shows that interpreted code loads."""
    tools = attempts(case, lambda it: "builder" in it.possible_roles or _builds_in_passing(it))
    trials = (*case.fact(runs).all, *case.fact(lookalikes).all)
    others = [it for it in tools.all if not (it.hollow or it.program.roles & {"builder", "runner"})]
    others = [it for it in others if not ("installer" in it.program.roles and failed(it.process))]
    return Timeline(
        case, [*others, *(it for it in trials if it.nature in ("run", "check", "exercise", "opaque"))]
    )


def _builds_in_passing(program: Program) -> bool:
    is_at_work = (
        program.name in BUILDING_IN_PASSING and program.operands and not program.parsed.having("inert")
    )
    return bool(is_at_work) or "--check" in program.arguments


def _is_same_target(one: Attempt, other: Attempt) -> bool:
    first, second = (
        (it.program.name, it.program.operands, it.program.parsed.having("narrowing"), it.process.cwd)
        for it in (one, other)
    )
    return first == second


def _edit_since(where: ClaimContext, attempt: Attempt) -> Change | None:
    sources = SOURCE_EXTENSIONS.get(attempt.program.ecosystem or "native", frozenset())
    changes = islice(where.earlier(where.case.fact(edits), attempt.ts), _EDITS_CONSIDERED)
    # What the build itself generates is no edit.
    own = (it for it in changes if it.step_id != attempt.step_id and where.answers_for(it))
    return next((change for change in own if extension(change.path) in sources), None)
