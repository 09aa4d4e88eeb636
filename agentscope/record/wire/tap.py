"""The entry point for payloads, which yields only host names, steps, model calls and gaps."""

from typing import TYPE_CHECKING

from agentscope.journal.entries import Entry
from agentscope.record.backend import Payload
from agentscope.record.wire.hosts import HostNames

if TYPE_CHECKING:
    from agentscope.record.wire.streams import Streams


class Tap:
    """Turns payloads into unredacted entries. The HTTP and transcript code is imported on first use."""

    def __init__(self) -> None:
        self._names = HostNames()
        self._streams: Streams | None = None

    def feed(self, payload: Payload) -> list[Entry]:
        if not payload.data:
            return []
        if payload.channel in ("greeting", "dns"):
            return self._names.feed(payload)
        if self._streams is None:
            from agentscope.record.wire import streams

            self._streams = streams.Streams()
        return self._streams.feed(payload)

    def process_ended(self, process: int) -> list[Entry]:
        """Close a process's streams. Call this after its last payload."""
        return self._streams.process_ended(process) if self._streams else []

    def finish(self) -> list[Entry]:
        return self._streams.finish() if self._streams else []
