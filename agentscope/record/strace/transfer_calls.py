"""Calls that move bytes: how many, and for a few kinds of traffic which."""

import errno
from functools import partial
from typing import Literal, NamedTuple

from agentscope.journal.entries import Event
from agentscope.record.backend import JsonWritten, Payload
from agentscope.record.strace.names import Names
from agentscope.record.strace.output import Output
from agentscope.record.strace.sockets import Address, Socket, Sockets
from agentscope.record.strace.syntax import Call, descriptor, fields, number, split
from agentscope.record.strace.tasks import Handlers, Task

_DNS_PORT = 53
_GREETINGS = 4
_GREETING_SIZE = 4096
_HTTP_OPENINGS = (b"POST ", b"PRI *")

_WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2")
_READS = ("read", "readv", "pread64", "preadv", "preadv2")


class _Message(NamedTuple):
    size: int
    data: str = ""
    """The part of the arguments whose strings are the bytes."""
    address: str = ""


class TransferCalls:
    def __init__(self, output: Output, names: Names, sockets: Sockets) -> None:
        self._output = output
        self._names = names
        self._sockets = sockets

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(_WRITES, partial(self._plain, True)),
            **dict.fromkeys(_READS, partial(self._plain, False)),
            **dict.fromkeys(("sendto", "sendmsg", "sendmmsg"), partial(self._messages, True)),
            **dict.fromkeys(("recvfrom", "recvmsg", "recvmmsg"), partial(self._messages, False)),
            "sendfile": partial(self._copy, 1, 0),
            "splice": partial(self._copy, 0, 2),
            "copy_file_range": partial(self._copy, 0, 2),
            "tee": partial(self._copy, 0, 1),
            "vmsplice": partial(self._plain, True),
        }

    def _plain(self, sent: bool, task: Task, call: Call) -> None:
        self._move(task, call, 0, sent, _Message(call.value or 0, call.arguments[1]))

    def _copy(self, source: int, destination: int, task: Task, call: Call) -> None:
        if call.succeeded:
            self._move(task, call, source, False, _Message(call.value or 0))
            self._move(task, call, destination, True, _Message(call.value or 0))

    def _messages(self, sent: bool, task: Task, call: Call) -> None:
        flags = call.arguments[2 if call.name in ("sendmsg", "recvmsg") else 3]
        if "MSG_PEEK" not in flags and "MSG_ERRQUEUE" not in flags:
            for message in _split_messages(call):
                self._move(task, call, 0, sent, message)

    def _move(self, task: Task, call: Call, position: int, sent: bool, message: _Message) -> None:
        file = descriptor(call.arguments[position])
        # Stamped so that a write always comes before the read that it feeds.
        ts = call.started if sent else call.ended
        if socket := self._sockets.find(task, file.path):
            self._move_on_socket(task, call, ts, socket, sent, message)
        elif message.size <= 0:
            return
        elif not file.path:
            self._output.unreadable(task.process, ts)
        elif (target := self._names.target(task, file.path)).type != "other":
            self._output.transfer(task.process, ts, "write" if sent else "read", target, message.size)
            if sent and target.type == "file" and call.buffer(message.data, 1) in (b"{", b"["):
                self._output.about(task.process, JsonWritten(ts, task.process.serial, file.path))

    def _move_on_socket(
        self, task: Task, call: Call, ts: int, socket: Socket, sent: bool, message: _Message
    ) -> None:
        self._sockets.settle(task, ts, socket, call.error)
        peer = self._sockets.address(task, call, message.address) if message.address else None
        if sent and peer and not socket.peer and any("MSG_FASTOPEN" in text for text in call.arguments[2:4]):
            socket.peer = peer
            event = Event(ts, task.process.serial, "connect", socket.target(), error=call.error)
            socket.connecting = call.error == errno.EINPROGRESS
            self._output.about(task.process, event)
        if message.size <= 0 or socket.type == "socket":
            return
        if socket.type == "pipe":
            self._output.transfer(
                task.process, ts, "write" if sent else "read", socket.target(), message.size
            )
            return
        peer = peer if socket.type == "udp" or (socket.type == "unix" and sent) else None
        self._output.transfer(
            task.process, ts, "send" if sent else "receive", socket.target(peer), message.size
        )
        self._capture(task, call, ts, socket, peer or socket.peer, sent, message)

    def _capture(
        self,
        task: Task,
        call: Call,
        ts: int,
        socket: Socket,
        peer: Address | None,
        sent: bool,
        message: _Message,
    ) -> None:
        def report(channel: Literal["greeting", "dns", "plain"], offset: int, limit: int) -> None:
            data = call.buffer(message.data, min(limit, message.size))
            payload = Payload(
                ts=ts,
                process=task.process.serial,
                channel=channel,
                stream=socket.inode,
                sent=sent,
                offset=offset,
                data=data,
            )
            if data:
                self._output.about(task.process, payload)

        offset = socket.offsets.get(sent, 0)
        socket.offsets[sent] = offset + message.size
        if peer and peer.port == _DNS_PORT:
            if not sent:
                report("dns", offset, message.size)
            return
        if socket.type != "tcp":
            return
        if sent:
            socket.sends += 1
            if socket.sends <= _GREETINGS:
                report("greeting", offset, _GREETING_SIZE)
            if not socket.speaks_http and call.buffer(message.data, 5) in _HTTP_OPENINGS:
                socket.speaks_http = True
                socket.offsets, offset = {True: message.size}, 0
        if socket.speaks_http:
            report("plain", offset, message.size)


def _split_messages(call: Call) -> list[_Message]:
    if call.name in ("sendto", "recvfrom"):
        return [_Message(call.value or 0, call.arguments[1], call.arguments[4])]
    if call.name in ("sendmsg", "recvmsg"):
        return [_from_header(call.value or 0, call.arguments[1])]
    if not call.succeeded or not call.arguments[1].startswith("["):
        return [_Message(0)]
    entries = [fields(entry) for entry in split(call.arguments[1][1:-1])[: call.value]]
    return [
        _from_header(number(entry["msg_len"]), entry["msg_hdr"]) for entry in entries if "msg_len" in entry
    ]


def _from_header(size: int, text: str) -> _Message:
    header = fields(text)
    return _Message(size, header.get("msg_iov", ""), header.get("msg_name", ""))
