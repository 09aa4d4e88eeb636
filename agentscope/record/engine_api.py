"""Reaching a container engine and its files.

The collector imports this module, so it uses only the standard library.
"""

import json
import os
import socket
import struct
from typing import Any, NamedTuple

_TIMEOUT_SECONDS = 5
_LARGEST_REPLY = 1 << 20


class Peer(NamedTuple):
    pid: int
    uid: int
    gid: int


def peer_of(connection: socket.socket) -> Peer:
    return Peer(*struct.unpack("3I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)))


def layers_address(recorder_pid: int) -> bytes:
    return b"\0agentscope-layers-%d" % recorder_pid


def open_through_collector(folder: str) -> int:
    """Return a descriptor of a layer's folder, or raise `OSError`."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(layers_address(os.getpid()))
        connection.send(os.fsencode(folder))
        if peer_of(connection).uid == 0 and (descriptors := socket.recv_fds(connection, 1, 1)[1]):
            return descriptors[0]
    raise PermissionError(folder)


def ask_engine(socket_path: bytes, target: str) -> Any:
    """GET a document. Raises `OSError` or `ValueError` if there is none."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(socket_path)
        # With HTTP/1.0 the body is never chunked, and ends with the connection.
        connection.sendall(f"GET {target} HTTP/1.0\r\n\r\n".encode())
        with connection.makefile("rb") as reply:
            head, _, body = reply.read(_LARGEST_REPLY).partition(b"\r\n\r\n")
    if head.split()[1:2] != [b"200"]:
        raise ValueError(f"the engine has no {target}")
    return json.loads(body)
