"""Where a run worked, by its steps."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from agentscope.model.step import Step

_HOME = r"/(?:home|Users)/[^/]+|/root(?=/|$)"
_SCRATCH = ("/tmp/", "/dev/", "/etc/", "/usr/", "/var/", "/proc/")


def stated_folder(steps: Sequence[Step]) -> str | None:
    """The folder that the agent was started in, if its log says."""
    return next((posixpath.normpath(it.cwd) for it in steps if it.cwd and it.cwd.startswith("/")), None)


def workspace_of(steps: Sequence[Step]) -> str | None:
    """The stated folder, or else the one that the commands enter most, or that holds the changed files."""
    if stated := stated_folder(steps):
        return stated
    entered = Counter(
        found[1] for it in steps if (found := re.match(r"cd (/[\w./-]+) *&&", it.command or ""))
    )
    if entered:
        return posixpath.normpath(entered.most_common(1)[0][0])
    paths = [path for it in steps if it.action == "write" for path in it.paths if path.startswith("/")]
    folders = [posixpath.dirname(it) for it in [it for it in paths if not it.startswith(_SCRATCH)] or paths]
    shared = posixpath.commonpath(folders) if folders else "/"
    return re.sub(r"/(?:src|lib|tests?)(?:/.*)?$", "", shared).rstrip("/") or None


def home_of(workspace: str | None) -> str | None:
    found = re.match(_HOME, workspace or "")
    return found[0] if found else None
