"""What the handlers of system calls share: the state of traced threads, and the buffer of reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from agentscope.journal.entries import Credentials, Event, Forked, Gap, Target
from agentscope.model.run import Subject
from agentscope.record import chroots
from agentscope.record.backend import Report
from agentscope.record.outputs import OUTPUT_SIZE, output_entry
from agentscope.record.strace.syntax import Descriptor, Syscall

SUMMING_NS = 20_000_000


@dataclass(slots=True)
class FsContext:
    """A thread's working and root folders, as strace sees them from outside any chroot."""

    cwd: bytes
    root: bytes = b"/"
    own_mounts: bool = False
    """Whether it is in a mount namespace other than the recorder's."""


@dataclass(slots=True, kw_only=True)
class Identity:
    """A thread's credentials, worked out from its calls."""

    uids: tuple[int, int, int]
    """The real, effective and saved ids."""
    gids: tuple[int, int, int]
    capabilities: int
    """The permitted set, as a bit mask."""
    in_user_namespace: bool = False

    def credentials(self) -> Credentials:
        return Credentials(*self.uids[:2], *self.gids[:2], self.capabilities, self.in_user_namespace)


@dataclass(slots=True, eq=False)
class OpenFile:
    """What a descriptor shares with its duplicates, also in other processes."""

    path: bytes
    position: int | None = None
    """None if it is not known."""
    appends: bool = False


@dataclass(slots=True)
class Output:
    """The end of what a program has printed, as in bpf/outputs.c."""

    streams: list[OpenFile]
    is_tool: bool
    has_framework: bool = False
    end: bytearray = field(default_factory=bytearray)
    printed: int = 0
    reported: int = 0
    ts: int = 0

    def goes_to(self, file: OpenFile) -> bool:
        return any(file is it or file.path == it.path != b"/dev/null" for it in self.streams)

    def add(self, ts: int, data: bytes, size: int) -> None:
        """`data` is less than `size` where strace cut it."""
        self.ts, self.printed = ts, self.printed + size
        self.end += data[-OUTPUT_SIZE:]
        del self.end[: -OUTPUT_SIZE if len(data) == size else None]


@dataclass(slots=True, kw_only=True)
class Process:
    pid: int
    serial: int
    exe: bytes
    identity: Identity
    reported: bool = True
    """False for a child when children are not followed. strace cannot follow threads without them."""
    launching: bool = False
    """True while the recorder's child has yet to exec the command."""
    own_pids: bool = False
    """Whether it is in a pid namespace other than the recorder's."""
    peak_rss: int | None = None
    cpu_ns: int | None = None
    reported_gaps: set[str] = field(default_factory=set)
    """The gaps that have been reported for this program."""
    output: Output | None = None


@dataclass(slots=True, kw_only=True)
class TracedThread:
    tid: int
    process: Process
    fs: FsContext
    descriptors: dict[int, OpenFile]
    """The file last opened as each descriptor. Closes are ignored: a call on a closed one fails anyway."""
    children_have_own_pids: bool = False
    previous_call: str = ""

    def own_path(self, path: bytes) -> bytes:
        """Return the thread's own name for `path`, which differs from strace's in a chroot."""
        root = self.fs.root
        if root != b"/" and (path == root or path.startswith(root + b"/")):
            return path[len(root) :] or b"/"
        return path

    def recorded_path(self, path: bytes) -> bytes:
        return chroots.recorded_path(path, self.fs.root)

    def open_file(self, descriptor: Descriptor) -> OpenFile:
        """Return what is behind a descriptor. If its path has changed, nothing more is known of it."""
        number, path = descriptor.number or 0, descriptor.path or b""
        if number not in self.descriptors or self.descriptors[number].path != path:
            self.descriptors[number] = OpenFile(path)
        return self.descriptors[number]

    def cloned(self, tid: int, process: Process, flags: str) -> Self:
        """Return a child thread that shares or copies this one's state, as the clone's `flags` say."""
        fs = self.fs if "CLONE_FS" in flags else replace(self.fs)
        fs.own_mounts |= "CLONE_NEWNS" in flags
        descriptors = self.descriptors if "CLONE_FILES" in flags else dict(self.descriptors)
        return type(self)(tid=tid, process=process, fs=fs, descriptors=descriptors)

    def unshare(self, flags: str) -> None:
        if "CLONE_FS" in flags or "CLONE_NEWNS" in flags:
            self.fs = replace(self.fs, own_mounts=self.fs.own_mounts or "CLONE_NEWNS" in flags)
        if "CLONE_FILES" in flags:
            self.descriptors = dict(self.descriptors)


Handlers = dict[str, Callable[[TracedThread, Syscall], None]]
"""The handler for each system call, by name."""


@dataclass(slots=True)
class _Sum:
    first: int
    last: int
    size: int


class ReportBuffer:
    """Collects reports, and sums the reads and writes that come close together."""

    def __init__(self) -> None:
        self._ready: list[Report] = []
        self._sums: dict[tuple[int, str, Target], _Sum] = {}

    def add(self, report: Report) -> None:
        if isinstance(report, Forked):
            self._end_file_writes(report.parent)
        elif isinstance(report, Event) and report.kind == "mark":
            self._end_file_writes(report.process)
        self._ready.append(report)

    def event(
        self, thread: TracedThread, ts: int, kind: str, target: Target | None = None, **details: Any
    ) -> None:
        """Add an `Event` of this thread's process. `details` are its other fields."""
        self.add_for(thread.process, Event(ts, thread.process.serial, kind, target, **details))

    def add_for(self, process: Process, report: Report) -> None:
        """Add a report, unless `process` is left out of the recording."""
        if process.reported and not process.launching:
            self.add(report)

    def transfer(self, process: Process, ts: int, kind: str, target: Target, size: int) -> None:
        if not process.reported or process.launching:
            return
        if kind == "send":
            self._end_file_writes(process.serial)
        key = (process.serial, kind, target)
        total = self._sums.get(key)
        if total and abs(ts - total.first) <= SUMMING_NS:
            total.first, total.last = min(total.first, ts), max(total.last, ts)
            total.size += size
            return
        if total:
            self._release(key)
        self._sums[key] = _Sum(ts, ts, size)

    def end_output(self, process: Process) -> None:
        self.report_output(process, is_running=False)
        process.output = None

    def report_output(self, process: Process, *, is_running: bool) -> None:
        output = process.output
        if not output or not (output.is_tool or output.has_framework):
            return
        if output.printed == (output.reported if is_running else 0):
            return
        output.reported, end = output.printed, bytes(output.end)
        if entry := output_entry(
            output.ts, process.serial, end, output.printed, is_tool=output.is_tool, is_running=is_running
        ):
            self.add_for(process, entry)

    def gap(
        self, process: Process, ts: int, kind: str, detail: str, hides: tuple[Subject, ...] | None = None
    ) -> None:
        """Report a gap that lasts for the rest of the process's current program, once."""
        if detail not in process.reported_gaps:
            process.reported_gaps.add(detail)
            self.add_for(process, Gap(kind=kind, detail=detail, ts=ts, process=process.serial, hides=hides))

    def unreadable(self, process: Process, ts: int) -> None:
        detail = "strace could not read the process's paths and peers, as when a process seals its memory."
        self.gap(process, ts, "unreadable", detail)

    def take(self, now: int | None) -> list[Report]:
        """Return all reports but the sums that can still grow at `now`. With None, return those too."""
        for key in [key for key, total in self._sums.items() if not now or now - total.first > SUMMING_NS]:
            self._release(key)
        reports, self._ready = self._ready, []
        return reports

    def _end_file_writes(self, process: int) -> None:
        """Keep apart the writes before and after what may be the boundary between two steps."""
        for key in [key for key in self._sums if key[:2] == (process, "write") and key[2].type == "file"]:
            self._release(key)

    def _release(self, key: tuple[int, str, Target]) -> None:
        total = self._sums.pop(key)
        process, kind, target = key
        self.add(
            Event(total.first, process, kind, target, size=total.size, duration_ns=total.last - total.first)
        )
