"""A file's bytes as JSON records, whatever its encoding and layout."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jiter
import rapidjson

from agentscope.transcripts.buffer import CUT_SHORT, StepBuffer
from agentscope.transcripts.jsontext import DECODER, Json, as_dict, parse_json, to_json, too_deep, unpacked
from agentscope.transcripts.limits import MAX_LINE_CHARACTERS, MAX_NESTING

# Each failed attempt at a value of many lines costs a pass over the text.
_MOST_FAILED_DOCUMENTS = 20
_VALUE_START = r"[^\s\ufeff\x00\x1a\x1e,]"
# Comments, and the fence around text that was copied from a chat or a page.
_REMARKS = ("#", "//", "```")
_TOO_DEEP = f"nested more than {MAX_NESTING} deep"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    invalid = error.object[error.start : error.end]
    return invalid.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error("windows-1252", _as_windows_1252)


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. Bytes that are not valid UTF-8 are taken as Windows-1252."""
    return data.decode(json.detect_encoding(data), "windows-1252")


def split_records(text: str, ledger: StepBuffer) -> Iterator[Json]:
    """The objects in one document, in an array, or one after another. A message list is `{"messages": …}`."""
    for value in _Splitter(text, ledger).values():
        if _is_message_list(value):
            yield {"messages": value}
            continue
        for item in value if isinstance(value, list) else [value]:
            if _is_message_list(item):
                yield {"messages": item}
            elif isinstance(item, dict):
                yield item
            else:
                ledger.skip("record", "not a JSON object")
                ledger.audit.search(unpacked(item))


def _is_message_list(value: object) -> bool:
    return isinstance(value, list) and any("role" in as_dict(item) for item in value[:3])


class _Splitter:
    def __init__(self, text: str, ledger: StepBuffer) -> None:
        self._text = text
        self._ledger = ledger
        self._failures = 0
        self._found_any = False

    def values(self) -> Iterator[Any]:
        text, position, value_start = self._text, 0, re.compile(_VALUE_START)
        line_end = -1
        while found := value_start.search(text, position):
            start = found.start()
            starts_line = start > line_end
            if starts_line:
                line_end = text.find("\n", start) % (len(text) + 1)
            if line_end - start > MAX_LINE_CHARACTERS:
                value, position = self._skip(
                    "line", f"over {MAX_LINE_CHARACTERS:,} characters", start, line_end
                )
            elif text[start] not in "{[":
                value, position = self._skip("line", "not JSON", start, line_end)
            elif starts_line and (value := _parse_line(text[start:line_end])) is not None:
                position = line_end
            else:
                value, position = self._document(start, line_end)
            if value is not None:
                self._found_any = True
                yield value

    def _skip(self, noun: str, reason: str, start: int, end: int) -> tuple[None, int]:
        if not self._text.startswith(_REMARKS, start) or "{" in self._text[start:end]:
            self._ledger.skip(noun, reason)
        self._ledger.audit.search_text(self._text[start:end])
        return None, end

    def _document(self, start: int, line_end: int) -> tuple[Any, int]:
        """A value that does not have a line to itself, and where it ends."""
        if self._failures < _MOST_FAILED_DOCUMENTS:
            try:
                value, end = DECODER.raw_decode(self._text, start)
                return self._skip("record", _TOO_DEEP, start, end) if too_deep(value) else (value, end)
            except RecursionError:
                self._failures += 1
                return self._skip("record", _TOO_DEEP, start, line_end)
            except ValueError:
                self._failures += 1
        if self._failures == 1 and not self._found_any and (value := self._repaired(start, line_end)):
            return value, len(self._text)
        is_last = not re.compile(r"\S").search(self._text, line_end)
        return self._skip("line", CUT_SHORT if is_last else "not JSON", start, line_end)

    def _repaired(self, start: int, line_end: int) -> Any:
        """A whole-file document with comments or trailing commas, or the complete part of one cut short."""
        if re.match(r"\s*[{\[]", self._text[line_end : line_end + 100]) and line_end - start > 3:
            return None  # Only the first of many lines is broken.
        text = self._text[start:]
        if (value := _parse_lenient(text)) is None and (value := _complete_part(text)):
            self._ledger.skip("record", CUT_SHORT)
            self._ledger.audit.search_text(text, kept=to_json(value))
        return value


def _parse_line(line: str) -> Any:
    value = parse_json(line)
    return _parse_lenient(line) if value is None else value


def _parse_lenient(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
        return None if too_deep(value) else value
    return None


def _complete_part(text: str) -> Any:
    """A document that is cut short, without the element that the cut fell in."""
    text = text.rstrip().removesuffix(",")
    # If the cut fell between two elements, the added `null` is the one that is dropped.
    for ending in (",null", ""):
        with suppress(ValueError):
            value = jiter.from_json((text + ending).encode(), partial_mode="trailing-strings")
            _drop_last_element(value)
            return value
    return None


def _drop_last_element(value: Any) -> None:
    """From the outermost open array that has another element, or else from the document itself."""
    inner = value
    while inner and isinstance(inner, (dict, list)):
        if isinstance(inner, list) and len(inner) > 1:
            inner.pop()
            return
        inner = inner[-1] if isinstance(inner, list) else next(reversed(inner.values()))
    if isinstance(value, list):
        value.clear()
    elif value:
        value.popitem()
