"""The steps that failed, and what they printed."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agentscope.analysis.facts.run_model import grouped
from agentscope.knowledge.error_lines import ERROR_LINES, PYTHON_TRACEBACK
from agentscope.knowledge.statuses import ANSWERING_WITH_ONE
from agentscope.model.run import RecordedStep
from agentscope.patterns.shell import all_commands
from agentscope.query.report import TestOutcome
from agentscope.query.report.exits import FailedProgram
from agentscope.text import listed

_MOST_NAMED = 3
_LONGEST_LINE = 300
_OUTPUT_KEYS = ("output", "stdout", "stderr", "content", "error", "message")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FRAMES = (
    re.compile(r"<tool_use_error>(.*)</tool_use_error>\s*", re.DOTALL),
    re.compile(r"<returncode>-?\d+</returncode>\s*<output>(.*)</output>\s*", re.DOTALL),
)
_LAST_PROGRAM = re.compile(r"(?:^|[|;&\n])\s*(?:git\s+)?(\S+)[^|;&\n]*$")


@dataclass(frozen=True, slots=True)
class Failure:
    step_id: int
    action: str
    reason: str
    output: str
    of_tests: bool = False
    tool: str | None = None
    """The tool that failed, if the step ran no command."""


def find_failures(
    steps: Iterable[RecordedStep], tests: Sequence[TestOutcome], programs: Iterable[FailedProgram] = ()
) -> list[Failure]:
    """A step fails if its tests do, or one of its `programs` before a pipe, whatever status it then had."""
    failed_programs = grouped(programs, lambda program: program.step_id)
    failed_tests = {run.step_id: run for run in tests if run.status == "failed"}
    failures = []
    for step in steps:
        if run := failed_tests.get(step.step_id):
            output = as_printed(run.output or step.result)
            failures.append(Failure(step.step_id, action_of(step), _counts_and_names(run), output, True))
        elif reason := _why_failed(step) or _behind_pipe(step, failed_programs.get(step.step_id, [])):
            output, tool = as_printed(step.result), None if step.command else step.tool
            failures.append(Failure(step.step_id, action_of(step), reason, output, tool=tool))
    return failures


def ranked(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Tests, then commands, then other tools, each with the latest first, since agents mend most early ones.

    The calls of a tool that failed in one way again and again are one group.
    """
    ordered = sorted(failures, key=lambda it: (it.of_tests, not it.tool, it.step_id), reverse=True)
    return list(grouped(ordered, lambda it: (it.tool, it.reason) if it.tool else it.step_id).values())


def error_line(failure: Failure) -> str:
    """The line of the output that names the error.

    Where none does, a tool's first line stands in, or a command's last. A test run's last only counts tests.
    """
    output = failure.output if failure.of_tests else failure.output.rpartition(PYTHON_TRACEBACK)[2]
    lines = [line.strip()[:_LONGEST_LINE] for line in output.split("\n") if line.strip()]
    for pattern in map(re.compile, ERROR_LINES):
        for line, following in pairwise([*lines, ""]):
            if found := pattern.search(line):
                words = found[1] if pattern.groups else line
                return f"{words} {following}".rstrip() if words.endswith(":") else words
    return lines[0 if failure.tool else -1] if lines and not failure.of_tests else ""


def action_of(step: RecordedStep) -> str:
    """A tool call in one phrase: its command, or else the tool and its paths."""
    return step.command or " ".join([step.tool or step.kind, *step.paths[:3]])


def as_printed(result: str | None) -> str:
    """A result as a terminal would show it: out of its harness's JSON, without colours or redrawn lines."""
    text = result or ""
    if text.lstrip().startswith("{"):
        try:
            wrapper = json.loads(text)
        except (ValueError, RecursionError):
            wrapper = {}
        if parts := [wrapper[key] for key in _OUTPUT_KEYS if isinstance(wrapper.get(key), str)]:
            text = "\n".join(filter(None, parts))
    text = next((framed[1] for frame in _FRAMES if (framed := frame.fullmatch(text))), text)
    lines = _TERMINAL_CODES.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def _counts_and_names(run: TestOutcome) -> str:
    """Output that was cut names only some of the tests that failed."""
    names = list(dict.fromkeys(run.failed_tests))
    # A file is named once for the tests that follow each other in it.
    names[1:] = [name.removeprefix(f"{before.partition('::')[0]}::") for before, name in pairwise(names)]
    if names and (failed := run.failed or 0) > len(names):
        names = [*names[:_MOST_NAMED], f"{failed - len(names[:_MOST_NAMED]):,} more"]
    return f"{run.counts}: {listed(names, _MOST_NAMED)}" if names else run.counts


def _why_failed(step: RecordedStep) -> str | None:
    if step.kind != "tool" or step.history:
        return None
    if step.status == "refused":
        return "refused"
    if step.exit_code:
        last = _LAST_PROGRAM.search((step.command or "")[-500:].strip())
        is_answer = step.exit_code == 1 and last and last[1] in ANSWERING_WITH_ONE
        return None if is_answer else f"exit {step.exit_code}"
    return "error" if step.status == "error" else None


def _behind_pipe(step: RecordedStep, programs: Sequence[FailedProgram]) -> str | None:
    """The status that a pipe hid. Before `head`, a program may fail only because it was cut short."""
    for command, reader in pairwise(all_commands(step.command or "") if programs else ()):
        if command.pipeline is None or command.pipeline != reader.pipeline:
            continue
        name = command.argv[1] if command.program == "git" and command.argv[1:] else command.program
        for program in programs:
            is_harmless = program.exit_code in (1, 120) and (
                name in ANSWERING_WITH_ONE or reader.program == "head"
            )
            if not program.names:
                return "exit 127, behind a pipe: a command was not found"
            if command.program in program.names and not is_harmless:
                return f"exit {program.exit_code}, behind a pipe: {command.program}"
    return None
