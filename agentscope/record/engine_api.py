"""Asking a container engine a question. The collector imports this, so it uses only the standard library."""

import json
import socket
from typing import Any

_TIMEOUT_SECONDS = 5
_LARGEST_REPLY = 1 << 20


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
