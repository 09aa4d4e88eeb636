"""Turning changes and readings of the disk, taken in order of time, into versions."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from agentscope.record.contents.activity import Access
from agentscope.record.contents.disk import ABSENT, EMPTY, IGNORED, MISSED, FileState, parent_of
from agentscope.record.contents.files import File, FileTree, Pending, Revision
from agentscope.record.contents.provenance import EXPOSURES, Exposure, Provenance
from agentscope.record.contents.publisher import Publisher
from agentscope.record.contents.scope import KEPT, Scope
from agentscope.record.contents.settling import UNTRACED_NS, Settler
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.versions import Draft

# Changes by one process this close together make one version, where the versions between are not kept.
_MERGED_NS = 1_000_000_000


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
        self.settler = Settler(self.tree, snapshot, scope, provenance, publisher)
        self._snapshot = snapshot
        self._scope = scope
        self._provenance = provenance
        self._publisher = publisher
        self._is_credential = is_credential
        self._unlinked: dict[bytes, int] = {}
        self._mapped: dict[int, set[File]] = {}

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
            self.settler.add_pending(file, Pending(file.revision.ts, file.revision.process, path, "script"))

    def ended(self, process: int, ts: int) -> None:
        """A process can write to a mapped file until it ends, with no event to say so."""
        for file in self._mapped.pop(process, ()):
            if file.names and file.mapped_by == process:
                self._revise(file, Access(ts, process, "write", min(file.names), end=ts))
                file.mapped_by = None

    def observed(
        self, path: bytes, began: int, ts: int, state: FileState
    ) -> tuple[int, File, Revision] | None:
        """Take a reading made from `began` to `ts`. If it is of use, return the arguments to confirm it."""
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
        return self.settler.offer(file, ts, state), file, file.revision

    def found(self, path: bytes, state: FileState, now: int, *, is_last: bool = False) -> None:
        """Take what was on disk at `now` for a change from outside the run, unless events explain it."""
        file = self._find(path, ABSENT)
        if (
            file
            and not is_last
            and (file.mapped_by is not None or state.ctime_ns < file.changed_at + UNTRACED_NS)
        ):
            return
        exposure: Exposure = "latest" if file and self._is_secret(file.revision) else "none"
        if file:
            self.settler.close(file, now)
            if file.revision.state and file.revision.state.has_bytes_of(state):
                file.mode = state.mode
            else:
                file = None
        self._publisher.publish_unexplained(path, state, now, exposure)
        if not file:
            revision = Revision(0, None, state, exposure=exposure)
            self.tree.put(path, File(revision, mode=state.mode) if state.exists else None)
            self._unlinked.pop(path, None)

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
            file = File(Revision(0, None, EMPTY if is_new else ABSENT))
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
            self.settler.replay.linked |= file.names
        is_recent = old.process == change.process and change.ts - old.ts < _MERGED_NS
        if is_recent and places == {"generated"}:
            return
        empties = change.kind in ("create", "truncate") and change.detail in (None, "to 0 bytes")
        is_empty = empties and file.written_until <= change.ts
        exposure = "none" if is_empty else self._provenance.exposure(change.process)
        if not empties:
            exposure = max(exposure, old.exposure, key=EXPOSURES.index)
        if places.isdisjoint(KEPT):
            merges = not old.has_run
        else:
            is_first_write = old.is_empty and change.ts - old.ts < UNTRACED_NS
            merges = is_first_write or not self._publisher.writer.keeps_history(change.path)
        if is_recent and merges and not old.state and (len(file.names) == 1 or old.path == change.path):
            old.pending.clear()
            old.reading = None
        else:
            self.settler.close(file, unchanged_until or change.ts)
            file.revision = Revision(change.ts, change.process, earlier=old.state.data if old.state else None)
        revision = file.revision
        revision.path, revision.written_at, revision.unnamed_at = change.path, change.ts, None
        revision.exposure, revision.is_empty = exposure, is_empty
        file.written_until = max(file.written_until, change.end)
        file.changed_at = max(change.ts, file.written_until)
        if places == {"generated"}:
            revision.state = IGNORED
        else:
            self.settler.unread.add(file)
        for name in file.names:
            self._add_version(name, file, change)

    def _chmod(self, change: Access) -> None:
        if file := self._find(change.path, ABSENT):
            for pending in file.revision.pending:
                if not pending.is_mode_final:
                    pending.mode, pending.is_mode_final = file.mode or self.settler.usual_mode, True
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
            self.settler.close(old, change.ts)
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
            self.settler.close(file, change.ts)
            file.revision = Revision(change.ts, change.process, exposure=revision.exposure, path=path)
        if not (file.revision.state or file.revision.reading):
            self.settler.unread.add(file)

    def _add_version(self, path: bytes, file: File | None, change: Access) -> None:
        place = self._scope.place(path)
        if place in (None, "outside"):
            return
        role = self._scope.role(path)
        if file:
            self.settler.add_pending(file, Pending(change.ts, change.process, path, role))
        else:
            self._publisher.publish(Draft(change.ts, change.process, path, role, ABSENT, None))

    def _is_secret(self, revision: Revision) -> bool:
        if revision.exposure == "latest" or revision.state or revision.process is None:
            return revision.exposure == "latest"
        return self._provenance.late_exposure(revision.process, revision.ts) == "latest"

    def _may_be_script(self, path: bytes, file: File) -> bool:
        is_written = file.revision.process is not None and not file.revision.has_run
        return is_written and self._scope.place(path) in ("ignored", "outside")
