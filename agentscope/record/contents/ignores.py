"""Which new paths are ignored. The rules are those of the start, so a run cannot hide a file with one."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from agentscope.knowledge.contents import GENERATED_FOLDERS
from agentscope.patterns.globs import PathMatcher
from agentscope.record.contents.disk import parent_of

_Rules = tuple[tuple[bytes, GitIgnoreSpec], ...]
"""Each set of rules with the folder that it is relative to, the strongest first."""


class _Folder(NamedTuple):
    is_ignored: bool
    rules: _Rules = ()


class Ignores:
    def __init__(self, workspace: bytes, home: str | None, original: Callable[[bytes], bytes | None]) -> None:
        """`original` returns the bytes that a path had at the start."""
        self._workspace = workspace
        self._original = original
        self._generated_name = _generated_folders(home or "/")
        self._generated = {workspace: False}
        self._folders: dict[bytes, _Folder] = {}
        self._outer_rules: dict[bytes, list[tuple[bytes, bytes]]] = {}

    def add_repository(self, folder: bytes, rules: list[tuple[bytes, bytes]]) -> None:
        """From `folder` down, replace the rules above it with these texts, each relative to its folder."""
        self._outer_rules[folder] = rules
        self._folders.pop(folder, None)

    def is_generated(self, folder: bytes) -> bool:
        """Whether the folder is, or lies in, one that tools fill, such as `node_modules`."""
        unknown = []
        while folder not in self._generated and folder:
            unknown.append(folder)
            folder = parent_of(folder)
        found = self._generated.get(folder, False)
        for folder in reversed(unknown):
            found = found or self._generated_name.matches(os.fsdecode(folder))
            self._generated[folder] = found
        return found

    def matches(self, path: bytes, *, is_folder: bool = False) -> bool:
        """Whether a path in the workspace is ignored, were it untracked."""
        if self.is_generated(path if is_folder else parent_of(path)):
            return True
        folder = self._folder(parent_of(path))
        return folder.is_ignored or _is_excluded(folder.rules, path + b"/" * is_folder)

    def _folder(self, wanted: bytes) -> _Folder:
        unknown, path = [], wanted
        while path not in self._folders:
            unknown.append(path)
            if path == self._workspace or path in self._outer_rules:
                break
            path = parent_of(path)
        for path in reversed(unknown):
            texts = self._outer_rules.get(path, [] if path == self._workspace else None)
            above = self._folders[parent_of(path)] if texts is None else _Folder(False)
            if above.is_ignored or _is_excluded(above.rules, path + b"/"):
                self._folders[path] = _Folder(True)
                continue
            texts = [*(texts or []), (path, self._original(path + b"/.gitignore") or b"")]
            own = tuple((base, _compile(text)) for base, text in reversed(texts) if text)
            self._folders[path] = _Folder(False, own + above.rules)
        return self._folders[wanted]


@lru_cache(2)
def _generated_folders(home: str) -> PathMatcher:
    return PathMatcher(GENERATED_FOLDERS.split(), [home], contents=False)


def _is_excluded(rules: _Rules, path: bytes) -> bool:
    verdicts = (spec.check_file(os.fsdecode(path[len(base) + 1 :])).include for base, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


@lru_cache(256)  # containers of one image have the same rules
def _compile(text: bytes) -> GitIgnoreSpec:
    spec = GitIgnoreSpec.from_lines([])
    for line in os.fsdecode(text).removeprefix("\ufeff").splitlines():
        with suppress(ValueError, re.error):  # git also skips a pattern that is invalid
            spec += GitIgnoreSpec.from_lines([line])
    return spec
