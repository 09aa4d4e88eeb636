"""Parsing the chat messages of any model API or framework into one `Message` type."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from agentscope.knowledge.tools import CALL_ID_KEYS
from agentscope.model.step import Status
from agentscope.transcripts.jsontext import (
    MAX_NESTING,
    Json,
    as_dict,
    as_int,
    as_list,
    as_name,
    as_text,
    dicts,
    dig,
    first,
    time_of,
    to_json,
    unpacked,
)

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer", "systeminput"), "system"),
    **dict.fromkeys(("user", "human", "userinput"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "agent", "toolcall", "modeloutput"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult", "toolresponse", "ipython", "observation"), "tool"),
}
_TEXT_BLOCKS = ("", "text", "input_text", "output_text", "refusal")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool-call", "toolCall", "function_call")
_RESULT_BLOCKS = ("tool_result", "tool-result", "tool_call_response", "function_result")
# Responses items that the client carries out. The provider runs every other `*_call`.
_LOCAL_ITEMS = ("function", "custom_tool", "local_shell", "shell", "apply_patch", "computer")
# The provider's tools whose output is an item of its own.
_ANSWERED_ITEMS = ("shell", "code_execution", "program")
_PATH_STEP = r"""\.([^.\[]+)|\[['"]([^'"]*)['"]\]|\[(\d{1,9})\]"""


class Usage(NamedTuple):
    model: str | None = None
    input_tokens: int | None = None
    """Includes cached tokens."""
    output_tokens: int | None = None


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: Any
    id: str | None = None
    remote: bool = False
    """The provider runs the tool on its own machines."""


@dataclass(slots=True)
class ToolResult:
    """A call's result. `status` and `exit_code` are set only where the format states them."""

    text: str
    call_id: str | None = None
    name: str | None = None
    status: Status | None = None
    exit_code: int | None = None


@dataclass(slots=True)
class Message:
    role: Role
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    time: datetime | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def parse_messages(value: object) -> list[Message]:
    """The messages in a list of them, a single one, or a bare prompt."""
    if isinstance(value, str):
        return [Message("user", [value])]
    records = [value] if isinstance(value, dict) else dicts(value)
    return [message for record in records if (message := parse_message(record))]


def parse_message(record: Json, default_role: Role | None = None) -> Message | None:
    """The message in `record`, or None if it is not one."""
    body = _unwrap(record)
    message = _parse_item(body) if "role" not in body else None
    if message is None:
        role = _role_of(body) or default_role
        if role is None:
            return None
        message = _parse_turn(body, role)
    message.time = time_of(record) or (time_of(body) if body is not record else None)
    if message.role == "assistant":
        message.usage = read_usage(body)
    return message


def read_usage(body: Json) -> Usage:
    if body.keys() <= {
        "role",
        "content",
        "parts",
        "tool_calls",
    }:  # as are the messages that a request repeats
        return Usage()
    counts = as_dict(first(body, "usage", "usageMetadata", "usage_metadata", "tokens", "metrics")) or body
    read = _total(counts, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    if read is None:
        read = _total(counts, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    if read is None:
        names = ("prompt_tokens", "promptTokenCount", "prompt_token_count", "prompt_eval_count")
        read = as_int(first(counts, *names, "total_input_tokens", "input"))
    written = _total(
        counts, "candidatesTokenCount", "thoughtsTokenCount", "total_output_tokens", "total_thought_tokens"
    )
    if written is None:
        keys = ("output_tokens", "completion_tokens", "candidates_token_count", "eval_count", "outputTokens")
        written = as_int(first(counts, *keys, "output"))
    return Usage(as_name(first(body, "model", "modelVersion", "model_name")), read, written)


def content_text(content: object) -> str:
    """A tool's result as text, whether it is a string, a list of content blocks or any other value."""
    if content is None or isinstance(content, str):
        return content or ""
    blocks = [block for block in as_list(content) if not dig(block, "cachePoint")]
    if len(blocks) == 1 and as_dict(blocks[0]).keys() == {"json"}:  # Bedrock's Converse
        return content_text(blocks[0]["json"])
    if blocks and all(isinstance(block, dict) and ("type" in block or "text" in block) for block in blocks):
        return "\n".join(_block_text(block) for block in blocks)
    return to_json(content) if content != [] else ""


def function_result(response: Json) -> ToolResult:
    """The result in Gemini's `functionResponse`."""
    body = response.get("response")
    fields = as_dict(body)
    if len(fields) == 1 and fields.keys() & {"output", "error", "result", "content"}:
        [body] = fields.values()
    status: Status | None = "error" if fields.get("error") else None
    return ToolResult(content_text(body), as_name(response.get("id")), as_name(response.get("name")), status)


def _total(counts: Json, *keys: str) -> int | None:
    found = [count for key in keys if (count := as_int(counts.get(key))) is not None]
    return sum(found) if found else None


def _block_text(block: Json) -> str:
    if isinstance(block.get("text"), str):
        return as_text(block["text"])
    kind = as_text(block.get("type"))
    return f"[{kind}]" if "image" in kind or kind in ("document", "audio") else to_json(block)


def _unwrap(record: Json) -> Json:
    """Take a message out of a log line's envelope, or out of LangChain's."""
    if "role" in record:
        return record
    if "lc" in record and (path := as_list(record.get("id"))):
        kind = as_text(path[-1]).removesuffix("Chunk").removesuffix("Message")
        return {**as_dict(record.get("kwargs")), "role": kind}
    inner = as_dict(first(record, "message", "data"))
    if "role" in inner:
        return inner
    return {"type": record.get("type"), **inner} if "content" in inner else record


def _role_of(body: Json) -> Role | None:
    if "role" not in body and "content" not in body:
        return None
    name = as_text(first(body, "role", "type"))
    if name in _ROLES:
        return _ROLES[name]
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name[:50]))).lower()
    return _ROLES.get(letters.removeprefix("messagerole"))


def _parse_item(item: Json) -> Message | None:
    """A call or its output, as an item of OpenAI's Responses or a step of Gemini's Interactions."""
    kind = as_text(item.get("type"))
    call_id = as_name(first(item, "call_id", "id"))
    if kind.endswith("_call_output") or kind == "program_output":
        return Message("tool", results=[_item_result(first(item, "output", "result"), call_id)])
    if kind in ("function_result", "code_execution_result"):
        return Message("tool", results=[_result(item, item.get("result"))])
    is_call = kind.endswith("_call") or (kind == "program" and "call_id" in item)
    if not is_call or kind in ("tool_call", "invalid_tool_call"):
        return None
    tool = kind.removesuffix("_call")
    remote = tool not in _LOCAL_ITEMS or dig(item, "environment", "type") not in (None, "local")
    arguments = first(item, "arguments", "args", "input", "action", "actions", "operation", "code", "queries")
    call = ToolCall(as_name(item.get("name")) or tool, unpacked(arguments), call_id, remote)
    if not remote or tool in _ANSWERED_ITEMS:
        return Message("assistant", calls=[call])
    return Message(
        "assistant", [], [call], [ToolResult(content_text(first(item, "output", "outputs")), call_id)]
    )


def _item_result(output: object, call_id: str | None) -> ToolResult:
    runs = [run for run in dicts(output) if "outcome" in run]
    if not runs:
        return ToolResult(content_text(output), call_id)
    text = "".join(as_text(run.get("stdout")) + as_text(run.get("stderr")) for run in runs)
    exit_code = as_int(dig(runs[0], "outcome", "exit_code")) if len(runs) == 1 else None
    return ToolResult(text, call_id, exit_code=exit_code)


def _parse_turn(body: Json, role: Role) -> Message:
    message = Message(role)
    content = first(body, "content", "parts", "contents", "text", "refusal")
    if role == "tool" and not any(map(_block_result, dicts(content))):
        message.results.append(_result(body, content))
        return message
    for block in join_partial_calls(content) if isinstance(content, list) else [content]:
        if isinstance(block, str):
            message.texts.append(block)
        elif isinstance(block, dict):
            _add_block(message, block)
    listed = body.get("tool_calls") or body.get("toolCalls") or dig(body, "additional_kwargs", "tool_calls")
    if all(call.remote for call in message.calls):
        in_content = {call.id for call in message.calls}
        calls = map(_call, dicts(unpacked(listed) or [body.get("function_call")]))
        message.calls += [call for call in calls if call.id not in in_content]
    return message


def join_partial_calls(parts: list[Any]) -> list[Any]:
    """Join the parts of each `functionCall` that Vertex streamed. Clients send them back unjoined."""
    joined: list[Any] = []
    streamed: list[tuple[Json, list[Json]]] = []
    is_open = False
    for part in parts:
        call = dig(part, "functionCall")
        if not isinstance(call, dict):
            joined.append(part)
            continue
        if is_open and call.get("name") in (None, "", streamed[-1][0].get("name")):
            streamed[-1][1].extend(dicts(call.get("partialArgs")))
        elif call.get("willContinue") or "partialArgs" in call:
            whole = {key: value for key, value in call.items() if key not in ("willContinue", "partialArgs")}
            streamed.append((whole, dicts(call.get("partialArgs"))))
            joined.append(part | {"functionCall": whole})
        else:
            joined.append(part)
        is_open = bool(call.get("willContinue"))
    for whole, pieces in streamed:
        whole["args"] = as_dict(whole.get("args")) | _arguments_from(pieces)
    return joined


def _arguments_from(pieces: list[Json]) -> Json:
    """Build arguments from pieces that each have a path (`$.edits[0].text`) and a value or part of one."""
    by_path: dict[str, list[Json]] = {}
    for piece in pieces:
        by_path.setdefault(as_text(piece.get("jsonPath")), []).append(piece)
    arguments: Json = {}
    for path, own in by_path.items():
        texts = [as_text(piece["stringValue"]) for piece in own if "stringValue" in piece]
        keys = [
            int(index) if index else name or quoted for name, quoted, index in re.findall(_PATH_STEP, path)
        ]
        if 0 < len(keys) < MAX_NESTING:
            with suppress(LookupError, TypeError):  # The paths contradict each other.
                _put(arguments, keys, "".join(texts) if texts else first(own[0], "numberValue", "boolValue"))
    return arguments


def _put(parent: Any, keys: list[str | int], value: object) -> None:
    """Set `value` at a path of keys, creating lists and objects on the way."""
    key, *rest = keys
    child = ([] if isinstance(rest[0], int) else {}) if rest else value
    if isinstance(parent, list) and key == len(parent):
        parent.append(child)
    elif isinstance(parent, dict) and isinstance(key, str):
        parent.setdefault(key, child)
    if rest:
        _put(parent[key], rest, value)


def _add_block(message: Message, block: Json) -> None:
    kind = as_text(block.get("type"))
    if result := _block_result(block):
        message.results.append(result)
    elif kind.startswith("incomplete_"):
        return
    elif call := as_dict(first(block, "functionCall", "function_call", "toolUse")):
        message.calls.append(_call(call, remote=call.get("type") == "server_tool_use"))
    elif kind in _CALL_BLOCKS or kind.endswith("_tool_use"):
        remote = kind.endswith("_tool_use") or block.get("providerExecuted") is True
        message.calls.append(_call(block, remote=remote))
    elif code := first(block, "executableCode", "executable_code"):
        message.calls.append(ToolCall("code_execution", code, remote=True))
    elif tool := as_name(dig(block, "toolCall", "toolType")):
        message.calls.append(_call({"name": tool} | block["toolCall"], remote=True))
    elif item := _parse_item(block):
        message.calls += item.calls
        message.results += item.results
    elif kind in _TEXT_BLOCKS and not block.get("thought"):
        text = as_text(
            first(block, "text", "content", "refusal") or dig(block, "guardContent", "text", "text")
        )
        message.texts += [text] if text else []


def _block_result(block: Json) -> ToolResult | None:
    kind = as_text(block.get("type"))
    if response := as_dict(first(block, "functionResponse", "function_response")):
        return function_result(response)
    if outcome := first(block, "codeExecutionResult", "code_execution_result"):
        return ToolResult(content_text(dig(outcome, "output")), name="code_execution")
    if dig(block, "toolResponse", "toolType"):
        return function_result(block["toolResponse"])
    if kind in _RESULT_BLOCKS or kind.endswith("_tool_result") or "toolResult" in block:
        block = as_dict(block.get("toolResult")) or block
        result = _result(block, first(block, "content", "response", "result", "output"))
        result.call_id = result.call_id or as_name(block.get("id"))
        return result
    return None


def _result(record: Json, content: object) -> ToolResult:
    failed = first(record, "is_error", "isError") in (True, "true") or record.get("status") == "error"
    return ToolResult(
        content_text(content),
        as_name(first(record, *CALL_ID_KEYS)),
        as_name(first(record, "name", "tool_name", "toolName")),
        "error" if failed else None,
        as_int(first(record, "exit_code", "returncode")),
    )


def _call(record: Json, *, remote: bool = False) -> ToolCall:
    function = as_dict(first(record, "function", "custom")) or record
    return ToolCall(
        as_name(first(function, "name", "function_name", "toolName", "tool")) or "unknown",
        unpacked(first(function, "arguments", "input", "args", "parameters")),
        as_name(first(record, *CALL_ID_KEYS, "id")),
        remote,
    )
