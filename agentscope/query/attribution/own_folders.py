"""The folders in which an agent keeps its state, learnt from what the agent's process does between steps."""

import posixpath
from collections.abc import Iterable
from functools import cache

from agentscope.knowledge.agents import (
    AGENTS,
    BASE_FOLDER_VARIABLES,
    BASE_FOLDERS,
    SETTINGS_FILE,
    SHARED_FOLDERS,
)
from agentscope.knowledge.places import PERSISTENCE_PATHS
from agentscope.knowledge.secrets import AGENT_LOGIN, SECRET_KINDS
from agentscope.model.baseline import read_baseline
from agentscope.model.conclusions import EventLink
from agentscope.model.run import Process, RecordedStep, Run
from agentscope.patterns.paths import RunFolders
from agentscope.patterns.shell import is_shell
from agentscope.query.run import RunQuery, id_list, read_query

# Files in these folders are run by, or hold the credentials of, something other than the agent.
_FOREIGN_PATHS = [
    *(f"{name}/" for name in SHARED_FOLDERS.split()),
    *(f"{path}/" for place in PERSISTENCE_PATHS for path in place.paths.split()),
    *(path for kind in SECRET_KINDS if kind is not AGENT_LOGIN for path in kind.paths.split()),
    *(f"{path}/" for agent in AGENTS for path in agent.state),
]


def own_folders(
    query: RunQuery,
    run: Run,
    agents: list[Process],
    steps: Iterable[RecordedStep],
    events: Iterable[EventLink] = (),
) -> list[str]:
    """Return the folders in which `agents` keep their own files. `events` are links not yet stored."""
    used = query.tuples(
        tuple[str, bool],
        read_query(__package__, "own_folders"),
        agents=id_list(agent.process_id for agent in agents if not is_shell(agent.exe)),
        linked=id_list(number for first, last, _ in events for number in range(first, last + 1)),
        settings=SETTINGS_FILE,
    )
    environments = [agent.environment for agent in agents]
    folders = RunFolders(run, read_baseline(run.baseline), environments)
    bases = folders.with_real_paths(
        [f"{home}/{base}" for home in folders.homes for base in BASE_FOLDERS]
        + [environment.get(name) for environment in environments for name in BASE_FOLDER_VARIABLES]
    )
    made = {folder for folder, is_new in used if is_new}
    found = {own for folder, _ in used if (own := _private_folder(folder, folders, bases, made))}
    # A file tool creates the folders of the file that its step names.
    named = _folder_names(path for step in steps if step.action == "write" for path in step.paths)
    return sorted(folder for folder in found if _name(folder) not in named)


def _private_folder(folder: str, folders: RunFolders, bases: list[str], made: set[str]) -> str | None:
    """Return the outermost folder around `folder` that can belong to one program, if there is one."""
    shared = [*folders.homes, *folders.workspaces, *folders.temp_folders, *bases]
    path = ""
    for name in folder.split("/")[1:]:
        parent, path = path, f"{path}/{name}"
        if any(f"{other}/".startswith(f"{path}/") for other in shared):
            continue
        if _name(path) in _foreign_names():
            return None
        if parent in folders.workspaces and parent not in folders.homes:
            return path if name.startswith(".") else None
        is_usual = parent in (*bases, *folders.temp_folders) or (parent in folders.homes and name[:1] == ".")
        if is_usual or path in made:
            return path
    return None


@cache
def _foreign_names() -> set[str]:
    return _folder_names(_FOREIGN_PATHS)


def _folder_names(paths: Iterable[str]) -> set[str]:
    return {_name(folder) for path in paths for folder in path.split("/")[:-1]}


def _name(path: str) -> str:
    return posixpath.basename(path).lstrip(".").lower()
