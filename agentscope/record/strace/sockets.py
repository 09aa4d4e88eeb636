"""Calls that make, connect and accept sockets, and what is known about each socket."""

import errno
import ipaddress
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentscope.journal.entries import Event, Target, TargetType
from agentscope.record import proc
from agentscope.record.strace.paths import PathResolver
from agentscope.record.strace.state import Handlers, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import ERRORS, Syscall, descriptor, number, split

# Closing is not followed, so the sockets that were used least recently make room.
_MAX_SOCKETS = 50_000
_SOCKET = re.compile(rb"socket:\[(\d{1,19})\]")
_PORT = re.compile(r"sin6?_port=htons\((\d{1,5})\)")

GREETINGS = 3
SEARCHED_START = 128
_GREETING_SIZE = 4096


class Address(NamedTuple):
    name: bytes
    port: int = 0


class Excerpt(NamedTuple):
    """The part of a transfer that is copied as a payload."""

    channel: Literal["greeting", "dns", "plain"]
    offset: int
    size: int


@dataclass(slots=True)
class Capture:
    """Chooses which bytes of a TCP connection are copied, by the same rules as bpf/payloads.c."""

    greetings_left: int = GREETINGS
    copying: bool = False
    sent_last: bool = False
    offsets: list[int] = field(default_factory=lambda: [0, 0])
    """How many bytes have been copied so far: received, then sent."""

    def excerpts(self, sent: bool, start: bytes, size: int) -> list[Excerpt]:
        """Return the parts of one transfer to copy. `start` is the start of what it sent."""
        # Most model calls are a POST. HTTP/2 hides its methods, and is copied whole.
        if start.startswith((b"POST ", b"PRI *")):
            self.copying = True
        elif not self.sent_last and start.startswith((b"GET ", b"HEAD ")):
            # These open a WebSocket to a model, or fetch a reply that was made in the background.
            line = start.partition(b" HTTP/1.")[0]
            self.copying = b"/responses" in line or b"/interactions" in line
        self.sent_last = sent
        chosen = []
        if sent and self.greetings_left:
            self.greetings_left -= 1
            chosen.append(Excerpt("greeting", 0, min(size, _GREETING_SIZE)))
        if self.copying:
            chosen.append(Excerpt("plain", self.offsets[sent], size))
            self.offsets[sent] += size
        return chosen


@dataclass(slots=True)
class Socket:
    inode: int
    type: TargetType
    peer: Address | None = None
    local: Address | None = None
    connecting: bool = False
    capture: Capture = field(default_factory=Capture)
    unreported: list[tuple[TracedThread, Event]] = field(default_factory=list)
    """Events that wait to learn which port the kernel chose."""

    def target(self, address: Address | None = None) -> Target:
        name, port = address or self.peer or Address(b"")
        local_port = self.local.port if self.local else 0
        return Target(name, self.type, inode=self.inode, port=port, local_port=local_port)


class Sockets:
    def __init__(self, reports: ReportBuffer, paths: PathResolver) -> None:
        self._reports = reports
        self._paths = paths
        self._by_inode: dict[int, Socket] = {}
        self._waiting: list[Socket] = []

    def handlers(self) -> Handlers:
        return {
            "socket": self._socket,
            "socketpair": self._pair,
            "connect": self._connect,
            "bind": self._bind,
            "listen": self._listen,
            "accept": self._accept,
            "accept4": self._accept,
            "getsockname": self._getsockname,
            "getsockopt": self._getsockopt,
        }

    def find(self, thread: TracedThread, path: bytes | None) -> Socket | None:
        """Return the socket whose descriptor strace printed as `path`, or None if it is no socket."""
        inode = _inode(path)
        if inode is None:
            return None
        known = inode in self._by_inode
        return self._keep(inode, self._by_inode.pop(inode) if known else _inherited(thread, inode))

    def address(self, thread: TracedThread, call: Syscall, text: str) -> Address | None:
        """Parse the `struct sockaddr` in `text`."""
        name = call.string(text)
        if name is None:
            return None
        if port := _PORT.search(text):
            host = ipaddress.ip_address(name.decode("ascii"))
            return Address(str(getattr(host, "ipv4_mapped", None) or host).encode(), int(port[1]))
        if "sun_path=@" in text:
            return Address(b"@" + name.rstrip(b"\0"))
        if "sun_path=" in text:
            return Address(thread.own_path(self._paths.resolve(thread, call.started, thread.fs.cwd, name)))
        return None

    def finish_connect(self, thread: TracedThread, ts: int, socket: Socket, error: int) -> None:
        """Report the outcome of a non-blocking connect, if a later call's `error` reveals it."""
        if socket.connecting and error not in (errno.EAGAIN, errno.EALREADY, errno.EINPROGRESS):
            socket.connecting = False
            self._reports.event(thread, ts, "connect_result", socket.target(), error=error)

    def release(self, before: int | None) -> None:
        """Report the binds from before `before`, or all if it is None, without waiting for getsockname."""
        for socket in self._waiting:
            if socket.unreported and (before is None or socket.unreported[0][1].ts < before):
                self._report_waiting(socket)
        self._waiting = [socket for socket in self._waiting if socket.unreported]

    def _socket(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded and (inode := _inode(descriptor(call.result).path)):
            family, style, protocol = call.arguments
            self._keep(inode, Socket(inode, _type(family, style, protocol)))

    def _pair(self, thread: TracedThread, call: Syscall) -> None:
        if not call.succeeded or not call.arguments[3].startswith("["):
            return
        first, second = (_inode(descriptor(end).path) for end in split(call.arguments[3][1:-1]))
        if first and second:
            for inode in (first, second):
                self._keep(inode, Socket(first, "pipe", Address(b"pipe:[%d]" % first)))

    def _connect(self, thread: TracedThread, call: Syscall) -> None:
        socket = self._socket_of(thread, call)
        peer = self.address(thread, call, call.arguments[1])
        if not socket or not peer:
            return
        error = errno.EINTR if call.value is None else call.error
        if socket.connecting or error == errno.EISCONN:
            self.finish_connect(thread, call.ended, socket, 0 if error == errno.EISCONN else error)
            return
        # An interrupted connect goes on in the background, as a non-blocking one does.
        socket.connecting = socket.type == "tcp" and error in (errno.EINPROGRESS, errno.EINTR)
        socket.peer = peer
        error = errno.EINPROGRESS if socket.connecting else error
        self._reports.event(thread, call.started, "connect", socket.target(), error=error)

    def _bind(self, thread: TracedThread, call: Syscall) -> None:
        socket = self._socket_of(thread, call)
        local = self.address(thread, call, call.arguments[1])
        if socket and local:
            if call.succeeded:
                socket.local = local
            self._report_local(thread, call, socket, local)

    def _listen(self, thread: TracedThread, call: Syscall) -> None:
        if socket := self._socket_of(thread, call):
            self._report_local(thread, call, socket, socket.local or Address(b""))

    def _report_local(self, thread: TracedThread, call: Syscall, socket: Socket, local: Address) -> None:
        event = Event(call.ended, thread.process.serial, call.name, socket.target(local), error=call.error)
        if call.error or local.port or socket.type not in ("tcp", "udp"):
            self._reports.add_for(thread.process, event)
            return
        if not socket.unreported:
            self._waiting.append(socket)
        socket.unreported.append((thread, event))

    def _getsockname(self, thread: TracedThread, call: Syscall) -> None:
        socket = self._socket_of(thread, call)
        if socket and call.succeeded and (local := self.address(thread, call, call.arguments[1])):
            socket.local = local
            if local.port:
                self._report_waiting(socket)

    def _report_waiting(self, socket: Socket) -> None:
        for thread, event in socket.unreported:
            unknown = not (socket.local and socket.local.port)
            if unknown and (found := _look_up(thread, socket)):
                socket.local = Address(found.local_address, found.local_port)
            event.target = socket.target(socket.local)
            self._reports.add_for(thread.process, event)
        socket.unreported.clear()

    def _accept(self, thread: TracedThread, call: Syscall) -> None:
        listener = self._socket_of(thread, call)
        if not listener or not call.succeeded or not (inode := _inode(descriptor(call.result).path)):
            return
        self._report_waiting(listener)
        socket = self._keep(inode, Socket(inode, listener.type, local=listener.local))
        socket.capture.greetings_left = 0  # A server's first sends hold no host name.
        socket.peer = (
            listener.local if socket.type == "unix" else self.address(thread, call, call.arguments[1])
        )
        # accept() need not be asked for the peer's address, and Node does not ask.
        if not socket.peer and (found := _look_up(thread, socket)):
            socket.peer = Address(found.address, found.port)
        self._reports.event(thread, call.ended, "accept", socket.target())

    def _getsockopt(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded and call.arguments[2] == "SO_ERROR" and (socket := self._socket_of(thread, call)):
            error = call.arguments[3].strip("[]")
            self.finish_connect(thread, call.ended, socket, ERRORS.get(error) or number(error))

    def _socket_of(self, thread: TracedThread, call: Syscall) -> Socket | None:
        path = descriptor(call.arguments[0]).path
        if path is None and call.succeeded:
            self._reports.unreadable(thread.process, call.ended)
        return self.find(thread, path)

    def _keep(self, inode: int, socket: Socket) -> Socket:
        self._by_inode[inode] = socket
        if len(self._by_inode) > _MAX_SOCKETS:
            self._by_inode = dict(list(self._by_inode.items())[_MAX_SOCKETS // 2 :])
        return socket


def _inode(path: bytes | None) -> int | None:
    found = _SOCKET.fullmatch(path or b"")
    return int(found[1]) if found else None


def _type(family: str, style: str, protocol: str) -> TargetType:
    if family in ("AF_UNIX", "AF_LOCAL"):
        return "unix"
    if family == "AF_NETLINK":
        return "other"  # Netlink talks to the kernel, not to a peer.
    if family not in ("AF_INET", "AF_INET6") or "ICMP" in protocol:
        return "socket"
    return "tcp" if "SOCK_STREAM" in style else "udp" if "SOCK_DGRAM" in style else "socket"


def _look_up(thread: TracedThread, socket: Socket) -> proc.InetSocket | None:
    if socket.type not in ("tcp", "udp"):
        return None
    return proc.inet_socket(thread.tid, socket.inode, (socket.type, f"{socket.type}6"))


def _inherited(thread: TracedThread, inode: int) -> Socket:
    """Look up a socket that was made before tracing began, or outside the traced processes."""
    path = proc.unix_socket_path(thread.tid, inode)
    if path:
        return Socket(inode, "unix", Address(path), Address(path))
    if path is not None:
        return Socket(inode, "pipe", Address(b"pipe:[%d]" % inode))
    found = proc.inet_socket(thread.tid, inode, ("tcp", "tcp6", "udp", "udp6"))
    if not found:
        return Socket(inode, "other")
    peer = Address(found.address, found.port) if found.port else None
    local = Address(found.local_address, found.local_port)
    return Socket(inode, "tcp" if found.protocol == "tcp" else "udp", peer, local)
