"""A file's bytes as JSON records, whatever its encoding and layout."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from agentscope.transcripts.jsontext import DECODER, Json, as_dict, parse_json, too_deep
from agentscope.transcripts.ledger import CUT_SHORT, Ledger
from agentscope.transcripts.limits import MAX_LINE_CHARACTERS, MAX_NESTING

# Each failed attempt at a value of many lines costs a pass over the text.
_MOST_FAILED_DOCUMENTS = 20
_VALUE_START = r"[^\s\ufeff\x00\x1a\x1e,]"
_TOKEN = r'"(?>(?:[^"\\]++|\\.)*)"?|[\[\]{}]'
_LENIENT_TOKEN = r'("(?>(?:[^"\\]++|\\.)*)"?)|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)|,(?=\s*+[\]}])'


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 that `data` is in, with or without a byte-order mark."""
    encoding = json.detect_encoding(data[:4])
    return None if encoding.startswith("utf-8") else encoding


def decode_text(data: bytes) -> str:
    if encoding := wide_encoding(data):
        return data.decode(encoding, "replace")
    try:
        # Not final: the file may be cut in the middle of a character.
        return codecs.utf_8_decode(data, "strict", False)[0]
    except UnicodeDecodeError:
        text = data.decode("utf-8", "replace")
    is_damaged_utf8 = re.search(r"[^\x00-\x7f\ufffd]", text)
    return text if is_damaged_utf8 else data.decode("cp1252", "replace")


def split_records(text: str, ledger: Ledger) -> Iterator[Json]:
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


def _is_message_list(value: object) -> bool:
    return isinstance(value, list) and any("role" in as_dict(item) for item in value[:3])


class _Splitter:
    def __init__(self, text: str, ledger: Ledger) -> None:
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
                self._ledger.skip("line", f"over {MAX_LINE_CHARACTERS:,} characters")
                value, position = None, line_end
            elif text[start] not in "{[":
                self._ledger.skip("line", "not JSON")
                value, position = None, line_end
            elif starts_line and (value := _parse_line(text[start:line_end])) is not None:
                position = line_end
            else:
                value, position = self._document(start, line_end)
            if value is not None:
                self._found_any = True
                yield value

    def _document(self, start: int, line_end: int) -> tuple[Any, int]:
        """A value that does not have a line to itself, and where it ends."""
        if self._failures < _MOST_FAILED_DOCUMENTS:
            try:
                value, end = DECODER.raw_decode(self._text, start)
                if not too_deep(value):
                    return value, end
                self._ledger.skip("record", f"nested more than {MAX_NESTING} deep")
                return None, end
            except RecursionError:
                self._failures += 1
                self._ledger.skip("record", f"nested more than {MAX_NESTING} deep")
                return None, line_end
            except ValueError:
                self._failures += 1
        if self._failures == 1 and not self._found_any and (value := self._repaired(start, line_end)):
            return value, len(self._text)
        is_last = not re.compile(r"\S").search(self._text, line_end)
        self._ledger.skip("line", CUT_SHORT if is_last else "not JSON")
        return None, line_end

    def _repaired(self, start: int, line_end: int) -> Any:
        """A whole-file document with comments or trailing commas, or the complete part of one cut short."""
        if re.match(r"\s*[{\[]", self._text[line_end : line_end + 100]) and line_end - start > 3:
            return None  # Only the first of many lines is broken.
        text = _strict(self._text[start:])
        if (value := parse_json(text)) is not None:
            return value
        if (value := parse_json(_complete_part(text))) is not None:
            self._ledger.skip("record", CUT_SHORT)
        return value


def _parse_line(line: str) -> Any:
    value = parse_json(line)
    return parse_json(_strict(line)) if value is None and re.search(r",\s*+[\]}]\s*+\Z", line) else value


def _strict(text: str) -> str:
    """Without comments and trailing commas."""
    return re.sub(_LENIENT_TOKEN, lambda token: token[1] or "", text)


def _complete_part(text: str) -> str:
    """Cut after the last complete element of the outermost array that has one, and close what is open."""
    closers: list[str] = []
    last_ends: list[int] = []
    for token in re.finditer(_TOKEN, text):
        if token[0] in ("{", "["):
            if len(closers) == MAX_NESTING:
                return ""
            closers.append("}" if token[0] == "{" else "]")
            last_ends.append(0)
        elif token[0] in ("}", "]"):
            closers.pop()
            last_ends.pop()
            if not closers:
                return ""
            last_ends[-1] = token.end()
    depths = [depth for depth, end in enumerate(last_ends) if end]
    if not depths:
        return ""
    depth = next((depth for depth in depths if closers[depth] == "]"), depths[0])
    return text[: last_ends[depth]] + "".join(reversed(closers[: depth + 1]))
