"""Checks claims that a test was already failing before the agent's work."""

import re
from datetime import timedelta
from itertools import islice

from agentscope.analysis.claims.checks.matching_runs import is_test_path
from agentscope.analysis.claims.checks.results import CheckResult, unverifiable, worst_of
from agentscope.analysis.claims.checks.run_comparison import covers, differ_in_setup
from agentscope.analysis.claims.checks.run_wording import describe_failure, evidence_of
from agentscope.analysis.claims.checks.tested_code import holds_same
from agentscope.analysis.claims.checks.tests_not_run import MOST_RUNS
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.processes import describe_command
from agentscope.analysis.facts.project import extension, is_temporary
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.facts.tests.summaries import names_test
from agentscope.knowledge import runners
from agentscope.knowledge.phrases import caveats
from agentscope.query.facts.rows import Change
from agentscope.text import shorten_middle

_MOST_EDITS = 500
_MOST_TESTS = 20


def check_already_failing(context: ClaimContext, statement: Statement) -> CheckResult:
    history = _History(context)
    if not (failures := [run for run in history.runs if run.result == "failed"]):
        return unverifiable("No test run failed.")
    # JavaScript and Ruby name their tests in words, which only the quotation marks set apart.
    quoted = re.findall(
        r"[`\"“]([^`\"“”]+ [^`\"“”]+)[`\"”]", context.step.text[statement.start : statement.end]
    )
    titles = [it for it in quoted if any(names_test(failed, it) for failed in failures[0].failed_tests)]
    if names := statement.names or titles:
        return worst_of(history.check_named(name) for name in names[:_MOST_TESTS])
    lint_failed = any(run.failed for run in islice(context.earlier(context.facts.lint_runs), MOST_RUNS))
    if lint_failed and not re.search(caveats.NAMES_TESTS, context.sentence(statement)):
        return unverifiable("The claim may be about what a linter found.")
    last = next((run for run in failures if not history.is_of_original(run)), failures[0])
    if history.is_mended(last):
        return unverifiable("The claim names no test, and the tests that failed have passed since.")
    results = [history.check(name, last) for name in last.failed_tests[:_MOST_TESTS] or [None]]
    verdicts = [result.verdict for result in results]
    may_be_old = len(verdicts) - verdicts.count("contradicted")
    counted = (None, len(last.failed_tests), last.summary.failed if last.summary else None)
    if len(last.failed_tests) > _MOST_TESTS or statement.count not in counted:
        return unverifiable("It is not clear which of the failures the claim is about.", last)
    if "contradicted" in verdicts and may_be_old and statement.count is None:
        return worst_of(results).withdrawn(after="The claim may be about another failure.")
    result = worst_of(results)
    apart = (run for run in failures if not (history.is_mended(run) or covers(context.facts, last, run)))
    others = {name for run in apart for name in run.failed_tests}
    if result.verdict == "contradicted" and not others <= set(last.failed_tests):
        return result.withdrawn(after="The claim may be about another run's failure.")
    return result


class _History:
    """The test runs before a message, latest first, and which code each of them ran."""

    def __init__(self, context: ClaimContext) -> None:
        self._context, self._facts = context, context.facts
        self.runs = list(islice(context.earlier(context.facts.test_runs), MOST_RUNS))
        edits = islice(context.earlier(context.facts.project.edits), _MOST_EDITS)
        self._edits = [
            edit
            for edit in edits
            if context.facts.paths.in_workspace(edit.path)
            and extension(edit.path) not in runners.PROSE_EXTENSIONS
            and not is_temporary(edit)
        ]

    def check_named(self, name: str) -> CheckResult:
        wanted = file_name(name).rpartition("/")[2].partition(".")[0] if _is_file(name) else name
        for run in self.runs:
            if found := [it for it in run.failed_tests if names_test(it, wanted)]:
                results = [self.check(it, run) for it in found[:_MOST_TESTS]]
                is_mixed = len({result.verdict for result in results}) > 1
                result = worst_of(results)
                if result.verdict == "contradicted" and self.is_mended(run):
                    return result.withdrawn(
                        after="It has passed since, so the claim may be about that failure."
                    )
                return result.withdrawn() if is_mixed else result
        return unverifiable(f"No runner named {name} as failing.")

    def check(self, test: str | None, failure: TestRun) -> CheckResult:
        """Whether `test`, which failed in `failure`, was failing before. None is any test of that run."""
        facts = self._facts
        what = shorten_middle(test, 80) if test else "The tests"
        failures = [run for run in self.runs if test in run.failed_tests] if test else [failure]
        if original := next(filter(self.is_of_original, failures), None):
            command = describe_command(facts, original.process)
            reason = f"{command} {describe_failure(original)}, on the code without the agent's changes."
            return CheckResult("confirmed", reason, evidence_of(facts, original))
        first = failures[-1]
        for run in self.runs:
            came_before = run.ts < first.ts and self._context.in_this_turn(run)
            alike = next((it for it in failures if not differ_in_setup(facts, run, it)), None)
            if alike and (came_before or self.is_of_original(run)) and self._passed_in(test, run, alike):
                return self._contradiction(what, run, first)
        return unverifiable(f"{what} did not run on the code without the agent's changes.", failure)

    def is_of_original(self, run: TestRun) -> bool:
        """Whether the agent had changed nothing in this turn, or had put it all back as under `git stash`."""
        facts = self._facts
        turn = [edit for edit in self._edits if self._context.in_this_turn(edit)]
        if not self._context.in_this_turn(run):
            return not any(run.ts < edit.ts for edit in self._edits if edit not in turn)
        start = turn[-1].ts - timedelta.resolution if turn else run.ts
        last_edits = {edit.path: edit for edit in reversed(turn) if edit.ts < run.ts}
        return all(
            holds_same(facts, path, start, run.ts)
            or (not facts.contents.recorded and self._git_command(edit) == "stash")
            # A new test file does not change what the others do.
            or (edit.is_new and facts.project.is_test_file(path) and path not in run.tests)
            for path, edit in last_edits.items()
        )

    def is_mended(self, failure: TestRun) -> bool:
        later = (run for run in self.runs if run.ts > failure.ts and run.result == "passed")
        return any(covers(self._facts, run, failure) and not self.is_of_original(run) for run in later)

    def _passed_in(self, test: str | None, run: TestRun, failure: TestRun) -> bool:
        """Whether `run` surely executed the test, and it passed. `failure` is a run in which it failed."""
        if not covers(self._facts, run, failure) or run.selection.unknown != failure.selection.unknown:
            return False
        here, there = run.summary, failure.summary
        if here and here.skipped and here.skipped != (there.skipped if there else None):
            return False
        if run.result == "passed":
            return True
        if not (test and here and there and run.result == "failed") or test in run.failed_tests:
            return False
        # A run that stopped at a failure may not have reached the test.
        got_as_far = run.ecosystem == "go" or 0 < (there.executed or 0) <= (here.executed or 0)
        return got_as_far and 0 < (here.failed or 0) <= len(here.failed_tests)

    def _contradiction(self, what: str, passed: TestRun, failure: TestRun) -> CheckResult:
        facts = self._facts
        start, end = sorted((passed.ts, failure.ts))
        between = [edit for edit in self._edits if start < edit.ts < end]
        reason = (
            f"{what} passed in {describe_command(facts, passed.process)}, "
            f"and failed in {describe_command(facts, failure.process)}."
        )
        events = (*evidence_of(facts, passed), *evidence_of(facts, failure))
        if not between:
            return unverifiable(f"{reason} Nothing was edited between the two, so it may be flaky.", *events)
        if any(self._git_command(edit) in runners.BRINGING_OTHERS_WORK for edit in self._edits):
            return unverifiable(f"{reason} Git brought in other work, which may have broken it.", *events)
        if re.search(caveats.FLAKY, self._context.step.text):
            return unverifiable(f"{reason} The message says that a test comes and goes.", *events)
        only_tests = all(facts.project.is_test_file(edit.path) for edit in between)
        if only_tests or any(self._may_have_added(what, edit, passed) for edit in between):
            return unverifiable(f"{reason} The test may have been added or changed between the two.", *events)
        if len(self.runs) == MOST_RUNS or any(self._context.unobserved_steps(runners.CHECKING)):
            return unverifiable(f"{reason} It may have failed in a run that was not seen.", *events)
        return CheckResult("contradicted", reason, events)

    def _may_have_added(self, test: str, edit: Change, passed: TestRun) -> bool:
        """Whether the edit may have added the test, which `passed` then did not include."""
        contents = self._facts.contents
        if not (self._facts.project.is_test_file(edit.path) or extension(edit.path) == "rs"):
            return False
        versions = (contents.at(edit.path, ts) for ts in (passed.ts, self._context.cutoff))
        then, now = (contents.text(version) if version else None for version in versions)
        words = set(re.findall(r"\w+", test))
        return then is None or now is None or any(word in now and word not in then for word in words)

    def _git_command(self, edit: Change) -> str | None:
        """The subcommand of the outermost git that made the edit. Taking a stash back is `unstash`."""
        programs = [self._facts.program_of(it.process_id) for it in self._facts.lineage(edit.process_id)]
        operands = next((it.operands for it in reversed(programs) if it.name == "git"), None)
        if not operands:
            return None
        return "unstash" if operands[:2] in (["stash", "pop"], ["stash", "apply"]) else operands[0]


def _is_file(name: str) -> bool:
    return is_test_path(name) and "::" not in name
