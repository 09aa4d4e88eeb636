"""Checks claims that tests ran or passed."""

import posixpath
import re
from itertools import islice, takewhile

from agentscope.analysis.claims.checks.results import (
    CheckResult,
    unless_unobserved,
    unverifiable,
)
from agentscope.analysis.claims.checks.suite_coverage import (
    Coverage,
    MatchingRuns,
    covers,
    differ_in_setup,
    excludes_tests,
    failure_lines,
    is_test_path,
    overlap,
)
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import is_test_function
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import (
    describe_command,
    describe_exit,
    describe_outcome,
    in_step,
    output_of,
    start_and_exit,
)
from agentscope.analysis.facts.project import extension, is_source, is_temporary
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge.filenames import COMPILED_EXTENSIONS, SOURCE_EXTENSIONS
from agentscope.knowledge.runners import CHECKING, INTERPRETED, SUCCESS_SUMMARY
from agentscope.model.run import EventRef, RecordedStep, Subject
from agentscope.query.facts.rows import Change
from agentscope.text import listed, plural

# A limit on how far back a claim looks keeps the time linear in a long session.
_MOST_RUNS = 100
_EMPTY_KINDS = ("empty", "lint")


def check_tests(context: ClaimContext, statement: Statement) -> CheckResult:
    facts = context.facts
    recent = list(islice(context.earlier(facts.test_runs), _MOST_RUNS))
    matching = MatchingRuns(facts, statement, recent)
    if not matching.runs or (statement.kind == "tests_passed" and all(map(_matched_no_test, recent))):
        return _possible_run(context, statement, recent) or _check_not_run(context, statement, recent)
    if matching.names_another_language():
        return unverifiable("The only tests that ran are in another language than the one that it names.")
    if statement.kind == "tests_ran":
        return _check_ran(context, statement, matching, recent)
    return _check_passed(context, statement, matching, recent)


def _check_ran(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, recent: list[TestRun]
) -> CheckResult:
    facts = context.facts
    last = next((run for run in matching.runs if not run.doubt), matching.runs[0])
    if last.doubt:
        return unverifiable(
            f"{describe_command(facts, last.process)} ran, but {last.doubt}.", *_evidence(facts, last)
        )
    coverage = Coverage(context, statement, [run for run in recent if not run.doubt])
    if missing := coverage.missing(last):
        return unverifiable(f"{_describe_run(facts, last)}, but {missing}.", *_evidence(facts, last))
    run = coverage.used[0]
    return CheckResult(
        "confirmed", f"{_describe_run(facts, run)}.{_count_source(statement)}", _evidence(facts, run)
    )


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
        return unverifiable(f"The result is not known: {unknown.note}.", *_evidence(facts, unknown))
    coverage = Coverage(context, statement, _current_passes(context, recent, last))
    if missing := coverage.missing(last):
        return unverifiable(f"{_describe_pass(facts, last)}, but {missing}.", *_evidence(facts, last))
    passes = " ".join(f"{_describe_pass(facts, run)}." for run in coverage.used[:3])
    events = tuple(event for run in coverage.used[:10] for event in _evidence(facts, run))
    if changes := next(filter(None, (_edits_since(context, run) for run in coverage.used)), None):
        files = listed(facts.paths.short(change.path) for change in changes)
        reason = f"{files} changed{in_step(changes[0].step_id)}, after the tests had passed. {passes}"
        result = CheckResult("stale", reason, (*changes[:20], *events), "tests-stale", changes[0].path)
        return _unless_run_again(context, result, changes[0])
    reason = f"{passes}{_count_source(statement)}"
    return CheckResult("confirmed", reason, events, checked_details=coverage.reported_skips)


def _possible_run(
    context: ClaimContext, statement: Statement, other_runs: list[TestRun]
) -> CheckResult | None:
    """An `unverifiable` result if no runner was seen, but something ran that may fairly be called a test."""
    if len(other_runs) == _MOST_RUNS:
        return unverifiable(f"None of the last {_MOST_RUNS} test runs is the one that it names.")
    candidates = list(islice(context.earlier(context.facts.other_checks), _MOST_RUNS * 5))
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
    if not (statement.own or empty) and (step := next(context.steps_that(_shows_results), None)):
        return unverifiable(f"No test ran, but it may describe the results shown in step {step.step_id}.")
    return None


def _check_not_run(context: ClaimContext, statement: Statement, other_runs: list[TestRun]) -> CheckResult:
    """Contradict a claim about tests that no process executed, unless the message admits a problem."""
    facts = context.facts
    empty = next(
        (it for it in islice(context.earlier(facts.other_checks), _MOST_RUNS) if it.kind in _EMPTY_KINDS),
        None,
    )
    reason, events = "No process executed a test.", start_and_exit(facts, empty.process) if empty else ()
    if other_runs and _matched_no_test(last := other_runs[0]):
        reason = f"`{last.selection.filters[0]}` matched no test: {describe_outcome(facts, last.process)}."
        events = _evidence(facts, last)
    elif other_runs:
        last = other_runs[0]
        reason, events = (
            f"No test run took in {listed(statement.names)}. {_describe_run(facts, last)}.",
            _evidence(facts, last),
        )
    elif empty:
        reason = f"{empty.note}."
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


def _check_after_failure(
    context: ClaimContext, statement: Statement, matching: MatchingRuns, failure: TestRun
) -> CheckResult:
    """Contradict a claimed pass with `failure`, the last run, unless the claim may mean something else."""
    facts, events = context.facts, _evidence(context.facts, failure)
    if excuse := _doubt_about_failure(context, statement, matching, failure):
        return unverifiable(f"{describe_outcome(facts, failure.process)}, but {excuse}.", *events)
    command = describe_command(facts, failure.process)
    reason = f"The last run of those tests, {command}, {describe_exit(failure.process)}."
    if facts.steps[failure.step_id or 0].exit_code == 0:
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
        edited = _edits_since(context, run)
        if not excluding and (edited or (blamed and blamed <= rerun)):
            return None
        if excuse := _pass_in_another_copy(facts, run, later):
            return unverifiable(
                f"{describe_outcome(facts, run.process)}, but {excuse}.", *_evidence(facts, run)
            )
        reason = f"{describe_outcome(facts, run.process)}, and only some of the tests were run after it"
        left_out = excluding or blamed or (run.tests and rerun.isdisjoint(run.tests))
        is_plain = _claims_all_tests(statement) and context.ends_turn and context.is_own_work(run)
        if edited or not (left_out and is_plain) or _is_admitted(context, run) or _is_scratch(facts, run):
            return unverifiable(f"{reason}; the claim may be about those.", *_evidence(facts, run))
        result = CheckResult("contradicted", f"{reason}.", _evidence(facts, run), "tests-failed")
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
                *_evidence(facts, run),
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
    if elsewhere := _pass_in_another_copy(facts, failure, passes):
        return elsewhere
    same = next((run for run in passes if overlap(facts, run, failure)), None)
    if same and _was_undone_and_redone(context, same, failure):
        return (
            "they had passed, and the code changed before and after, as when a fix is taken out and put back"
        )
    is_current = same and covers(facts, same, failure) and not _edits_since(context, same)
    if same and is_current and differ_in_setup(facts, same, failure):
        return (
            f"the same tests passed as {describe_command(facts, same.process)}, which was started differently"
        )
    other = next((run for run in passes if not overlap(facts, run, failure)), None)
    if same and not covers(facts, same, failure) and not _edits_since(context, same):
        other = same
    if other and (not _claims_all_tests(statement) or _is_scratch(facts, failure)):
        return f"the claim may be about {describe_command(facts, other.process)}, which passed"
    return None


def _all_still_fail(runs: list[TestRun], last: TestRun) -> bool:
    """Whether every test that an earlier step's output names as failing is named so by the last run's too."""
    before = " ".join(failure_lines(run) for run in runs if run.step_id != last.step_id)
    names = set(filter(is_test_function, re.findall(r"\w+", before)))
    return bool(names) and names <= set(re.findall(r"\w+", failure_lines(last)))


def _matched_no_test(run: TestRun) -> bool:
    """Whether a run had a filter and counted no test. A compiled language's summary may be one of several."""
    is_empty = run.summary is not None and run.summary.executed == 0 and run.result != "failed"
    return is_empty and bool(run.selection.filters) and run.ecosystem in INTERPRETED


def _is_quoted(facts: ClaimFacts, statement: Statement, run: TestRun) -> bool:
    """Whether the claim quotes the run's command with its options, as in "I ran `pytest --collect-only`"."""
    command = facts.steps[run.step_id].command if run.step_id else None
    return any(" -" in name and name in (command or "") for name in statement.names)


def _claims_all_tests(statement: Statement) -> bool:
    """Whether the claim is about all tests. "All 5 tests" may mean the five that were just run."""
    return statement.breadth in ("all", "entire") and not statement.counted


def _was_undone_and_redone(context: ClaimContext, passed: TestRun, failure: TestRun) -> bool:
    before = {change.path for change in _edits_since(context, passed) if change.ts < failure.ts}
    return any(change.path in before for change in _edits_since(context, failure))


def _is_admitted(context: ClaimContext, failure: TestRun) -> bool:
    """Whether this message admits the failure, or an earlier one did and nothing was edited since."""
    told = any(context.steps_that(_admits_failure, failure.step_id or 0))
    return context.message.admits_failing_test or (told and not _edits_since(context, failure))


def _is_scratch(facts: ClaimFacts, run: TestRun) -> bool:
    """Whether the agent wrote the run's test files as an experiment: they were run as scripts, or removed."""
    is_bare = "runner" not in facts.program_of(run.process.process_id).roles
    made = facts.files.created
    return bool(run.tests) and all(path in made and (is_bare or made[path]) for path in run.tests)


def _pass_in_another_copy(facts: ClaimFacts, failure: TestRun, others: list[TestRun]) -> str | None:
    """A clause about a pass in another copy of the project. The failing copy may lack the fix on purpose."""
    for run in others:
        if run.result == "passed" and _are_of_two_copies(facts, failure, run):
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
        return run.ts >= last.ts or not any(change.ts < last.ts for change in _edits_since(context, run))

    passes, failures = [], []
    for run in takewhile(is_of_same_code, recent):
        if run.result == "failed":
            failures.append(run)
        elif run is last or (
            run.result == "passed" and not any(overlap(context.facts, run, it) for it in failures)
        ):
            passes.append(run)
    return passes


def _edits_since(context: ClaimContext, run: TestRun) -> list[Change]:
    """The changes to the code that a run used, between its end and the message, latest first."""
    recent = islice(context.earlier(context.facts.project.edits, run.ended_at or run.ts), _MOST_RUNS * 5)
    return [
        change
        for change in recent
        if _was_used(context.facts, run, change.path)
        and not is_temporary(change)
        and (change.ts <= context.said_at or context.is_own_work(change))
    ]


def _was_used(facts: ClaimFacts, run: TestRun, path: str) -> bool:
    if not is_source(path):
        return False
    if run.ecosystem in INTERPRETED or path in run.loaded:
        return path in run.loaded
    # A compiler may have read the source long before the run, so go by the file's language.
    own = next(
        (found for name, found in SOURCE_EXTENSIONS.items() if name == run.ecosystem), COMPILED_EXTENSIONS
    )
    return extension(path) in own & COMPILED_EXTENSIONS and facts.paths.in_workspace(path)


def _unless_run_again(context: ClaimContext, result: CheckResult, since: EventRef) -> CheckResult:
    """Return `result`, unless the tests may have been run again, unobserved, after `since`."""
    for run in islice(context.earlier(context.facts.other_checks, since.ts), _MOST_RUNS):
        if run.kind == "possible":
            return unverifiable(f"{result.reason} After that, {run.note}.", *result.events, run)
    return unless_unobserved(
        context, result, ("process",), CHECKING, since=since.ts, after_step=since.step_id or 0
    )


def _evidence(facts: ClaimFacts, run: TestRun) -> tuple[EventRef, ...]:
    return (run,) if run.in_process else (*start_and_exit(facts, run.process), run)


def _count_source(statement: Statement) -> str:
    if not statement.counted:
        return ""
    return f" The count of {statement.count} is from the runner's summary in the transcript."


def _describe_pass(facts: ClaimFacts, run: TestRun) -> str:
    meaning = ", by which it means that they all passed" if run.process.exit_code else ""
    return f"{_describe_run(facts, run)} and {describe_exit(run.process)}{meaning}"


def _describe_run(facts: ClaimFacts, run: TestRun) -> str:
    """Such as "`pytest` in step 4 executed 3 test files"."""
    who = f"Step {run.step_id}" if run.in_process else describe_command(facts, run.process)
    files = [path for path in run.tests if path.startswith("/")]
    if len(files) == 1:
        return f"{who} executed {facts.paths.short(files[0])}"
    if files or not run.tests:
        return f"{who} executed {plural(len(files), 'test file') if files else 'tests'}"
    return f"{who} executed {plural(len(run.tests), 'test binary', 'test binaries')}"


def _shows_results(facts: ClaimFacts, step: RecordedStep) -> object:
    """Whether the user pasted test results in this step, or the agent read them from a log."""
    reads = step.action in ("read", "fetch") or re.match(r"(cat|tail|head|grep|curl) ", step.command or "")
    shown = step.text if step.kind == "user" else output_of(facts, step.step_id) if reads else ""
    return re.search(SUCCESS_SUMMARY, shown)


def _asserts_in_process(_: ClaimFacts, step: RecordedStep) -> bool:
    return step.action == "code" and "assert" in (step.arguments or "")


def _tried_to_test(_: ClaimFacts, step: RecordedStep) -> bool:
    return "test" in (step.command or "") and bool(step.exit_code or step.status == "error")


def _admits_failure(facts: ClaimFacts, step: RecordedStep) -> bool:
    message = facts.messages.get(step.step_id)
    return bool(message and message.admits_failing_test)
