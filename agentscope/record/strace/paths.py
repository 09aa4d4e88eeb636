"""Working out which file a call meant.

By the time a line is read its file may be renamed or gone, so what the trace itself has shown about a
name counts for more than what is on the disk now.
"""

import ctypes
import os
import re
import stat
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from agentscope.journal.entries import Target, TargetType
from agentscope.record import proc
from agentscope.record.strace.state import TracedThread
from agentscope.record.strace.syntax import Syscall, descriptor

_MAX_NODES = 200_000
_MAX_LINKS = 40
# File times come from a clock that moves once a timer tick.
_FILE_CLOCK_LAG_NS = 20_000_000
_PIPE = re.compile(rb"pipe:\[(\d{1,19})\]")
_PROC_LINK = re.compile(rb"/proc/(self|thread-self|\d{1,9})(?:/task/\d+)?/(cwd|root|exe|fd/(\d{1,9}))")

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_STATX_MASK_AND_BIRTH = struct.Struct("=I76xqI")
_SCRIPT_HEADER_SIZE = 256


class PathArguments(NamedTuple):
    """Which of a call's arguments name a file: a descriptor, a string, or a string relative to one."""

    directory: int | None
    name: int | None


@dataclass(slots=True)
class File:
    type: TargetType = "file"
    device: int = 0
    inode: int = 0
    link: bytes | None = None


@dataclass(slots=True)
class _Node:
    file: File | None = None
    removed: File | None = None
    """The file that was here until the trace removed it. It may still be open."""
    children: dict[bytes, "_Node"] = field(default_factory=dict)


class PathResolver:
    """Resolves paths against a tree of the files that the trace has shown, and then against the disk."""

    def __init__(self, threads: Mapping[int, TracedThread]) -> None:
        self._threads = threads
        self._root = _Node()
        self._count = 0

    def argument(
        self, thread: TracedThread, call: Syscall, where: PathArguments, *, follow: bool = False
    ) -> bytes | None:
        """Return the path that a call's arguments name, or None if strace could not read them."""
        base: bytes | None = thread.fs.cwd
        if where.directory is not None:
            directory = descriptor(call.arguments[where.directory])
            if directory.number is not None:
                base = directory.path
            elif directory.path:
                # Newer releases of strace print the kernel's own idea of the working directory.
                base = thread.fs.cwd = directory.path
        name = b"" if where.name is None else call.string(call.arguments[where.name])
        if name is None or (base is None and not name.startswith(b"/")):
            return None
        return self.resolve(thread, call.started, base or b"/", name, follow=follow) if name else base

    def resolve(
        self, thread: TracedThread, ts: int, base: bytes, name: bytes, *, follow: bool = False
    ) -> bytes:
        """Return the path that `name` stood for in the folder `base`. `follow` resolves a final link too."""
        path = thread.fs.root if name.startswith(b"/") else base
        pending = _components(name)[::-1]
        links = 0
        while pending:
            part = pending.pop()
            if part == b"..":
                path = path if path == thread.fs.root else path.rpartition(b"/")[0] or b"/"
                continue
            parent, path = path, path.rstrip(b"/") + b"/" + part
            if links >= _MAX_LINKS or not (pending or follow):
                continue
            if thread.own_path(path).startswith(b"/proc/"):
                path = self._through_proc(thread, path)
            elif text := self._link_text(thread, ts, path):
                links += 1
                path = thread.fs.root if text.startswith(b"/") else parent
                pending += _components(text)[::-1]
        return path

    def target(self, thread: TracedThread, path: bytes) -> Target:
        """Return the target for a descriptor whose path strace printed as `path`."""
        if pipe := _PIPE.fullmatch(path):
            return Target(path, "pipe", inode=int(pipe[1]))
        if not path.startswith(b"/"):
            return Target(path, "other")
        name = self._find(path)
        file = name.file or name.removed if name else None
        file = file or self.refresh(thread, path)
        return Target(thread.recorded_path(path), file.type, file.device, file.inode)

    def known(self, path: bytes) -> File | None:
        name = self._find(path)
        return name.file if name else None

    def refresh(self, thread: TracedThread, path: bytes, otherwise: TargetType = "file") -> File:
        """Note that a file exists at `path`, and update its type and inode from the disk."""
        name = self._make(path)
        found = file_status(thread, path)
        if found and not stat.S_ISLNK(found.st_mode):
            name.file = File(_type(found.st_mode), found.st_dev, found.st_ino)
        elif not name.file or name.file.link:
            name.file = File(otherwise)
        name.removed = None
        return name.file

    def was_created(self, thread: TracedThread, path: bytes, started: int) -> bool:
        """Whether an open with O_CREAT made the file, which strace does not say."""
        name = self._find(path)
        if name and (name.file or name.removed):
            return not name.file
        born = _birth_time(thread, path)
        if born is None and not thread.fs.own_mounts:
            parent = file_status(thread, path.rpartition(b"/")[0] or b"/")
            born = parent.st_mtime_ns if parent else None
        return born is None or born >= started - _FILE_CLOCK_LAG_NS

    def put(self, path: bytes, file: File | None) -> None:
        """Note that `path` now names `file`, or an unknown file if that is None."""
        name = self._make(path)
        name.file, name.removed, name.children = file, None, {}

    def remove(self, path: bytes) -> None:
        name = self._make(path)
        name.file, name.removed, name.children = None, name.file or File(), {}

    def rename(self, old: bytes, new: bytes, *, exchange: bool) -> None:
        source, destination = self._make(old), self._make(new)
        moved = (source.file, source.children)
        source.file, source.children = (destination.file, destination.children) if exchange else (None, {})
        destination.file, destination.children = moved
        source.removed, destination.removed = None if exchange else File(), None
        for thread in self._threads.values():
            if (thread.fs.cwd + b"/").startswith(old + b"/"):
                thread.fs.cwd = new + thread.fs.cwd[len(old) :]

    def _link_text(self, thread: TracedThread, ts: int, path: bytes) -> bytes | None:
        file = self.known(path)
        return file.link if file else _read_link(thread, path, ts)

    def _through_proc(self, thread: TracedThread, path: bytes) -> bytes:
        """Resolve a link under /proc from the traced state, since on disk it depends on who reads it."""
        found = _PROC_LINK.fullmatch(thread.own_path(path))
        if not found:
            return path
        own = not found[1].isdigit() or thread.process.own_pids
        owner = thread if own else self._threads.get(int(found[1]))
        if not owner:
            return path
        if found[3]:
            number = int(found[3])
            opened = owner.descriptors.get(number)
            return (opened and opened.path) or proc.link(owner.tid, f"fd/{number}") or path
        return {b"cwd": owner.fs.cwd, b"root": owner.fs.root, b"exe": owner.process.exe}[found[2]]

    def _find(self, path: bytes) -> _Node | None:
        name = self._root
        for part in path.split(b"/"):
            if part not in name.children:
                return None
            name = name.children[part]
        return name

    def _make(self, path: bytes) -> _Node:
        if self._count > _MAX_NODES:
            self._root, self._count = _Node(), 0
        name = self._root
        for part in path.split(b"/"):
            if part not in name.children:
                name.children[part] = _Node()
                self._count += 1
            name = name.children[part]
        return name


def _components(path: bytes) -> list[bytes]:
    return [part for part in path.split(b"/") if part not in (b"", b".")]


def _type(mode: int) -> TargetType:
    if stat.S_ISREG(mode):
        return "file"
    if stat.S_ISDIR(mode):
        return "directory"
    if stat.S_ISFIFO(mode):
        return "pipe"
    return "device" if stat.S_ISCHR(mode) or stat.S_ISBLK(mode) else "other"


def _accessible_path(thread: TracedThread, path: bytes) -> bytes:
    """Return a path by which the recorder can reach the thread's `path`."""
    if thread.fs.own_mounts and os.path.exists(root := b"/proc/%d/root" % thread.tid):
        return root + thread.own_path(path)
    return path


def file_status(thread: TracedThread, path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(_accessible_path(thread, path))
    except (OSError, ValueError):
        return None


def _read_link(thread: TracedThread, path: bytes, before: int) -> bytes | None:
    """Return where `path` points, if it is a symbolic link that already existed at the time `before`."""
    found = file_status(thread, path)
    if not found or not stat.S_ISLNK(found.st_mode) or found.st_ctime_ns > before:
        return None
    try:
        return os.readlink(_accessible_path(thread, path))
    except OSError:
        return None


def _birth_time(thread: TracedThread, path: bytes) -> int | None:
    """Return the file's creation time, if the C library and the file system provide it."""
    statx = getattr(_libc(), "statx", None)
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if not statx or statx(_AT_FDCWD, _accessible_path(thread, path), 0, _STATX_BTIME, answer) != 0:
        return None
    mask, seconds, nanoseconds = _STATX_MASK_AND_BIRTH.unpack_from(answer)
    return int(seconds * 1_000_000_000 + nanoseconds) if mask & _STATX_BTIME else None


def read_shebang(thread: TracedThread, path: bytes) -> list[bytes]:
    """Return the program and optional argument on a script's `#!` line; nothing for other files."""
    found = file_status(thread, path)
    if not found or not stat.S_ISREG(found.st_mode):
        return []
    try:
        descriptor = os.open(_accessible_path(thread, path), os.O_RDONLY | os.O_NONBLOCK)
        with open(descriptor, "rb", buffering=0) as file:
            header = file.read(_SCRIPT_HEADER_SIZE)
    except OSError:
        return []
    if not header.startswith(b"#!"):
        return []
    return header[2:].partition(b"\n")[0].partition(b"\0")[0].strip(b" \t").split(None, 1)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
