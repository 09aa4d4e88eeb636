"""Working out which file a call meant.

By the time a line is read its file may be renamed or gone, so what the trace itself has shown about a
name counts for more than what is on the disk now.
"""

import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from agentscope.journal.entries import Target, TargetType
from agentscope.record import proc
from agentscope.record.strace import disk
from agentscope.record.strace.syntax import Call, descriptor
from agentscope.record.strace.tasks import Task

_MAX_NAMES = 200_000
_MAX_LINKS = 40
# File times come from a clock that moves once a timer tick.
_FILE_CLOCK_LAG_NS = 20_000_000
_PIPE = re.compile(rb"pipe:\[(\d{1,19})\]")
_PROC_LINK = re.compile(rb"/proc/(self|thread-self|\d{1,9})(?:/task/\d+)?/(cwd|root|exe|fd/(\d{1,9}))")


class Where(NamedTuple):
    """Which of a call's arguments name a file: a descriptor, a string, or a string relative to one."""

    directory: int | None
    name: int | None


@dataclass(slots=True)
class File:
    type: TargetType = "file"
    device: int = 0
    inode: int = 0
    link: bytes | None = None


@dataclass(slots=True)
class _Name:
    file: File | None = None
    removed: File | None = None
    """What was here until the trace removed it. It can still be open."""
    children: dict[bytes, "_Name"] = field(default_factory=dict)


class Names:
    def __init__(self, tasks: Mapping[int, Task]) -> None:
        self._tasks = tasks
        self._root = _Name()
        self._count = 0

    def argument(self, task: Task, call: Call, where: Where, *, follow: bool = False) -> bytes | None:
        """The path that a call's arguments name, or None if strace could not read them."""
        base: bytes | None = task.place.cwd
        if where.directory is not None:
            directory = descriptor(call.arguments[where.directory])
            if directory.number is not None:
                base = directory.path
            elif directory.path:
                # Newer releases of strace print the kernel's own idea of the working directory.
                base = task.place.cwd = directory.path
        name = b"" if where.name is None else call.string(call.arguments[where.name])
        if name is None or (base is None and not name.startswith(b"/")):
            return None
        return self.resolve(task, call.started, base or b"/", name, follow=follow) if name else base

    def resolve(self, task: Task, ts: int, base: bytes, name: bytes, *, follow: bool = False) -> bytes:
        """The path that `name` stood for in the directory `base`. `follow` goes through a final link too."""
        path = task.place.root if name.startswith(b"/") else base
        pending = _components(name)[::-1]
        links = 0
        while pending:
            part = pending.pop()
            if part == b"..":
                path = path if path == task.place.root else path.rpartition(b"/")[0] or b"/"
                continue
            parent, path = path, path.rstrip(b"/") + b"/" + part
            if links >= _MAX_LINKS or not (pending or follow):
                continue
            if disk.inside(task, path).startswith(b"/proc/"):
                path = self._through_proc(task, path)
            elif text := self._link_text(task, ts, path):
                links += 1
                path = task.place.root if text.startswith(b"/") else parent
                pending += _components(text)[::-1]
        return path

    def target(self, task: Task, path: bytes) -> Target:
        """The file behind a descriptor, which strace gave as `path`."""
        if pipe := _PIPE.fullmatch(path):
            return Target(path, "pipe", inode=int(pipe[1]))
        if not path.startswith(b"/"):
            return Target(path, "other")
        name = self._find(path)
        file = name.file or name.removed if name else None
        file = file or self.look(task, path)
        return Target(disk.inside(task, path), file.type, file.device, file.inode)

    def known(self, path: bytes) -> File | None:
        name = self._find(path)
        return name.file if name else None

    def look(self, task: Task, path: bytes, otherwise: TargetType = "file") -> File:
        """Note that there is a file at `path`, and learn what the disk still says about it."""
        name = self._make(path)
        found = disk.status(task, path)
        if found and not stat.S_ISLNK(found.st_mode):
            name.file = File(_type(found.st_mode), found.st_dev, found.st_ino)
        elif not name.file or name.file.link:
            name.file = File(otherwise)
        name.removed = None
        return name.file

    def was_created(self, task: Task, path: bytes, started: int) -> bool:
        """Whether an open with O_CREAT made the file, which strace does not say."""
        name = self._find(path)
        if name and (name.file or name.removed):
            return not name.file
        born = disk.birth(task, path)
        if born is None and not task.place.own_mounts:
            parent = disk.status(task, path.rpartition(b"/")[0] or b"/")
            born = parent.st_mtime_ns if parent else None
        return born is None or born >= started - _FILE_CLOCK_LAG_NS

    def put(self, path: bytes, file: File | None) -> None:
        """A new name, for a file that we may know nothing about."""
        name = self._make(path)
        name.file, name.removed, name.children = file, None, {}

    def remove(self, path: bytes) -> None:
        name = self._make(path)
        name.file, name.removed, name.children = None, name.file or File(), {}

    def rename(self, old: bytes, new: bytes, *, exchange: bool) -> None:
        source, destination = self._make(old), self._make(new)
        moved = (source.file, source.children)
        source.file, source.children = (destination.file, destination.children) if exchange else (None, {})
        destination.file, destination.children = moved
        source.removed, destination.removed = None if exchange else File(), None
        for task in self._tasks.values():
            if (task.place.cwd + b"/").startswith(old + b"/"):
                task.place.cwd = new + task.place.cwd[len(old) :]

    def _link_text(self, task: Task, ts: int, path: bytes) -> bytes | None:
        file = self.known(path)
        return file.link if file else disk.link_text(task, path, ts)

    def _through_proc(self, task: Task, path: bytes) -> bytes:
        """These links depend on who follows them, and when, so the disk is of no use."""
        found = _PROC_LINK.fullmatch(disk.inside(task, path))
        if not found:
            return path
        own = not found[1].isdigit() or task.process.own_pids
        owner = task if own else self._tasks.get(int(found[1]))
        if not owner:
            return path
        if found[3]:
            number = int(found[3])
            return owner.descriptors.get(number) or proc.link(owner.tid, f"fd/{number}") or path
        return {b"cwd": owner.place.cwd, b"root": owner.place.root, b"exe": owner.process.exe}[found[2]]

    def _find(self, path: bytes) -> _Name | None:
        name = self._root
        for part in path.split(b"/"):
            if part not in name.children:
                return None
            name = name.children[part]
        return name

    def _make(self, path: bytes) -> _Name:
        if self._count > _MAX_NAMES:
            self._root, self._count = _Name(), 0
        name = self._root
        for part in path.split(b"/"):
            if part not in name.children:
                name.children[part] = _Name()
                self._count += 1
            name = name.children[part]
        return name


def _components(path: bytes) -> list[bytes]:
    return [part for part in path.split(b"/") if part not in (b"", b".")]


def _type(mode: int) -> TargetType:
    if stat.S_ISREG(mode):
        return "file"
    if stat.S_ISDIR(mode):
        return "directory"
    if stat.S_ISFIFO(mode):
        return "pipe"
    return "device" if stat.S_ISCHR(mode) or stat.S_ISBLK(mode) else "other"
