"""What both backends do with the end of a program's output."""

from agentscope.journal.entries import Executed, OutputSeen
from agentscope.journal.layout import LIMITS
from agentscope.patterns.reporting import reports_results
from agentscope.text import decode

OUTPUT_SIZE = LIMITS["output_size"]


def is_output_kept(executed: Executed) -> bool:
    return reports_results([*map(decode, executed.argv)], decode(executed.cwd))


def output_entry(ts: int, process: int, end: bytes, printed: int) -> OutputSeen:
    """`end` is the last of the `printed` bytes."""
    truncated = printed > len(end)
    if truncated:
        # Part of a line could be misread, and part of a token would not be recognised.
        end = end.partition(b"\n")[2]
    return OutputSeen(ts=ts, process=process, text=decode(end), truncated=truncated)
