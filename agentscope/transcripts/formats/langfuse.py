"""Langfuse's exports: a trace with its observations, or the observations alone."""

from typing import Any

from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.formats.spans import Span, SpanReader, prompts_in, replies_in
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_name,
    as_text,
    dicts,
    dig,
    first,
    parse_json,
    parse_time,
    unpacked_or_python,
)
from agentscope.transcripts.messages import ToolCall, ToolResult, Usage, content_text


class Langfuse(SpanReader):
    name = "Langfuse export"
    clues = ("observations", "parentObservationId")

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._untyped: dict[str | None, tuple[Json, str | None]] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        return any(map(_is_observation, _observations(record)))

    def feed(self, record: Json) -> None:
        observations = list(filter(_is_observation, _observations(record)))
        if not observations:
            self.skip_unknown()
        session = as_name(record.get("sessionId") or dig(record, "trace", "sessionId"))
        for observation in observations:
            if observation["type"] == "SPAN":
                self._untyped[as_name(observation.get("id"))] = (observation, session)
            else:
                self.keep(_read_span(observation, as_text(observation["type"]), session))

    def flush(self) -> None:
        """Classify plain spans first: in old exports, LangGraph's tools are those under a span `tools`."""
        for observation, session in self._untyped.values():
            parent, _ = self._untyped.get(_parent_id(observation) or "", ({}, None))
            self.keep(_read_span(observation, "TOOL" if parent.get("name") == "tools" else "SPAN", session))
        super().flush()


def _observations(record: Json) -> list[Json]:
    return dicts(record.get("observations")) or dicts(dig(record, "trace", "observations")) or [record]


def _is_observation(record: Json) -> bool:
    return as_text(record.get("type")).isupper() and bool(record.keys() & {"traceId", "trace_id"})


def _parent_id(observation: Json) -> str | None:
    return as_name(first(observation, "parentObservationId", "parent_observation_id"))


def _read_span(observation: Json, kind: str, session: str | None) -> Span:
    span = Span(
        kind="other",
        trace_id=as_name(first(observation, "traceId", "trace_id")) or "trace",
        id=as_name(observation.get("id")) or "",
        parent_id=_parent_id(observation),
        start=parse_time(first(observation, "startTime", "start_time")),
        end=parse_time(first(observation, "endTime", "end_time")),
        session=session,
    )
    given, gave = _payload(observation.get("input")), _payload(observation.get("output"))
    span.output = gave
    if kind == "TOOL":
        span.kind = "tool"
        name = (as_name(observation.get("name")) or "unknown").rpartition("tool: ")[2]
        given = as_dict(given).get("input", given) if len(as_dict(given)) == 1 else given
        span.call = ToolCall(name, _payload(given), as_name(dig(gave, "tool_call_id")))
        text = content_text(dig(gave, "content") or gave or observation.get("statusMessage"))
        span.result = ToolResult(text, status="error" if observation.get("level") == "ERROR" else None)
    elif kind in ("GENERATION", "AGENT") or span.parent_id is None:
        span.kind = "model" if kind == "GENERATION" else "agent"
        span.prompts, span.replies = prompts_in(given), replies_in(gave)
        counts = as_dict(first(observation, "usageDetails", "usage_details", "usage"))
        span.usage = Usage(
            as_name(observation.get("model")), as_int(counts.get("input")), as_int(counts.get("output"))
        )
    return span


def _payload(value: object) -> Any:
    """Parse an input or output, which is an object, JSON in a string, or Python's `repr` of a dict."""
    if as_text(value).startswith('"'):
        value = parse_json(as_text(value)) or value
    return unpacked_or_python(value)
