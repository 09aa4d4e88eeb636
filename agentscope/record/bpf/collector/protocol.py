"""The messages between the recorder and the collector.

The recorder writes one line of JSON that says what to trace, and closes the pipe to stop. The collector
writes frames.
"""

import os
import select
import struct
from collections import deque
from enum import IntEnum

FRAME_HEADER = struct.Struct("<BI")

_MAX_BACKLOG = 256 << 20
_LONG_BACKLOG = 32 << 20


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
    COPIES = 12
    OUTPUTS = 13
    RUNNING_OUTPUTS = 14
    PACE = 15
    """Holds JSON: this tick's time on the boot clock if a slow tick follows, or null when they end."""


def take_frames(received: bytearray) -> list[tuple[Frame, bytes]]:
    """Remove the whole frames from the start of `received`."""
    frames, done = [], 0
    with memoryview(received) as view:
        while (start := done + FRAME_HEADER.size) <= len(view):
            frame, size = FRAME_HEADER.unpack_from(view, done)
            if start + size > len(view):
                break
            done = start + size
            frames.append((Frame(frame), bytes(view[start:done])))
    del received[:done]
    return frames


class CollectorError(Exception):
    """A failure with a message for the user."""


class NoBcc(Exception):
    """BCC is missing. The recorder writes the message, since it knows the distribution's package."""


class Outbox:
    """Buffers frames for the recorder without blocking, since the rings would overflow during a wait."""

    def __init__(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipe = pipe
        self._queued: deque[tuple[Frame, bytes]] = deque()
        self._unwritten = bytearray()

    def fileno(self) -> int:
        return self._pipe

    @property
    def backlog(self) -> int:
        return len(self._unwritten)

    @property
    def full(self) -> bool:
        return self.backlog > _MAX_BACKLOG

    @property
    def behind(self) -> bool:
        """Whether the recorder is so slow that it should be sent only what it cannot do without."""
        return self.backlog > _LONG_BACKLOG

    def queue(self, frame: Frame, body: bytes = b"") -> None:
        """Add a frame to be written later. Any thread may call this."""
        self._queued.append((frame, body))

    def write_some(self) -> None:
        """Write as much as the pipe takes, in one call so that the recorder wakes once."""
        while self._queued:
            frame, body = self._queued.popleft()
            self._unwritten += FRAME_HEADER.pack(frame, len(body))
            self._unwritten += body
        try:
            if self._unwritten:
                del self._unwritten[: os.write(self._pipe, self._unwritten)]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # the recorder is gone, and stdin's end will say so
            self._unwritten.clear()

    def send(self, frame: Frame, body: bytes = b"") -> None:
        """Write a frame and everything queued before it, blocking until done."""
        self.queue(frame, body)
        self.write_some()
        while self._unwritten:
            select.select([], [self._pipe], [])
            self.write_some()
