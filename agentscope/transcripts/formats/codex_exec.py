"""What `codex exec --json` prints. It has no times, and not the prompt."""

from agentscope.model.step import Step
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.formats.codex_items import item_call, item_kind, item_result
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text
from agentscope.transcripts.messages import Call, read_usage


class CodexExec(Reader):
    name = "codex exec --json"
    clues = ("thread_id", "item")

    def __init__(self, ledger: StepBuffer) -> None:
        super().__init__(ledger)
        self._thread = self.conversation(ledger.name)
        self._started: dict[str | None, Step] = {}
        self._latest: Step | None = None

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in ("thread.started", "item.started", "item.completed")

    def feed(self, record: Json) -> None:
        kind = as_text(record.get("type"))
        if kind == "thread.started":
            self._thread = self.conversation(as_name(record.get("thread_id")) or self.ledger.name)
            self._started.clear()
        elif kind.startswith("item."):
            self._add_item(as_dict(record.get("item")), completed=kind == "item.completed")
        elif kind == "turn.completed" and self._latest:
            self._thread.charge(self._latest, read_usage(record))
        elif not kind.startswith(("turn.", "error")):
            self.skip_unknown()

    def _add_item(self, item: Json, *, completed: bool) -> None:
        kind, item_id = item_kind(item), as_name(item.get("id"))
        search = (
            Call("web_search", {"query": item.get("query")}, remote=True) if kind == "websearch" else None
        )
        if call := search or item_call(kind, item):
            # Ids such as `item_2` start again in each run, and are not the calls' own.
            self.ledger.audit.note_understood(item)
            self._latest = self._started.pop(item_id, None) or self._thread.call(call, None)
            if completed:
                self._thread.settle(self._latest, item_result(item), None)
            else:
                self._started[item_id] = self._latest
        elif kind in ("agentmessage", "assistantmessage"):
            if completed:
                self._latest = self._thread.say("assistant", as_text(item.get("text")), None)
        elif kind not in ("reasoning", "todolist", "error"):
            self.skip_unknown()
