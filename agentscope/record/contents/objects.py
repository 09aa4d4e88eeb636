"""Reading a repository's blobs. Its packs are held open, so they outlast `git gc` and `rm -rf .git`."""

import glob
import mmap
import os
import struct
import tempfile
from bisect import bisect_left
from contextlib import ExitStack, suppress
from typing import NamedTuple

from agentscope.libgit2 import pygit2

_MAX_PACKS = 50
_INDEX_SIGNATURE = b"\xfftOc\0\0\0\2"
_FANOUT = struct.Struct(">256I")
_NAMES_AT = len(_INDEX_SIGNATURE) + _FANOUT.size
_NAME_SIZE = 20


class _Pack(NamedTuple):
    descriptors: dict[str, int]
    """By file extension."""
    index_bytes: mmap.mmap
    fanout: tuple[int, ...]

    def holds(self, name: bytes) -> bool:
        def name_at(position: int) -> bytes:
            start = _NAMES_AT + position * _NAME_SIZE
            return self.index_bytes[start : start + _NAME_SIZE]

        first, end = self.fanout[name[0] : name[0] + 2]
        return name_at(bisect_left(range(end), name, first, key=name_at)) == name


class GitObjects:
    def __init__(self, folder: bytes) -> None:
        self._folder = os.fsdecode(folder)
        self._packs: list[_Pack] = []
        self._databases: dict[bool, pygit2.Odb] = {}
        self._links = ExitStack()
        with suppress(OSError, ValueError):
            packs = glob.glob(f"{glob.escape(self._folder)}/pack/*.pack")
            for path in sorted(packs, key=os.path.getsize, reverse=True)[:_MAX_PACKS]:
                self._hold(path.removesuffix("pack"))

    def is_held(self, blob: str) -> bool:
        name = bytes.fromhex(blob)
        return any(pack.holds(name) for pack in self._packs)

    def read(self, blob: str) -> bytes | None:
        try:
            if (is_held := self.is_held(blob)) not in self._databases:
                self._databases[is_held] = pygit2.Odb(self._link_packs() if is_held else self._folder)
            return self._databases[is_held].read(blob)[1]
        except (pygit2.GitError, KeyError, ValueError, OSError):
            return None

    def release(self) -> None:
        """Remove the temporary links. Call this after each burst of reads, so that a crash leaves none."""
        self._databases.clear()
        self._links.close()

    def _hold(self, stem: str) -> None:
        descriptors = {kind: os.open(stem + kind, os.O_RDONLY | os.O_NONBLOCK) for kind in ("idx", "pack")}
        index = mmap.mmap(descriptors["idx"], 0, prot=mmap.PROT_READ)
        if len(index) > _NAMES_AT and index[: len(_INDEX_SIGNATURE)] == _INDEX_SIGNATURE:
            self._packs.append(
                _Pack(descriptors, index, (0, *_FANOUT.unpack_from(index, len(_INDEX_SIGNATURE))))
            )

    def _link_packs(self) -> str:
        """Return a folder of links to the held packs, since libgit2 opens packs only by name."""
        folder = self._links.enter_context(tempfile.TemporaryDirectory(prefix="agentscope-"))
        os.mkdir(f"{folder}/pack")
        for number, pack in enumerate(self._packs):
            for kind, descriptor in pack.descriptors.items():
                os.symlink(f"/proc/self/fd/{descriptor}", f"{folder}/pack/pack-{number}.{kind}")
        return folder
