"""Codex's session log: `~/.codex/sessions/Y/M/D/rollout-*.jsonl`."""

import re
from datetime import datetime, timedelta

from agentscope.model.step import Step
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.formats.codex_items import item_call, item_kind, item_result
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text, dig, first
from agentscope.transcripts.messages import Message, Usage, parse_message, read_usage
from agentscope.transcripts.speakers import typed_command, without_context
from agentscope.transcripts.times import parse_time, time_of

_ENDINGS = {"exec_command_end": "commandexecution", "patch_apply_end": "filechange"}
_BOOKKEEPING = ("world_state", "token_usage_record")
_SILENT_ITEMS = ("reasoning", "ghost_snapshot", "compaction", "compaction_summary", "tool_search_output")
_REPLAY_LASTS = timedelta(seconds=1)


class CodexRollout(Reader):
    name = "Codex rollout"
    clues = ("payload",)

    def __init__(self, ledger: StepBuffer) -> None:
        super().__init__(ledger)
        self._thread = self.conversation(ledger.name)
        self._named = False
        self._model: str | None = None
        self._replayed_at: datetime | None = None
        self._unechoed: dict[str, tuple[str, bool]] = {}
        self._uncharged: Step | None = None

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
            self._thread.say("user", as_text(payload.get("message")) or "(history compacted)", time)
        elif kind not in _BOOKKEEPING:
            self.skip_unknown()

    def _begin(self, meta: Json, time: datetime | None) -> None:
        thread_id = as_name(meta.get("id")) or self.ledger.name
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
            self._add_outcome(item_kind(item), item, event, time)
        elif kind == "token_count" and self._uncharged and (used := dig(event, "info", "last_token_usage")):
            self._thread.charge(self._uncharged, read_usage(as_dict(used)))
            self._uncharged = None
        # Ids are UUIDv7 and sort by time, so this turn is the fork's own.
        elif kind == "task_started" and as_text(event.get("turn_id")) > self._thread.id:
            self._end_replay()

    def _add_message(self, message: Message, time: datetime | None, *, is_event: bool) -> None:
        """Most messages are logged twice, as an event and as an item, in either order."""
        if message.role == "user" and not is_event:
            message.texts = [text for text in message.texts if typed_command(text) or not _is_markup(text)]
        if text := "".join(without_context(message.texts).split()):
            if self._unechoed.pop(message.role, None) == (text, not is_event):
                return
            self._unechoed[message.role] = (text, is_event)
        message.time, message.usage = time, Usage(self._model)
        self._thread.uses_tool_calls = True
        steps = self._thread.add(message, human=True)
        if steps and message.role == "assistant":
            self._uncharged = self._uncharged or steps[0]

    def _add_outcome(self, kind: str, item: Json, event: Json, time: datetime | None) -> None:
        """These records are the only trace of a call that the model made from inside a script."""
        call = item_call(kind, item)
        if call is None:
            return
        if "user" in as_text(item.get("source")).lower():
            self.ledger.audit.note_understood(item)
            return
        call.id = as_name(first(item, "call_id", "id"))
        step = self._thread.find_call(call.id)
        if step is None:
            step = self._thread.call(call, parse_time(event.get("started_at_ms")))
            step.model = self._model
        self._thread.settle(step, item_result(item), time)


def _is_markup(text: str) -> bool:
    """Codex wraps all the context that it injects in one tag or another."""
    opening = re.match(r"\s*<(\w+)[ >]", text)
    return bool(opening and text.rstrip().endswith(f"</{opening[1]}>"))
