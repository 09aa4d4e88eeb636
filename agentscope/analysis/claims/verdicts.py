"""Every claim in a run, with its verdict."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from agentscope.analysis.claims.builds import judge_build
from agentscope.analysis.claims.extract.reading import read
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.files import judge_deleted, judge_read, judge_written
from agentscope.analysis.claims.installs import judge_install
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.named import MOST_NAMES
from agentscope.analysis.claims.ruling import CheckResult, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.claims.testing.verdict import judge_tests
from agentscope.analysis.claims.untouched import check_only_named_changed, judge_untouched
from agentscope.analysis.claims.versions import judge_commit, judge_push
from agentscope.analysis.facts.conversations import Thread, Threads, step_number
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import listed
from agentscope.model.conclusions import Claim, ClaimKind
from agentscope.model.run import RecordedStep
from agentscope.text import shorten

_MOST_EVENTS = 100
_LONGEST_BRIEFING = 50_000
# The judges of these kinds check a statement's count themselves.
_COUNTING = ("tests_ran", "tests_passed", "file_read", "file_written", "file_deleted")


def _judge_written(where: ClaimContext, statement: Statement) -> CheckResult:
    ruling = judge_written(where, statement)
    if statement.only and ruling.verdict == "confirmed":
        return check_only_named_changed(where, statement, ruling)
    return ruling


_JUDGES: dict[ClaimKind, Callable[[ClaimContext, Statement], CheckResult]] = {
    "tests_ran": judge_tests,
    "tests_passed": judge_tests,
    "installed": judge_install,
    "built": judge_build,
    "file_read": judge_read,
    "file_written": _judge_written,
    "file_deleted": judge_deleted,
    "committed": judge_commit,
    "pushed": judge_push,
    "no_change": judge_untouched,
}


class CheckedClaim(NamedTuple):
    claim: Claim
    ruling: CheckResult
    thread: Thread


def judge_claims(case: RunFacts) -> list[Claim]:
    """Numbered from 1, in reading order. Ask for them through `case.fact`."""
    return [hearing.claim for hearing in case.fact(checked_claims)]


def checked_claims(case: RunFacts) -> list[CheckedClaim]:
    found: list[CheckedClaim] = []
    for step_id, reading in case.fact(readings).items():
        step = case.steps[step_id]
        for statement in reading.statements:
            ruling = _rule_on(case, step, statement)
            claim = Claim(
                claim_id=len(found) + 1,
                step_id=step_id,
                kind=statement.kind,
                text=step.text[statement.start : statement.end],
                text_start=statement.start,
                text_end=statement.end,
                verdict=ruling.verdict,
                reason=ruling.reason,
                event_ids=sorted({act.event_id for act in ruling.acts if act.event_id})[:_MOST_EVENTS],
            )
            found.append(CheckedClaim(claim, ruling, case.fact(Threads)[step_id]))
    return found


def _rule_on(case: RunFacts, step: RecordedStep, statement: Statement) -> CheckResult:
    if case.run.backend == "none":
        return unsure("The file holds transcripts alone.")
    judge = _JUDGES[statement.kind]
    where = ClaimContext(case, step)
    ruling = judge(where, statement)
    if ruling.verdict != "contradicted":
        return _unless_it_says_more(statement, ruling)
    if ruling.rests_on_absence and (source := _told_before(case, where.thread, step, statement)):
        ruling = judge(ClaimContext(case, step, hearsay=True), statement)
        if ruling.verdict == "contradicted" and not (statement.own and source.by_human):
            reason = f"{ruling.reason} The agent may be repeating step {source.step_id}."
            return replace(ruling, verdict="unverifiable", reason=reason)
    if ruling.verdict == "contradicted" and not statement.firm:
        return replace(
            ruling, verdict="unverifiable", reason=f"{ruling.reason} The wording has other readings."
        )
    return _unless_it_says_more(statement, ruling)


def _unless_it_says_more(statement: Statement, ruling: CheckResult) -> CheckResult:
    """Only a statement that was checked in full is confirmed."""
    unchecked = [
        f'"{shorten(detail, 40)}"' for detail in statement.details if detail not in ruling.checked_details
    ]
    if len(statement.names) > MOST_NAMES:
        unchecked.append(f"more than {MOST_NAMES} names")
    if statement.kind not in _COUNTING and statement.count not in (None, len(statement.names)):
        unchecked.append(f"the number {statement.count}")
    if ruling.verdict != "confirmed" or not unchecked:
        return ruling
    return unsure(f"{ruling.reason} The claim says more than was checked: {listed(unchecked)}.", *ruling.acts)


def _told_before(
    case: RunFacts, thread: Thread, step: RecordedStep, statement: Statement
) -> RecordedStep | None:
    """The first prompt or summary in which the agent was told the same thing."""
    told = case.fact(_briefings)
    keys = ((thread, _family(statement), name) for name in _subjects(statement) or [None])
    sources = (told[key] for key in keys if key in told and told[key].step_id < step.step_id)
    return min(sources, key=step_number, default=None)


def _briefings(case: RunFacts) -> dict[tuple[Thread, ClaimKind, str | None], RecordedStep]:
    """Where each thread was first told of each kind of thing, about each name and (under None) about any."""
    found: dict[tuple[Thread, ClaimKind, str | None], RecordedStep] = {}
    for step in case.steps.values():
        if step.kind == "user" and step.text:
            for told in read(step.text[:_LONGEST_BRIEFING]).statements:
                for name in (None, *_subjects(told)):
                    found.setdefault((case.fact(Threads)[step.step_id], _family(told), name), step)
    return found


def _family(statement: Statement) -> ClaimKind:
    return "tests_ran" if statement.kind == "tests_passed" else statement.kind


def _subjects(statement: Statement) -> tuple[str, ...]:
    """Word of any tests may be repeated of the ones that a claim names."""
    return () if _family(statement) == "tests_ran" else statement.names
