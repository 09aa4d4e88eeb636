"""From strace's output to a backend's reports."""

from agentscope.journal.entries import Gap
from agentscope.record.backend import Report
from agentscope.record.strace.credential_calls import CredentialCalls
from agentscope.record.strace.exec_calls import ExecCalls
from agentscope.record.strace.file_calls import FileCalls
from agentscope.record.strace.lineage import CLONES, Lineage
from agentscope.record.strace.names import Names
from agentscope.record.strace.output import Output
from agentscope.record.strace.sockets import Sockets
from agentscope.record.strace.syntax import (
    Call,
    Ended,
    Entered,
    Line,
    LineReader,
    Signalled,
    Superseded,
    Went32Bit,
)
from agentscope.record.strace.system_calls import SIGNALLERS, SystemCalls
from agentscope.record.strace.tasks import Handlers
from agentscope.record.strace.transfer_calls import TransferCalls

# How long to wait for a later line that completes an earlier one: a SIGCHLD, a getsockname, a clone's result.
_SEQUEL_NS = 100_000_000
_PARENT_NS = 2_000_000_000
_SAMPLING_NS = 200_000_000

# These have had their effect even if they never return, as when a process kills itself or strace.
_EFFECTIVE_UNFINISHED = frozenset((*SIGNALLERS, "connect"))

_32_BIT_ALIASES = {
    "mmap2": "mmap", "fcntl64": "fcntl", "sendfile64": "sendfile", "truncate64": "truncate",
    "ftruncate64": "ftruncate", "chown32": "chown", "lchown32": "lchown", "fchown32": "fchown",
    "setuid32": "setuid", "setreuid32": "setreuid", "setresuid32": "setresuid",
    "setgid32": "setgid", "setregid32": "setregid", "setresgid32": "setresgid",
}  # fmt: skip


class Translator:
    def __init__(self, *, follow_children: bool = True) -> None:
        self._output = Output()
        self.lineage = Lineage(self._output, follow_children=follow_children)
        names = Names(self.lineage.tasks)
        self._sockets = Sockets(self._output, names)
        self._handlers: Handlers = {
            **FileCalls(self._output, names).handlers(),
            **TransferCalls(self._output, names, self._sockets).handlers(),
            **self._sockets.handlers(),
            **ExecCalls(self._output, names, self.lineage).handlers(),
            **CredentialCalls(self._output).handlers(),
            **SystemCalls(self._output, names, self.lineage.tasks).handlers(),
        }
        self._handlers |= {alias: self._handlers[name] for alias, name in _32_BIT_ALIASES.items()}
        self._reader = LineReader(CLONES)
        self._orphans: dict[int, tuple[int, list[Line]]] = {}
        """The lines of threads whose parent is not known yet, with the time of the first."""
        self._lost = 0
        self.latest = 0
        self._taken = 0
        self._sampled = 0

    def calls(self) -> list[str]:
        """The system calls that strace must report."""
        return sorted({*self._handlers, *CLONES})

    def feed(self, chunk: bytes) -> None:
        for line in self._reader.feed(chunk):
            self._route(line)

    def note_32_bit(self, tid: int, ts: int | None = None) -> None:
        detail = "The process made 32-bit system calls, not all of which are followed."
        if process := self.lineage.process_of(tid):
            self._output.gap(process, ts or self._taken, "32_bit", detail)
        else:
            self._output.add(Gap(kind="32_bit", detail=detail, ts=self._taken))

    def take(self, now: int, *, caught_up: bool) -> list[Report]:
        """`caught_up` says that strace had written no more than was fed."""
        if caught_up and now - self._sampled > _SAMPLING_NS:
            self._sampled = now
            self.lineage.sample()
        now = now if caught_up else self.latest
        self._place_orphans(now - _PARENT_NS)
        self.lineage.forget_births(now - _PARENT_NS)
        self.lineage.release(now - _SEQUEL_NS)
        self._sockets.release(now - _SEQUEL_NS)
        self._admit_losses(now)
        return self._output.take(now)

    def finish(self, now: int) -> list[Report]:
        for line in self._reader.finish():
            self._route(line)
        self._place_orphans(None)
        self.lineage.release(None)
        self._sockets.release(None)
        self._admit_losses(now)
        return self._output.take(None)

    def _route(self, line: Line) -> None:
        tid = line.call.tid if isinstance(line, Entered) else line.tid
        if tid in self._orphans:
            self._orphans[tid][1].append(line)
        elif tid in self.lineage.tasks or self.lineage.place(tid, guess=False):
            try:
                self._handle(tid, line)
            except (ValueError, IndexError, KeyError):
                # The line has a shape that this release of strace was not expected to print.
                self._lost += 1
        else:
            self._orphans[tid] = (self.latest, [line])

    def _handle(self, tid: int, line: Line) -> None:
        task = self.lineage.tasks[tid]
        match line:
            case Call(name=name):
                self.latest = max(self.latest, line.ended)
                if name in CLONES:
                    self._replay(self.lineage.clone_returned(task, line))
                elif name in self._handlers and (line.value is not None or name in _EFFECTIVE_UNFINISHED):
                    self._handlers[name](task, line)
                task.previous_call = name
            case Entered(call):
                self.latest = max(self.latest, call.started)
                self.lineage.clone_entered(task, call)
            case Signalled():
                self.lineage.signalled(task, line)
            case Ended():
                self.lineage.end(task, line)
            case Superseded(by=thread):
                self.lineage.supersede(tid, thread)
            case Went32Bit(ts=ts):
                self.note_32_bit(tid, ts)

    def _replay(self, tid: int | None) -> None:
        if tid in self._orphans:
            for line in self._orphans.pop(tid)[1]:
                self._route(line)

    def _place_orphans(self, overdue: int | None) -> None:
        """Threads that have waited since before `overdue` get their likeliest parent, or are given up."""
        for tid, (since, lines) in list(self._orphans.items()):
            late = overdue is None or since < overdue
            if tid not in self._orphans:
                continue
            if self.lineage.place(tid, guess=late):
                self._replay(tid)
            elif late:
                self._lost += len(lines)
                del self._orphans[tid]

    def _admit_losses(self, now: int) -> None:
        if lost := self._lost + self._reader.unreadable:
            detail = "Lines of strace's output could not be understood."
            self._output.add(Gap(kind="lost_events", detail=detail, ts=self._taken, ended=now, count=lost))
        self._lost = self._reader.unreadable = 0
        self._taken = now
