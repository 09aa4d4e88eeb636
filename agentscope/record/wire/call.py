"""One HTTP request with its response, followed for as long as it may be a call to a model."""

from dataclasses import replace
from typing import get_args

from agentscope.clock import from_ns
from agentscope.knowledge.endpoints import SIDE_ENDPOINTS, UNREAD_ENDPOINTS, Api
from agentscope.record.wire import limits
from agentscope.record.wire.compression import BodyDecoder
from agentscope.record.wire.limits import Unreadable
from agentscope.record.wire.peer import Peer
from agentscope.record.wire.recognition import (
    api_at,
    api_of_reply,
    is_request,
    may_hold_conversation,
    model_in,
    reply_id_in,
)
from agentscope.record.wire.response import ResponseBody
from agentscope.text import plural
from agentscope.transcripts.exchanges import Exchange, count_unread_calls
from agentscope.transcripts.jsontext import Json, as_name, parse_json

Headers = dict[str, str]
"""In HTTP/2's form. Where it can be None, the headers were lost and only the body can be read."""


class Call:
    """Keeps no header and no query string, so it never holds an API key."""

    def __init__(self, peer: Peer, headers: Headers | None) -> None:
        peer.request_began(None if headers is None else headers.get(":authority", headers.get("host")))
        path = (headers or {}).get(":path", "").partition("?")[0].rstrip("/")
        self.active = self.sending = True
        self._peer = peer
        self._began = self._latest = peer.now
        self._api, self._model = api_at(path), model_in(path)
        self._decoder = BodyDecoder(_encoding(headers))
        self._body = bytearray()
        self._request: Json | None = None
        self._response: ResponseBody | None = None
        self._fetched_id = reply_id_in(path) if (headers or {}).get(":method") == "GET" else None
        self._asked = peer.conversations.in_background.get(self._fetched_id or "")
        """The earlier request whose reply this one fetches."""
        if self._asked:
            self._api, self._request, self.sending = self._asked.api, self._asked.request, False
        elif path.endswith(tuple(UNREAD_ENDPOINTS)):
            peer.unreadable(f"the {UNREAD_ENDPOINTS[path[path.rindex('/') :]]} API is not supported")
            self.drop()
        elif (headers is not None and headers.get(":method") != "POST") or path.endswith(SIDE_ENDPOINTS):
            self._reject()

    @property
    def answering(self) -> bool:
        return self._response is not None

    @property
    def held(self) -> int:
        return self._decoder.size + (self._response.size if self._response else 0) if self.active else 0

    def response_began(self, headers: Headers | None) -> None:
        status = (headers or {}).get(":status", "200")
        if not self.active or status.startswith("1"):
            return
        self._latest = self._peer.now
        if status.startswith("2"):
            self._response = ResponseBody((headers or {}).get("content-type", "").lower(), _encoding(headers))
        else:
            self.drop()

    def data(self, data: bytes, *, sent: bool) -> None:
        if not self.active:
            return
        self._latest = self._peer.now
        try:
            if sent and self.sending:
                self._take_request(self._decoder.decode(data))
            elif not sent and self._response:
                self._response.feed(data)
        except Unreadable as problem:
            self._peer.unreadable(str(problem))
            self.drop()
        if self._response and self._response.finished:
            self.close()

    def end(self, *, sent: bool) -> None:
        if not sent:
            self.close()
        elif self.active and self.sending:
            self._read_request()

    def close(self) -> None:
        """Nothing more will come. Half a reply is left out: if the agent used it, its next request has it."""
        if not self.active:
            return
        reply = self._response.reply() if self._response else None
        if self._api and self.sending:
            self._peer.unreadable("a request was cut short")
        elif self._api and self._response and reply is None and not self._response.failed:
            self._peer.unreadable("a reply was cut short")
        self._conclude(reply)

    def drop(self) -> None:
        """Stop following, with no reply."""
        self._conclude(None)

    def _take_request(self, data: bytes) -> None:
        before = len(self._body)
        self._body += data if before else data.lstrip()
        is_time_to_sniff = self._api is None and before < limits.SNIFF_BYTES <= len(self._body)
        is_object = not self._body or self._body.startswith(b"{")
        if not is_object or (is_time_to_sniff and not may_hold_conversation(self._body)):
            self._reject()

    def _read_request(self) -> None:
        body, self._body, self.sending = bytes(self._body), bytearray(), False
        request = parse_json(body) if may_hold_conversation(body) or self._api else None
        if not isinstance(request, dict):
            if self._api and body:
                self._peer.unreadable("a request is not valid JSON, or is nested too deeply")
            self._reject()
            return
        if self._api and not is_request(self._api, request):
            self._api = None
        # At a path that says nothing, the reply will tell.
        if any(is_request(api, request) for api in get_args(Api)):
            self._request = request
        else:
            self._reject()

    def _conclude(self, reply: Json | None) -> None:
        request, response, api = self._request, self._response, api_of_reply(reply)
        self.active = self.sending = False
        self._body, self._request, self._response = bytearray(), None, None
        if request is None:
            return
        if api is None or not is_request(api, request):
            api = self._api
        if api is None:
            return
        reply_id = reply.get("id") if reply else response and response.unfinished_id()
        if request.get("background") and reply and reply.get("status") in ("queued", "in_progress"):
            reply = None
        if self._asked:
            # A poll adds nothing until the reply is ready, nor once another has fetched it.
            if not reply or not self._peer.conversations.in_background.pop(self._fetched_id or "", None):
                return
            exchange = replace(self._asked, response=reply, answered_at=from_ns(self._latest))
        else:
            exchange = Exchange(
                api=api,
                request=request,
                response=reply,
                sent_at=from_ns(self._began),
                answered_at=from_ns(self._latest),
                writer_id=self._peer.process,
                origin=self._peer.host,
                model=self._model,
            )
        if request.get("background") and reply is None and (name := as_name(reply_id)):
            self._peer.conversations.wait_for(name, exchange)
        self._peer.called(exchange, self._began, self._latest)
        if reply and response and (lost := count_unread_calls(reply, response.audit)):
            self._peer.unreadable(f"a reply has {plural(lost, 'tool call')} in an unknown form", lost)

    def _reject(self) -> None:
        self._request = None
        self._peer.request_was_not_for_a_model()
        self.drop()


def _encoding(headers: Headers | None) -> str | None:
    return None if headers is None else headers.get("content-encoding", "")
