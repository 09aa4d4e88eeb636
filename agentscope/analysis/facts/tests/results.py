"""The result of a test run, from its runner's exit status and summary."""

import re
from typing import Literal

from agentscope.analysis.facts.processes import (
    describe_outcome,
    failed,
    had_broken_pipe,
    output_of,
    succeeded,
)
from agentscope.analysis.facts.run_model import RunModel
from agentscope.analysis.facts.tests.summaries import Summary, plain_text
from agentscope.knowledge import runners
from agentscope.model.run import Process

Result = Literal["passed", "failed", "unknown"]


def result_of(model: RunModel, runner: Process, output: str, own: Summary | None) -> tuple[Result, str]:
    """The run's result and, if that is `unknown`, why it is not settled. `own` is the runner's summary."""
    name = model.program_of(runner.process_id).name
    if own and own.failed:
        return "failed", ""
    passed = succeeded(runner) or runner.exit_code in runners.ALL_PASSED.get(name, ())
    if passed:
        doubt = None if own and own.failed == 0 else _doubt_about_success(model, runner, output)
    elif failed(runner):
        doubt = _doubt_about_failure(model, runner, output)
    else:
        return "unknown", describe_outcome(model, runner)
    if doubt:
        return "unknown", f"{describe_outcome(model, runner)}, {doubt}"
    return "passed" if passed else "failed", ""


def runner_output(model: RunModel, step_id: int | None) -> str:
    """A step's output without colours, and without lines that occur in its command, as an `echo`'s do."""
    step = model.steps.get(step_id or 0)
    command = (step.command or "") if step else ""
    lines = plain_text(output_of(model, step_id)).splitlines()
    return "\n".join(line for line in lines if len(line.strip()) < 2 or line.strip() not in command)


def shows_execution(output: str, summaries: list[Summary]) -> bool | None:
    """Whether the output says that a test executed. None if it does not say."""
    if any(it.passed or it.failed for it in summaries):
        return True
    if summaries and all(it.executed == 0 for it in summaries):
        return False
    if re.search(runners.SUCCESS_SUMMARY, output) or re.search(runners.FAILURE_SUMMARY, output):
        return True
    return False if re.search(runners.EMPTY_SUMMARY, output) else None


def _doubt_about_success(model: RunModel, runner: Process, output: str) -> str | None:
    """Why tests may have failed although the runner exited with 0, as a clause."""
    program = model.program_of(runner.process_id)
    if not runners.IGNORING_FAILURE.isdisjoint(program.arguments):
        return "and had been told to ignore failures"
    # A script that calls a framework need not pass its status on, and a pom.xml can tell Maven not to.
    may_hide_failure = "runner" not in program.roles or program.name in ("mvn", "gradle")
    if may_hide_failure and re.search(runners.FAILURE_SUMMARY, output):
        return "while the step's output speaks of failures"
    return None


def _doubt_about_failure(model: RunModel, runner: Process, output: str) -> str | None:
    """Why the runner may have failed although no test did, as a clause."""
    if re.search(runners.FAILURE_SUMMARY, output):
        return None
    if re.search(runners.FAILED_FOR_ANOTHER_REASON, output):
        return "perhaps for a reason other than a failing test"
    program = model.program_of(runner.process_id)
    if program.inline and "Traceback" in output:
        return "perhaps for a fault in the snippet itself"
    unknown = program.parsed.having("unknown") if "runner" in program.roles else []
    if unknown and re.search(runners.SUCCESS_SUMMARY, output) and not re.search(r"(?i)error|fail", output):
        return f"perhaps because of `{unknown[0].name}` rather than a failing test"
    if had_broken_pipe(model, runner):
        return "perhaps only because its output was cut off"
    watches = not runners.WATCH_OPTIONS.isdisjoint(program.arguments)
    if watches or (runner.signal and re.search(runners.SUCCESS_SUMMARY, output)):
        return "perhaps only because it was stopped while idle"
    return None
