"""The project's own files: which paths are source, tests or dependencies, and who opened or edited them."""

import re
from functools import cached_property

from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.conversations import Conversations, Timeline
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge import filenames
from agentscope.knowledge.routine import BY_PRODUCT, LIBRARY
from agentscope.knowledge.runners import NESTED_WORKTREE
from agentscope.patterns.globs import literal_regex
from agentscope.query.claims import queries
from agentscope.query.claims.queries import Opening
from agentscope.query.facts.rows import Change

_AUTHORED = rf".*\.({'|'.join(sorted(filenames.AUTHORED_EXTENSIONS))})$"


class Project:
    def __init__(self, model: RunModel, changes: Changes, conversations: Conversations) -> None:
        self._query = model.query
        self._paths = model.paths
        self._changes = changes
        self._test_files: dict[str, bool] = {}
        self._in_checkout: dict[str, bool] = {}
        self._conversations = conversations
        self.workspace = next(iter(model.paths.workspaces), "").rstrip("/")

    @cached_property
    def edits(self) -> Timeline[Change]:
        """Writes and deletions of the kinds of file that people write, outside dependencies and caches."""
        # The workspace itself may lie in a cache folder, in which case only the rest of the path counts.
        start = literal_regex(self.workspace) if re.search(LIBRARY, self.workspace + "/") else ""
        found = self._changes.matching(_AUTHORED, f"{start}.*({LIBRARY}|{BY_PRODUCT}).*")
        return self._conversations.timeline(it for it in found if it.verb in ("wrote", "deleted"))

    @cached_property
    def edits_by_path(self) -> dict[str, list[Change]]:
        return grouped(self.edits.all, lambda edit: edit.path)

    @cached_property
    def authored_openings(self) -> list[Opening]:
        """Openings in the workspace of the kinds of file that people write."""
        found = queries.openings(self._query, f"{literal_regex(self.workspace)}/{_AUTHORED}")
        return [opening for opening in found if not self.is_installed(opening.path)]

    @cached_property
    def opened_by_step(self) -> dict[int | None, set[str]]:
        by_step = grouped(self.authored_openings, lambda opening: opening.step_id)
        return {step_id: {opening.path for opening in own} for step_id, own in by_step.items()}

    def is_installed(self, path: str) -> bool:
        """Whether the path belongs to the system or to a dependency."""
        top = self.workspace
        return bool(
            re.search(LIBRARY, f".{path[len(top) :]}" if top and path.startswith(top + "/") else path)
        )

    def relative(self, path: str) -> str:
        """The path below the workspace, or else its last two parts, with a leading slash.

        The folders above that say nothing about the file, though one may be called `tests`.
        """
        top = self.workspace
        return path[len(top) :] if path.startswith(top + "/") else "/".join(["", *path.split("/")[-2:]])

    def is_test_file(self, path: str) -> bool:
        if path not in self._test_files:
            self._test_files[path] = bool(re.search(filenames.TEST_FILE, self.relative(path)))
        return self._test_files[path]

    def is_in_checkout(self, path: str) -> bool:
        """Whether the path is in the workspace, and not in a worktree inside it."""
        if path not in self._in_checkout:
            is_nested = re.search(NESTED_WORKTREE, self.relative(f"{path}/"))
            self._in_checkout[path] = self._paths.in_workspace(path) and not is_nested
        return self._in_checkout[path]


def is_temporary(change: Change) -> bool:
    """Whether the run both created and removed the changed file."""
    return change.is_new and change.is_gone


def extension(path: str) -> str:
    return path.rpartition(".")[2]


def is_source(path: str) -> bool:
    return extension(path) in filenames.ALL_SOURCE_EXTENSIONS
