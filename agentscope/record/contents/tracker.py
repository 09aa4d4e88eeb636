"""Follows a run's reports, reads the files that they say have changed, and returns the entries for them."""

import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import count, filterfalse

from agentscope.journal.entries import (
    UNSETTLED_NS,
    Adopted,
    Entry,
    Event,
    Executed,
    Exited,
    Forked,
    Gap,
    PackedEvents,
    RunStarted,
)
from agentscope.knowledge.instructions import INSTRUCTION_FILES
from agentscope.record.backend import JsonWritten, Payload, Report
from agentscope.record.contents import activity
from agentscope.record.contents.activity import Access, Reads
from agentscope.record.contents.disk import MAX_FILE_BYTES, MISSED, FileState, is_within, parent_of
from agentscope.record.contents.history import History
from agentscope.record.contents.provenance import LIBRARY_PATH, Provenance
from agentscope.record.contents.publisher import Publisher
from agentscope.record.contents.scope import KEPT, Scope
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.sweep import changed_paths, moved_files
from agentscope.record.contents.versions import Draft, VersionWriter

_MAX_SCRIPT_BYTES = 1 << 20
_MAX_CREDENTIAL_BYTES = 1 << 16
_SECURING_SECONDS = 0.02
_POLL_MAPPED_NS = 100_000_000
# A change this far from every event on its file is none of theirs.
_APART_NS = 100_000_000
_SECOND_NS = 1_000_000_000
# Sweeps during the run take at most one part in this many of its time.
_IDLE_PER_SWEEP = 200
_END_OF_TIME = 1 << 63
_INSTRUCTION_ENDINGS = tuple(f"/{name}".encode() for name in INSTRUCTION_FILES)


@lru_cache(16)
def _installed_code(workspace: bytes, is_credential: Callable[[bytes], bool]) -> Callable[[bytes], bool]:
    """Return a test for files that matter only if the run changes them. A harness's containers share it."""

    @lru_cache(1 << 16)
    def is_installed(path: bytes) -> bool:
        return bool(LIBRARY_PATH.search(path)) and not (
            path.endswith(_INSTRUCTION_ENDINGS) or path.startswith(workspace + b"/") or is_credential(path)
        )

    return is_installed


class ContentTracker:
    """Files are read as soon as a change is reported. Everything is then put in order of time, and handled
    once no earlier report can still come.
    """

    def __init__(
        self,
        started: RunStarted,
        snapshot: Snapshot,
        is_credential: Callable[[bytes], bool],
        is_log: Callable[[bytes], bool],
    ) -> None:
        """`is_credential` is asked about every read, so it should remember its answers."""
        self._started_at = started.ts
        self._snapshot, self._disk = snapshot, snapshot.disk
        self._is_credential = is_credential
        self._is_installed = _installed_code(snapshot.workspace, is_credential)
        self._scope = Scope(started, snapshot)
        self._provenance = Provenance()
        self._writer = VersionWriter(self._is_credential, snapshot.container_id)
        self._publisher = Publisher(started.ts, snapshot, self._scope, self._provenance, self._writer, is_log)
        self._history = History(snapshot, self._scope, self._provenance, self._publisher, self._is_credential)
        self._settler = self._history.settler
        self._timeline: list[tuple[int, int, Access | Callable[[], object]]] = []
        self._order = count()
        self._heard_at = self._settled = 0
        self._due: dict[bytes, int] = {}
        """When to read each changed path."""
        self._readings: dict[bytes, set[int]] = {}
        """When each reading of a path that is still on the timeline ended."""
        self._mapped: dict[int, set[bytes]] = {}
        self._poll_mapped_at = 0
        self._explained: dict[bytes, int] = {}
        """The time until which each path's changes are accounted for."""
        self._noted: set[bytes] = set()
        self._checked: set[bytes] = set()
        """The paths whose status has been looked at in this batch."""
        self._routine: set[bytes] = set()
        """Paths that have just been read, and can be neither a secret nor a script. Runs read millions."""
        self._routine_until = 0
        self._suspects: set[int] = set()
        """Processes that may have read a secret, and whose every later read therefore matters."""
        self._ended_now: list[int] = []
        self._sweep_at = started.ts + _SECOND_NS
        self._launched: set[int] = set()
        self._unexamined = list(snapshot.copies())

    @property
    def is_busy(self) -> bool:
        """Whether `take` has work to do even without reports."""
        return not (self._snapshot.is_secure and self._writer.is_empty)

    @property
    def awaits_writes(self) -> bool:
        """Whether a file is to be read as soon as the writes that were last reported are surely over."""
        return bool(self._due)

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing waits for time to pass."""
        return not (self._timeline or self._due or self._mapped or self._settler.unread or self.is_busy)

    def take(
        self, reports: Sequence[Report | Access | Reads], newest: int = 0, lag_ns: int = 0
    ) -> list[Entry]:
        """`newest` is the time of the latest report that went to another tracker, if any did.

        `lag_ns` is how long the backend has been holding reports back.
        """
        try:
            now = time.time_ns() - lag_ns
            self._settler.replay.feed(
                [report for report in reports if not isinstance(report, Access | Reads)], self._settled
            )
            newest = max(newest, self._arrive(reports, now))
            self._read_due()
            # A backend that has fallen behind is only as far as its newest report.
            self._advance((newest or (now if now - self._heard_at > UNSETTLED_NS else 0)) - UNSETTLED_NS)
            self._read_unread()
            self._snapshot.secure(time.monotonic() + _SECURING_SECONDS)
            self._heard_at = time.time_ns() if newest else self._heard_at
            self._sweep_if_idle(now)
            return self.ready()
        finally:
            self._snapshot.release()

    def finish(self) -> list[Entry]:
        """Settle every file, and look for changes that no event told of. `ready` has the later batches."""
        history = self._history
        try:
            self._due |= {path: 0 for paths in self._mapped.values() for path in paths}
            if (wait := max(self._due.values(), default=0) - time.time_ns()) > 0:
                time.sleep(min(wait, UNSETTLED_NS) / 1e9)
            self._read_due()
            self._advance(time.time_ns())
            for path in history.tree.unsettled_paths():
                self._read(path, is_last=True)
            self._advance(_END_OF_TIME)
            self._settler.close_all(_END_OF_TIME)
            if self._snapshot.container_id:  # a container's files can be gone by now, and were not deleted
                return self.ready()
            for path in changed_paths(self._snapshot, self._scope, self._publisher.latest):
                history.found(path, self._disk.read(path, self._limit(path)), time.time_ns(), is_last=True)
        finally:
            self._snapshot.release()
        return self.ready()

    def ready(self) -> list[Entry]:
        """Return the next batch of entries."""
        while self._unexamined and not self._writer.is_empty:
            path, data = self._unexamined.pop()
            if self._is_credential(path):
                self._writer.learn_credential(data)
        return self._writer.take()

    def _at(self, ts: int, item: Access | Callable[[], object]) -> None:
        heapq.heappush(self._timeline, (ts, next(self._order), item))

    def _arrive(self, reports: Sequence[Report | Access | Reads], now: int) -> int:
        """Put a batch on the timeline, and return the time of its latest use of a file."""
        self._checked.clear()
        if now > self._routine_until:
            self._routine.clear()
            self._routine_until = now + _SECOND_NS
        uses = [use for report in reports for use in self._accesses(report)]
        # Reads come last, since a rename that preceded one can be reported after it.
        reads = []
        for use in uses:
            if isinstance(use, Reads):
                reads.append(use)
            elif use.kind == "read":
                reads.append(Reads(use.process, [use.ts], [use.path]))
            else:
                self._arrived(use)
        for some in reads:
            self._reads_arrived(some)
        self._suspects.difference_update(self._ended_now)
        self._ended_now.clear()
        return max((use.ts for use in uses), default=0)

    def _accesses(self, report: Report | Access | Reads) -> Iterable[Access | Reads]:
        """Return the report's uses of files and pipes, and note what it says of processes."""
        provenance = self._provenance
        match report:
            case Access() | Reads():
                return [report]
            case PackedEvents():
                return activity.from_packed(report)
            case Event(kind="mark") | Payload(channel="plain" | "tls"):
                self._at(report.ts, partial(provenance.coordinates, report.process))
            case JsonWritten() if report.process in self._launched:
                self._at(report.ts, partial(provenance.coordinates, report.process))
            case Event():
                return activity.from_event(report)
            case Forked():
                self._at(report.ts, partial(provenance.forked, report.process, report.parent))
            case Adopted():
                self._launched.add(report.process)
                self._at(report.ts, partial(provenance.started, report.process, report.argv))
            case Executed():
                if report.previous in self._launched:
                    self._launched.add(report.process)
                self._ended(report.previous, report.ts)
                self._at(report.ts, partial(provenance.started, report.process, report.argv, report.script))
            case Exited():
                self._ended(report.process, report.ts)
            case Gap(kind="lost_events"):
                self._settler.lost_until = max(self._settler.lost_until, report.ended or time.time_ns())
        return ()

    def _ended(self, process: int, ts: int) -> None:
        self._ended_now.append(process)
        if paths := self._mapped.pop(process, None):
            self._due |= dict.fromkeys(paths, ts)
            self._at(ts, partial(self._history.ended, process, ts))

    def _arrived(self, access: Access) -> None:
        path = access.second if access.kind in ("rename", "link") else access.path
        if access.kind == "rename":
            found = list(moved_files(self._snapshot, self._scope, access))
            self._at(access.ts, partial(self._history.rename, access, found))
        else:
            self._at(access.ts, access)
        if access.kind in activity.CHANGING_KINDS and self._scope.place(path) not in (None, "generated"):
            self._routine.discard(path)
            self._explained[path] = max(access.end, self._explained.get(path, 0))
            if access.kind == "write" and path in self._readings:
                # strace stamps a write when it begins, so a reading after that time can still lack it.
                self._readings[path] = {ts for ts in self._readings[path] if ts < access.ts}
            if access.kind == "chmod":
                self._settler.chmods[path] = access.ts
            elif access.kind not in ("delete", "symlink"):
                self._due[path] = max(access.end, self._due.get(path, 0))
            if access.kind == "map_write":
                self._mapped.setdefault(access.process, set()).add(path)

    def _reads_arrived(self, reads: Reads) -> None:
        """Pass over what cannot matter: a file just read, or installed code that the run has not changed."""
        process, paths = reads.process, set(reads.paths)
        wanted = set(filterfalse(self._is_installed, paths))
        wanted.update(self._explained.keys() & paths, self._history.tree.files.keys() & paths)
        for ts, path in zip(reads.times, reads.paths, strict=True):
            if path in wanted and (path not in self._routine or process in self._suspects):
                self._read_arrived(Access(ts, process, "read", path))

    def _read_arrived(self, access: Access) -> None:
        path = access.path
        self._at(access.ts, access)
        if path in self._routine:
            return
        if (
            (is_credential := self._is_credential(path))
            or path in self._explained
            or self._history.tree.files.get(path)
        ):
            self._suspects.add(access.process)
        else:
            self._routine.add(path)
        if path not in self._noted and (is_credential or path.endswith(_INSTRUCTION_ENDINGS)):
            self._noted.add(path)
            self._note_read(path)
        if path not in self._checked and is_within(path, self._snapshot.workspace):
            self._checked.add(path)
            self._look_for_outside_change(path, access.ts)

    def _sweep_if_idle(self, now: int) -> None:
        """Notice the user's own edits between steps, before a step can build on them."""
        is_idle = now - self._heard_at > UNSETTLED_NS and self._snapshot.is_secure
        if is_idle and now > self._sweep_at and not self._snapshot.container_id:
            began = time.thread_time_ns()
            for path in changed_paths(self._snapshot, self._scope, self._publisher.latest):
                self._look_for_outside_change(path, now)
            self._sweep_at = now + max(_SECOND_NS, (time.thread_time_ns() - began) * _IDLE_PER_SWEEP)

    def _look_for_outside_change(self, path: bytes, read_at: int) -> None:
        """Read a file whose own times show a change before `read_at` that no event accounts for."""
        if not self._scope.keeps(path) or not (status := self._disk.status(path)):
            return
        explained = self._explained[path] + _APART_NS if path in self._explained else self._snapshot.taken_at
        if explained <= status.st_ctime_ns < read_at - _APART_NS:
            self._explained[path] = status.st_ctime_ns
            if (state := self._disk.read(path, self._limit(path))).is_unchanged(status):
                self._at(read_at, partial(self._history.found, path, state, read_at))

    def _note_read(self, path: bytes) -> None:
        """Learn a credential file's bytes, or keep a file of instructions as it was before the run."""
        if self._is_credential(path):
            self._writer.learn_credential(self._disk.read(path, _MAX_CREDENTIAL_BYTES).data or b"")
        elif not (self._scope.is_filtered(path) or self._snapshot.ignores.is_generated(parent_of(path))):
            file = self._snapshot.state(path)
            if file.exists and file.data is None:
                file = self._disk.read(path, _MAX_SCRIPT_BYTES)
                file = file if file.ctime_ns < self._snapshot.taken_at else MISSED
            if file.data is not None:
                self._writer.add(Draft(self._started_at, None, path, "instructions", file, file.mode))

    def _advance(self, until: int) -> None:
        timeline, history, provenance = self._timeline, self._history, self._provenance
        self._settled = max(self._settled, until)
        while timeline and timeline[0][0] <= until:
            item = heapq.heappop(timeline)[2]
            if not isinstance(item, Access):
                item()
            elif item.kind == "read":
                history.read(item)
            elif item.kind == "pipe_write":
                if (reader := provenance.wrote_pipe(item.process, item.inode)) is not None:
                    history.read_input(reader)
            elif item.kind == "pipe_read":
                if provenance.read_pipe(item.process, item.inode):
                    history.read_input(item.process)
            else:
                history.apply(item)

    def _read_due(self) -> None:
        now = time.time_ns()
        if self._mapped and now > self._poll_mapped_at:
            self._poll_mapped_at = now + _POLL_MAPPED_NS
            self._due = {path: 0 for paths in self._mapped.values() for path in paths} | self._due
        for path in [path for path, due in self._due.items() if due <= now]:
            del self._due[path]
            self._read(path)

    def _read_unread(self) -> None:
        """Read the files that the first reading did not serve, as when their folder had been moved."""
        unread = self._settler.unread
        while unread:
            if names := unread.pop().names:
                self._read(min(names, key=lambda name: self._scope.place(name) not in KEPT))

    def _read(self, path: bytes, *, is_last: bool = False) -> None:
        if is_last or (self._writer.keeps_history(path) and not self._publisher.is_log(path)):
            began, limit = time.time_ns(), self._limit(path)
            state = self._disk.read(path, limit, "too_large" if limit >= 0 else "missed")
            self._at(ended := time.time_ns(), partial(self._observed, path, began, ended, state))
            self._readings.setdefault(path, set()).add(ended)
            if self._snapshot.container_id and not state.exists:
                # No event tells of a container's removal, and the copied writes are not kept for long.
                ts = max(self._explained.get(path, 0), self._settled) + _SECOND_NS
                self._at(ts, partial(self._settler.recover, path, ts))

    def _limit(self, path: bytes) -> int:
        if self._writer.is_full:
            return -1
        return MAX_FILE_BYTES if self._scope.place(path) in KEPT else _MAX_SCRIPT_BYTES

    def _observed(self, path: bytes, began: int, ended: int, state: FileState) -> None:
        readings = self._readings.pop(path, set())
        if later := readings - {ended}:
            self._readings[path] = later
        if ended not in readings:
            return
        if waiting := self._history.observed(path, began, ended, state):
            ts, file, revision = waiting
            self._at(ts, partial(self._settler.confirm, file, revision, ts))
