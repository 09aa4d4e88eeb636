"""A container that the run created or ran something in. This is a row of the `containers` view."""

import posixpath
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from agentscope.model.run import Process


@dataclass(frozen=True, slots=True)
class Mount:
    type: Literal["bind", "volume", "tmpfs"]
    source: str
    """The host's path for a bind mount, and the name of a volume."""
    destination: str
    writable: bool


@dataclass(slots=True, kw_only=True)
class Container:
    container_id: str
    image: str | None = None
    name: str | None = None
    mounts: list[Mount] = field(default_factory=list)
    privileges: list[str] = field(default_factory=list)
    """What it has beyond an ordinary container, spelled as `docker run`'s flags: `privileged`, `pid=host`."""
    workspace: str | None = None
    """The repository or working directory in its own file system."""
    created_at: datetime | None = None
    """None, like `process_id` and `step_id`, for a container that the run did not create."""
    process_id: int | None = None
    step_id: int | None = None


def mount_around(mounts: list[Mount], path: str) -> Mount | None:
    around = (mount for mount in mounts if f"{path}/".startswith(mount.destination.rstrip("/") + "/"))
    return max(around, key=lambda mount: len(mount.destination), default=None)


def host_path(mounts: list[Mount], path: str) -> str | None:
    """Where a path inside a container lies on the host. None for the container's own files and volumes."""
    mount = mount_around(mounts, path)
    if not mount or mount.type != "bind":
        return None
    return mount.source.rstrip("/") + path[len(mount.destination.rstrip("/")) :] or "/"


def as_on_host(process: Process, mounts: list[Mount]) -> Process:
    """The process with the host's paths for its folder and its program, where bind mounts hold them."""

    def program(path: str) -> str:
        """A file that is mounted under another name is known by that name."""
        outside = host_path(mounts, posixpath.normpath(path))
        return outside if outside and posixpath.basename(outside) == posixpath.basename(path) else path

    cwd, script = host_path(mounts, process.cwd) or process.cwd, process.script and program(process.script)
    return replace(process, cwd=cwd, exe=program(process.exe), script=script)
