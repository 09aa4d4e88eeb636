"""Reading the Responses API over a WebSocket, where each `response.create` message is a request."""

import zlib
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from wsproto.extensions import Extension
from wsproto.frame_protocol import FrameProtocol, Opcode, ParseFailed, RsvBits

from agentscope.record.wire import limits
from agentscope.record.wire.exchange import Headers, HttpExchange, Peer
from agentscope.record.wire.limits import Unreadable
from agentscope.record.wire.response import zlib_decompressor
from agentscope.transcripts.jsontext import Json, as_list, as_text, dig, parse_json, to_json

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")


@dataclass(slots=True)
class _Pending:
    request: Json
    size: int
    exchange: HttpExchange | None
    """None for a warm-up, which hands the server some input and generates nothing."""


class WebSocket:
    """A connection after its upgrade. Requests with the same `stream_id` are answered in order."""

    def __init__(self, peer: Peer, headers: Headers) -> None:
        self._peer = peer
        self._headers = headers | {":method": "POST"}
        self._messages = {sent: _Messages(sent) for sent in (True, False)}
        self._pending: defaultdict[str, deque[_Pending]] = defaultdict(deque)
        self._warm_up: tuple[object, Json] | None = None
        """The latest one's response id and request."""
        self._pending_size = 0

    @property
    def held(self) -> int:
        return self._pending_size + sum(messages.held for messages in self._messages.values())

    def feed(self, data: bytes, *, sent: bool) -> None:
        try:
            for message in self._messages[sent].feed(data) if self._messages else ():
                if isinstance(event := parse_json(message), dict):
                    (self._ask if sent else self._answer)(event, message)
        except Unreadable as problem:
            self._peer.unreadable(str(problem))
            self.lose(sent=sent)

    def lose(self, *, sent: bool) -> None:
        """Give the connection up: nothing marks the start of a frame, and compression spans messages."""
        self.close()
        self._messages = {}

    def close(self) -> None:
        if any(messages.held for messages in self._messages.values()):
            self._peer.unreadable("a message was cut short")
        for queue in self._pending.values():
            for pending in queue:
                if pending.exchange:
                    pending.exchange.close()
        self._pending.clear()
        self._pending_size = 0

    def _ask(self, request: Json, message: bytes) -> None:
        if request.get("type") != "response.create":
            return
        if self._warm_up and self._warm_up[0] == request.get("previous_response_id"):
            request = _after_warm_up(request, self._warm_up[1])
            message = to_json(request).encode(errors="replace")
        exchange = None
        if request.get("generate") is not False:
            exchange = HttpExchange(self._peer, self._headers)
            exchange.data(message, sent=True)
            exchange.end(sent=True)
        self._pending[as_text(request.get("stream_id"))].append(_Pending(request, len(message), exchange))
        self._pending_size += len(message)

    def _answer(self, event: Json, message: bytes) -> None:
        lane = as_text(event.get("stream_id"))
        if lane not in self._pending:
            return
        pending = self._pending[lane][0]
        if exchange := pending.exchange:
            if not exchange.answering:
                exchange.response_began({"content-type": "application/jsonl"})
            exchange.data(message.translate(None, b"\r\n") + b"\n", sent=False)
        if event.get("type") not in _LAST_EVENTS:
            return
        if exchange:
            exchange.close()
        elif response_id := dig(event, "response", "id"):
            self._warm_up = response_id, pending.request
        self._pending_size -= self._pending[lane].popleft().size
        if not self._pending[lane]:
            del self._pending[lane]


def _after_warm_up(request: Json, warm_up: Json) -> Json:
    """Return the request as it would have been sent with no warm-up before it."""
    items = [
        item
        for given in (warm_up.get("input"), request.get("input"))
        for item in ([{"role": "user", "content": given}] if isinstance(given, str) else as_list(given))
    ]
    return request | {"input": items, "previous_response_id": warm_up.get("previous_response_id")}


class _Messages:
    """Joins one direction's frames into whole messages."""

    def __init__(self, sent: bool) -> None:
        self._frames = FrameProtocol(client=not sent, extensions=[_Inflate()])
        self._message = bytearray()

    @property
    def held(self) -> int:
        return len(self._message)

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._frames.receive_bytes(data)
        try:
            for frame in self._frames.received_frames():
                if frame.opcode.iscontrol() or isinstance(frame.payload, tuple):
                    continue
                self._message += frame.payload.encode() if isinstance(frame.payload, str) else frame.payload
                if len(self._message) > limits.BODY_BYTES:
                    raise Unreadable(f"a message is larger than {limits.BODY_BYTES // limits.MIB} MiB")
                if frame.message_finished:
                    message, self._message = bytes(self._message), bytearray()
                    yield message
        except ParseFailed as error:
            raise Unreadable("a WebSocket frame is not valid") from error


class _Inflate(Extension):
    """permessage-deflate. The largest window, kept between messages, reads whatever was negotiated.

    wsproto's own has no limit on its output, and loses its place at a ping between two fragments.
    """

    name = "permessage-deflate"

    def __init__(self) -> None:
        self._decompress = zlib_decompressor(-zlib.MAX_WBITS)
        self._message_is_compressed = self._frame_is_compressed = False

    def enabled(self) -> bool:
        return True

    def offer(self) -> bool:
        return False

    def frame_inbound_header(
        self, proto: object, opcode: Opcode, rsv: RsvBits, payload_length: int
    ) -> RsvBits:
        if opcode in (Opcode.TEXT, Opcode.BINARY):
            self._message_is_compressed = rsv.rsv1
        self._frame_is_compressed = self._message_is_compressed and not opcode.iscontrol()
        return RsvBits(True, False, False)

    def frame_inbound_payload_data(self, proto: object, data: bytes) -> bytes:
        return self._decompress(data, limits.BODY_BYTES + 1) if self._frame_is_compressed else data

    def frame_inbound_complete(self, proto: object, fin: bool) -> bytes | None:
        # The sender leaves out the four bytes that end its last block.
        return (
            self.frame_inbound_payload_data(proto, b"\0\0\xff\xff")
            if fin and self._frame_is_compressed
            else None
        )
