"""Inspect's logs: one JSON document with its samples, or the samples of an `.eval` archive one by one."""

import shlex
from typing import Any

from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_name,
    as_text,
    dicts,
    dig,
    parse_time,
    to_json,
)
from agentscope.transcripts.messages import (
    Message,
    ToolCall,
    ToolResult,
    content_text,
    parse_message,
    read_usage,
)

_ATTACHMENT = "attachment://"
_HUMAN_SOURCES = ("input", "operator")
# The kinds of error for which a tool never ran.
_REFUSALS = ("approval", "parsing")


class Inspect(Reader):
    name = "Inspect log"
    clues = ("eval_id", "task_version")
    # A sample's events repeat its messages, and hold the calls of its scorers, which are not the agent's.
    repeats_calls = True

    @staticmethod
    def recognises(record: Json) -> bool:
        return ("task_id" in as_dict(record.get("eval")) and "plan" in record) or _is_sample(record)

    def feed(self, record: Json) -> None:
        if not self.recognises(record):
            self.skip_unknown()
        for sample in filter(_is_sample, [record, *dicts(record.get("samples"))]):
            name, epoch = as_name(sample["id"]) or as_name(as_int(sample["id"])), as_int(sample["epoch"])
            conversation = self.conversation(
                as_name(sample.get("uuid")) or f"{self.buffer.name}-{name}-{epoch}"
            )
            conversation.shared["task_name"] = name if epoch == 1 else f"{name}#{epoch}"
            conversation.shared["task_outcome"] = _outcome(sample)
            conversation.uses_tool_calls = True
            if not conversation.has_steps:
                _Sample(sample).add_to(conversation)
                self.buffer.audit.search(sample["messages"])


class _Sample:
    """Takes the words from a sample's messages, and the times and exit codes from its events."""

    def __init__(self, sample: Json) -> None:
        self._sample = sample
        self._replies: dict[str | None, Json] = {}
        self._calls: dict[str | None, Json] = {}
        self._executions: dict[str | None, list[Json]] = {}
        latest: list[Json] = []
        for event in dicts(sample.get("events")):
            if event.get("event") == "model":
                for choice in dicts(dig(event, "output", "choices")):
                    self._replies[as_name(dig(choice, "message", "id"))] = event
                latest = []
            elif event.get("event") == "tool":
                self._calls[as_name(event.get("id"))] = event
                self._executions[as_name(event.get("id"))] = latest
            elif event.get("event") == "sandbox" and event.get("action") == "exec":
                latest.append(event)

    def add_to(self, conversation: Conversation) -> None:
        for record in dicts(self._sample["messages"]):
            content = self._resolved(record.get("content"))
            if record.get("role") == "tool":
                self._add_result(conversation, record, content_text(content))
            elif message := parse_message({"role": record.get("role"), "content": content}):
                message.calls += (
                    ToolCall(as_text(call.get("function")), call.get("arguments"), as_name(call.get("id")))
                    for call in dicts(record.get("tool_calls"))
                )
                if "id" in record and (reply := self._replies.get(as_name(record["id"]))):
                    message.time = parse_time(reply.get("completed") or reply.get("timestamp"))
                    message.usage = read_usage(as_dict(reply.get("output")))
                is_prompt = record.get("source") in _HUMAN_SOURCES or not conversation.has_steps
                conversation.add(message, human=is_prompt)

    def _add_result(self, conversation: Conversation, record: Json, text: str) -> None:
        call_id, error = as_name(record.get("tool_call_id")), as_dict(record.get("error"))
        event, call = self._calls.get(call_id, {}), conversation.find_call(call_id)
        result = ToolResult(text or as_text(error.get("message")), call_id)
        if error:
            result.status = "refused" if error.get("type") in _REFUSALS else "error"
        elif call and call.command:
            ending = f" -c {shlex.quote(call.command)}"
            ran = (it for it in self._executions.get(call_id, ()) if self._command(it).endswith(ending))
            result.exit_code = as_int(next(ran, {}).get("result"))
        conversation.add(Message("tool", results=[result], time=parse_time(event.get("completed"))))

    def _command(self, execution: Json) -> str:
        return as_text(self._resolved(execution.get("cmd")))

    def _resolved(self, value: Any) -> Any:
        """The value, or the long text that the log stores apart in its place."""
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return dig(self._sample, "attachments", value.removeprefix(_ATTACHMENT)) or value
        return value


def _is_sample(record: Json) -> bool:
    return {"id", "epoch", "messages"} <= record.keys()


def _outcome(sample: Json) -> str | None:
    scores = ((name, dig(score, "value")) for name, score in as_dict(sample.get("scores")).items())
    parts = [f"{name}: {as_text(value) or to_json(value)}" for name, value in scores]
    parts += ["error"] if sample.get("error") else []
    parts += [f"{kind} limit"] if (kind := as_text(dig(sample, "limit", "type"))) else []
    return as_name(", ".join(parts))
