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
_NAMELESS = re.compile(r"/#\d+( \(deleted\))?$")


@dataclass(slots=True)
class Reads:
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
    """A rename replaced it, if there was such a file at all."""
    reads: dict[tuple[int, int | None], Reads] = field(default_factory=dict)
    """By process and step."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Version(EventRef):
    """One change of one path. None stands for no file."""

    path: str
    kind: str
    """The kind of its event."""
    before: Content | None
    after: Content | None


class NetChange(NamedTuple):
    path: str
    effect: Effect
    """`written` is a path that may or may not have existed before."""
    kind: str
    """The kind of the last event that changed it, whose ids follow."""
    event_id: int
    step_id: int | None
    written: int


@dataclass(slots=True, eq=False)
class _Inode:
    content: Content
    origin: str | None = None
    """Its path before the run."""
    children: dict[str, "_Inode | None"] = field(default_factory=dict)
    """Only the names that the run has used."""
    hard_links: tuple[str, ...] = ()
    is_reopened: bool = False
    is_removed: bool = False
    has_new_mode: bool = False


_Moment = tuple[int, datetime, int, int | None]


class FileHistory:
    def __init__(
        self, query: RunQuery, *, scope: str = "true", unwanted: str = NOTHING, reads: bool = False
    ) -> None:
        """`scope` is an SQL condition on events, and `unwanted` a regular expression for paths to skip."""
        self.versions: dict[str, list[Version]] = {}
        self._root = _Inode(Content(is_folder=True), "")
        self._originals: dict[str, _Inode | None] = {"": self._root}
        self._folders: dict[str, _Inode] = {}
        query = query if isinstance(query, RunQuery) else RunQuery(query)  # moved
        for row in queries.file_events(query, scope, unwanted, reads=reads):
            self._moment: _Moment = row[:4]
            self._replay(*row[4:])

    def net_changes(self) -> Iterator[NetChange]:
        """How each path differs at the end from the start."""
        displaced = (path for path, it in self._originals.items() if it and path not in self.versions)
        for path in [*self.versions, *displaced]:
            if (last := self._last_version(path)) and (effect := self._effect(path, last)):
                written = last.after.written if last.after else 0
                yield NetChange(path, effect, last.kind, last.event_id, last.step_id, written)

    def as_parameter(self) -> str:
        return msgspec.json.Encoder().encode_lines(self.net_changes())[:-1].decode()

    def _replay(
        self, act: str, path: str | None, new_path: str | None, is_folder: bool, size: int, detail: str | None
    ) -> None:
        if path is None or _NAMELESS.search(path):
            if new_path:
                self._put(act, new_path, self._new(), found=False if act == "link" else None)
        elif act in ("create", "mkdir", "symlink"):
            self._put(act, path, self._new(is_folder=act == "mkdir"), found=False)
        elif act in ("delete", "rmdir"):
            self._existing(path).content.is_folder = is_folder
            self._put(act, path, None, found=True)
        elif act == "rename":
            self._rename(path, new_path, detail)
        elif act == "link":
            self._link(path, new_path)
        elif act in ("open", "open_to_write", "found") or (act == "truncate" and not detail):
            self._use(act, path, self._existing(path), size, detail)
        # An open file can still be used after it was deleted.
        elif inode := self._find(path, found=True):
            self._use(act, path, inode, size, detail)

    def _use(self, act: str, path: str, inode: _Inode, size: int, detail: str | None) -> None:
        content, (_, _, process_id, step_id) = inode.content, self._moment
        if act in ("open", "open_to_write", "read"):
            reads = content.reads.setdefault((process_id, step_id), Reads())
            if act == "read":
                reads.bytes += size
            else:
                reads.opens += size
            inode.is_reopened |= act == "open_to_write"
        elif act == "truncate":
            length = int(detail.split()[1]) if detail else 0
            self._rewrite(act, path, inode, Content(process_id, step_id, length))
        elif act in ("write", "map_write"):
            if inode.is_reopened or content.writer is None or content.step_id != step_id:
                self._rewrite(act, path, inode, Content(process_id, step_id, base=content))
            inode.content.writer = process_id
            inode.content.written += size
        elif act in ("chmod", "chown"):
            inode.has_new_mode = True
            self._rewrite(act, path, inode, content)

    def _rewrite(self, act: str, path: str, inode: _Inode, content: Content) -> None:
        aliases = (it for it in inode.hard_links if it != path and self._look(it) is inode)
        for name in (path, *aliases):
            self._log(act, name, inode.content, content)
        if content is not inode.content:
            inode.content, inode.is_reopened = content, False

    def _rename(self, path: str, new_path: str | None, detail: str | None) -> None:
        inode = self._existing(path)
        if new_path and self._look(new_path) is inode:
            return
        other = self._existing(new_path) if new_path and detail == "exchange" else None
        self._put("rename", path, other, found=True)
        if new_path:
            self._put("rename", new_path, inode, found=False if detail == "noreplace" else None)
            inode.hard_links += (new_path,) if inode.hard_links else ()
        inode.is_removed = False
        if other:
            other.is_removed = False

    def _link(self, path: str, new_path: str | None) -> None:
        inode = self._existing(path)
        if new_path:
            inode.hard_links = (*(inode.hard_links or (path,)), new_path)
            self._put("link", new_path, inode, found=False)

    def _put(self, act: str, path: str, inode: _Inode | None, *, found: bool | None) -> None:
        old = self._find(path, found=found)
        folder, _, name = path.rpartition("/")
        self._folder(folder).children[name] = inode
        if old:
            old.is_removed = True
            if old.content.is_folder:
                self._folders.clear()
        self._log_tree(act, path, old, inode)

    def _log_tree(self, act: str, path: str, old: _Inode | None, new: _Inode | None) -> None:
        """Moving a folder changes every path in it."""
        pending = [(path, old, new)]
        while pending:
            path, old, new = pending.pop()
            self._log(act, path, old.content if old else None, new.content if new else None)
            had, has = old.children if old else {}, new.children if new else {}
            for name in had | has:
                if had.get(name) or has.get(name):
                    pending.append((f"{path}/{name}", had.get(name), has.get(name)))

    def _log(self, kind: str, path: str, before: Content | None, after: Content | None) -> None:
        event_id, ts, process_id, step_id = self._moment
        version = Version(
            event_id=event_id, ts=ts, process_id=process_id, step_id=step_id,
            path=path, kind=kind, before=before, after=after,
        )  # fmt: skip
        self.versions.setdefault(path, []).append(version)

    def _new(self, *, is_folder: bool = False) -> _Inode:
        return _Inode(Content(*self._moment[2:], is_folder=is_folder))

    def _find(self, path: str, *, found: bool | None) -> _Inode | None:
        """What is at `path`. `found` is whether the event shows that anything is, if it shows that."""
        parent, _, name = path.rpartition("/")
        folder = self._folder(parent)
        if name not in folder.children and folder.origin is not None:
            origin = f"{folder.origin}/{name}"
            inode = None if found is False else _Inode(Content(is_assumed=found is None), origin)
            folder.children[name] = self._originals[origin] = inode
        return folder.children.get(name)

    def _existing(self, path: str) -> _Inode:
        """Where the model has no file although an event shows one, it was made outside the run."""
        if inode := self._find(path, found=True):
            return inode
        folder, _, name = path.rpartition("/")
        inode = self._folder(folder).children[name] = _Inode(Content(), path)
        return inode

    def _folder(self, path: str) -> _Inode:
        missing = []
        while path and path not in self._folders:
            missing.append(path)
            path = path.rpartition("/")[0]
        folder = self._folders[path] if path else self._root
        for path in reversed(missing):
            folder = self._folders[path] = self._existing(path)
            folder.content.is_folder = True
        return folder

    def _look(self, path: str) -> _Inode | None:
        """Like `_find`, but learns nothing."""
        inode: _Inode | None = self._root
        for name in path.split("/")[1:]:
            inode = inode.children.get(name) if inode else None
        return inode

    def _last_version(self, path: str) -> Version | None:
        """A file that was first used after its folder had moved has only the folder's."""
        if path in self.versions:
            return self.versions[path][-1]
        if self._look(path) is self._originals[path]:
            return None
        while path and path not in self.versions:
            path = path.rpartition("/")[0]
        return self.versions[path][-1] if path else None

    def _effect(self, path: str, last: Version) -> Effect | None:
        old, new, existed = self._originals.get(path), self._look(path), self._existed(path)
        if new is None:
            # A name that a rename may have taken over is listed if it was deleted, and not if it moved on.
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


# moved: everything below
from typing import Any  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.query.facts.queries import NET_CHANGES as NET_CHANGES  # moved  # noqa  # isort: skip  # fmt: skip
