"""Reading a container's own files from the layers of its overlay file system.

The layers outlast the container's processes, and the image's still hold each file as it was before.
"""

import contextlib
import os
import posixpath
import stat
import subprocess
from functools import cache

from agentscope.record.engine_api import open_through_collector


class Layers:
    def __init__(self, folders: list[str]) -> None:
        """`folders` has the writable layer first."""
        self._names, self._folders = folders, [*map(_reach, folders)]
        self.writable = next(iter(self._folders), None)
        # Docker's own layer, which only has mount points, goes with the container.
        self._image = [
            it for it, name in zip(self._folders[1:], folders[1:], strict=True) if "-init/" not in name
        ]
        self._image_folders = {"": self._folders[1:]}

    @property
    def is_removed(self) -> bool:
        try:
            return self.writable is not None and os.stat(self.writable).st_nlink == 0
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    @property
    def has_image(self) -> bool:
        """Whether `original` can be trusted. A missing layer would leave an older file, or none."""
        return bool(self._image) and all(map(os.path.isdir, self._image))

    def current(self, path: str) -> str | None:
        """Where the recorder can read this path as it is now. None if there is no such file."""
        return next(iter(self.copies(path)), None)

    def copies(self, path: str) -> list[str]:
        """The same in every layer that has it, the uppermost first. A folder holds what all of them do."""
        found = folders = self._folders
        for name in filter(None, path.split("/")):
            found, folders = _find(folders, name)
        return found

    def original(self, path: str) -> str | None:
        """The same for the path as the image has it."""
        folder, _, name = path.rpartition("/")
        return next(iter(_find(self._in_image(folder), name)[0]), None)

    def _in_image(self, folder: str) -> list[str]:
        """The layers' folders that make up this one. An image does not change, so they are looked up once."""
        unknown = []
        while folder not in self._image_folders:
            folder, _, name = folder.rpartition("/")
            unknown.append(name)
        found = self._image_folders[folder]
        for name in reversed(unknown):
            folder, found = f"{folder}/{name}", _find(found, name)[1]
            self._image_folders[folder] = found
        return found

    def changed_since(self, folder: str) -> int:
        """When something under this folder first differed from the image, or 0 if that is not known."""
        # The writable layer gets the folder at that moment. Python has no call for a time of birth.
        with contextlib.suppress(OSError, ValueError):
            done = subprocess.run(
                ["stat", "-c", "%.9W", f"{self.writable}{folder}"], capture_output=True, env={}
            )
            return int(done.stdout.replace(b".", b""))
        return 0

    def repository_around(self, folder: str) -> str | None:
        while folder.strip("/") and not self.current(f"{folder}/.git"):
            folder = posixpath.dirname(folder)
        return folder if folder.strip("/") else None


@cache
def _reach(folder: str) -> str:
    """Return a path by which the recorder can read a layer. Containers share their image's."""
    try:
        os.stat(folder)
    except PermissionError:
        with contextlib.suppress(OSError):
            return f"/proc/{os.getpid()}/fd/{open_through_collector(folder)}"
    except OSError:  # the container is gone already, and its image's layers are still of use
        pass
    return folder


def _find(folders: list[str], name: str) -> tuple[list[str], list[str]]:
    """Return what shows of `name` in one folder's layers, and which of those are folders to go on in.

    A path is looked up name by name, so that no link inside the container leads out of it.
    """
    found: list[str] = []
    below: list[str] = []
    for candidate in (f"{folder}/{name}" for folder in folders if name != ".."):
        try:
            status = os.lstat(candidate)
        except OSError:
            continue
        # A device numbered 0 marks a deleted file.
        if not (stat.S_ISCHR(status.st_mode) and status.st_rdev == 0):
            found.append(candidate)
        if not stat.S_ISDIR(status.st_mode):
            break
        below.append(candidate)
        if _hides_lower_layers(candidate):
            break
    return found, below


def _hides_lower_layers(folder: str) -> bool:
    try:
        return any(name.endswith(".overlay.opaque") for name in os.listxattr(folder))
    except OSError:
        return False
