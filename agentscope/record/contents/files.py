"""The files that the run has changed: their names, and the revision of the bytes that each holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentscope.model.contents import Role
from agentscope.record.contents.disk import FileState, parent_of
from agentscope.record.contents.provenance import Exposure


@dataclass(slots=True)
class Pending:
    """A version that waits for its revision's bytes."""

    ts: int
    process: int | None
    path: bytes
    role: Role
    mode: int | None = None
    is_mode_final: bool = False
    """A later chmod means that the mode on disk is no longer this version's."""


@dataclass(slots=True, eq=False)
class Revision:
    """A file's bytes between two changes to them. Renames and chmods make versions, and no new revision."""

    ts: int
    process: int | None
    state: FileState | None = None
    """None until it is settled."""
    is_empty: bool = False
    """The file was created or truncated, and nothing has been written since."""
    exposure: Exposure = "none"
    reading: tuple[int, FileState] | None = None
    """What was on disk, and when. It may yet turn out to include a later change."""
    pending: list[Pending] = field(default_factory=list)
    has_run: bool = False
    path: bytes = b""
    """The name by which it was written."""
    written_at: int = 0
    """The time of its last write that had an event."""
    unnamed_at: int | None = None
    """When that name was renamed or removed."""
    earlier: bytes | None = None
    """The bytes of the revision before, until this one is settled."""


@dataclass(slots=True, eq=False)
class File:
    """One inode."""

    revision: Revision
    names: set[bytes] = field(default_factory=set)
    mode: int | None = None
    inode: int = 0
    written_until: int = 0
    """Writes that have no event of their own can have happened until then."""
    changed_at: int = 0
    """The time of its last change of any kind."""
    mapped_by: int | None = None


class FileTree:
    """The file at each path that the run has changed. None stands for a path that it has removed."""

    def __init__(self) -> None:
        self.files: dict[bytes, File | None] = {}
        self._children: dict[bytes, set[bytes]] = defaultdict(set)

    def put(self, path: bytes, file: File | None) -> None:
        if old := self.files.get(path):
            old.names.discard(path)
        self.files[path] = file
        if file:
            file.names.add(path)
            while path and path not in self._children[folder := parent_of(path)]:
                self._children[folder].add(path)
                path = folder

    def forget(self, path: bytes) -> None:
        self.put(path, None)
        del self.files[path]
        if path not in self._children:
            self._children[parent_of(path)].discard(path)

    def unsettled_paths(self) -> list[bytes]:
        return [path for path, file in self.files.items() if file and not file.revision.state]

    def paths_under(self, folder: bytes) -> Iterator[bytes]:
        waiting = list(self._children.get(folder, ()))
        while waiting:
            path = waiting.pop()
            waiting += self._children.get(path, ())
            if self.files.get(path):
                yield path
