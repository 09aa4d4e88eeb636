"""Host names from greetings and DNS answers, either of which can arrive in pieces."""

from dataclasses import dataclass

from agentscope.journal.entries import Entry, HostNamed
from agentscope.record.backend import Payload
from agentscope.record.wire import limits
from agentscope.record.wire.hosts import Destination, destination_of

_LONGEST_GREETING = 16 * 1024


@dataclass(slots=True)
class _Socket:
    pending: bytes = b""
    destination: Destination | None = None


class HostNames:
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
    from agentscope.record.wire.lookups import read_answers

    addresses, socket.pending = read_answers(socket.pending, payload.data)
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
