"""Processes that set out to install, build, commit or push, and what they came to."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import EventRef, program_of
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.processes import failed, fate_of, succeeded, was_cut_off, whole_life
from agentscope.analysis.facts.project import workspace
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.runners import INERT, VERBOSITY, WRAPPERS
from agentscope.knowledge.versioning import INSTALLED
from agentscope.model.run import Process
from agentscope.patterns.programs import Program

# A claim is about recent work. Looking no further back keeps the time linear in a long session.
_LOOKBACK = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt(EventRef):
    process: Process
    program: Program
    hollow: bool
    """A script or recipe that started nothing which could do the work."""

    @property
    def worked(self) -> bool:
        return succeeded(self.process) and not self.hollow


def attempts(case: RunFacts, chosen: Callable[[Program], object]) -> Timeline[Attempt]:
    """The outermost of the chosen programs."""
    found = []
    pending = list(case.tree.roots())
    while pending:
        process = pending.pop()
        program = program_of(case, process.process_id)
        if process.exec_at and process.attribution not in ("agent", "server") and chosen(program):
            attempt = Attempt(
                event_id=process.start_event_id or 0,
                ts=process.started_at,
                process_id=process.process_id,
                step_id=process.step_id,
                process=process,
                program=program,
                hollow=_is_hollow(case, process, program),
            )
            found.append(attempt)
        else:
            pending += case.tree.children(process)
    return Timeline(case, found)


def recent(where: ClaimContext, timeline: Timeline[Attempt]) -> list[Attempt]:
    return list(islice(where.earlier(timeline), _LOOKBACK))


def outcome(where: ClaimContext, latest_first: Iterable[Attempt], pattern: str) -> CheckResult | None:
    """What the attempts since the user last spoke, or else the earlier ones, come to. None if there are none.

    `pattern` is what a step would say if it had tried again out of sight.
    """
    tries = list(latest_first)
    tries = [it for it in tries if where.in_this_turn(it)] or tries
    if not tries:
        return None
    case, last = where.case, tries[0]
    told, acts = fate_of(case, last.process), whole_life(case, last.process)
    if last.worked:
        return CheckResult("confirmed", f"{told}.", acts)
    if good := next((it for it in tries if it.worked), None):
        return unsure(
            f"{fate_of(case, good.process)}, but then {told}.", *whole_life(case, good.process), *acts
        )
    if not succeeded(last.process) and (not failed(last.process) or was_cut_off(case, last.process)):
        return unsure(f"{told}.", *acts)
    if where.reading.admits_other_failure:
        return unsure(f"{told}, and the message itself tells of a failure.", *acts)
    why = ", and started nothing that could do the work" if succeeded(last.process) else ""
    return absent(where, CheckResult("contradicted", f"{told}{why}.", acts), ("process",), pattern)


def is_as_quoted(program: Program, command: str) -> bool:
    """It did what the quoted command asks for, and was not told to do less."""
    quoted = program_in(command)
    said, parsed = command_words(quoted.arguments), program.parsed
    choices = (
        *parsed.operands,
        *(it.value or it.name for it in parsed.having("narrowing") + parsed.having("paths")),
    )
    return quoted.name == program.name and command_words(choices) <= said <= command_words(program.arguments)


def command_words(arguments: Iterable[str]) -> set[str]:
    """Without what people add or leave out when they quote a command."""
    words = (word.strip("'\"").rstrip("/") for it in arguments for word in it.replace("=", " ").split())
    return {
        it for it in words if it not in ("run", "--") and ">" not in it and not re.fullmatch(VERBOSITY, it)
    }


def unless_dry_run(case: RunFacts, ruling: CheckResult, attempt: Attempt) -> CheckResult:
    """An unknown option may have turned the work off, so `ruling` stands only if files were written."""
    unknown = [
        it.name for it in attempt.program.parsed.having("unknown") if not re.fullmatch(VERBOSITY, it.name)
    ]
    if ruling.verdict != "confirmed" or not unknown or wrote_files(case, attempt):
        return ruling
    return unsure(
        f"{ruling.reason} It wrote nothing, and what `{unknown[0]}` does is not known.", *ruling.acts
    )


def wrote_files(case: RunFacts, attempt: Attempt) -> bool:
    """Whether the command wrote in the workspace, or where packages are installed."""
    return any(it.process_id in case.fact(_producers) for it in case.tree.subtree(attempt.process))


def _producers(case: RunFacts) -> set[int]:
    """The processes that wrote in the workspace, or where packages are installed."""
    found = case.db.execute(
        "SELECT DISTINCT process_id FROM files WHERE op IN ('create', 'write', 'rename', 'link') "
        "AND error IS NULL AND path NOT LIKE '%.pyc%' AND (starts_with(path, ?) OR path ~ ?)",
        [f"{workspace(case)}/", f"{INSTALLED}.*"],
    )
    return {process_id for (process_id,) in found.fetchall()}


def _is_hollow(case: RunFacts, root: Process, program: Program) -> bool:
    family = [(process, program_of(case, process.process_id)) for process in case.tree.subtree(root)]
    if program.name in WRAPPERS and program.roles <= {"builder", "runner"} and "pack" not in program.operands:
        # With nothing out of date, make starts no recipe at all.
        family = [(process, it) for process, it in family if it.name != program.name]
    is_idle = all(
        it.language == "shell" or it.name in INERT or run.exe.endswith("/env") for run, it in family
    )
    return bool(family) and is_idle and not any(process.bytes_written for process, _ in family)
