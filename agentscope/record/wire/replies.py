"""Putting a streamed reply together into the form that its API gives when it does not stream."""

from abc import ABC, abstractmethod
from collections import defaultdict

from agentscope.transcripts.jsontext import Json, as_dict, as_int, as_text, dicts, dig, parse_json
from agentscope.transcripts.messages import content_text, join_partial_calls


class Assembler(ABC):
    """Builds one reply from the events of its stream."""

    complete = False
    """Whether the reply is whole."""
    closed = False
    """Whether the stream's last event has come. Clients often stop reading there."""

    @abstractmethod
    def add(self, event: Json) -> object:
        """Add an event, and return the parts of it that were not understood."""

    @abstractmethod
    def reply(self) -> Json: ...


def assembler_for(event: Json) -> Assembler | None:
    """Choose an assembler by an event's shape, not by the URL: gateways translate between APIs."""
    kind = as_text(event.get("type"))
    if kind == "message_start":
        return _Anthropic()
    if kind.startswith("response."):
        return _Responses()
    if "choices" in event:
        return _Chat()
    if as_text(event.get("event_type")).startswith(("interaction.", "step.")):
        return _Interactions()
    if {"candidates", "promptFeedback"} & (event.keys() | as_dict(event.get("response"))):
        return _Gemini()
    if "messageStart" in event:
        return _Converse()
    return _Ollama() if "done" in event else None


def _without(members: Json, *names: str) -> Json:
    return {name: value for name, value in members.items() if name not in names}


class _PartialObject:
    """An object whose text members arrive in pieces."""

    def __init__(self, members: Json | None = None) -> None:
        self.members = members or {}
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def extend(self, delta: Json, *names: str) -> None:
        for name in names:
            if isinstance(delta.get(name), str):
                self._pieces[name].append(delta[name])

    def whole(self) -> Json:
        joined = {
            name: as_text(self.members.get(name)) + "".join(text) for name, text in self._pieces.items()
        }
        return self.members | joined


class _Chat(Assembler):
    """OpenAI's Chat Completions API, and its legacy Completions API."""

    def __init__(self) -> None:
        self._envelope: Json = {}
        self._choice = _PartialObject({"index": 0})
        self._message = _PartialObject({"role": "assistant", "content": None})
        self._calls: list[tuple[str, _PartialObject]] = []
        self._open_calls: dict[int | None, tuple[str, _PartialObject]] = {}
        self._function_call = _PartialObject()

    def add(self, event: Json) -> object:
        self._envelope |= {name: value for name, value in event.items() if value}
        unread = [_without(event, "choices")]
        for choice in dicts(event.get("choices")):
            if choice.get("index"):
                continue
            delta = as_dict(choice.get("delta"))
            self._choice.extend(choice, "text")
            self._message.extend(delta, "content", "refusal", "reasoning", "reasoning_content")
            if isinstance(delta.get("content"), list):
                for part in dicts(delta["content"]):
                    self._message.extend({"content": part.get("text")}, "content")
            self._function_call.extend(as_dict(delta.get("function_call")), "name", "arguments")
            for call in dicts(delta.get("tool_calls")):
                self._add_call(call)
            if choice.get("finish_reason"):
                self._choice.members["finish_reason"] = choice["finish_reason"]
                self.complete = True
            unread += [_without(choice, "delta"), _without(delta, "tool_calls", "function_call")]
        return unread

    def _add_call(self, delta: Json) -> None:
        # Some servers give every call index 0, or none; others repeat the id and name in every piece.
        index, call_id = as_int(delta.get("index")), as_text(delta.get("id"))
        piece = as_dict(delta.get("function") or delta.get("custom"))
        call = self._open_calls.get(index)
        if call is None or (piece.get("name") and call_id and call[0] and call_id != call[0]):
            call = self._open_calls[index] = (call_id, _PartialObject())
            self._calls.append(call)
        if piece.get("name"):
            call[1].members["name"] = piece["name"]
        if isinstance(piece.get("arguments"), dict):
            call[1].members["arguments"] = piece["arguments"]
        call[1].extend(piece, "arguments", "input")

    def reply(self) -> Json:
        message, choice = self._message.whole(), self._choice.whole()
        for call_id, call in self._calls:
            body = call.whole()
            kind = "custom" if "input" in body else "function"
            message.setdefault("tool_calls", []).append({"id": call_id, "type": kind, kind: body})
        if function_call := self._function_call.whole():
            message["function_call"] = function_call
        if "text" in choice:
            return self._envelope | {"choices": [choice]}
        return self._envelope | {"object": "chat.completion", "choices": [choice | {"message": message}]}


class _Responses(Assembler):
    """OpenAI's Responses API."""

    def __init__(self) -> None:
        self._response: Json = {}
        self._items: list[Json] = []

    def add(self, event: Json) -> object:
        self._response |= as_dict(event.get("response"))
        kind = event.get("type")
        if kind == "response.output_item.done":
            self._items.append(as_dict(event.get("item")))
        self.complete = self.complete or kind in ("response.completed", "response.incomplete")
        self.closed = self.complete or kind == "response.failed"
        is_piece = as_text(kind).startswith("response.") and ("item_id" in event or "item" in event)
        return None if is_piece else _without(event, "response")

    def reply(self) -> Json:
        # Some servers leave the output out of the last event.
        return {"object": "response", **self._response, "output": self._response.get("output") or self._items}


class _Anthropic(Assembler):
    def __init__(self) -> None:
        self._message: Json = {}
        self._blocks: dict[int | None, _PartialObject] = {}

    def add(self, event: Json) -> object:
        index, delta = as_int(event.get("index")), as_dict(event.get("delta"))
        match event.get("type"):
            case "message_start":
                self._message = as_dict(event.get("message"))
            case "content_block_start":
                self._blocks[index] = _PartialObject(as_dict(event.get("content_block")))
            case "content_block_delta" if index in self._blocks:
                self._blocks[index].extend(delta, "text", "thinking", "signature", "partial_json", "content")
            case "content_block_stop" if event.get("incomplete"):
                self._blocks.pop(index, None)
            case "message_delta":
                counts = {name: n for name, n in as_dict(event.get("usage")).items() if n is not None}
                self._message |= {**delta, "usage": as_dict(self._message.get("usage")) | counts}
                self.complete = self.complete or bool(delta.get("stop_reason"))
            case "message_stop":
                self.complete = self.closed = True
            case _:
                return event
        return None

    def reply(self) -> Json:
        blocks = dicts(self._message.get("content"))
        for block in map(_PartialObject.whole, self._blocks.values()):
            if text := as_text(block.pop("partial_json", None)):
                arguments = parse_json(text)
                if arguments is None and self._message.get("stop_reason") != "tool_use":
                    continue  # The model was stopped in the middle of the call.
                block["input"] = as_dict(arguments)
            blocks.append(block)
        return self._message | {"content": blocks}


class _Converse(Assembler):
    """Bedrock's ConverseStream. Each event has one member, which is named after its kind."""

    def __init__(self) -> None:
        self._envelope: Json = {}
        self._blocks: defaultdict[int | None, _PartialObject] = defaultdict(_PartialObject)

    def add(self, event: Json) -> object:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": dict() as call}} as place}:
                self._blocks[as_int(place.get("contentBlockIndex"))].members |= call
            case {"contentBlockDelta": {"delta": dict() as delta} as place}:
                block = self._blocks[as_int(place.get("contentBlockIndex"))]
                block.extend(delta, "text")
                block.extend(as_dict(delta.get("toolUse")), "input")
            case {"messageStop": dict() as ending}:
                self._envelope |= ending
                self.complete = True
            case {"metadata": dict() as metadata}:
                self._envelope |= metadata
                self.closed = self.complete
            case _:
                return event
        return None

    def reply(self) -> Json:
        content = []
        for block in map(_PartialObject.whole, self._blocks.values()):
            arguments = parse_json(as_text(block.get("input")) or "{}")
            if "name" not in block:
                content.append(block)
            # Otherwise the model was stopped in the middle of the call.
            elif arguments is not None or self._envelope.get("stopReason") == "tool_use":
                content.append({"toolUse": block | {"input": as_dict(arguments)}})
        return self._envelope | {"output": {"message": {"role": "assistant", "content": content}}}


class _Gemini(Assembler):
    def __init__(self) -> None:
        self._envelope: Json = {}
        self._candidate: Json = {}
        self._parts: list[_PartialObject] = []

    def add(self, event: Json) -> object:
        chunk = as_dict(event.get("response")) or event
        self._envelope |= chunk
        self.complete = self.complete or bool(dig(chunk, "promptFeedback", "blockReason"))
        for candidate in dicts(chunk.get("candidates")):
            if candidate.get("index"):
                continue
            self._candidate |= candidate
            self.complete = self.complete or bool(candidate.get("finishReason"))
            for part in dicts(as_dict(candidate.get("content")).get("parts")):
                last = self._parts[-1].members if self._parts else {}
                if "text" in part and "text" in last and part.get("thought") == last.get("thought"):
                    self._parts[-1].extend(part, "text")
                elif part != {"text": ""}:
                    self._parts.append(_PartialObject(part))
        return _without(chunk, "candidates")

    def reply(self) -> Json:
        content = {"role": "model", "parts": join_partial_calls([part.whole() for part in self._parts])}
        return self._envelope | {"candidates": [self._candidate | {"content": content}]}


class _Interactions(Assembler):
    """Gemini's Interactions API."""

    def __init__(self) -> None:
        self._interaction: Json = {}
        self._steps: dict[int | None, _PartialObject] = {}

    def add(self, event: Json) -> object:
        index, delta = as_int(event.get("index")), as_dict(event.get("delta"))
        self._interaction |= as_dict(event.get("interaction"))
        match event.get("event_type"), delta.get("type"):
            case "step.start", _:
                self._steps[index] = _PartialObject(as_dict(event.get("step")))
            case "step.delta", "text" | "arguments_delta" if index in self._steps:
                self._steps[index].extend(delta, "text", "arguments")
            case "step.delta", _ if index in self._steps:
                self._steps[index].members |= _without(delta, "type")
            case "interaction.status_update", _:
                self.complete = event.get("status") == "requires_action"
            case "interaction.completed", _:
                self.complete = self.closed = True
            case _:
                return _without(event, "interaction")
        return None

    def reply(self) -> Json:
        steps = [step.whole() for step in self._steps.values()]
        for step in steps:
            if text := step.pop("text", None):
                step["content"] = [
                    {"type": "text", "text": content_text(step.get("content") or "") + as_text(text)}
                ]
        return {"status": "completed", **self._interaction, "steps": self._interaction.get("steps") or steps}


class _Ollama(Assembler):
    def __init__(self) -> None:
        self._envelope = _PartialObject()
        self._message = _PartialObject({"role": "assistant"})

    def add(self, event: Json) -> object:
        self._envelope.members |= {name: value for name, value in event.items() if name != "response"}
        self._envelope.extend(event, "response")
        message = as_dict(event.get("message"))
        self._message.extend(message, "content", "thinking")
        if calls := dicts(message.get("tool_calls")):
            self._message.members.setdefault("tool_calls", []).extend(calls)
        self.complete = self.closed = bool(event.get("done"))
        return _without(message, "tool_calls")

    def reply(self) -> Json:
        envelope = self._envelope.whole()
        return envelope | {"message": self._message.whole()} if "message" in envelope else envelope
