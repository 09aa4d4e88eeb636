"""Following many streams at once, in bounded memory, and noticing lost bytes and new connections."""

from typing import Protocol

from agentscope.journal.entries import Entry
from agentscope.record.backend import Payload
from agentscope.record.wire import limits
from agentscope.record.wire.exchange import Peer
from agentscope.record.wire.hosts import REQUEST_LINE
from agentscope.record.wire.http1 import Http1
from agentscope.transcripts.exchanges import Conversations

_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n"

_Key = tuple[int | None, int]


class _Reader(Protocol):
    """The parser of one connection. `lose` says that bytes are missing, and `held` is its memory use."""

    @property
    def held(self) -> int: ...

    def feed(self, data: bytes, *, sent: bool) -> None: ...

    def lose(self, *, sent: bool) -> None: ...

    def close(self) -> None: ...


class _Stream:
    """A socket, or the address of a TLS session, at which one connection after another can appear."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self._reader: _Reader | None = None
        self._offsets: dict[bool, int] = {}
        self._early: list[Payload] = []
        """Received payloads that wait for the send which they may answer."""
        self._early_size = 0

    @property
    def held(self) -> int:
        return self._early_size + (self._reader.held if self._reader else 0)

    def feed(self, payload: Payload) -> None:
        if payload.sent:
            if self._early and _precedes(self._early[-1], payload):
                self._read_early()
            self._read(payload)
        else:
            self._early.append(payload)
            self._early_size += len(payload.data)
        if self._early and self._early[-1].after <= self._offsets.get(True, 0):
            self._read_early()

    def close(self) -> None:
        if self._reader:
            self._read_early()
            self._reader.close()

    def _read_early(self) -> None:
        early, self._early, self._early_size = self._early, [], 0
        for payload in early:
            self._read(payload)

    def _read(self, payload: Payload) -> None:
        sent, data = payload.sent, payload.data
        self.peer.now = max(self.peer.now, payload.ts)
        # An offset that goes back means that the kernel has forgotten the stream and counts afresh.
        if payload.offset > self._offsets.get(sent, payload.offset):
            self.peer.unreadable("part of it was lost")
            if self._reader:
                self._reader.lose(sent=sent)
        self._offsets[sent] = payload.offset + len(data)
        if sent and (reader := self._new_reader(data)):
            if self._reader:
                self._reader.close()
            self._reader = reader
        if self._reader:
            self._reader.feed(data, sent=sent)
        else:
            self.peer.unreadable("its beginning was lost")

    def _new_reader(self, data: bytes) -> _Reader | None:
        if data.startswith(_HTTP2_PREFACE):
            from agentscope.record.wire.http2 import Http2

            return Http2(self.peer)
        # JSON cannot hold a raw line end, so a whole request line is never part of a model's request.
        between_requests = self._reader is None or (
            isinstance(self._reader, Http1) and not self._reader.sending
        )
        if REQUEST_LINE.match(data) or (between_requests and data.startswith(b"POST ") and b"\n" not in data):
            return Http1(self.peer)
        return None


def _precedes(received: Payload, sent: Payload) -> bool:
    """Whether `received` waits for an earlier send that was lost or failed. `SSL_write` is timed at entry."""
    return received.after <= sent.offset or (sent.channel == "tls" and received.ts < sent.ts)


class Streams:
    def __init__(self) -> None:
        self._streams: dict[_Key, _Stream] = {}
        """The least recently used first."""
        self._by_process: dict[int, set[_Key]] = {}
        self._held = 0
        self._conversations = Conversations()
        self._entries: list[Entry] = []

    def feed(self, payload: Payload) -> list[Entry]:
        # A session's address means something in one process only, but a socket can be handed on.
        key = (payload.process if payload.channel == "tls" else None, payload.stream)
        if key in self._streams and self._streams[key].peer.process != payload.process:
            self._close(key)
        stream = self._streams.pop(key, None) or self._open(key, payload)
        self._streams[key] = stream
        self._held -= stream.held
        stream.feed(payload)
        self._held += stream.held
        if len(self._streams) > limits.STREAMS:
            self._close(next(iter(self._streams)))
        while self._held > limits.HELD_BYTES:
            largest = max(self._streams, key=lambda key: self._streams[key].held)
            self._streams[largest].peer.unreadable("too much was in flight at once")
            self._close(largest)
        return self._take_entries()

    def process_ended(self, process: int) -> list[Entry]:
        for key in sorted(self._by_process.get(process, ()), key=lambda key: self._streams[key].peer.now):
            self._close(key)
        self._conversations.process_ended(process)
        return self._take_entries()

    def finish(self) -> list[Entry]:
        for key in list(self._streams):
            self._close(key)
        return self._take_entries()

    def _open(self, key: _Key, payload: Payload) -> _Stream:
        process, channel = payload.process, payload.channel
        self._by_process.setdefault(process, set()).add(key)
        return _Stream(
            Peer(process, "https" if channel == "tls" else "http", self._conversations, self._entries)
        )

    def _close(self, key: _Key) -> None:
        stream = self._streams.pop(key)
        self._held -= stream.held
        stream.close()
        siblings = self._by_process[stream.peer.process]
        siblings.remove(key)
        if not siblings:
            del self._by_process[stream.peer.process]

    def _take_entries(self) -> list[Entry]:
        entries = self._entries.copy()
        self._entries.clear()
        return entries
