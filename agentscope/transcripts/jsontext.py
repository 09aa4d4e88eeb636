"""Parsing JSON that may be hostile, and picking typed values out of it without ever raising."""

import ast
import hashlib
import json
import warnings
from collections.abc import Iterator
from typing import Any

from agentscope.transcripts.limits import MAX_NESTING

Json = dict[str, Any]

DECODER = json.JSONDecoder(strict=False)
_LONGEST_PYTHON_LITERAL = 100_000


def parse_json(text: str | bytes) -> Any:
    """The value that `text` spells, or None if it is not JSON or is nested too deeply."""
    if isinstance(text, bytes):
        text = text.decode("utf-8-sig", "replace")
    try:
        value = DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    could_be_deep = text.count("{") + text.count("[") > MAX_NESTING
    return None if could_be_deep and too_deep(value) else value


def too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, (dict, list)) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def unpacked(value: object) -> Any:
    """`value`, or the object or array that it spells if it is a string of JSON."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        parsed = parse_json(value)
        return value if parsed is None else parsed
    return value


def unpacked_or_python(value: object) -> Any:
    """Like `unpacked`, but also for a dict that Python's `str` has spelled."""
    text = as_text(value)
    if not text.startswith("{'") or len(text) > _LONGEST_PYTHON_LITERAL:
        return unpacked(value)
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_json(to_json(ast.literal_eval(text))) or value
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def digest(*parts: object) -> str:
    """A short name for some content, the same in every run."""
    text = "\0".join(map(str, parts))
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).hexdigest()


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def dicts(value: object) -> list[Json]:
    """The objects in an array."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str | None:
    """An id or a name, which some writers give as a number."""
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        return None
    return str(value)[:500].encode("utf-8", "replace").decode() or None


def as_int(value: object) -> int | None:
    """A whole number of a size that can be stored and summed, however it is spelled."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**40 else None


def first(record: Json, *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = as_dict(value).get(key)
    return value


def strings_in(value: object) -> Iterator[str]:
    """Every string value, at any depth."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, (dict, list)):
            pending.extend(item.values() if isinstance(item, dict) else item)
