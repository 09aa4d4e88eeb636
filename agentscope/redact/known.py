"""Finding values that are known to be secrets, however they are encoded or cut. They stay in memory."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from ahocorasick_rs import AhoCorasick
from rapidfuzz.distance import Postfix, Prefix

from agentscope.redact.words import PLACEHOLDER, Span, is_generated, is_random

# A spelling is indexed by its substrings of this length, and a match is then extended both ways.
_ANCHOR = 8
_LONGEST_WITH_EVERY_ANCHOR = 64
# Past this many anchors, a value is indexed by its start alone.
_MAX_ANCHORS = 500_000
_MAX_PER_ANCHOR = 32


class _Spelling(NamedTuple):
    text: str
    folded: str
    is_encoded: bool
    is_word: bool
    """Whether it could be part of an ordinary word, and so matches only where it stands alone."""


def fold(text: str) -> str:
    """Return `text` in lower case and with the same length, so that a secret in a host name matches too."""
    return text.replace("İ", "I").lower()


class KnownValues:
    def __init__(self) -> None:
        self._values: set[str] = set()
        self._anchors: dict[str, list[tuple[_Spelling, int]]] = {}
        self._unindexed: list[str] = []
        self._indexes: list[tuple[list[str], AhoCorasick]] = []

    def __len__(self) -> int:
        return len(self._values)

    def add(self, value: str) -> None:
        if value in self._values:
            return
        self._values.add(value)
        is_word = len(value) < _ANCHOR or (len(value) < 16 and not is_generated(value))
        for text in _escaped(value):
            step = 1 if text == value and len(text) <= _LONGEST_WITH_EVERY_ANCHOR else _ANCHOR
            self._index(_Spelling(text, fold(text), False, is_word), step)
        for text in _encoded(value.encode()):
            self._index(_Spelling(text, fold(text), True, False), _ANCHOR)

    def find(self, text: str, folded: str, *, inside_words: bool = False) -> Iterator[Span]:
        """Yield the span of each known value in `text`, whole or in part. `folded` is `fold(text)`."""
        reached: dict[tuple[int, int], int] = {}
        for start, anchor in self._matches(folded):
            for spelling, offset in self._anchors[anchor]:
                origin = start - offset
                if reached.get((id(spelling), origin), -1) > start:
                    continue
                first, last = _extend(folded, start, spelling.folded, offset)
                reached[id(spelling), origin] = origin + last
                if last - first < len(spelling.text):
                    # After a redacted start, the rest of a passphrase is hidden even if it is plain words.
                    is_rest = last == len(spelling.text) and text.endswith(PLACEHOLDER, 0, origin + first)
                    if is_rest or _reveals_secret(spelling, spelling.text[first:last]):
                        yield origin + first, origin + last
                elif inside_words or not spelling.is_word or _stands_alone(text, origin, origin + last):
                    yield origin, origin + last

    def _index(self, spelling: _Spelling, step: int) -> None:
        last = max(len(spelling.text) - _ANCHOR, 0)
        for offset in {*range(0, last, step), last} if len(self._anchors) < _MAX_ANCHORS else {0}:
            anchor = spelling.folded[offset : offset + _ANCHOR]
            if anchor not in self._anchors:
                self._anchors[anchor] = []
                self._unindexed.append(anchor)
            if len(self._anchors[anchor]) < _MAX_PER_ANCHOR:
                self._anchors[anchor].append((spelling, offset))

    def _matches(self, folded: str) -> Iterator[tuple[int, str]]:
        if anchors := self._unindexed:
            # An automaton cannot be added to. Merging those of like size keeps the total work near linear.
            while self._indexes and len(self._indexes[-1][0]) <= 2 * len(anchors):
                anchors += self._indexes.pop()[0]
            self._indexes.append((anchors, AhoCorasick(anchors, store_patterns=False)))
            self._unindexed = []
        for anchors, automaton in self._indexes:
            for number, start, _ in automaton.find_matches_as_indexes(folded, overlapping=True):
                yield start, anchors[number]


def _escaped(value: str) -> set[str]:
    """Return the ways in which JSON, URLs, HTML and shells spell `value`."""
    in_json = json.dumps(value)[1:-1]
    return {
        value,
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(in_json)[1:-1],
        quote(value),
        quote(value, safe=""),
        quote_plus(value),
        html.escape(value),
        value.replace(" ", "\0"),  # split into arguments
        re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", value),
        value.replace("'", "'\\''"),
        value.replace("'", "'\"'\"'"),
    }


def _encoded(value: bytes) -> set[str]:
    """Return `value` in hex, reversed, and in base64 at three alignments, without the ambiguous ends."""
    found = {value.hex(), value.decode()[::-1]}
    for shift in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            encoded = encode(bytes(shift) + value).decode()
            found.add(encoded[(0, 2, 3)[shift] : (shift + len(value)) * 4 // 3])
    return {text for text in found if len(text) >= _ANCHOR}


def _extend(text: str, start: int, spelling: str, offset: int) -> Span:
    """Return the part of `spelling` that matches `text`, when its `offset` is aligned with `start`."""
    behind = text[max(start - offset, 0) : start]
    ahead = text[start : start + len(spelling) - offset]
    first = offset - Postfix.similarity(behind, spelling[:offset])
    return first, offset + Prefix.similarity(ahead, spelling[offset:])


def _reveals_secret(spelling: _Spelling, part: str) -> bool:
    """Whether a part of a secret must be hidden. `myproject` of `myproject-7fK2x9Qa` need not."""
    if spelling.is_encoded:
        return len(part) >= 20
    is_most = len(part) >= 12 and 2 * len(part) >= len(spelling.text)
    is_mixed = bool(re.search(r"\d[A-Za-z]|[a-z][A-Z]{2}|[!#$%^&*]", part))
    return is_random(part) or (is_most and part.isalnum()) or (is_mixed and is_random(spelling.text))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a span is a whole word. An escape such as `%20`, or an option such as `-p`, may precede it."""
    before = text[max(start - 3, 0) : start]
    is_apart = not before[-1:].isalnum() or re.search(r"\\[nrt]\Z|%\w\w\Z|(?<!\w)-\w\Z", before)
    return bool(is_apart) and not text[end : end + 1].isalnum()
