"""Codex's session logs, and the output of `codex exec --json`. Both describe tool calls as items."""

import re
from datetime import datetime, timedelta
from urllib.parse import unquote

from agentscope.model.step import Status, Step
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.formats.reader import Reader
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
    time_of,
    unpacked,
)
from agentscope.transcripts.messages import (
    Message,
    ToolCall,
    ToolResult,
    Usage,
    content_text,
    parse_message,
    read_usage,
)
from agentscope.transcripts.user_messages import typed_command, without_context

_ENDINGS = {"exec_command_end": "commandexecution", "patch_apply_end": "filechange"}
_BOOKKEEPING = ("world_state", "token_usage_record")
_SILENT_ITEMS = ("reasoning", "ghost_snapshot", "compaction", "compaction_summary", "tool_search_output")
_AGENTS_FILE = r"# AGENTS\.md instructions for (.+)\s+<INSTRUCTIONS>\n((?s:.*))</INSTRUCTIONS>"
_REPLAY_LASTS = timedelta(seconds=1)
_STATUSES: dict[str, Status] = {"declined": "refused", "failed": "error"}


class CodexRollout(Reader):
    """Reads `~/.codex/sessions/Y/M/D/rollout-*.jsonl`."""

    name = "Codex rollout"
    clues = ("payload",)

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._thread = self.conversation(buffer.name)
        self._named = False
        self._model: str | None = None
        self._replayed_at: datetime | None = None
        self._last_messages: dict[str, tuple[str, bool]] = {}
        self._step_without_usage: Step | None = None

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record

    def feed(self, record: Json) -> None:
        kind, payload, time = record.get("type"), as_dict(record.get("payload")), time_of(record)
        if self._replayed_at and time and time > self._replayed_at + _REPLAY_LASTS:
            self._end_replay()
        if kind == "session_meta":
            self._begin(payload, time)
        elif kind == "turn_context":
            self._model = as_name(payload.get("model"))
            self._thread.cwd = as_text(payload.get("cwd")) or self._thread.cwd
        elif kind == "response_item":
            if message := parse_message(payload):
                self._add_message(message, time, is_event=False)
            elif payload.get("type") not in _SILENT_ITEMS:
                self.skip_unknown()
        elif kind == "event_msg":
            self._add_event(payload, time)
        elif kind == "compacted":
            self._thread.add_text("user", as_text(payload.get("message")) or "(history compacted)", time)
        elif kind not in _BOOKKEEPING:
            self.skip_unknown()

    def _begin(self, meta: Json, time: datetime | None) -> None:
        thread_id = as_name(meta.get("id")) or self.buffer.name
        if self._named and not self._thread.has_steps and thread_id != self._thread.id:
            # A fork: its parent's records follow, all stamped with the time of the fork.
            self._replayed_at, self._thread.shared["history"] = time, True
            return
        self._thread = self.conversation(thread_id, delegated="subagent" in as_dict(meta.get("source")))
        self._thread.cwd, self._named = as_text(meta.get("cwd")) or None, True

    def _end_replay(self) -> None:
        self._replayed_at, self._thread.shared["history"] = None, False

    def _add_event(self, event: Json, time: datetime | None) -> None:
        kind = as_text(event.get("type"))
        if kind in ("user_message", "agent_message"):
            said = Message("user" if kind == "user_message" else "assistant", [as_text(event.get("message"))])
            self._add_message(said, time, is_event=True)
        elif kind in _ENDINGS:
            self._add_outcome(_ENDINGS[kind], event, event, time)
        elif kind == "item_completed":
            item = as_dict(event.get("item"))
            self._add_outcome(_item_kind(item), item, event, time)
        elif (
            kind == "token_count"
            and self._step_without_usage
            and (used := dig(event, "info", "last_token_usage"))
        ):
            self._thread.set_usage(self._step_without_usage, read_usage(as_dict(used)))
            self._step_without_usage = None
        # Ids are UUIDv7 and sort by time, so this turn is the fork's own.
        elif kind == "task_started" and as_text(event.get("turn_id")) > self._thread.id:
            self._end_replay()

    def _add_message(self, message: Message, time: datetime | None, *, is_event: bool) -> None:
        """Add a message once, although most are logged as both an event and an item, in either order."""
        if message.role == "user" and not is_event:
            for found in filter(None, (re.match(_AGENTS_FILE, text) for text in message.texts)):
                self._thread.add_loaded_file(f"{found[1]}/AGENTS.md", found[2])
            message.texts = [text for text in message.texts if _is_step(text)]
        if text := "".join(without_context(message.texts).split()):
            if self._last_messages.pop(message.role, None) == (text, not is_event):
                return
            self._last_messages[message.role] = (text, is_event)
        message.time, message.usage = time, Usage(self._model)
        self._thread.uses_tool_calls = True
        steps = self._thread.add(message, human=True)
        if steps and message.role == "assistant":
            self._step_without_usage = self._step_without_usage or steps[0]

    def _add_outcome(self, kind: str, item: Json, event: Json, time: datetime | None) -> None:
        """Finish a call, adding it first if need be: one made from inside a script has no other record."""
        call = _item_call(kind, item)
        if call is None:
            return
        if "user" in as_text(item.get("source")).lower():
            self.buffer.audit.note_understood(item)
            return
        call.id = as_name(first(item, "call_id", "id"))
        step = self._thread.find_call(call.id)
        if step is None:
            step = self._thread.add_call(call, parse_time(event.get("started_at_ms")))
            step.model = self._model
        self._thread.finish_call(step, _item_result(item), time)


class CodexExec(Reader):
    """Reads what `codex exec --json` prints, which has no times and lacks the prompt."""

    name = "codex exec --json"
    clues = ("thread_id", "item")

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._thread = self.conversation(buffer.name)
        self._started: dict[str | None, Step] = {}
        self._latest: Step | None = None

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in ("thread.started", "item.started", "item.completed")

    def feed(self, record: Json) -> None:
        kind = as_text(record.get("type"))
        if kind == "thread.started":
            self._thread = self.conversation(as_name(record.get("thread_id")) or self.buffer.name)
            self._started.clear()
        elif kind.startswith("item."):
            self._add_item(as_dict(record.get("item")), completed=kind == "item.completed")
        elif kind == "turn.completed" and self._latest:
            self._thread.set_usage(self._latest, read_usage(record))
        elif not kind.startswith(("turn.", "error")):
            self.skip_unknown()

    def _add_item(self, item: Json, *, completed: bool) -> None:
        kind, item_id = _item_kind(item), as_name(item.get("id"))
        search = (
            ToolCall("web_search", {"query": item.get("query")}, remote=True) if kind == "websearch" else None
        )
        if call := search or _item_call(kind, item):
            # Ids such as `item_2` start again in each run, and are not the calls' own.
            self.buffer.audit.note_understood(item)
            self._latest = self._started.pop(item_id, None) or self._thread.add_call(call, None)
            if completed:
                self._thread.finish_call(self._latest, _item_result(item), None)
            else:
                self._started[item_id] = self._latest
        elif kind in ("agentmessage", "assistantmessage"):
            if completed:
                self._latest = self._thread.add_text("assistant", as_text(item.get("text")), None)
        elif kind not in ("reasoning", "todolist", "error"):
            self.skip_unknown()


def _is_step(text: str) -> bool:
    """Whether a user item is more than context: the user's words or command, or a hook's feedback."""
    return bool(typed_command(text)) or text.startswith("<hook_prompt") or not _is_markup(text)


def _is_markup(text: str) -> bool:
    """Whether `text` is one XML element, which is how Codex wraps the context that it injects."""
    opening = re.match(r"\s*<(\w+)[ >]", text)
    return bool(opening and text.rstrip().endswith(f"</{opening[1]}>"))


def _item_kind(item: Json) -> str:
    """An item's type in one spelling: `CommandExecution` and `command_execution` give the same."""
    return as_text(first(item, "type", "item_type")).lower().replace("_", "")


def _item_call(kind: str, item: Json) -> ToolCall | None:
    """The tool call in an item, or None if it is not one."""
    if kind == "commandexecution":
        cwd = as_text(item.get("cwd"))
        cwd = unquote(cwd.removeprefix("file://")) if cwd.startswith("file://") else cwd
        return ToolCall("exec_command", {"command": item.get("command")} | ({"cwd": cwd} if cwd else {}))
    if kind == "filechange":
        by_path = as_dict(item.get("changes")).items()
        changes = dicts(item.get("changes")) or [
            {"path": path, **as_dict(change)} for path, change in by_path
        ]
        return ToolCall("apply_patch", {"changes": changes})
    if kind == "mcptoolcall":
        name = f"mcp__{as_name(item.get('server'))}__{as_name(item.get('tool'))}"
        return ToolCall(name, unpacked(item.get("arguments")))
    if kind == "collabtoolcall":
        return ToolCall(as_name(item.get("tool")) or "agent", {"prompt": item.get("prompt")})
    return None


def _item_result(item: Json) -> ToolResult:
    output = first(item, "aggregated_output", "stdout") or dig(item, "result", "content") or item.get("error")
    status = "error" if item.get("success") is False else _STATUSES.get(as_text(item.get("status")).lower())
    return ToolResult(content_text(output), status=status, exit_code=as_int(item.get("exit_code")))
