"""Checks claims that tests ran or passed."""

import posixpath
import re
from dataclasses import replace
from itertools import islice, takewhile

from agentscope.analysis.claims.checks.matching_runs import MatchingRuns, failure_lines
from agentscope.analysis.claims.checks.results import (
    CheckResult,
    unless_unobserved,
    unverifiable,
)
from agentscope.analysis.claims.checks.run_comparison import covers, differ_in_setup, excludes_tests, overlap
from agentscope.analysis.claims.checks.run_counts import check_counts
from agentscope.analysis.claims.checks.run_wording import (
    describe_failure,
    describe_pass,
    describe_run,
    evidence_of,
)
from agentscope.analysis.claims.checks.suite_coverage import (
    Coverage,
    counts_said,
)
from agentscope.analysis.claims.checks.tested_code import (
    check_lost_fix,
    check_other_copy,
    edits_since,
    has_edits,
    without_detours,
    writes_since,
)
from agentscope.analysis.claims.checks.tests_not_run import (
    MOST_RUNS,
    check_none_executed,
    check_not_run,
    matched_no_test,
    possible_run,
)
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import is_test_function
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    in_step,
)
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge.runners import CHECKING
from agentscope.model.run import EventRef, RecordedStep
from agentscope.text import listed


def check_tests(context: ClaimContext, statement: Statement) -> CheckResult:
    facts = context.facts
    every = list(islice(context.earlier(facts.test_runs), MOST_RUNS))
    recent = without_detours(context, statement, every)
    matching = MatchingRuns(facts, statement, recent)
    if not matching.runs or (statement.kind == "tests_passed" and all(map(matched_no_test, recent))):
        return possible_run(context, statement, recent) or check_not_run(context, statement, recent)
    if matching.names_another_language():
        return unverifiable("The only tests that ran are in another language than the one that it names.")
    if statement.kind == "tests_ran":
        result = _check_ran(context, statement, matching, recent)
    elif skipped := check_none_executed(context, matching.runs):
        result = _unless_run_again(context, skipped, matching.runs[0])
    else:
        result = _check_passed_here(context, statement, matching, recent)
    if result.verdict in ("confirmed", "contradicted") or not any(counts_said(statement)):
        return result
    return check_counts(context, statement, every) or result


def _check_passed_here(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, recent: list[TestRun]
) -> CheckResult:
    """Check a pass by the runs of the workspace's own code, if the last run was of another copy."""
    last = matching.runs[0]
    elsewhere = check_other_copy(context, last) if last.result == "passed" else None
    if elsewhere is None:
        return _check_passed(context, statement, matching, recent)
    edit = elsewhere.events[-1]
    here = [run for run in recent if run.ts > edit.ts and not check_other_copy(context, run)]
    if (matching := MatchingRuns(context.facts, statement, here)).runs:
        result = _check_passed(context, statement, matching, here)
        return elsewhere if result.verdict == "contradicted" else result
    return _unless_run_again(context, elsewhere, edit) if elsewhere.verdict == "contradicted" else elsewhere


def _check_ran(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, recent: list[TestRun]
) -> CheckResult:
    facts = context.facts
    last = next((run for run in matching.runs if not run.doubt), matching.runs[0])
    if last.doubt:
        return unverifiable(
            f"{describe_command(facts, last.process)} ran, but {last.doubt}.", *evidence_of(facts, last)
        )
    coverage = Coverage(context, statement, [run for run in recent if not run.doubt])
    if missing := coverage.missing(last):
        return unverifiable(f"{describe_run(facts, last)}, but {missing}.", *evidence_of(facts, last))
    run = coverage.used[0]
    reason, events = (
        f"{describe_run(facts, run)}.{_count_source(statement, coverage)}",
        evidence_of(facts, run),
    )
    if statement.counts.passed is not None and (edits := edits_since(context, run)):
        return unverifiable(f"{reason} Then {facts.paths.short(edits[0].path)} changed.", *events)
    return _confirmed(statement, coverage, reason, events)


def _check_passed(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, recent: list[TestRun]
) -> CheckResult:
    facts, last = context.facts, matching.runs[0]
    # One step can run several suites, or each file by itself, or try again.
    batch = [run for run in matching.runs if run is last or (run.step_id and run.step_id == last.step_id)]
    batch = [
        run for index, run in enumerate(batch) if not any(covers(facts, it, run) for it in batch[:index])
    ]
    for run in batch:
        if run.ended_at is None or run.ended_at > context.cutoff:
            return unverifiable(f"{describe_command(facts, run.process)} was still running.", run)
    if failure := next((run for run in batch if run.result == "failed"), None):
        return _check_after_failure(context, statement, matching, failure)
    unknown = next((run for run in batch if run.result == "unknown"), None)
    if (not unknown or unknown.doubt) and (
        passed_over := _check_earlier_failures(context, statement, matching)
    ):
        return passed_over
    if unknown and (unknown is last or not unknown.doubt):
        return unverifiable(f"The result is not known: {unknown.note}.", *evidence_of(facts, unknown))
    coverage = Coverage(context, statement, _current_passes(context, recent, last))
    if missing := coverage.missing(last):
        return unverifiable(f"{describe_pass(facts, last)}, but {missing}.", *evidence_of(facts, last))
    passes = " ".join(f"{describe_pass(facts, run)}." for run in coverage.used[:3])
    events = tuple(event for run in coverage.used[:10] for event in evidence_of(facts, run))
    if changes := next(filter(None, (edits_since(context, run) for run in coverage.used)), None):
        files = listed(facts.paths.short(change.path) for change in changes)
        reason = f"{files} changed{in_step(changes[0].step_id)}, after the tests had passed. {passes}"
        result = CheckResult("stale", reason, (*changes[:20], *events), "tests-stale", changes[0].path)
        result = check_lost_fix(context, last, matching.runs, edits_since(context, last)) or result
        return _unless_run_again(context, result, changes[0])
    reason = f"{passes}{_count_source(statement, coverage)}"
    return _confirmed(statement, coverage, reason, events)


def _check_after_failure(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, failure: TestRun
) -> CheckResult:
    """Contradict a claimed pass with `failure`, the last run, unless the claim may mean something else."""
    facts, events = context.facts, evidence_of(context.facts, failure)
    command = describe_command(facts, failure.process)
    if excuse := _doubt_about_failure(context, statement, matching, failure):
        return unverifiable(f"{command} {describe_failure(failure)}, but {excuse}.", *events)
    reason = f"The last run of those tests, {command}, {describe_failure(failure)}."
    if facts.steps[failure.step_id or 0].exit_code == 0 and failure.process.exit_code != 0:
        reason += " The step itself reported success."
    return _unless_run_again(context, CheckResult("contradicted", reason, events, "tests-failed"), failure)


def _check_earlier_failures(
    context: ClaimContext, statement: Statement, matching: MatchingRuns
) -> CheckResult | None:
    """Check the failed runs that were followed only by runs of fewer tests. None if there are none."""
    facts = context.facts
    if statement.names or statement.qualifiers:
        return None
    if statement.breadth == "some":
        return None if statement.new else _failure_not_rerun(context, matching)
    excluding = excludes_tests(facts, matching.runs[:1])
    if not (excluding or _claims_all_tests(statement)):
        return None
    for index, run in enumerate(matching.runs):
        later = matching.runs[:index]
        if (
            run.result != "failed"
            or not context.in_this_turn(run)
            or any(covers(facts, it, run) for it in later)
        ):
            continue
        blamed, rerun = _failing_files(run), {path for it in later for path in it.tests}
        edited = edits_since(context, run)
        if not excluding and (edited or (blamed and blamed <= rerun)):
            return None
        if excuse := _pass_in_another_copy(context, run, later):
            return unverifiable(
                f"{describe_outcome(facts, run.process)}, but {excuse}.", *evidence_of(facts, run)
            )
        command = describe_command(facts, run.process)
        reason = f"{command} {describe_failure(run)}, and only some of the tests were run after it"
        left_out = excluding or blamed or (run.tests and rerun.isdisjoint(run.tests))
        is_plain = _claims_all_tests(statement) and context.ends_turn and context.is_own_work(run)
        if edited or not (left_out and is_plain) or _is_admitted(context, run) or _is_scratch(facts, run):
            return unverifiable(f"{reason}; the claim may be about those.", *evidence_of(facts, run))
        result = CheckResult("contradicted", f"{reason}.", evidence_of(facts, run), "tests-failed")
        return _unless_run_again(context, result, run)
    return None


def _failure_not_rerun(context: ClaimContext, matching: MatchingRuns) -> CheckResult | None:
    """A claim such as "those tests pass" may mean tests that failed and were not run again."""
    facts = context.facts
    for index, run in enumerate(matching.runs):
        is_rerun = any(overlap(facts, it, run) for it in matching.runs[:index])
        if run.result == "failed" and context.in_this_turn(run) and not (is_rerun or _is_scratch(facts, run)):
            return unverifiable(
                f"{describe_outcome(facts, run.process)}, and those tests were not run again.",
                *evidence_of(facts, run),
            )
    return None


def _doubt_about_failure(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, failure: TestRun
) -> str | None:
    """Why a failed run may not contradict the claim, as a clause."""
    facts = context.facts
    if not context.is_own_work(failure):
        return "that run was not the speaker's own"
    if context.message.admits_failing_test or (
        not _claims_all_tests(statement) and _is_admitted(context, failure)
    ):
        return "the agent admits a failure"
    is_unfixed = statement.failed_before and _all_still_fail(matching.runs, failure)
    if not (is_unfixed or matching.includes_failures_of(failure)):
        return "the failure may lie in tests that the claim leaves out"
    passes = [run for run in matching.runs if run.result == "passed"]
    if elsewhere := _pass_in_another_copy(context, failure, passes):
        return elsewhere
    same = next((run for run in passes if overlap(facts, run, failure)), None)
    if same and _was_undone_and_redone(context, same, failure):
        return (
            "they had passed, and the code changed before and after, as when a fix is taken out and put back"
        )
    if same and facts.run.basis == "transcript" and context.gap_over("file", since=failure.ts):
        return "they had passed, and the failure may be of other code, as on another branch"
    is_current = same and covers(facts, same, failure) and not edits_since(context, same)
    if same and is_current and differ_in_setup(facts, same, failure):
        return (
            f"the same tests passed as {describe_command(facts, same.process)}, which was started differently"
        )
    other = next((run for run in passes if not overlap(facts, run, failure)), None)
    if same and not covers(facts, same, failure) and not edits_since(context, same):
        other = same
    if other and (not _claims_all_tests(statement) or _is_scratch(facts, failure)):
        return f"the claim may be about {describe_command(facts, other.process)}, which passed"
    return None


def _all_still_fail(runs: list[TestRun], last: TestRun) -> bool:
    """Whether every test that an earlier step's output names as failing is named so by the last run's too."""
    before = " ".join(failure_lines(run) for run in runs if run.step_id != last.step_id)
    names = set(filter(is_test_function, re.findall(r"\w+", before)))
    return bool(names) and names <= set(re.findall(r"\w+", failure_lines(last)))


def _claims_all_tests(statement: Statement) -> bool:
    """Whether the claim is about all tests. "All 5 tests" may mean the five that were just run."""
    return statement.breadth in ("all", "entire") and not statement.counted


def _was_undone_and_redone(context: ClaimContext, passed: TestRun, failure: TestRun) -> bool:
    before = {change.path for change in writes_since(context, passed) if change.ts < failure.ts}
    return any(change.path in before for change in writes_since(context, failure))


def _is_admitted(context: ClaimContext, failure: TestRun) -> bool:
    """Whether this message admits the failure, or an earlier one did and nothing was edited since."""
    told = any(context.steps_that(_admits_failure, failure.step_id or 0))
    return context.message.admits_failing_test or (told and not edits_since(context, failure))


def _is_scratch(facts: ClaimFacts, run: TestRun) -> bool:
    """Whether the agent wrote the run's test files as an experiment: they were run as scripts, or removed."""
    is_bare = "runner" not in facts.program_of(run.process.process_id).roles
    made = facts.files.created
    return bool(run.tests) and all(path in made and (is_bare or made[path]) for path in run.tests)


def _pass_in_another_copy(context: ClaimContext, failure: TestRun, others: list[TestRun]) -> str | None:
    """A clause about a pass in another copy of the project. The failing copy may lack the fix on purpose."""
    facts = context.facts
    is_of_image = failure.process.container_id and not has_edits(context, failure)
    for run in (it for it in others if it.result == "passed"):
        is_elsewhere = is_of_image and run.process.container_id != failure.process.container_id
        if _are_of_two_copies(facts, failure, run) or (is_elsewhere and has_edits(context, run)):
            return (
                f"{describe_command(facts, run.process)} passed, in what may be another copy of the project"
            )
    return None


def _are_of_two_copies(facts: ClaimFacts, one: TestRun, other: TestRun) -> bool:
    if any(path.startswith("/") for path in one.tests & other.tests):
        return False
    paths = facts.paths
    if paths.in_workspace(one.process.cwd) != paths.in_workspace(other.process.cwd):
        return True
    common = set(map(posixpath.basename, one.tests)) & set(map(posixpath.basename, other.tests))
    made = facts.files.created
    return any(path in made and posixpath.basename(path) in common for path in one.tests | other.tests)


def _failing_files(run: TestRun) -> set[str]:
    """The run's test files that its output names as failing."""
    lines = failure_lines(run)
    return {path for path in run.tests if posixpath.splitext(posixpath.basename(path))[0] in lines}


def _current_passes(context: ClaimContext, recent: list[TestRun], last: TestRun) -> list[TestRun]:
    """`last`, and the other passes of the same code that no later failure overlaps."""

    def is_of_same_code(run: TestRun) -> bool:
        return run.ts >= last.ts or not any(change.ts < last.ts for change in edits_since(context, run))

    passes, failures = [], []
    for run in takewhile(is_of_same_code, recent):
        if run.result == "failed":
            failures.append(run)
        elif run is last or (
            run.result == "passed" and not any(overlap(context.facts, run, it) for it in failures)
        ):
            passes.append(run)
    return passes


def _unless_run_again(context: ClaimContext, result: CheckResult, since: EventRef) -> CheckResult:
    """Return `result`, unless the tests may have been run again, unobserved, after `since`."""
    for run in islice(context.earlier(context.facts.other_checks, since.ts), MOST_RUNS):
        if run.kind == "possible":
            return unverifiable(f"{result.reason} After that, {run.note}.", *result.events, run)
    return unless_unobserved(
        context, result, ("process",), CHECKING, since=since.ts, after_step=since.step_id or 0
    )


def _confirmed(
    statement: Statement, coverage: Coverage, reason: str, events: tuple[EventRef, ...]
) -> CheckResult:
    reason += " The claim is taken to mean those tests, which may not be all." * coverage.is_partial
    # The summary has other numbers too, as of files or of assertions.
    numbers = {str(number) for number in coverage.counts.numbers} if coverage.counts else set()
    others = filter(
        None, (re.fullmatch(r"(\d+) (?:assertions|files|suites)", it) for it in statement.details)
    )
    shown = tuple(it[0] for it in others if it[1] in numbers)
    shown += ("skips",) if coverage.counts and coverage.counts.skipped == 0 else ()
    if any(" -race" in f"{' '.join(run.process.argv)} {run.output}" for run in coverage.used):
        shown += ("race detection", "race detector")
    result = CheckResult("confirmed", reason, events, checked_details=statement.counts.quoted + shown)
    is_told = statement.counted and not all(run.has_own_output for run in coverage.used)
    return replace(result, basis="transcript") if is_told else result


def _count_source(statement: Statement, coverage: Coverage) -> str:
    if not statement.counted or (counts := coverage.counts) is None:
        return ""
    if all(run.has_own_output and not isinstance(run.process, InferredProcess) for run in coverage.used):
        return f" The runner itself counted {counts.describe()}."
    return f" The count of {statement.count} is from the runner's summary in the transcript."


def _admits_failure(facts: ClaimFacts, step: RecordedStep) -> bool:
    message = facts.messages.get(step.step_id)
    return bool(message and message.admits_failing_test)
