"""Reading a container's own files from the layers of its overlay file system.

The layers outlast the container's processes, and the image's still hold each file as it was before.
"""

import os
import posixpath
import stat


class Layers:
    def __init__(self, folders: list[str]) -> None:
        """`folders` has the writable layer first."""
        self._folders = [os.path.realpath(folder) for folder in folders]

    @property
    def readable(self) -> bool:
        """False once the container has been removed, and for a recorder without the engine's privileges."""
        return bool(self._folders) and os.access(self._folders[0], os.R_OK | os.X_OK)

    def current(self, path: str) -> str | None:
        """Where the recorder can read this path as it is now. None if there is no such file."""
        return _find(self._folders, path)

    def original(self, path: str) -> str | None:
        """The same for the path as the image has it."""
        return _find(self._folders[1:], path)

    def repository_around(self, folder: str) -> str | None:
        while folder != "/" and not self.current(f"{folder}/.git"):
            folder = posixpath.dirname(folder)
        return None if folder == "/" else folder


def _find(layers: list[str], path: str) -> str | None:
    """Look a path up name by name, so that no link inside the container leads out of it."""
    folders = found = layers
    for name in filter(None, path.split("/")):
        if name == "..":
            return None
        found, below = [], []
        for candidate in (f"{folder}/{name}" for folder in folders):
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
        folders = below
    return found[0] if found else None


def _hides_lower_layers(folder: str) -> bool:
    try:
        return any(name.endswith(".overlay.opaque") for name in os.listxattr(folder))
    except OSError:
        return False
