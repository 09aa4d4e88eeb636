"""Parsing JSON that may be hostile, and reading text, numbers and times out of it without raising."""

import ast
import hashlib
import json
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]
DECODER = json.JSONDecoder(strict=False)
_LONGEST_PYTHON_LITERAL = 100_000
MAX_NESTING = 200
TIME_KEYS = ("timestamp", "created_at", "createdAt", "created", "time", "ts")
_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = datetime(2000, 1, 1), datetime(2200, 1, 1)
_LONGEST_SPELLING = 64


def parse_json(text: str | bytes) -> Any:
    """The value of `text`, or None if it is not JSON or is nested too deeply."""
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
    """The object or array in `value` if that is a string of JSON, and otherwise `value` itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        parsed = parse_json(value)
        return value if parsed is None else parsed
    return value


def unpacked_or_python(value: object) -> Any:
    """Like `unpacked`, but also reads a dict that was written with Python's `str`."""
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
    """A short hash of the parts, the same in every run."""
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
    """An id or a name as text, since some writers give a number. None if there is none."""
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        return None
    return str(value)[:500].encode("utf-8", "replace").decode() or None


def as_int(value: object) -> int | None:
    """A whole number that is small enough to store and sum, from a number or a string."""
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
    """The value at a path of keys, or None."""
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


def parse_time(value: object) -> datetime | None:
    """A time in naive UTC, or None if `value` is not plainly one. A time with no zone is taken as UTC."""
    try:
        time = _parse_time(value)
        if time and time.tzinfo:
            time = time.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, ArithmeticError):
        return None
    return time if time and _EARLIEST < time < _LATEST else None


def time_of(record: Json) -> datetime | None:
    """A record's time, under any of the usual keys."""
    return parse_time(first(record, *TIME_KEYS))


def _parse_time(value: object) -> datetime | None:
    match value:
        case bool():
            return None
        case int() | float():
            return _from_number(value)
        case str() if len(value) <= _LONGEST_SPELLING:
            return _from_text(value.strip())
        case [seconds, nanoseconds] | {"seconds": seconds, "nanos": nanoseconds}:
            return _EPOCH + timedelta(0, as_int(seconds) or 0, (as_int(nanoseconds) or 0) // 1000)
        case {"$date": str() | int() as inner}:
            return _parse_time(inner)
    return None


def _from_number(number: float) -> datetime | None:
    """An epoch time in seconds, or milli-, micro- or nanoseconds. Only one unit gives a plausible date."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 0 < number < 10**10 * per_second:
            return _EPOCH + timedelta(microseconds=number * 10**6 // per_second)
    return None


def _from_text(text: str) -> datetime | None:
    if text.isdecimal():
        return _from_number(int(text))
    if text.startswith("/Date("):  # Windows PowerShell's ConvertTo-Json
        return _from_number(int(text[6:19]))
    try:
        return _from_number(float(text))
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _from_prose(text)


def _from_prose(text: str) -> datetime | None:
    from dateutil import parser

    # JavaScript's "GMT+0100 (Central European Time)" is an hour ahead; dateutil reads it as behind.
    text = text.partition(" (")[0].replace("GMT+", "+").replace("GMT-", "-")
    year_first = text[:4].isdecimal()
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        try:
            one = parser.parse(text, default=_EARLIEST)
            other = parser.parse(text, default=datetime(2001, 2, 2), dayfirst=not year_first)
        except parser.UnknownTimezoneWarning:
            return None
    # They differ if part of the date is missing, or if day and month could be either way round.
    return one if one == other else None
