"""A home-made log's events, such as `{"type": "tool_call", "name": ..., "args": ...}`, as chat messages."""

import re
from collections import deque

from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text, first
from agentscope.transcripts.times import TIME_KEYS

CALL_CLUES = ("tool_call", "tool_use", "tool_start", "tool_invocation", "toolCall", "tool.call")

# The kinds of event, in lower case and with no separators.
_CALLS = ("toolcall", "tooluse", "toolstart", "toolinvocation")
_RESULTS = ("toolresult", "tooloutput", "toolresponse", "toolend")
_SPEAKERS = {
    **dict.fromkeys(("user", "usermessage", "userinput", "userprompt"), "user"),
    **dict.fromkeys(("assistant", "assistantmessage", "agentmessage", "finalanswer"), "assistant"),
}
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "tool_id", "toolCallId")
_OUTPUT_KEYS = ("result", "output", "stdout")
_CALLS_REMEMBERED = 200


class Events:
    def __init__(self) -> None:
        self._call_ids: deque[str | None] = deque(maxlen=_CALLS_REMEMBERED)

    def as_messages(self, record: Json) -> list[Json]:
        """A record that is no such event is left as it is."""
        if "role" in record:
            return [record]
        kind, fields = _opened(record)
        if kind in _CALLS and _tool(fields):
            return self._call(fields)
        if kind in _RESULTS:
            # A plain `id` is the call's in some logs, and the event's own in others.
            own_id = as_name(fields.get("id"))
            call_id = first(fields, *_CALL_ID_KEYS) or (own_id if own_id in self._call_ids else None)
            return [_result(fields, call_id)]
        text = first(fields, "content", "text", "message", "answer")
        if kind in _SPEAKERS and isinstance(text, str):
            return [fields | {"role": _SPEAKERS[kind], "content": text}]
        return [record]

    def _call(self, fields: Json) -> list[Json]:
        call_id = as_name(first(fields, *_CALL_ID_KEYS, "id"))
        self._call_ids.append(call_id)
        arguments = first(fields, "arguments", "args", "input", "tool_input", "parameters", "params")
        if arguments is None and "command" in fields:
            arguments = {"command": fields["command"]}
        call = {"id": call_id, "name": _tool(fields), "arguments": arguments}
        reply = fields | {"role": "assistant", "content": "", "tool_calls": [call]}
        if first(fields, *_OUTPUT_KEYS) is None:
            return [reply]
        # It was written afterwards, so its time is the result's.
        return [reply | dict.fromkeys(TIME_KEYS), _result(fields, call_id)]


def is_call_event(record: Json) -> bool:
    kind, fields = _opened(record)
    return kind in _CALLS and _tool(fields) is not None


def _opened(record: Json) -> tuple[str, Json]:
    """Its kind, and its fields with those of any inner object."""
    kind = as_text(first(record, "type", "event", "event_type", "kind"))[:50]
    return re.sub(r"[^a-z]", "", kind.lower()), record | as_dict(first(record, "data", "payload"))


def _tool(fields: Json) -> str | None:
    return as_name(first(fields, "tool", "tool_name", "toolName", "name"))


def _result(fields: Json, call_id: object) -> Json:
    content = first(fields, *_OUTPUT_KEYS, "content")
    return fields | {"role": "tool", "content": content, "tool_call_id": call_id, "name": _tool(fields)}
