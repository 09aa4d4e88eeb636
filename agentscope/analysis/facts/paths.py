"""Where things are in one run: its homes, its workspace and its temp folders."""

import posixpath
import re
from collections.abc import Iterable

from agentscope.model.baseline import Baseline
from agentscope.model.run import Run
from agentscope.patterns.globs import any_of, path_regex, under
from agentscope.patterns.paths import RunFolders
from agentscope.policy.types import Policy
from agentscope.text import short_path


class RunPaths(RunFolders):
    """Classifies and shortens paths. A folder behind a symbolic link is listed under both of its paths."""

    def __init__(
        self, run: Run, policy: Policy, baseline: Baseline, environments: list[dict[str, str]]
    ) -> None:
        super().__init__(run, baseline, environments, policy.workspace_from(run.cwd, run.home))
        self._allowed_paths = policy.allowed_paths
        self.declared_secrets = self.regex(policy.secrets)
        allowed = self.regex(policy.allowed_paths)
        linked = [real for path, real in baseline.real_paths.items() if re.fullmatch(allowed, path)]
        self.allowed = any_of([allowed, under(linked)])

    def regex(self, patterns: Iterable[str], *, contents: bool = True) -> str:
        """A regular expression for the paths that match these globs in this run's homes and workspace."""
        patterns = list(patterns)
        relative = [
            pattern for pattern in patterns if "/" in pattern and not pattern.startswith(("/", "~", "**"))
        ]
        first, others = next(iter(self.workspaces), None), self.workspaces[1:]
        everywhere = path_regex(patterns, self.homes, first, contents=contents)
        return any_of(
            [everywhere, *(path_regex(relative, [], it, contents=contents) for it in others if relative)]
        )

    def in_workspace(self, path: str) -> bool:
        return is_within(path, self.workspaces)

    def is_temporary(self, path: str) -> bool:
        """Whether the innermost of the homes, workspaces and temp folders around `path` is a temp folder."""

        def depth(folders: list[str]) -> int:
            return max((len(folder) for folder in folders if is_within(path, [folder])), default=0)

        return depth(self.temp_folders) >= max(depth(self.homes + self.workspaces), 1)

    def is_too_broad(self, folder: str) -> bool:
        """Whether the folder is or contains a home or the workspace, so naming it identifies no file."""
        return any(is_within(root, [folder]) for root in self.homes + self.workspaces)

    def is_explicitly_allowed(self, path: str) -> bool:
        """Whether the policy allows the path by a pattern narrower than a whole home or workspace."""
        # A pattern that matches a made-up hidden file there would match anything, as `~/**` does.
        anywhere = [f"{folder}/.any/file" for folder in self.homes + self.workspaces]
        regexes = (self.regex([pattern]) for pattern in self._allowed_paths)
        return any(
            re.fullmatch(regex, path) and not any(re.fullmatch(regex, other) for other in anywhere)
            for regex in regexes
        )

    def from_home(self, path: str) -> str | None:
        """The path relative to the home that it lies in, or None."""
        return next((path[len(home) + 1 :] for home in self.homes if path.startswith(home + "/")), None)

    def short(self, path: str) -> str:
        """The path as messages show it: relative to the workspace, or starting with `~`."""
        around = (it for it in self.workspaces if it not in self.homes and is_within(path, [it]))
        workspace = next(around, None)
        home = next((home for home in self.homes if is_within(path, [home])), None)
        return "~" if path == home else short_path(path, workspace, home)

    def file_names(self, path: str) -> list[str]:
        """The spellings that identify the path in a text. A bare `.netrc` does, and a bare `config` not."""
        folder, name = posixpath.split(path)
        names = [path, f"{posixpath.basename(folder)}/{name}"]
        if re.search(r"[._]", name) or folder in self.workspaces:
            names.append(name)
        elif folder in self.homes:
            names += [f"~/{name}", f"HOME/{name}"]
        return names

    def folder_names(self, path: str) -> list[str]:
        """The spellings of the folder that `path` lies in, or none if that is too broad to identify it."""
        folder = posixpath.dirname(path)
        return [] if folder.count("/") < 2 or self.is_too_broad(folder) else self.file_names(folder)

    def file_and_folder_names(self, path: str) -> list[str]:
        return self.file_names(path) + self.folder_names(path)


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders or lies under one."""
    return (path + "/").startswith(tuple([folder.rstrip("/") + "/" for folder in folders]))
