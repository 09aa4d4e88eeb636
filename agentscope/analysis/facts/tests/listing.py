"""The rows of the `test_runs` view."""

from collections.abc import Iterable

from agentscope.analysis.facts.inferred import stated_status
from agentscope.analysis.facts.processes import command_line
from agentscope.analysis.facts.run_model import RunModel
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.facts.tests.summaries import RUNNERS, Summary
from agentscope.knowledge.runner_output import USUAL_NAMES
from agentscope.model.conclusions import TestResult


def list_results(model: RunModel, runs: Iterable[TestRun]) -> list[TestResult]:
    """The runs that executed tests, and those of a known runner that was not seen to."""
    rows = []
    for run in runs:
        name = model.program_of(run.process.process_id).name
        if run.kind != "run" and not (run.kind in ("possible", "empty") and name in RUNNERS):
            continue
        summary = run.own_summary or Summary(name)
        is_empty = run.kind == "empty" or (summary.executed == 0 and run.result != "failed")
        row = TestResult(
            process_id=run.process.process_id,
            step_id=run.step_id,
            runner=USUAL_NAMES.get(summary.runner, summary.runner),
            command=command_line(model, run.process),
            started_at=run.ts,
            ended_at=run.ended_at,
            status="empty" if is_empty else run.result,
            exit_code=None if run.in_process else stated_status(run.process),
            passed=summary.passed,
            failed=summary.failed,
            skipped=summary.skipped,
            failed_tests=summary.failed_tests or (() if summary.failed == 0 else None),
        )
        rows.append(row)
    return rows
