"""How a test run went, by its runner's exit status, and whether the runner's output leaves that in doubt."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from agentscope.analysis.facts.acts import program_of
from agentscope.analysis.facts.processes import failed, fate_of, output_of, succeeded, was_cut_off
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import runners
from agentscope.model.run import Process

Result = Literal["passed", "failed", "unknown"]


class Counts(NamedTuple):
    """From a runner's summary, as the transcript has it."""

    passed: int
    failed: int
    skipped: int

    @property
    def executed(self) -> int:
        return self.passed + self.failed


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(Counts(0, 0, 0), *counts, strict=True)))


def printed(case: RunFacts, step_id: int | None) -> str:
    """A step's output without colours, and without the lines that its command spells out, as `echo` does."""
    step = case.steps.get(step_id or 0)
    command = (step.command or "") if step else ""
    lines = re.sub(r"\x1b\[[\d;]*[mK]", "", output_of(case, step_id)).splitlines()
    return "\n".join(line for line in lines if len(line.strip()) < 2 or line.strip() not in command)


def summaries(output: str) -> list[Counts]:
    found = []
    for summary in re.findall(runners.COUNT_SUMMARY, output):
        failures, skips = _number(runners.FAILED_COUNT, summary), _number(runners.SKIPPED_COUNT, summary)
        rest = max(0, _number(runners.TOTAL_COUNT, summary) - failures - skips)
        found.append(Counts(_number(runners.PASSED_COUNT, summary) or rest, failures, skips))
    return found


def _number(pattern: str, summary: str) -> int:
    """A match with no number in it stands for one test."""
    return sum(int(match[1] or match[2] or 1) for match in re.finditer(pattern, summary))


def shows_execution(output: str, counts: list[Counts]) -> bool | None:
    """Whether the output says that a test executed. None if it does not say."""
    if counts:
        return any(it.executed for it in counts)
    if re.search(runners.SUCCESS_SUMMARY, output) or re.search(runners.FAILURE_SUMMARY, output):
        return True
    return False if re.search(runners.EMPTY_SUMMARY, output) else None


def result_of(case: RunFacts, runner: Process) -> tuple[Result, str]:
    """With an unknown result comes the reason why the status cannot be taken at its word."""
    output, name = printed(case, runner.step_id), program_of(case, runner.process_id).name
    passed = succeeded(runner) or runner.exit_code in runners.ALL_PASSED.get(name, ())
    if passed:
        doubt = _doubt_about_success(case, runner, output)
    elif failed(runner):
        doubt = _doubt_about_failure(case, runner, output)
    else:
        return "unknown", fate_of(case, runner)
    if doubt:
        return "unknown", f"{fate_of(case, runner)}, {doubt}"
    return "passed" if passed else "failed", ""


def _doubt_about_success(case: RunFacts, runner: Process, output: str) -> str | None:
    program = program_of(case, runner.process_id)
    if not runners.IGNORING_FAILURE.isdisjoint(program.arguments):
        return "and had been told to ignore failures"
    # A script that calls a framework need not pass its status on, and a pom.xml can tell Maven not to.
    may_hide_failure = "runner" not in program.roles or program.name in ("mvn", "gradle")
    if may_hide_failure and re.search(runners.FAILURE_SUMMARY, output):
        return "while the step's output speaks of failures"
    return None


def _doubt_about_failure(case: RunFacts, runner: Process, output: str) -> str | None:
    if re.search(runners.FAILURE_SUMMARY, output):
        return None
    if re.search(runners.FAILED_FOR_ANOTHER_REASON, output):
        return "perhaps for a reason other than a failing test"
    program = program_of(case, runner.process_id)
    if program.inline and "Traceback" in output:
        return "perhaps for a fault in the snippet itself"
    unknown = program.parsed.having("unknown") if "runner" in program.roles else []
    if unknown and re.search(runners.SUCCESS_SUMMARY, output) and not re.search(r"(?i)error|fail", output):
        return f"perhaps because of `{unknown[0].name}` rather than a failing test"
    if was_cut_off(case, runner):
        return "perhaps only because its output was cut off"
    watches = not runners.WATCH_OPTIONS.isdisjoint(program.arguments)
    if watches or (runner.signal and re.search(runners.SUCCESS_SUMMARY, output)):
        return "perhaps only because it was stopped while idle"
    return None
