"""OpenTelemetry spans with GenAI or OpenInference attributes: OTLP JSON, Tempo, Phoenix and SDK dumps."""

import base64
import re
from collections.abc import Iterator
from typing import Any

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
    parse_time,
    unpacked,
)
from agentscope.transcripts.messages import Message, ToolCall, ToolResult, Usage, content_text, parse_message

_ENVELOPES = (
    "resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans",
    "spans",
)  # fmt: skip
_INDEXED_NAME = r"(\d{1,6})\.(?:message\.)?(\w+)(?:\.(\d{1,6})(?:\.(.+))?)?"
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion", "llm")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "tool_arguments",
    "input.value", "traceloop.entity.input",
)  # fmt: skip
_RESULT = (
    "gen_ai.tool.call.result", "gen_ai.tool.result", "gcp.vertex.agent.tool_response", "tool_response",
    "output.value", "traceloop.entity.output",
)  # fmt: skip
_PROMPTS = ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt", "input.value")
_REPLIES = ("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "gen_ai.completion", "output.value")
_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = (
    "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
)  # fmt: skip


class OpenTelemetry(SpanReader):
    name = "OpenTelemetry (GenAI or OpenInference)"
    clues = ("resourceSpans", "gen_ai.operation.name", "openinference.span.kind")

    @staticmethod
    def recognises(record: Json) -> bool:
        return next(_spans_in(record), None) is not None

    def feed(self, record: Json) -> None:
        spans = list(_spans_in(record))
        if not spans:
            self.skip_unknown()
        for span in spans:
            self.keep(_read_span(span))


def _spans_in(record: Json, *, enveloped: bool = False) -> Iterator[Json]:
    has_id = record.keys() & {"spanId", "span_id", "context.span_id"} or dig(record, "context", "span_id")
    # Log records have a span id too, but OTLP leaves out a span's name if that is empty.
    if has_id and (enveloped or "name" in record):
        yield record
    for key in _ENVELOPES:
        for inner in dicts(record.get(key)):
            yield from _spans_in(inner, enveloped=True)


def _read_span(record: Json) -> Span:
    attributes = _attributes(record)
    ids = {
        **{key.removeprefix("context."): value for key, value in record.items()},
        **as_dict(record.get("context")),
    }
    span = Span(
        kind="other",
        trace_id=_hex_id(first(ids, "traceId", "trace_id"), 16) or "trace",
        id=_hex_id(first(ids, "spanId", "span_id"), 8) or "",
        parent_id=_hex_id(
            first(ids, "parentSpanId", "parent_span_id", "parent_id") or dig(ids, "parent", "span_id"), 8
        ),
        start=parse_time(
            first(record, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
        ),
        end=parse_time(first(record, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")),
        session=as_name(first(attributes, "gen_ai.conversation.id", "session.id")),
    )
    labels = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
    label = as_text(first(attributes, *labels) or record.get("span_kind")).lower()
    names_tool = "gen_ai.tool.name" in attributes or {"tool.name", "input.value"} <= attributes.keys()
    if label in ("tool", "execute_tool") or (not label and names_tool):
        _read_tool(span, record, attributes)
    elif (
        label in (*_MODEL_OPERATIONS, "agent", "invoke_agent", "chain")
        or "gen_ai.request.model" in attributes
    ):
        span.kind = "agent" if label in ("agent", "invoke_agent", "chain") else "model"
        _read_messages(span, record, attributes)
    else:
        tool = first(attributes, "gen_ai.tool.name", "tool.name", "tool_name", "ai.toolCall.name")
        arguments = first(attributes, *_ARGUMENTS, "tool_input", "ai.toolCall.args")
        span.output = [unpacked(first(attributes, *_REPLIES)), {"tool": tool, "arguments": arguments}]
    return span


def _read_tool(span: Span, record: Json, attributes: Json) -> None:
    span.kind = "tool"
    name = as_name(first(attributes, "gen_ai.tool.name", "tool.name") or record.get("name")) or "unknown"
    call_id = as_name(first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id"))
    arguments = unpacked(first(attributes, *_ARGUMENTS))
    arguments = as_dict(arguments).get("kwargs") or arguments
    span.call = ToolCall(name.removeprefix("execute_tool "), arguments, call_id)
    code = first(as_dict(record.get("status")), "code", "status_code") or record.get("status_code")
    failed = code == 2 or "ERROR" in as_text(code) or "error.type" in attributes
    exit_code = as_int(attributes.get("process.exit.code"))
    text = content_text(first(attributes, *_RESULT))
    span.result = ToolResult(text, status="error" if failed else None, exit_code=exit_code)


def _read_messages(span: Span, record: Json, attributes: Json) -> None:
    for event in dicts(first(record, "events", "span_events")):
        attributes = _attributes(event) | attributes
    span.prompts = _indexed_messages(attributes, "llm.input_messages.", "gen_ai.prompt.")
    span.prompts = span.prompts or prompts_in(first(attributes, *_PROMPTS))
    span.replies = _indexed_messages(attributes, "llm.output_messages.", "gen_ai.completion.")
    span.output = first(attributes, *_REPLIES)
    span.replies = span.replies or replies_in(span.output)
    span.usage = Usage(
        as_name(first(attributes, *_MODEL)),
        as_int(first(attributes, *_INPUT_TOKENS)),
        as_int(first(attributes, *_OUTPUT_TOKENS)),
    )


def _indexed_messages(attributes: Json, *prefixes: str) -> list[Message]:
    """Messages that are flattened into attributes such as `PREFIX.0.message.tool_calls.1.tool_call.id`."""
    records: dict[int, Json] = {}
    pattern = f"(?:{'|'.join(map(re.escape, prefixes))}){_INDEXED_NAME}"
    for key, value in attributes.items():
        if not (found := re.fullmatch(pattern, key)):
            continue
        record = records.setdefault(int(found[1]), {})
        if found[3] is None:
            record[found[2]] = value
        else:
            item = record.setdefault((found[2] + "[]"), {}).setdefault(int(found[3]), {})
            item[(found[4] or "text").rpartition(".")[2]] = value
    messages = []
    for _, record in sorted(records.items()):
        for key in [key for key in record if key.endswith("[]")]:
            record[key[:-2]] = [item for _, item in sorted(record.pop(key).items())]
        messages.append(parse_message(record, "assistant"))
    return [message for message in messages if message]


def _attributes(record: Json) -> Json:
    """A span's attributes under dotted names, from OTLP's list, nested objects or columns."""
    given = unpacked(record.get("attributes"))
    found = {as_text(pair.get("key")): _any_value(pair.get("value")) for pair in dicts(given)}
    columns = {
        key[len("attributes.") :]: value for key, value in record.items() if key.startswith("attributes.")
    }
    pending = [*as_dict(given).items(), *columns.items()]
    while pending:
        key, value = pending.pop()
        if value is not None:
            found[key] = value
        if isinstance(value, dict) or (dicts(value) and key.startswith("llm.")):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{key}.{name}", child) for name, child in inner if len(key) < 200]
    return found


def _any_value(value: object) -> Any:
    if not isinstance(value, dict):
        return value
    if array := as_dict(first(value, "arrayValue", "array_value")):
        return [_any_value(item) for item in dicts(array.get("values"))]
    if pairs := as_dict(first(value, "kvlistValue", "kvlist_value")):
        return {
            as_text(pair.get("key")): _any_value(pair.get("value")) for pair in dicts(pairs.get("values"))
        }
    return next(iter(value.values()), None)


def _hex_id(value: object, size: int) -> str | None:
    """An id of `size` bytes in hex, from hex, protobuf's base64 or an integer."""
    if isinstance(value, int):
        return f"{value % 256**size:0{2 * size}x}"
    text = as_text(value)
    if text.endswith("=") and re.fullmatch(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==", text):
        return base64.b64decode(text).hex()
    return as_name(text.removeprefix("0x").lower())
