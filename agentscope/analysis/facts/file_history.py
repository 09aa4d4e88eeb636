"""The history of each changed path, from a replay of the file events on a model of the file system.

The report, the viewer and the claims all take the net change of a file from here. The model starts empty,
and learns what was there before the run from the first event on each path.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from agentscope.model.run import EventRef
from agentscope.patterns.globs import NOTHING
from agentscope.query.facts import queries
from agentscope.query.run import RunQuery

Effect = Literal["created", "modified", "written", "deleted", "permissions", "new folder", "temporary"]

# The kernel's name for a file opened with O_TMPFILE, which is in no folder.
_UNNAMED_FILE = re.compile(r"/#\d+( \(deleted\))?$")

_EventFields = tuple[int, datetime, int, int | None]
"""The event_id, ts, process_id and step_id of the event being replayed."""


@dataclass(slots=True)
class Reads:
    """How often one process opened a content in one step, and how much of it the process read."""

    opens: int = 0
    bytes: int = 0


@dataclass(slots=True, eq=False)
class Content:
    """What a file held for a time. Its bytes are not recorded, only how many were written and read."""

    writer: int | None = None
    """The process that wrote it. None for what the file held before the run."""
    step_id: int | None = None
    written: int = 0
    base: "Content | None" = None
    """The content that it was appended to or written into, unless the file was emptied first."""
    is_folder: bool = False
    is_assumed: bool = False
    """It stands for a file that a rename may have replaced. No event shows that there was one."""
    reads: dict[tuple[int, int | None], Reads] = field(default_factory=dict)
    """By process and step."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Version(EventRef):
    """One change of one path. `before` or `after` is None where the path did not exist."""

    path: str
    kind: str
    """The kind of the event that made the change."""
    before: Content | None
    after: Content | None


class NetChange(NamedTuple):
    """How one path differs at the end of the run from the start."""

    path: str
    effect: Effect
    """`written` is a path that may or may not have existed before."""
    kind: str
    """With its ids and time, the last event that changed the path."""
    event_id: int
    step_id: int | None
    written: int
    process_id: int
    ts: datetime


@dataclass(slots=True, eq=False)
class _Inode:
    """A file or folder in the model. It keeps its identity when it is renamed."""

    content: Content
    origin: str | None = None
    """Its path before the run."""
    children: dict[str, "_Inode | None"] = field(default_factory=dict)
    """Only the names that the run has used."""
    hard_links: tuple[str, ...] = ()
    is_reopened: bool = False
    """It was opened for writing since its content last changed, so the next write starts a new version."""
    is_removed: bool = False
    has_new_mode: bool = False


class FileHistory:
    """Replays the run's file events. `versions` has each path's changes, oldest first."""

    def __init__(
        self, query: RunQuery, *, scope: str = "true", unwanted: str = NOTHING, reads: bool = False
    ) -> None:
        """`scope` is an SQL condition on events, and `unwanted` a regular expression for paths to skip."""
        self.versions: dict[str, list[Version]] = {}
        self._root = _Inode(Content(is_folder=True), "")
        self._originals: dict[str, _Inode | None] = {"": self._root}
        self._folders: dict[str, _Inode] = {}
        for row in queries.file_events(query, scope, unwanted, reads=reads):
            self._event: _EventFields = row[:4]
            self._replay(*row[4:])

    def net_changes(self) -> Iterator[NetChange]:
        """The net change of each path that has one."""
        displaced = (path for path, it in self._originals.items() if it and path not in self.versions)
        for path in [*self.versions, *displaced]:
            if (last := self._last_version(path)) and (effect := self._effect(path, last)):
                written = last.after.written if last.after else 0
                yield NetChange(
                    path, effect, last.kind, last.event_id, last.step_id, written, last.process_id, last.ts
                )

    def as_parameter(self) -> str:
        """The net changes as the value of `$changes` in the subquery `NET_CHANGES`."""
        return msgspec.json.Encoder().encode_lines(self.net_changes())[:-1].decode()

    def _replay(
        self, op: str, path: str | None, new_path: str | None, is_folder: bool, size: int, detail: str | None
    ) -> None:
        if path is None or _UNNAMED_FILE.search(path):
            if new_path:
                self._set_path(op, new_path, self._new_inode(), exists=False if op == "link" else None)
        elif op in ("create", "mkdir", "symlink"):
            self._set_path(op, path, self._new_inode(is_folder=op == "mkdir"), exists=False)
        elif op in ("delete", "rmdir"):
            self._require(path).content.is_folder = is_folder
            self._set_path(op, path, None, exists=True)
        elif op == "rename":
            self._rename(path, new_path, detail)
        elif op == "link":
            self._link(path, new_path)
        elif op in ("open", "open_to_write", "found") or (op == "truncate" and not detail):
            self._access(op, path, self._require(path), size, detail)
        # An open file can still be used after it was deleted.
        elif inode := self._discover(path, exists=True):
            self._access(op, path, inode, size, detail)

    def _access(self, op: str, path: str, inode: _Inode, size: int, detail: str | None) -> None:
        """Replay an event that uses a file and leaves its name alone."""
        content, (_, _, process_id, step_id) = inode.content, self._event
        if op in ("open", "open_to_write", "read"):
            reads = content.reads.setdefault((process_id, step_id), Reads())
            if op == "read":
                reads.bytes += size
            else:
                reads.opens += size
            inode.is_reopened |= op == "open_to_write"
        elif op == "truncate":
            length = int(detail.split()[1]) if detail else 0
            self._set_content(op, path, inode, Content(process_id, step_id, length))
        elif op in ("write", "map_write"):
            if inode.is_reopened or content.writer is None or content.step_id != step_id:
                self._set_content(op, path, inode, Content(process_id, step_id, base=content))
            inode.content.writer = process_id
            inode.content.written += size
        elif op in ("chmod", "chown"):
            inode.has_new_mode = True
            self._set_content(op, path, inode, content)

    def _set_content(self, op: str, path: str, inode: _Inode, content: Content) -> None:
        """Give the inode new content, and add a version for each of its hard links."""
        aliases = (it for it in inode.hard_links if it != path and self._lookup(it) is inode)
        for name in (path, *aliases):
            self._add_version(op, name, inode.content, content)
        if content is not inode.content:
            inode.content, inode.is_reopened = content, False

    def _rename(self, path: str, new_path: str | None, detail: str | None) -> None:
        inode = self._require(path)
        if new_path and self._lookup(new_path) is inode:
            return
        other = self._require(new_path) if new_path and detail == "exchange" else None
        self._set_path("rename", path, other, exists=True)
        if new_path:
            self._set_path("rename", new_path, inode, exists=False if detail == "noreplace" else None)
            inode.hard_links += (new_path,) if inode.hard_links else ()
        inode.is_removed = False
        if other:
            other.is_removed = False

    def _link(self, path: str, new_path: str | None) -> None:
        inode = self._require(path)
        if new_path:
            inode.hard_links = (*(inode.hard_links or (path,)), new_path)
            self._set_path("link", new_path, inode, exists=False)

    def _set_path(self, op: str, path: str, inode: _Inode | None, *, exists: bool | None) -> None:
        """Make `path` name `inode`, or nothing. `exists` is as for `_discover`."""
        old = self._discover(path, exists=exists)
        folder, _, name = path.rpartition("/")
        self._folder(folder).children[name] = inode
        if old:
            old.is_removed = True
            if old.content.is_folder:
                self._folders.clear()
        self._add_versions(op, path, old, inode)

    def _add_versions(self, op: str, path: str, old: _Inode | None, new: _Inode | None) -> None:
        """Add a version for the path and, since moving a folder moves its files, for each path under it."""
        pending = [(path, old, new)]
        while pending:
            path, old, new = pending.pop()
            self._add_version(op, path, old.content if old else None, new.content if new else None)
            had, has = old.children if old else {}, new.children if new else {}
            for name in had | has:
                if had.get(name) or has.get(name):
                    pending.append((f"{path}/{name}", had.get(name), has.get(name)))

    def _add_version(self, kind: str, path: str, before: Content | None, after: Content | None) -> None:
        event_id, ts, process_id, step_id = self._event
        version = Version(
            event_id=event_id, ts=ts, process_id=process_id, step_id=step_id,
            path=path, kind=kind, before=before, after=after,
        )  # fmt: skip
        self.versions.setdefault(path, []).append(version)

    def _new_inode(self, *, is_folder: bool = False) -> _Inode:
        return _Inode(Content(*self._event[2:], is_folder=is_folder))

    def _discover(self, path: str, *, exists: bool | None) -> _Inode | None:
        """The inode at `path`. On the path's first use, also record what was there before the run.

        `exists` is whether the event shows that the path was in use, or None if it does not show that.
        """
        parent, _, name = path.rpartition("/")
        folder = self._folder(parent)
        if name not in folder.children and folder.origin is not None:
            origin = f"{folder.origin}/{name}"
            inode = None if exists is False else _Inode(Content(is_assumed=exists is None), origin)
            folder.children[name] = self._originals[origin] = inode
        return folder.children.get(name)

    def _require(self, path: str) -> _Inode:
        """The inode at a path that must exist. If the model has none, an untraced process made the file."""
        if inode := self._discover(path, exists=True):
            return inode
        folder, _, name = path.rpartition("/")
        inode = self._folder(folder).children[name] = _Inode(Content(), path)
        return inode

    def _folder(self, path: str) -> _Inode:
        """The inode of a folder that must exist, as must those above it."""
        missing = []
        while path and path not in self._folders:
            missing.append(path)
            path = path.rpartition("/")[0]
        folder = self._folders[path] if path else self._root
        for path in reversed(missing):
            folder = self._folders[path] = self._require(path)
            folder.content.is_folder = True
        return folder

    def _lookup(self, path: str) -> _Inode | None:
        """The inode that the model has at `path`. Unlike `_discover`, this changes nothing."""
        inode: _Inode | None = self._root
        for name in path.split("/")[1:]:
            inode = inode.children.get(name) if inode else None
        return inode

    def _last_version(self, path: str) -> Version | None:
        """The path's last version, or its folder's if the file was first used after the folder moved."""
        if path in self.versions:
            return self.versions[path][-1]
        if self._lookup(path) is self._originals[path]:
            return None
        while path and path not in self.versions:
            path = path.rpartition("/")[0]
        return self.versions[path][-1] if path else None

    def _effect(self, path: str, last: Version) -> Effect | None:
        old, new, existed = self._originals.get(path), self._lookup(path), self._existed(path)
        if new is None:
            # If a rename may have replaced a file here, only a later delete counts as deleting that file.
            return "deleted" if existed or (old and last.kind == "delete") else "temporary"
        if new is old:
            return "modified" if new.content.writer else "permissions" if new.has_new_mode else None
        if new.content.is_folder and new.origin is None and old and old.content.is_folder and old.is_removed:
            return None
        if existed is False and any(
            it.kind == "mkdir" and it.after is new.content for it in self.versions.get(path, ())
        ):
            return "new folder"
        return "modified" if existed else "written" if existed is None else "created"

    def _existed(self, path: str) -> bool | None:
        """Whether the path was there before the run. None if no event shows it."""
        nearest = path
        while nearest not in self._originals:
            nearest = nearest.rpartition("/")[0]
        inode = self._originals[nearest]
        if inode is None:
            return False
        if nearest == path:
            return None if inode.content.is_assumed else True
        # Only an empty folder can be removed, so the run had used every name in it.
        return False if inode.is_removed else None
