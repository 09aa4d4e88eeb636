"""Reading and writing under one folder, never through a symbolic link and never in `.git`."""

import errno
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentscope.model.contents import Version

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def is_safe_name(name: str) -> bool:
    """Whether a relative path stays in its folder and out of git's files, on any file system."""
    return "\0" not in name and all(part.lower() not in ("", ".", "..", ".git") for part in name.split("/"))


class Workspace:
    """Names are relative. Each operation walks down by descriptor, so that a link cannot divert it."""

    def __init__(self, root: str) -> None:
        self.root = root

    def status(self, name: str) -> os.stat_result | None:
        """None if nothing is there, or if the way to it is not made of real folders."""
        try:
            with self._parent(name) as (folder, base):
                return os.lstat(base, dir_fd=folder)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def holds(self, name: str, version: Version) -> bool:
        """Whether the file is that version. One that was not kept exactly is compared by size and time."""
        status = self.status(name)
        if status is None or stat.S_ISDIR(status.st_mode) or not version.exists:
            return not version.exists and (status is None or stat.S_ISDIR(status.st_mode))
        if not (stat.S_ISLNK if version.type == "symlink" else stat.S_ISREG)(status.st_mode):
            return False
        if version.type == "file" and version.mode is not None and (status.st_mode ^ version.mode) & 0o777:
            return False
        if not version.is_exact:
            return (status.st_size, status.st_mtime_ns) == (version.size, version.mtime_ns)
        with self._parent(name) as (folder, base):
            if version.type == "symlink":
                return (
                    hashlib.sha256(os.fsencode(os.readlink(base, dir_fd=folder))).hexdigest() == version.hash
                )
            with open(
                os.open(base, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb"
            ) as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == version.hash

    def write(self, name: str, version: Version, data: bytes) -> None:
        """Replace the file in one rename, which leaves its other hard links alone."""
        with self._parent(name, create=True) as (folder, base):
            draft = f".agentscope-{secrets.token_hex(8)}"
            try:
                if version.type == "symlink":
                    os.symlink(os.fsdecode(data), draft, dir_fd=folder)
                else:
                    with open(
                        os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
                    ) as file:
                        file.write(data)
                        os.fchmod(file.fileno(), (0o644 if version.mode is None else version.mode) & 0o777)
                _take_folders_owner(draft, folder)
                with suppress(FileNotFoundError, NotADirectoryError):
                    os.rmdir(base, dir_fd=folder)
                os.rename(draft, base, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def move(self, source: str, name: str, mode: int | None) -> None:
        """Give a file its old name and permissions, without reading it. `source` may be `name`."""
        with self._parent(source) as (old, old_base), self._parent(name, create=True) as (folder, base):
            os.rename(old_base, base, src_dir_fd=old, dst_dir_fd=folder)
            if mode is not None:
                with open(
                    os.open(base, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb"
                ) as file:
                    os.fchmod(file.fileno(), mode & 0o777)

    def remove(self, name: str) -> None:
        with self._parent(name) as (folder, base):
            os.unlink(base, dir_fd=folder)

    def remove_folder_if_empty(self, name: str) -> None:
        with suppress(OSError), self._parent(name) as (folder, base):
            os.rmdir(base, dir_fd=folder)

    def make_folder(self, name: str) -> None:
        with suppress(OSError), self._parent(f"{name}/any", create=True):
            pass

    @contextmanager
    def _parent(self, name: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        if not is_safe_name(name):
            raise OSError(errno.EINVAL, "it is not a file of the workspace")
        *folders, base = name.split("/")
        current = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for part in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=current)
                        _take_folders_owner(part, current)
                try:
                    inner = os.open(part, _FOLDER_FLAGS, dir_fd=current)
                except NotADirectoryError:
                    raise NotADirectoryError(
                        errno.ENOTDIR, f"{part} is a link or a file, not a folder"
                    ) from None
                os.close(current)
                current = inner
            yield current, base
        finally:
            os.close(current)


def _take_folders_owner(name: str, folder: int) -> None:
    """Under sudo, a restored file must not be left to root."""
    if os.geteuid() == 0:
        owner = os.fstat(folder)
        os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
