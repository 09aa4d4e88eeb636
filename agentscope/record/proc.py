"""Reading /proc. A process can end at any moment, and every answer about it is then empty or None.

The collector imports this module, so it uses only the standard library.
"""

import os
import socket
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TICK_NS = 10_000_000
"""USER_HZ is 100 on every architecture that we run on."""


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
    """Return the NUL-separated strings of `cmdline` or `environ`."""
    text = read(pid, name)
    return text.removesuffix(b"\0").split(b"\0") if text else []


def status(tid: int) -> dict[str, list[str]]:
    lines = (line.partition(":") for line in read(tid, "status").decode("latin-1").split("\n"))
    return {name: value.split() for name, _, value in lines if name}


def stat_fields(pid: int) -> list[bytes]:
    """Return the fields of `stat` that follow the process's name, which may itself hold spaces."""
    return read(pid, "stat").rpartition(b")")[2].split()


def is_running(pid: int) -> bool:
    """Whether the process is alive. A zombie counts only if it has other threads."""
    fields = stat_fields(pid)
    return bool(fields) and (fields[0] not in b"ZX" or int(fields[17]) > 1)


class InetSocket(NamedTuple):
    protocol: str
    local_address: bytes
    local_port: int
    address: bytes
    port: int


def numbers(pid: int | str, name: str) -> list[int]:
    """List the numbered entries of a folder: threads, descriptors, or processes if `pid` is empty."""
    try:
        return sorted(int(entry) for entry in os.listdir(f"/proc/{pid}/{name}") if entry.isdigit())
    except OSError:
        return []


def tracer(tid: int) -> int:
    """Return the pid of the process that is tracing this thread, or 0."""
    return int(status(tid).get("TracerPid", ["0"])[0])


def cpu_ns(pid: int) -> int | None:
    fields = stat_fields(pid)
    return (int(fields[11]) + int(fields[12])) * TICK_NS if fields else None


def peak_rss(pid: int) -> int | None:
    kilobytes = status(pid).get("VmHWM")
    return int(kilobytes[0]) * 1024 if kilobytes else None


def has_own(pid: int, namespace: str) -> bool:
    """Whether the process is in another namespace of this type than we are."""
    return link(pid, f"ns/{namespace}") not in (b"", link(os.getpid(), f"ns/{namespace}"))


def descriptors(pid: int) -> dict[int, bytes]:
    return {number: link(pid, f"fd/{number}") for number in numbers(pid, "fd")}


def family(root: int) -> Iterator[tuple[int, int | None]]:
    """Yield `root` and its live descendants, parents first, each with its parent."""
    children: dict[int, list[int]] = {}
    for pid in numbers("", ""):
        if is_running(pid) and (fields := stat_fields(pid)):
            children.setdefault(int(fields[1]), []).append(pid)
    queue: list[tuple[int, int | None]] = [(root, None)]
    for pid, parent in queue:
        yield pid, parent
        # A recorder that was started from inside the tree must not trace itself.
        queue += [(child, pid) for child in children.pop(pid, []) if child != os.getpid()]


def inet_socket(pid: int, inode: int, protocols: tuple[str, ...]) -> InetSocket | None:
    """Find a socket by inode in the tables named by `protocols`: tcp, tcp6, udp or udp6."""
    wanted = b" %d " % inode
    for protocol in protocols:
        for line in read(pid, f"net/{protocol}").splitlines():
            if wanted in line and (columns := line.split())[9] == wanted.strip():
                return InetSocket(protocol[:3], *_endpoint(columns[1]), *_endpoint(columns[2]))
    return None


def unix_socket_path(pid: int, inode: int) -> bytes | None:
    """Return a Unix socket's path: empty if it is unnamed, and None if there is no such socket."""
    for line in read(pid, "net/unix").split(b"\n"):
        columns = line.split(None, 7)
        if columns[6:7] == [b"%d" % inode]:
            return b"".join(columns[7:])
    return None


def _endpoint(text: bytes) -> tuple[bytes, int]:
    address, _, port = text.partition(b":")
    packed = b"".join(struct.pack("=I", int(address[at : at + 8], 16)) for at in range(0, len(address), 8))
    family = socket.AF_INET if len(packed) == 4 else socket.AF_INET6
    return socket.inet_ntop(family, packed).encode(), int(port, 16)
