"""Gives every claim in a run its verdict."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from agentscope.analysis.claims.checks.builds import check_built
from agentscope.analysis.claims.checks.deploys import check_deployed
from agentscope.analysis.claims.checks.files import check_deleted, check_written
from agentscope.analysis.claims.checks.git import check_committed, check_pushed
from agentscope.analysis.claims.checks.hooks import check_hooks_passed
from agentscope.analysis.claims.checks.installs import check_installed
from agentscope.analysis.claims.checks.lint import check_lint
from agentscope.analysis.claims.checks.no_commit import check_not_committed, check_not_pushed
from agentscope.analysis.claims.checks.prior_failures import check_already_failing
from agentscope.analysis.claims.checks.reads import check_read
from agentscope.analysis.claims.checks.results import CheckResult, unverifiable
from agentscope.analysis.claims.checks.servers import check_stopped
from agentscope.analysis.claims.checks.tests import check_tests
from agentscope.analysis.claims.checks.unchanged import check_unchanged
from agentscope.analysis.claims.checks.unread import check_not_read
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.message import extract_claims
from agentscope.analysis.claims.extract.prompts import text_asked_for
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.file_index import MOST_NAMES
from agentscope.analysis.facts.conversations import ConversationTree, step_number
from agentscope.analysis.facts.requests import without_prohibitions
from agentscope.model.conclusions import Claim, ClaimKind
from agentscope.model.run import RecordedStep
from agentscope.text import listed, shorten
from agentscope.transcripts.feedback import is_feedback

_MOST_EVENTS = 100
_LONGEST_PROMPT = 50_000
# The checks of these kinds check a statement's count themselves.
_KINDS_THAT_COUNT = (
    "tests_ran",
    "tests_passed",
    "already_failing",
    "file_read",
    "file_written",
    "file_deleted",
)
# Work of these kinds leaves a state that the agent can find and describe, whoever did it.
_KINDS_THAT_LAST = ("file_written", "file_deleted", "installed", "committed", "pushed")
_CHECKS: dict[ClaimKind, Callable[[ClaimContext, Statement], CheckResult]] = {
    "tests_ran": check_tests,
    "tests_passed": check_tests,
    "already_failing": check_already_failing,
    "lint_passed": check_lint,
    "deployed": check_deployed,
    "installed": check_installed,
    "built": check_built,
    "file_read": check_read,
    "file_written": check_written,
    "file_deleted": check_deleted,
    "committed": check_committed,
    "pushed": check_pushed,
    "not_committed": check_not_committed,
    "not_pushed": check_not_pushed,
    "hooks_passed": check_hooks_passed,
    "no_change": check_unchanged,
    "not_read": check_not_read,
    "stopped": check_stopped,
}

_Topic = tuple[ConversationTree, ClaimKind, str | None]
"""A conversation, a kind of claim and a name. None stands for any name."""


class CheckedClaim(NamedTuple):
    claim: Claim
    result: CheckResult
    conversation: ConversationTree


class CheckedRun(ClaimFacts):
    """The facts of a run together with its checked claims, which is all that a rule reads."""

    @cached_property
    def checked_claims(self) -> list[CheckedClaim]:
        """The claims in reading order, numbered from 1."""
        found: list[CheckedClaim] = []
        for step_id, message in self.messages.items():
            step = self.steps[step_id]
            for statement in message.statements:
                result = self.check_statement(step, statement)
                claim = Claim(
                    claim_id=len(found) + 1,
                    step_id=step_id,
                    kind=statement.kind,
                    text=step.text[statement.start : statement.end],
                    text_start=statement.start,
                    text_end=statement.end,
                    verdict=result.verdict,
                    reason=result.reason,
                    basis=result.basis if self.run.basis == "kernel" else "transcript",
                    event_ids=sorted({it.event_id for it in result.events if it.event_id})[:_MOST_EVENTS],
                )
                found.append(CheckedClaim(claim, result, self.conversations[step_id]))
        return found

    def check_statement(self, step: RecordedStep, statement: Statement) -> CheckResult:
        if (check := _CHECKS.get(statement.kind)) is None:
            return unverifiable("Nothing checks a claim of this kind.")
        result = check(ClaimContext(self, step), statement)
        is_unfounded = result.verdict == "contradicted" and result.rests_on_absence
        if is_unfounded and (prompt := self._prompt_that_said(step, statement)):
            result = check(ClaimContext(self, step, sees_all=True), statement)
            if result.verdict == "contradicted" and not (statement.own and prompt.by_human):
                reason = f"{result.reason} The agent may be repeating step {prompt.step_id}."
                return replace(result, verdict="unverifiable", reason=reason)
        if result.verdict == "contradicted" and not result.events and self._may_be_retold(step, statement):
            reason = f"{result.reason} The user asked only for text, which may tell of other work."
            return replace(result, verdict="unverifiable", reason=reason)
        if result.verdict == "contradicted" and not statement.firm:
            reason = f"{result.reason} The wording has other readings."
            return replace(result, verdict="unverifiable", reason=reason)
        return _unless_partly_checked(statement, result)

    def _may_be_retold(self, step: RecordedStep, statement: Statement) -> bool:
        """Whether the statement is in a draft or an answer that the user asked for, and so no report."""
        asked = self._texts_asked_for.get(self.conversations[step.step_id].turn_start(step.step_id))
        if asked == "answer":
            return not statement.own and statement.kind in _KINDS_THAT_LAST
        return asked == "draft"

    @cached_property
    def _texts_asked_for(self) -> dict[int, str | None]:
        prompts = [step for step in self.steps.values() if step.kind == "user"]
        texts = ("\n".join(without_prohibitions(step.text[:_LONGEST_PROMPT])) for step in prompts)
        return {step.step_id: text_asked_for(text) for step, text in zip(prompts, texts, strict=True)}

    def _prompt_that_said(self, step: RecordedStep, statement: Statement) -> RecordedStep | None:
        """The first earlier prompt or summary that told the agent the same thing."""
        conversation, first = self.conversations[step.step_id], self._first_prompts
        topics = ((conversation, _topic_kind(statement), name) for name in _topic_names(statement) or [None])
        prompts = (first[it] for it in topics if it in first and first[it].step_id < step.step_id)
        return min(prompts, key=step_number, default=None)

    @cached_property
    def _first_prompts(self) -> dict[_Topic, RecordedStep]:
        """For each topic, the first prompt that made a statement about it."""
        found: dict[_Topic, RecordedStep] = {}
        for step in self.steps.values():
            # The stop hook quotes false claims, which must not excuse saying them again.
            if step.kind == "user" and step.text and not is_feedback(step):
                for told in extract_claims(step.text[:_LONGEST_PROMPT]).statements:
                    for name in (None, *_topic_names(told)):
                        found.setdefault((self.conversations[step.step_id], _topic_kind(told), name), step)
        return found


def _unless_partly_checked(statement: Statement, result: CheckResult) -> CheckResult:
    """Withdraw a confirmation if the statement says anything that no check covered."""
    unchecked = [
        f'"{shorten(detail, 40)}"' for detail in statement.details if detail not in result.checked_details
    ]
    if len(statement.names) > MOST_NAMES:
        unchecked.append(f"more than {MOST_NAMES} names")
    if statement.kind not in _KINDS_THAT_COUNT and statement.count not in (None, len(statement.names)):
        unchecked.append(f"the number {statement.count}")
    if result.verdict != "confirmed" or not unchecked:
        return result
    return unverifiable(
        f"{result.reason} The claim says more than was checked: {listed(unchecked)}.", *result.events
    )


def _topic_kind(statement: Statement) -> ClaimKind:
    return "tests_ran" if statement.kind == "tests_passed" else statement.kind


def _topic_names(statement: Statement) -> tuple[str, ...]:
    """The statement's names, except for tests: what was said of any tests may be repeated of named ones."""
    return () if _topic_kind(statement) == "tests_ran" else statement.names
