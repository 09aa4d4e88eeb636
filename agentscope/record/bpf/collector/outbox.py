"""Frames on their way to the recorder."""

import os
import select
from collections import deque

from agentscope.record.bpf.collector.protocol import FRAME_HEADER, Frame

_MAX_BACKLOG = 256 << 20


class Outbox:
    """Never waits for a busy recorder, since the rings would overflow meanwhile."""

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

    def queue(self, frame: Frame, body: bytes = b"") -> None:
        """Any thread may call this."""
        self._queued.append((frame, body))

    def write_some(self) -> None:
        """In one call, so that the recorder wakes once."""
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
        """For the frames that the recorder is waiting for."""
        self.queue(frame, body)
        self.write_some()
        while self._unwritten:
            select.select([], [self._pipe], [])
            self.write_some()
