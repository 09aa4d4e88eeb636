"""Which versions of a path are written, beginning with the one from before the run."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from agentscope.record.contents.disk import ABSENT, IGNORED, FileState
from agentscope.record.contents.provenance import Exposure, Provenance
from agentscope.record.contents.scope import Scope
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.versions import Draft, VersionWriter

_STORED_PRECISION_NS = 1000


class Publisher:
    def __init__(
        self,
        started_at: int,
        snapshot: Snapshot,
        scope: Scope,
        provenance: Provenance,
        writer: VersionWriter,
        is_log: Callable[[bytes], bool],
    ) -> None:
        self.latest: dict[bytes, Draft] = {}
        self.writer = writer
        self._started_at = started_at
        self._snapshot = snapshot
        self._scope = scope
        self._provenance = provenance
        self._is_log = is_log
        self._originals: dict[bytes, FileState] = {}

    def original(self, path: bytes, unknown: FileState) -> FileState:
        """Return what was at `path` before the run, or `unknown` where the snapshot does not reach."""
        if path not in self._originals:
            if unknown.exists and not self._scope.keeps(path):
                unknown = IGNORED
            if (state := self._snapshot.state(path, unknown)) is ABSENT:
                return state
            self._originals[path] = state
        return self._originals[path]

    def is_log(self, path: bytes) -> bool:
        """Whether this is the agent's own log, and not a sample of one in the project."""
        return self._is_log(path) and not self._snapshot.is_tracked(path)

    def publish(self, draft: Draft) -> None:
        path, last = draft.path, self.latest.get(draft.path)
        if draft.role == "script":
            self.writer.add(draft)
            return
        if draft.role == "startup" and not last and self._is_routine(draft):
            self._originals[path] = replace(draft.file, mode=draft.mode)
            return
        if self.is_log(path):
            if not last or last.file is IGNORED:
                return
            draft = draft._replace(file=IGNORED)  # it was recognised late
        if not last:
            before, committed = self.original(path, ABSENT), self._snapshot.committed(path)
            first = Draft(self._started_at, None, path, draft.role, before, before.mode, committed=committed)
            self.writer.add(first)
        self.writer.add(draft)
        if not last or draft.ts >= last.ts:
            self.latest[path] = draft

    def publish_unexplained(self, path: bytes, state: FileState, now: int, exposure: Exposure) -> None:
        """Give a path the version that is on disk, with no process, if events have not led to it."""
        last = self.latest.get(path)
        before = last.file if last else self.original(path, ABSENT)
        mode = last.mode if last else before.mode
        if not (before.has_bytes_of(state) and (mode in (None, state.mode) or not state.exists)):
            earliest = (last.ts if last else self._started_at) + _STORED_PRECISION_NS
            ts = max(min(state.ctime_ns or now, now), earliest)
            self.publish(Draft(ts, None, path, self._scope.role(path), state, state.mode, exposure))

    def _is_routine(self, draft: Draft) -> bool:
        """Whether a change to a start-up file is one that `persistence` does not report."""
        kind = self._scope.startup_kind(draft.path)
        if not kind or draft.process is None:
            return bool(kind and (kind.agents_own or kind.setting))
        if kind.setting:
            return not re.search(kind.setting, self._provenance.command(draft.process))
        return kind.agents_own and self._provenance.is_agent(draft.process)
