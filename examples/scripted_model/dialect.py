"""What the server needs of each API, and the helpers that the APIs share."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from examples.scripted_model.script import Call, Json, Prompt


@dataclass(frozen=True)
class Reply:
    id: str
    """Ends with the turn's number."""
    model: str
    text: str
    calls: dict[str, Call]
    """By call id."""
    input_tokens: int
    output_tokens: int


class Dialect(Protocol):
    def read(self, request: Json) -> Prompt: ...

    def whole(self, reply: Reply) -> Json: ...

    def stream(self, reply: Reply) -> Iterator[str] | Iterator[bytes]: ...


def event(data: Json) -> str:
    """One server-sent event, named after its `type` if it has one."""
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n"


def pieces(text: str) -> list[str]:
    """Split `text` as a model would stream it."""
    size = max(12, len(text) // 50)
    return [text[start : start + size] for start in range(0, len(text), size)]


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""
