"""Reading a repository's refs from its files.

They are read before the agent starts, when loading libgit2 would delay every recording.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from agentscope.patterns.git import STASH
from agentscope.record.git.folders import GitFolder

MAX_REFS = 50_000
_MAX_BYTES = 16 << 20
_LOG_BYTES = 1 << 16
_LOG_ENTRY = re.compile(r"(?m)^([0-9a-f]{40}) ([0-9a-f]{40}) [^\t\n]*> (\d+) ")
_PACKED_REF = re.compile(r"(?m)^([0-9a-f]{40}) (refs/.+)")
_TARGET = re.compile(r"([0-9a-f]{40})\s|ref: (refs/\S+)")
_NO_COMMIT = "0" * 40


class Ref(NamedTuple):
    target: str
    """An object's id, or for a symbolic ref the name of another."""
    written_at: int = 0
    """When its own file was written. A packed ref has none."""


class Move(NamedTuple):
    ref: str
    old: str | None
    new: str | None


def find_repository(folder: str) -> str | None:
    """The folder that holds the refs and objects of the repository around `folder`."""
    for parent in (Path(folder), *Path(folder).parents):
        linked = _read(f"{parent}/.git").removeprefix("gitdir: ").strip()
        for own in (parent / (linked or ".git"), parent):
            common = own / _read(f"{own}/commondir").strip()
            if os.path.isfile(own / "HEAD") and os.path.isdir(common / "objects"):
                return os.path.realpath(common)
    return None


class Refs:
    """One repository's refs, and how they have moved since they were last read."""

    def __init__(self, folder: GitFolder, started_at: int) -> None:
        self._folder = folder
        self._read_at = started_at
        self.current, _ = self._read_all()
        self.at_start: dict[str, str] = {}
        # A repository is often found only after its first move, which the reflog can undo.
        for name, ref in list(self.current.items()):
            if ref.written_at >= started_at:
                del self.current[name]
                if len(targets := self._targets(name, None, ref.target)) == 1 or targets[0] is None:
                    continue
                ref = self.current[name] = Ref(targets[0])
            self.at_start[name] = ref.target

    @property
    def is_supported(self) -> bool:
        """libgit2 reads neither the reftable format nor SHA-256 ids."""
        other_format = re.search(r"(?i)refstorage *= *reftable|objectformat *= *sha256", self._text("config"))
        return not other_format and len(self.current) <= MAX_REFS

    @property
    def targets(self) -> dict[str, str]:
        return {name: ref.target for name, ref in self.current.items()}

    def work_tree(self, head: str) -> str | None:
        """The work tree whose HEAD has this name."""
        if head != "HEAD":
            folder = os.path.dirname(head)
            return os.path.dirname(self._path(folder, self._text(f"{folder}/gitdir").strip()))
        if named := re.search(r"(?m)^\s*worktree = (.+)", self._text("config")):
            # Agents keep snapshots in repositories of their own that borrow the project's work tree.
            return top if find_repository(top := self._path(named[1])) == self._folder.name else None
        return self._folder.path.removesuffix("/.git") if self._folder.path.endswith("/.git") else None

    def read_moves(self) -> tuple[int, list[Move]]:
        """Return a time, and the moves up to exactly that time."""
        state = self._read_all()
        # A ref that moves while the others are read would be matched with the wrong write.
        for _ in range(3):
            read_at, earlier, state = time.time_ns(), state, self._read_all()
            if state == earlier:
                break
        # A locked ref is being written, so it is left for the reading that this write brings about.
        (found, locked), moves = state, []
        if locked:
            found = {name: ref for name, ref in found.items() if _file_of(name) not in locked}
            found |= {name: ref for name, ref in self.current.items() if _file_of(name) in locked}
        for name in sorted(found.keys() | self.current.keys()):
            before, after = self.current.get(name), found.get(name)
            if before != after:
                old, new = before and before.target, after and after.target
                targets = self._targets(name, old, new) if after and after.written_at else [new]
                moves += [Move(name, *pair) for pair in pairwise([old, *targets]) if pair[0] != pair[1]]
        self.current, self._read_at = found, read_at
        return read_at, moves

    def _targets(self, name: str, old: str | None, new: str | None) -> list[str | None]:
        """What the reflog shows that the ref pointed to on its way from `old` to `new`, oldest first."""
        targets = [new]
        for before, after, second in reversed(self._log(name)):
            if after != targets[-1] or int(second) < self._read_at // 10**9:
                break
            targets.append(None if before == _NO_COMMIT else before)
            if targets[-1] == old:
                break
        return targets[::-1]

    def _log(self, name: str) -> list[tuple[str, str, str]]:
        folder, _, own = name.rpartition("/") if name.startswith("worktrees/") else ("", "", name)
        return _LOG_ENTRY.findall(self._text(os.path.join(folder, "logs", own), _LOG_BYTES))

    def _read_all(self) -> tuple[dict[str, Ref], set[str]]:
        """The refs, and the names of those that are locked."""
        loose, names = {}, list(self._loose_names())
        locked = {name.removesuffix(".lock") for name in names if name.endswith(".lock")}
        for name in (name for name in names if not name.endswith(".lock")):
            with suppress(OSError):
                written_at = os.stat(self._folder.locate(name)).st_mtime_ns
                if target := _TARGET.match(self._text(name)):
                    loose[name] = Ref(target[1] or target[2], written_at)
        # Git packs a ref before it deletes its file, so in this order none is missed.
        refs = {name: Ref(target) for target, name in _PACKED_REF.findall(self._text("packed-refs"))} | loose
        # The stash is a stack that is kept in a reflog. Each entry counts as a ref of its own.
        if top := refs.pop(STASH, None):
            older = {f"{STASH}@{target[:7]}": Ref(target) for _, target, _ in self._log(STASH)}
            refs |= older | {f"{STASH}@{top.target[:7]}": top}
        return refs, locked

    def _loose_names(self) -> Iterator[str]:
        yield "HEAD"
        for top in self._folder.copies("worktrees"):
            with suppress(OSError):
                yield from (f"worktrees/{name}/HEAD" for name in os.listdir(top))
        for top in self._folder.copies("refs"):
            for folder, _, names in os.walk(top):
                yield from (f"refs{folder.removeprefix(top)}/{it}" for it in names)

    def _text(self, name: str, limit: int = _MAX_BYTES) -> str:
        return _read(self._folder.locate(name), limit)

    def _path(self, *names: str) -> str:
        return os.path.realpath(os.path.join(self._folder.path, *names))


def _file_of(ref: str) -> str:
    return STASH if ref.startswith(f"{STASH}@") else ref


def _read(path: str, limit: int = _MAX_BYTES) -> str:
    """The end of a regular file, or nothing. Opening a named pipe would block."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - limit, 0))
                return os.fsdecode(file.read())
    return ""
