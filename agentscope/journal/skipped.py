"""The gaps for what a transcript's reader had to leave out."""

import re

from agentscope.journal.entries import Gap
from agentscope.transcripts.buffer import TOO_LONG, UNKNOWN_TYPE, UNREAD_CALL


def skip_gaps(name: str, skipped: list[str]) -> list[Gap]:
    """Return a gap for each kind of record that the reader of the file `name` skipped.

    Records of unknown types are nearly always bookkeeping, and a shortened text is still a step, so their
    gaps hide nothing. Only the gap for lost tool calls has a `count`.
    """
    return [
        Gap(
            kind="transcript",
            detail=f"Skipped in {name}: {what}.",
            hides=() if UNKNOWN_TYPE in what or TOO_LONG in what else None,
            count=int(re.sub(r"\D", "", what)) if UNREAD_CALL in what else None,
        )
        for what in skipped
    ]
