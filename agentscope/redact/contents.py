"""Picking the secrets out of a credential file.

Nearly every format comes down to names with values, so they are read alike and without a parser: a file
that is malformed, cut short or shown in a diff can still be read.
"""

import base64
import binascii
import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from agentscope.knowledge import tokens
from agentscope.redact.context import secrets_in_context, url_credentials
from agentscope.redact.known import fold
from agentscope.redact.words import (
    is_distinctive,
    is_generated,
    is_hex,
    is_literal,
    is_opaque,
    is_plain_name,
    is_random,
    is_secret,
    is_unlabelled_token,
    name_kind,
    name_words,
)

_STRING = r"""(?:"{3}|")(?P<double>(?:\\.|[^"\\\n])*)"|(?:'{3}|')(?P<single>[^'\n]*)'"""
# After a quoted name, as in JSON, the next setting can be on the same line.
_SETTING = (
    r"""(?<![\w.-])(?P<name>[\w.-]{1,100})(?P<quote>["'])?[ \t]*(?:=>?|:(?!//)|>)[ \t]*"""
    rf"(?:{_STRING}|(?P<bare>[^\s{{\[<](?(quote)[^,}}\r\n]*|[^\r\n]*)))"
)
_LIST = r"""(?<![\w.-])([\w.-]{1,100})["']? ?[=:] ?(?:\[([^\[\]{}]{1,9999})\]|((?:\n *- [^\s:]+$)+))"""
_PGPASS_LINE = r"(?m)^[^\s:=#]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(.+?)\r?$"
_NETRC_PASSWORD = r"""(?:^|\s)password\s+(?:"((?:\\.|[^"\\\n])+)"|([^\s=:]\S*))"""
_HOST_OR_ADDRESS = r"(?:[\w.+-]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?::\d+)?"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_FILE_OR_TIME = r"[\w./-]+\.[a-z]\w{1,6}|\d{4}-\d\d-\d\d[\w :.+-]*"
_HASH_OR_COLOUR = r"[0-9a-f]{40}|sha\d+[:-].*|#[0-9a-fA-F]{6,8}"
_PLAIN_VALUE = rf"{_HOST_OR_ADDRESS}(?:,.*)?|{_HASH_OR_COLOUR}|{_FILE_OR_TIME}"
# `velvetmoon42` and `Velvet-Moon-42`, but not `eu-west-1` or `backend2`.
_WORDS_AND_NUMBER = r"([A-Za-z]{6,}|(?:[A-Z][a-z]+[-_.]){2,})\d{2,}[!?#$*]?"
_LONGEST_LINE = 20_000


def secrets_in_file(text: str) -> Iterator[str]:
    """Yield the secrets in a credential file, in each possible reading where quoting is ambiguous."""
    text = "\n".join(
        line[at : at + _LONGEST_LINE]
        for line in text.replace("\0", "\n").splitlines()
        for at in range(0, len(line), _LONGEST_LINE)
    )
    # With `DB_USER=shopadmin`, a password of `shopadmin` cannot be hidden.
    settings = (match for match in re.finditer(_SETTING, text) if is_plain_name(match["name"]))
    public = {value for match in settings for value in _readings(match) if not is_distinctive(value)}
    for value in set(_values(text)) - public:
        yield value
        with suppress(binascii.Error, ValueError):
            # Docker, npm and Kubernetes keep `user:password` or a whole key in base64.
            decoded = base64.b64decode(value, validate=True).decode("ascii").strip()
            if "\n" in decoded:
                yield from _values(decoded)
            elif decoded.isprintable():
                yield decoded.partition(":")[2] or decoded


def secrets_in_variable(name: str, value: str) -> Iterator[str]:
    """Yield the secrets in an environment variable."""
    if name_kind(name):
        yield from secrets_in_file(value) if "\n" in value or value[:1] == "{" else _setting(name, value)
    elif is_unlabelled_token(name, value):
        yield value
    if "=" in value or ":" in value:
        yield from _in_context(value)


def _values(text: str) -> Iterator[str]:
    yield from _in_context(text)
    yield from (re.sub(r"\\(.)", r"\1", password) for password in re.findall(_PGPASS_LINE, text))
    yield from filter(is_opaque, re.findall(r"(?m)^(?:[\w.-]+:){2}([^\s:]+)$", text))  # `bucket:user:secret`
    if re.search(r"(?m)^\s*(?:machine|default)\s", text):
        yield from (quoted or bare for quoted, bare in re.findall(_NETRC_PASSWORD, text))
    elif re.fullmatch(r"[^\n=#{\[<](?:(?!: |://)[^\n=])*=*", alone := text.strip()):
        # The file holds nothing but the secret, or `user:secret`.
        yield from (alone, alone.partition(":")[2])
    for name, in_brackets, in_lines in re.findall(_LIST, text, re.MULTILINE):
        for item in in_brackets.split(",") + in_lines.split("- "):
            yield from _setting(name, item.strip("\"' \n"))
    for match in re.finditer(_SETTING, text):
        for value in _readings(match):
            yield from _setting(match["name"], value)
    # Values with no name: a key's lines, list items and table cells. A final `=` is base64 padding.
    unnamed = re.sub(_SETTING, lambda match: match[0] if match["bare"] == "=" else "", text)
    yield from _random_words(unnamed)
    yield from filter(is_distinctive, re.findall(r"(?m)^\w[^\s=:,]+$", unnamed))
    yield from re.findall(r"(?<![\w.-])\d{13,19}(?![\w.-])", unnamed)  # account and card numbers


def _in_context(text: str) -> Iterator[str]:
    for start, end in secrets_in_context(text, fold(text)):
        yield from {text[start:end], unquote(text[start:end]), html.unescape(text[start:end])}


def _readings(setting: re.Match[str]) -> set[str]:
    """Return the values that a setting may have, depending on the file's format."""
    if bare := setting["bare"]:
        # Whether ` #` starts a comment, or a last `,` belongs to the value, depends on the format.
        value = re.split(r"[ \t]+[#;]|</", bare)[0].strip()
        return {value, value.rstrip(",;"), _shell_unescaped(value)}
    readings = {setting["double"] or setting["single"] or "", _shell_unescaped(setting["double"] or "")}
    with suppress(ValueError):
        readings.add(json.loads(f'"{setting["double"] or ""}"').encode(errors="replace").decode())
    return readings


def _shell_unescaped(value: str) -> str:
    return re.sub(r"\\(\W)", r"\1", value)


def _setting(name: str, value: str) -> Iterator[str]:
    """Yield the secrets in one setting's value."""
    kind = name_kind(name) or (name.lower() == "key" and "key")
    if "://" in value:
        yield from (unquote(value[start:end]) for start, end in url_credentials(value))
        if kind or re.search(r"(?i)hook|dsn", name + value):  # such a URL is a secret by its path
            yield from _random_words(" ".join(value.split("/")[3:]))
    elif "\n" in value or "\\n" in value:
        yield from _random_words(value.replace("\\n", "\n"))
    elif not kind and re.fullmatch(_UUID, value):
        if tokens.ID_WORDS.isdisjoint(name_words(name)):  # many services issue UUIDs as keys
            yield value
    elif (kind == "pin" and is_secret(name, value)) or _is_chosen_password(name, value):
        yield value
    elif is_plain_name(name) or (not kind and _is_plain_value(value)):
        return
    elif kind == "password" or (kind and len(value) >= 12 and " " not in value) or is_distinctive(value):
        if is_literal(value.lstrip("$") if kind == "password" and not value.isupper() else value):
            yield value
    elif is_literal(value) and (
        kind == "token" or is_generated(value, 8 if kind else _shortest_secret(name))
    ):
        yield value
    else:
        yield from _random_words(value)


def _is_chosen_password(name: str, value: str) -> bool:
    """Whether a value is words and a number, and no setting such as `python311` or `DB_USER=reporter2`."""
    match = re.fullmatch(_WORDS_AND_NUMBER, value)
    if not match or is_plain_name(name):
        return False
    return tokens.SETTING_WORDS.isdisjoint([*name_words(name), *name_words(match[1])])


def _is_plain_value(value: str) -> bool:
    """Whether a value is a host, a hash, a colour, or a lower-case name such as `gpt-4o`."""
    is_name = re.fullmatch(r"[a-z0-9_./:,-]+|[\w./*-]+\.[a-z]{1,4}(?:::[\w:]+)?", value)
    if is_name and not (is_random(value) or is_hex(value) or re.fullmatch(r"[a-z0-9]{20,}", value)):
        return True
    return bool(re.fullmatch(_PLAIN_VALUE, value))


def _shortest_secret(name: str) -> int:
    """Return how long a value must be to count as a secret when its name does not suggest one."""
    return 16 if tokens.PLAIN_SUFFIXES.isdisjoint(name_words(name)) else 64


def _random_words(text: str) -> Iterator[str]:
    for word in re.findall(r"[\w+/.~!#$%^&*@-]{12,}=*", text):
        if is_random(word) and not re.fullmatch(_HOST_OR_ADDRESS, word) and is_literal(word):
            yield word
