"""The request and response bodies of model APIs, as messages."""

from dataclasses import dataclass
from itertools import takewhile

from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text, dicts, dig, first
from agentscope.transcripts.messages import Message, content_text, parse_message, parse_messages, read_usage


@dataclass(slots=True)
class Request:
    instructions: str
    messages: list[Message]
    """Without system messages."""
    offers_tools: bool
    follows: str | None = None
    """The response that it goes on from, where the provider keeps the history."""
    stored_as: str | None = None
    """The provider's id for the whole conversation."""


def parse_request(body: Json) -> Request:
    body = as_dict(body.get("request")) or body  # Gemini Code Assist wraps both bodies.
    if "contents" in body:
        turns = (parse_message(turn, "user") for turn in dicts(body["contents"]))
        messages = [turn for turn in turns if turn]
    else:
        messages = parse_messages(first(body, "messages", "input", "prompt"))
    system = first(body, "system", "instructions", "systemInstruction", "system_instruction")
    # Later system messages come and go, and would make one agent's instructions look like many.
    opening = [message.text for message in takewhile(lambda message: message.role == "system", messages)]
    tool_lists = (
        first(part, "tools", "functions", "toolConfig") for part in (body, *dicts(body.get("input")))
    )
    return Request(
        instructions="\n".join(filter(None, [content_text(dig(system, "parts") or system), *opening])),
        messages=[message for message in messages if message.role != "system"],
        offers_tools=any(tool_lists),
        follows=as_name(body.get("previous_response_id")),
        stored_as=as_name(dig(body, "conversation", "id") or body.get("conversation")),
    )


def parse_response(body: Json) -> Message | None:
    """The reply as one message; of several choices, the first."""
    body = as_dict(body.get("response")) or body
    choice = next(iter(dicts(first(body, "choices", "candidates"))), None)
    if choice is not None:
        parts = [parse_message(as_dict(first(choice, "message", "content")) or choice, "assistant")]
    elif isinstance(body.get("output"), list):
        parts = list(parse_messages(body["output"]))
    elif isinstance(body.get("response"), str):  # Ollama's /api/generate
        parts = [Message("assistant", [as_text(body["response"])])]
    else:
        turn = as_dict(body.get("message") or dig(body, "output", "message") or body.get("content")) or body
        parts = [parse_message(turn, "assistant")]
    reply = joined([part for part in parts if part])
    reply.usage = read_usage(body)
    return reply if reply.texts or reply.calls else None


def joined(parts: list[Message]) -> Message:
    """Some APIs split one reply over several messages."""
    return Message(
        "assistant",
        [text for part in parts for text in part.texts],
        [call for part in parts for call in part.calls],
        [result for part in parts for result in part.results],
    )
