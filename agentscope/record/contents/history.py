"""Turning changes and readings of the disk, taken in order of time, into versions.

A file is read some milliseconds after a change to it, by when it may have changed again. So a reading counts
for a revision only once later events have shown that none came between. Otherwise the version is `missed`.
"""

import os
import stat
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from agentscope.record.contents.activity import Access
from agentscope.record.contents.disk import ABSENT, IGNORED, MISSED, FileState, parent_of
from agentscope.record.contents.files import File, FileTree, Pending, Revision
from agentscope.record.contents.provenance import Exposure, Provenance
from agentscope.record.contents.publisher import Publisher
from agentscope.record.contents.scope import KEPT, Scope
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.versions import Draft
from agentscope.record.replay import Replay

_MS = 1_000_000
# An event is stamped when its call returns, so its effect can be read a little earlier, and rarely much.
_USUAL_CALL_NS, _LONGEST_CALL_NS = 2 * _MS, 1000 * _MS
# Setting a file's times or attributes is not traced, and follows its last write within about this long.
_UNTRACED_NS = 10 * _MS
# Changes by one process this close together make one version, where the versions between are not kept.
_MERGED_NS = 1000 * _MS
_MAX_SCRIPT_BYTES_HELD = 64 << 20
_EXPOSURES: tuple[Exposure, ...] = ("none", "earlier", "latest")
_EMPTY = FileState(data=b"", size=0)


class History:
    def __init__(
        self,
        snapshot: Snapshot,
        scope: Scope,
        provenance: Provenance,
        publisher: Publisher,
        is_credential: Callable[[bytes], bool],
    ) -> None:
        self.tree = FileTree()
        self.unread: set[File] = set()
        """Files whose revision still needs a reading."""
        self.chmods: dict[bytes, int] = {}
        """The latest chmod of each path, including those that are still to be applied."""
        self.lost_until = 0
        """The end of the last period in which events were lost."""
        self.replay = Replay(self._bytes_at)
        self._snapshot = snapshot
        self._scope = scope
        self._provenance = provenance
        self._publisher = publisher
        self._is_credential = is_credential
        self._unlinked: dict[bytes, int] = {}
        self._mapped: dict[int, set[File]] = {}
        self._held: deque[Revision] = deque()
        self._held_bytes = 0
        os.umask(umask := os.umask(0o077))
        self._usual_mode = 0o666 & ~umask

    def apply(self, change: Access) -> None:
        match change.kind:
            case "delete":
                self._put(change.path, None, change)
            case "link":
                file = self._find(change.path) or self._new_file(change, change.path)
                self._put(change.second, file, change, unknown=ABSENT)
            case "symlink":
                link = FileState(type="symlink", data=change.second, size=len(change.second))
                file = File(Revision(change.ts, change.process, link), mode=0o777)
                self._put(change.path, file, change, unknown=ABSENT)
            case "chmod":
                self._chmod(change)
            case _:
                self._write(change)

    def read(self, access: Access) -> None:
        """Note that a process read a file, which may be a secret or a script."""
        process, path = access.process, access.path
        file = self.tree.files.get(path)
        is_secret = self._is_credential(path) or (file is not None and self._is_secret(file.revision))
        self._provenance.read(access.ts, process, path, is_secret=is_secret)
        if file and self._may_be_script(path, file) and self._provenance.runs(process, path):
            self._ran(path)

    def read_input(self, process: int) -> None:
        """Note that a process has begun to read a pipe, which may bring it a script."""
        if path := self._provenance.piped_script(process):
            self._ran(path)

    def _ran(self, path: bytes) -> None:
        if (file := self.tree.files.get(path)) and self._may_be_script(path, file):
            file.revision.has_run = True
            self._await(file, Pending(file.revision.ts, file.revision.process, path, "script"))

    def ended(self, process: int, ts: int) -> None:
        """A process can write to a mapped file until it ends, with no event to say so."""
        for file in self._mapped.pop(process, ()):
            if file.names and file.mapped_by == process:
                self._revise(file, Access(ts, process, "write", min(file.names), end=ts))
                file.mapped_by = None

    def observed(
        self, path: bytes, began: int, ts: int, state: FileState
    ) -> tuple[int, File, Revision] | None:
        """Take a reading made from `began` to `ts`. If it is of use, return the arguments for `confirm`."""
        file = self.tree.files.get(path)
        if (
            not file
            or began < max(file.written_until, file.revision.ts)
            or not state.exists
            or state.state == "missed"
        ):
            return None
        if file.inode and state.inode != file.inode and state.ctime_ns > file.changed_at:
            return None
        revision = file.revision
        earlier = revision.state or (revision.reading[1] if revision.reading else None)
        if earlier:
            if file.mapped_by is None or earlier.has_bytes_of(state):
                return None
            self._revise(
                file, Access(ts, file.mapped_by, "write", path, end=ts), unchanged_until=ts + _MERGED_NS
            )
        file.revision.reading = ts, state
        self.unread.discard(file)
        wait = _USUAL_CALL_NS if self._is_explained(file, state) else _LONGEST_CALL_NS
        return ts + wait + 1, file, file.revision

    def confirm(self, file: File, revision: Revision, now: int) -> None:
        """Settle a revision on its reading, since no event has changed the file by `now`."""
        if file.revision is not revision or not revision.reading:
            return
        # A later write can have extended the revision, whose new reading then has its own time to wait.
        if self._trusted_reading(file, now) or now > revision.reading[0] + _LONGEST_CALL_NS:
            self._close(file, now)

    def recover(self, path: bytes, now: int) -> None:
        """Settle an unreadable file on what the tracer copied, unless it has just changed again."""
        file = self.tree.files.get(path)
        if (
            file
            and not file.revision.reading
            and file.mapped_by is None
            and now > file.changed_at + _UNTRACED_NS
        ):
            self._close(file, now)

    def found(self, path: bytes, state: FileState, now: int, *, is_last: bool = False) -> None:
        """Take what was on disk at `now` for a change from outside the run, unless events explain it."""
        file = self._find(path, ABSENT)
        if (
            file
            and not is_last
            and (file.mapped_by is not None or state.ctime_ns < file.changed_at + _UNTRACED_NS)
        ):
            return
        exposure: Exposure = "latest" if file and self._is_secret(file.revision) else "none"
        if file:
            self._close(file, now)
            if file.revision.state and file.revision.state.has_bytes_of(state):
                file.mode = state.mode
            else:
                file = None
        self._publisher.publish_unexplained(path, state, now, exposure)
        if not file:
            revision = Revision(0, None, state, exposure=exposure)
            self.tree.put(path, File(revision, mode=state.mode) if state.exists else None)
            self._unlinked.pop(path, None)

    def close_all(self, now: int) -> None:
        for file in {file for file in self.tree.files.values() if file and not file.revision.state}:
            self._close(file, now)

    def _find(self, path: bytes, unknown: FileState = MISSED) -> File | None:
        """Return the file at `path`. `unknown` is what to assume where the snapshot does not reach."""
        if path in self.tree.files or self._scope.place(path) in (None, "outside"):
            return self.tree.files.get(path)
        state = self._publisher.original(path, unknown)
        if not state.exists:
            return None
        revision = Revision(0, None, state, exposure="latest" if self._is_credential(path) else "none")
        file = File(revision, mode=state.mode)
        for name in {path, *self._snapshot.hard_links.get(state.inode, ())} - self.tree.files.keys():
            self.tree.put(name, file)
        return file

    def _new_file(self, change: Access, source: bytes = b"") -> File:
        """Return a file whose bytes are not known yet, which came from the path `source` if one is given."""
        exposure: Exposure = "latest" if source and self._is_credential(source) else "none"
        return File(Revision(change.ts, change.process, exposure=exposure), changed_at=change.ts)

    def _write(self, change: Access) -> None:
        path = change.path
        if change.kind != "write" and self._unlinked.get(path) == change.inode:
            del self._unlinked[path]  # the inode's number is in use again
        elif self._unlinked.get(path) == change.inode:
            return  # to a file that no longer has this name
        for name in self._snapshot.hard_links.get(change.inode, ()):
            if (linked := self._find(name)) and self._scope.place(path) in (None, "outside"):
                self.tree.put(path, linked)
        file = self._find(path, ABSENT if change.kind == "create" else MISSED)
        if not file:
            if not self._scope.place(path):
                return
            # strace can only guess that an open created a file, so the snapshot must agree.
            is_new = change.kind == "create" and self._snapshot.covers(parent_of(path))
            file = File(Revision(0, None, _EMPTY if is_new else ABSENT))
            self.tree.put(path, file)
        elif change.kind == "create":
            change = change._replace(kind="write")
        file.inode = change.inode or file.inode
        self._revise(file, change)
        if change.kind == "map_write":
            file.mapped_by = change.process
            self._mapped.setdefault(change.process, set()).add(file)

    def _revise(self, file: File, change: Access, unchanged_until: int = 0) -> None:
        """Start a new revision of a file, or extend the current one."""
        old, places = file.revision, {self._scope.place(name) for name in file.names}
        if len(file.names) > 1:
            self.replay.linked |= file.names
        is_recent = old.process == change.process and change.ts - old.ts < _MERGED_NS
        if is_recent and places == {"generated"}:
            return
        empties = change.kind in ("create", "truncate") and change.detail in (None, "to 0 bytes")
        is_empty = empties and file.written_until <= change.ts
        exposure = "none" if is_empty else self._provenance.exposure(change.process)
        if not empties:
            exposure = max(exposure, old.exposure, key=_EXPOSURES.index)
        if places.isdisjoint(KEPT):
            merges = not old.has_run
        else:
            is_first_write = old.is_empty and change.ts - old.ts < _UNTRACED_NS
            merges = is_first_write or not self._publisher.writer.keeps_history(change.path)
        if is_recent and merges and not old.state and (len(file.names) == 1 or old.path == change.path):
            old.pending.clear()
            old.reading = None
        else:
            self._close(file, unchanged_until or change.ts)
            file.revision = Revision(change.ts, change.process, earlier=old.state.data if old.state else None)
        revision = file.revision
        revision.path, revision.written_at, revision.unnamed_at = change.path, change.ts, None
        revision.exposure, revision.is_empty = exposure, is_empty
        file.written_until = max(file.written_until, change.end)
        file.changed_at = max(change.ts, file.written_until)
        if places == {"generated"}:
            revision.state = IGNORED
        else:
            self.unread.add(file)
        for name in file.names:
            self._add_version(name, file, change)

    def _chmod(self, change: Access) -> None:
        if file := self._find(change.path, ABSENT):
            for pending in file.revision.pending:
                if not pending.is_mode_final:
                    pending.mode, pending.is_mode_final = file.mode or self._usual_mode, True
            file.mode, file.changed_at = int(change.detail or "0", 8), max(change.ts, file.changed_at)
            if reading := file.revision.reading:
                file.revision.reading = reading[0], replace(reading[1], mode=file.mode)
            for name in file.names:
                if self._scope.place(name) != "generated" or file.revision.process != change.process:
                    self._add_version(name, file, change)

    def rename(self, change: Access, found: Sequence[bytes]) -> None:
        """`found` are the files that were seen under the new name."""
        pairs = [(change.path, change.second)]
        if change.detail == "exchange":
            pairs.append((change.second, change.path))
        moves: dict[bytes, File | None] = {}
        arrivals: dict[bytes, File] = {}
        for old, new in pairs:
            inside = {*self.tree.paths_under(old), *self._snapshot.paths_under(old)}
            for path in [*inside, old]:
                if file := self._find(path, ABSENT):
                    moves[path], arrivals[new + path[len(old) :]] = None, file
        # Renaming a file onto itself, or onto another of its names, does nothing.
        if (
            len(pairs) == 1
            and change.second in arrivals
            and self._find(change.second, ABSENT) is arrivals[change.second]
        ):
            return
        # These come from where files are not followed.
        for path in {
            *found,
            *([change.second] if self._find(change.second, ABSENT) else []),
        } - arrivals.keys():
            source = change.path + path[len(change.second) :]
            is_unknown = source not in self.tree.files and not self._snapshot.covers(parent_of(source))
            if is_unknown or (path == change.second and not arrivals and self._find(path, ABSENT)):
                arrivals[path] = self._find(source) or self._new_file(change, source)
                moves[source] = None
        for path, file in arrivals.items():
            is_new = change.detail == "noreplace" or path != change.second
            self._put(path, file, change, ABSENT if is_new or not self._scope.keeps(path) else MISSED)
        for path in moves.keys() - arrivals.keys():
            self._put(path, None, change)

    def _put(self, path: bytes, file: File | None, change: Access, unknown: FileState = MISSED) -> None:
        """Give `path` to a file, or to none."""
        place, old = self._scope.place(path), self._find(path, unknown)
        if old and old is not file and old.names == {path}:
            self._close(old, change.ts)
        elif old and old is not file and old.revision.path == path:
            old.revision.unnamed_at = old.revision.unnamed_at or change.ts
        if old and old.inode:
            self._unlinked[path] = old.inode
            old.changed_at = max(old.changed_at, change.ts)
        if not file and place in (None, "outside"):
            self._unlinked.pop(path, None)
            self.tree.forget(path)
            return
        self.tree.put(path, file)
        if file:
            if not file.inode or self._unlinked.get(path) == file.inode:
                self._unlinked.pop(path, None)
            file.changed_at = max(file.changed_at, change.ts)
            self._prepare_for(path, file, change)
        if file or old:
            self._add_version(path, file, change)

    def _prepare_for(self, path: bytes, file: File, change: Access) -> None:
        """Have a file read if its new name calls for bytes that its old name did not."""
        revision = file.revision
        if not revision.path:
            revision.path, revision.written_at = path, revision.ts
        elif change.kind == "rename":
            revision.unnamed_at = revision.unnamed_at or change.ts
        if self._is_credential(path):
            revision.exposure = "latest"
        state = revision.state or (revision.reading[1] if revision.reading else None)
        if state and state.data is None and self._scope.keeps(path):
            self._close(file, change.ts)
            file.revision = Revision(change.ts, change.process, exposure=revision.exposure, path=path)
        if not (file.revision.state or file.revision.reading):
            self.unread.add(file)

    def _add_version(self, path: bytes, file: File | None, change: Access) -> None:
        place = self._scope.place(path)
        if place in (None, "outside"):
            return
        role = self._scope.role(path)
        if file:
            self._await(file, Pending(change.ts, change.process, path, role))
        else:
            self._publisher.publish(Draft(change.ts, change.process, path, role, ABSENT, None))

    def _await(self, file: File, pending: Pending) -> None:
        file.revision.pending.append(pending)
        if file.revision.state:
            self._flush(file)

    def _is_explained(self, file: File, state: FileState) -> bool:
        """Whether the file's own change time agrees that the last event was its last change."""
        return state.ctime_ns <= file.changed_at + _UNTRACED_NS

    def _close(self, file: File, until: int) -> None:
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
            revision.exposure = max(revision.exposure, late, key=_EXPOSURES.index)
        self._flush(file)
        if revision.state.data and not any(self._scope.keeps(name) for name in file.names):
            self._hold(revision)

    def _likely_mode(self, file: File) -> int:
        """Return the mode of a new file that changed again before it was read. No event has it."""
        path = min(file.names, default=b"")
        status = self._snapshot.disk.status(path) if self.chmods.get(path, 0) < file.revision.ts else None
        return stat.S_IMODE(status.st_mode) if status and status.st_ino == file.inode else self._usual_mode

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
            return _EMPTY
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
        if path not in self.tree.files:
            return self._snapshot.state(path).data
        file = self.tree.files[path]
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

    def _is_secret(self, revision: Revision) -> bool:
        if revision.exposure == "latest" or revision.state or revision.process is None:
            return revision.exposure == "latest"
        return self._provenance.late_exposure(revision.process, revision.ts) == "latest"

    def _may_be_script(self, path: bytes, file: File) -> bool:
        is_written = file.revision.process is not None and not file.revision.has_run
        return is_written and self._scope.place(path) in ("ignored", "outside")

    def _hold(self, revision: Revision) -> None:
        """Keep the bytes of a file that may yet be run, and drop the oldest such bytes past a limit."""
        self._held.append(revision)
        self._held_bytes += revision.state.size or 0 if revision.state else 0
        while self._held_bytes > _MAX_SCRIPT_BYTES_HELD:
            oldest = self._held.popleft()
            self._held_bytes -= oldest.state.size or 0 if oldest.state else 0
            oldest.state = MISSED
