"""Scripts, and choosing the turn that answers a request.

The choice rests on the history in the request alone, so that retries, side requests and parallel
conversations never use up a turn.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

_SHELL = "<shell>"
_SHELL_TOOLS = ("bash", "shell", "exec_command", "shell_command", "run_shell_command", "execute_bash")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json | str = field(default_factory=dict)
    """A string is the raw input of one of the Responses API's custom tools."""


def shell(command: str, **more_arguments: Any) -> Call:
    """A call to whichever shell tool the agent offers."""
    return Call(_SHELL, {"command": command, **more_arguments})


@dataclass(frozen=True)
class Turn:
    say: str = ""
    calls: Sequence[Call] = ()
    errors: Sequence[int] = ()
    """HTTP statuses to fail with, once each, before this turn is given."""
    delay: float = 0


@dataclass(frozen=True)
class Conversation:
    turns: Sequence[Turn]
    when: str = ""
    """Words from the opening user messages."""


@dataclass(frozen=True)
class Prompt:
    """What a script needs to know of a request, in any API."""

    messages: list[tuple[str, str, bool]]
    """The role (`user`, `assistant` or another), the text, and whether it calls tools."""
    tools: dict[str, Json]
    """The schema of each tool's arguments."""
    reply_schema: Json | None = None
    earlier_turns: int = 0
    """Turns that the request refers to instead of repeating them."""


class Script:
    """The main conversation's turns, and others (such as sub-agents') that their opening words select."""

    def __init__(self, turns: Sequence[Turn], others: Sequence[Conversation] = ()) -> None:
        self.turns = turns
        self._conversations = [*others, Conversation(turns)]

    def answer(self, prompt: Prompt) -> tuple[int, Turn]:
        """The number of the turn that comes next, and that turn with its shell calls made concrete."""
        turns = self._conversation(prompt).turns
        position = prompt.earlier_turns + _turns_taken(prompt, turns)
        if prompt.reply_schema is not None and not prompt.tools:
            return position, Turn(json.dumps(_instance(prompt.reply_schema)))
        if not prompt.tools and any(turn.calls for turn in turns):
            return position, Turn("Scripted reply")
        if position >= len(turns):
            return position, Turn("The script has ended.")
        turn = turns[position]
        calls = [_concrete(call, prompt.tools) for call in turn.calls]
        return position, Turn(turn.say, calls, turn.errors, turn.delay)

    def _conversation(self, prompt: Prompt) -> Conversation:
        opening = ""
        for role, text, _ in prompt.messages:
            if role == "assistant":
                break
            opening += text if role == "user" else ""
        return next(conversation for conversation in self._conversations if conversation.when in opening)


def load_script(document: Json | list[Json]) -> Script:
    """Read `[TURN...]` or `{"turns": [TURN...], "conversations": [{"when": TEXT, "turns": [TURN...]}]}`.

    A turn has any of `say`, `run` (shell commands), `calls` (each with `tool` and `arguments`), `errors`
    and `delay`.
    """
    if isinstance(document, list):
        document = {"turns": document}
    others = [
        Conversation([_load_turn(turn) for turn in other["turns"]], other["when"])
        for other in document.get("conversations", [])
    ]
    return Script([_load_turn(turn) for turn in document.get("turns", [])], others)


def _load_turn(turn: Json) -> Turn:
    settings = dict(turn)
    commands = settings.pop("run", [])
    calls = [shell(command) for command in ([commands] if isinstance(commands, str) else commands)]
    calls += [Call(**call) for call in settings.pop("calls", [])]
    return Turn(calls=calls, **settings)


def _turns_taken(prompt: Prompt, turns: Sequence[Turn]) -> int:
    """Agents split one reply into several messages, and make up replies of their own."""
    openings = [turn.say.strip()[:20] for turn in turns if turn.say.strip()]
    taken, counted = 0, False
    for role, text, calls_tools in prompt.messages:
        if role != "assistant":
            counted = False
        elif not counted and (calls_tools or any(opening in text for opening in openings)):
            taken, counted = taken + 1, True
    return taken


def _concrete(call: Call, tools: dict[str, Json]) -> Call:
    if call.tool != _SHELL or isinstance(call.arguments, str):
        return call
    name = next((name for name in tools if name.lower() in _SHELL_TOOLS), "shell")
    properties = tools.get(name, {}).get("properties", {})
    arguments = dict(call.arguments)
    if "cmd" in properties:
        arguments["cmd"] = arguments.pop("command")
    elif properties.get("command", {}).get("type") == "array":
        arguments["command"] = ["bash", "-c", arguments["command"]]
    return Call(name, arguments)


def _instance(schema: Json) -> Any:
    """The simplest value that fits a JSON schema."""
    if "enum" in schema:
        return schema["enum"][0]
    kind = str(schema.get("type", "object")).lower()
    if kind == "object":
        return {name: _instance(member) for name, member in schema.get("properties", {}).items()}
    return {"array": [], "boolean": False, "integer": 1, "number": 1}.get(kind, "Scripted reply")
