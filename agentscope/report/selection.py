"""Choosing the changes that `diff` and `restore` act on."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from agentscope.errors import AgentscopeError
from agentscope.model.contents import Version
from agentscope.query.contents.reading import Contents
from agentscope.query.run import RunQuery
from agentscope.store.recording import Recording


def contents_of(recording: Recording, step: int | None) -> Contents:
    """The recording's contents. It is an error if it has none, or has no such step."""
    query = RunQuery(recording.db)
    contents = Contents(query)
    if not contents.recorded and recording.run.basis == "kernel":
        raise AgentscopeError(
            f"{recording.path} holds no file contents: it was recorded with --no-contents or by an "
            "earlier release, or scrubbed. List the files that changed with `agentscope check`."
        )
    [last] = query.values(int, "SELECT coalesce(max(step_id), 0) FROM steps")
    if step is not None and step > last:
        raise AgentscopeError(f"{recording.path} has no step {step}. Give one from 1 to {last}.")
    return contents


class PathFilter:
    """The files, folders and globs that a user named, from the current folder or else from the workspace."""

    def __init__(self, given: Sequence[str], workspace: str, versions: Iterable[Version]) -> None:
        paths = {file_name(version) for version in versions}
        self._chosen: set[str] | None = set() if given else None
        self.unmatched: list[str] = []
        for name in given:
            spellings = (os.path.abspath(name), os.path.normpath(os.path.join(workspace, name)))
            matches = (_matching(paths, spelling) for spelling in spellings)
            if found := next(filter(None, matches), None):
                self._chosen = (self._chosen or set()) | found
            else:
                self.unmatched.append(name)

    @property
    def is_given(self) -> bool:
        return self._chosen is not None

    def takes(self, *versions: Version) -> bool:
        return self._chosen is None or any(file_name(version) in self._chosen for version in versions)


def file_name(version: Version) -> str:
    """The version's path as the file system's functions take it."""
    return os.fsdecode(version.raw_path or version.path.encode())


def _matching(paths: set[str], pattern: str) -> set[str]:
    folder = pattern.rstrip("/") + "/"
    named = {path for path in paths if path == pattern or path.startswith(folder)}
    return named or {path for path in paths if fnmatchcase(path, pattern)}
