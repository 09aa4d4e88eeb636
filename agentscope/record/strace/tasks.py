"""What is remembered about each traced thread, shared as the kernel shares it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from agentscope.journal.entries import Credentials
from agentscope.record.strace.syntax import Call


@dataclass(slots=True)
class Place:
    """Where relative and absolute names start. Both paths are as strace sees them, outside any chroot."""

    cwd: bytes
    root: bytes = b"/"
    own_mounts: bool = False
    """In a mount namespace other than ours."""


@dataclass(slots=True, kw_only=True)
class Identity:
    """A thread's credentials, worked out from its calls."""

    uids: tuple[int, int, int]
    """Real, effective and saved."""
    gids: tuple[int, int, int]
    capabilities: int
    """The permitted ones."""
    in_user_namespace: bool = False

    def credentials(self) -> Credentials:
        return Credentials(*self.uids[:2], *self.gids[:2], self.capabilities, self.in_user_namespace)


@dataclass(slots=True, kw_only=True)
class Process:
    pid: int
    serial: int
    exe: bytes
    identity: Identity
    reported: bool = True
    """False for a child when children are not followed. strace cannot follow threads without them."""
    launching: bool = False
    """Still our own code, on its way to exec the command."""
    own_pids: bool = False
    """In a pid namespace other than ours."""
    peak_rss: int | None = None
    cpu_ns: int | None = None
    admitted: set[str] = field(default_factory=set)
    """The gaps that have been reported for this program."""


@dataclass(slots=True, kw_only=True)
class Task:
    tid: int
    process: Process
    place: Place
    descriptors: dict[int, bytes]
    """What each number was last opened as. Closing is not followed: a call on a closed one fails anyway."""
    children_have_own_pids: bool = False
    previous_call: str = ""

    def cloned(self, tid: int, process: Process, flags: str) -> Self:
        place = self.place if "CLONE_FS" in flags else replace(self.place)
        place.own_mounts |= "CLONE_NEWNS" in flags
        descriptors = self.descriptors if "CLONE_FILES" in flags else dict(self.descriptors)
        return type(self)(tid=tid, process=process, place=place, descriptors=descriptors)

    def unshare(self, flags: str) -> None:
        if "CLONE_FS" in flags or "CLONE_NEWNS" in flags:
            self.place = replace(self.place, own_mounts=self.place.own_mounts or "CLONE_NEWNS" in flags)
        if "CLONE_FILES" in flags:
            self.descriptors = dict(self.descriptors)


Handlers = dict[str, Callable[[Task, Call], None]]
"""By the name of the system call."""
