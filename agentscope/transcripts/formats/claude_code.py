"""Claude Code's session log: `~/.claude/projects/*/*.jsonl`, and the sub-agents' files beside it."""

from typing import ClassVar

from agentscope.model.step import Step
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_name,
    as_text,
    dicts,
    dig,
    digest,
    first,
    unpacked,
)
from agentscope.transcripts.messages import Message, Usage, parse_message, parse_messages
from agentscope.transcripts.times import time_of

_BOOKKEEPING = (
    "system", "summary", "progress", "attachment", "queue-operation", "last-prompt", "ai-title",
    "custom-title", "permission-mode", "mode", "file-history-snapshot", "agent-name", "agent-setting", "tag",
    "pr-link", "file-history-delta", "api-request", "api-request-route", "api-request-blob",
    "api-request-shape", "tools-used", "call-started", "declined-call", "atis-latch", "cost-state",
)  # fmt: skip
_NOT_FROM_THE_USER = ("isMeta", "isCompactSummary", "isSynthetic", "isVisibleInTranscriptOnly")


class ClaudeCode(Reader):
    name = "Claude Code log"
    clues: ClassVar[tuple[str, ...]] = ("sessionId",)

    def __init__(self, ledger: StepBuffer) -> None:
        super().__init__(ledger)
        self._seen: set[str] = set()
        self._in_progress_records: set[Conversation] = set()
        self._sidechains: dict[str, str] = {}
        self._first_steps: dict[str, tuple[str | None, Step]] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionId" in record and "uuid" in record and dig(record, "message", "role") is not None

    def feed(self, record: Json) -> None:
        kind = record.get("type")
        if kind in ("user", "assistant") and "message" in record:
            self.add_line(self._conversation_of(record), record)
        elif dig(record, "attachment", "type") == "queued_command":
            self._add_queued_prompt(record)
        elif kind == "progress" and isinstance(dig(record, "data", "message"), dict):
            self._sidechain_of(record)
            self._add_progress(record, record["data"])
        elif kind in _BOOKKEEPING:
            self._sidechain_of(record)
        else:
            self.skip_unknown()

    def add_line(self, conversation: Conversation, record: Json) -> None:
        """A `user` or `assistant` line, which stream-json has too."""
        if uuid := as_name(record.get("uuid")):
            if uuid in self._seen:
                return
            self._seen.add(uuid)
        conversation.uses_tool_calls = True
        conversation.cwd = as_text(record.get("cwd")) or conversation.cwd
        message = parse_message(record)
        if message is None:
            self.skip_unknown()
        elif message.role == "assistant":
            if conversation in self._in_progress_records:  # There, one call can come under two uuids.
                message.calls = [call for call in message.calls if not conversation.has_made(call)]
            self._add_reply(conversation, message, as_name(dig(record, "message", "id")))
        else:
            details = as_dict(first(record, "toolUseResult", "tool_use_result"))
            if details.get("backgroundTaskId") and len(message.results) == 1:
                message.results[0].status = "running"
            injected = any(record.get(flag) for flag in _NOT_FROM_THE_USER)
            conversation.add(message, human=not injected and dig(record, "origin", "kind") in (None, "human"))

    def _add_progress(self, record: Json, data: Json) -> None:
        """A sub-agent's lines in its parent's log. They get the keys that they have in its own file."""
        parent, caller = self._conversation_of(record), as_name(record.get("parentToolUseID"))
        session = as_name(record.get("sessionId")) or self.ledger.name
        name = as_name(data.get("agentId")) or caller or "progress"
        agent = self.conversation(f"{session}/{name}", delegated=True)
        self._in_progress_records.add(agent)
        if call := parent.find_call(caller):
            agent.shared["parent_key"] = call.key
        # Some versions repeat all the earlier lines in each record.
        for line in (*dicts(data.get("normalizedMessages")), data["message"]):
            message = parse_message(line)
            if message is None:
                continue
            if not agent.has_steps and (message.role != "user" or not message.texts):
                prompt = as_text(data.get("prompt") or dig(unpacked(call and call.arguments), "prompt"))
                agent.add(Message("user", [prompt], time=time_of(record)), human=False)
            missing = {
                "uuid": digest(name, line),
                "cwd": record.get("cwd"),
                "timestamp": record.get("timestamp"),
            }
            self.add_line(agent, missing | line)

    def _add_reply(self, conversation: Conversation, message: Message, reply_id: str | None) -> None:
        """Each block of a reply has its own line, and every one of those lines repeats the token counts."""
        if message.usage.model == "<synthetic>":  # The harness's own notice, such as an API error.
            return
        earlier_id, first_step = self._first_steps.get(conversation.id, (None, None))
        if first_step and reply_id and reply_id == earlier_id:
            conversation.charge(first_step, message.usage)
            message.usage = Usage(message.usage.model)
            conversation.add(message)
        elif steps := conversation.add(message):
            self._first_steps[conversation.id] = (reply_id, steps[0])

    def _add_queued_prompt(self, record: Json) -> None:
        """What the user typed while the agent was working."""
        queued = as_dict(record["attachment"])
        if queued.get("commandMode") in (None, "prompt") and not queued.get("isMeta"):
            for message in parse_messages({"role": "user", "content": queued.get("prompt")}):
                message.time = time_of(record)
                human = dig(queued, "origin", "kind") in (None, "human")
                self._conversation_of(record).add(message, human=human)

    def _conversation_of(self, record: Json) -> Conversation:
        session = as_name(record.get("sessionId")) or self.ledger.name
        agent = self._sidechain_of(record)
        return self.conversation(f"{session}/{agent}" if agent else session, delegated=bool(agent))

    def _sidechain_of(self, record: Json) -> str | None:
        """A sub-agent's id. Version 1 has none, so there each chain of lines is named for its first."""
        if not record.get("isSidechain"):
            return None
        if agent := as_name(record.get("agentId")):
            return agent
        uuid = as_name(record.get("uuid")) or "sidechain"
        self._sidechains[uuid] = self._sidechains.get(as_text(record.get("parentUuid")), uuid)
        return self._sidechains[uuid]
