"""The messages between the recorder and the collector.

The recorder writes one line of JSON that says what to trace, and closes the pipe to stop. The collector
writes frames.
"""

import struct
from collections.abc import Iterator
from enum import IntEnum

FRAME_HEADER = struct.Struct("<BI")


class Frame(IntEnum):
    READY = 1
    FOLLOWING = 2
    """Holds the collector's pid, which sudo hides."""
    FAILED = 3
    """Holds one line for the user."""
    EVENTS = 4
    TOTALS = 5
    CONTROL = 6
    PAYLOADS = 7
    LOSSES = 8
    """Holds JSON: two times on the boot clock, and how many records each ring lost between them."""
    TLS_MISSED = 9
    """Holds JSON: the process's serial, and why."""
    DONE = 10
    NO_BCC = 11


def take_frames(received: bytearray) -> Iterator[tuple[Frame, bytes]]:
    """Remove the whole frames from the start of `received`."""
    while len(received) >= FRAME_HEADER.size:
        frame, size = FRAME_HEADER.unpack_from(received)
        if (end := FRAME_HEADER.size + size) > len(received):
            return
        yield Frame(frame), bytes(memoryview(received)[FRAME_HEADER.size : end])
        del received[:end]


class CollectorError(Exception):
    """A failure with a message for the user."""


class NoBcc(Exception):
    """The recorder words this one, since it knows the distribution's package."""
