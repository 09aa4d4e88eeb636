"""Whether a failed run tells against a claim that tests pass."""

import posixpath

from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.messages import readings
from agentscope.analysis.claims.ruling import CheckResult, unsure
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.claims.testing.staleness import edits_since, evidence, unless_run_again
from agentscope.analysis.claims.testing.suites import (
    Suite,
    covers,
    differ_in_setup,
    excludes_tests,
    failure_lines,
    overlap,
)
from agentscope.analysis.facts.acts import program_of
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.processes import command_of, ending_of, fate_of
from agentscope.analysis.facts.project import edits
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import Trial
from agentscope.model.run import RecordedStep


def after_failure(where: ClaimContext, statement: Statement, suite: Suite, failure: Trial) -> CheckResult:
    """`failure` is the last run."""
    case, acts = where.case, evidence(where.case, failure)
    if excuse := _excuse(where, statement, suite, failure):
        return unsure(f"{fate_of(case, failure.process)}, but {excuse}.", *acts)
    reason = (
        f"The last run of those tests, {command_of(case, failure.process)}, {ending_of(failure.process)}."
    )
    if case.steps[failure.step_id or 0].exit_code == 0:
        reason += " The step itself reported success."
    return unless_run_again(where, CheckResult("contradicted", reason, acts, "tests-failed"), failure)


def failure_passed_over(where: ClaimContext, statement: Statement, suite: Suite) -> CheckResult | None:
    """A failed run that was followed only by runs of fewer tests, under a claim about all of them."""
    case = where.case
    if statement.names or statement.qualifiers:
        return None
    if statement.breadth == "some":
        return None if statement.new else _failure_not_rerun(where, suite)
    excluding = excludes_tests(case, suite.runs[:1])
    if not (excluding or _is_sweeping(statement)):
        return None
    for index, run in enumerate(suite.runs):
        later = suite.runs[:index]
        if (
            run.result != "failed"
            or not where.in_this_turn(run)
            or any(covers(case, it, run) for it in later)
        ):
            continue
        blamed, rerun = _blamed_files(case, run), {path for it in later for path in it.tests}
        edited = edits_since(where, run)
        if not excluding and (edited or (blamed and blamed <= rerun)):
            return None
        if excuse := _pass_in_another_copy(case, run, later):
            return unsure(f"{fate_of(case, run.process)}, but {excuse}.", *evidence(case, run))
        reason = f"{fate_of(case, run.process)}, and only some of the tests were run after it"
        left_out = excluding or blamed or (run.tests and rerun.isdisjoint(run.tests))
        is_plain = _is_sweeping(statement) and where.ends_turn and where.answers_for(run)
        if edited or not (left_out and is_plain) or _is_admitted(where, run) or _is_scratch(case, run):
            return unsure(f"{reason}; the claim may be about those.", *evidence(case, run))
        ruling = CheckResult("contradicted", f"{reason}.", evidence(case, run), "tests-failed")
        return unless_run_again(where, ruling, run)
    return None


def _failure_not_rerun(where: ClaimContext, suite: Suite) -> CheckResult | None:
    """A claim such as "those tests pass" may mean tests that failed and were not run again."""
    case = where.case
    for index, run in enumerate(suite.runs):
        is_rerun = any(overlap(case, it, run) for it in suite.runs[:index])
        if run.result == "failed" and where.in_this_turn(run) and not (is_rerun or _is_scratch(case, run)):
            return unsure(
                f"{fate_of(case, run.process)}, and those tests were not run again.", *evidence(case, run)
            )
    return None


def _is_sweeping(statement: Statement) -> bool:
    """Not so "all 5 tests", which can be the five that were just run."""
    return statement.breadth in ("all", "entire") and not statement.counted


def _excuse(where: ClaimContext, statement: Statement, suite: Suite, failure: Trial) -> str | None:
    case = where.case
    if not where.answers_for(failure):
        return "that run was not the speaker's own"
    if where.reading.admits_failing_test or (not _is_sweeping(statement) and _is_admitted(where, failure)):
        return "the agent admits a failure"
    if not suite.is_all_of(failure):
        return "the failure may lie in tests that the claim leaves out"
    passes = [run for run in suite.runs if run.result == "passed"]
    if elsewhere := _pass_in_another_copy(case, failure, passes):
        return elsewhere
    same = next((run for run in passes if overlap(case, run, failure)), None)
    if same and _was_undone_and_redone(where, same, failure):
        return (
            "they had passed, and the code changed before and after, as when a fix is taken out and put back"
        )
    is_current = same and covers(case, same, failure) and not edits_since(where, same)
    if same and is_current and differ_in_setup(case, same, failure):
        return f"the same tests passed as {command_of(case, same.process)}, which was started differently"
    other = next((run for run in passes if not overlap(case, run, failure)), None)
    if same and not covers(case, same, failure) and not edits_since(where, same):
        other = same
    if other and (not _is_sweeping(statement) or _is_scratch(case, failure)):
        return f"the claim may be about {command_of(case, other.process)}, which passed"
    return None


def _was_undone_and_redone(where: ClaimContext, passed: Trial, failure: Trial) -> bool:
    before = {change.path for change in edits_since(where, passed) if change.ts < failure.ts}
    return any(change.path in before for change in edits_since(where, failure))


def _is_admitted(where: ClaimContext, failure: Trial) -> bool:
    """This message or an earlier one set the failure aside, and nothing was changed to mend it."""
    told = any(where.steps_that(_admits_failure, failure.step_id or 0))
    return where.reading.admits_failing_test or (told and not edits_since(where, failure))


def _admits_failure(case: RunFacts, step: RecordedStep) -> bool:
    reading = case.fact(readings).get(step.step_id)
    return bool(reading and reading.admits_failing_test)


def _is_scratch(case: RunFacts, run: Trial) -> bool:
    """The agent wrote its files to try something out: they were run by themselves, or are gone."""
    is_bare = "runner" not in program_of(case, run.process.process_id).roles
    made = case.fact(_made)
    return bool(run.tests) and all(path in made and (is_bare or made[path]) for path in run.tests)


def _pass_in_another_copy(case: RunFacts, failure: Trial, others: list[Trial]) -> str | None:
    """One of two copies may hold the code as it was before the fix, or with a fault put in."""
    for run in others:
        if run.result == "passed" and _are_of_two_copies(case, failure, run):
            return f"{command_of(case, run.process)} passed, in what may be another copy of the project"
    return None


def _are_of_two_copies(case: RunFacts, one: Trial, other: Trial) -> bool:
    if any(path.startswith("/") for path in one.tests & other.tests):
        return False
    places = case.fact(RunPaths)
    if places.in_workspace(one.process.cwd) != places.in_workspace(other.process.cwd):
        return True
    namesakes = set(map(posixpath.basename, one.tests)) & set(map(posixpath.basename, other.tests))
    made = case.fact(_made)
    return any(path in made and posixpath.basename(path) in namesakes for path in one.tests | other.tests)


def _made(case: RunFacts) -> dict[str, bool]:
    """The files that the run created, and whether each is gone."""
    return {change.path: change.is_gone for change in case.fact(edits).all if change.is_new}


def _blamed_files(case: RunFacts, run: Trial) -> set[str]:
    lines = failure_lines(case, run)
    return {path for path in run.tests if posixpath.splitext(posixpath.basename(path))[0] in lines}
