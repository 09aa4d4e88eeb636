"""Reading a time, however it is spelled."""

import warnings
from datetime import UTC, datetime, timedelta

from agentscope.transcripts.jsontext import Json, as_int, first

TIME_KEYS = ("timestamp", "created_at", "createdAt", "created", "time", "ts")

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = datetime(2000, 1, 1), datetime(2200, 1, 1)
_LONGEST_SPELLING = 64


def parse_time(value: object) -> datetime | None:
    """Naive UTC, or None for what is not plainly a time. A time with no zone is taken as UTC."""
    try:
        time = _parse(value)
        if time and time.tzinfo:
            time = time.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, ArithmeticError):
        return None
    return time if time and _EARLIEST < time < _LATEST else None


def time_of(record: Json) -> datetime | None:
    """The time on a record of no particular format."""
    return parse_time(first(record, *TIME_KEYS))


def _parse(value: object) -> datetime | None:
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
            return _parse(inner)
    return None


def _from_number(number: float) -> datetime | None:
    """Seconds, milliseconds, microseconds or nanoseconds: only one of them gives a date in our era."""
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
