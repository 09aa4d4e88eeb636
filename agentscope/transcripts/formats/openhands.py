"""OpenHands' events: those of its SDK, and the actions and observations of its releases before 1.0."""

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
    unpacked,
)
from agentscope.transcripts.messages import (
    Message,
    ToolCall,
    ToolResult,
    content_text,
    parse_message,
    read_usage,
)

_SOURCES = ("user", "agent", "environment", "hook")
_RESULT_KINDS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
# Actions that are the framework's own bookkeeping.
_INNER_ACTIONS = ("system", "recall", "change_agent_state", "condensation", "condensation_request", "null")
# The arguments that matter in an action for which the model's own call was not kept.
_ARGUMENTS = ("command", "is_input", "code", "path", "content", "file_text", "old_str", "new_str", "url")


class OpenHands(Reader):
    name = "OpenHands events"
    clues = ("llm_message", "system_prompt", "llm_response_id", "tool_call_metadata", "wait_for_response")
    # An event repeats its call in several forms.
    repeats_calls = True

    @staticmethod
    def recognises(record: Json) -> bool:
        return any(map(_is_event, [record, *dicts(record.get("history"))[:5]]))

    def feed(self, record: Json) -> None:
        if "history" not in record:
            self._add_event(self.conversation(self.buffer.name), record)
            return
        # A line of an evaluation's output.jsonl.
        conversation = self.conversation(f"{self.buffer.name}-{len(self._conversations) + 1}")
        conversation.shared |= {
            "task_name": as_name(record.get("instance_id")),
            "task_outcome": _outcome(record),
        }
        for event in dicts(record["history"]):
            self._add_event(conversation, event)

    def _add_event(self, conversation: Conversation, event: Json) -> None:
        conversation.uses_tool_calls = True
        if not _is_event(event):
            self.skip_unknown()
        elif message := (_from_sdk if "kind" in event else _from_action_or_observation)(event):
            message.time = time_of(event)
            conversation.add(message, human=event["source"] == "user")
            for path in (("observation", "metadata", "working_dir"), ("extras", "metadata", "working_dir")):
                conversation.cwd = as_text(dig(event, *path)) or conversation.cwd
        elif event.get("kind") == "ACPToolCallEvent":
            self.skip_unknown()


def _is_event(record: Json) -> bool:
    is_sdk = as_text(record.get("kind")).endswith(("Event", "Observation", "Condensation", "Request"))
    is_early = isinstance(first(record, "action", "observation"), str) and not {
        "args",
        "content",
        "extras",
    }.isdisjoint(record)
    return record.get("source") in _SOURCES and "id" in record and (is_sdk or is_early)


def _outcome(record: Json) -> str | None:
    resolved = first(
        as_dict(record.get("report")) | as_dict(dig(record, "test_result", "report")), "resolved"
    )
    if isinstance(resolved, bool):
        return "resolved" if resolved else "unresolved"
    return "error" if record.get("error") else None


def _from_sdk(event: Json) -> Message | None:
    kind, call_id = event["kind"], as_name(event.get("tool_call_id"))
    if kind == "MessageEvent":
        return parse_message(as_dict(event.get("llm_message")))
    if kind == "ActionEvent":
        made = as_dict(dig(event, "tool_call", "function") or event.get("tool_call"))
        arguments = unpacked(made.get("arguments")) or event.get("action")
        call = ToolCall(as_text(event.get("tool_name")), arguments, call_id)
        return Message("assistant", [content_text(event.get("thought"))], [call])
    if kind not in _RESULT_KINDS:
        return None
    if kind != "ObservationEvent":
        reason = as_text(first(event, "error", "rejection_reason"))
        ran = kind == "AgentErrorEvent" and "validat" not in reason
        return Message("tool", results=[ToolResult(reason, call_id, status="error" if ran else "refused")])
    seen = as_dict(event.get("observation"))
    result = ToolResult(content_text(first(seen, "content", "output")), call_id)
    _set_status(result, as_int(seen.get("exit_code")), failed=bool(first(seen, "is_error", "error")))
    if seen.get("is_error") and "timeout" in seen and result.exit_code is None:
        result.status = "refused"  # The terminal turned the command down.
    return Message("tool", results=[result])


def _from_action_or_observation(event: Json) -> Message | None:
    action, given = as_text(event.get("action")), as_dict(event.get("args"))
    metadata = as_dict(event.get("tool_call_metadata"))
    number = event.get("id" if action else "cause")
    call_id = as_name(metadata.get("tool_call_id")) or f"event-{number}"
    if not action:
        return None if number is None else _observation(event, call_id)
    if action == "message":
        return Message("user" if event["source"] == "user" else "assistant", [as_text(given.get("content"))])
    if action in _INNER_ACTIONS or event["source"] != "agent":
        return None
    response = as_dict(metadata.get("model_response"))
    if action == "finish":
        words = first(given, "final_thought") or dig(given, "outputs", "content") or given.get("thought")
        return Message("assistant", [as_text(words) or as_text(event["message"])], usage=read_usage(response))
    replies = filter(
        None, (parse_message(as_dict(it.get("message"))) for it in dicts(response.get("choices")))
    )
    call = next((call for reply in replies for call in reply.calls if call.id == call_id), None)
    call = call or ToolCall(action, {key: given[key] for key in _ARGUMENTS if given.get(key)}, call_id)
    return Message("assistant", [as_text(given.get("thought"))], [call], usage=read_usage(response))


def _observation(event: Json, call_id: str) -> Message | None:
    kind, extras = event.get("observation"), as_dict(event.get("extras"))
    if kind in (*_INNER_ACTIONS, "agent_state_changed") or (event["source"] == "user" and kind == "run"):
        return None
    result = ToolResult(as_text(event.get("content")), call_id)
    exit_code = as_int(first(as_dict(extras.get("metadata")) | extras, "exit_code"))
    _set_status(result, exit_code, failed=kind == "error" or result.text.startswith("ERROR:"))
    if kind == "user_rejected":
        result.status = "refused"
    return Message("tool", results=[result])


def _set_status(result: ToolResult, exit_code: int | None, *, failed: bool) -> None:
    if exit_code == -1 and not failed:
        result.status = "running"  # The terminal stopped waiting for it.
    else:
        result.exit_code, result.status = exit_code, "error" if failed and exit_code is None else None
