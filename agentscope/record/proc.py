"""Asking /proc for what the kernel side could not say.

A process can end at any moment, and every answer about it is then empty.
"""

import os
from pathlib import Path


def read(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def link(pid: int, name: str) -> bytes:
    try:
        return os.readlink(os.fsencode(f"/proc/{pid}/{name}")).removesuffix(b" (deleted)")
    except OSError:
        return b""


def words(pid: int, name: str) -> list[bytes]:
    """For `cmdline` and `environ`."""
    text = read(pid, name)
    return text.removesuffix(b"\0").split(b"\0") if text else []


def status(tid: int) -> dict[str, list[str]]:
    lines = (line.partition(":") for line in read(tid, "status").decode("latin-1").split("\n"))
    return {name: value.split() for name, _, value in lines if name}


def stat_fields(pid: int) -> list[bytes]:
    """Those after the name, which can hold anything."""
    return read(pid, "stat").rpartition(b")")[2].split()


def is_running(pid: int) -> bool:
    """A zombie is not, unless other threads of it are."""
    fields = stat_fields(pid)
    return bool(fields) and (fields[0] not in b"ZX" or int(fields[17]) > 1)
