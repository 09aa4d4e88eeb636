"""Anthropic Messages."""

import json
from collections.abc import Iterator

from examples.scripted_model.dialect import Reply, event, pieces, text_of
from examples.scripted_model.script import Json, Prompt


def read(request: Json) -> Prompt:
    return Prompt(
        [(m["role"], text_of(m["content"]), _calls_tools(m)) for m in request["messages"]],
        {tool["name"]: tool.get("input_schema", {}) for tool in request.get("tools") or []},
        ((request.get("output_config") or {}).get("format") or {}).get("schema"),
    )


def whole(reply: Reply) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    for id, call in reply.calls.items():
        content.append({"type": "tool_use", "id": id, "name": call.tool, "input": call.arguments})
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def stream(reply: Reply) -> Iterator[str]:
    message = whole(reply)
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": usage}
    yield event({"type": "message_start", "message": opening})
    yield event({"type": "ping"})
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        else:
            empty = {**block, "input": {}}
            parts = pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in parts]
        yield event({"type": "content_block_start", "index": index, "content_block": empty})
        for delta in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield event({"type": "message_delta", "delta": ending, "usage": {"output_tokens": reply.output_tokens}})
    yield event({"type": "message_stop"})


def _calls_tools(message: Json) -> bool:
    content = message["content"]
    return isinstance(content, list) and any(block["type"] == "tool_use" for block in content)
