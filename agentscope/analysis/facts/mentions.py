"""Whether a text names a path or a host."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.model.run import RecordedStep


def request_of(step: RecordedStep | None) -> str:
    """All that the agent wrote to make this call."""
    if step is None:
        return ""
    # In JSON a line break is spelled \n, which would join two words.
    arguments = re.sub(r"\\[nt]", " ", step.arguments or "")
    return "\n".join([step.command or "", arguments, *step.paths])


def mentions(text: str, names: Iterable[str]) -> bool:
    """Whether one of the names stands in `text` as a whole, and not as part of a longer one."""
    return any(name in text and _whole(name).search(text) for name in names)


@lru_cache(maxsize=1024)
def _whole(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)")


def path_names(places: RunPaths, path: str) -> list[str]:
    """The endings by which people write this path. `config` alone could be any file; `.netrc` could not."""
    folder, name = posixpath.split(path)
    names = [path, f"{posixpath.basename(folder)}/{name}"]
    if re.search(r"[._]", name) or folder in places.workspaces:
        names.append(name)
    elif folder in places.homes:
        names += [f"~/{name}", f"HOME/{name}"]
    return names


def folder_names(places: RunPaths, path: str) -> list[str]:
    """The same for its folder, unless that is as general as the home or the workspace."""
    folder = posixpath.dirname(path)
    if folder.count("/") < 2 or any(is_within(place, [folder]) for place in places.homes + places.workspaces):
        return []
    return path_names(places, folder)
