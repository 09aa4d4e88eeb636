"""Turning strace's output into reports, by passing each line to the handler for its call."""

from agentscope.journal.entries import Gap
from agentscope.record.backend import Report
from agentscope.record.strace.copies import FileCopies
from agentscope.record.strace.credential_calls import CredentialCalls
from agentscope.record.strace.file_calls import FileCalls
from agentscope.record.strace.paths import PathResolver
from agentscope.record.strace.processes import CLONES, ExecCalls, ProcessTracker
from agentscope.record.strace.sockets import Sockets
from agentscope.record.strace.state import Handlers, ReportBuffer
from agentscope.record.strace.syntax import (
    Ended,
    Entered,
    Line,
    LineReader,
    Signalled,
    Superseded,
    Syscall,
    Went32Bit,
)
from agentscope.record.strace.system_calls import SIGNAL_CALLS, SystemCalls
from agentscope.record.strace.transfer_calls import TransferCalls

# How long to wait for a later line that completes an earlier one: a SIGCHLD, a getsockname, a clone's result.
_FOLLOW_UP_NS = 100_000_000
_PARENT_NS = 2_000_000_000
_SAMPLING_NS = 200_000_000
_RUNNING_OUTPUTS_NS = 1_000_000_000

# These have had their effect even if they never return, as when a process kills itself or strace.
_EFFECTIVE_UNFINISHED = frozenset((*SIGNAL_CALLS, "connect"))

_32_BIT_ALIASES = {
    "mmap2": "mmap", "fcntl64": "fcntl", "sendfile64": "sendfile", "truncate64": "truncate",
    "ftruncate64": "ftruncate", "chown32": "chown", "lchown32": "lchown", "fchown32": "fchown",
    "setuid32": "setuid", "setreuid32": "setreuid", "setresuid32": "setresuid",
    "setgid32": "setgid", "setregid32": "setregid", "setresgid32": "setresgid",
}  # fmt: skip


class Translator:
    """Turns strace's output into reports. A thread's lines are held back until its parent is known."""

    def __init__(self, *, follow_children: bool = True, copy_files: bool = False) -> None:
        self._reports = ReportBuffer()
        self.processes = ProcessTracker(self._reports, follow_children=follow_children)
        paths = PathResolver(self.processes.threads)
        self._sockets = Sockets(self._reports, paths)
        copies = FileCopies(self._reports, enabled=copy_files)
        self._handlers: Handlers = {
            **copies.handlers(),
            **FileCalls(self._reports, paths, copies).handlers(),
            **TransferCalls(self._reports, paths, self._sockets, copies).handlers(),
            **self._sockets.handlers(),
            **ExecCalls(self._reports, paths, self.processes).handlers(),
            **CredentialCalls(self._reports).handlers(),
            **SystemCalls(self._reports, paths, self.processes.threads).handlers(),
        }
        self._handlers |= {alias: self._handlers[name] for alias, name in _32_BIT_ALIASES.items()}
        self._reader = LineReader(CLONES)
        self._orphans: dict[int, tuple[int, list[Line]]] = {}
        """The lines of threads whose parent is not known yet, with the time of the first."""
        self._lost = 0
        self.latest = 0
        self._taken = 0
        self._sampled = 0
        self._outputs_reported = 0

    def calls(self) -> list[str]:
        """The system calls that strace must report."""
        return sorted({*self._handlers, *CLONES})

    def feed(self, chunk: bytes) -> None:
        for line in self._reader.feed(chunk):
            self._route(line)

    def note_32_bit(self, tid: int, ts: int | None = None) -> None:
        detail = "The process made 32-bit system calls, not all of which are followed."
        if process := self.processes.process_of(tid):
            self._reports.gap(process, ts or self._taken, "32_bit", detail)
        else:
            self._reports.add(Gap(kind="32_bit", detail=detail, ts=self._taken))

    def take(self, now: int, *, caught_up: bool) -> list[Report]:
        """Return the reports that are ready. `caught_up` means that all of strace's output has been fed."""
        if caught_up and now - self._sampled > _SAMPLING_NS:
            self._sampled = now
            self.processes.sample()
        if now - self._outputs_reported > _RUNNING_OUTPUTS_NS:  # or a recorder that is killed would lose them
            self._outputs_reported = now
            for thread in self.processes.threads.values():
                self._reports.report_output(thread.process, is_running=True)
        now = now if caught_up else self.latest
        self._adopt_orphans(now - _PARENT_NS)
        self.processes.forget_clones(now - _PARENT_NS)
        self.processes.release(now - _FOLLOW_UP_NS)
        self._sockets.release(now - _FOLLOW_UP_NS)
        self._report_losses(now)
        return self._reports.take(now)

    def finish(self, now: int) -> list[Report]:
        for line in self._reader.finish():
            self._route(line)
        self._adopt_orphans(None)
        for thread in self.processes.threads.values():
            self._reports.end_output(thread.process)
        self.processes.release(None)
        self._sockets.release(None)
        self._report_losses(now)
        return self._reports.take(None)

    def _route(self, line: Line) -> None:
        tid = line.call.tid if isinstance(line, Entered) else line.tid
        if tid in self._orphans:
            self._orphans[tid][1].append(line)
        elif tid in self.processes.threads or self.processes.find_parent(tid, guess=False):
            try:
                self._handle(tid, line)
            except (ValueError, IndexError, KeyError):
                # The line has a shape that this release of strace was not expected to print.
                self._lost += 1
        else:
            self._orphans[tid] = (self.latest, [line])

    def _handle(self, tid: int, line: Line) -> None:
        thread = self.processes.threads[tid]
        match line:
            case Syscall(name=name):
                self.latest = max(self.latest, line.ended)
                if name in CLONES:
                    self._replay(self.processes.clone_returned(thread, line))
                elif name in self._handlers and (line.value is not None or name in _EFFECTIVE_UNFINISHED):
                    self._handlers[name](thread, line)
                thread.previous_call = name
            case Entered(call):
                self.latest = max(self.latest, call.started)
                self.processes.clone_entered(thread, call)
            case Signalled():
                self.processes.signalled(thread, line)
            case Ended():
                self.processes.end(thread, line)
            case Superseded(by=by):
                self.processes.supersede(tid, by)
            case Went32Bit(ts=ts):
                self.note_32_bit(tid, ts)

    def _replay(self, tid: int | None) -> None:
        """Handle the lines that were held back until this thread's parent was known."""
        if tid in self._orphans:
            for line in self._orphans.pop(tid)[1]:
                self._route(line)

    def _adopt_orphans(self, overdue: int | None) -> None:
        """Find parents for held-back threads. Those older than `overdue` get a guess, or are dropped."""
        for tid, (since, lines) in list(self._orphans.items()):
            late = overdue is None or since < overdue
            if tid not in self._orphans:
                continue
            if self.processes.find_parent(tid, guess=late):
                self._replay(tid)
            elif late:
                self._lost += len(lines)
                del self._orphans[tid]

    def _report_losses(self, now: int) -> None:
        if lost := self._lost + self._reader.unreadable:
            detail = "Lines of strace's output could not be understood."
            self._reports.add(Gap(kind="lost_events", detail=detail, ts=self._taken, ended=now, count=lost))
        self._lost = self._reader.unreadable = 0
        self._taken = now
