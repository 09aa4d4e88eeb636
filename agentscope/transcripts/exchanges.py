"""Turning a run's captured model traffic into steps."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from agentscope.knowledge.registries import Api
from agentscope.model.step import Step
from agentscope.transcripts.audit import CallAudit
from agentscope.transcripts.bodies import parse_request, parse_response
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.jsontext import Json, as_dict, as_name, dig
from agentscope.transcripts.messages import Message, Usage, read_usage
from agentscope.transcripts.tracker import Tracker, Turn

_MOST_IN_BACKGROUND = 256


@dataclass(kw_only=True)
class Exchange:
    """One request to a model, and its response."""

    api: Api
    request: Json
    response: Json | None
    """The body as the API gives it when not streaming. None if the request failed."""
    sent_at: datetime | None
    answered_at: datetime | None
    writer_id: int | None = None
    origin: str | None = None
    model: str | None = None
    """The model, for APIs that name it in the URL."""

    @cached_property
    def reply(self) -> Message | None:
        if reply := parse_response(self.response or {}):
            reply.time, reply.usage = self.answered_at, self._with_model(reply.usage)
        return reply

    @property
    def usage(self) -> Usage:
        if self.reply:
            return self.reply.usage
        response = self.response or {}
        return self._with_model(read_usage(as_dict(response.get("response")) or response))

    def count_unread_calls(self, audit: CallAudit) -> int:
        """How many calls in the response were not understood. `audit` has seen the stream's other events."""
        if reply := self.reply:
            audit.note_read(reply.calls)
            if reply.calls or self.request.get("tools"):
                audit.search_reply(reply.text)
        # A reply can repeat the request.
        audit.search({key: it for key, it in (self.response or {}).items() if key not in ("input", "tools")})
        return audit.lost

    def _with_model(self, usage: Usage) -> Usage:
        return usage._replace(model=usage.model or as_name(self.request.get("model")) or self.model)


class Conversations:
    """Every conversation in one run."""

    def __init__(self) -> None:
        self._buffer = StepBuffer("model")
        self._tracker = Tracker(self._buffer, live=True)
        self.in_background: dict[str, Exchange] = {}
        """Requests whose replies are yet to be fetched, by the reply's id."""

    def wait_for(self, reply_id: str, exchange: Exchange) -> None:
        """Keep a background request until its reply is fetched."""
        self.in_background[reply_id] = exchange
        if len(self.in_background) > _MOST_IN_BACKGROUND:
            del self.in_background[next(iter(self.in_background))]

    def add(self, exchange: Exchange) -> list[Step]:
        """Return the steps that are new or changed. A step whose text has become empty is withdrawn."""
        shared = {"source": "model", "origin": exchange.origin, "writer_id": exchange.writer_id}
        response_id = as_name(dig(exchange.response, "id"))
        request = parse_request(exchange.request)
        self._tracker.add(Turn(request, exchange.reply, exchange.sent_at, response_id, shared))
        return self._buffer.drain()

    def process_ended(self, process: int) -> None:
        self._tracker.forget(process)
