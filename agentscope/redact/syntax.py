"""Patterns for quotes, spacing and values, as shells and data formats write them.

An argv comes as one text, with NUL between its arguments. Every repetition in a pattern is bounded or ends
the pattern, so none can backtrack far.
"""

import re
from functools import cache

from agentscope.redact.words import (
    Span,
)

SPACING = r"(?:[ \t\0]|\\\n){1,40}"
# A quote can itself be quoted for an outer shell, or escaped for JSON.
QUOTE = r"""(?:'"'"'|'\\''|\\{0,3}["'])"""
QUOTED = rf"""(?P<quote>{QUOTE})(?P<value>(?:(?!(?P=quote))(?:'"'"'|\\.|[^\n\0\\])){{1,4000}})(?P=quote)"""
WORD = r"""[^\s\0'"`\\;&|<>(){}\[\],]{1,4000}"""


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since most runs need few of them."""
    return re.compile(source, re.ASCII)


def value_at(text: str, start: int, *, whole_argument: bool) -> Span | None:
    """Return the span of the quoted string or word at `start`, or the rest of an argv's argument."""
    if not whole_argument and (quoted := pattern(QUOTED).match(text, start)):
        # In `grep "password=" a; echo "b"`, the quote after `=` ends a string and starts no value.
        is_between = re.search(r"\A[\s,;)|&+]|[;|&]\s.*\s|\s.*[;|&]\s|\$\(|\A`", quoted["value"])
        return None if is_between else quoted.span("value")
    word = pattern(r"[^\0]{1,4000}" if whole_argument else WORD).match(text, start)
    if word is None or word[0].startswith(("-", "=")) or text[word.end() : word.end() + 1] in ("(", "["):
        return None
    return word.span()
