"""Classifying paths: the folders of a run, and the files that hold credentials."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from agentscope.knowledge.places import TEMP_FOLDERS
from agentscope.knowledge.secrets import NOT_SECRETS, SECRET_KINDS, SecretKind
from agentscope.model.baseline import Baseline
from agentscope.model.run import Run
from agentscope.patterns.globs import path_regex


class RunFolders:
    """The homes, workspaces and temp folders of a run. `environments` are those of the agent's processes."""

    def __init__(
        self, run: Run, baseline: Baseline, environments: list[dict[str, str]], workspace: str | None = None
    ) -> None:
        self._real_paths = baseline.real_paths
        # The agent's own HOME comes first, since that is what `~` means in its steps.
        self.homes = self.with_real_paths([*(it.get("HOME") for it in reversed(environments)), run.home])
        self.workspaces = self.with_real_paths([workspace or run.workspace or run.cwd])
        self.temp_folders = self.with_real_paths(
            [*TEMP_FOLDERS.split(), *baseline.temp_folders, *(it.get("TMPDIR") for it in environments)]
        )

    def with_real_paths(self, paths: Iterable[str | None]) -> list[str]:
        """Return the absolute ones of `paths`, each after its real path if it is behind a symbolic link."""
        named = [posixpath.normpath(path) for path in paths if path and path.startswith("/")]
        return list(
            dict.fromkeys(name for path in named for name in (self._real_paths.get(path, path), path))
        )


def secret_regex(homes: Sequence[str]) -> str:
    return path_regex((path for kind in SECRET_KINDS for path in kind.paths.split()), homes, contents=False)


def harmless_regex() -> str:
    """Return a regular expression for the paths that are never secrets, whatever else they match."""
    return path_regex(NOT_SECRETS.split(), [])


def secret_kind(path: str, homes: Sequence[str]) -> SecretKind | None:
    if not re.fullmatch(secret_regex(homes), path) or re.fullmatch(harmless_regex(), path):
        return None
    return next(
        kind
        for kind in SECRET_KINDS
        if re.fullmatch(path_regex(kind.paths.split(), homes, contents=False), path)
    )
