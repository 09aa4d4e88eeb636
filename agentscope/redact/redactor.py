"""Replacing secrets in texts, command lines, paths, steps and policies.

A secret becomes `REDACTED`, after its issuer's prefix if it has one. So a command reads the same in its step
and in its process, and needs no more quoting than it had.
"""

import base64
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from agentscope.knowledge.places import PERSISTENCE_PATHS
from agentscope.knowledge.secrets import SECRET_KINDS
from agentscope.model.step import Step
from agentscope.redact.contents import secrets_in_file, secrets_in_variable
from agentscope.redact.context import secrets_in_context
from agentscope.redact.issued import issued_tokens, prefix_length, private_keys, scanned_tokens
from agentscope.redact.known import KnownValues, fold
from agentscope.redact.source import secrets_in_source, suspect_spans
from agentscope.redact.words import (
    PLACEHOLDER,
    Span,
    is_common,
    is_distinctive,
    is_generated,
    is_secret,
)
from agentscope.text import decode

_T = TypeVar("_T")

_STEP_FIELDS = [field.name for field in fields(Step)]
_LONGEST_VALUE = 8192
_NAMES_REMEMBERED = 100_000
_TEXTS_REMEMBERED, _LONGEST_TEXT_REMEMBERED = 2000, 2000
# Apart from a known value, a secret in a file's name needs a separator before it, or is longer than a word.
_SUSPECT_NAME = re.compile(r"[=: ]|[A-Za-z0-9]{12}(?:(?<![a-z]{12})|[A-Za-z0-9]{4})")
# A program that takes a URL for a path tries to open `user:password@host`.
_LOGIN_IN_NAME = re.compile(r"\A([^:@]*:)[^@].*(?=@[\w-]+[\w.:-]*\Z)")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_TOML_PART = r'''#.*|"""(?:\\[\s\S]|[^\\])*?"{3,5}|'{3}[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''


class Redactor:
    """Redacts what looks like a secret, and wherever it appears, each value that it has learned to be one.

    It learns from `environ`, from the files that it is shown, and from the secrets that it finds in texts.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._known = KnownValues()
        self.learned = 0
        """The number of known values. When it grows, text redacted earlier may hold a new one."""
        self._readable_names = ""
        self._variables: set[tuple[str, str]] = set()
        self._names: dict[str, str] = {}
        self._clean_paths: set[bytes] = set()
        self._texts: dict[str, str] = {}
        """A step comes again with its result, and its command again in each process that runs it."""
        # Otherwise an agent could hide `authorized_keys` from the rules by using that name as a password.
        self.keep_readable(
            [*(place.paths for place in PERSISTENCE_PATHS), *(kind.paths for kind in SECRET_KINDS)]
        )
        self.learn_environment(environ)

    def keep_readable(self, names: Iterable[str]) -> None:
        """Never learn a plain password that is part of one of these names, such as the project's."""
        self._readable_names += fold("\n".join(["", *names]))

    def learn_environment(self, environ: Mapping[str, str]) -> None:
        if len(self._variables) > _NAMES_REMEMBERED:
            self._variables.clear()
        for name, value in environ.items() - self._variables:
            self._variables.add((name, value))
            value = _encodable(value)
            self._learn([*secrets_in_variable(name, value), *(value[a:b] for a, b in issued_tokens(value))])

    def learn_file(self, content: bytes) -> None:
        self._learn(secrets_in_file(content.decode(errors="replace")) if content else ())
        if b"\0" in content:  # a binary key can be shown only encoded
            self._learn([base64.b64encode(content).decode(), content.hex()])

    def consistently(self, redact: Callable[[], _T]) -> _T:
        """Call `redact`, and again if it learned a value, which its earlier output may hold."""
        learned, result = self.learned, redact()
        return result if self.learned == learned else redact()

    def knows_part_of(self, data: bytes) -> bool:
        """Whether `data` holds a known value, or a revealing part of one."""
        text = data.decode(errors="replace")
        return any(self._known.find(text, fold(text), inside_words=True))

    def text(self, text: str) -> str:
        """Redact a text. Lone surrogates, which UTF-8 cannot hold, are also escaped."""
        if len(text) > _LONGEST_TEXT_REMEMBERED:
            return self._coloured_text(_encodable(text))
        if (redacted := self._texts.get(text)) is None:
            if len(self._texts) > _TEXTS_REMEMBERED:
                self._texts.clear()
            learned, redacted = self.learned, self._coloured_text(_encodable(text))
            if self.learned == learned:
                self._texts[text] = redacted
        return redacted

    def _coloured_text(self, text: str) -> str:
        # Colour codes can split a name or a value, as grep's do. They are dropped where they hide a secret.
        plain = _COLOUR.sub("", text)
        if plain != text and (redacted := self._text(plain)) != plain:
            return redacted
        return self._text(text)

    def _text(self, text: str) -> str:
        folded = fold(text)
        in_context = [
            (start + prefix_length(text[start:end]), end) for start, end in secrets_in_context(text, folded)
        ]
        redacted = self._replace(text, [*issued_tokens(text), *private_keys(text), *in_context])
        if found := list(scanned_tokens(redacted)):
            self._learn(found)
            return self._replace(redacted, [])
        return redacted

    def file_text(self, text: str, *, known_only: bool = False) -> str:
        """Redact a file. A redacted file cannot be restored, so this asks for more evidence than `text`."""
        if known_only:
            return self._replace(text, [])
        suspects = suspect_spans(text)
        self._learn(scanned_tokens("".join(text[start:end] for start, end in suspects)))
        return self._replace(text, list(secrets_in_source(text, suspects)))

    def argv(self, argv: list[bytes]) -> list[bytes]:
        joined = decode(b"\0".join(argv))
        redacted = self.text(joined)
        return argv if redacted == joined else redacted.encode().split(b"\0")

    def words(self, words: list[str]) -> list[str]:
        """Redact a command line whose arguments are text."""
        return self.text("\0".join(words)).split("\0") if words else []

    def path(self, path: str) -> str:
        """Redact each name in a path separately, so that a folder reads the same in every path."""
        return "/".join(map(self._name, _encodable(path).split("/")))

    def raw_path(self, path: bytes) -> bytes:
        if path in self._clean_paths:
            return path
        text = decode(path)
        if (redacted := self.path(text)) != text:
            return redacted.encode()
        if len(self._clean_paths) > _TEXTS_REMEMBERED:
            self._clean_paths.clear()
        self._clean_paths.add(path)
        return path

    def changed_names(self, names: Iterable[bytes]) -> dict[bytes, bytes]:
        """Map each of these file names that holds a secret to its redacted form. Fast for many names."""
        text = decode(b"/".join(names))
        starts = [start for start, _ in self._known.find(text, fold(text))]
        starts += [match.start() for match in _SUSPECT_NAME.finditer(text)]
        text += "/"
        suspects = {text[text.rfind("/", 0, at) + 1 : text.find("/", at)] for at in starts}
        return {name.encode(): new.encode() for name in suspects if (new := self._name(name)) != name}

    def step(self, step: Step) -> Step:
        redactors: dict[str, Callable[[str], str]] = {
            "text": self.text,
            "command": self.text,
            "result": self.text,
            "arguments": self.json_text,
        }
        redactors |= dict.fromkeys(("cwd", "origin", "conversation_id", "tool", "model"), self.path)
        changes: dict[str, Any] = {"paths": [self.path(path) for path in step.paths]}
        for name in _STEP_FIELDS:
            if isinstance(value := getattr(step, name), str):
                changes[name] = redactors.get(name, _encodable)(value)
        return replace(step, **changes)

    def json_text(self, text: str) -> str:
        """Redact JSON so that it stays valid, or anything else as text."""
        try:
            parsed = json.loads(text)
            redacted = self.json(parsed)
            return _encodable(text if redacted == parsed else json.dumps(redacted, ensure_ascii=False))
        except (ValueError, RecursionError):
            return self.text(text)

    def json(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            label = next((value[key] for key in ("name", "key") if isinstance(value.get(key), str)), "value")
            return {
                self.text(key): self.json(it, label if key == "value" else key) for key, it in value.items()
            }
        if isinstance(value, list):
            if all(isinstance(item, str) and "\0" not in item for item in value):
                return self.words(value)
            return [self.json(item, name) for item in value]
        if isinstance(value, str):
            text = self.text(value)
            return self._replace(text, [(0, len(text))]) if is_secret(name[-100:], text) else text
        return value

    def paths_in(self, value: Any) -> Any:
        """Redact JSON values whose strings are all paths or host names."""
        if isinstance(value, dict):
            return {self.path(key): self.paths_in(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.paths_in(item) for item in value]
        return self.path(value) if isinstance(value, str) else value

    def toml(self, text: str) -> str:
        """Redact the strings and comments of a TOML document, so that it stays valid."""

        def redacted(match: re.Match[str]) -> str:
            if match[0].startswith("#"):
                return "#" + self.text(match[0][1:])
            value = tomllib.loads(f"value = {match[0]}")["value"]
            return match[0] if (new := self.text(value)) == value else json.dumps(new, ensure_ascii=False)

        return re.sub(_TOML_PART, redacted, text)

    def _name(self, name: str) -> str:
        if name not in self._names:
            if len(self._names) > _NAMES_REMEMBERED:
                self._names.clear()
            if _SUSPECT_NAME.search(name):
                redacted = self.text("/" + _LOGIN_IN_NAME.sub(rf"\1{PLACEHOLDER}", name)).removeprefix("/")
            else:
                redacted = self._replace(name, [])
            self._names[name] = redacted
        return self._names[name]

    def _learn(self, values: Iterable[str]) -> None:
        for value in values:
            value = value[prefix_length(value) : _LONGEST_VALUE].strip()
            is_long_enough = len(value) >= 8 or is_generated(value, shortest=6)
            is_public = is_common(value) or (
                not is_distinctive(value) and fold(value) in self._readable_names
            )
            if is_long_enough and not is_public and PLACEHOLDER not in value and len(set(value)) > 3:
                self._known.add(value)
        if self.learned != len(self._known):
            self.learned = len(self._known)
            self._names.clear()
            self._clean_paths.clear()
            self._texts.clear()

    def _replace(self, text: str, spans: list[Span]) -> str:
        """Replace these spans and every known value. A span that looks generated is also learned."""
        self._learn(value for start, end in spans if is_distinctive(value := text[start:end]))
        parts: list[str] = []
        done = 0
        for start, end in sorted([*spans, *self._known.find(text, fold(text))]):
            if start > done or not parts:
                parts += [text[done:start], PLACEHOLDER]
            # A secret that spans several arguments leaves a placeholder in each.
            parts += [f"\0{PLACEHOLDER}"] * text.count("\0", max(start, done), end)
            done = max(done, end)
        return "".join([*parts, text[done:]])


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
