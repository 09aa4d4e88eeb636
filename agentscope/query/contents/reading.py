"""Reading a run's versions, their bytes and the changes between them."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from typing import Any

from agentscope.diffs import Hunk, find_hunks, is_binary
from agentscope.model.conclusions import VersionLink
from agentscope.model.contents import FileChange, Version
from agentscope.query.run import RunQuery, read_query
from agentscope.text import decode

_VERSIONS = "SELECT * REPLACE (base64(raw_path) AS raw_path) FROM derived_known_versions ORDER BY version_id"
_BYTES = "SELECT hash, coalesce(encode(text), data) FROM derived_known_contents"
_CHANGES = """
SELECT event_id, ts, process_id, step_id, kind, lines_added, lines_removed, before_id, after_id
FROM derived_changes WHERE whole_run = $whole_run ORDER BY after_id"""
_CHANGE_FIELDS = ("event_id", "ts", "process_id", "step_id", "kind", "lines_added", "lines_removed")


class Contents:
    """A run's file contents. Each part is read once, on first use."""

    def __init__(self, query: RunQuery) -> None:
        self._query = query

    @cached_property
    def recorded(self) -> bool:
        """Whether contents were being kept. If so, a workspace file that has no version did not change."""
        return any(self._query.values(bool, "SELECT has_contents FROM evidence_run"))

    @cached_property
    def all_versions(self) -> list[Version]:
        """In order of time."""
        return self._query.rows(Version, _VERSIONS)

    @cached_property
    def changes(self) -> list[FileChange]:
        """Each step's net effect on each path, in order of time."""
        return self._read_changes(whole_run=False)

    @cached_property
    def net(self) -> list[FileChange]:
        """The whole run's net effect on each path, in order of last change."""
        return self._read_changes(whole_run=True)

    def changed_from_outside(self) -> list[Version]:
        """A version of each file that something other than the run changed meanwhile."""
        own = {change.after.version_id for change in self.changes}
        found = {}
        for path, versions in self._versions_by_path.items():
            for version in [it for it in versions if it.role == "workspace" and not it.container_id][1:]:
                if version.process_id is None and version.version_id not in own:
                    found[path] = version
        return list(found.values())

    def of(self, path: str) -> list[FileChange]:
        """The steps' changes to a path, including renames from it."""
        return self._changes_by_path.get(path, [])

    def versions(self, path: str) -> list[Version]:
        return self._versions_by_path.get(path, [])

    def versions_for(self, path: str, container_id: str | None) -> list[Version]:
        """The versions of the path in a container's own files, if it has any there, or else on the host."""
        versions = self.versions(path)
        own = [version for version in versions if version.container_id == container_id]
        return own or [version for version in versions if version.container_id is None]

    def at(self, path: str, ts: datetime, among: list[Version] | None = None) -> Version | None:
        """The path's version at that time. None if the run never changed it."""
        versions = self.versions(path) if among is None else among
        return versions[max(bisect_right(versions, ts, key=lambda it: it.ts) - 1, 0)] if versions else None

    def data(self, version: Version) -> bytes | None:
        """The kept bytes, which are empty for a file that is absent."""
        if not version.exists:
            return b""
        return self._bytes.get(version.hash) if version.hash else None

    def text(self, version: Version) -> str | None:
        """The kept bytes as text, unless they are binary."""
        data = self.data(version)
        return None if data is None or is_binary(data) else decode(data)

    def texts(self, before: Version, after: Version) -> tuple[bytes, bytes] | None:
        """The bytes of both versions, if both were kept and neither is binary."""
        old, new = self.data(before), self.data(after) if before.is_comparable_with(after) else None
        return None if old is None or new is None or is_binary(old) or is_binary(new) else (old, new)

    def hunks(self, change: FileChange, context: int = 3) -> list[Hunk]:
        """The change's diff. It is empty if `texts` has none."""
        texts = self.texts(change.before, change.after)
        return find_hunks(*texts, context) if texts else []

    def folders_made_and_removed(
        self, step: int | None, since: datetime | None
    ) -> tuple[list[str], list[str]]:
        """By the run, or from this step or time on. The first list also has the new name of each rename."""
        rows = self._query.tuples(tuple[str, str], read_query(__package__, "folders"), step=step, since=since)
        made = [path for path, change in rows if change in ("mkdir", "link", "replace")]
        return made, [path for path, change in rows if change == "rmdir"]

    def may_lack_events(self) -> bool:
        """Whether the recorder noted a gap in which files could have been changed unseen."""
        sql = "SELECT true FROM evidence_gaps WHERE blocking AND list_contains(hides, 'file') LIMIT 1"
        return bool(self._query.values(bool, sql))

    def find_links(self) -> list[VersionLink]:
        """The event and the step that made each version. The run's other links must be stored first."""
        return self._query.rows(VersionLink, read_query(__package__, "version_events"))

    @cached_property
    def _bytes(self) -> dict[str, bytes]:
        return dict(self._query.tuples(tuple[str, bytes], _BYTES))

    @cached_property
    def _versions_by_path(self) -> dict[str, list[Version]]:
        found = defaultdict(list)
        for version in self.all_versions:
            found[version.path].append(version)
        return found

    @cached_property
    def _changes_by_path(self) -> dict[str, list[FileChange]]:
        found = defaultdict(list)
        for change in self.changes:
            for path in {change.before.path, change.after.path}:
                found[path].append(change)
        return found

    def _read_changes(self, *, whole_run: bool) -> list[FileChange]:
        by_id = {version.version_id: version for version in self.all_versions}
        return [
            FileChange(
                before=by_id[before], after=by_id[after], **dict(zip(_CHANGE_FIELDS, rest, strict=True))
            )
            for *rest, before, after in self._query.tuples(tuple[Any, ...], _CHANGES, whole_run=whole_run)
            if before in by_id and after in by_id
        ]
