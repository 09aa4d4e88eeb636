"""Claude Code's session logs (`~/.claude/projects/*/*.jsonl`), and its stream-json output."""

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
    time_of,
    unpacked,
)
from agentscope.transcripts.messages import Message, Usage, parse_message, parse_messages

_BOOKKEEPING = (
    "system", "summary", "progress", "attachment", "queue-operation", "last-prompt", "ai-title",
    "custom-title", "permission-mode", "mode", "file-history-snapshot", "agent-name", "agent-setting", "tag",
    "pr-link", "file-history-delta", "api-request", "api-request-route", "api-request-blob",
    "api-request-shape", "tools-used", "call-started", "declined-call", "atis-latch", "cost-state",
)  # fmt: skip
_NOT_FROM_THE_USER = ("isMeta", "isCompactSummary", "isSynthetic", "isVisibleInTranscriptOnly")
_STREAM_BOOKKEEPING = (
    "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "control_request",
    "control_response", "auth_status",
)  # fmt: skip


class ClaudeCode(Reader):
    """Reads a session log, or one of the sub-agents' logs beside it."""

    name = "Claude Code log"
    clues: ClassVar[tuple[str, ...]] = ("sessionId",)

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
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
            self._add_line(self._conversation_of(record), record)
        elif dig(record, "attachment", "type") == "queued_command":
            self._add_queued_prompt(record)
        elif dig(record, "attachment", "type") == "nested_memory":
            file = as_dict(dig(record, "attachment", "content"))
            self._conversation_of(record).add_loaded_file(
                as_text(file.get("path")), as_text(file.get("content"))
            )
        elif kind == "progress" and isinstance(dig(record, "data", "message"), dict):
            self._sidechain_of(record)
            self._add_progress(record, record["data"])
        elif kind in _BOOKKEEPING:
            self._sidechain_of(record)
        else:
            self.skip_unknown()

    def _add_line(self, conversation: Conversation, record: Json) -> None:
        """Add a `user` or `assistant` line, which both formats have."""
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
        """Add a sub-agent's lines from its parent's log, with the keys that they have in its own log."""
        parent, caller = self._conversation_of(record), as_name(record.get("parentToolUseID"))
        session = as_name(record.get("sessionId")) or self.buffer.name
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
            self._add_line(agent, missing | line)

    def _add_reply(self, conversation: Conversation, message: Message, reply_id: str | None) -> None:
        """Add one block of a reply. Each block's line repeats the token counts, which must count once."""
        if message.usage.model == "<synthetic>":  # The harness's own notice, such as an API error.
            return
        earlier_id, first_step = self._first_steps.get(conversation.id, (None, None))
        if first_step and reply_id and reply_id == earlier_id:
            conversation.set_usage(first_step, message.usage)
            message.usage = Usage(message.usage.model)
            conversation.add(message)
        elif steps := conversation.add(message):
            self._first_steps[conversation.id] = (reply_id, steps[0])

    def _add_queued_prompt(self, record: Json) -> None:
        """Add what the user typed while the agent was working."""
        queued = as_dict(record["attachment"])
        if queued.get("commandMode") in (None, "prompt") and not queued.get("isMeta"):
            for message in parse_messages({"role": "user", "content": queued.get("prompt")}):
                message.time = time_of(record)
                human = dig(queued, "origin", "kind") in (None, "human")
                self._conversation_of(record).add(message, human=human)

    def _conversation_of(self, record: Json) -> Conversation:
        session = as_name(record.get("sessionId")) or self.buffer.name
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


class ClaudeStream(ClaudeCode):
    """Reads what `claude -p --output-format stream-json` prints, and the Claude Agent SDK yields."""

    name = "Claude Code stream-json"
    clues = ("session_id",)

    @staticmethod
    def recognises(record: Json) -> bool:
        is_line = record.get("type") in ("user", "assistant") and dig(record, "message", "role") is not None
        return "session_id" in record and (is_line or record.get("subtype") in ("init", "success"))

    def feed(self, record: Json) -> None:
        kind = record.get("type")
        main = self.conversation(as_name(record.get("session_id")) or self.buffer.name)
        if kind in ("user", "assistant"):
            conversation = main
            if caller := as_name(record.get("parent_tool_use_id")):
                conversation = self.conversation(f"{main.id}/{caller}", delegated=True)
                conversation.cwd = main.cwd
                if call := main.find_call(caller):
                    conversation.shared["parent_key"] = call.key
            self._add_line(conversation, record)
        elif kind == "system":
            main.cwd = as_text(record.get("cwd")) or main.cwd
        elif kind == "result":
            for denial in dicts(record.get("permission_denials")):
                if call := main.find_call(as_name(denial.get("tool_use_id"))):
                    call.status, call.exit_code = "refused", None
                    self.buffer.put(call)
            # `--output-format json` prints this record alone.
            if not main.uses_tool_calls and (answer := as_text(record.get("result"))):
                main.add_text("assistant", answer, None)
        elif kind not in _STREAM_BOOKKEEPING:
            self.skip_unknown()
