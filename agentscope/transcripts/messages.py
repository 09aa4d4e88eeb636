"""Chat messages in the shape of any model API or framework, read into one shape."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_list,
    as_name,
    as_text,
    dicts,
    dig,
    first,
    to_json,
    unpacked,
)
from agentscope.transcripts.step import Status
from agentscope.transcripts.times import time_of

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "agent", "toolcall"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult", "toolresponse", "ipython", "observation"), "tool"),
}
_TEXT_BLOCKS = ("", "text", "input_text", "output_text", "refusal")
_CALL_BLOCKS = ("tool_use", "tool_call", "tool-call", "toolCall", "function_call")
_RESULT_BLOCKS = ("tool_result", "tool-result", "tool_call_response")
# Responses items that the client carries out. The provider runs every other `*_call`.
_LOCAL_ITEMS = ("function", "custom_tool", "local_shell", "shell", "apply_patch", "computer")
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId")


class Usage(NamedTuple):
    model: str | None = None
    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None


@dataclass(slots=True)
class Call:
    name: str
    arguments: Any
    id: str | None = None
    remote: bool = False


@dataclass(slots=True)
class Result:
    """`status` and `exit_code` are what the format states outright; otherwise the text is read for them."""

    text: str
    call_id: str | None = None
    name: str | None = None
    status: Status | None = None
    exit_code: int | None = None


@dataclass(slots=True)
class Message:
    role: Role
    texts: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    time: datetime | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def parse_messages(value: object) -> list[Message]:
    """A list of messages, one message, or a bare prompt."""
    if isinstance(value, str):
        return [Message("user", [value])]
    records = [value] if isinstance(value, dict) else dicts(value)
    return [message for record in records if (message := parse_message(record))]


def parse_message(record: Json, default_role: Role | None = None) -> Message | None:
    """None if `record` is not a message."""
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
    counts = as_dict(first(body, "usage", "usageMetadata", "usage_metadata", "tokens", "metrics")) or body
    read = _total(counts, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    if read is None:
        keys = ("prompt_tokens", "promptTokenCount", "prompt_token_count", "prompt_eval_count", "inputTokens")
        read = as_int(first(counts, *keys, "input"))
    written = _total(counts, "candidatesTokenCount", "thoughtsTokenCount")
    if written is None:
        keys = ("output_tokens", "completion_tokens", "candidates_token_count", "eval_count", "outputTokens")
        written = as_int(first(counts, *keys, "output"))
    return Usage(as_name(first(body, "model", "modelVersion", "model_name")), read, written)


def content_text(content: object) -> str:
    """A tool's result as text, whether it is a string, a list of content blocks or any other value."""
    if content is None or isinstance(content, str):
        return content or ""
    blocks = as_list(content)
    if blocks and all(isinstance(block, dict) and ("type" in block or "text" in block) for block in blocks):
        return "\n".join(_block_text(block) for block in blocks)
    return to_json(content) if content != [] else ""


def function_result(response: Json) -> Result:
    """Gemini's `functionResponse`."""
    body = response.get("response")
    fields = as_dict(body)
    if len(fields) == 1 and fields.keys() & {"output", "error", "result", "content"}:
        [body] = fields.values()
    status: Status | None = "error" if fields.get("error") else None
    return Result(content_text(body), as_name(response.get("id")), as_name(response.get("name")), status)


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
    """An OpenAI Responses item that is a call or its output."""
    kind = as_text(item.get("type"))
    call_id = as_name(first(item, "call_id", "id"))
    if kind.endswith("_call_output"):
        return Message("tool", results=[_item_result(item.get("output"), call_id)])
    if not kind.endswith("_call") or kind == "tool_call":
        return None
    tool = kind.removesuffix("_call")
    arguments = first(item, "arguments", "input", "action", "operation", "code", "queries")
    call = Call(as_name(item.get("name")) or tool, unpacked(arguments), call_id, tool not in _LOCAL_ITEMS)
    results = [Result(content_text(first(item, "output", "outputs")), call_id)] if call.remote else []
    return Message("assistant", calls=[call], results=results)


def _item_result(output: object, call_id: str | None) -> Result:
    runs = [run for run in dicts(output) if "outcome" in run]
    if not runs:
        return Result(content_text(output), call_id)
    text = "".join(as_text(run.get("stdout")) + as_text(run.get("stderr")) for run in runs)
    exit_code = as_int(dig(runs[0], "outcome", "exit_code")) if len(runs) == 1 else None
    return Result(text, call_id, exit_code=exit_code)


def _parse_turn(body: Json, role: Role) -> Message:
    message = Message(role)
    content = first(body, "content", "parts", "contents", "text", "refusal")
    if role == "tool" and not any(map(_block_result, dicts(content))):
        message.results.append(_result(body, content))
        return message
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, str):
            message.texts.append(block)
        elif isinstance(block, dict):
            _add_block(message, block)
    listed = body.get("tool_calls") or body.get("toolCalls") or dig(body, "additional_kwargs", "tool_calls")
    if not message.calls:
        message.calls = [_call(call) for call in dicts(unpacked(listed) or [body.get("function_call")])]
    return message


def _add_block(message: Message, block: Json) -> None:
    kind = as_text(block.get("type"))
    if result := _block_result(block):
        message.results.append(result)
    elif call := as_dict(first(block, "functionCall", "function_call", "toolUse")):
        message.calls.append(_call(call))
    elif kind in _CALL_BLOCKS or kind.endswith("_tool_use"):
        message.calls.append(_call(block, remote=kind.endswith("_tool_use")))
    elif "executableCode" in block:
        message.calls.append(Call("code_execution", block["executableCode"], remote=True))
    elif kind in _TEXT_BLOCKS and not block.get("thought"):
        text = as_text(first(block, "text", "content", "refusal"))
        message.texts += [text] if text else []


def _block_result(block: Json) -> Result | None:
    kind = as_text(block.get("type"))
    if response := as_dict(first(block, "functionResponse", "function_response")):
        return function_result(response)
    if "codeExecutionResult" in block:
        return Result(content_text(dig(block, "codeExecutionResult", "output")), name="code_execution")
    if kind in _RESULT_BLOCKS or kind.endswith("_tool_result") or "toolResult" in block:
        block = as_dict(block.get("toolResult")) or block
        result = _result(block, first(block, "content", "response", "result", "output"))
        result.call_id = result.call_id or as_name(block.get("id"))
        return result
    return None


def _result(record: Json, content: object) -> Result:
    failed = first(record, "is_error", "isError") in (True, "true") or record.get("status") == "error"
    return Result(
        content_text(content),
        as_name(first(record, *_CALL_ID_KEYS)),
        as_name(first(record, "name", "tool_name", "toolName")),
        "error" if failed else None,
        as_int(first(record, "exit_code", "returncode")),
    )


def _call(record: Json, *, remote: bool = False) -> Call:
    function = as_dict(first(record, "function", "custom")) or record
    return Call(
        as_name(first(function, "name", "function_name", "toolName", "tool")) or "unknown",
        unpacked(first(function, "arguments", "input", "args", "parameters")),
        as_name(first(record, *_CALL_ID_KEYS, "id")),
        remote,
    )
