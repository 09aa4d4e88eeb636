"""Where a run worked, by its steps."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from agentscope.model.step import Step

# It stands in where the log names no folder.
_UNNAMED = "/workspace"
_HOME = r"(?:/\w)?/(?:home|Users)/[^/]+|/root(?=/|$)"
_SCRATCH = ("/tmp/", "/dev/", "/etc/", "/usr/", "/var/", "/proc/")


def workspace_of(steps: Sequence[Step]) -> str:
    """The folder that the log states or shows, or else that the commands enter most or the edits are in."""
    if stated := next(filter(None, chain((it.cwd for it in steps), map(_folder_shown, steps))), None):
        return posixpath.normpath(posixpath.join(_UNNAMED, portable(stated)))
    entered = Counter(
        found[1] for it in steps if (found := re.match(r"cd (/[\w./-]+) *&&", it.command or ""))
    )
    if entered:
        return posixpath.normpath(entered.most_common(1)[0][0])
    paths = [path for it in steps if it.action == "write" for path in it.paths if path.startswith("/")]
    folders = [posixpath.dirname(it) for it in [it for it in paths if not it.startswith(_SCRATCH)] or paths]
    shared = posixpath.commonpath(folders) if folders else "/"
    return re.sub(r"/(?:src|lib|tests?)(?:/.*)?$", "", shared).rstrip("/") or _UNNAMED


def portable(path: str) -> str:
    """The path in one spelling. macOS has two for temporary folders, and Git Bash has `/c` for `C:`."""
    if re.match(r"[A-Za-z]:[\\/]", path):
        return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
    return re.sub(r"^/private(?=/(?:tmp|var)\b)", "", path)


def home_of(workspace: str | None) -> str | None:
    found = re.match(_HOME, workspace or "")
    return found[0] if found else None


def home_shown(steps: Sequence[Step]) -> str | None:
    """The home that the paths of file tools lie in, for a workspace that is in none."""
    paths = (portable(path) for step in steps for path in step.paths)
    return next(filter(None, map(home_of, paths)), None)


def _folder_shown(step: Step) -> str | None:
    """By `pwd`, or by a file tool that was given a relative path and answers with the whole."""
    result = (step.result or "")[:2000]
    if re.match(r"pwd\b", step.command or ""):
        found = re.search(r"(?m)^(?:Output: )?(/\S+)$", result)
    elif step.action == "write" and len(step.paths) == 1 and not step.paths[0].startswith("/"):
        found = re.search(rf" (/\S+)/{re.escape(posixpath.normpath(step.paths[0]))}\b", result)
    else:
        return None
    return found[1] if found else None
