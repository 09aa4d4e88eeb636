"""Conversations stored as their messages: a bare array, a request body, or one message or event a line."""

import re
from collections import deque
from typing import ClassVar

from agentscope.transcripts.bodies import parse_request, parse_response
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import (
    TIME_KEYS,
    Json,
    as_dict,
    as_int,
    as_name,
    as_text,
    dicts,
    dig,
    digest,
    first,
    time_of,
)
from agentscope.transcripts.messages import Message, parse_message, read_usage
from agentscope.transcripts.user_messages import without_context

_LIST_KEYS = ("messages", "contents", "input", "history", "conversation", "transcript", "trajectory")
_CALL_CLUES = ("tool_call", "tool_use", "tool_start", "tool_invocation", "toolCall", "tool.call")
# The kinds of event, in lower case and with no separators.
_CALLS = ("toolcall", "tooluse", "toolstart", "toolinvocation")
_RESULTS = ("toolresult", "tooloutput", "toolresponse", "toolend")
_ROLES_BY_KIND = {
    **dict.fromkeys(("user", "usermessage", "userinput", "userprompt"), "user"),
    **dict.fromkeys(("assistant", "assistantmessage", "agentmessage", "finalanswer"), "assistant"),
}
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "tool_id", "toolCallId")
_OUTPUT_KEYS = ("result", "output", "stdout")
_CALLS_REMEMBERED = 200


class MessageList(Reader):
    name = "OpenAI, Anthropic or Gemini message list"
    clues: ClassVar[tuple[str, ...]] = ("role", "additional_kwargs", *_CALL_CLUES)

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._events = _EventConverter()
        self._names: set[str] = set()
        self._by_history: dict[str, Conversation] = {}
        self._open: dict[str | None, Conversation] = {}
        self._instructions: dict[str | None, str] = {}
        self.task: dict[str, str | None] = {}
        """The fields that name the task of the conversations that begin from now on."""

    @staticmethod
    def recognises(record: Json) -> bool:
        records = _listed_messages(record)[:20] or [record]
        messages = map(parse_message, records)
        return any(one and (one.texts or one.calls) for one in messages) or any(map(_is_call_event, records))

    def feed(self, record: Json) -> None:
        if "role" not in record and (listed := _listed_messages(record)):
            self._add_list(record, [one for item in listed for one in self._events.as_messages(item)])
            return
        for line in self._events.as_messages(record):
            if message := self._parse_or_skip(line):
                self._add_line(message, as_name(first(line, "conversation_id", "session_id", "thread_id")))

    def parse(self, record: Json) -> Message | None:
        return parse_message(record)

    def _parse_or_skip(self, record: Json) -> Message | None:
        message = self.parse(record)
        if message is None and "role" in record:
            self.buffer.skip("message", "from an unknown role")
        elif message is None and record.get("type") not in ("reasoning", "thought"):
            self.skip_unknown()
        return message

    def _add_list(self, record: Json, listed: list[Json]) -> None:
        """Add a list of messages. One that extends an earlier list continues its conversation."""
        messages = [message for message in map(self._parse_or_skip, listed) if message]
        history, conversation, known = "", None, 0
        for count, message in enumerate(messages):
            if history in self._by_history:
                conversation, known = self._by_history.pop(history), count
            history = digest(history, message.role, message.texts, message.calls, message.results)
        if conversation is None:
            conversation = self._begin(messages)
            settings = parse_request({key: value for key, value in record.items() if key not in _LIST_KEYS})
            conversation.add_instructions(settings.instructions)
            conversation.uses_tool_calls = settings.offers_tools or any(message.calls for message in messages)
        for message in messages[known:]:
            conversation.add(message)
        if messages:
            self._by_history[history] = conversation

    def _add_line(self, message: Message, name: str | None) -> None:
        if message.role == "system":
            self._instructions[name] = message.text
            # A system prompt after a finished exchange starts the next task of a batch.
            if name in self._open and self._open[name].is_idle:
                del self._open[name]
            return
        if name not in self._open:
            self._open[name] = self._begin([message])
            self._open[name].add_instructions(self._instructions.pop(name, ""))
        self._open[name].add(message)

    def _begin(self, messages: list[Message]) -> Conversation:
        """Start a conversation named for its prompt, so a file reused for another task gives new keys."""
        prompt = next((without_context(message.texts) for message in messages if message.role == "user"), "")
        name = f"{self.buffer.name}-{digest(prompt)[:6]}"
        name = f"{name}-{len(self._names) + 1}" if name in self._names else name
        self._names.add(name)
        conversation = self.conversation(name)
        conversation.shared |= self.task
        return conversation


class MiniSweAgent(MessageList):
    """Reads mini-swe-agent's trajectory: a message list with times, exit codes and tokens under `extra`."""

    name = "mini-swe-agent trajectory"
    clues = ("mini_version", "model_stats", "trajectory_format")

    @staticmethod
    def recognises(record: Json) -> bool:
        if "mini-swe-agent" in as_text(record.get("trajectory_format")) or dig(
            record, "info", "mini_version"
        ):
            return True
        messages = _listed_messages(record)[:20] or [record]
        return any(as_text(message.get("content")).startswith("<returncode>") for message in messages)

    def feed(self, record: Json) -> None:
        # Only the runners of benchmarks give an instance.
        if name := as_name(record.get("instance_id")):
            self.task = {"task_name": name, "task_outcome": as_name(dig(record, "info", "exit_status"))}
        super().feed(record)

    def parse(self, record: Json) -> Message | None:
        if record.get("role") == "exit":
            return Message("system")
        # With the Responses API, a reply is logged as the whole response.
        message = parse_response(record) if record.get("object") == "response" else parse_message(record)
        if message is None:
            return None
        extra = as_dict(record.get("extra"))
        response = as_dict(extra.get("response"))
        message.time = time_of(extra) or message.time or time_of(response)
        if response:
            message.usage = read_usage(response)
        # The call that submits the work does run, but is logged as if it had not.
        if extra.get("exception_info") == "action was not executed":
            message.results = []
        for result in message.results:
            result.exit_code = as_int(extra.get("returncode"))
        return message


def _listed_messages(record: Json) -> list[Json]:
    return next(filter(None, (dicts(record.get(key)) for key in _LIST_KEYS)), [])


class _EventConverter:
    """Turns a home-made log's events, such as `{"type": "tool_call", "name": ...}`, into messages."""

    def __init__(self) -> None:
        self._call_ids: deque[str | None] = deque(maxlen=_CALLS_REMEMBERED)

    def as_messages(self, record: Json) -> list[Json]:
        """The messages for an event. Any other record is returned as it is."""
        if "role" in record:
            return [record]
        kind, fields = _kind_and_fields(record)
        if kind in _CALLS and _tool(fields):
            return self._call_messages(fields)
        if kind in _RESULTS:
            # A plain `id` is the call's in some logs, and the event's own in others.
            own_id = as_name(fields.get("id"))
            call_id = first(fields, *_CALL_ID_KEYS) or (own_id if own_id in self._call_ids else None)
            return [_result(fields, call_id)]
        text = first(fields, "content", "text", "message", "answer")
        if kind in _ROLES_BY_KIND and isinstance(text, str):
            return [fields | {"role": _ROLES_BY_KIND[kind], "content": text}]
        return [record]

    def _call_messages(self, fields: Json) -> list[Json]:
        call_id = as_name(first(fields, *_CALL_ID_KEYS, "id"))
        self._call_ids.append(call_id)
        arguments = first(fields, "arguments", "args", "input", "tool_input", "parameters", "params")
        if arguments is None and "command" in fields:
            arguments = {"command": fields["command"]}
        call = {"id": call_id, "name": _tool(fields), "arguments": arguments}
        reply = fields | {"role": "assistant", "content": "", "tool_calls": [call]}
        if first(fields, *_OUTPUT_KEYS) is None:
            return [reply]
        # The event was logged after the call ended, so its time is the result's.
        return [reply | dict.fromkeys(TIME_KEYS), _result(fields, call_id)]


def _is_call_event(record: Json) -> bool:
    kind, fields = _kind_and_fields(record)
    return kind in _CALLS and _tool(fields) is not None


def _kind_and_fields(record: Json) -> tuple[str, Json]:
    """An event's kind, and its fields together with those of any inner object."""
    kind = as_text(first(record, "type", "event", "event_type", "kind"))[:50]
    return re.sub(r"[^a-z]", "", kind.lower()), record | as_dict(first(record, "data", "payload"))


def _tool(fields: Json) -> str | None:
    return as_name(first(fields, "tool", "tool_name", "toolName", "name"))


def _result(fields: Json, call_id: object) -> Json:
    content = first(fields, *_OUTPUT_KEYS, "content")
    return fields | {"role": "tool", "content": content, "tool_call_id": call_id, "name": _tool(fields)}
