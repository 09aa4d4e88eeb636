"""Amazon Bedrock's Converse and ConverseStream."""

import json
import struct
import zlib
from collections.abc import Iterator

from examples.scripted_model.dialect import Reply, pieces, text_of
from examples.scripted_model.script import Json, Prompt

_STRING_HEADER = 7


def read(request: Json) -> Prompt:
    tools = [
        tool["toolSpec"] for tool in request.get("toolConfig", {}).get("tools", []) if "toolSpec" in tool
    ]
    return Prompt(
        [
            (
                message["role"],
                text_of(message["content"]),
                any("toolUse" in block for block in message["content"]),
            )
            for message in request["messages"]
        ],
        {tool["name"]: tool["inputSchema"]["json"] for tool in tools},
    )


def whole(reply: Reply) -> Json:
    content: list[Json] = [{"text": reply.text}] if reply.text else []
    for id, call in reply.calls.items():
        content.append({"toolUse": {"toolUseId": id, "name": call.tool, "input": call.arguments}})
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if reply.calls else "end_turn",
        "usage": {
            "inputTokens": reply.input_tokens,
            "outputTokens": reply.output_tokens,
            "totalTokens": reply.input_tokens + reply.output_tokens,
        },
        "metrics": {"latencyMs": 1},
    }


def stream(reply: Reply) -> Iterator[bytes]:
    response = whole(reply)
    yield frame("messageStart", {"role": "assistant"})
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        deltas: list[Json] = [{"text": piece} for piece in pieces(block.get("text", ""))]
        if call := block.get("toolUse"):
            deltas = [{"toolUse": {"input": piece}} for piece in pieces(json.dumps(call.pop("input")))]
            yield frame("contentBlockStart", {**place, "start": block})
        for delta in deltas:
            yield frame("contentBlockDelta", {**place, "delta": delta})
        yield frame("contentBlockStop", place)
    yield frame("messageStop", {"stopReason": response["stopReason"]})
    yield frame("metadata", {"usage": response["usage"], "metrics": response["metrics"]})


def frame(name: str, payload: Json, kind: str = "event") -> bytes:
    """One message of an AWS event stream. `kind` is `event` or `exception`."""
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack("!BH", _STRING_HEADER, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = headers + json.dumps(payload).encode()
    return _with_checksum(_with_checksum(struct.pack("!II", len(body) + 16, len(headers))) + body)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(4)
