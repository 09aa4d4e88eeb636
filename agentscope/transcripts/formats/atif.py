"""The Agent Trajectory Interchange Format, as Harbor and others write it."""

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
    first,
    time_of,
)
from agentscope.transcripts.messages import Message, ToolResult, content_text, parse_message, read_usage
from agentscope.transcripts.user_messages import is_observation


class Atif(Reader):
    name = "ATIF"
    clues = ("schema_version",)

    @staticmethod
    def recognises(record: Json) -> bool:
        return as_text(record.get("schema_version")).startswith("ATIF")

    def feed(self, record: Json) -> None:
        self._add_trajectory(record, delegated=bool(record.get("parent_trajectory_ref")), callers={})

    def _add_trajectory(self, record: Json, *, delegated: bool, callers: dict[str | None, str]) -> None:
        if not (steps := dicts(record.get("steps"))):
            self.skip_unknown()
            return
        # Sub-agents may share their parent's session id.
        name = as_name(first(record, "trajectory_id", "session_id")) or self.buffer.name
        conversation = self.conversation(name)
        if conversation.has_steps and delegated:
            conversation = self.conversation(f"{name}/{len(self._conversations)}")
        conversation.delegated |= delegated
        conversation.shared["parent_key"] = callers.get(name)
        conversation.uses_tool_calls = any(step.get("tool_calls") for step in steps)
        model = dig(record, "agent", "model_name")
        for step in steps:
            conversation.shared["history"] = bool(step.get("is_copied_context"))
            conversation.cwd = as_text(dig(step, "extra", "cwd")) or conversation.cwd
            self._add_step(conversation, step, as_name(step.get("model_name") or model), callers)
        for child in dicts(record.get("subagent_trajectories")):
            self._add_trajectory(child, delegated=True, callers=callers)

    def _add_step(
        self, conversation: Conversation, step: Json, model: str | None, callers: dict[str | None, str]
    ) -> None:
        said = {
            "role": step.get("source"),
            "content": step.get("message"),
            "tool_calls": step.get("tool_calls"),
        }
        message = parse_message(said)
        if message is None:
            self.skip_unknown()
            return
        message.time, message.usage = time_of(step), read_usage(step)._replace(model=model)
        conversation.add(message, human=None if is_observation(message.text) else True)
        for entry in dicts(dig(step, "observation", "results")) if message.role == "assistant" else []:
            call_id = as_name(entry.get("source_call_id"))
            if call := conversation.find_call(call_id):
                for child in dicts(entry.get("subagent_trajectory_ref")):
                    callers[as_name(first(child, "trajectory_id", "session_id"))] = call.key
            exit_code = as_int(first(as_dict(entry.get("extra")), "exit_code", "returncode"))
            result = ToolResult(content_text(entry.get("content")), call_id, exit_code=exit_code)
            conversation.add(Message("tool", results=[result]))
