"""The folders in which an agent keeps its state, learnt from what the agent's process does between steps."""

import posixpath
from collections.abc import Iterable

from agentscope.knowledge.agents import (
    AGENTS,
    BASE_FOLDER_VARIABLES,
    BASE_FOLDERS,
    SETTINGS_FILE,
    SHARED_FOLDERS,
)
from agentscope.knowledge.places import PERSISTENCE_PATHS, TEMP_FOLDERS
from agentscope.knowledge.secrets import AGENT_LOGIN, SECRET_KINDS
from agentscope.model.baseline import read_baseline
from agentscope.model.run import Process, RecordedStep, Run
from agentscope.patterns.shell import is_shell
from agentscope.store.schema import Database, as_json, read_sql


def _folder_names(patterns: Iterable[str]) -> set[str]:
    return {_name(folder) for pattern in patterns for folder in pattern.split("/")[:-1]}


def _name(path: str) -> str:
    return posixpath.basename(path).lstrip(".").lower()


# What lies in these is obeyed by, or opens, something other than the agent.
_FOREIGN_NAMES = set(SHARED_FOLDERS.split()) | _folder_names(
    [
        *(f"{path}/" for place in PERSISTENCE_PATHS for path in place.paths.split()),
        *(path for kind in SECRET_KINDS if kind is not AGENT_LOGIN for path in kind.paths.split()),
        *(f"{path}/" for agent in AGENTS for path in agent.state),
    ]
)


class Roots:
    """The homes, workspaces and temp folders of a run, each also under its real path."""

    def __init__(self, run: Run, agents: list[Process]) -> None:
        self.baseline = read_baseline(run.baseline)
        self._agents = agents
        self.homes = self._real([run.home, *self._given("HOME")])
        self.workspaces = self._real([run.workspace or run.cwd])
        self.temp_folders = self._real(
            [*TEMP_FOLDERS.split(), *self.baseline.temp_folders, *self._given("TMPDIR")]
        )
        usual = [f"{home}/{base}" for home in self.homes for base in BASE_FOLDERS]
        self.bases = self._real([*usual, *self._given(*BASE_FOLDER_VARIABLES)])

    def _given(self, *variables: str) -> list[str | None]:
        return [agent.environment.get(name) for agent in self._agents for name in variables]

    def _real(self, paths: Iterable[str | None]) -> list[str]:
        named = {posixpath.normpath(path) for path in paths if path and path.startswith("/")}
        return sorted(named | {self.baseline.real_paths.get(path, path) for path in named})


def own_folders(
    db: Database, run: Run, agents: list[Process], steps: Iterable[RecordedStep], linked: Iterable[int] = ()
) -> list[str]:
    """`linked` are the events that belong to steps, if the recording does not say so yet."""
    roots = Roots(run, agents)
    parameters = {
        "agents": as_json(agent.process_id for agent in agents if not is_shell(agent.exe)),
        "linked": as_json(linked),
        "settings": SETTINGS_FILE,
    }
    used = db.execute(read_sql(__package__, "own_folders"), parameters).fetchall()
    made = {folder for folder, is_new in used if is_new}
    found = {own for folder, _ in used if (own := _enclosing(folder, roots, made))}
    # A file tool makes the folders of the file that its step names.
    named = _folder_names(path for step in steps if step.action == "write" for path in step.paths)
    return sorted(folder for folder in found if _name(folder) not in named)


def _enclosing(folder: str, roots: Roots, made: set[str]) -> str | None:
    """The outermost folder around `folder` that a program can have to itself."""
    shared = [*roots.homes, *roots.workspaces, *roots.temp_folders, *roots.bases]
    path = ""
    for name in folder.split("/")[1:]:
        parent, path = path, f"{path}/{name}"
        if any(f"{other}/".startswith(f"{path}/") for other in shared):
            continue
        if _name(path) in _FOREIGN_NAMES:
            return None
        if parent in roots.workspaces and parent not in roots.homes:
            return path if name.startswith(".") else None
        is_usual = parent in (*roots.bases, *roots.temp_folders) or (
            parent in roots.homes and name[:1] == "."
        )
        if is_usual or path in made:
            return path
    return None
