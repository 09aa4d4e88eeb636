"""Taking tokens and passwords out of command lines and transcripts before they reach the disk.

A secret becomes `REDACTED`, after its issuer's prefix if it has one. That depends on nothing but the text, so
a command reads the same in its step and in its process, and it needs no quoting. Everything works on bytes,
with an argv's arguments joined by NUL. Patterns are compiled on first need, and none can backtrack far.
"""

import json
import os
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Any

from agentscope.knowledge import tokens
from agentscope.transcripts.step import Step

PLACEHOLDER = "REDACTED"

_Span = tuple[int, int]

_PLACEHOLDER = PLACEHOLDER.encode()
_PREFIXES = {prefix: shape.body for shape in tokens.TOKEN_SHAPES for prefix in shape.prefixes}
_ENDINGS = (*tokens.PASSWORD_ENDINGS, *tokens.TOKEN_ENDINGS)
_PROGRAMS = {option.program.split()[0]: option for option in tokens.PASSWORD_OPTIONS}
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_-".encode()
_FREE_TEXT = ("text", "command", "result")

_TOKEN_CORE = r"[A-Za-z0-9]{12}"
_SPACING = r"(?:[ \t\0]|\\\n){1,40}"
# Not the `&` of a URL's query or the `;` of a header's parameters.
_COMMAND_END = r"&&|\|[|\s]|;\s(?![\w-]+=)"
# A quote can itself be quoted for an outer shell, or escaped for JSON.
_QUOTE = r"""(?:'"'"'|'\\''|\\{0,3}["'])"""
_VALUE = (
    rf"""(?P<quote>{_QUOTE})(?P<quoted>(?>(?:(?!(?P=quote))(?>'"'"'|\\.|[^\n\0])){{1,4000}}))(?P=quote)"""
    r"""|(?P<bare>[^\s\0'"`\\;&|<>(){}\[\],]{1,4000}+)(?![(\[])"""
)


class Redactor:
    """Redacts what looks like a secret, and the values of the secret variables in `environ` anywhere."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        named = ((os.fsencode(name), os.fsencode(value)) for name, value in environ.items())
        known = {value for name, value in named if _is_secret(name, value) and not _is_plain_word(value)}
        self._known = sorted(known, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Also spells out lone surrogates, which UTF-8 cannot hold."""
        return self._redact(_encode(text)).decode()

    def argv(self, argv: list[bytes]) -> list[bytes]:
        joined = b"\0".join(argv)
        redacted = self._redact(joined)
        return argv if redacted == joined else redacted.split(b"\0")

    def step(self, step: Step) -> Step:
        changes: dict[str, Any] = {"paths": [self.text(path) for path in step.paths]}
        for field in fields(step):
            if isinstance(value := getattr(step, field.name), str):
                is_free_text = field.name in _FREE_TEXT
                changes[field.name] = self.text(value) if is_free_text else _encode(value).decode()
        if step.arguments:
            changes["arguments"] = self._arguments(changes["arguments"])
        return replace(step, **changes)

    def _arguments(self, arguments: str) -> str:
        try:
            parsed = json.loads(arguments)
            redacted = self._json(parsed, name="")
            return arguments if redacted == parsed else json.dumps(redacted, ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.text(arguments)

    def _json(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._json(item, key) for key, item in value.items()}
        if isinstance(value, list):
            if all(isinstance(item, str) and "\0" not in item for item in value):
                return [item.decode() for item in self.argv([_encode(item) for item in value])]
            return [self._json(item, name) for item in value]
        if isinstance(value, str):
            text = self.text(value)
            return PLACEHOLDER if _is_secret(_encode(name), text.encode()) else text
        return value

    def _redact(self, data: bytes) -> bytes:
        data = _blank(data, [*_issued_tokens(data), *_private_keys(data)])
        for value in self._known:
            data = data.replace(value, _PLACEHOLDER)
        lowered = data.lower()
        spans = [*_named_values(data, lowered), *_option_values(data), *_http_credentials(data, lowered)]
        return _blank(data, spans)


def redact_name(name: bytes) -> bytes:
    """For paths, where only an issuer's own prefix is sure enough a sign."""
    # Every token has such a run, and few paths do.
    return _blank(name, list(_issued_tokens(name))) if _pattern(_TOKEN_CORE).search(name) else name


def mask_url_passwords(records: bytes) -> bytes:
    """For URLs that were mistaken for paths. Every length stays the same, as the kernel's records need."""
    if b"://" not in records:
        return records
    return _pattern(r"(?<=://)[^/@\0]{1,500}+(?=@)").sub(lambda login: b"*" * len(login[0]), records)


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


@cache
def _pattern(source: str) -> re.Pattern[bytes]:
    return re.compile(source.encode())


def _found_in(data: bytes, words: Iterable[str]) -> list[str]:
    """Most command lines get no further than this, and `in` is several times faster on str than on bytes."""
    text = data.decode("latin-1")
    return [word for word in words if word in text]


def _blank(data: bytes, spans: list[_Span]) -> bytes:
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [data[done:start], _PLACEHOLDER]
        done = max(done, end)
    return b"".join([*parts, data[done:]])


def _issued_tokens(data: bytes) -> Iterator[_Span]:
    for prefix in _found_in(data, _PREFIXES):
        for match in _pattern(f"{re.escape(prefix)}({_PREFIXES[prefix]})").finditer(data):
            # `risk-...` is a word and `sk-learn-intro-2024` a name. Escapes such as \n end in a letter.
            before = data[max(match.start() - 3, 0) : match.start()]
            in_word = before[-1:].isalnum() and not _pattern(r"\\[nrt]\Z|%\w\w\Z|-\w\Z").search(before)
            if not in_word and _pattern(_TOKEN_CORE).search(match[1]):
                yield match.span(1)


def _private_keys(data: bytes) -> Iterator[_Span]:
    if b"PRIVATE KEY" in data:
        gap = r"(?:\s|\\{1,2}[rn])"
        # Editors' tools number the lines that they show.
        line_start = rf"(?>{gap}+)(?:\d{{1,6}}(?:\t|→|:|\|)(?>{gap}*))?"
        header = rf"{line_start}[\w-]{{1,20}}: [^\n\\\0]{{1,100}}"
        line = r"[A-Za-z0-9+/=]"
        full = rf"{line}{{16,}}+"
        body = rf"{full}(?>(?:{line_start}{full})*)(?:{line_start}{line}++(?={line_start}[-=]))?"
        source = rf"PRIVATE KEY(?: BLOCK)?-----(?:{header}){{0,4}}{line_start}({body})"
        for match in _pattern(source).finditer(data):
            yield match.span(1)


def _http_credentials(data: bytes, lowered: bytes) -> Iterator[_Span]:
    if b"@" in data and b"://" in data:
        for match in _pattern(r"""://[^\s\0/:@'"]{0,200}+:([^\s\0/?#'"\\]{1,500})@""").finditer(data):
            if _is_literal(match[1]):
                yield match.span(1)
        for match in _pattern(r"https?://(\w{32,500})(?::[\w-]{0,20})?@").finditer(
            data
        ):  # A token for a user name.
            if _is_literal(match[1]) and _looks_generated(match[1]):
                yield match.span(1)
    if b"authorization" in lowered or b"bearer " in lowered:
        schemes = "|".join(tokens.AUTHORIZATION_SCHEMES)
        header = rf"authorization{_QUOTE}? ?[:=] ?{_QUOTE}?(?:(?:{schemes}) )?"
        for match in _pattern(rf"(?:{header}|bearer )([\w.~+/=-]{{8,}})").finditer(lowered):
            value = data[match.start(1) : match.end(1)]
            if _PLACEHOLDER not in value and _looks_generated(value):
                yield match.span(1)
    if b"cookie: " in lowered:
        cookie = r"""[\w.-]{1,100}+=[^\s\0;'"`\\]++"""
        for match in _pattern(rf"cookie: ({cookie}(?>(?:; {cookie})*))").finditer(lowered):
            if b"$" not in match[1]:
                yield match.span(1)


def _option_values(data: bytes) -> Iterator[_Span]:
    for first_word in _found_in(data, _PROGRAMS):
        program, option = _PROGRAMS[first_word]
        mention = rf"\b{program}(?=[\s\0])"
        # Stopping at the program's next mention keeps this linear.
        between = rf"(?:(?!{mention}|{_COMMAND_END})(?>\\\n|.)){{0,4000}}?"
        source = rf"{mention}{between}[\s\0]{option}".replace(" ", _SPACING)
        for match in _pattern(source).finditer(data):
            span = _value_at(data, match.end(), whole_argument=b"\0" in match[0])
            if span and _is_literal(data[span[0] : span[1]]):
                yield span


def _named_values(data: bytes, lowered: bytes) -> Iterator[_Span]:
    """Values after `NAME=`, `name: ` or `--name `."""
    separator = rf"{_QUOTE}?\]?(?P<sign>[ \t]{{0,8}}(?::=|=>|=|:(?!:))[ \t]{{0,8}})|{_SPACING}"
    for ending in _found_in(lowered, _ENDINGS):
        done = 0
        for match in _pattern(f"{ending}(?:{separator})").finditer(lowered):
            if match.start() < done:
                continue
            name_end = match.start() + len(ending)
            head = data[max(name_end - 80, 0) : name_end]
            before = head.rstrip(_NAME_CHARACTERS)
            name = head[len(before) :]
            is_option = name.startswith(b"--") and not name.startswith((b"--no-", b"--ask-"))
            if match["sign"] is None and not is_option:
                continue
            in_argv = before.endswith(b"\0") and not before.endswith(b"c\0") and (is_option or name.isupper())
            if (span := _value_at(data, match.end(), whole_argument=in_argv)) is None:
                continue
            value, in_query = data[span[0] : span[1]], before.endswith((b"?", b"&"))
            is_data = is_option or in_query or span[0] > match.end()
            is_data = is_data or not _reads_as_code(name, match["sign"], value, data[span[1] : span[1] + 1])
            if is_data and _is_secret(name, value, in_query=in_query):
                yield span
            if len(value) > 200:
                done = span[1]


def _reads_as_code(name: bytes, sign: bytes, value: bytes, following: bytes) -> bool:
    """In `connect(password=secret)` and `password: str`, the unquoted value is a variable or a type."""
    is_password = name.lower().decode().endswith(tokens.PASSWORD_ENDINGS)
    if sign == b"=" and following not in (b",", b")") and (is_password or name.isupper()):
        return bool(_pattern(r"[a-z_]+(\.[A-Za-z_]+)+|[a-z_]*pass(word|wd)").fullmatch(value))
    if is_password and b"." not in value:
        return not _looks_generated(value, shortest=6)
    return bool(_pattern(r"(?>(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|[._-]++)\d{0,2}+)+)").fullmatch(value))


def _value_at(data: bytes, start: int, *, whole_argument: bool) -> _Span | None:
    """An argument of an argv has lost its quotes, so there a value runs to the argument's end."""
    match = _pattern(r"(?P<bare>[^\0]{1,4000})" if whole_argument else _VALUE).match(data, start)
    if match is None:
        return None
    if match["bare"]:
        return None if match["bare"].startswith((b"-", b"=")) else match.span("bare")
    # A quote that closes, as in `grep "password=" a; echo "b"`, must not swallow what follows it.
    return None if _pattern(r"\A[\s,;)|&+]|[;|&]\s|\$\(|`").search(match["quoted"]) else match.span("quoted")


def _is_secret(name: bytes, value: bytes, *, in_query: bool = False) -> bool:
    if not _is_literal(value):
        return False
    label = name.decode("ascii", "replace").lower().replace("-", "_")
    if label.endswith(tokens.PASSWORD_ENDINGS):
        # `DB_PASS` is a password, but `first_pass` is not.
        return len(value) >= 4 and (name.isupper() or not label.endswith("_pass"))
    ending = next((ending for ending in tokens.TOKEN_ENDINGS if label.endswith(ending)), None)
    if ending is None or _pattern(r"\s|\.(json|ya?ml|toml|txt|pem|key|p12|ini|cfg)\Z").search(value):
        return False
    # In `ENV_TOKEN = "APP_TOKEN"`, the value is one more name.
    is_name = value.lower().endswith(f"_{ending}".encode())
    if not (_looks_generated(value) or (name.isupper() and len(value) >= 12 and not is_name)):
        return False
    if ending not in tokens.QUALIFIERS:
        return True
    stem = label.removesuffix(ending).rstrip("_")
    return stem.endswith(tokens.QUALIFIERS[ending]) or (in_query and not stem and len(value) >= 20)


def _is_literal(value: bytes) -> bool:
    """Not a variable, a template, a path, or redacted already."""
    if not value or value.endswith(_PLACEHOLDER) or value.lower().decode("latin-1") in tokens.NOT_PASSWORDS:
        return False
    if _pattern(r"\\*\$[A-Za-z_{(]|\$\d\Z|[<{]|%[(s]|\*+\Z|~/|\.\.?/|\w+://").match(value):
        return False
    return not value.startswith(b"/") or bool(_pattern(r"(?=.*[A-Z])[A-Za-z0-9+/=]{32,}").fullmatch(value))


def _looks_generated(value: bytes, shortest: int = 8) -> bool:
    """One word that has letters and digits, or is long and changes case more often than a name does."""
    if len(value) < shortest or _pattern(r"\s").search(value) or not _pattern(r"[A-Za-z]").search(value):
        return False
    return bool(_pattern(r"\d").search(value)) or (
        len(value) >= 12 and len(_pattern(r"[A-Z]{2}[a-z]|[a-z][A-Z]{2}").findall(value)) >= 2
    )


def _is_plain_word(value: bytes) -> bool:
    """With `PGPASSWORD=postgres`, replacing the password everywhere would wreck the recording."""
    return len(value) < 8 or (len(value) < 16 and not _looks_generated(value))
