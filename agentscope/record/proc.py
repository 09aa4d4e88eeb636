"""Asking /proc and the file system for what the kernel side could not say."""

import os
from pathlib import Path

from msgspec.structs import replace

from agentscope.journal.entries import Target


def link(pid: int, name: str) -> bytes | None:
    try:
        return os.readlink(os.fsencode(f"/proc/{pid}/{name}"))
    except OSError:
        return None


def argv(pid: int) -> list[bytes]:
    text = _read(pid, "cmdline")
    return text.removesuffix(b"\0").split(b"\0") if text else []


def is_running(pid: int) -> bool:
    """A zombie is not, unless other threads of it are."""
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return bool(fields) and (fields[0] not in b"ZX" or int(fields[17]) > 1)


def resolve(target: Target, *, follow_last: bool) -> Target:
    """`target` with the symbolic links on the way to it followed, which must be done promptly."""
    folder, name = os.path.split(target.name)
    # These would lead to our own descriptors and folders, not the caller's.
    if not folder.startswith((b"/proc/", b"/dev/fd")):
        try:
            path = os.path.normpath(os.path.join(os.path.realpath(folder, strict=True), name))
            return replace(target, name=os.path.realpath(path) if follow_last else path, approximate=False)
        except OSError:
            return replace(target, name=os.path.realpath(target.name))
    return target


def _read(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""
