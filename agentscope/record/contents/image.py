"""A container's own files as they were before the run.

Those of its image are read when they are needed. Those of a volume can change, and so are copied at once.
"""

import hashlib
import os
import stat
from contextlib import suppress
from functools import cached_property, lru_cache

from msgspec.structs import replace

from agentscope.libgit2 import pygit2
from agentscope.model.contents import GitStatus
from agentscope.record.containers.tracker import FollowedContainer
from agentscope.record.contents.disk import ABSENT, MISSED, Disk, FileState, is_within, parent_of
from agentscope.record.contents.snapshot import Snapshot

_MAX_EARLIER_BYTES = 64 << 20
# For a container whose layers are unknown. Only what the tracer copied is then kept.
_NO_LAYER = b"/dev/null"


class ImageSnapshot(Snapshot):
    """`disk` is the container's writable layer and volumes, which have every file that it has changed."""

    def __init__(self, container: FollowedContainer) -> None:
        self._container, self._layers = container, container.layers
        self._volumes = {os.fsencode(inside): os.fsencode(it) for inside, it in self._layers.volumes.items()}
        disk = Disk(os.fsencode(self._layers.writable or _NO_LAYER), self._volumes)
        super().__init__(disk, os.fsencode(container.workspace or "/").rstrip(b"/"), None, {})
        self.container_id, self.taken_at = container.container_id, container.first_used_at
        self._doubtful: set[bytes] = set()
        self._was_whole: dict[bytes, bool] = {}
        """Whether each folder that was found in a volume was listed before the run had changed its names."""
        self._states: dict[bytes, FileState] = {}
        self._keep_earlier_changes()

    def state(self, path: bytes, unknown: FileState = MISSED) -> FileState:
        if path not in self._states:
            if (file := self._original(path)) is None:
                return unknown
            self._states[path] = (
                replace(file, git_status=self._git_status(path, file)) if file.exists else ABSENT
            )
        return self._states[path]

    def covers(self, folder: bytes) -> bool:
        if self._container.is_mounted(os.fsdecode(folder)):
            return self._was_listed(folder) and super().covers(folder)
        return self._layers.image.exists and super().covers(folder)

    def is_tracked(self, path: bytes) -> bool:
        return path in self._blobs

    def is_ignored(self, path: bytes) -> bool:
        return not self.is_tracked(path) and self.ignores.matches(path)

    def _original(self, path: bytes) -> FileState | None:
        name = os.fsdecode(path)
        if path in self._doubtful:
            return None
        if self._container.is_mounted(name):
            return self._files.get(path) or (ABSENT if self._was_listed(parent_of(path)) else None)
        file = self._files.get(path) or _read(self._layers.image.find(name), path)
        return file if self._layers.image.exists else None  # asked last, in case it has gone meanwhile

    def _was_listed(self, folder: bytes) -> bool:
        """Whether the copy of a volume has every file that was in this folder."""
        while folder and folder not in self._was_whole:
            folder = parent_of(folder)
        return self._was_whole.get(folder, False)

    def _git_status(self, path: bytes, file: FileState) -> GitStatus | None:
        if not self._blobs or not is_within(path, self.workspace) or file.data is None:
            return None
        if path not in self._blobs:
            return "untracked"
        blob = hashlib.sha1(b"blob %d\0%s" % (len(file.data), file.data), usedforsecurity=False)
        return "clean" if blob.hexdigest() == self._blobs[path] else "modified"

    @cached_property
    def _blobs(self) -> dict[bytes, str]:
        """The blob of each file in the index of the workspace's repository."""
        name = os.fsdecode(self.workspace) + "/.git/index"
        if self._container.is_in_volume(name):
            return _read_index(self._layers.current(name), self.workspace)
        return _read_image_index(self._layers.image.find(name), self.workspace)

    def _keep_earlier_changes(self) -> None:
        """Copy what the workspace had, beyond the image's files, before the run used the container."""
        tops = {self.workspace, *(it for it in self._volumes if is_within(it, self.workspace))}
        folders = [it for it in tops if self.workspace and not self.ignores.is_generated(it)]
        budget = _MAX_EARLIER_BYTES
        for folder in folders:
            is_in_volume = self._container.is_in_volume(os.fsdecode(folder))
            with suppress(OSError):
                for path, entry in self.disk.entries(folder):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        if is_in_volume:
                            self._was_whole.setdefault(path, False)
                        if not (path in tops or entry.name == ".git" or self.ignores.is_generated(path)):
                            folders.append(path)
                    elif status.st_ctime_ns < self.taken_at:
                        file = self.disk.read(path) if budget > 0 else MISSED
                        self._files[path] = file if file.ctime_ns < self.taken_at else MISSED
                        budget -= len(file.data or b"")
                    elif is_in_volume or self._may_have_held_changes(parent_of(path)):
                        self._doubtful.add(path)
                if is_in_volume:
                    self._was_whole[folder] = self.disk.folder_changed_at(folder) < self.taken_at
        self.release()

    def _may_have_held_changes(self, folder: bytes) -> bool:
        """Whether a file that the run has changed already may have differed from the image's before."""
        is_new = self._container.created_by is not None
        return not is_new and self._layers.changed_since(os.fsdecode(folder)) < self.taken_at


def _read_index(index: str | None, workspace: bytes) -> dict[bytes, str]:
    with suppress(pygit2.GitError, OSError, ValueError):
        entries = pygit2.Index(index) if index and stat.S_ISREG(os.lstat(index).st_mode) else ()
        return {workspace + b"/" + os.fsencode(it.path): str(it.id) for it in entries}
    return {}


_read_image_index = lru_cache(16)(_read_index)


def _read(found: str | None, path: bytes) -> FileState:
    """`found` is a layer's folder followed by `path`."""
    if not found:
        return ABSENT
    disk = Disk(os.fsencode(found).removesuffix(path))
    try:
        return replace(disk.read(path), inode=0, links=1)
    finally:
        disk.release()
