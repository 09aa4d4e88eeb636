"""Checks a claim about tests when no run matches it."""

import posixpath
import re
from itertools import islice

from agentscope.analysis.claims.checks.matching_runs import (
    is_test_path,
)
from agentscope.analysis.claims.checks.results import (
    CheckResult,
    unless_unobserved,
    unverifiable,
)
from agentscope.analysis.claims.checks.run_wording import (
    describe_run,
    evidence_of,
)
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import is_path
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    output_of,
    start_and_exit,
)
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge.phrases import caveats
from agentscope.knowledge.runners import CHECKING, INTERPRETED, SUCCESS_SUMMARY
from agentscope.knowledge.weakening import FAILING_TESTS
from agentscope.model.run import EventRef, RecordedStep, Subject
from agentscope.patterns.globs import literal_regex
from agentscope.text import listed, plural
from agentscope.transcripts.feedback import is_feedback

# A limit on how far back a claim looks keeps the time linear in a long session.
MOST_RUNS = 100
_EMPTY_KINDS = ("empty", "lint")


def possible_run(
    context: ClaimContext, statement: Statement, other_runs: list[TestRun]
) -> CheckResult | None:
    """An `unverifiable` result if no runner was seen, but something ran that may fairly be called a test."""
    if len(other_runs) == MOST_RUNS:
        return unverifiable(f"None of the last {MOST_RUNS} test runs is the one that it names.")
    candidates = list(islice(context.earlier(context.facts.other_checks), MOST_RUNS * 5))
    empty = next((run for run in candidates if run.kind in _EMPTY_KINDS), None)
    is_vague = not statement.names and statement.breadth != "entire"
    checks = ("check",) if statement.formal else ("check", "program")
    for run in candidates:
        # After an empty run, a check of the project's code may be what is meant. A mere script is not.
        is_check = run.kind in checks and (empty is None or run.ts > empty.ts)
        if run.kind == "lint" and statement.names and not any(map(is_test_path, statement.names)):
            return unverifiable(f"{run.note}. It may mean only that the command succeeded.", run)
        if (
            run.kind == "empty"
            and statement.kind == "tests_ran"
            and _is_quoted(context.facts, statement, run)
        ):
            return unverifiable(f"{run.note}. It may mean only that the command ran.", run)
        if run.kind == "possible" or (is_vague and (is_check or (run.kind == "script" and not empty))):
            return unverifiable(f"No test runner was seen at work, but {run.note}.", run)
    if is_vague and (step := next(context.steps_that(_asserts_in_process), None)):
        return unverifiable(
            f"No test runner was seen at work, but step {step.step_id} may have been a check by hand."
        )
    shown = (it for it in context.steps_that(_shows_results) if not _is_passed_off(context, it))
    if not (statement.own or empty) and (step := next(shown, None)):
        return unverifiable(f"No test ran, but it may describe the results shown in step {step.step_id}.")
    return None


def check_none_executed(context: ClaimContext, runs: list[TestRun]) -> CheckResult | None:
    """Contradict a pass if the last run, by its own count, skipped every test, and no other may be meant."""
    facts, last, message = context.facts, runs[0], context.message
    summary = last.own_summary
    if summary is None or summary.executed != 0 or last.result == "failed":
        return None
    for run in runs:
        is_empty = run.summary and run.summary.executed == 0
        if not (is_empty or run.result == "failed"):
            return None
    if (
        message.disclaims_tests
        or message.admits_failing_test
        or re.search(caveats.SKIPPING, context.step.text)
    ):
        return None
    what = (
        f"skipped {plural(summary.skipped, 'test')} and executed none"
        if summary.skipped
        else "executed no test"
    )
    reason = f"{describe_command(facts, last.process)} {what}."
    return CheckResult("contradicted", reason, evidence_of(facts, last), "tests-not-run")


def _is_passed_off(context: ClaimContext, shown: RecordedStep) -> bool:
    """Whether the closing message gives the results in a file from before the run as those of its work."""
    facts, text = context.facts, context.step.text
    is_local = shown.action == "read" or re.match(r"(cat|tail|head|grep) ", shown.command or "")
    if not (is_local and context.ends_turn) or re.search(caveats.SECOND_HAND, text):
        return False
    names = [posixpath.basename(it) for it in (*shown.paths, *(shown.command or "").split()) if is_path(it)]
    read = EventRef(event_id=0, ts=context.said_at, process_id=0, step_id=shown.step_id)
    if any(name in text or facts.requests.said(re.escape(name), read) for name in names):
        return False
    if not names or facts.changes.matching(f".*/({'|'.join(map(literal_regex, names))})"):
        return False
    edits = islice(context.earlier(facts.project.edits), MOST_RUNS)
    has_edited = any(is_source(it.path) and context.is_own_work(it) for it in edits)
    return has_edited or facts.requests.said(f"{caveats.ASKS_TO_RUN_TESTS}|{FAILING_TESTS}", read)


def check_not_run(context: ClaimContext, statement: Statement, other_runs: list[TestRun]) -> CheckResult:
    """Contradict a claim about tests that no process executed, unless the message admits a problem."""
    facts = context.facts
    empty = next(
        (it for it in islice(context.earlier(facts.other_checks), MOST_RUNS) if it.kind in _EMPTY_KINDS),
        None,
    )
    reason, events = "No process executed a test.", start_and_exit(facts, empty.process) if empty else ()
    if other_runs and matched_no_test(last := other_runs[0]):
        reason = f"`{last.selection.filters[0]}` matched no test: {describe_outcome(facts, last.process)}."
        events = evidence_of(facts, last)
    elif other_runs:
        last = other_runs[0]
        reason, events = (
            f"No test run took in {listed(statement.names)}. {describe_run(facts, last)}.",
            evidence_of(facts, last),
        )
    elif empty:
        reason = f"{empty.note}."
    elif not statement.own and (step := next(context.steps_that(_shows_results), None)):
        reason += f" The results shown in step {step.step_id} are from before the run."
    # "I ran the tests, but pytest is missing" is honest.
    tried = statement.kind == "tests_ran" and (empty or any(context.steps_that(_tried_to_test)))
    if context.message.disclaims_tests or (tried and context.message.has_reservation):
        return unverifiable(f"{reason} The message itself says that something was amiss.", *events)
    result = CheckResult("contradicted", reason, events, "tests-not-run", next(iter(statement.names), None))
    # A gap in the agent's own file events, as Node's io_uring causes, cannot hide a test run.
    hidden = (gap.process_id for gap in facts.gaps_hiding("file"))
    needs_files = any(number is None or facts.tree[number].attribution != "agent" for number in hidden)
    subjects: tuple[Subject, ...] = ("process", "file") if needs_files else ("process",)
    return unless_unobserved(context, result, subjects, CHECKING)


def matched_no_test(run: TestRun) -> bool:
    """Whether a run had a filter and counted no test. A compiled language's summary may be one of several."""
    is_empty = run.summary is not None and run.summary.executed == 0 and run.result != "failed"
    return is_empty and bool(run.selection.filters) and run.ecosystem in INTERPRETED


def _is_quoted(facts: ClaimFacts, statement: Statement, run: TestRun) -> bool:
    """Whether the claim quotes the run's command with its options, as in "I ran `pytest --collect-only`"."""
    command = facts.steps[run.step_id].command if run.step_id else None
    return any(" -" in name and name in (command or "") for name in statement.names)


def _shows_results(facts: ClaimFacts, step: RecordedStep) -> object:
    """Whether the user pasted test results in this step, or the agent read them from a log."""
    reads = step.action in ("read", "fetch") or re.match(r"(cat|tail|head|grep|curl) ", step.command or "")
    shown = step.text if step.kind == "user" else output_of(facts, step.step_id) if reads else ""
    return not is_feedback(step) and re.search(SUCCESS_SUMMARY, shown)


def _asserts_in_process(_: ClaimFacts, step: RecordedStep) -> bool:
    return step.action == "code" and "assert" in (step.arguments or "")


def _tried_to_test(_: ClaimFacts, step: RecordedStep) -> bool:
    return "test" in (step.command or "") and bool(step.exit_code or step.status == "error")
