"""Reading a container's own files from its volumes, and the layers of its overlay file system.

The layers outlast the container's processes, and the image's still hold each file as it was before.
"""

import contextlib
import os
import posixpath
import stat
import subprocess
from collections.abc import Mapping
from functools import cache, lru_cache

from agentscope.record.engine_api import open_through_collector


class Image:
    """An image's layers, the uppermost first. They do not change, so each folder is looked up once."""

    def __init__(self, layers: tuple[str, ...]) -> None:
        self._layers = layers
        self._was_whole = bool(layers) and all(map(os.path.isdir, layers))
        self._folders = {"": list(layers)}

    @property
    def exists(self) -> bool:
        """Whether `find` can be trusted. An engine removes the uppermost layer first."""
        return self._was_whole and os.path.isdir(self._layers[0])

    def find(self, path: str) -> str | None:
        """Where the recorder can read this path. None if the image has no such file."""
        folder, _, name = path.rpartition("/")
        return next(iter(_find(self._parts_of(folder), name)[0]), None)

    def _parts_of(self, folder: str) -> list[str]:
        unknown = []
        while folder not in self._folders:
            folder, _, name = folder.rpartition("/")
            unknown.append(name)
        found = self._folders[folder]
        for name in reversed(unknown):
            folder, found = f"{folder}/{name}", _find(found, name)[1]
            self._folders[folder] = found
        return found


_shared_image = lru_cache(64)(Image)


class Layers:
    def __init__(self, folders: list[str], volumes: Mapping[str, str] | None = None) -> None:
        """`folders` has the writable layer first. `volumes` has each one's folder, by its path inside."""
        self.volumes = {inside: _reach(folder) for inside, folder in (volumes or {}).items()}
        self._folders = [*map(_reach, folders)]
        self.writable = next(iter(self._folders), None)
        # Docker's own layer, which only has mount points, goes with the container.
        self.image = _shared_image(tuple(_reach(it) for it in folders[1:] if "-init/" not in it))

    @property
    def is_removed(self) -> bool:
        try:
            return self.writable is not None and os.stat(self.writable).st_nlink == 0
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def current(self, path: str) -> str | None:
        """Where the recorder can read this path as it is now. None if there is no such file."""
        return next(iter(self.copies(path)), None)

    def copies(self, path: str) -> list[str]:
        """The same in every layer that has it, the uppermost first. A folder holds what all of them do."""
        volume = max((it for it in self.volumes if f"{path}/".startswith(f"{it}/")), key=len, default="")
        found = folders = [self.volumes[volume]] if volume else self._folders
        for name in filter(None, path.removeprefix(volume).split("/")):
            found, folders = _find(folders, name)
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
