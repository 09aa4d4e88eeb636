"""Escaping recorded text for CI logs, JSON, CSV and Markdown, where `text.escape` is not enough."""

import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite

from agentscope.text import INLINE_COMMAND, decode, escape, for_log

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")

_FORMULA_STARTS = ("=", "+", "-", "@")
_CODE_OR_WORD = re.compile(r"(?<!\S)`([^`]+)`|\S+")
_PLAIN_WORD = re.compile(r"[^\W_]+(?:[-'\u2019,][^\W_]+|\.\d+[a-z]*)*")
_OPENERS = "(\"'“"
_CLOSERS = ")\"'”.,;:!?…%"


def escape_json(encoded: str) -> str:
    """The same JSON, in printable ASCII with no CI commands. A parser gets the original text back."""
    if not encoded.isascii() or "\x7f" in encoded:
        encoded = _BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], encoded)
    return INLINE_COMMAND.sub(r"\\u0023", encoded) if "##" in encoded else encoded


def dump_json(value: object, *, indent: int | None = None) -> str:
    return escape_json(json.dumps(plain(value), indent=indent))


def plain(value: object) -> object:
    """`value` in JSON's own types. Times are ISO 8601 in UTC, and durations are seconds."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if isfinite(value) else None
        case dict():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case datetime():
            return value.isoformat(timespec="microseconds") + ("" if value.tzinfo else "Z")
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case bytes():
            return decode(value)
    return str(value)


def csv_text(text: str) -> str:
    """Escape a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    cell = for_log(escape(text, multiline=True))
    return "'" + cell if cell.startswith("\t") or cell.lstrip().startswith(_FORMULA_STARTS) else cell


def markdown_code(text: str) -> str:
    """`text` as a code span, in which Markdown, HTML, links and @mentions have no effect."""
    text = INLINE_COMMAND.sub(r"\\x23", escape(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 or not text.strip() else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_prose(text: str) -> str:
    """Keep ordinary words, and put all else in code spans: backslashes do not stop GitHub's linking."""
    text, written, done = escape(text), "", 0
    for match in _CODE_OR_WORD.finditer(text):
        piece = markdown_code(match[1]) if match[1] else _markdown_word(match[0])
        # Two code spans that touch would run their backticks together.
        written += f" {piece}" if match.start() > done or (written and piece[0] == "`") else piece
        done = match.end()
    return written


def _markdown_word(word: str) -> str:
    opened = word.lstrip(_OPENERS)
    core = opened.rstrip(_CLOSERS)
    if not core or _PLAIN_WORD.fullmatch(core):
        return word
    return word[: len(word) - len(opened)] + markdown_code(core) + opened[len(core) :]
