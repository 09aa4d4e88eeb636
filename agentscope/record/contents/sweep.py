"""Searching the workspace for the files that no event names."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress

from agentscope.record.contents.activity import Access
from agentscope.record.contents.disk import is_within
from agentscope.record.contents.scope import KEPT, Scope
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.versions import Draft


def changed_paths(snapshot: Snapshot, scope: Scope, latest: Mapping[bytes, Draft]) -> list[bytes]:
    """Return the kept paths that may differ from their latest version, or from the snapshot."""
    unseen, changed = {*snapshot.paths, *latest}, []

    def check(path: bytes, status: os.stat_result | None) -> None:
        if path in latest:
            file = latest[path].file
            is_same = file.is_unchanged(status) if status else not file.exists
        else:
            is_same = status is not None and path in unseen and snapshot.is_unchanged(path, status)
        if not is_same and scope.place(path) in KEPT:
            changed.append(path)

    for path, status in _walk(snapshot, snapshot.workspace):
        check(path, status)
        unseen.discard(path)
    for path in filter(scope.keeps, unseen):
        check(path, snapshot.disk.status(path))
    return changed


def moved_files(snapshot: Snapshot, scope: Scope, rename: Access) -> Iterator[bytes]:
    """Yield the files that are where a rename has put a file or a folder."""
    path = rename.second
    if not scope.place(path):
        return
    if snapshot.disk.status(path):
        yield path
    elif is_within(path, snapshot.workspace) and not snapshot.ignores.matches(path, is_folder=True):
        yield from (found for found, status in _walk(snapshot, path) if status.st_ctime_ns <= rename.ts)


def _walk(snapshot: Snapshot, top: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """Yield the files and links under a folder, except in folders that are ignored or were not listed."""
    folders = deque([top])
    while folders:
        folder, found = folders.popleft(), []
        if folder in snapshot.unlisted:
            continue
        with suppress(OSError):
            for path, entry in snapshot.disk.entries(folder):
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    found.append(path)
                elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    with suppress(OSError):
                        yield path, entry.stat(follow_symlinks=False)
        folders += (
            it for it in found if snapshot.paths_under(it) or not snapshot.ignores.matches(it, is_folder=True)
        )
