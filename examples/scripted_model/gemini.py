"""Gemini's generateContent."""

from collections.abc import Iterator

from examples.scripted_model.dialect import Reply, event, pieces, text_of
from examples.scripted_model.script import Json, Prompt


def read(request: Json) -> Prompt:
    messages = [
        (
            "assistant" if content.get("role") == "model" else "user",
            text_of(content["parts"]),
            any("functionCall" in part for part in content["parts"]),
        )
        for content in request["contents"]
    ]
    functions = [each for tool in request.get("tools") or [] for each in tool.get("functionDeclarations", [])]
    settings = request.get("generationConfig") or {}
    return Prompt(
        messages,
        {each["name"]: each.get("parametersJsonSchema") or each.get("parameters", {}) for each in functions},
        settings.get("responseJsonSchema") or settings.get("responseSchema"),
    )


def whole(reply: Reply) -> Json:
    return _ending(reply, ([{"text": reply.text}] if reply.text else []) + _calls(reply))


def stream(reply: Reply) -> Iterator[str]:
    for piece in pieces(reply.text):
        yield event(_chunk(reply, [{"text": piece}]))
    yield event(_ending(reply, _calls(reply) or [{"text": ""}]))


def _calls(reply: Reply) -> list[Json]:
    return [{"functionCall": {"name": call.tool, "args": call.arguments}} for call in reply.calls.values()]


def _chunk(reply: Reply, parts: list[Json], **more: str) -> Json:
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **more}
    return {"candidates": [candidate], "modelVersion": reply.model, "responseId": reply.id}


def _ending(reply: Reply, parts: list[Json]) -> Json:
    usage = {
        "promptTokenCount": reply.input_tokens,
        "candidatesTokenCount": reply.output_tokens,
        "totalTokenCount": reply.input_tokens + reply.output_tokens,
    }
    return {**_chunk(reply, parts, finishReason="STOP"), "usageMetadata": usage}
