"""Calls that open files or change the file system."""

from functools import partial
from typing import Literal

from agentscope.journal.entries import Target
from agentscope.knowledge.linux import MARK_PREFIX
from agentscope.record.outputs import is_framework
from agentscope.record.strace.copies import FileCopies
from agentscope.record.strace.paths import File, PathArguments, PathResolver
from agentscope.record.strace.state import Handlers, OpenFile, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import Syscall, descriptor, fields, number
from agentscope.text import decode

_MARK_PREFIX = MARK_PREFIX.encode()
_PATH, _AT, _DESCRIPTOR = PathArguments(None, 0), PathArguments(0, 1), PathArguments(0, None)
_UNCHANGED_ID = 0xFFFFFFFF


class FileCalls:
    def __init__(self, reports: ReportBuffer, paths: PathResolver, copies: FileCopies) -> None:
        self._copies = copies
        self._reports = reports
        self._paths = paths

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
            "rename": partial(self._rename, _PATH, PathArguments(None, 1)),
            "renameat": partial(self._rename, _AT, PathArguments(2, 3)),
            "renameat2": partial(self._rename, _AT, PathArguments(2, 3)),
            "link": partial(self._link, _PATH, PathArguments(None, 1)),
            "linkat": partial(self._link, _AT, PathArguments(2, 3)),
            "symlink": partial(self._symlink, PathArguments(None, 1)),
            "symlinkat": partial(self._symlink, PathArguments(1, 2)),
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
            "memfd_create": _note_descriptor,
            **dict.fromkeys(("dup", "dup2", "dup3", "fcntl"), _note_duplicate),
        }

    def _open(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        flags = "O_WRONLY|O_CREAT|O_TRUNC" if call.name == "creat" else _later_arguments(where, call)[0]
        flags = fields(flags).get("flags", flags)
        if call.error:
            self._failed_open(where, thread, call, flags)
            return
        _note_descriptor(thread, call, appends="O_APPEND" in flags)
        if where.directory is not None and (base := descriptor(call.arguments[0])).number is None:
            thread.fs.cwd = base.path or thread.fs.cwd
        path = descriptor(call.result).path
        if path is None:
            self._reports.unreadable(thread.process, call.ended)
            return
        if thread.process.output and is_framework(path):
            thread.process.output.has_framework = True
        if path.startswith(b"/"):
            created = "O_TMPFILE" in flags or (
                "O_CREAT" in flags
                and ("O_EXCL" in flags or self._paths.was_created(thread, path, call.started))
            )
            is_directory = "O_DIRECTORY" in flags and not created
            self._paths.refresh(thread, path, "directory" if is_directory else "file")
        else:
            created = False
        target = self._paths.target(thread, path)
        truncated = "O_TRUNC" in flags and "O_PATH" not in flags and target.type == "file"
        # `created` can be a guess, and bytes must not rest on one.
        if truncated or (created and "O_EXCL" in flags):
            self._copies.emptied(thread, call)
        kind = "create" if created else "truncate" if truncated else "open"
        self._reports.event(thread, call.ended, kind, target, access=_access(flags))

    def _failed_open(self, where: PathArguments, thread: TracedThread, call: Syscall, flags: str) -> None:
        name = call.string(call.arguments[where.name or 0]) or b""
        if name.startswith(_MARK_PREFIX):
            self._reports.event(thread, call.ended, "mark", detail=decode(name[len(_MARK_PREFIX) :]))
        elif path := self._paths.argument(thread, call, where, follow="O_NOFOLLOW" not in flags):
            target = Target(thread.recorded_path(path), approximate=True)
            self._reports.event(thread, call.ended, "open", target, error=call.error, access=_access(flags))

    def _truncate(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._path(thread, call, where, follow=True):
            detail = f"to {_later_arguments(where, call)[0]} bytes"
            self._report(thread, call, "truncate", self._existing(thread, where, path), detail=detail)

    def _remove(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._path(thread, call, where):
            if call.name == "rmdir" or "AT_REMOVEDIR" in call.arguments[-1]:
                self._report(thread, call, "rmdir", _named(thread, path, "directory"))
            else:
                self._report(thread, call, "delete", _named(thread, path))
            if call.succeeded:
                self._paths.remove(path)

    def _mkdir(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._path(thread, call, where):
            self._report(thread, call, "mkdir", _named(thread, path, "directory"))
            if call.succeeded:
                self._paths.put(path, File("directory"))

    def _mknod(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._path(thread, call, where):
            self._report(thread, call, "create", _named(thread, path))
            if call.succeeded:
                self._paths.refresh(
                    thread, path, "pipe" if "S_IFIFO" in _later_arguments(where, call)[0] else "file"
                )

    def _rename(
        self, source: PathArguments, destination: PathArguments, thread: TracedThread, call: Syscall
    ) -> None:
        if (old := self._path(thread, call, source)) and (new := self._path(thread, call, destination)):
            exchange = "RENAME_EXCHANGE" in call.arguments[-1]
            is_exclusive = "RENAME_NOREPLACE" in call.arguments[-1]
            detail = "exchange" if exchange else "noreplace" if is_exclusive else None
            self._report(thread, call, "rename", _named(thread, old), _named(thread, new), detail)
            if call.succeeded:
                self._paths.rename(old, new, exchange=exchange)

    def _link(
        self, source: PathArguments, destination: PathArguments, thread: TracedThread, call: Syscall
    ) -> None:
        old = self._path(thread, call, source, follow="AT_SYMLINK_FOLLOW" in call.arguments[-1])
        if old and (new := self._path(thread, call, destination)):
            self._report(thread, call, "link", _named(thread, old), _named(thread, new))
            if call.succeeded:
                self._paths.put(new, self._paths.known(old) or self._paths.refresh(thread, old))

    def _symlink(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if (path := self._path(thread, call, where)) and (text := call.string(call.arguments[0])):
            self._report(thread, call, "symlink", _named(thread, path), Target(text, "other"))
            if call.succeeded:
                self._paths.put(path, File(link=text))

    def _chmod(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if path := self._path(thread, call, where, follow="AT_SYMLINK_NOFOLLOW" not in call.arguments[-1]):
            mode = int(_later_arguments(where, call)[0], 8) & 0o7777
            self._report(thread, call, "chmod", self._existing(thread, where, path), detail=f"{mode:04o}")

    def _chown(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        follow = call.name != "lchown" and "AT_SYMLINK_NOFOLLOW" not in call.arguments[-1]
        if path := self._path(thread, call, where, follow=follow):
            ids = (number(text) for text in _later_arguments(where, call)[:2])
            owner = ":".join(str(-1 if value == _UNCHANGED_ID else value) for value in ids)
            self._report(thread, call, "chown", self._existing(thread, where, path), detail=owner)

    def _chdir(self, where: PathArguments, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded and (path := self._path(thread, call, where, follow=True)):
            thread.fs.cwd = path

    def _map(self, thread: TracedThread, call: Syscall) -> None:
        _, _, protection, flags, file, *_ = call.arguments
        writes_through = "PROT_WRITE" in protection and "MAP_SHARED" in flags and "MAP_ANON" not in flags
        if call.succeeded and writes_through and (path := descriptor(file).path):
            target = self._paths.target(thread, path)
            if target.type != "other":
                self._report(thread, call, "map_write", target)

    def _path(
        self, thread: TracedThread, call: Syscall, where: PathArguments, *, follow: bool = False
    ) -> bytes | None:
        path = self._paths.argument(thread, call, where, follow=follow)
        if path is None and call.succeeded:
            self._reports.unreadable(thread.process, call.ended)
        return path

    def _existing(self, thread: TracedThread, where: PathArguments, path: bytes) -> Target:
        return self._paths.target(thread, path) if where.name is None else _named(thread, path)

    def _report(
        self,
        thread: TracedThread,
        call: Syscall,
        kind: str,
        target: Target,
        second: Target | None = None,
        detail: str | None = None,
    ) -> None:
        self._reports.event(thread, call.ended, kind, target, second=second, error=call.error, detail=detail)


def _note_descriptor(thread: TracedThread, call: Syscall, *, appends: bool = False) -> None:
    if call.value is not None and call.succeeded and (path := descriptor(call.result).path):
        thread.descriptors[call.value] = OpenFile(path, 0, appends)


def _note_duplicate(thread: TracedThread, call: Syscall) -> None:
    if call.value is None or call.error:
        return
    if call.name != "fcntl" or call.arguments[1].startswith("F_DUPFD"):
        thread.descriptors[call.value] = thread.open_file(descriptor(call.arguments[0]))
    elif call.arguments[1] == "F_SETFL":
        thread.open_file(descriptor(call.arguments[0])).appends = "O_APPEND" in call.arguments[2]


def _named(thread: TracedThread, path: bytes, type: Literal["file", "directory"] = "file") -> Target:
    return Target(thread.recorded_path(path), type, approximate=True)


def _later_arguments(where: PathArguments, call: Syscall) -> list[str]:
    """Return the arguments that follow those that name the file."""
    return call.arguments[2 if call.name == "open_by_handle_at" else (where.name or 0) + 1 :]


def _access(flags: str) -> Literal["r", "w", "rw"] | None:
    if "O_PATH" in flags:
        return None
    return "w" if "O_WRONLY" in flags else "r" if "O_RDONLY" in flags else "rw"
