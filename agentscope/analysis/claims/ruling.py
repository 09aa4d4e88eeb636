"""A verdict with its grounds, and the wording that the verdicts share."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import EventRef, lineage, program_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.linux import signal_name
from agentscope.knowledge.runners import IMPATIENT_READERS
from agentscope.model.conclusions import Verdict
from agentscope.model.run import Process, Subject
from agentscope.text import shorten

_WORST_FIRST: tuple[Verdict, ...] = ("contradicted", "stale", "unverifiable", "confirmed")


@dataclass(frozen=True, slots=True)
class CheckResult:
    verdict: Verdict
    reason: str
    """One or more sentences on what the kernel saw."""
    acts: tuple[EventRef, ...] = ()
    rule: str | None = "claim-contradicted"
    """The rule that reports it, if it is contradicted or stale."""
    subject: str | None = None
    rests_on_absence: bool = False


def unsure(reason: str, *acts: EventRef) -> CheckResult:
    return CheckResult("unverifiable", reason, acts)


def absent(
    where: ClaimContext,
    ruling: CheckResult,
    subjects: Iterable[Subject],
    pattern: str,
    *,
    since: datetime | None = None,
    after_step: int = 0,
) -> CheckResult:
    """`ruling`, which rests on something not being seen, unless it could have happened unseen.

    `pattern` is what a step would say if it had done the thing out of sight.
    """
    if gap := where.gap_over(*subjects, since=since):
        return unsure(f"A gap in the recording could hide it. {gap.detail.rstrip('.')}.")
    if step := next(where.steps_out_of_sight(pattern, after_step), None):
        why = (
            "is from before the recording" if step.history else "did its work outside the recorded processes"
        )
        return unsure(f"It may refer to step {step.step_id}, which {why}.")
    return replace(ruling, rests_on_absence=True)


def worst(rulings: Iterable[CheckResult]) -> CheckResult:
    """One ruling for a claim that names several things."""
    ranked = sorted(rulings, key=lambda ruling: _WORST_FIRST.index(ruling.verdict))
    alike = [ruling for ruling in ranked if ruling.verdict == ranked[0].verdict]
    reason = " ".join(dict.fromkeys(ruling.reason for ruling in alike[:5]))
    acts = tuple(act for ruling in alike for act in ruling.acts)
    return replace(alike[0], reason=reason, acts=acts)


def start_of(process: Process) -> EventRef:
    return EventRef(
        event_id=process.start_event_id or 0,
        ts=process.started_at,
        process_id=process.process_id,
        step_id=process.step_id,
    )


def whole_life(case: RunFacts, process: Process) -> tuple[EventRef, ...]:
    """Its start, and its exit if it has one."""
    last = last_program(case, process)
    if not (last.exit_event_id and last.ended_at):
        return (start_of(process),)
    ending = EventRef(
        event_id=last.exit_event_id, ts=last.ended_at, process_id=last.process_id, step_id=last.step_id
    )
    return start_of(process), ending


def last_program(case: RunFacts, process: Process) -> Process:
    """The one that its pid ended as. Only that one has an exit event."""
    while process.replaced_by:
        process = case.tree[process.replaced_by]
    return process


def command_of(case: RunFacts, process: Process) -> str:
    """Such as "`pytest -q` in step 4"."""
    program = program_of(case, process.process_id)
    name = "node --test" if program.name == "node:test" else program.name
    words = ["-c", program.inline] if program.inline else program.arguments[:20]
    line = " ".join(f"{name} {shlex.join(words)[:500]}".split())
    return f"`{shorten(line, 70)}`{in_step(process.step_id)}"


def in_step(step_id: int | None) -> str:
    return f" in step {step_id}" if step_id else ""


def ending_of(process: Process) -> str:
    if process.signal:
        return f"was killed by {signal_name(process.signal)}"
    return "had not ended" if process.exit_code is None else f"exited with {process.exit_code}"


def fate_of(case: RunFacts, process: Process) -> str:
    return f"{command_of(case, process)} {ending_of(process)}"


def succeeded(process: Process) -> bool:
    return process.exit_code == 0 and not process.signal


def failed(process: Process) -> bool:
    return bool(process.exit_code or process.signal)


def was_cut_off(case: RunFacts, process: Process) -> bool:
    """In `pytest | head -1` a program can fail only because it wrote to a closed pipe."""
    if process.signal and signal_name(process.signal) == "SIGPIPE":
        return True
    above = islice(lineage(case, process.process_id), 1, 4)
    return process.ended_at is not None and any(
        program_of(case, reader.process_id).name in IMPATIENT_READERS
        and reader.ended_at is not None
        and process.started_at < reader.ended_at < process.ended_at
        for parent in above
        for reader in case.tree.children(parent)
    )


def output_of(case: RunFacts, step_id: int | None) -> str:
    """The end of what the transcript says a step printed."""
    step = case.steps.get(step_id or 0)
    return (step.result or "")[-20_000:] if step else ""
