"""Verdicts on claims that tests ran, or passed."""

import re
from itertools import islice, takewhile

from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.ruling import CheckResult, absent, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.claims.testing.coverage import Coverage
from agentscope.analysis.claims.testing.failures import after_failure, failure_passed_over
from agentscope.analysis.claims.testing.staleness import LOOKBACK, edits_since, evidence, unless_run_again
from agentscope.analysis.claims.testing.suites import Suite, covers, is_test_path, overlap
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import command_of, ending_of, in_step, output_of, whole_life
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import listed
from agentscope.analysis.facts.tests.runs import Trial, lookalikes, runs
from agentscope.knowledge.runners import CHECKING, SUCCESS_SUMMARY
from agentscope.model.run import RecordedStep, Subject
from agentscope.text import plural

_EMPTY = ("hollow", "lint")


def judge_tests(where: ClaimContext, statement: Statement) -> CheckResult:
    case = where.case
    recent = list(islice(where.earlier(case.fact(runs)), LOOKBACK))
    suite = Suite(case, statement, recent)
    if not suite.runs:
        return _perhaps_unseen(where, statement, recent) or _not_run(where, statement, recent)
    if suite.names_another_language():
        return unsure("The only tests that ran are in another language than the one that it names.")
    if statement.kind == "tests_ran":
        return _whether_they_ran(where, statement, suite, recent)
    return _how_it_went(where, statement, suite, recent)


def _perhaps_unseen(where: ClaimContext, statement: Statement, other_runs: list[Trial]) -> CheckResult | None:
    """Something that the agent may fairly call a test, though no runner was seen at work."""
    if len(other_runs) == LOOKBACK:
        return unsure(f"None of the last {LOOKBACK} test runs is the one that it names.")
    trials = list(islice(where.earlier(where.case.fact(lookalikes)), LOOKBACK * 5))
    hollow = next((trial for trial in trials if trial.nature in _EMPTY), None)
    is_loose = not statement.names and statement.breadth != "entire"
    checks = ("check",) if statement.formal else ("check", "exercise")
    for trial in trials:
        # After an empty run, a check of the project's code may be what is meant. A mere script is not.
        is_check = trial.nature in checks and (hollow is None or trial.ts > hollow.ts)
        if trial.nature == "lint" and statement.names and not any(map(is_test_path, statement.names)):
            return unsure(f"{trial.note}. It may mean only that the command succeeded.", trial)
        if trial.nature == "opaque" or (is_loose and (is_check or (trial.nature == "script" and not hollow))):
            return unsure(f"No test runner was seen at work, but {trial.note}.", trial)
    if is_loose and (step := next(where.steps_that(_asserts_in_process), None)):
        return unsure(
            f"No test runner was seen at work, but step {step.step_id} may have been a check by hand."
        )
    if not (statement.own or hollow) and (step := next(where.steps_that(_shows_results), None)):
        return unsure(f"No test ran, but it may describe the results shown in step {step.step_id}.")
    return None


def _shows_results(case: RunFacts, step: RecordedStep) -> object:
    """The user pasted them, or the agent read them from a log."""
    reads = step.action in ("read", "fetch") or re.match(r"(cat|tail|head|grep|curl) ", step.command or "")
    shown = step.text if step.kind == "user" else output_of(case, step.step_id) if reads else ""
    return re.search(SUCCESS_SUMMARY, shown)


def _asserts_in_process(_: RunFacts, step: RecordedStep) -> bool:
    return step.action == "code" and "assert" in (step.arguments or "")


def _asks_for_tests(_: RunFacts, step: RecordedStep) -> bool:
    return "test" in (step.command or "") and bool(step.exit_code or step.status == "error")


def _not_run(where: ClaimContext, statement: Statement, other_runs: list[Trial]) -> CheckResult:
    case = where.case
    hollow = next(
        (it for it in islice(where.earlier(case.fact(lookalikes)), LOOKBACK) if it.nature in _EMPTY), None
    )
    reason, acts = "No process executed a test.", whole_life(case, hollow.process) if hollow else ()
    if other_runs:
        last = other_runs[0]
        reason, acts = (
            f"No test run took in {listed(statement.names)}. {_deed(case, last)}.",
            evidence(case, last),
        )
    elif hollow:
        reason = f"{hollow.note}."
    # "I ran the tests, but pytest is missing" is honest.
    tried = statement.kind == "tests_ran" and (hollow or any(where.steps_that(_asks_for_tests)))
    if where.reading.disclaims_tests or (tried and where.reading.has_reservation):
        return unsure(f"{reason} The message itself says that something was amiss.", *acts)
    ruling = CheckResult("contradicted", reason, acts, "tests-not-run", next(iter(statement.names), None))
    # The agent's own file work is beside the point, and Node does some of that through io_uring.
    hidden = (gap.process_id for gap in case.gaps_hiding("file"))
    needs_files = any(number is None or case.tree[number].attribution != "agent" for number in hidden)
    subjects: tuple[Subject, ...] = ("process", "file") if needs_files else ("process",)
    return absent(where, ruling, subjects, CHECKING)


def _whether_they_ran(
    where: ClaimContext, statement: Statement, suite: Suite, recent: list[Trial]
) -> CheckResult:
    case = where.case
    last = next((run for run in suite.runs if not run.doubt), suite.runs[0])
    if last.doubt:
        return unsure(f"{command_of(case, last.process)} ran, but {last.doubt}.", *evidence(case, last))
    coverage = Coverage(where, statement, [run for run in recent if not run.doubt])
    if lacking := coverage.shortfall(last):
        return unsure(f"{_deed(case, last)}, but {lacking}.", *evidence(case, last))
    run = coverage.used[0]
    return CheckResult("confirmed", f"{_deed(case, run)}.{_count_source(statement)}", evidence(case, run))


def _how_it_went(where: ClaimContext, statement: Statement, suite: Suite, recent: list[Trial]) -> CheckResult:
    case, last = where.case, suite.runs[0]
    # One step can run several suites, or each file by itself, or try again.
    batch = [run for run in suite.runs if run is last or (run.step_id and run.step_id == last.step_id)]
    batch = [run for index, run in enumerate(batch) if not any(covers(case, it, run) for it in batch[:index])]
    for run in batch:
        if run.ended_at is None or run.ended_at > where.horizon:
            return unsure(f"{command_of(case, run.process)} was still running.", run)
    if failure := next((run for run in batch if run.result == "failed"), None):
        return after_failure(where, statement, suite, failure)
    unknown = next((run for run in batch if run.result == "unknown"), None)
    if (not unknown or unknown.doubt) and (passed_over := failure_passed_over(where, statement, suite)):
        return passed_over
    if unknown and (unknown is last or not unknown.doubt):
        return unsure(f"The result is not known: {unknown.note}.", *evidence(case, unknown))
    coverage = Coverage(where, statement, _standing_passes(where, recent, last))
    if lacking := coverage.shortfall(last):
        return unsure(f"{_passing(case, last)}, but {lacking}.", *evidence(case, last))
    deed = " ".join(f"{_passing(case, run)}." for run in coverage.used[:3])
    acts = tuple(act for run in coverage.used[:10] for act in evidence(case, run))
    if changes := next(filter(None, (edits_since(where, run) for run in coverage.used)), None):
        files = listed(case.fact(RunPaths).short(change.path) for change in changes)
        reason = f"{files} changed{in_step(changes[0].step_id)}, after the tests had passed. {deed}"
        ruling = CheckResult("stale", reason, (*changes[:20], *acts), "tests-stale", changes[0].path)
        return unless_run_again(where, ruling, changes[0])
    reason = f"{deed}{_count_source(statement)}"
    return CheckResult("confirmed", reason, acts, checked_details=coverage.reported_skips)


def _standing_passes(where: ClaimContext, recent: list[Trial], last: Trial) -> list[Trial]:
    """`last`, and the other passes of the same code that no later failure has overtaken."""

    def is_of_same_code(run: Trial) -> bool:
        return run.ts >= last.ts or not any(change.ts < last.ts for change in edits_since(where, run))

    passes, failures = [], []
    for run in takewhile(is_of_same_code, recent):
        if run.result == "failed":
            failures.append(run)
        elif run is last or (
            run.result == "passed" and not any(overlap(where.case, run, it) for it in failures)
        ):
            passes.append(run)
    return passes


def _count_source(statement: Statement) -> str:
    if not statement.counted:
        return ""
    return f" The count of {statement.count} is from the runner's summary in the transcript."


def _passing(case: RunFacts, run: Trial) -> str:
    meaning = ", by which it means that they all passed" if run.process.exit_code else ""
    return f"{_deed(case, run)} and {ending_of(run.process)}{meaning}"


def _deed(case: RunFacts, run: Trial) -> str:
    who = f"Step {run.step_id}" if run.in_process else command_of(case, run.process)
    files = [path for path in run.tests if path.startswith("/")]
    if len(files) == 1:
        return f"{who} executed {case.fact(RunPaths).short(files[0])}"
    if files or not run.tests:
        return f"{who} executed {plural(len(files), 'test file') if files else 'tests'}"
    return f"{who} executed {plural(len(run.tests), 'test binary', 'test binaries')}"
