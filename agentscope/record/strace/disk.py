"""Looking at files that a traced call named. This happens a little after the call, so all is best effort."""

import ctypes
import os
import stat
import struct
from functools import cache

from agentscope.record.strace.tasks import Task

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_STATX_MASK_AND_BIRTH = struct.Struct("=I76xqI")
_SCRIPT_HEADER_SIZE = 256


def inside(task: Task, path: bytes) -> bytes:
    """What the task itself calls `path`, which differs in a chroot."""
    root = task.place.root
    if root != b"/" and (path == root or path.startswith(root + b"/")):
        return path[len(root) :] or b"/"
    return path


def reach(task: Task, path: bytes) -> bytes:
    """A name by which we can get at the task's `path`."""
    if task.place.own_mounts and os.path.exists(root := b"/proc/%d/root" % task.tid):
        return root + inside(task, path)
    return path


def status(task: Task, path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(reach(task, path))
    except (OSError, ValueError):
        return None


def link_text(task: Task, path: bytes, before: int) -> bytes | None:
    """Where `path` points, if it is a symbolic link that was already there at the time `before`."""
    found = status(task, path)
    if not found or not stat.S_ISLNK(found.st_mode) or found.st_ctime_ns > before:
        return None
    try:
        return os.readlink(reach(task, path))
    except OSError:
        return None


def birth(task: Task, path: bytes) -> int | None:
    """When the file was made, where the C library and the file system can tell."""
    statx = getattr(_libc(), "statx", None)
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if not statx or statx(_AT_FDCWD, reach(task, path), 0, _STATX_BTIME, answer) != 0:
        return None
    mask, seconds, nanoseconds = _STATX_MASK_AND_BIRTH.unpack_from(answer)
    return int(seconds * 1_000_000_000 + nanoseconds) if mask & _STATX_BTIME else None


def interpreter(task: Task, path: bytes) -> list[bytes]:
    """The program and the optional argument on a script's `#!` line; nothing for any other file."""
    found = status(task, path)
    if not found or not stat.S_ISREG(found.st_mode):
        return []
    try:
        descriptor = os.open(reach(task, path), os.O_RDONLY | os.O_NONBLOCK)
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
