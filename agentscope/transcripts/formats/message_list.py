"""A conversation as its list of messages: a bare array, a request body, or a message or event a line."""

from typing import ClassVar

from agentscope.transcripts.bodies import parse_request
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.events import CALL_CLUES, Events, is_call_event
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_name, dicts, digest, first
from agentscope.transcripts.messages import Message, parse_message
from agentscope.transcripts.speakers import without_context

_LIST_KEYS = ("messages", "contents", "input", "history", "conversation", "transcript", "trajectory")


class MessageList(Reader):
    name = "OpenAI, Anthropic or Gemini message list"
    clues: ClassVar[tuple[str, ...]] = ("role", "additional_kwargs", *CALL_CLUES)

    def __init__(self, ledger: StepBuffer) -> None:
        super().__init__(ledger)
        self._events = Events()
        self._names: set[str] = set()
        self._by_history: dict[str, Conversation] = {}
        self._open: dict[str | None, Conversation] = {}
        self._instructions: dict[str | None, str] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        records = listed_messages(record)[:20] or [record]
        messages = map(parse_message, records)
        return any(one and (one.texts or one.calls) for one in messages) or any(map(is_call_event, records))

    def feed(self, record: Json) -> None:
        if "role" not in record and (listed := listed_messages(record)):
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
            self.ledger.skip("message", "from an unknown role")
        elif message is None and record.get("type") not in ("reasoning", "thought"):
            self.skip_unknown()
        return message

    def _add_list(self, record: Json, listed: list[Json]) -> None:
        """A list that extends an earlier one in the file goes on with its conversation."""
        messages = [message for message in map(self._parse_or_skip, listed) if message]
        history, conversation, known = "", None, 0
        for count, message in enumerate(messages):
            if history in self._by_history:
                conversation, known = self._by_history.pop(history), count
            history = digest(history, message.role, message.texts, message.calls, message.results)
        if conversation is None:
            conversation = self._begin(messages)
            settings = parse_request({key: value for key, value in record.items() if key not in _LIST_KEYS})
            conversation.instruct(settings.instructions)
            conversation.uses_tool_calls = settings.offers_tools or any(message.calls for message in messages)
        for message in messages[known:]:
            conversation.add(message)
        if messages:
            self._by_history[history] = conversation

    def _add_line(self, message: Message, name: str | None) -> None:
        if message.role == "system":
            self._instructions[name] = message.text
            # A system prompt after a finished exchange starts the next task of a batch.
            if name in self._open and self._open[name].is_at_rest:
                del self._open[name]
            return
        if name not in self._open:
            self._open[name] = self._begin([message])
            self._open[name].instruct(self._instructions.pop(name, ""))
        self._open[name].add(message)

    def _begin(self, messages: list[Message]) -> Conversation:
        """Named for its prompt, so that a file which is reused for another task gives other keys."""
        prompt = next((without_context(message.texts) for message in messages if message.role == "user"), "")
        name = f"{self.ledger.name}-{digest(prompt)[:6]}"
        name = f"{name}-{len(self._names) + 1}" if name in self._names else name
        self._names.add(name)
        return self.conversation(name)


def listed_messages(record: Json) -> list[Json]:
    return next(filter(None, (dicts(record.get(key)) for key in _LIST_KEYS)), [])
