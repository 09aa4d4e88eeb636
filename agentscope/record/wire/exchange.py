"""Following one HTTP request and its response, and reporting it if it is a call to a model."""

import re
from dataclasses import replace
from typing import get_args
from urllib.parse import unquote

from agentscope.clock import from_ns
from agentscope.journal.entries import Entry, Gap, ModelCalled, StepSeen
from agentscope.knowledge.registries import MODEL_ENDPOINTS, SIDE_ENDPOINTS, Api
from agentscope.record.wire import limits
from agentscope.record.wire.hosts import host_and_port
from agentscope.record.wire.limits import Unreadable
from agentscope.record.wire.response import BodyDecoder, ResponseBody
from agentscope.text import plural
from agentscope.transcripts.exchanges import Conversations, Exchange
from agentscope.transcripts.jsontext import Json, as_name, parse_json

Headers = dict[str, str]
"""Headers in HTTP/2's form. None in their place means that they were lost."""

_CONVERSATION_KEYS = (b'"messages"', b'"contents"', b'"model"')


class Peer:
    """The server at the far end of one stream. It appends its steps, model calls and gaps to `entries`."""

    def __init__(self, process: int, scheme: str, conversations: Conversations, entries: list[Entry]) -> None:
        self.process = process
        self.host: str | None = None
        self.port: int | None = None
        self.now = 0
        """The time of the latest payload."""
        self.conversations = conversations
        self._scheme, self._entries = scheme, entries
        self._request_began: int | None = None
        self._is_model = False
        self._may_report_gap = True

    def request_began(self, authority: str | None) -> None:
        named = None if authority is None else host_and_port(authority, self._scheme)
        if named and named != (self.host, self.port):
            self.host, self.port = named
            self._is_model = False
        self._request_began, self._may_report_gap = self.now, True

    def request_was_not_for_a_model(self) -> None:
        self._may_report_gap = self._may_report_gap and self._is_model

    def report_model_call(self, exchange: Exchange, began: int, ended: int) -> None:
        self._is_model = True
        self._entries += [StepSeen(step) for step in self.conversations.add(exchange)]
        usage = exchange.usage
        self._entries.append(
            ModelCalled(
                ts=began,
                ended=ended,
                process=self.process,
                host=self.host or "",
                port=self.port,
                api=exchange.api,
                model=usage.model,
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
            )
        )

    def unreadable(self, reason: str, lost_calls: int | None = None) -> None:
        """Report a gap, at most once for a request, and not for a server known to be no model."""
        if self._may_report_gap or lost_calls:
            self._may_report_gap = False
            detail = f"Traffic with {self.host or 'an unknown host'} could not be read: {reason}."
            began = self._request_began or self.now
            self._entries.append(
                Gap(
                    kind="payload",
                    detail=detail,
                    ts=began,
                    ended=self.now,
                    process=self.process,
                    count=lost_calls,
                )
            )


class HttpExchange:
    """One request and its response. It keeps no header or query string, so it holds no API key."""

    def __init__(self, peer: Peer, headers: Headers | None) -> None:
        peer.request_began(None if headers is None else headers.get(":authority", headers.get("host")))
        path = path_of(headers)
        self.active = self.sending = True
        self._peer = peer
        self._began = self._latest = peer.now
        self._api, self._model = api_at(path), model_in(path)
        self._decoder = BodyDecoder(_encoding(headers))
        self._body = bytearray()
        self._request: Json | None = None
        self._response: ResponseBody | None = None
        self._fetched_id = reply_id_in(path) if (headers or {}).get(":method") == "GET" else None
        self._background_request = peer.conversations.in_background.get(self._fetched_id or "")
        """The earlier request whose reply this one fetches."""
        if self._background_request:
            self._api, self._request, self.sending = (
                self._background_request.api,
                self._background_request.request,
                False,
            )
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
        """End the exchange. A partial reply is dropped: if the agent used it, the next request has it."""
        if not self.active:
            return
        reply = self._response.reply() if self._response else None
        if self._api and self.sending:
            self._peer.unreadable("a request was cut short")
        elif self._api and self._response and reply is None and not self._response.failed:
            self._peer.unreadable("a reply was cut short")
        self._finish(reply)

    def drop(self) -> None:
        """End the exchange with no reply."""
        self._finish(None)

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
        # If the path names no API, the reply's shape will.
        if any(is_request(api, request) for api in get_args(Api)):
            self._request = request
        else:
            self._reject()

    def _finish(self, reply: Json | None) -> None:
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
        if self._background_request:
            # A poll adds nothing until the reply is ready, nor once another has fetched it.
            if not reply or not self._peer.conversations.in_background.pop(self._fetched_id or "", None):
                return
            exchange = replace(self._background_request, response=reply, answered_at=from_ns(self._latest))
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
        self._peer.report_model_call(exchange, self._began, self._latest)
        if reply and response and (lost := exchange.count_unread_calls(response.audit)):
            self._peer.unreadable(f"a reply has {plural(lost, 'tool call')} in an unknown form", lost)

    def _reject(self) -> None:
        """End an exchange that is not a call to a model."""
        self._request = None
        self._peer.request_was_not_for_a_model()
        self.drop()


def _encoding(headers: Headers | None) -> str | None:
    return None if headers is None else headers.get("content-encoding", "")


def path_of(headers: Headers | None) -> str:
    return (headers or {}).get(":path", "").partition("?")[0].rstrip("/")


def api_at(path: str) -> Api | None:
    """Return the API that a URL's path suggests. It is only a hint: many services have a `/messages`."""
    return next((api for ending, api in MODEL_ENDPOINTS.items() if path.endswith(ending)), None)


def model_in(path: str) -> str | None:
    """Return the model named in a URL's path, as with Gemini, Vertex, Bedrock and Azure."""
    match = re.search(r"/(?:models?|deployments)/([\w.:@%-]{1,200}?)(?::[A-Za-z]+$|/)", path)
    return unquote(match[1]) if match else None


def reply_id_in(path: str) -> str | None:
    """Return the id in a path that fetches a reply generated in the background."""
    folder, _, name = path.rpartition("/")
    return name if folder.endswith(("/responses", "/interactions")) else None


def may_hold_conversation(opening: bytes | bytearray) -> bool:
    return any(key in opening for key in _CONVERSATION_KEYS)


def is_request(api: Api, request: Json) -> bool:
    messages = request.get("messages")
    has_messages = isinstance(messages, list) and any(isinstance(m, dict) and "role" in m for m in messages)
    match api:
        case "openai-chat":
            return has_messages or "prompt" in request
        case "openai-responses":
            return "input" in request and not request.keys().isdisjoint(
                ("model", "prompt", "previous_response_id")
            )
        case "anthropic":
            return has_messages and ("model" in request or "anthropic_version" in request)
        case "gemini":
            wrapped = request.get("request")
            is_interaction = "input" in request and ("model" in request or "agent" in request)
            return is_interaction or "contents" in (wrapped if isinstance(wrapped, dict) else request)
        case "ollama":
            return "model" in request and (has_messages or "prompt" in request)
        case "bedrock-converse":
            return has_messages and "model" not in request


def api_of_reply(reply: Json | None) -> Api | None:
    match reply:
        case {"choices": list()}:
            return "openai-chat"
        case {"object": "response", "output": list()}:
            return "openai-responses"
        case {"type": "message", "content": list()}:
            return "anthropic"
        case {"candidates": list()} | {"response": {"candidates": list()}}:
            return "gemini"
        case {"done": bool(), "model": str()}:
            return "ollama"
        case {"output": {"message": {"content": list()}}}:
            return "bedrock-converse"
    return None
