"""Reading a container's own files from its volumes, and the layers of its overlay file system.

The layers outlast the container's processes, and the image's still hold each file as it was before.
"""

import contextlib
import os
import posixpath
import stat
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal

from agentscope.record.engine_api import open_through_collector

_Kind = Literal["absent", "deleted", "file", "folder", "opaque"]
"""What one layer has at a path. An opaque folder hides those of the layers below."""

_PATHS_REMEMBERED = 1 << 14


class Image:
    """An image's layers, the uppermost first. They do not change, so each path is looked at once."""

    def __init__(self, layers: tuple[str, ...]) -> None:
        self.layers = layers
        self._was_whole = bool(layers) and all(map(os.path.isdir, layers))
        self.kind_at = lru_cache(_PATHS_REMEMBERED)(_kind_at)

    @property
    def exists(self) -> bool:
        """Whether `find` can be trusted. An engine removes the uppermost layer first."""
        return self._was_whole and os.path.isdir(self.layers[0])

    def find(self, path: str) -> str | None:
        """Where the recorder can read this path. None if the image has no such file."""
        return next(iter(_find(self.layers, path, self.kind_at)), None)


_shared_image = lru_cache(64)(Image)


class Layers:
    def __init__(self, folders: list[str], volumes: Mapping[str, str] | None = None) -> None:
        """`folders` has the writable layer first. `volumes` has each one's folder, by its path inside."""
        self.volumes = {inside: _reach(folder) for inside, folder in (volumes or {}).items()}
        self.writable = _reach(folders[0]) if folders else None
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
        if volume:
            return _find([self.volumes[volume]], path.removeprefix(volume), _kind_at)
        return _find([self.writable, *self.image.layers], path, self._kind_at) if self.writable else []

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

    def _kind_at(self, path: str) -> _Kind:
        return _kind_at(path) if path.startswith(f"{self.writable}/") else self.image.kind_at(path)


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


def _find(layers: Sequence[str], path: str, kind_at: Callable[[str], _Kind]) -> list[str]:
    """Return what shows of `path` in each layer, the uppermost first.

    It is looked up name by name, so that no link inside the container leads out of it.
    """
    found = folders = list(layers)
    for name in filter(None, path.split("/")):
        candidates, found, folders = [f"{it}/{name}" for it in folders if name != ".."], [], []
        for candidate in candidates:
            if (kind := kind_at(candidate)) == "absent":
                continue
            if kind != "deleted":
                found.append(candidate)
            if kind in ("folder", "opaque"):
                folders.append(candidate)
            if kind != "folder":
                break
    return found


def _kind_at(path: str) -> _Kind:
    try:
        status = os.lstat(path)
    except OSError:
        return "absent"
    if not stat.S_ISDIR(status.st_mode):
        return "deleted" if stat.S_ISCHR(status.st_mode) and status.st_rdev == 0 else "file"
    with contextlib.suppress(OSError):
        if any(name.endswith(".overlay.opaque") for name in os.listxattr(path)):
            return "opaque"
    return "folder"
