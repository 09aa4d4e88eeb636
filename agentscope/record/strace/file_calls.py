"""Calls that open files or change the file system."""

from functools import partial
from typing import Literal

from agentscope.journal.entries import Event, Target
from agentscope.knowledge.linux import MARK_PREFIX
from agentscope.record.strace import disk
from agentscope.record.strace.names import File, Names, Where
from agentscope.record.strace.output import Output
from agentscope.record.strace.syntax import Call, descriptor, fields, number
from agentscope.record.strace.tasks import Handlers, Task
from agentscope.text import decode

_MARK_PREFIX = MARK_PREFIX.encode()
_PATH, _AT, _DESCRIPTOR = Where(None, 0), Where(0, 1), Where(0, None)
_UNCHANGED_ID = 0xFFFFFFFF


class FileCalls:
    def __init__(self, output: Output, names: Names) -> None:
        self._output = output
        self._names = names

    def handlers(self) -> Handlers:
        return {
            "open": partial(self._open, _PATH),
            "creat": partial(self._open, _PATH),
            "openat": partial(self._open, _AT),
            "openat2": partial(self._open, _AT),
            "open_by_handle_at": partial(self._open, _DESCRIPTOR),
            "truncate": partial(self._truncate, _PATH),
            "ftruncate": partial(self._truncate, _DESCRIPTOR),
            "unlink": partial(self._remove, _PATH),
            "rmdir": partial(self._remove, _PATH),
            "unlinkat": partial(self._remove, _AT),
            "mkdir": partial(self._mkdir, _PATH),
            "mkdirat": partial(self._mkdir, _AT),
            "mknod": partial(self._mknod, _PATH),
            "mknodat": partial(self._mknod, _AT),
            "rename": partial(self._rename, _PATH, Where(None, 1)),
            "renameat": partial(self._rename, _AT, Where(2, 3)),
            "renameat2": partial(self._rename, _AT, Where(2, 3)),
            "link": partial(self._link, _PATH, Where(None, 1)),
            "linkat": partial(self._link, _AT, Where(2, 3)),
            "symlink": partial(self._symlink, Where(None, 1)),
            "symlinkat": partial(self._symlink, Where(1, 2)),
            "chmod": partial(self._chmod, _PATH),
            "fchmod": partial(self._chmod, _DESCRIPTOR),
            "fchmodat": partial(self._chmod, _AT),
            "fchmodat2": partial(self._chmod, _AT),
            "chown": partial(self._chown, _PATH),
            "lchown": partial(self._chown, _PATH),
            "fchown": partial(self._chown, _DESCRIPTOR),
            "fchownat": partial(self._chown, _AT),
            "chdir": partial(self._chdir, _PATH),
            "fchdir": partial(self._chdir, _DESCRIPTOR),
            "mmap": self._map,
            **dict.fromkeys(("dup", "dup2", "dup3", "fcntl", "memfd_create"), _note_descriptor),
        }

    def _open(self, where: Where, task: Task, call: Call) -> None:
        flags = "O_WRONLY|O_CREAT|O_TRUNC" if call.name == "creat" else _after(where, call)[0]
        flags = fields(flags).get("flags", flags)
        if call.error:
            self._refused_open(where, task, call, flags)
            return
        _note_descriptor(task, call)
        if where.directory is not None and (base := descriptor(call.arguments[0])).number is None:
            task.place.cwd = base.path or task.place.cwd
        path = descriptor(call.result).path
        if path is None:
            self._output.unreadable(task.process, call.ended)
            return
        if path.startswith(b"/"):
            created = "O_TMPFILE" in flags or (
                "O_CREAT" in flags
                and ("O_EXCL" in flags or self._names.was_created(task, path, call.started))
            )
            is_directory = "O_DIRECTORY" in flags and not created
            self._names.look(task, path, "directory" if is_directory else "file")
        else:
            created = False
        target = self._names.target(task, path)
        truncated = "O_TRUNC" in flags and "O_PATH" not in flags and target.type == "file"
        kind = "create" if created else "truncate" if truncated else "open"
        event = Event(call.ended, task.process.serial, kind, target, access=_access(flags))
        self._output.about(task.process, event)

    def _refused_open(self, where: Where, task: Task, call: Call, flags: str) -> None:
        name = call.string(call.arguments[where.name or 0]) or b""
        if name.startswith(_MARK_PREFIX):
            event = Event(call.ended, task.process.serial, "mark", detail=decode(name[len(_MARK_PREFIX) :]))
        elif path := self._names.argument(task, call, where, follow="O_NOFOLLOW" not in flags):
            target = Target(disk.inside(task, path), approximate=True)
            event = Event(call.ended, task.process.serial, "open", target, error=call.error)
            event.access = _access(flags)
        else:
            return
        self._output.about(task.process, event)

    def _truncate(self, where: Where, task: Task, call: Call) -> None:
        if path := self._path(task, call, where, follow=True):
            detail = f"to {_after(where, call)[0]} bytes"
            self._report(task, call, "truncate", self._existing(task, where, path), detail=detail)

    def _remove(self, where: Where, task: Task, call: Call) -> None:
        if path := self._path(task, call, where):
            if call.name == "rmdir" or "AT_REMOVEDIR" in call.arguments[-1]:
                self._report(task, call, "rmdir", _named(task, path, "directory"))
            else:
                self._report(task, call, "delete", _named(task, path))
            if call.succeeded:
                self._names.remove(path)

    def _mkdir(self, where: Where, task: Task, call: Call) -> None:
        if path := self._path(task, call, where):
            self._report(task, call, "mkdir", _named(task, path, "directory"))
            if call.succeeded:
                self._names.put(path, File("directory"))

    def _mknod(self, where: Where, task: Task, call: Call) -> None:
        if path := self._path(task, call, where):
            self._report(task, call, "create", _named(task, path))
            if call.succeeded:
                self._names.look(task, path, "pipe" if "S_IFIFO" in _after(where, call)[0] else "file")

    def _rename(self, source: Where, destination: Where, task: Task, call: Call) -> None:
        if (old := self._path(task, call, source)) and (new := self._path(task, call, destination)):
            exchange = "RENAME_EXCHANGE" in call.arguments[-1]
            is_exclusive = "RENAME_NOREPLACE" in call.arguments[-1]
            detail = "exchange" if exchange else "noreplace" if is_exclusive else None
            self._report(task, call, "rename", _named(task, old), _named(task, new), detail)
            if call.succeeded:
                self._names.rename(old, new, exchange=exchange)

    def _link(self, source: Where, destination: Where, task: Task, call: Call) -> None:
        old = self._path(task, call, source, follow="AT_SYMLINK_FOLLOW" in call.arguments[-1])
        if old and (new := self._path(task, call, destination)):
            self._report(task, call, "link", _named(task, old), _named(task, new))
            if call.succeeded:
                self._names.put(new, self._names.known(old) or self._names.look(task, old))

    def _symlink(self, where: Where, task: Task, call: Call) -> None:
        if (path := self._path(task, call, where)) and (text := call.string(call.arguments[0])):
            self._report(task, call, "symlink", _named(task, path), Target(text, "other"))
            if call.succeeded:
                self._names.put(path, File(link=text))

    def _chmod(self, where: Where, task: Task, call: Call) -> None:
        if path := self._path(task, call, where, follow="AT_SYMLINK_NOFOLLOW" not in call.arguments[-1]):
            mode = int(_after(where, call)[0], 8) & 0o7777
            self._report(task, call, "chmod", self._existing(task, where, path), detail=f"{mode:04o}")

    def _chown(self, where: Where, task: Task, call: Call) -> None:
        follow = call.name != "lchown" and "AT_SYMLINK_NOFOLLOW" not in call.arguments[-1]
        if path := self._path(task, call, where, follow=follow):
            ids = (number(text) for text in _after(where, call)[:2])
            owner = ":".join(str(-1 if value == _UNCHANGED_ID else value) for value in ids)
            self._report(task, call, "chown", self._existing(task, where, path), detail=owner)

    def _chdir(self, where: Where, task: Task, call: Call) -> None:
        if call.succeeded and (path := self._path(task, call, where, follow=True)):
            task.place.cwd = path

    def _map(self, task: Task, call: Call) -> None:
        _, _, protection, flags, file, *_ = call.arguments
        writes_through = "PROT_WRITE" in protection and "MAP_SHARED" in flags and "MAP_ANON" not in flags
        if call.succeeded and writes_through and (path := descriptor(file).path):
            target = self._names.target(task, path)
            if target.type != "other":
                self._report(task, call, "map_write", target)

    def _path(self, task: Task, call: Call, where: Where, *, follow: bool = False) -> bytes | None:
        path = self._names.argument(task, call, where, follow=follow)
        if path is None and call.succeeded:
            self._output.unreadable(task.process, call.ended)
        return path

    def _existing(self, task: Task, where: Where, path: bytes) -> Target:
        return self._names.target(task, path) if where.name is None else _named(task, path)

    def _report(
        self,
        task: Task,
        call: Call,
        kind: str,
        target: Target,
        second: Target | None = None,
        detail: str | None = None,
    ) -> None:
        event = Event(call.ended, task.process.serial, kind, target, second, call.error, detail=detail)
        self._output.about(task.process, event)


def _note_descriptor(task: Task, call: Call) -> None:
    if call.succeeded and not call.result.startswith("0x"):
        made = descriptor(call.result)
        if made.number is not None and made.path:
            task.descriptors[made.number] = made.path


def _named(task: Task, path: bytes, type: Literal["file", "directory"] = "file") -> Target:
    return Target(disk.inside(task, path), type, approximate=True)


def _after(where: Where, call: Call) -> list[str]:
    """The arguments that follow those that name the file."""
    return call.arguments[2 if call.name == "open_by_handle_at" else (where.name or 0) + 1 :]


def _access(flags: str) -> Literal["r", "w", "rw"] | None:
    if "O_PATH" in flags:
        return None
    return "w" if "O_WRONLY" in flags else "r" if "O_RDONLY" in flags else "rw"
