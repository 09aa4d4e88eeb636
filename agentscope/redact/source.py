"""Finding the secrets in source code and other ordinary files.

Files are far larger than commands, so context is examined only around the lines that could hold a secret.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from ahocorasick_rs import AhoCorasick

from agentscope.redact.context import secrets_in_context
from agentscope.redact.issued import issued_tokens, prefix_length, private_keys
from agentscope.redact.known import fold
from agentscope.redact.words import Span, is_generated, is_random, name_kind

_WORD = re.compile(r"[A-Za-z0-9]{8,}")
_DIGIT_AND_LETTER = re.compile(r"(?!0[xX][0-9a-fA-F]+\Z).*?(?:\d[A-Za-z]|[A-Za-z]\d)")
_TWO_CAPITALS = re.compile(r"[a-z][A-Z]{2}")
# Near these, a secret may be made of ordinary words, or be cut up by punctuation.
_HINTS = [
    "passw",
    "passp",
    "pwd",
    "senha",
    "secret",
    "api_key",
    "apikey",
    "token=",
    "token:",
    "bearer ",
    "://",
]
# A name can stand on the lines before its value.
_CONTEXT = 200
_SHORTEST_PASSPHRASE = 12


def suspect_spans(text: str) -> list[Span]:
    """Return the parts of a file that could hold a secret, in order and apart, as whole lines."""
    lowered = fold(text)
    if "kind: secret" in lowered or '"kind": "secret"' in lowered:
        return [(0, len(text))]
    words = [fold(word) for word in set(_WORD.findall(text)) if _may_be_generated(word)]
    found = AhoCorasick([*_HINTS, *words]).find_matches_as_indexes(lowered)
    spans: list[Span] = []
    # The first line may hold the titles of columns.
    for start in [0, *(start for _, start, _ in found)] if found else ():
        if spans and start < spans[-1][1]:
            continue
        done = spans[-1][1] if spans else 0
        first = max(text.rfind("\n", done, max(start - _CONTEXT, done)) + 1, done)
        end = text.find("\n", start) + 1 or len(text)
        spans.append((spans.pop()[0] if spans and first == done else first, end))
    return spans


def secrets_in_source(text: str, suspects: list[Span]) -> Iterator[Span]:
    """Yield the span of each secret. `suspects` is `suspect_spans(text)`."""
    if "PRIVATE KEY" in text or "LS0tLS1CRUdJTi" in text:
        yield from private_keys(text)
    yield from issued_tokens(text)
    excerpt = "".join(text[start:end] for start, end in suspects)
    offsets = [0, *accumulate(end - start for start, end in suspects)]
    for start, end in secrets_in_context(excerpt, fold(excerpt)):
        if _is_credible(value := excerpt[start:end], excerpt[max(start - 3, 0) : start]):
            part = bisect_right(offsets, start) - 1
            shift = suspects[part][0] - offsets[part]
            yield start + shift + prefix_length(value), end + shift


def _may_be_generated(word: str) -> bool:
    return bool(_DIGIT_AND_LETTER.match(word) or (_TWO_CAPITALS.search(word) and is_random(word)))


def _is_credible(value: str, before: str) -> bool:
    """Whether a value is unlike the names, numbers and sample passwords that code is full of."""
    is_name = value.replace("_", "").isalpha() and not re.search(r"""["'`=:]""", before)
    if is_name or re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", value):
        return False
    return is_generated(value) or (len(value) >= _SHORTEST_PASSPHRASE and not name_kind(value))
