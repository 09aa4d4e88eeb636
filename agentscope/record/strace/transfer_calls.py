"""Calls that read, write, send or receive. Their bytes are counted, and some traffic is copied."""

import errno
import re
from functools import partial
from typing import NamedTuple

from agentscope.journal.entries import Event
from agentscope.record.backend import JsonWritten, Payload
from agentscope.record.strace.copies import FileCopies
from agentscope.record.strace.paths import PathResolver
from agentscope.record.strace.sockets import SEARCHED_START, Excerpt, Socket, Sockets
from agentscope.record.strace.state import Handlers, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import Syscall, descriptor, fields, number, split

_DNS_PORT = 53
_STARTS_LIKE_RECORDS = re.compile(rb"\{|\[(?![^\0- {[\]])")  # as in bpf/transfers.c

_WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2")
_READS = ("read", "readv", "pread64", "preadv", "preadv2")


class _Message(NamedTuple):
    size: int
    data: str = ""
    """The part of the arguments whose strings are the bytes."""
    address: str = ""


class TransferCalls:
    def __init__(
        self, reports: ReportBuffer, paths: PathResolver, sockets: Sockets, copies: FileCopies
    ) -> None:
        self._copies = copies
        self._reports = reports
        self._paths = paths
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

    def _plain(self, sent: bool, thread: TracedThread, call: Syscall) -> None:
        self._transfer(thread, call, 0, sent, _Message(call.value or 0, call.arguments[1]))
        if call.succeeded:
            self._copies.transferred(thread, call, sent=sent)

    def _copy(self, source: int, destination: int, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded:
            self._transfer(thread, call, source, False, _Message(call.value or 0))
            self._transfer(thread, call, destination, True, _Message(call.value or 0))
            self._copies.copied(thread, call, call.arguments[source], call.arguments[destination])

    def _messages(self, sent: bool, thread: TracedThread, call: Syscall) -> None:
        flags = call.arguments[2 if call.name in ("sendmsg", "recvmsg") else 3]
        if "MSG_PEEK" not in flags and "MSG_ERRQUEUE" not in flags:
            for message in _split_messages(call):
                self._transfer(thread, call, 0, sent, message)

    def _transfer(
        self, thread: TracedThread, call: Syscall, position: int, sent: bool, message: _Message
    ) -> None:
        file = descriptor(call.arguments[position])
        # Stamped so that a write always comes before the read that it feeds.
        ts = call.started if sent else call.ended
        output = thread.process.output
        if output and sent and message.data and message.size > 0 and output.goes_to(thread.open_file(file)):
            output.add(ts, call.buffer(message.data, message.size), message.size)
        if socket := self._sockets.find(thread, file.path):
            self._transfer_on_socket(thread, call, ts, socket, sent, message)
        elif message.size <= 0:
            return
        elif not file.path:
            self._reports.unreadable(thread.process, ts)
        elif (target := self._paths.target(thread, file.path)).type != "other":
            self._reports.transfer(thread.process, ts, "write" if sent else "read", target, message.size)
            if sent and target.type == "file" and _STARTS_LIKE_RECORDS.match(call.buffer(message.data, 2)):
                self._reports.add_for(thread.process, JsonWritten(ts, thread.process.serial, file.path))

    def _transfer_on_socket(
        self, thread: TracedThread, call: Syscall, ts: int, socket: Socket, sent: bool, message: _Message
    ) -> None:
        self._sockets.finish_connect(thread, ts, socket, call.error)
        peer = self._sockets.address(thread, call, message.address) if message.address else None
        if sent and peer and not socket.peer and any("MSG_FASTOPEN" in text for text in call.arguments[2:4]):
            socket.peer = peer
            event = Event(ts, thread.process.serial, "connect", socket.target(), error=call.error)
            socket.connecting = call.error == errno.EINPROGRESS
            self._reports.add_for(thread.process, event)
        if message.size <= 0 or socket.type == "other":
            return
        named_by_call = socket.type == "udp" or (socket.type == "unix" and sent)
        target = socket.target(peer if named_by_call else None)
        kinds = ("read", "write") if socket.type == "pipe" else ("receive", "send")
        self._reports.transfer(thread.process, ts, kinds[sent], target, message.size)

        excerpts = []
        if target.port == _DNS_PORT:
            excerpts = [] if sent else [Excerpt("dns", 0, message.size)]
        elif socket.type == "tcp":
            start = call.buffer(message.data, SEARCHED_START) if sent else b""
            excerpts = socket.capture.excerpts(sent, start, message.size)
        for channel, offset, size in excerpts:
            if data := call.buffer(message.data, size):
                payload = Payload(
                    ts=ts,
                    process=thread.process.serial,
                    channel=channel,
                    stream=socket.inode,
                    sent=sent,
                    offset=offset,
                    data=data,
                )
                self._reports.add_for(thread.process, payload)


def _split_messages(call: Syscall) -> list[_Message]:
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
