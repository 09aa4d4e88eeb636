"""Starting to trace the processes that the recorder asks for, and refusing those of other users."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agentscope.record import proc
from agentscope.record.bpf.collector.kernel import Kernel
from agentscope.record.bpf.collector.protocol import CollectorError

_COMM_LENGTH = 15


class _Running(NamedTuple):
    pid: int
    parent: int
    uid: int
    name: bytes


class Targets:
    def __init__(self, kernel: Kernel, request: dict[str, Any]) -> None:
        self._kernel = kernel
        self._request = request
        # The uid comes from sudo, never from the request, which the user could forge.
        self._caller = int(os.environ.get("SUDO_UID", os.getuid()))
        self._recorder = {os.getpid(), os.getppid(), request["recorder_pid"]}
        self.adopted: list[int] = []

    def follow(self) -> None:
        """Attach the hooks before adopting running processes, so that no new process is missed."""
        request = self._request
        self._kernel.configure(follow_children=request["follow_children"])
        self._kernel.attach_hooks()
        if request["launched_pid"]:
            self._follow_pid(request["launched_pid"], with_children=False)
        if request["pid"]:
            self._follow_pid(request["pid"], with_children=request["follow_children"])
        if request["comm"]:
            self._follow_name(os.fsencode(request["comm"])[:_COMM_LENGTH], self._caller or request["uid"])
        if request["cgroup"]:
            self._follow_cgroup(Path(request["cgroup"]))

    def _follow_pid(self, pid: int, *, with_children: bool) -> None:
        found = _running(pid)
        if found and self._caller and found.uid != self._caller:
            raise CollectorError(f"Process {pid} is another user's. Record it with `sudo agentscope record`.")
        if not self._adopt(pid):
            raise CollectorError(f"There is no process {pid}. Check its id with `ps`.")
        # Twice, for children whose fork was under way when their parent was adopted.
        for _ in range(2 if with_children else 0):
            children = defaultdict(list)
            for process in _all_running():
                children[process.parent].append(process.pid)
            family = [pid]
            for member in family:
                family += [child for child in children[member] if self._adopt(child)]

    def _follow_name(self, name: bytes, uid: int) -> None:
        self._kernel.configure(comm=name, comm_uid=uid)
        self._kernel.attach("task_rename", "on_rename")
        for process in _all_running():
            if (process.name, process.uid) == (name, uid) and process.pid not in self._recorder:
                with contextlib.suppress(CollectorError):  # it has just ended
                    self._follow_pid(process.pid, with_children=self._request["follow_children"])

    def _follow_cgroup(self, path: Path) -> None:
        check_cgroup(path, self._caller)
        self._kernel.configure(cgroup_id=path.stat().st_ino)
        self._kernel.attach("cgroup_attach_task", "on_cgroup_attach")
        for members in path.rglob("cgroup.procs"):
            with contextlib.suppress(OSError):  # removed meanwhile, or a threaded cgroup
                for pid in sorted(map(int, members.read_text().split())):
                    self._adopt(pid)

    def _adopt(self, pid: int) -> bool:
        """Trace a running process, unless it is the recorder's own, which would feed back without end."""
        if pid in self._recorder:
            return False
        try:
            directory = os.open(f"/proc/{pid}", os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return False
        try:
            alive = self._kernel.adopt(directory)
        finally:
            os.close(directory)
        if alive and pid not in self.adopted:
            self.adopted.append(pid)
        return alive


def check_cgroup(path: Path, caller: int) -> None:
    """Raise `CollectorError` unless `path` is a cgroup that `caller` may record."""
    if not (path / "cgroup.controllers").is_file():
        raise CollectorError(f"{path} is not a cgroup v2 folder. Find one with `findmnt -t cgroup2`.")
    if not (path / "cgroup.type").is_file():
        raise CollectorError(f"{path} is the root cgroup, which is the whole machine. Name one below it.")
    if caller and path.stat().st_uid != caller:
        raise CollectorError(f"{path} is another user's cgroup. Record it with `sudo agentscope record`.")


def _running(pid: int) -> _Running | None:
    if not (lines := proc.read(pid, "status").splitlines()):
        return None
    status = dict(line.partition(b":\t")[::2] for line in lines)
    return _Running(pid, int(status[b"PPid"]), int(status[b"Uid"].split()[0]), status[b"Name"])


def _all_running() -> Iterator[_Running]:
    return filter(None, map(_running, proc.numbers("", "")))
