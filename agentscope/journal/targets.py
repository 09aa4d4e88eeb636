"""Decoding the file, pipe or socket that a kernel record acts on."""

import os
import re
import socket
from typing import Any, cast

from agentscope.journal.entries import Target, TargetType
from agentscope.journal.layout import TYPES, unwind_path

_TYPE_NAMES = cast(dict[int, TargetType], {number: name for name, number in TYPES.items()})
_SOCKET_TYPES = ("tcp", "udp", "unix", "socket")
_OWN_DESCRIPTOR = re.compile(rb"/proc/self/fd/\d+/*")
_V4_IN_V6 = bytes(10) + b"\xff\xff"
# Linux's own numbers, since a journal can be read on another system.
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10


def pipe_target(inode: int) -> Target:
    return Target(b"pipe:[%d]" % inode, "pipe", inode=inode)


def read_target(record: Any, text: bytes) -> Target:
    """Decode a target from an unpacked `struct record` and the text that followed it."""
    kind = _TYPE_NAMES.get(record.type, "other")
    if kind in _SOCKET_TYPES:
        name, port = _read_address(text)
        return Target(name, kind, inode=record.inode, port=port, local_port=record.local_port)
    given, _, rest = text.partition(b"\0")
    base = rest.partition(b"\0")[0]
    if kind == "pipe" and not base.strip(b"/"):
        return pipe_target(record.inode)
    name, approximate = join_name(given, base)
    # The kernel packs a device number differently from `stat`.
    device = os.makedev(record.device >> 20, record.device & 0xFFFFF)
    return Target(name, kind, device, record.inode, record.generation, approximate or bool(record.path_cut))


def join_name(given: bytes, base: bytes) -> tuple[bytes, bool]:
    """Join a caller's string to its base folder; return the path, and whether it is approximate.

    An absolute name's base is empty, or the folder of its chroot. `..` is kept, since its meaning depends on
    the symbolic links before it.
    """
    if not given:  # the kernel has named the file, as for most events
        return unwind_path(base).rstrip(b"/") or b"/", False
    if base and given.startswith(b"/proc/self/fd/"):
        found = _OWN_DESCRIPTOR.match(given)
        given, base = (given[found.end() :], base) if found else (given, b"")
    names = [name for name in given.split(b"/") if name not in (b"", b".")]
    return b"/".join([unwind_path(base).rstrip(b"/"), *names]) or b"/", bool(names)


def _read_address(sockaddr: bytes) -> tuple[bytes, int]:
    sockaddr = sockaddr.ljust(24, b"\0")
    family, port = int.from_bytes(sockaddr[:2], "little"), int.from_bytes(sockaddr[2:4])
    if family == _AF_UNIX:
        path = sockaddr[2:]
        if path[0]:
            return path.partition(b"\0")[0], 0
        return (b"@" + path[1:].rstrip(b"\0") if any(path) else b""), 0
    if family == _AF_INET6 and not sockaddr[8:24].startswith(_V4_IN_V6):
        return socket.inet_ntop(socket.AF_INET6, sockaddr[8:24]).encode(), port
    if family in (_AF_INET, _AF_INET6):
        return socket.inet_ntoa(sockaddr[4:8] if family == _AF_INET else sockaddr[20:24]).encode(), port
    return b"address family %d" % family, 0
