"""Finding secrets by their shape: tokens with an issuer's prefix, and private keys."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from agentscope.knowledge import tokens
from agentscope.redact.words import PLACEHOLDER, Span, is_hex, is_opaque, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_BODIES = {prefix: re.compile(shape.body) for shape in tokens.TOKEN_SHAPES for prefix in shape.prefixes}
_PREFIX = re.compile("|".join(map(re.escape, _BODIES)))
_TOKEN_CORE = re.compile(r"[A-Za-z0-9]{12}")
_LONG_WORD = re.compile(r"[\w-]{24,}", re.ASCII)
_LONG_HEX = re.compile(r"[0-9a-f]{32}")

_LINE_END = r"""(?=[ \t]*(?:[\r\n\0"'$]|\\+[rn]|\Z| -----END| [A-Za-z0-9+/]{16}))"""
_PEM_PART = re.compile(
    r"-----(?P<edge>BEGIN|END) (?P<label>[A-Z0-9 ]{1,40})-----"
    rf"|(?<![A-Za-z0-9+/])(?P<line>[A-Za-z0-9+/]{{16,}}={{0,2}}){_LINE_END}"
)
# OpenSSL's and OpenSSH's widths, and each with the `+` of a diff.
_PEM_WIDTHS = (64, 65, 70, 71)
_LONGEST_LINE_PREFIX = 300
# A key file in base64: `-----BEGIN `, `PRIVATE KEY` in each of its three alignments, and wrapped lines.
_ENCODED_KEY = re.compile(
    r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,16}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[A-Za-z0-9+/=]*"
    r"(?:(?<=[A-Za-z0-9+/]{60})\r?\n[A-Za-z0-9+/=]+)*"
)


def issued_tokens(text: str) -> Iterator[Span]:
    """Yield the span of each token's body, after its issuer's prefix."""
    done = 0
    for prefix in _PREFIX.finditer(text):
        # `risk-...` is a word and `sk-learn-intro-2024` a name. Escapes such as \n end in a letter.
        before = text[max(prefix.start() - 3, 0) : prefix.start()]
        in_word = before[-1:].isalnum() and not re.search(r"\\[nrt]\Z|%\w\w\Z|-\w\Z", before)
        if prefix.start() >= done and not in_word and (body := _BODIES[prefix[0]].match(text, prefix.end())):
            done = body.end()
            if _TOKEN_CORE.search(body[0]):
                yield body.span()


def prefix_length(secret: str) -> int:
    """Return the length of the secret's issuer prefix, which stays readable."""
    prefix = _PREFIX.match(secret)
    return prefix.end() if prefix and len(secret) - prefix.end() >= 12 else 0


def private_keys(text: str) -> Iterator[Span]:
    """Yield each line of a private key, even behind a line prefix or without BEGIN and END lines."""
    if text.islower():  # a key and its label have capitals, and most command lines have none
        return
    if "LS0tLS1CRUdJTi" in text:
        yield from (match.span() for match in _ENCODED_KEY.finditer(text))
    label, done = "", 0
    for match in _PEM_PART.finditer(text):
        if match.start() - done > _LONGEST_LINE_PREFIX:
            label = ""
        if line := match["line"]:
            ahead = text[match.end() : match.end() + _LONGEST_LINE_PREFIX]
            in_key = "PRIVATE" in label or re.search(r"-----END [A-Z0-9 ]*PRIVATE", ahead)
            is_hash = is_hex(line) or re.search(
                r"sha\d+[-:=]\Z", text[max(match.start() - 8, 0) : match.start()]
            )
            may_be_key = not label and len(line) in _PEM_WIDTHS and not is_hash and _is_base64(line)
            if may_be_key or (in_key and not line.endswith(PLACEHOLDER) and (label or is_random(line))):
                is_escape = text[match.start() - 1 : match.start()] == "\\"
                yield match.start() + (is_escape or len(line) in (65, 71)), match.end()
        else:
            if match["edge"] == "END" and "PRIVATE" in match["label"]:
                yield from _short_last_line(
                    text, max(done, match.start() - _LONGEST_LINE_PREFIX), match.start()
                )
            label = match["label"] if match["edge"] == "BEGIN" else ""
        done = match.end()


def _is_base64(line: str) -> bool:
    """Whether a line looks like base64, which has far more capitals than a path does."""
    return sum(map(str.isupper, line)) >= len(line) // 5 and is_random(line)


def _short_last_line(text: str, start: int, end: int) -> Iterator[Span]:
    lines = list(re.finditer(r"([A-Za-z0-9+/]{2,16}={0,2})(?:\r?\n|\\+[rn])", text[start:end]))
    if lines and not lines[-1][1].endswith(PLACEHOLDER):
        first, last = lines[-1].span(1)
        yield start + first + (text[start + first - 1] == "\\"), start + last


def scanned_tokens(text: str) -> Iterator[str]:
    """Yield what Kingfisher's rules find. They load slowly, so only likely texts are scanned."""
    if not any(_may_be_token(match[0]) for match in _LONG_WORD.finditer(text)):
        return
    for finding in load_scanner().scan(text.replace("\0", " ")):
        secret = finding.secret
        if "webhook" in finding.rule_id:
            secret = secret.split("/", 3)[-1]
        elif re.search(tokens.SKIPPED_RULES, finding.rule_id):
            continue
        # Many rules take any hash near an issuer's name.
        if is_random(secret) and not is_hex(secret) and not re.search(rf"\s|://|{PLACEHOLDER}", secret):
            yield secret


def _may_be_token(word: str) -> bool:
    return not is_hex(word) and (is_opaque(word) or bool(_LONG_HEX.search(word)))


@cache
def load_scanner() -> "Scanner":
    """Return Kingfisher's scanner, which never uses the network. Its compiled rules are cached on disk."""
    from kingfisher_sdk import Rules, Scanner

    # Not under HOME, which is the agent's and often new for each run. Kingfisher checks who owns the folder.
    return Scanner(Rules(cache_dir=f"/var/tmp/agentscope-rules-{os.geteuid()}"), base64=False)
