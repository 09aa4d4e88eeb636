"""Which thread belongs to which process, and which process made it."""

from dataclasses import dataclass, replace
from itertools import count

from agentscope.journal.entries import Adopted, Event, Exited, Forked
from agentscope.knowledge.linux import NAMESPACES
from agentscope.record import proc
from agentscope.record.strace import disk, procfs
from agentscope.record.strace.credential_calls import enter_user_namespace
from agentscope.record.strace.output import Output
from agentscope.record.strace.syntax import Call, Ended, Signalled, fields, number, translated_pid
from agentscope.record.strace.tasks import Process, Task

CLONES = frozenset(("fork", "vfork", "clone", "clone3"))


@dataclass(slots=True)
class Birth:
    """A clone whose child has not been identified yet."""

    parent: Task
    ts: int
    flags: str
    returned: int | None = None
    """The child's id in the parent's own pid namespace."""


class Lineage:
    def __init__(self, output: Output, *, follow_children: bool) -> None:
        self.tasks: dict[int, Task] = {}
        self._output = output
        self._follow_children = follow_children
        self._serials = count(1)
        self._under_way: dict[int, Birth | None] = {}
        """By the parent's thread. None once the child has been seen."""
        self._unplaced: list[Birth] = []
        """Clones that are over, but did not tell us their child's id."""
        self._ended: dict[int, tuple[Process, Exited]] = {}

    def next_serial(self) -> int:
        return next(self._serials)

    def adopt(self, ts: int, pid: int, parent_pid: int | None, *, launched: bool = False) -> None:
        """Take on a process that is running already."""
        identity = procfs.identity(pid)
        if not identity:
            return
        place = procfs.place(pid)
        process = Process(
            pid=pid,
            serial=self.next_serial(),
            exe=proc.link(pid, "exe"),
            identity=identity,
            launching=launched,
            own_pids=procfs.has_own(pid, "pid"),
        )
        descriptors = procfs.descriptors(pid)
        for tid in {pid, *procfs.numbers(pid, "task")}:
            self.tasks[tid] = Task(tid=tid, process=process, place=place, descriptors=descriptors)
        parent = self.tasks.get(parent_pid or 0)
        self._output.add(
            Adopted(
                ts=ts,
                process=process.serial,
                pid=pid,
                exe=disk.inside(self.tasks[pid], process.exe),
                argv=proc.words(pid, "cmdline"),
                cwd=disk.inside(self.tasks[pid], place.cwd),
                credentials=identity.credentials(),
                parent=parent.process.serial if parent else None,
                launched=launched,
                cpu_ns=procfs.cpu_ns(pid) or 0,
            )
        )

    def clone_entered(self, task: Task, call: Call) -> None:
        self._under_way[task.tid] = Birth(task, call.started, " ".join(call.arguments))

    def clone_returned(self, task: Task, call: Call) -> int | None:
        """Returns the child's id, if it is known and new."""
        birth = self._under_way.pop(task.tid, Birth(task, call.started, " ".join(call.arguments)))
        if not birth or call.error or "ERESTART" in call.result:
            return None
        if "CLONE_UNTRACED" in birth.flags:
            detail = "The process started a child with CLONE_UNTRACED, which strace cannot follow."
            self._output.gap(task.process, call.started, "lost_events", detail)
            return None
        child = translated_pid(call.result) or (None if task.process.own_pids else call.value)
        if child is None:
            birth.returned = call.value
            self._unplaced.append(birth)
        elif child not in self.tasks:
            self._bear(birth, child)
        return child

    def place(self, tid: int, *, guess: bool) -> bool:
        """Try to find the clone that made a thread whose first line has come before that clone's result."""
        births = self._unplaced + [birth for birth in self._under_way.values() if birth]
        if len(births) > 1 and (self._unplaced or guess):
            births = _fitting(births, proc.status(tid))
        if not births or (len(births) > 1 and not guess):
            return False
        birth = births[0]
        if self._under_way.get(birth.parent.tid) is birth:
            self._under_way[birth.parent.tid] = None
        else:
            self._unplaced = [other for other in self._unplaced if other is not birth]
        self._bear(birth, tid)
        return True

    def supersede(self, leader: int, thread: int) -> None:
        self._abandon_clone(leader)
        if task := self.tasks.pop(thread, None):
            task.tid = leader
            self.tasks[leader] = task

    def end(self, task: Task, ending: Ended) -> None:
        """strace reports a leader's end last, with the status of the whole process."""
        del self.tasks[task.tid]
        self._abandon_clone(task.tid)
        process = task.process
        if task.tid != process.pid or not process.reported:
            return
        # A process that is not yet reaped still shows its CPU time.
        cpu_ns = procfs.cpu_ns(process.pid) or process.cpu_ns
        exited = Exited(ending.ts, process.serial, ending.exit_code, ending.signal, cpu_ns, process.peak_rss)
        if earlier := self._ended.pop(process.pid, None):
            self._output.add(earlier[1])
        self._ended[process.pid] = (process, exited)

    def signalled(self, task: Task, line: Signalled) -> None:
        """The SIGCHLD that follows a process's end tells how much CPU time it used."""
        info = fields(line.info.partition(" ")[2].removesuffix(" ---"))
        if "si_utime" not in info:
            return
        pid = translated_pid(info["si_pid"]) or (None if task.process.own_pids else number(info["si_pid"]))
        if pid in self._ended:
            used = (number(info["si_utime"]) + number(info["si_stime"])) * procfs.TICK_NS
            exited = self._ended[pid][1]
            exited.cpu_ns = max(used, exited.cpu_ns or 0)

    def process_of(self, tid: int) -> Process | None:
        if tid in self.tasks:
            return self.tasks[tid].process
        return self._ended[tid][0] if tid in self._ended else None

    def sample(self) -> None:
        for tid, task in self.tasks.items():
            if tid == task.process.pid and task.process.reported and not task.process.launching:
                task.process.cpu_ns = procfs.cpu_ns(tid) or task.process.cpu_ns
                task.process.peak_rss = procfs.peak_rss(tid) or task.process.peak_rss

    def release(self, before: int | None) -> None:
        """Stop waiting for news of what happened before a time, or of anything."""
        for pid, (_, exited) in list(self._ended.items()):
            if before is None or exited.ts < before:
                self._output.add(exited)
                del self._ended[pid]

    def forget_births(self, before: int) -> None:
        """A parent that was killed in the middle of a clone may have had no child."""
        self._unplaced = [birth for birth in self._unplaced if birth.returned or birth.ts >= before]

    def _abandon_clone(self, tid: int) -> None:
        if birth := self._under_way.pop(tid, None):
            self._unplaced.append(birth)

    def _bear(self, birth: Birth, tid: int) -> None:
        parent = birth.parent.process
        if "CLONE_THREAD" in birth.flags:
            self.tasks[tid] = birth.parent.cloned(tid, parent, birth.flags)
            self._output.about(parent, Event(birth.ts, parent.serial, "thread"))
            return
        child = Process(
            pid=tid,
            serial=self.next_serial(),
            exe=parent.exe,
            identity=replace(parent.identity),
            reported=parent.reported and self._follow_children,
            own_pids=parent.own_pids or birth.parent.children_have_own_pids or "CLONE_NEWPID" in birth.flags,
        )
        self.tasks[tid] = birth.parent.cloned(tid, child, birth.flags)
        self._output.about(child, Forked(birth.ts, child.serial, parent.serial, tid))
        if namespaces := new_namespaces(birth.flags):
            event = Event(birth.ts + 1, child.serial, "namespace", detail=namespaces)
            self._output.about(child, event)
        if "CLONE_NEWUSER" in birth.flags:
            enter_user_namespace(self._output, child, birth.ts + 1)


def new_namespaces(flags: str) -> str:
    return ",".join(name for name in NAMESPACES.values() if name in flags)


def _fitting(births: list[Birth], status: dict[str, list[str]]) -> list[Birth]:
    """Those of `births` that agree with what /proc says of a thread. All of them, if none does."""
    if not status:
        return births
    ids = status.get("NSpid", [])

    def fits(birth: Birth) -> bool:
        relative = status["Tgid" if "CLONE_THREAD" in birth.flags else "PPid"]
        same_id = birth.returned is None or str(birth.returned) in ids
        return same_id and relative == [str(birth.parent.process.pid)]

    return [birth for birth in births if fits(birth)] or births
