"""Following clones, execs and exits, to know which process each thread belongs to."""

import os
import stat
from dataclasses import dataclass, replace
from itertools import count

from agentscope.journal.entries import Adopted, Event, Executed, Exited, Forked, Target
from agentscope.knowledge.linux import NAMESPACES
from agentscope.record import proc
from agentscope.record.outputs import is_output_kept
from agentscope.record.strace.credential_calls import enter_user_namespace, identity_after_exec
from agentscope.record.strace.paths import PathArguments, PathResolver, file_status, read_shebang
from agentscope.record.strace.state import (
    FsContext,
    Handlers,
    Identity,
    OpenFile,
    Output,
    Process,
    ReportBuffer,
    TracedThread,
)
from agentscope.record.strace.syntax import (
    Ended,
    Signalled,
    Syscall,
    descriptor,
    fields,
    number,
    translated_pid,
)
from agentscope.text import decode

CLONES = frozenset(("fork", "vfork", "clone", "clone3"))

MAX_ARGV = 128 << 10

# As in the kernel, an interpreter can be a script in its turn.
_MAX_INTERPRETERS = 5


@dataclass(slots=True)
class PendingClone:
    """A clone whose child has not been identified yet."""

    parent: TracedThread
    ts: int
    flags: str
    returned: int | None = None
    """The child's id in the parent's own pid namespace."""


class ProcessTracker:
    """Keeps the table of traced threads, and reports forks and exits."""

    def __init__(self, reports: ReportBuffer, *, follow_children: bool) -> None:
        self.threads: dict[int, TracedThread] = {}
        self._reports = reports
        self._follow_children = follow_children
        self._serials = count(1)
        self._unfinished: dict[int, PendingClone | None] = {}
        """Clones that have not returned, by the parent's tid. None once the child has been seen."""
        self._unmatched: list[PendingClone] = []
        """Clones that have ended without telling us their child's id."""
        self._placed: dict[int, int] = {}
        """The threads that were added before their clones returned, with the latest start of such a clone."""
        self._ended: dict[int, tuple[Process, Exited]] = {}

    def next_serial(self) -> int:
        return next(self._serials)

    def adopt(self, ts: int, pid: int, parent_pid: int | None, *, launched: bool = False) -> None:
        """Start following a process that is already running."""
        identity = _read_identity(pid)
        if not identity:
            return
        fs = FsContext(
            proc.link(pid, "cwd") or b"/", proc.link(pid, "root") or b"/", proc.has_own(pid, "mnt")
        )
        process = Process(
            pid=pid,
            serial=self.next_serial(),
            exe=proc.link(pid, "exe"),
            identity=identity,
            launching=launched,
            own_pids=proc.has_own(pid, "pid"),
        )
        descriptors = {number: OpenFile(path) for number, path in proc.descriptors(pid).items()}
        for tid in {pid, *proc.numbers(pid, "task")}:
            self.threads[tid] = TracedThread(tid=tid, process=process, fs=fs, descriptors=descriptors)
        parent = self.threads.get(parent_pid or 0)
        self._reports.add(
            Adopted(
                ts=ts,
                process=process.serial,
                pid=pid,
                exe=self.threads[pid].recorded_path(process.exe),
                argv=proc.words(pid, "cmdline"),
                cwd=self.threads[pid].recorded_path(fs.cwd),
                credentials=identity.credentials(),
                parent=parent.process.serial if parent else None,
                launched=launched,
                cpu_ns=proc.cpu_ns(pid) or 0,
            )
        )

    def clone_entered(self, thread: TracedThread, call: Syscall) -> None:
        self._unfinished[thread.tid] = PendingClone(thread, call.started, " ".join(call.arguments))

    def clone_returned(self, thread: TracedThread, call: Syscall) -> int | None:
        """Add the child of a finished clone, and return its id if that is known."""
        own = PendingClone(thread, call.started, " ".join(call.arguments))
        clone = self._unfinished.pop(thread.tid, own)
        if call.error or "ERESTART" in call.result:
            return None
        if "CLONE_UNTRACED" in own.flags:
            detail = "The process started a child with CLONE_UNTRACED, which strace cannot follow."
            self._reports.gap(thread.process, call.started, "lost_events", detail)
            return None
        child = translated_pid(call.result) or (None if thread.process.own_pids else call.value)
        if child is None:
            if clone:
                clone.returned = call.value
                self._unmatched.append(clone)
        # After a wrong guess the child may have ended under another parent, or be still unseen.
        elif self._placed.pop(child, -1) < call.started and child not in self.threads:
            self._add_child(clone or own, child)
        return child

    def find_parent(self, tid: int, *, guess: bool) -> bool:
        """Match a thread to the clone that made it, when the thread's first line precedes the result.

        Returns whether it did. With `guess`, the likeliest of several clones is taken.
        """
        clones = self._unmatched + [clone for clone in self._unfinished.values() if clone]
        newest = max((clone.ts for clone in clones), default=0)
        if len(clones) > 1 and (self._unmatched or guess):
            clones = _matching_clones(clones, proc.status(tid))
        if not clones or (len(clones) > 1 and not guess):
            return False
        clone = clones[0]
        if self._unfinished.get(clone.parent.tid) is clone:
            self._unfinished[clone.parent.tid] = None
        else:
            self._unmatched = [other for other in self._unmatched if other is not clone]
        self._placed[tid] = newest
        self._add_child(clone, tid)
        return True

    def supersede(self, leader: int, tid: int) -> None:
        """Give a thread that has called exec its leader's id, as the kernel does."""
        self._abandon_clone(leader)
        if thread := self.threads.pop(tid, None):
            thread.tid = leader
            self.threads[leader] = thread

    def end(self, thread: TracedThread, ending: Ended) -> None:
        """Remove a thread. strace reports the leader's end last, with the status of the whole process."""
        del self.threads[thread.tid]
        self._abandon_clone(thread.tid)
        process = thread.process
        if thread.tid != process.pid or not process.reported:
            return
        self._reports.end_output(process)
        # A process that is not yet reaped still shows its CPU time.
        cpu_ns = proc.cpu_ns(process.pid) or process.cpu_ns
        exited = Exited(ending.ts, process.serial, ending.exit_code, ending.signal, cpu_ns, process.peak_rss)
        if earlier := self._ended.pop(process.pid, None):
            self._reports.add(earlier[1])
        self._ended[process.pid] = (process, exited)

    def signalled(self, thread: TracedThread, line: Signalled) -> None:
        """Take an ended process's CPU time from the SIGCHLD that its parent receives."""
        info = fields(line.info.partition(" ")[2].removesuffix(" ---"))
        if "si_utime" not in info:
            return
        pid = translated_pid(info["si_pid"]) or (None if thread.process.own_pids else number(info["si_pid"]))
        if pid in self._ended:
            used = (number(info["si_utime"]) + number(info["si_stime"])) * proc.TICK_NS
            exited = self._ended[pid][1]
            exited.cpu_ns = max(used, exited.cpu_ns or 0)

    def process_of(self, tid: int) -> Process | None:
        if tid in self.threads:
            return self.threads[tid].process
        return self._ended[tid][0] if tid in self._ended else None

    def sample(self) -> None:
        """Read each live process's CPU time and peak memory from /proc."""
        for tid, thread in self.threads.items():
            if tid == thread.process.pid and thread.process.reported and not thread.process.launching:
                thread.process.cpu_ns = proc.cpu_ns(tid) or thread.process.cpu_ns
                thread.process.peak_rss = proc.peak_rss(tid) or thread.process.peak_rss

    def release(self, before: int | None) -> None:
        """Report the exits from before `before`, or all if it is None, without waiting for a SIGCHLD."""
        for pid, (_, exited) in list(self._ended.items()):
            if before is None or exited.ts < before:
                self._reports.add(exited)
                del self._ended[pid]

    def forget_clones(self, before: int) -> None:
        """Drop old clones that never returned: a parent killed during a clone may have had no child."""
        self._unmatched = [clone for clone in self._unmatched if clone.returned or clone.ts >= before]

    def _abandon_clone(self, tid: int) -> None:
        if clone := self._unfinished.pop(tid, None):
            self._unmatched.append(clone)

    def _add_child(self, clone: PendingClone, tid: int) -> None:
        parent = clone.parent.process
        if "CLONE_THREAD" in clone.flags:
            self.threads[tid] = clone.parent.cloned(tid, parent, clone.flags)
            self._reports.add_for(parent, Event(clone.ts, parent.serial, "thread"))
            return
        child = Process(
            pid=tid,
            serial=self.next_serial(),
            exe=parent.exe,
            identity=replace(parent.identity),
            reported=parent.reported and self._follow_children,
            own_pids=parent.own_pids or clone.parent.children_have_own_pids or "CLONE_NEWPID" in clone.flags,
        )
        self.threads[tid] = clone.parent.cloned(tid, child, clone.flags)
        self._reports.add_for(child, Forked(clone.ts, child.serial, parent.serial, tid))
        if namespaces := new_namespaces(clone.flags):
            event = Event(clone.ts + 1, child.serial, "namespace", detail=namespaces)
            self._reports.add_for(child, event)
        if "CLONE_NEWUSER" in clone.flags:
            enter_user_namespace(self._reports, child, clone.ts + 1)


class ExecCalls:
    """Handles execve and execveat."""

    def __init__(self, reports: ReportBuffer, paths: PathResolver, processes: ProcessTracker) -> None:
        self._reports = reports
        self._paths = paths
        self._processes = processes

    def handlers(self) -> Handlers:
        return {"execve": self._exec, "execveat": self._exec}

    def _exec(self, thread: TracedThread, call: Syscall) -> None:
        where = PathArguments(None, 0) if call.name == "execve" else PathArguments(0, 1)
        path = self._paths.argument(thread, call, where, follow=True)
        if call.error:
            if path:
                target = Target(thread.recorded_path(path), approximate=True)
                self._reports.event(thread, call.ended, "exec", target, error=call.error)
            return
        if path is None:
            # The old program's memory was closed to strace. The new one's is open again.
            exe, script = proc.link(thread.tid, "exe"), None
            argv, environment = proc.words(thread.tid, "cmdline"), proc.words(thread.tid, "environ")
            self._replace(thread, call.ended, exe, script, argv, environment)
            return
        name, argv_text, environment_text, *_ = call.arguments[where.name :]
        exe, argv = path, call.strings(argv_text)
        given = _name_given(call, where, call.string(name) or b"")
        for _ in range(_MAX_INTERPRETERS):
            if not (interpreter := read_shebang(thread, exe)):
                break
            argv, given = [*interpreter, given, *argv[1:]], interpreter[0]
            exe = self._paths.resolve(thread, call.started, thread.fs.cwd, given, follow=True)
        script = thread.recorded_path(path) if exe != path else None
        self._replace(thread, call.ended, exe, script, argv, call.strings(environment_text))

    def _replace(
        self,
        thread: TracedThread,
        ts: int,
        exe: bytes,
        script: bytes | None,
        argv: list[bytes],
        environment: list[bytes],
    ) -> None:
        process = thread.process
        self._reports.end_output(process)
        previous, peak_rss = process.serial, process.peak_rss
        process.serial, process.exe = self._processes.next_serial(), exe
        process.launching, process.peak_rss, process.reported_gaps = False, None, set()
        thread.descriptors = dict(thread.descriptors)
        file = file_status(thread, exe)
        is_setuid = bool(file and file.st_mode & (stat.S_ISUID | stat.S_ISGID))
        # The kernel honours those bits only under a tracer that has the privilege itself.
        honoured = is_setuid and os.geteuid() == 0
        process.identity = identity_after_exec(process, file if honoured else None)
        kept, cut = _within_limit(argv)
        variables = (entry.partition(b"=") for entry in environment)
        executed = Executed(
            ts=ts,
            process=process.serial,
            previous=previous,
            pid=process.pid,
            exe=thread.recorded_path(exe),
            argv=kept,
            cwd=thread.recorded_path(thread.fs.cwd),
            credentials=process.identity.credentials(),
            script=script,
            argv_truncated=cut,
            environment={decode(name): decode(value) for name, _, value in variables},
            cpu_ns=process.cpu_ns,
            peak_rss=peak_rss,
        )
        self._reports.add_for(process, executed)
        streams = [thread.descriptors[it] for it in (1, 2) if it in thread.descriptors]
        process.output = Output(streams, is_tool=is_output_kept(executed))
        if is_setuid and not honoured:
            detail = f"Under strace, {decode(exe)} ran without the privileges of its setuid or setgid bit."
            self._reports.gap(process, ts, "backend", detail)


def _read_identity(pid: int) -> Identity | None:
    found = proc.status(pid)
    if not found:
        return None
    uids, gids = ([int(value) for value in found[name]] for name in ("Uid", "Gid"))
    return Identity(
        uids=(uids[0], uids[1], uids[2]),
        gids=(gids[0], gids[1], gids[2]),
        capabilities=int(found["CapPrm"][0], 16),
        in_user_namespace=proc.has_own(pid, "user"),
    )


def new_namespaces(flags: str) -> str:
    return ",".join(name for name in NAMESPACES.values() if name in flags)


def _matching_clones(clones: list[PendingClone], status: dict[str, list[str]]) -> list[PendingClone]:
    """Return the clones that agree with a thread's /proc status, or all of them if none does."""
    if not status:
        return clones
    ids = status.get("NSpid", [])

    def fits(clone: PendingClone) -> bool:
        relative = status["Tgid" if "CLONE_THREAD" in clone.flags else "PPid"]
        same_id = clone.returned is None or str(clone.returned) in ids
        return same_id and relative == [str(clone.parent.process.pid)]

    return [clone for clone in clones if fits(clone)] or clones


def _name_given(call: Syscall, where: PathArguments, name: bytes) -> bytes:
    """Return the name by which the kernel passes a script to its interpreter."""
    directory = None if where.directory is None else descriptor(call.arguments[where.directory]).number
    if directory is None or name.startswith(b"/"):
        return name
    return b"/dev/fd/%d/%s" % (directory, name) if name else b"/dev/fd/%d" % directory


def _within_limit(argv: list[bytes]) -> tuple[list[bytes], bool]:
    packed = b"\0".join(argv)
    return (packed[:MAX_ARGV].split(b"\0"), True) if len(packed) > MAX_ARGV else (argv, False)
