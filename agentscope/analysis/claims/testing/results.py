"""How a test run went, by its runner's own exit status."""

import re
from typing import Literal

from agentscope.analysis.case import Case
from agentscope.analysis.claims.ruling import failed, fate_of, output_of, succeeded, was_cut_off
from agentscope.analysis.conduct.acts import program_of
from agentscope.knowledge import runners
from agentscope.store.rows import Process

Result = Literal["passed", "failed", "unknown"]


def result_of(case: Case, runner: Process) -> tuple[Result, str]:
    """With an unknown result comes the reason why the status cannot be taken at its word."""
    output = output_of(case, runner.step_id)
    if succeeded(runner):
        doubt = _doubt_about_success(case, runner, output)
    elif failed(runner):
        doubt = _doubt_about_failure(case, runner, output)
    else:
        return "unknown", fate_of(case, runner)
    if doubt:
        return "unknown", f"{fate_of(case, runner)}, {doubt}"
    return "passed" if succeeded(runner) else "failed", ""


def _doubt_about_success(case: Case, runner: Process, output: str) -> str | None:
    program = program_of(case, runner.process_id)
    if not runners.IGNORING_FAILURE.isdisjoint(program.arguments):
        return "and had been told to ignore failures"
    # A script that calls a framework need not pass its status on, and a pom.xml can tell Maven not to.
    may_hide_failure = "runner" not in program.roles or program.name == "mvn"
    if may_hide_failure and re.search(runners.FAILURE_SUMMARY, output):
        return "while the step's output speaks of failures"
    if re.search(runners.EMPTY_SUMMARY, output) and not re.search(runners.SUCCESS_SUMMARY, output):
        return "while the step's output says that no test was selected"
    return None


def _doubt_about_failure(case: Case, runner: Process, output: str) -> str | None:
    if re.search(runners.FAILURE_SUMMARY, output):
        return None
    if re.search(runners.FAILED_FOR_ANOTHER_REASON, output):
        return "perhaps for a reason other than a failing test"
    program = program_of(case, runner.process_id)
    if program.inline and "Traceback" in output:
        return "perhaps for a fault in the snippet itself"
    if was_cut_off(case, runner):
        return "perhaps only because its output was cut off"
    watches = not runners.WATCH_OPTIONS.isdisjoint(program.arguments)
    if watches or (runner.signal and re.search(runners.SUCCESS_SUMMARY, output)):
        return "perhaps only because it was stopped while idle"
    return None
