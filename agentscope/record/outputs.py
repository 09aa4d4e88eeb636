"""What both backends do with the end of a program's output."""

import re

from agentscope.journal.entries import Executed, OutputSeen
from agentscope.journal.layout import LIMITS
from agentscope.knowledge.capture import FRAMEWORK_RUNNER, FRAMEWORK_SUMMARY
from agentscope.patterns.reporting import reports_results
from agentscope.text import decode

OUTPUT_SIZE = LIMITS["output_size"]
# Less is kept of a program that is still running, since the journal gets it again each second.
_RUNNING_SIZE = 8192
# Every summary has one, and it is far quicker to look for.
_DURATION = re.compile(r" in \d")


def is_output_kept(executed: Executed) -> bool:
    return reports_results([*map(decode, executed.argv)], decode(executed.cwd))


def is_framework(path: bytes) -> bool:
    return b"/runner." in path and bool(re.search(FRAMEWORK_RUNNER, path))


def output_entry(
    ts: int, process: int, end: bytes, printed: int, *, is_tool: bool, is_running: bool = False
) -> OutputSeen | None:
    """`end` is the last of the `printed` bytes. Without `is_tool`, the program only loaded a framework."""
    end = end[-_RUNNING_SIZE:] if is_running else end
    truncated = printed > len(end)
    # Part of a line could be misread, and part of a token would not be recognised.
    if truncated:
        end = end.partition(b"\n")[2]
    if is_running:
        end = end[: end.rfind(b"\n") + 1]
    text = decode(end)
    if is_tool or (_DURATION.search(text) and re.search(FRAMEWORK_SUMMARY, text)):
        return OutputSeen(ts=ts, process=process, text=text, truncated=truncated)
    return None
