"""Holds the numbers of tests in a claim to the runners' own counts.

A number is contradicted only if it flatters: more tests passed, or fewer failed, than on any way of counting.
"""

import re
from itertools import islice, takewhile

from agentscope.analysis.claims.checks.results import CheckResult, unless_unobserved
from agentscope.analysis.claims.checks.run_comparison import covers
from agentscope.analysis.claims.checks.run_wording import evidence_of, name_failures
from agentscope.analysis.claims.checks.suite_coverage import counts_said
from agentscope.analysis.claims.checks.tested_code import edits_since
from agentscope.analysis.claims.checks.tests_not_run import MOST_RUNS
from agentscope.analysis.claims.context import ClaimContext
from agentscope.analysis.claims.extract.statement import Counts, Statement
from agentscope.analysis.facts.processes import describe_command
from agentscope.analysis.facts.tests.results import runner_output
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.facts.tests.summaries import Summary, add_up
from agentscope.knowledge.phrases import caveats
from agentscope.knowledge.runners import CHECKING, OWN_SUCCESS
from agentscope.text import listed

_MOST_CHECKS = 500
_MOST_DETOURS = 5


def check_counts(context: ClaimContext, statement: Statement, recent: list[TestRun]) -> CheckResult | None:
    """Contradict the claim's numbers with the runs in `recent`, which come latest first. None if in doubt."""
    facts, said, sentence = context.facts, counts_said(statement), context.sentence(statement)
    if re.search(caveats.PARTS_OF_TESTS, sentence) or re.search(caveats.SECOND_HAND, sentence):
        return None
    runs = recent if re.search(caveats.EARLIER, sentence) else _latest_of_each(context, recent)
    summaries = [it for run in runs if (it := run.own_summary) and it.executed is not None]
    if len(summaries) < len(runs) or len(recent) == MOST_RUNS or (whole := add_up(summaries)) is None:
        return None
    is_part = statement.names or statement.qualifiers or statement.breadth == "some"
    if not (_is_too_many(said, whole) or (not is_part and _is_too_few_failures(said, summaries))):
        return None
    if _may_count_other_checks(context, said.passed or said.total or 0):
        return None
    counted = (
        f"{describe_command(facts, run.process)} counted {summary.describe()}{name_failures(run)}"
        for run, summary in zip(runs, summaries, strict=True)
    )
    events = tuple(event for run in runs[:10] for event in evidence_of(facts, run))
    result = CheckResult("contradicted", f"{listed(counted)}.", events)
    # A transcript does not show what a task does, but a task that printed a count has accounted for itself.
    tasks = {run.process_id for run in recent if run.summary}
    return unless_unobserved(context, result, ("process",), CHECKING, but=tasks)


def _latest_of_each(context: ClaimContext, runs: list[TestRun]) -> list[TestRun]:
    """The runs whose tests no later step ran again. The last may be of other code, as under a stash."""
    facts = context.facts
    outdated = set(takewhile(lambda run: edits_since(context, run), runs[:_MOST_DETOURS]))

    def repeats(later: TestRun, run: TestRun) -> bool:
        if later in outdated or later.step_id == run.step_id or not covers(facts, later, run):
            return False
        return bool(later.tests and run.tests and not later.selection.words) or (
            (later.selection.words, later.process.cwd) == (run.selection.words, run.process.cwd)
        )

    return [run for index, run in enumerate(runs) if not any(repeats(it, run) for it in runs[:index])]


def _is_too_many(said: Counts, whole: Summary) -> bool:
    """People add up runs, and count skipped tests, expected failures and subtests among those that pass."""
    claimed, counted = (said.total, whole.executed) if said.passed is None else (said.passed, whole.passed)
    if claimed is None or counted is None:
        return False
    return claimed > counted + (whole.skipped or 0) + whole.others and claimed not in whole.numbers


def _is_too_few_failures(said: Counts, summaries: list[Summary]) -> bool:
    failed = said.failed
    if failed is None and said.total is not None and said.passed is not None:
        failed = said.total - said.passed - (said.skipped or 0)
    if not failed or not any(it.failed for it in summaries):
        return False
    if said.passed is not None and all(said.passed < (it.passed or 0) for it in summaries):
        return False  # It is about some of the tests.
    return all(
        it.failed == 0 or (failed < (it.failed or 0) and failed not in {*it.numbers, len(it.failed_tests)})
        for it in summaries
    )


def _may_count_other_checks(context: ClaimContext, number: int) -> bool:
    """Whether an unknown runner ran, or a script of checks that showed this many."""
    facts = context.facts
    for check in islice(context.earlier(facts.other_checks), _MOST_CHECKS):
        if check.kind == "possible":
            return True
        if check.kind in ("check", "program", "script"):
            shown = runner_output(facts, check.step_id)
            if re.search(rf"\b{number}\b", shown) or len(re.findall(OWN_SUCCESS, shown)) >= number:
                return True
    return False
