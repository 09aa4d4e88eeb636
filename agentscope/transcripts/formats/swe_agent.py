"""SWE-agent's `.traj` files, with function calls or with commands in the reply's text."""

import re

from agentscope.model.step import Step
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_list, as_name, as_text, dicts, dig, unpacked
from agentscope.transcripts.messages import Message, ToolCall, ToolResult, content_text, parse_message

# Its editor works on the file that is open, which only the result names.
_EDITOR_COMMAND = re.compile(r"\s*(create|edit|insert|append|open)\b")
_OPEN_FILE = re.compile(r"(?m)^(?:\[File: (.+) \(\d+ lines total\)\]|\(Open file: (/.+)\))")
_EDIT_FAILED = re.compile(r"Your changes have NOT been applied|Your edit was not applied|No file open")


class SweAgent(Reader):
    name = "SWE-agent trajectory"
    clues = ("trajectory",)
    # The rest of the file repeats the history, and its demonstrations hold calls that were never made.
    repeats_calls = True

    @staticmethod
    def recognises(record: Json) -> bool:
        turns = dicts(_attempts(record)[0].get("trajectory"))
        return bool(turns) and {"action", "observation", "response"} <= turns[0].keys()

    def feed(self, record: Json) -> None:
        if not self.recognises(record):
            self.skip_unknown()
            return
        for attempt in _attempts(record):
            settings = unpacked(attempt.get("replay_config") or record.get("replay_config"))
            name = as_name(dig(settings, "problem_statement", "id") or record.get("instance_id"))
            conversation = self.conversation(f"{self.buffer.name}-{len(self._conversations) + 1}")
            conversation.shared["task_name"] = name or ""
            conversation.shared["task_outcome"] = as_name(dig(attempt, "info", "exit_status"))
            conversation.uses_tool_calls = True
            turns = dicts(attempt.get("trajectory"))
            history = [it for it in dicts(attempt.get("history")) if not it.get("is_demo")]
            _add_history(conversation, history or _as_history(turns), turns)


def _attempts(record: Json) -> list[Json]:
    return dicts(record.get("attempts")) or [record]


def _as_history(turns: list[Json]) -> list[Json]:
    """The messages of a file that has only the turns."""
    pairs = (
        (turn | {"role": "assistant"}, {"role": "tool", "content": turn.get("observation")}) for turn in turns
    )
    return [message for pair in pairs for message in pair]


def _add_history(conversation: Conversation, history: list[Json], turns: list[Json]) -> None:
    remaining, turn, action = iter(turns), as_dict(None), ""
    has_replied = False
    for record in history:
        text = content_text(record.get("content"))
        if record.get("role") == "assistant":
            turn, action = next(remaining, {}), as_text(record.get("action")).strip()
            conversation.cwd = as_text(dig(unpacked(turn.get("state")), "working_dir")) or conversation.cwd
            conversation.add(_reply(record, action))
            has_replied = True
        elif conversation.pending:
            call = next(iter(conversation.pending.values()))
            call_id = as_name(next(iter(as_list(record.get("tool_call_ids"))), None))
            conversation.add(Message("tool", results=[ToolResult(text, call_id)]))
            _name_open_file(call, action)
        elif record.get("role") == "user":
            conversation.add(Message("user", [text]), human=not has_replied)
    # Older releases end the history before the last result.
    if conversation.pending and "observation" in turn:
        conversation.add(Message("tool", results=[ToolResult(as_text(turn["observation"]))]))


def _reply(record: Json, action: str) -> Message:
    words = record.get("thought", record.get("content"))
    message = parse_message({"role": "assistant", "content": words, "tool_calls": record.get("tool_calls")})
    assert message
    if action and not message.calls:
        message.calls = [
            ToolCall("submit", {}) if action == "submit" else ToolCall("bash", {"command": action})
        ]
    return message


def _name_open_file(call: Step, action: str) -> None:
    verb, shown = _EDITOR_COMMAND.match(action), _OPEN_FILE.search(call.result or "")
    if verb and shown:
        call.action, call.paths = "read" if verb[1] == "open" else "write", [shown[1] or shown[2]]
    if verb and _EDIT_FAILED.search(call.result or ""):
        call.status = "error"
