"""Ollama's /api/chat."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from examples.scripted_model import openai_chat
from examples.scripted_model.dialect import Reply, pieces
from examples.scripted_model.script import Json

read = openai_chat.read


def whole(reply: Reply) -> Json:
    return _ending(reply, {"content": reply.text, **_calls(reply)})


def stream(reply: Reply) -> Iterator[str]:
    chunks = [_chunk(reply, {"content": piece}) for piece in pieces(reply.text)]
    if reply.calls:
        chunks.append(_chunk(reply, {"content": "", **_calls(reply)}))
    for chunk in [*chunks, _ending(reply, {"content": ""})]:
        yield json.dumps(chunk, ensure_ascii=False) + "\n"


def _calls(reply: Reply) -> Json:
    calls = [{"function": {"name": call.tool, "arguments": call.arguments}} for call in reply.calls.values()]
    return {"tool_calls": calls} if calls else {}


def _chunk(reply: Reply, message: Json) -> Json:
    now = datetime.now(UTC).isoformat()
    return {
        "model": reply.model,
        "created_at": now,
        "message": {"role": "assistant", **message},
        "done": False,
    }


def _ending(reply: Reply, message: Json) -> Json:
    counts = {"prompt_eval_count": reply.input_tokens, "eval_count": reply.output_tokens}
    return {**_chunk(reply, message), "done": True, "done_reason": "stop", **counts}
