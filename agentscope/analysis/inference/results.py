"""What a shell step's result says: the command's own output, and its exit status."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from agentscope.analysis.facts.tests.summaries import plain_text
from agentscope.knowledge import effects, tools
from agentscope.model.run import RecordedStep
from agentscope.patterns.shell import simple_commands
from agentscope.transcripts.jsontext import as_dict, unpacked

_STEPS_SEARCHED = 100


class ShellResult(NamedTuple):
    output: str
    exit_code: int | None
    is_cut: bool
    """The tool left out a part of the output."""
    has_ended: bool
    polls: frozenset[int] = frozenset()
    """The later steps that fetched the rest of the output."""


def shell_result(step: RecordedStep, steps: Sequence[RecordedStep]) -> ShellResult:
    """`steps` are all of the run's, in the order of their ids."""
    result = step.result or ""
    after = bisect_right(steps, step.step_id, key=lambda it: it.step_id)
    if step.status == "running" and (found := re.search(effects.BACKGROUND_ID, result)):
        return _polled(step, found[1], steps[after : after + _STEPS_SEARCHED])
    if saved := re.search(effects.SAVED_OUTPUT, result[:500]):
        views = (it for it in steps[after : after + _STEPS_SEARCHED] if _shows(it, re.escape(saved[1])))
        result += "".join(f"\n{_shown_by(it)}" for it in islice(views, 1))
    has_ended = step.status not in ("running", "pending")
    return ShellResult(unframed(result), _exit_code(step), bool(re.search(effects.CUT, result)), has_ended)


def unframed(result: str) -> str:
    """The result without what the tool put around the output."""
    result = re.sub(effects.CODE_FRAME, "", result)
    fields = as_dict(unpacked(result)) if result.startswith("{") else {}
    texts = [it for key, it in fields.items() if key.startswith(tools.OUTPUT_KEYS) and isinstance(it, str)]
    return re.sub(effects.FRAME, "", "\n".join(texts) if texts else result, flags=re.MULTILINE)


def printed_lines(output: str, command: str) -> str:
    """The output without colours, and without the lines that the command spells out, as an `echo` does."""
    lines = plain_text(output).split("\n")
    return "\n".join(line for line in lines if len(line.strip()) < 3 or line.strip() not in command)


def _exit_code(step: RecordedStep) -> int | None:
    if step.exit_code is not None:
        return None if step.exit_code in effects.STOPPED_STATUSES else step.exit_code
    result = step.result or ""
    if step.status != "ok" or re.match(tools.RAW_OUTPUT_EXIT, result):
        return None
    return 0 if step.tool in tools.RAW_OUTPUT_TOOLS or effects.REPORTS_FAILURE in result else None


def _polled(step: RecordedStep, name: str, later: Sequence[RecordedStep]) -> ShellResult:
    """Join a command that went on with the calls that asked after it by its id, and the notice of its end."""
    results, polls, exit_code, view = [step.result or ""], set(), None, None
    for poll in later:
        told = ""
        if _shows(poll, rf"/{name}\.output"):
            view = poll
        elif poll.kind == "user" and not poll.by_human and f"<task-id>{name}<" in poll.text:
            told = poll.text
        elif exit_code is None and _asks_after(poll, name):
            polls.add(poll.step_id)
            results.append(told := poll.result or "")
        if ended := re.search(effects.BACKGROUND_EXIT, told):
            exit_code = int(ended[1])
    is_cut = view is not None or any(re.search(effects.CUT, it) for it in results)
    status = None if exit_code in effects.STOPPED_STATUSES else exit_code
    output = _shown_by(view) if view else "\n".join(map(unframed, results))
    return ShellResult(output, status, is_cut, exit_code is not None, frozenset(polls))


def _asks_after(step: RecordedStep, name: str) -> bool:
    pattern = rf"(?i)id\W+{name}\b"
    return step.kind == "tool" and not step.command and bool(re.search(pattern, step.arguments or ""))


def _shows(step: RecordedStep, file: str) -> bool:
    """Whether the step only shows the file whose name matches."""
    if step.action == "read":
        return any(re.search(file, it) for it in step.paths)
    commands = simple_commands(step.command) if step.command and re.search(file, step.command) else ()
    return bool(commands) and all(
        it.program in effects.VIEWERS | effects.MATCHERS | {"sleep"} for it in commands
    )


def _shown_by(step: RecordedStep) -> str:
    text = unframed(step.result or "")
    return re.sub(effects.NUMBERED_LINE, r"\2", text) if step.action == "read" else text
