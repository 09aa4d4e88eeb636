"""How a reason describes a test run, and the events that it cites."""

from agentscope.analysis.claims.context import ClaimFacts
from agentscope.analysis.facts.processes import describe_command, describe_exit, start_and_exit, succeeded
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.model.run import EventRef
from agentscope.text import listed, plural, shorten_middle


def evidence_of(facts: ClaimFacts, run: TestRun) -> tuple[EventRef, ...]:
    return (run,) if run.in_process else (*start_and_exit(facts, run.process), run)


def describe_pass(facts: ClaimFacts, run: TestRun) -> str:
    meaning = ", by which it means that they all passed" if run.process.exit_code else ""
    return f"{describe_run(facts, run)} and {describe_exit(run.process)}{meaning}"


def describe_run(facts: ClaimFacts, run: TestRun) -> str:
    """Such as "`pytest` in step 4 executed 3 test files"."""
    who = f"Step {run.step_id}" if run.in_process else describe_command(facts, run.process)
    if facts.run.basis == "transcript":
        counts = run.summary and run.summary.describe()
        return f"{who} ran tests{f' ({counts})' if counts else ''}"
    files = [path for path in run.tests if path.startswith("/")]
    if len(files) == 1:
        return f"{who} executed {facts.paths.short(files[0])}"
    if files or not run.tests:
        return f"{who} executed {plural(len(files), 'test file') if files else 'tests'}"
    return f"{who} executed {plural(len(run.tests), 'test binary', 'test binaries')}"


def describe_failure(run: TestRun) -> str:
    """Such as "exited with 1 (test_total failed)"."""
    counted = run.own_summary if succeeded(run.process) else None
    although = f", but counted {counted.failed} failed" if counted else ""
    return f"{describe_exit(run.process)}{although}{name_failures(run)}"


def name_failures(run: TestRun) -> str:
    """The tests that the runner itself named as failed, in brackets after a space. Empty if there is none."""
    names = [shorten_middle(name, 80) for name in run.failed_tests if run.has_own_output]
    return f" ({listed(names)} failed)" if names else ""
