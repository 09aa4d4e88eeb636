"""Parsing both directions of an HTTP/2 connection, as an observer."""

from dataclasses import dataclass, field

import hpack
from hyperframe.exceptions import HyperframeError
from hyperframe.frame import (
    ContinuationFrame,
    DataFrame,
    Frame,
    HeadersFrame,
    PushPromiseFrame,
    RstStreamFrame,
)

from agentscope.record.wire import limits
from agentscope.record.wire.exchange import HttpExchange, Peer

_PREFACE_SIZE = len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
_FRAME_HEADER_SIZE = 9
_LAST_FRAME_TYPE = 9
_MAX_OPEN_EXCHANGES = 1024


def _header_decoder() -> hpack.Decoder:
    decoder = hpack.Decoder(max_header_list_size=limits.HEADER_BYTES)
    # The peers have agreed on a size, perhaps before capture began.
    decoder.max_allowed_table_size = limits.MIB
    return decoder


@dataclass(slots=True)
class _Direction:
    skip: int = 0
    buffer: bytearray = field(default_factory=bytearray)
    aligned: bool = True
    decoder: hpack.Decoder | None = field(default_factory=_header_decoder)
    """None after a loss: later headers refer to ones that were never seen, so only bodies can be read."""
    opening: HeadersFrame | PushPromiseFrame | None = None
    header_block: bytearray = field(default_factory=bytearray)


class Http2:
    """One connection, from the client's preface on."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._directions = {True: _Direction(skip=_PREFACE_SIZE), False: _Direction()}
        self._exchanges: dict[int, HttpExchange] = {}
        self._last_stream = 0

    @property
    def held(self) -> int:
        buffered = sum(len(direction.buffer) for direction in self._directions.values())
        return buffered + sum(exchange.held for exchange in self._exchanges.values())

    def feed(self, data: bytes, *, sent: bool) -> None:
        direction = self._directions[sent]
        direction.aligned = direction.aligned or _starts_frame(data)
        if not direction.aligned:
            return
        buffer = direction.buffer
        buffer += data[direction.skip :]
        direction.skip = max(direction.skip - len(data), 0)
        try:
            while len(buffer) >= (end := _FRAME_HEADER_SIZE + int.from_bytes(buffer[:3])):
                raw = memoryview(bytes(buffer[:end]))
                del buffer[:end]
                frame, _ = Frame.parse_frame_header(raw[:_FRAME_HEADER_SIZE])
                frame.parse_body(raw[_FRAME_HEADER_SIZE:])
                self._handle(frame, direction, sent=sent)
        except (HyperframeError, hpack.HPACKError):
            self._peer.unreadable("it is not valid HTTP/2")
            self.lose(sent=sent)

    def lose(self, *, sent: bool) -> None:
        self._directions[sent] = _Direction(aligned=False, decoder=None)
        for stream in [
            stream for stream, exchange in self._exchanges.items() if exchange.sending or not sent
        ]:
            self._exchanges.pop(stream).drop()

    def close(self) -> None:
        for exchange in self._exchanges.values():
            exchange.close()

    def _handle(self, frame: Frame, direction: _Direction, *, sent: bool) -> None:
        if isinstance(frame, HeadersFrame | PushPromiseFrame):
            direction.opening, direction.header_block = frame, bytearray(frame.data)
        elif isinstance(frame, ContinuationFrame):
            direction.header_block += frame.data
            if len(direction.header_block) > limits.HEADER_BYTES:
                raise hpack.OversizedHeaderListError
        if "END_HEADERS" in frame.flags and direction.opening:
            frame, direction.opening = direction.opening, None
            # Every block is decoded, since each one changes the table that later ones refer to.
            fields = (
                direction.decoder.decode(bytes(direction.header_block), raw=True)
                if direction.decoder
                else None
            )
            if isinstance(frame, HeadersFrame):
                headers = None if fields is None else {_text(name): _text(value) for name, value in fields}
                self._begin(frame.stream_id, headers, sent=sent)
        exchange = self._exchanges.get(frame.stream_id)
        if exchange is None or frame is direction.opening:
            return
        if isinstance(frame, DataFrame):
            exchange.data(bytes(frame.data), sent=sent)
        elif isinstance(frame, RstStreamFrame):
            exchange.close()
        if "END_STREAM" in frame.flags:
            exchange.end(sent=sent)
        if not exchange.active:
            del self._exchanges[frame.stream_id]

    def _begin(self, stream: int, headers: dict[str, str] | None, *, sent: bool) -> None:
        if sent and stream > self._last_stream:
            self._last_stream = stream
            self._exchanges[stream] = HttpExchange(self._peer, headers)
            if len(self._exchanges) > _MAX_OPEN_EXCHANGES:
                self._exchanges.pop(next(iter(self._exchanges))).close()
        elif not sent and (exchange := self._exchanges.get(stream)) and not exchange.answering:
            exchange.response_began(headers)


def _starts_frame(data: bytes) -> bool:
    """Whether `data` looks like a frame header. Text never does, and compressed data once in 10^6."""
    is_short = data[:1] == b"\0" and data[5:7] == b"\0\0"
    return len(data) >= _FRAME_HEADER_SIZE and is_short and data[3] <= _LAST_FRAME_TYPE


def _text(raw: bytes | str) -> str:
    return raw if isinstance(raw, str) else raw.decode("latin-1")
