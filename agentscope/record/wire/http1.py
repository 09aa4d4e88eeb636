"""Parsing HTTP/1.1. Each request gets new parsers, so that parsing can resume at any request line."""

from http import HTTPStatus
from typing import TYPE_CHECKING

import h11

from agentscope.record.wire import limits
from agentscope.record.wire.exchange import Headers, HttpExchange, Peer, api_at, path_of
from agentscope.record.wire.hosts import split_target

if TYPE_CHECKING:
    from agentscope.record.wire.websocket import WebSocket

_HEADERS_TOO_LONG = f"a message has more than {limits.HEADER_BYTES // 1024} KiB of headers"
_ANY_REQUEST = h11.Request(method="POST", target="/", headers=[("Host", "model"), ("Upgrade", "websocket")])


class Http1:
    """One request and its response, or the WebSocket that they open."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._exchange: HttpExchange | None = None
        self._request: h11.Connection | None = _parser(h11.SERVER)
        self._response: h11.Connection | None = None
        self._upgrade: Headers | None = None
        """Where the request goes, if it asks for a WebSocket to a model."""
        self._socket: WebSocket | None = None

    @property
    def held(self) -> int:
        reader = self._socket or self._exchange
        return reader.held if reader else 0

    @property
    def sending(self) -> bool:
        return self._request is not None or self._socket is not None

    def feed(self, data: bytes, *, sent: bool) -> None:
        if self._socket:
            self._socket.feed(data, sent=sent)
            return
        parser = self._request if sent else self._response
        if parser is None:
            return
        try:
            parser.receive_data(data)
            while (event := parser.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                self._handle(event, sent=sent)
                if isinstance(event, h11.EndOfMessage):
                    break
        except h11.RemoteProtocolError as error:
            too_long = error.error_status_hint == HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
            self._peer.unreadable(_HEADERS_TOO_LONG if too_long else "it is not valid HTTP")
            self._stop()
        if self._exchange and not self._exchange.active:
            self._stop()

    def lose(self, *, sent: bool) -> None:
        if self._socket:
            self._socket.lose(sent=sent)
        # Received bytes that went missing before this response began may have been an earlier one's.
        elif sent or not self._exchange or self._exchange.answering:
            self._stop()

    def close(self) -> None:
        if reader := self._socket or self._exchange:
            reader.close()

    def _stop(self) -> None:
        self._request = self._response = None
        if self._exchange:
            self._exchange.drop()

    def _handle(self, event: object, *, sent: bool) -> None:
        if isinstance(event, h11.Request):
            self._begin(event)
        elif self._upgrade and self._response and self._response.their_state is h11.SWITCHED_PROTOCOL:
            from agentscope.record.wire.websocket import WebSocket

            self._socket = WebSocket(self._peer, self._upgrade)
            self._socket.feed(self._response.trailing_data[0], sent=False)
        elif self._exchange is None:
            return
        elif isinstance(event, h11.Response):
            self._exchange.response_began(_headers(event) | {":status": str(event.status_code)})
        elif isinstance(event, h11.Data):
            self._exchange.data(bytes(event.data), sent=sent)
        elif isinstance(event, h11.EndOfMessage):
            self._exchange.end(sent=sent)
            if sent:
                self._request = None

    def _begin(self, request: h11.Request) -> None:
        headers = _headers(request)
        _, authority, path = split_target(request.target.decode("latin-1"))
        start = {":method": request.method.decode(), ":authority": authority or headers.get("host", "")}
        headers |= start | {":path": path}
        if (
            headers.get("upgrade", "").lower() == "websocket"
            and api_at(path_of(headers)) == "openai-responses"
        ):
            self._upgrade = {name: headers[name] for name in (":authority", ":path")}
        else:
            self._exchange = HttpExchange(self._peer, headers)
        # h11 reads a response only to a request that it has sent.
        self._response = _parser(h11.CLIENT)
        self._response.send(_ANY_REQUEST)
        self._response.send(h11.EndOfMessage())


def _parser(role: type[h11.CLIENT] | type[h11.SERVER]) -> h11.Connection:
    return h11.Connection(role, max_incomplete_event_size=limits.HEADER_BYTES)


def _headers(message: h11.Request | h11.Response) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in message.headers}
