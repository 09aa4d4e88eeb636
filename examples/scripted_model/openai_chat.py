"""OpenAI Chat Completions."""

import json
import time
from collections.abc import Iterator

from examples.scripted_model.dialect import Reply, event, pieces, text_of
from examples.scripted_model.script import Json, Prompt


def read(request: Json) -> Prompt:
    functions = [tool["function"] for tool in request.get("tools") or [] if "function" in tool]
    return Prompt(
        [(m["role"], text_of(m.get("content")), bool(m.get("tool_calls"))) for m in request["messages"]],
        {function["name"]: function.get("parameters", {}) for function in functions},
        (request.get("response_format") or {}).get("json_schema", {}).get("schema"),
    )


def whole(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = _calls(reply)
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return {**_envelope(reply, "chat.completion"), "choices": [choice], "usage": _usage(reply)}


def stream(reply: Reply) -> Iterator[str]:
    envelope = _envelope(reply, "chat.completion.chunk")
    deltas: list[Json] = [{"role": "assistant"}, *({"content": piece} for piece in pieces(reply.text))]
    for index, call in enumerate(_calls(reply)):
        function = call["function"]
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]})
        for piece in pieces(function["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    for delta in deltas:
        yield event({**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
    last = {"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}
    yield event({**envelope, "choices": [last], "usage": _usage(reply)})
    yield "data: [DONE]\n\n"


def _envelope(reply: Reply, kind: str) -> Json:
    return {"id": f"chatcmpl-{reply.id}", "object": kind, "created": int(time.time()), "model": reply.model}


def _calls(reply: Reply) -> list[Json]:
    return [
        {
            "id": id,
            "type": "function",
            "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
        }
        for id, call in reply.calls.items()
    ]


def _finish_reason(reply: Reply) -> str:
    return "tool_calls" if reply.calls else "stop"


def _usage(reply: Reply) -> Json:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
