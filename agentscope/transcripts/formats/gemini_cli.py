"""Gemini CLI's chat log: one object with `messages`, or lines in which a message is repeated as it grows."""

from agentscope.model.step import Status, Step
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import clip
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text, dicts, dig, digest, time_of
from agentscope.transcripts.messages import (
    Message,
    ToolCall,
    ToolResult,
    function_result,
    parse_message,
    read_usage,
)

_ENDED: dict[str, Status] = {"success": "ok", "error": "error", "cancelled": "refused"}


class GeminiCli(Reader):
    name = "Gemini CLI log"
    clues = ("projectHash",)

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._session = self.conversation(buffer.name)
        self._seen: set[str] = set()
        self._latest: tuple[str, Step] | None = None
        """The last reply's id and first step."""

    @staticmethod
    def recognises(record: Json) -> bool:
        return ("sessionId" in record and "projectHash" in record) or record.get("type") == "gemini"

    def feed(self, record: Json) -> None:
        if session := as_name(record.get("sessionId")):
            self._session = self.conversation(session, delegated=record.get("kind") == "subagent")
        if session or "$set" in record:
            for message in dicts(record.get("messages") or dig(record, "$set", "messages")):
                self._add(message)
        elif "$rewindTo" not in record:
            self._add(record)

    def _add(self, record: Json) -> None:
        kind = record.get("type")
        if kind not in ("user", "gemini"):
            if kind not in ("info", "warning", "error"):
                self.skip_unknown()
            return
        message_id = as_name(record.get("id")) or digest(record.get("timestamp"), record.get("content"))
        role = "user" if kind == "user" else "model"
        message = parse_message({"role": role, "content": record.get("content")}) or Message("user")
        message.time = time_of(record)
        if kind == "gemini":
            self._add_reply(message_id, message, record)
        elif self._is_new(message_id):
            said = [] if message.results else message.texts
            self._session.add(Message("user", said, time=message.time), human=True)

    def _add_reply(self, reply_id: str, message: Message, record: Json) -> None:
        usage, steps, text = read_usage(record), [], message.text.strip()
        first_step = self._latest[1] if self._latest and self._latest[0] == reply_id else None
        if text and self._is_new(reply_id):
            steps.append(self._session.add_text("assistant", text, message.time))
        elif text and first_step and first_step.kind == "assistant":
            first_step.text = clip(text)
        for index, entry in enumerate(dicts(record.get("toolCalls"))):
            call = ToolCall(
                as_name(entry.get("name")) or "unknown", entry.get("args"), as_name(entry.get("id"))
            )
            call.id = call.id or f"{reply_id}-{index}"
            if self._is_new(f"{reply_id}/{call.id}"):
                self._session.uses_tool_calls = True
                steps += self._session.add_action(call, message.time)
            if (step := self._session.find_call(call.id)) and as_text(entry.get("status")) in _ENDED:
                self._session.finish_call(step, _result(entry), time_of(entry))
        for step in steps:
            step.model = usage.model
        if first_step := first_step or next(iter(steps), None):
            self._latest = (reply_id, first_step)
            self._session.set_usage(first_step, usage)

    def _is_new(self, name: str) -> bool:
        name = f"{self._session.id}/{name}"
        is_new = name not in self._seen
        self._seen.add(name)
        return is_new


def _result(entry: Json) -> ToolResult:
    responses = (as_dict(part.get("functionResponse")) for part in dicts(entry.get("result")))
    result = function_result(next(filter(None, responses), {}))
    status = _ENDED[entry["status"]]
    # `success` only means that the tool reported back; a failed command's code is in the text.
    result.status = result.status if status == "ok" else status
    return result
