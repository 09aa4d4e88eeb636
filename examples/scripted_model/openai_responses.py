"""OpenAI Responses."""

import json
import time
from collections.abc import Iterator

from examples.scripted_model.dialect import Reply, event, pieces, text_of
from examples.scripted_model.script import Json, Prompt


def input_items(request: Json) -> list[Json]:
    items = request.get("input", [])
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def read(request: Json) -> Prompt:
    items = input_items(request)
    messages = [
        ("assistant", "", True)
        if item.get("type", "").endswith("_call")
        else (item.get("role", "tool"), text_of(item.get("content")), False)
        for item in items
    ]
    # Tools can also be offered by an item of the input, and be grouped in namespaces.
    groups = [tool for holder in (request, *items) for tool in holder.get("tools") or []]
    tools = [tool for group in groups for tool in group.get("tools", [group])]
    previous = request.get("previous_response_id")
    return Prompt(
        messages,
        {tool.get("name", tool["type"]): tool.get("parameters") or {} for tool in tools},
        ((request.get("text") or {}).get("format") or {}).get("schema"),
        earlier_turns=int(previous.rpartition("_")[2]) + 1 if previous else 0,
    )


def whole(reply: Reply) -> Json:
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": reply.model,
        "output": list(_items(reply)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def stream(reply: Reply) -> Iterator[str]:
    return map(event, events(reply))


def events(reply: Reply) -> Iterator[Json]:
    response = whole(reply)
    opening: Json = {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
    named = [("created", opening)]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        named += [(kind, {**place, **data}) for kind, data in _item_events(item)]
    named.append(("completed", {"response": response}))
    for number, (kind, data) in enumerate(named):
        yield {"type": f"response.{kind}", "sequence_number": number, **data}


def _items(reply: Reply) -> Iterator[Json]:
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"type": "message", "role": "assistant", "content": content}
        yield {"id": f"msg_{reply.id}", "status": "completed", **message}
    for id, call in reply.calls.items():
        item = {"id": f"fc_{id}", "call_id": id, "name": call.tool, "status": "completed"}
        if isinstance(call.arguments, str):
            yield {**item, "type": "custom_tool_call", "input": call.arguments}
        else:
            yield {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    if item["type"] == "message":
        part = item["content"][0]
        yield "output_item.added", {"item": {**item, "status": "in_progress", "content": []}}
        yield "content_part.added", {"content_index": 0, "part": {**part, "text": ""}}
        for piece in pieces(part["text"]):
            yield "output_text.delta", {"content_index": 0, "delta": piece, "logprobs": []}
        yield "output_text.done", {"content_index": 0, "text": part["text"], "logprobs": []}
        yield "content_part.done", {"content_index": 0, "part": part}
    else:
        member = "input" if "input" in item else "arguments"
        yield "output_item.added", {"item": {**item, "status": "in_progress", member: ""}}
        for piece in pieces(item[member]):
            yield f"{item['type']}_{member}.delta", {"delta": piece}
        yield f"{item['type']}_{member}.done", {member: item[member]}
    yield "output_item.done", {"item": item}
