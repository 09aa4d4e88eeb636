"""Settling which bytes a revision had, and publishing the versions that waited for them.

A file is read some milliseconds after a change to it, by when it may have changed again. So a reading counts
for a revision only once later events have shown that none came between. Otherwise the version is `missed`.
"""

import os
import stat
from collections import deque

from msgspec.structs import replace

from agentscope.record.contents.disk import EMPTY, IGNORED, MISSED, FileState
from agentscope.record.contents.files import File, FileTree, Pending, Revision
from agentscope.record.contents.provenance import EXPOSURES, Provenance
from agentscope.record.contents.publisher import Publisher
from agentscope.record.contents.scope import Scope
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.versions import Draft
from agentscope.record.replay import Replay

_MS = 1_000_000
# An event is stamped when its call returns, so its effect can be read a little earlier, and rarely much.
_USUAL_CALL_NS, _LONGEST_CALL_NS = 2 * _MS, 1000 * _MS
# Setting a file's times or attributes is not traced, and follows its last write within about this long.
UNTRACED_NS = 10 * _MS
_MAX_SCRIPT_BYTES_HELD = 64 << 20


class Settler:
    def __init__(
        self, tree: FileTree, snapshot: Snapshot, scope: Scope, provenance: Provenance, publisher: Publisher
    ) -> None:
        self.unread: set[File] = set()
        """Files whose revision still needs a reading."""
        self.chmods: dict[bytes, int] = {}
        """The latest chmod of each path, including those that are still to be applied."""
        self.lost_until = 0
        """The end of the last period in which events were lost."""
        self.replay = Replay(self._bytes_at)
        self._tree = tree
        self._snapshot = snapshot
        self._scope = scope
        self._provenance = provenance
        self._publisher = publisher
        self._held: deque[Revision] = deque()
        self._held_bytes = 0
        os.umask(umask := os.umask(0o077))
        self.usual_mode = 0o666 & ~umask

    def offer(self, file: File, ts: int, state: FileState) -> int:
        """Give the file's revision a reading that ended at `ts`, and return when to `confirm` it."""
        file.revision.reading = ts, state
        self.unread.discard(file)
        return ts + (_USUAL_CALL_NS if self._is_explained(file, state) else _LONGEST_CALL_NS) + 1

    def confirm(self, file: File, revision: Revision, now: int) -> None:
        """Settle a revision on its reading, since no event has changed the file by `now`."""
        if file.revision is not revision or not revision.reading:
            return
        # A later write can have extended the revision, whose new reading then has its own time to wait.
        if self._trusted_reading(file, now) or now > revision.reading[0] + _LONGEST_CALL_NS:
            self.close(file, now)

    def recover(self, path: bytes, now: int) -> None:
        """Settle an unreadable file on what the tracer copied, unless it has just changed again."""
        file = self._tree.files.get(path)
        if (
            file
            and not file.revision.reading
            and file.mapped_by is None
            and now > file.changed_at + UNTRACED_NS
        ):
            self.close(file, now)

    def close_all(self, now: int) -> None:
        for file in {file for file in self._tree.files.values() if file and not file.revision.state}:
            self.close(file, now)

    def add_pending(self, file: File, pending: Pending) -> None:
        file.revision.pending.append(pending)
        if file.revision.state:
            self._flush(file)

    def close(self, file: File, until: int) -> None:
        """Settle the file's revision, which lasted at least until `until`."""
        revision = file.revision
        if revision.state:
            return
        self.unread.discard(file)
        revision.state = self._trusted_reading(file, until) or self._recovered(file, until)
        revision.reading = revision.earlier = None
        if revision.state.mode is not None:
            file.mode = revision.state.mode
        elif file.mode is None and revision.pending:
            file.mode = self._likely_mode(file)
        if revision.process is not None:
            late = self._provenance.late_exposure(revision.process, file.written_until)
            revision.exposure = max(revision.exposure, late, key=EXPOSURES.index)
        self._flush(file)
        if revision.state.data and not any(self._scope.keeps(name) for name in file.names):
            self._hold(revision)

    def _is_explained(self, file: File, state: FileState) -> bool:
        """Whether the reading agrees that the last event was the file's last change."""
        # Truncating waits for the disk, so its effect is often read long before the call returns.
        if state.size == 0 and not file.revision.is_empty:
            return False
        return state.ctime_ns <= file.changed_at + UNTRACED_NS

    def _likely_mode(self, file: File) -> int:
        """Return the mode of a new file that changed again before it was read. No event has it."""
        path = min(file.names, default=b"")
        status = self._snapshot.disk.status(path) if self.chmods.get(path, 0) < file.revision.ts else None
        return stat.S_IMODE(status.st_mode) if status and status.st_ino == file.inode else self.usual_mode

    def _trusted_reading(self, file: File, until: int) -> FileState | None:
        if not file.revision.reading:
            return None
        ts, state = file.revision.reading
        if self._is_explained(file, state):
            return state if until > ts + _USUAL_CALL_NS else None
        # It changed again with no event: `touch`, if no event can have been lost or be still on its way.
        is_soon = state.ctime_ns <= file.changed_at + _LONGEST_CALL_NS or file.mapped_by is not None
        return (
            state
            if is_soon and until > ts + _LONGEST_CALL_NS and self.lost_until < file.revision.ts
            else None
        )

    def _recovered(self, file: File, until: int) -> FileState:
        """Return the bytes of a revision that could not be read from the disk, if the tracer copied them."""
        revision = file.revision
        if file.mapped_by is not None or self.lost_until >= revision.ts:
            return MISSED
        if revision.is_empty:
            return EMPTY
        wanted = [it.path for it in revision.pending if it.role == "script" or self._scope.keeps(it.path)]
        if not (wanted and self._publisher.writer.keeps_history(wanted[0])):
            return MISSED
        known = None if revision.earlier is None else (revision.ts - 1, revision.earlier)
        until = revision.unnamed_at or until
        names = file.names | {it.path for it in revision.pending}
        data = self.replay.before(revision.path, until, changed=revision.written_at, known=known, names=names)
        return MISSED if data is None else FileState(data=data, size=len(data))

    def _bytes_at(self, path: bytes, ts: int) -> bytes | None:
        """Return what a file held at `ts`, if no event since then has been applied to it."""
        if self.lost_until or not self._scope.keeps(path):
            return None
        if path not in self._tree.files:
            return self._snapshot.state(path).data
        file = self._tree.files[path]
        if not file or file.changed_at > ts or file.mapped_by is not None:
            return None
        return (file.revision.state or self._trusted_reading(file, ts) or MISSED).data

    def _flush(self, file: File) -> None:
        revision = file.revision
        assert revision.state
        for pending in revision.pending:
            state = revision.state
            if pending.role == "script":
                if b"\0" in (state.data or b"")[:4096]:  # a compiled program
                    continue
            elif not self._scope.keeps(pending.path) and state is not IGNORED:
                state = replace(state, state="ignored", data=None)
            elif state.state == "ignored" and self._scope.keeps(pending.path):
                state = replace(state, state="missed")
            mode = pending.mode if pending.is_mode_final else file.mode
            self._publisher.publish(
                Draft(pending.ts, pending.process, pending.path, pending.role, state, mode, revision.exposure)
            )
        revision.pending.clear()

    def _hold(self, revision: Revision) -> None:
        """Keep the bytes of a file that may yet be run, and drop the oldest such bytes past a limit."""
        self._held.append(revision)
        self._held_bytes += revision.state.size or 0 if revision.state else 0
        while self._held_bytes > _MAX_SCRIPT_BYTES_HELD:
            oldest = self._held.popleft()
            self._held_bytes -= oldest.state.size or 0 if oldest.state else 0
            oldest.state = MISSED
