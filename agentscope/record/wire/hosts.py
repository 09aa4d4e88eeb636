"""Finding host names in DNS answers and in a connection's first bytes: TLS SNI, Host, or a proxy request."""

import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from agentscope.journal.entries import Entry, HostNamed
from agentscope.record.backend import Payload
from agentscope.record.wire import limits

_TLS_HANDSHAKE = b"\x16\x03"
_CLIENT_HELLO = b"\x01"
_SERVER_NAME_EXTENSION = 0
_SOCKS_CONNECT = b"\x05\x01\x00"
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}

REQUEST_LINE = re.compile(rb"([A-Z]{3,9}) (\S{1,16384}) HTTP/1\.[01]\r\n")

_LONGEST_GREETING = 16 * 1024

_DNS_LENGTH_SIZE = 2


class Destination(NamedTuple):
    host: str
    source: Literal["sni", "http", "proxy"]
    port: int | None = None


@dataclass(slots=True)
class _Socket:
    pending: bytes = b""
    destination: Destination | None = None


class HostNames:
    """Finds host names in `greeting` and `dns` payloads, either of which can arrive in pieces."""

    def __init__(self) -> None:
        self._sockets: dict[tuple[str, int], _Socket] = {}

    def feed(self, payload: Payload) -> list[Entry]:
        key = (payload.channel, payload.stream)
        socket = self._sockets.pop(key, _Socket())
        self._sockets[key] = socket
        if len(self._sockets) > limits.STREAMS:
            del self._sockets[next(iter(self._sockets))]
        return _answers(socket, payload) if payload.channel == "dns" else _greeting(socket, payload)


def _answers(socket: _Socket, payload: Payload) -> list[Entry]:
    addresses, socket.pending = _read_dns_answers(socket.pending, payload.data)
    return [
        HostNamed(ts=payload.ts, process=payload.process, host=host, source="dns", address=address)
        for host, address in addresses
    ]


def _greeting(socket: _Socket, payload: Payload) -> list[Entry]:
    joined = socket.pending + payload.data
    destination = destination_of(payload.data) or destination_of(joined)
    socket.pending = joined if destination is None and len(joined) < _LONGEST_GREETING else b""
    known = socket.destination
    # What follows a proxy request is inside its tunnel, but a plain proxy can be asked for another host.
    if destination is None or destination == known or (known and destination.source != "proxy"):
        return []
    socket.destination = destination
    host, source, port = destination
    return [
        HostNamed(
            ts=payload.ts, process=payload.process, host=host, source=source, inode=payload.stream, port=port
        )
    ]


def destination_of(greeting: bytes) -> Destination | None:
    """Return the host named in a connection's first bytes, unless the name is cut off."""
    if greeting.startswith(_TLS_HANDSHAKE):
        name = host_name(_server_name(_handshake(greeting)).decode("latin-1"))
        return Destination(name, "sni") if name else None
    if greeting.startswith(_SOCKS_CONNECT):
        return _socks_target(greeting)
    return _http_target(greeting)


def host_name(text: str) -> str | None:
    """Return `text` as a host name or address, or None, so that no other payload reaches the disk."""
    name = text.lower().rstrip(".")
    return name if re.fullmatch(r"[a-z0-9_.-]{1,253}|[0-9a-f:.]{2,45}", name) else None


@lru_cache(256)
def host_and_port(authority: str, scheme: str = "") -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(f"//{authority}")
        return host_name(parts.hostname or ""), parts.port or _DEFAULT_PORTS.get(scheme)
    except ValueError:
        return None, None


def split_target(target: str) -> tuple[str, str, str]:
    """Split a request target into scheme, authority and path. Only proxy requests have the first two."""
    match = re.match(r"(?:(\w+)://([^/?#]*))?([^?#]*)", target)
    assert match
    return (match[1] or "").lower(), match[2] or "", match[3]


def _http_target(greeting: bytes) -> Destination | None:
    request = REQUEST_LINE.match(greeting)
    if request is None:
        return None
    target = request[2].decode("latin-1")
    scheme, authority, _ = ("", target, "") if request[1] == b"CONNECT" else split_target(target)
    if authority:
        host, port = host_and_port(authority, scheme)
        return Destination(host, "proxy", port) if host else None
    head = greeting.partition(b"\r\n\r\n")
    header = re.search(rb"(?i)\r\nhost:[ \t]*(\S+)[ \t]*\r\n", head[0] + head[1])
    host = host_and_port(header[1].decode("latin-1"))[0] if header else None
    return Destination(host, "http") if host and not _is_address(host) else None


@lru_cache(256)
def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _socks_target(request: bytes) -> Destination | None:
    kind, address, port = request[3:4], request[4:-2], int.from_bytes(request[-2:])
    if (kind, len(address)) in ((b"\x01", 4), (b"\x04", 16)):
        return Destination(str(ipaddress.ip_address(address)), "proxy", port)
    if kind == b"\x03" and address and address[0] == len(address) - 1:
        host = host_name(address[1:].decode("latin-1"))
        return Destination(host, "proxy", port) if host else None
    return None


def _handshake(records: bytes) -> bytes:
    """Join the TLS records that a ClientHello is spread over."""
    fragments, position = [], 0
    while records.startswith(_TLS_HANDSHAKE, position):
        end = _end_of_vector(records, position + 3, 2)
        fragments.append(records[position + 5 : end])
        position = end
    return b"".join(fragments)


def _server_name(hello: bytes) -> bytes:
    if not hello.startswith(_CLIENT_HELLO):
        return b""
    position = 4 + 2 + 32  # The message's header, the version and the random bytes.
    for length_size in (1, 2, 1):  # The session id, the ciphers and the compression methods.
        position = _end_of_vector(hello, position, length_size)
    position += 2
    while position + 4 <= len(hello):
        end = _end_of_vector(hello, position + 2, 2)
        if int.from_bytes(hello[position : position + 2]) == _SERVER_NAME_EXTENSION:
            # Past the extension's header, the list's length and the name's type.
            name_end = _end_of_vector(hello, position + 7, 2)
            return hello[position + 9 : name_end] if name_end <= len(hello) else b""
        position = end
    return b""


def _end_of_vector(data: bytes, position: int, length_size: int) -> int:
    return position + length_size + int.from_bytes(data[position : position + length_size])


def _read_dns_answers(pending: bytes, data: bytes) -> tuple[list[tuple[str, str]], bytes]:
    """Return names with their addresses, and the bytes to pass as `pending` next time.

    A payload does not say whether it is a datagram or part of a TCP stream, in which each message follows its
    length. So `data` is first tried as a whole message.
    """
    if (addresses := _addresses(data)) is not None:
        return addresses, b""
    stream, addresses = pending + data, []
    while len(stream) >= (end := _DNS_LENGTH_SIZE + int.from_bytes(stream[:_DNS_LENGTH_SIZE])):
        if (found := _addresses(stream[_DNS_LENGTH_SIZE:end])) is None:
            return addresses, b""
        addresses += found
        stream = stream[end:]
    return addresses, stream


def _addresses(wire: bytes) -> list[tuple[str, str]] | None:
    # Imported here because it is slow, and many runs look up no name.
    import dns.exception
    import dns.message
    import dns.rdatatype

    try:
        message = dns.message.from_wire(wire, keyring=False)
        if not isinstance(message, dns.message.QueryMessage):
            return None
        # Only the records that the question leads to count, through any CNAMEs.
        answer = message.resolve_chaining().answer
    except dns.exception.DNSException:
        return None
    name = host_name(message.question[0].name.to_text())
    if name is None or answer is None or answer.rdtype not in (dns.rdatatype.A, dns.rdatatype.AAAA):
        return []
    return [(name, record.to_text()) for record in answer]
