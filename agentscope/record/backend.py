"""The interface between the recorder and a tracing backend."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Entry


class BackendUnavailable(AgentscopeError):
    """Raised when a backend cannot run on this machine, though another might."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which processes to trace."""

    launched_pid: int | None = None
    """The recorder's child, which waits to exec the command until `Backend.follow` has returned."""
    pid: int | None = None
    comm: str | None = None
    cgroup: str | None = None
    uid: int
    """The user who ran `record`. `--comm` matches only that user's processes."""
    follow_children: bool = True
    copy_files: bool = False
    """Whether to report `Copied`."""


@dataclass(slots=True, kw_only=True)
class Payload:
    """Bytes that crossed a connection. They can hold secrets, so they are parsed in memory and dropped.

    - `greeting`: the start of one of the first sends on a TCP socket, for its host name.
    - `dns`: what was received from port 53.
    - `plain`, `tls`: a stream, from a send that begins with `POST ` or `PRI *` onwards.
    """

    ts: int
    process: int
    channel: Literal["greeting", "dns", "plain", "tls"]
    stream: int
    """The socket's inode, or the address of the TLS session, which a later session can reuse."""
    sent: bool
    offset: int
    """The bytes that came earlier in this direction of the stream. A jump means that some were lost."""
    data: bytes
    after: int = 0
    """How many bytes had been sent when these were received. A send is reported only when it returns."""


@dataclass(slots=True)
class JsonWritten:
    """A process wrote something that starts like JSON to a file, which may be the agent's log."""

    ts: int
    process: int
    path: bytes


@dataclass(slots=True, kw_only=True)
class EngineMessage:
    """Part of an HTTP request or reply on a Unix socket. It can hold secrets, and is dropped once parsed."""

    ts: int
    process: int
    socket: int
    number: int
    """Counts the requests on the socket. A reply has its request's."""
    sent: bool
    path: bytes
    engine_uid: int
    data: bytes


class Change(NamedTuple):
    """What one call did to a file's bytes, or saw of them."""

    ts: int
    process: int
    path: bytes
    action: str
    """A name from `enum action` in bpf/records.h."""
    data: bytes = b""
    """The bytes written or read, or the path of the file that was cloned."""
    offset: int | None = None
    """None for the end of the file."""
    size: int | None = None
    """The file's size afterwards, if that is known."""
    since: int = 0
    """For a read, when the file last changed."""


@dataclass(slots=True)
class Copied:
    """Changes to small files. They can hold secrets. Few are needed, so they are decoded on demand."""

    changes: Iterable[Change] = ()
    size: int = 0
    lost: tuple[int, int] | None = None
    """Two times between which changes are missing."""


Report = Entry | Payload | JsonWritten | Copied | EngineMessage


class Backend(Protocol):
    """A source of reports about traced processes. Reports are not redacted: the recorder does that."""

    name: str

    def start(self) -> None:
        """Get ready, without tracing anything yet, or raise `BackendUnavailable`."""

    def follow(self, selection: Selection) -> None:
        """Begin tracing; return once nothing that the selected processes do can be missed."""

    def pids(self) -> list[int]:
        """Return the pids of the backend's own processes."""

    def lag_ns(self) -> int:
        """Return for how long reports have been held back on purpose. Silence says nothing of that time."""

    def read(self, timeout: float) -> list[Report] | None:
        """Wait about `timeout` seconds for reports. None means that there will be no more."""

    def stop(self) -> None:
        """Stop tracing and leave the traced processes running. `read` still returns the remaining reports."""

    def close(self) -> None:
        """Release everything, whatever state the backend is in."""
