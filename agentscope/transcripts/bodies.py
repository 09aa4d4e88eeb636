"""Parsing the request and response bodies of model APIs into messages."""

from dataclasses import dataclass
from itertools import takewhile

from agentscope.transcripts.jsontext import Json, as_dict, as_list, as_name, as_text, dicts, dig, first
from agentscope.transcripts.messages import Message, content_text, parse_message, parse_messages, read_usage


@dataclass(slots=True)
class Request:
    instructions: str
    messages: list[Message]
    """The history, without system messages."""
    offers_tools: bool
    follows: str | None = None
    """The id of the response that this request continues, where the provider keeps the history."""
    stored_as: str | None = None
    """The provider's id for the whole conversation."""


def parse_request(body: Json) -> Request:
    body = as_dict(body.get("request")) or body  # Gemini Code Assist wraps both bodies.
    if "contents" in body:
        turns = (parse_message(turn, "user") for turn in _whole_turns(dicts(body["contents"])))
        messages = [turn for turn in turns if turn]
    else:
        given = first(body, "messages", "input", "prompt")
        # Gemini's Interactions also takes a user's content blocks with no message around them.
        is_content = "input" in body and any(
            one.get("type") == "text" for one in dicts(given) or [as_dict(given)]
        )
        messages = parse_messages({"role": "user", "content": given} if is_content else given)
    system = first(body, "system", "instructions", "systemInstruction", "system_instruction")
    # Only the opening system messages count. Later ones vary, and would make one agent look like many.
    opening = [message.text for message in takewhile(lambda message: message.role == "system", messages)]
    tool_lists = (
        first(part, "tools", "functions", "toolConfig") for part in (body, *dicts(body.get("input")))
    )
    return Request(
        instructions="\n".join(filter(None, [content_text(dig(system, "parts") or system), *opening])),
        messages=[message for message in messages if message.role != "system"],
        offers_tools=any(tool_lists),
        follows=as_name(first(body, "previous_response_id", "previous_interaction_id")),
        stored_as=as_name(dig(body, "conversation", "id") or body.get("conversation")),
    )


def _whole_turns(turns: list[Json]) -> list[Json]:
    """Join the chunks of a streamed call, which a client may keep as separate turns."""
    whole: list[Json] = []
    for turn in turns:
        parts = as_list(whole[-1].get("parts")) if whole and turn.get("role") == "model" else []
        if parts and dig(parts[-1], "functionCall", "willContinue"):
            whole[-1]["parts"] += dicts(turn.get("parts"))
        else:
            whole.append(turn | {"parts": list(turn["parts"])} if as_list(turn.get("parts")) else turn)
    return whole


def parse_response(body: Json) -> Message | None:
    """A response body as one message, or None if it is empty. Of several choices, the first is taken."""
    body = as_dict(body.get("response")) or body
    choice = next(iter(dicts(first(body, "choices", "candidates"))), None)
    if choice is not None:
        parts = [parse_message(as_dict(first(choice, "message", "content")) or choice, "assistant")]
    elif isinstance(body.get("output"), list):
        parts = list(parse_messages(body["output"]))
    elif "status" in body and (steps := dicts(body.get("steps"))):  # Gemini's Interactions
        after_prompt = takewhile(lambda step: step.role != "user", reversed(parse_messages(steps)))
        parts = [*reversed(list(after_prompt))]
    elif "status" in body and (blocks := dicts(body.get("outputs"))):  # Its earlier form
        parts = [parse_message({"content": blocks}, "assistant")]
    elif isinstance(body.get("response"), str):  # Ollama's /api/generate
        parts = [Message("assistant", [as_text(body["response"])])]
    else:
        turn = as_dict(body.get("message") or dig(body, "output", "message") or body.get("content")) or body
        parts = [parse_message(turn, "assistant")]
    reply = joined([part for part in parts if part])
    reply.usage = read_usage(body)
    return reply if reply.texts or reply.calls else None


def joined(parts: list[Message]) -> Message:
    """The parts as one reply, since some APIs split a reply over several messages."""
    return Message(
        "assistant",
        [text for part in parts for text in part.texts],
        [call for part in parts for call in part.calls],
        [result for part in parts for result in part.results],
    )
