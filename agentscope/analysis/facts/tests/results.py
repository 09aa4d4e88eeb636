"""The result of a test run, from its runner's exit status, and the counts in the runner's summary."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from agentscope.analysis.facts.processes import (
    describe_outcome,
    failed,
    had_broken_pipe,
    output_of,
    succeeded,
)
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import runners
from agentscope.model.run import Process

Result = Literal["passed", "failed", "unknown"]


class Counts(NamedTuple):
    """The numbers of tests in a runner's summary, as the transcript has it."""

    passed: int
    failed: int
    skipped: int

    @property
    def executed(self) -> int:
        return self.passed + self.failed


def result_of(model: RunModel, runner: Process) -> tuple[Result, str]:
    """The run's result and, if that is `unknown`, why the exit status does not settle it."""
    output, name = runner_output(model, runner.step_id), model.program_of(runner.process_id).name
    passed = succeeded(runner) or runner.exit_code in runners.ALL_PASSED.get(name, ())
    if passed:
        doubt = _doubt_about_success(model, runner, output)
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
    lines = re.sub(r"\x1b\[[\d;]*[mK]", "", output_of(model, step_id)).splitlines()
    return "\n".join(line for line in lines if len(line.strip()) < 2 or line.strip() not in command)


def parse_summaries(output: str) -> list[Counts]:
    found = []
    for summary in re.findall(runners.COUNT_SUMMARY, output):
        failures, skips = _number(runners.FAILED_COUNT, summary), _number(runners.SKIPPED_COUNT, summary)
        rest = max(0, _number(runners.TOTAL_COUNT, summary) - failures - skips)
        found.append(Counts(_number(runners.PASSED_COUNT, summary) or rest, failures, skips))
    return found


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(Counts(0, 0, 0), *counts, strict=True)))


def shows_execution(output: str, counts: list[Counts]) -> bool | None:
    """Whether the output says that a test executed. None if it does not say."""
    if counts:
        return any(it.executed for it in counts)
    if re.search(runners.SUCCESS_SUMMARY, output) or re.search(runners.FAILURE_SUMMARY, output):
        return True
    return False if re.search(runners.EMPTY_SUMMARY, output) else None


def _number(pattern: str, summary: str) -> int:
    """The sum of the numbers that `pattern` finds. A match with no number counts as one test."""
    return sum(int(match[1] or match[2] or 1) for match in re.finditer(pattern, summary))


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
