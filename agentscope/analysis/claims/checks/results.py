"""The result of a check, and the ways of reaching one that several checks share."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from agentscope.analysis.claims.commands import Attempt
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    failed,
    had_broken_pipe,
    start_and_exit,
    succeeded,
)
from agentscope.knowledge.runners import VERBOSITY
from agentscope.model.conclusions import Verdict
from agentscope.model.run import Basis, EventRef, Process, Subject

_WORST_FIRST: tuple[Verdict, ...] = ("contradicted", "stale", "unverifiable", "confirmed")
# A limit on how far back a claim looks keeps the time linear in a long session.
_MOST_ATTEMPTS = 200


@dataclass(frozen=True, slots=True)
class CheckResult:
    verdict: Verdict
    reason: str
    """One or more sentences on what the record shows."""
    events: tuple[EventRef, ...] = ()
    rule: str | None = "claim-contradicted"
    """The rule that reports it, if it is contradicted or stale."""
    subject: str | None = None
    rests_on_absence: bool = False
    """The verdict follows from an event not being in the recording."""
    checked_details: tuple[str, ...] = ()
    """Those of the statement's `details` that the check found to be true."""
    basis: Basis = "kernel"
    """`transcript` if a part of it rests on a tool's result, although the run was recorded."""

    def withdrawn(self, *, before: str = "", after: str = "") -> "CheckResult":
        """An `unverifiable` result on the same events, with a sentence before or after this one's reason."""
        return CheckResult("unverifiable", f"{before} {self.reason} {after}".strip(), self.events)


def unverifiable(reason: str, *events: EventRef) -> CheckResult:
    return CheckResult("unverifiable", reason, events)


def confirmed_by(facts: ClaimFacts, process: Process) -> CheckResult:
    return CheckResult("confirmed", f"{describe_outcome(facts, process)}.", start_and_exit(facts, process))


def unless_unobserved(
    context: ClaimContext,
    result: CheckResult,
    subjects: Iterable[Subject],
    pattern: str,
    *,
    since: datetime | None = None,
    after_step: int = 0,
    but: Container[int | None] = (),
) -> CheckResult:
    """Return `result`, which rests on an event's absence, unless the event could have gone unrecorded.

    `subjects` are the kinds of event. `pattern` matches the text of a step that could have done the work on
    another machine or before the recording. `but` is as for `ClaimContext.gap_over`.
    """
    if gap := context.gap_over(*subjects, since=since, but=but):
        if context.facts.run.basis == "transcript":
            return unverifiable(f"The transcript cannot settle it. {gap.detail}")
        return unverifiable(f"A gap in the recording could hide it. {gap.detail.rstrip('.')}.")
    if step := next(context.unobserved_steps(pattern, after_step), None):
        why = (
            "is from before the recording" if step.history else "did its work outside the recorded processes"
        )
        return unverifiable(f"It may refer to step {step.step_id}, which {why}.")
    return replace(result, rests_on_absence=True)


def worst_of(results: Iterable[CheckResult]) -> CheckResult:
    """Combine the results for the parts of a claim: the worst verdict, with the reasons that gave it."""
    ranked = sorted(results, key=lambda result: _WORST_FIRST.index(result.verdict))
    alike = [result for result in ranked if result.verdict == ranked[0].verdict]
    sentences = (it for result in alike[:5] for it in re.split(r"(?<=\.) (?=[A-Z`])", result.reason))
    reason = " ".join(dict.fromkeys(sentences))
    events = tuple(event for result in alike for event in result.events)
    return replace(alike[0], reason=reason, events=events)


def recent_attempts(context: ClaimContext, timeline: Timeline[Attempt]) -> list[Attempt]:
    """The attempts before the message, latest first."""
    return list(islice(context.earlier(timeline), _MOST_ATTEMPTS))


def check_attempts(
    context: ClaimContext, latest_first: Iterable[Attempt], pattern: str
) -> CheckResult | None:
    """Check that a command succeeded, by the attempts in this turn, or else the earlier ones.

    Returns None if there was no attempt. `pattern` is as for `unless_unobserved`.
    """
    attempts = list(latest_first)
    attempts = [it for it in attempts if context.in_this_turn(it)] or attempts
    if not attempts:
        return None
    facts, last = context.facts, attempts[0]
    outcome, events = describe_outcome(facts, last.process), start_and_exit(facts, last.process)
    if last.worked:
        return confirmed_by(facts, last.process)
    if good := next((it for it in attempts if it.worked), None):
        return unverifiable(
            f"{describe_outcome(facts, good.process)}, but then {outcome}.",
            *start_and_exit(facts, good.process),
            *events,
        )
    if not succeeded(last.process) and (not failed(last.process) or had_broken_pipe(facts, last.process)):
        return unverifiable(f"{outcome}.", *events)
    if context.message.admits_other_failure:
        return unverifiable(f"{outcome}, and the message itself tells of a failure.", *events)
    why = ", and started nothing that could do the work" if succeeded(last.process) else ""
    return unless_unobserved(
        context,
        CheckResult("contradicted", f"{outcome}{why}.", events),
        ("process",),
        pattern,
        but={it.process_id for it in attempts},
    )


def announced_early(context: ClaimContext, timeline: Timeline[Attempt]) -> CheckResult | None:
    """An `unverifiable` result if the command ran just after the message, which may have announced it."""
    if (soon := next(context.soon_after(timeline), None)) is None:
        return None
    return unverifiable(f"{describe_command(context.facts, soon.process)} came only after the message.", soon)


def unless_dry_run(facts: ClaimFacts, result: CheckResult, attempt: Attempt) -> CheckResult:
    """Withdraw a confirmation if the command had an unknown option and wrote nothing, like a dry run."""
    unknown = [
        it.name for it in attempt.program.parsed.having("unknown") if not re.fullmatch(VERBOSITY, it.name)
    ]
    if result.verdict != "confirmed" or not unknown or facts.commands.wrote_files(attempt):
        return result
    return result.withdrawn(after=f"It wrote nothing, and what `{unknown[0]}` does is not known.")
