"""What `claude -p --output-format stream-json` prints, and the Claude Agent SDK yields."""

from agentscope.transcripts.formats.claude_code import ClaudeCode
from agentscope.transcripts.jsontext import Json, as_name, as_text, dicts, dig

_BOOKKEEPING = (
    "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "control_request",
    "control_response", "auth_status",
)  # fmt: skip


class ClaudeStream(ClaudeCode):
    name = "Claude Code stream-json"
    clues = ("session_id",)

    @staticmethod
    def recognises(record: Json) -> bool:
        is_line = record.get("type") in ("user", "assistant") and dig(record, "message", "role") is not None
        return "session_id" in record and (is_line or record.get("subtype") in ("init", "success"))

    def feed(self, record: Json) -> None:
        kind = record.get("type")
        main = self.conversation(as_name(record.get("session_id")) or self.ledger.name)
        if kind in ("user", "assistant"):
            conversation = main
            if caller := as_name(record.get("parent_tool_use_id")):
                conversation = self.conversation(f"{main.id}/{caller}", delegated=True)
                conversation.cwd = main.cwd
                if call := main.find_call(caller):
                    conversation.shared["parent_key"] = call.key
            self.add_line(conversation, record)
        elif kind == "system":
            main.cwd = as_text(record.get("cwd")) or main.cwd
        elif kind == "result":
            for denial in dicts(record.get("permission_denials")):
                if call := main.find_call(as_name(denial.get("tool_use_id"))):
                    call.status, call.exit_code = "refused", None
                    self.ledger.put(call)
            # `--output-format json` prints this record alone.
            if not main.uses_tool_calls and (answer := as_text(record.get("result"))):
                main.say("assistant", answer, None)
        elif kind not in _BOOKKEEPING:
            self.skip_unknown()
