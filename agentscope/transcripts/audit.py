"""Counting the tool calls that no reader understood.

Anything shaped like a tool call in the raw input is compared with the calls that were read. This relies on
no format, so it also catches a call in a new kind of record, block or field.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from agentscope.knowledge import tools as known
from agentscope.transcripts.inline import find_blocks
from agentscope.transcripts.jsontext import Json, as_dict, as_name, as_text, digest, first, to_json, unpacked
from agentscope.transcripts.messages import ToolCall

_CALL_KEYS = frozenset((*known.TOOL_KEYS, *known.ARGUMENT_KEYS, "name", "function", "command", "cmd"))
_CONTAINERS = (dict, list)


class _Kind(NamedTuple):
    """What the words of a record's type say about it."""

    is_call: bool
    is_result: bool
    was_never_made: bool
    runs_commands: bool


class CallAudit:
    """Matches the calls seen with the calls read, by id or else by arguments, so that none counts twice."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._unread: dict[str, set[str]] = {}
        self._in_broken_text = 0

    @property
    def lost(self) -> int:
        """How many calls were seen and not read."""
        return self._in_broken_text + sum(map(self._read.isdisjoint, self._unread.values()))

    def note_read(self, calls: Iterable[ToolCall]) -> None:
        for call in calls:
            contents = _contents(call.arguments)
            self._read.update((call.name, *contents, *([call.id] if call.id else map(_without_id, contents))))

    def note_understood(self, record: Json) -> None:
        """Mark a raw call as read, where its step does not keep its id or it should give no step."""
        self._read.update(_ids(record, *known.CALL_ID_KEYS, "id"))

    def search_text(self, text: str, *, kept: str = "") -> None:
        """Count the calls in `text`, which is not JSON, beyond those in the part that was `kept`."""
        found, read = (sum(1 for _ in re.finditer(known.CALL_IN_TEXT, one)) for one in (text, kept))
        self._in_broken_text += max(found - read, 0)

    def search_reply(self, text: str) -> None:
        """Note the calls that a reply spells out as `<tool_call>` text. Quoted code is only an example."""
        if any(tag in text for tag in known.CALL_TAGS):
            prose = "".join(re.split(r"```+|`(?=<)|(?<=>)`", text)[::2])
            for block in find_blocks(prose):
                if block.syntax in (*known.CALL_TAGS, "{") and block.certain:
                    self.search({"tool_call": {"name": block.call.name, "arguments": block.call.arguments}})

    def search(self, value: object, *, in_strings: bool = False) -> None:
        """Note the calls in a JSON value. Arguments and results can hold anything, and are not searched.

        JSON in a string is searched where its key says that it is a call, or everywhere with `in_strings`.
        """
        pending: list[tuple[object, bool]] = [(value, False)]
        while pending:
            item, is_labelled = pending.pop()
            if isinstance(item, list):
                children = map(unpacked, item) if in_strings or is_labelled else item
                pending += [(child, is_labelled) for child in children if isinstance(child, _CONTAINERS)]
            elif isinstance(item, dict):
                if keys := item.keys() if in_strings else item.keys() & known.CALL_HOLDERS:
                    item = item | {key: unpacked(item[key]) for key in keys}
                pending += self._search_object(item, is_labelled=is_labelled)

    def _has_read(self, call: Json) -> bool:
        """Whether a call was read, judged by its id alone, which avoids hashing its arguments."""
        return as_name(first(call, *known.CALL_ID_KEYS, "id")) in self._read

    def _search_object(self, item: Json, *, is_labelled: bool) -> list[tuple[object, bool]]:
        """Note `item` if it is a call, or return its members, each with whether it is labelled a call."""
        members = [key for key, child in item.items() if isinstance(child, _CONTAINERS)]
        has_call_key = not _CALL_KEYS.isdisjoint(item)
        if not members and not has_call_key:
            return []
        kind = _kind(as_text(first(item, *known.KIND_KEYS))[:80])
        if kind.was_never_made:
            return []
        is_result = kind.is_result or item.get("role") == "tool"
        is_labelled = (is_labelled or kind.is_call) and not is_result
        if has_call_key and is_labelled and self._has_read(item):
            return []
        if has_call_key and (
            names := _names_of_call(item, kind, is_labelled=is_labelled, is_result=is_result)
        ):
            if self._read.isdisjoint(names):
                self._unread[names[0]] = set(names)
            return []
        return [
            (
                _first_choice(item[key]) if key in ("choices", "candidates") else item[key],
                key in known.CALL_HOLDERS or (is_labelled and key in ("data", "payload")),
            )
            for key in members
            if not is_result and key not in known.RESULT_HOLDERS
        ]


def _names_of_call(record: Json, kind: _Kind, *, is_labelled: bool, is_result: bool) -> list[str]:
    """The ids or contents that `record` would be known by. Empty if it is not shaped like a call."""
    fields = record | as_dict(first(record, "function", "invocation"))
    tool = as_text(first(fields, *known.TOOL_KEYS))
    name = tool or as_text(fields.get("name"))
    arguments = unpacked(first(fields, *known.ARGUMENT_KEYS))
    command = first(fields, "command", "cmd")
    call_ids = _ids(record, *known.CALL_ID_KEYS)
    inner = as_dict(arguments)
    if ("properties" in inner and "type" in inner) or ("parameters" in fields and "required" in inner):
        return []  # A tool's definition.
    acts = bool(command or first(inner, *known.ACTING_KEYS))
    is_call = (
        is_labelled
        or (tool and (arguments or command or (call_ids and not is_result)))
        or (call_ids and inner and not is_result)
        or (name and arguments and (call_ids or first(inner, *known.ACTING_KEYS)))
        or (name and inner and first(fields, "arguments", "args"))
        or (acts and kind.runs_commands)
    )
    if not is_call:
        return []
    # A plain `id` may be the record's own, and the record a mere echo of a call that was read.
    own_id = _ids(record, "id")
    if call_ids or (own_id and is_labelled):
        return [*(call_ids or own_id), *map(_without_id, _contents(arguments))]
    return own_id + (_contents(arguments or command) or ([name] if is_labelled and name else []))


def _ids(record: Json, *keys: str) -> list[str]:
    return [name for key in keys if (name := as_name(record.get(key)))]


def _contents(arguments: object) -> list[str]:
    command = first(as_dict(arguments), "command", "cmd")
    return [digest(to_json(part)) for part in (arguments, command) if part]


def _without_id(content: str) -> str:
    """The name of a call that has no id. It matches any call with the same arguments."""
    return f"no id {content}"


def _first_choice(choices: object) -> object:
    """The first of a model's choices. If the agent acts on another, its next request shows that one."""
    return choices[:1] if isinstance(choices, list) else choices


@lru_cache(maxsize=1024)
def _kind(name: str) -> _Kind:
    """Classify a record's type by its words, and by pairs of them: `serverToolUse` has `tooluse`."""
    parts = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
    words = {*parts, *map(str.__add__, parts, parts[1:])}
    return _Kind(
        is_call=bool(words & known.CALL_KINDS and not words & known.MODEL_CALL_KINDS),
        is_result=bool(words & known.RESULT_KINDS),
        was_never_made=bool(words & known.UNMADE_CALL_KINDS),
        runs_commands=bool(words & known.COMMAND_KINDS) and "hook" not in words,
    )
