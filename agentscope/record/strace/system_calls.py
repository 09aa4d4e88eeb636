"""Signals, ptrace, mounts, namespaces and bpf, and the calls that take work out of strace's sight."""

import os
import re
from collections.abc import Mapping
from functools import partial

from agentscope.journal.entries import Event, Target
from agentscope.record import proc
from agentscope.record.strace import disk
from agentscope.record.strace.credential_calls import enter_user_namespace
from agentscope.record.strace.lineage import new_namespaces
from agentscope.record.strace.names import Names, Where
from agentscope.record.strace.output import Output
from agentscope.record.strace.syntax import Call, descriptor, number, translated_pid
from agentscope.record.strace.tasks import Handlers, Task

SIGNALLERS = {
    "kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2, "pidfd_send_signal": 1,
}  # fmt: skip
"""With the position of the signal among the arguments."""

_THREAD_SIGNALLERS = ("tkill", "tgkill")
_ATTACHING = ("PTRACE_ATTACH", "PTRACE_SEIZE", "PTRACE_TRACEME")
_NAMESPACE_FILE = re.compile(rb"(\w+):\[")
_NAMESPACE_FLAGS = {b"mnt": "CLONE_NEWNS", b"pid": "CLONE_NEWPID", b"user": "CLONE_NEWUSER"}
_LIBUV_EPOLL_RING_SIZE = "256"


class SystemCalls:
    def __init__(self, output: Output, names: Names, tasks: Mapping[int, Task]) -> None:
        self._output = output
        self._tasks = tasks
        self._names = names

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(SIGNALLERS, self._signal),
            "pidfd_open": _note_pidfd,
            "ptrace": self._ptrace,
            "process_vm_readv": self._reach_into_memory,
            "process_vm_writev": self._reach_into_memory,
            "mount": partial(self._mount, "mount", Where(None, 1)),
            "move_mount": partial(self._mount, "mount", Where(2, 3)),
            "umount2": partial(self._mount, "unmount", Where(None, 0)),
            "chroot": self._change_root,
            "pivot_root": self._change_root,
            "unshare": self._namespace,
            "setns": self._namespace,
            "bpf": self._bpf,
            "epoll_create1": lambda task, call: None,
            "io_uring_setup": self._ring,
            "io_submit": self._asynchronous_io,
        }

    def _signal(self, task: Task, call: Call) -> None:
        name = call.arguments[SIGNALLERS[call.name]]
        if name == "0":
            return
        receiver = call.arguments[0]
        if call.name == "pidfd_send_signal":
            pid = _pid_behind(task, number(receiver))
        else:
            pid = _pid(task, receiver)
        if call.name in _THREAD_SIGNALLERS and pid and (thread := self._tasks.get(int(pid))):
            # Runtimes preempt their own threads with signals, many times a second.
            if thread.process is task.process:
                return
            pid = b"%d" % thread.process.pid
        self._report(task, call, "signal", Target(pid, "other"), name)

    def _ptrace(self, task: Task, call: Call) -> None:
        request, *rest = call.arguments
        if request in _ATTACHING:
            self._report(
                task, call, "ptrace", Target(_pid(task, rest[0]), "other") if rest else None, request
            )

    def _reach_into_memory(self, task: Task, call: Call) -> None:
        self._report(task, call, "ptrace", Target(_pid(task, call.arguments[0]), "other"), "process_vm")

    def _mount(self, kind: str, where: Where, task: Task, call: Call) -> None:
        if path := self._names.argument(task, call, where, follow=True):
            source = call.string(call.arguments[0]) if call.name == "mount" else None
            target = Target(disk.inside(task, path), "directory", approximate=True)
            second = Target(source, "other") if source else None
            self._output.about(
                task.process, Event(call.ended, task.process.serial, kind, target, second, call.error)
            )

    def _change_root(self, task: Task, call: Call) -> None:
        path = self._names.argument(task, call, Where(None, 0), follow=True)
        if not path:
            return
        self._report(task, call, "chroot", Target(disk.inside(task, path), "directory", approximate=True))
        if call.succeeded and call.name == "chroot":
            task.place.root = path
        elif call.succeeded:
            # From here on, strace too is shown paths that start at the new root.
            task.place.root = path
            task.place.cwd, task.place.root = disk.inside(task, task.place.cwd), b"/"

    def _namespace(self, task: Task, call: Call) -> None:
        flags = call.arguments[-1]
        if call.name == "setns" and (
            file := _NAMESPACE_FILE.match(descriptor(call.arguments[0]).path or b"")
        ):
            flags = _NAMESPACE_FLAGS.get(file[1], f"CLONE_NEW{file[1].decode().upper()}")
        if "CLONE_NEW" in flags:
            self._report(task, call, "namespace", None, new_namespaces(flags))
        if not call.succeeded:
            return
        task.unshare(flags)
        task.children_have_own_pids |= "CLONE_NEWPID" in flags
        if call.name == "setns" and "CLONE_NEWNS" in flags:
            task.place.cwd = task.place.root = b"/"
        if "CLONE_NEWUSER" in flags:
            enter_user_namespace(self._output, task.process, call.ended)

    def _bpf(self, task: Task, call: Call) -> None:
        self._report(task, call, "bpf", None, call.arguments[0])

    def _ring(self, task: Task, call: Call) -> None:
        if not call.succeeded:
            return
        # libuv, under Node, makes a ring beside each epoll instance, and uses it only to update that.
        if task.previous_call == "epoll_create1" and call.arguments[0] == _LIBUV_EPOLL_RING_SIZE:
            detail = (
                "The process set up an io_uring as libuv does for epoll. strace cannot see what it carried."
            )
            self._output.gap(task.process, call.ended, "backend", detail)
        else:
            detail = "The process set up an io_uring. strace cannot see what it carried."
            self._output.gap(task.process, call.ended, "io_uring", detail)

    def _asynchronous_io(self, task: Task, call: Call) -> None:
        if call.succeeded:
            detail = "The process read or wrote through io_submit, and those bytes are not counted."
            self._output.gap(task.process, call.ended, "io_uring", detail)

    def _report(
        self, task: Task, call: Call, kind: str, target: Target | None, detail: str | None = None
    ) -> None:
        event = Event(call.started, task.process.serial, kind, target, error=call.error, detail=detail)
        self._output.about(task.process, event)


def _pid(task: Task, text: str) -> bytes:
    """Empty for a number from another pid namespace, which would name the wrong process here."""
    pid = translated_pid(text) or (None if task.process.own_pids else number(text))
    return b"" if pid is None else b"%d" % pid


def _note_pidfd(task: Task, call: Call) -> None:
    if call.value is not None and call.succeeded:
        task.descriptors[call.value] = b"/proc/" + _pid(task, call.arguments[0])


def _pid_behind(task: Task, pidfd: int) -> bytes:
    if (pid := os.path.basename(task.descriptors.get(pidfd, b""))).isdigit():
        return pid
    found = re.search(rb"^Pid:\s(\d+)", proc.read(task.tid, f"fdinfo/{pidfd}"), re.MULTILINE)
    return found[1] if found else b""
