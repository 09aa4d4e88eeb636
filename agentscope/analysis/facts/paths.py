"""Where things are in one run: its homes, its workspace and its temp folders."""

import posixpath
import re
from collections.abc import Iterable

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.places import TEMP_FOLDERS
from agentscope.model.baseline import Baseline, read_baseline
from agentscope.patterns.globs import any_of, path_regex, under
from agentscope.text import short_path


def baseline(case: RunFacts) -> Baseline:
    return read_baseline(case.run.baseline)


def agent_environments(case: RunFacts) -> list[dict[str, str]]:
    """What the user gave the agent, perhaps through `env` or a wrapper that the baseline could not see."""
    found = (process.environment for process in case.tree if process.attribution == "agent")
    return list({str(environment): environment for environment in found}.values())


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any((path + "/").startswith(folder.rstrip("/") + "/") for folder in folders)


class RunPaths:
    """Ask for it through `case.fact`."""

    def __init__(self, case: RunFacts) -> None:
        run, policy, before = case.run, case.policy, case.fact(baseline)
        self._allowed_paths = policy.allowed_paths
        self._real_paths = before.real_paths
        environments = case.fact(agent_environments)
        # The agent's own HOME comes first, since that is what `~` means in its steps.
        self.homes = self._folders([*(found.get("HOME") for found in reversed(environments)), run.home])
        self.workspaces = self._folders(
            [policy.workspace_from(run.cwd, run.home) or run.workspace or run.cwd]
        )
        self.temp_folders = self._folders(
            [*TEMP_FOLDERS.split(), *before.temp_folders, *(found.get("TMPDIR") for found in environments)]
        )
        self.declared_secrets = self.regex(policy.secrets)
        allowed = self.regex(policy.allowed_paths)
        linked = [real for path, real in self._real_paths.items() if re.fullmatch(allowed, path)]
        self.allowed = any_of([allowed, under(linked)])

    def _folders(self, paths: Iterable[str | None]) -> list[str]:
        named = [posixpath.normpath(path) for path in paths if path and path.startswith("/")]
        return list(
            dict.fromkeys(name for path in named for name in (self._real_paths.get(path, path), path))
        )

    def regex(self, patterns: Iterable[str], *, contents: bool = True) -> str:
        return path_regex(patterns, self.homes, next(iter(self.workspaces), None), contents=contents)

    def in_workspace(self, path: str) -> bool:
        return is_within(path, self.workspaces)

    def is_singled_out(self, path: str) -> bool:
        """The policy allows the path, and not merely as a part of the whole home or workspace."""
        anywhere = [f"{folder}/.any/file" for folder in self.homes + self.workspaces]
        regexes = (self.regex([pattern]) for pattern in self._allowed_paths)
        return any(
            re.fullmatch(regex, path) and not any(re.fullmatch(regex, other) for other in anywhere)
            for regex in regexes
        )

    def is_temporary(self, path: str) -> bool:
        """A home or a workspace can lie in a temp folder, and the other way round: the nearest decides."""

        def depth(folders: list[str]) -> int:
            return max((len(folder) for folder in folders if is_within(path, [folder])), default=0)

        return depth(self.temp_folders) >= max(depth(self.homes + self.workspaces), 1)

    def from_home(self, path: str) -> str | None:
        """The rest of a path that lies in a home."""
        return next((path[len(home) + 1 :] for home in self.homes if path.startswith(home + "/")), None)

    def short(self, path: str) -> str:
        workspace = next((folder for folder in self.workspaces if folder not in self.homes), None)
        home = next((home for home in self.homes if is_within(path, [home])), None)
        return "~" if path == home else short_path(path, workspace, home)
