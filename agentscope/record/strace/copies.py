"""Copying what is written to small files, as bpf/copies.c does.

strace shows no file positions, so they are worked out from the calls.
"""

import os

from agentscope.knowledge.capture import COMPILERS, SKIPPED_FOLDERS
from agentscope.record.backend import Change, Copied
from agentscope.record.replay import FILE_SIZE
from agentscope.record.strace.paths import file_status
from agentscope.record.strace.state import Handlers, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import Syscall, descriptor, is_deleted, number

_COMPILERS = frozenset(map(str.encode, COMPILERS))
_SKIPPED_FOLDERS = frozenset(map(str.encode, SKIPPED_FOLDERS))
_MAX_FILES = 16384
_CHANGE_SIZE = 200


class FileCopies:
    def __init__(self, reports: ReportBuffer, *, enabled: bool) -> None:
        self._reports = reports
        self._enabled = enabled
        self._changed: dict[bytes, int] = {}
        """When the last change to each file was over."""

    def handlers(self) -> Handlers:
        handlers: Handlers = {"lseek": _seek, "ioctl": self._clone, "fallocate": self._allocate}
        return handlers if self._enabled else {}

    def emptied(self, thread: TracedThread, call: Syscall) -> None:
        self._change(thread, call, call.result, call.ended, "empty")

    def transferred(self, thread: TracedThread, call: Syscall, *, sent: bool) -> None:
        """Handle a read or write that succeeded. Its descriptor need not be a file's."""
        text, size = call.arguments[0], call.value or 0
        if not self._enabled or not (descriptor(text).path or b"").startswith(b"/"):
            return
        file = thread.open_file(descriptor(text))
        offset = number(call.arguments[3]) if call.name.startswith("p") else -1
        if offset < 0:
            offset = -1 if file.position is None else file.position
            file.position = None if offset < 0 or (sent and file.appends) else offset + size
        appends = sent and (file.appends or "RWF_APPEND" in call.arguments[-1])
        is_wanted = (offset >= 0 or appends) and offset + size <= FILE_SIZE
        if sent and size:
            data = call.buffer(call.arguments[1], size) if is_wanted else b""
            action = "write" if len(data) == size else "unknown"
            self._change(thread, call, text, call.started, action, data, None if appends else offset)
        elif not sent and is_wanted and file.path in self._changed and not is_deleted(text):
            at_end = not size or (call.name in ("read", "pread64") and size < number(call.arguments[2]))
            data, path = call.buffer(call.arguments[1], size), thread.recorded_path(file.path)
            end = offset + size if at_end and (size or not offset or call.name == "read") else None
            self._report(thread, Change(call.ended, thread.process.serial, path, "read", data, offset, end))

    def copied(self, thread: TracedThread, call: Syscall, source: str, destination: str) -> None:
        """Handle a call that moved bytes from one descriptor to another."""
        if not self._enabled or not call.value:
            return
        old, new = thread.open_file(descriptor(source)), thread.open_file(descriptor(destination))
        at_start = (
            new.position == 0 and not new.appends and (call.name == "sendfile" or call.arguments[3] == "NULL")
        )
        old.position, new.position = None, call.value if at_start else None
        action = "clone" if at_start and _is_plain_file(thread, source) else "unknown"
        self._change(thread, call, destination, call.started, action, old.path, size=call.value)

    def _clone(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded and "CLONE" in call.arguments[1]:
            self._change(thread, call, call.arguments[0], call.ended, "unknown")

    def _allocate(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded:
            self._change(thread, call, call.arguments[0], call.ended, "unknown")

    def _change(
        self,
        thread: TracedThread,
        call: Syscall,
        file: str,
        ts: int,
        action: str,
        data: bytes = b"",
        offset: int | None = None,
        size: int | None = None,
    ) -> None:
        path = descriptor(file).path or b""
        if not self._enabled or not path.startswith(b"/") or is_deleted(file):
            return
        found = file_status(thread, path)
        if found and found.st_rdev:
            return
        # Of two calls that overlap, strace cannot say which took effect first.
        overlaps = call.started < self._changed.pop(path, 0)
        is_large = found and offset is None and found.st_size > FILE_SIZE
        is_built = os.path.basename(thread.process.exe) in _COMPILERS
        is_skipped = is_built or not _SKIPPED_FOLDERS.isdisjoint(path.split(b"/")[:-1])
        if overlaps or is_skipped or (is_large and action != "empty"):
            action, data = "unknown", b""
        self._changed[path] = call.ended
        if len(self._changed) > _MAX_FILES:
            del self._changed[next(iter(self._changed))]
        self._report(
            thread, Change(ts, thread.process.serial, thread.recorded_path(path), action, data, offset, size)
        )

    def _report(self, thread: TracedThread, change: Change) -> None:
        self._reports.add_for(thread.process, Copied([change], len(change.data) + _CHANGE_SIZE))


def _seek(thread: TracedThread, call: Syscall) -> None:
    if call.succeeded:
        thread.open_file(descriptor(call.arguments[0])).position = call.value


def _is_plain_file(thread: TracedThread, text: str) -> bool:
    """Whether a descriptor's path names the same file for the recorder."""
    is_foreign = thread.fs.own_mounts or thread.fs.root != b"/"
    return (descriptor(text).path or b"").startswith(b"/") and not is_foreign and not is_deleted(text)
