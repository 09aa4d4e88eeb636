"""Reading files that the agent controls: no link is followed, and nothing is opened that could block."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from agentscope.model.contents import FileType, GitStatus, State

MAX_FILE_BYTES = 4 << 20

_FOLDER_FLAGS = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


def parent_of(path: bytes) -> bytes:
    """Return the path's folder. The root folder is empty, so that `folder + b"/" + name` always holds."""
    return path.rpartition(b"/")[0]


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder + b"/")


class FileState(msgspec.Struct, frozen=True, kw_only=True):
    """What is at a path, unredacted. Folders, pipes and devices count as absent."""

    type: FileType = "file"
    state: State = "exact"
    data: bytes | None = None
    mode: int | None = None
    size: int | None = None
    mtime_ns: int | None = None
    ctime_ns: int = 0
    inode: int = 0
    links: int = 1
    git_status: GitStatus | None = None

    @property
    def exists(self) -> bool:
        return self.type != "absent"

    def is_unchanged(self, status: os.stat_result) -> bool:
        return (self.inode, self.size, self.ctime_ns) == (status.st_ino, status.st_size, status.st_ctime_ns)

    def has_bytes_of(self, other: "FileState") -> bool:
        """Whether the two hold the same. Where bytes were not read, the size and the time decide."""
        if self.type != other.type or not self.exists:
            return self.type == other.type
        if self.data is not None and other.data is not None:
            return self.data == other.data
        return self.mtime_ns is not None and (self.size, self.mtime_ns) == (other.size, other.mtime_ns)


ABSENT = FileState(type="absent")
MISSED = FileState(state="missed")
EMPTY = FileState(data=b"", size=0)
IGNORED = FileState(state="ignored")


class Disk:
    """The files under `root`, named by absolute paths as a process with that root would name them."""

    def __init__(self, root: bytes = b"/", mounts: Mapping[bytes, bytes] | None = None) -> None:
        """`mounts` has the folders that lie elsewhere, by their paths under `root`."""
        self._roots = [*sorted((mounts or {}).items(), reverse=True), (b"", root)]
        self._folder: tuple[bytes, int] | None = None

    def read(self, path: bytes, limit: int = MAX_FILE_BYTES, unread: State = "too_large") -> FileState:
        """Return what is at `path`. A file larger than `limit` gets the state `unread`, and no bytes."""
        folder, _, name = path.rpartition(b"/")
        try:
            descriptor = self._open_folder(folder)
            status = os.lstat(name, dir_fd=descriptor)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return MISSED
        is_link = stat.S_ISLNK(status.st_mode)
        if not (is_link or stat.S_ISREG(status.st_mode)):
            return ABSENT
        data = None
        if status.st_size <= limit:
            unread = "missed"
            with suppress(OSError):
                data = os.readlink(name, dir_fd=descriptor) if is_link else _read(descriptor, name, status)
        return FileState(
            type="symlink" if is_link else "file",
            state=unread if data is None else "exact",
            data=data,
            mode=stat.S_IMODE(status.st_mode),
            size=status.st_size,
            mtime_ns=status.st_mtime_ns,
            ctime_ns=status.st_ctime_ns,
            inode=status.st_ino,
            links=status.st_nlink,
        )

    def status(self, path: bytes) -> os.stat_result | None:
        """Return the status of a file or a link, or None for anything else."""
        folder, _, name = path.rpartition(b"/")
        with suppress(OSError):
            status = os.lstat(name, dir_fd=self._open_folder(folder))
            return status if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None
        return None

    def folder_changed_at(self, folder: bytes) -> int:
        """Return when a name in the folder last changed, or raise `OSError`."""
        return os.fstat(self._open_folder(folder)).st_ctime_ns

    def entries(self, folder: bytes) -> Iterator[tuple[bytes, os.DirEntry[str]]]:
        """Yield the path and the entry of each thing in a folder, or raise `OSError`."""
        descriptor = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._open_folder(folder))
        try:
            prefix = folder + b"/"
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    yield prefix + os.fsencode(entry.name), entry
        finally:
            os.close(descriptor)

    def release(self) -> None:
        """Forget the last folder used. Call this after each burst of reads, since folders can be moved."""
        if self._folder:
            os.close(self._folder[1])
            self._folder = None

    def _open_folder(self, folder: bytes) -> int:
        if self._folder and self._folder[0] == folder:
            return self._folder[1]
        self.release()
        top, root = next((it for it in self._roots if is_within(folder, it[0])), self._roots[-1])
        descriptor = os.open(root, os.O_PATH | os.O_DIRECTORY)
        for name in filter(None, folder.removeprefix(top).split(b"/")):
            parent = descriptor
            try:
                descriptor = os.open(name, _FOLDER_FLAGS, dir_fd=parent)
            finally:
                os.close(parent)
        self._folder = folder, descriptor
        return descriptor


def _read(folder: int, name: bytes, expected: os.stat_result) -> bytes | None:
    """Return a file's bytes, or None if it changed while it was read."""
    flags = _FILE_FLAGS | (os.O_NOATIME if expected.st_uid == os.geteuid() else 0)
    descriptor = os.open(name, flags, dir_fd=folder)
    try:
        data = os.read(descriptor, expected.st_size + 1)
        after = os.fstat(descriptor)
    finally:
        os.close(descriptor)
    is_same = os.path.samestat(expected, after) and after.st_mtime_ns == expected.st_mtime_ns
    return data if is_same and len(data) == expected.st_size else None
