"""Calls for signals, ptrace, mounts, namespaces and bpf, and for I/O that strace cannot see."""

import os
import re
from collections.abc import Mapping
from functools import partial

from agentscope.journal.entries import Target
from agentscope.record import proc
from agentscope.record.strace.credential_calls import enter_user_namespace
from agentscope.record.strace.paths import PathArguments, PathResolver
from agentscope.record.strace.processes import new_namespaces
from agentscope.record.strace.state import Handlers, OpenFile, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import Syscall, descriptor, number, translated_pid

SIGNAL_CALLS = {
    "kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2, "pidfd_send_signal": 1,
}  # fmt: skip
"""The calls that send a signal, each with the position of its signal argument."""

_THREAD_SIGNAL_CALLS = ("tkill", "tgkill")
_ATTACHING = ("PTRACE_ATTACH", "PTRACE_SEIZE", "PTRACE_TRACEME")
_NAMESPACE_FILE = re.compile(rb"(\w+):\[")
_NAMESPACE_FLAGS = {b"mnt": "CLONE_NEWNS", b"pid": "CLONE_NEWPID", b"user": "CLONE_NEWUSER"}
_LIBUV_EPOLL_RING_SIZE = "256"


class SystemCalls:
    def __init__(
        self, reports: ReportBuffer, paths: PathResolver, threads: Mapping[int, TracedThread]
    ) -> None:
        self._reports = reports
        self._threads = threads
        self._paths = paths

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(SIGNAL_CALLS, self._signal),
            "pidfd_open": _note_pidfd,
            "ptrace": self._ptrace,
            "process_vm_readv": self._access_memory,
            "process_vm_writev": self._access_memory,
            "mount": partial(self._mount, "mount", PathArguments(None, 1)),
            "move_mount": partial(self._mount, "mount", PathArguments(2, 3)),
            "umount2": partial(self._mount, "unmount", PathArguments(None, 0)),
            "chroot": self._change_root,
            "pivot_root": self._change_root,
            "unshare": self._namespace,
            "setns": self._namespace,
            "bpf": self._bpf,
            "epoll_create1": lambda thread, call: None,
            "io_uring_setup": self._io_uring_setup,
            "io_submit": self._asynchronous_io,
        }

    def _signal(self, thread: TracedThread, call: Syscall) -> None:
        name = call.arguments[SIGNAL_CALLS[call.name]]
        if name == "0":
            return
        receiver = call.arguments[0]
        if call.name == "pidfd_send_signal":
            pid = _pid_of_pidfd(thread, number(receiver))
        else:
            pid = _pid(thread, receiver)
        if call.name in _THREAD_SIGNAL_CALLS and pid and (receiving := self._threads.get(int(pid))):
            # Runtimes preempt their own threads with signals, many times a second.
            if receiving.process is thread.process:
                return
            pid = b"%d" % receiving.process.pid
        # Nothing else in the recording names a receiver that is not traced. It may be gone by now.
        is_outside = pid and not call.error and abs(int(pid)) not in self._threads
        program = proc.read(abs(int(pid)), "comm").removesuffix(b"\n") if is_outside else b""
        target, second = Target(pid, "other"), Target(program, "other") if program else None
        self._reports.event(
            thread, call.started, "signal", target, second=second, error=call.error, detail=name
        )

    def _ptrace(self, thread: TracedThread, call: Syscall) -> None:
        request, *rest = call.arguments
        if request in _ATTACHING:
            self._report(
                thread, call, "ptrace", Target(_pid(thread, rest[0]), "other") if rest else None, request
            )

    def _access_memory(self, thread: TracedThread, call: Syscall) -> None:
        self._report(thread, call, "ptrace", Target(_pid(thread, call.arguments[0]), "other"), "process_vm")

    def _mount(self, kind: str, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._paths.argument(thread, call, where, follow=True):
            source = call.string(call.arguments[0]) if call.name == "mount" else None
            target = Target(thread.recorded_path(path), "directory", approximate=True)
            second = Target(source, "other") if source else None
            self._reports.event(thread, call.ended, kind, target, second=second, error=call.error)

    def _change_root(self, thread: TracedThread, call: Syscall) -> None:
        path = self._paths.argument(thread, call, PathArguments(None, 0), follow=True)
        if not path:
            return
        self._report(
            thread, call, "chroot", Target(thread.recorded_path(path), "directory", approximate=True)
        )
        if call.succeeded and call.name == "chroot":
            thread.fs.root = path
        elif call.succeeded:
            # From here on, strace too is shown paths that start at the new root.
            thread.fs.root = path
            thread.fs.cwd, thread.fs.root = thread.own_path(thread.fs.cwd), b"/"

    def _namespace(self, thread: TracedThread, call: Syscall) -> None:
        flags = call.arguments[-1]
        if call.name == "setns" and (
            file := _NAMESPACE_FILE.match(descriptor(call.arguments[0]).path or b"")
        ):
            flags = _NAMESPACE_FLAGS.get(file[1], f"CLONE_NEW{file[1].decode().upper()}")
        if "CLONE_NEW" in flags:
            self._report(thread, call, "namespace", None, new_namespaces(flags))
        if not call.succeeded:
            return
        thread.unshare(flags)
        thread.children_have_own_pids |= "CLONE_NEWPID" in flags
        if call.name == "setns" and "CLONE_NEWNS" in flags:
            thread.fs.cwd = thread.fs.root = b"/"
        if "CLONE_NEWUSER" in flags:
            enter_user_namespace(self._reports, thread.process, call.ended)

    def _bpf(self, thread: TracedThread, call: Syscall) -> None:
        self._report(thread, call, "bpf", None, call.arguments[0])

    def _io_uring_setup(self, thread: TracedThread, call: Syscall) -> None:
        if not call.succeeded:
            return
        # libuv, under Node, makes a ring beside each epoll instance, and uses it only to update that.
        if thread.previous_call == "epoll_create1" and call.arguments[0] == _LIBUV_EPOLL_RING_SIZE:
            detail = (
                "The process set up an io_uring as libuv does for epoll. strace cannot see what it carried."
            )
            self._reports.gap(thread.process, call.ended, "backend", detail)
        else:
            detail = "The process set up an io_uring. strace cannot see what it carried."
            self._reports.gap(thread.process, call.ended, "io_uring", detail)

    def _asynchronous_io(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded:
            detail = "The process read or wrote through io_submit, and those bytes are not counted."
            self._reports.gap(thread.process, call.ended, "io_uring", detail)

    def _report(
        self, thread: TracedThread, call: Syscall, kind: str, target: Target | None, detail: str | None = None
    ) -> None:
        self._reports.event(thread, call.started, kind, target, error=call.error, detail=detail)


def _pid(thread: TracedThread, text: str) -> bytes:
    """Return a pid argument in our namespace, or b"" if it cannot be translated."""
    pid = translated_pid(text) or (None if thread.process.own_pids else number(text))
    return b"" if pid is None else b"%d" % pid


def _note_pidfd(thread: TracedThread, call: Syscall) -> None:
    if call.value is not None and call.succeeded:
        thread.descriptors[call.value] = OpenFile(b"/proc/" + _pid(thread, call.arguments[0]))


def _pid_of_pidfd(thread: TracedThread, pidfd: int) -> bytes:
    if (opened := thread.descriptors.get(pidfd)) and (pid := os.path.basename(opened.path)).isdigit():
        return pid
    found = re.search(rb"^Pid:\s(\d+)", proc.read(thread.tid, f"fdinfo/{pidfd}"), re.MULTILINE)
    return found[1] if found else b""
