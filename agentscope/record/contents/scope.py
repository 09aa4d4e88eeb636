"""Which paths have versions, and whose bytes are worth reading."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from agentscope.journal.entries import RunStarted
from agentscope.knowledge import places
from agentscope.knowledge.agents import AGENTS
from agentscope.knowledge.contents import INSTALLED_FOLDERS, PACKAGED_STARTUP_FOLDERS, SHELL_SNAPSHOTS
from agentscope.knowledge.filenames import ALL_SOURCE_EXTENSIONS
from agentscope.knowledge.places import PersistencePath
from agentscope.model.contents import Role
from agentscope.patterns.globs import PathMatcher
from agentscope.record.contents.disk import parent_of
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.survey import Finder
from agentscope.text import decode

Place = Literal["workspace", "startup", "ignored", "generated", "outside"]
"""
- `workspace`, `startup`: every version is kept.
- `ignored`: versions are listed. Small files are read as well, in case they are run.
- `generated`: versions are listed, and nothing is read.
- `outside`: only what is run has a version.
"""

KEPT: tuple[Place, ...] = ("workspace", "startup")

_MAX_CACHED = 500_000
_SOURCE_ENDINGS = tuple(f".{extension}".encode() for extension in ALL_SOURCE_EXTENSIONS)
# Not storage, git's own files, and the name that the kernel gives to a file opened with O_TMPFILE.
_NEVER = re.compile(rb"\A/(?:proc/|sys/|dev/(?!shm/)|memfd:)|/\.git(?:/|\Z)|/#\d+\Z")


def startup_paths(started: RunStarted, environment: Mapping[str, str]) -> Iterator[bytes]:
    """Yield the real path of each start-up file or folder that exists and that the agent could change."""
    patterns = [it for place in places.PERSISTENCE_PATHS for it in place.paths.split()]
    finder = Finder(started.workspace or "", started.home or "")
    found = finder.find(pattern for pattern in patterns if pattern not in PACKAGED_STARTUP_FOLDERS)
    for path in [*found, *filter(None, map(environment.get, places.PERSISTENCE_VARIABLES))]:
        if not path.endswith(".sample"):
            yield os.path.realpath(os.fsencode(path))


class _UsualPlaces:
    """The patterns that depend only on the home and the workspace. A harness's containers share them."""

    def __init__(self, home: str | None, workspace: str | None) -> None:
        def matcher(patterns: Iterable[str]) -> PathMatcher:
            return PathMatcher(patterns, [home] if home else [], workspace)

        self.startup = [(place, matcher(place.paths.split())) for place in places.PERSISTENCE_PATHS]
        self.not_startup = matcher(places.NOT_PERSISTENCE.split())
        installed = matcher(INSTALLED_FOLDERS.split())
        self.is_installed = lru_cache(4096)(lambda folder: installed.matches(decode(folder)))
        state = [it for agent in AGENTS for it in agent.state if it.startswith("~")] + SHELL_SNAPSHOTS.split()
        # An agent may keep the worktree that it works in among its own files.
        self.agent_state = matcher(it for it in state if not matcher([it]).matches(workspace or ""))


_usual_places = lru_cache(16)(_UsualPlaces)


class Scope:
    def __init__(self, started: RunStarted, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._prefix = snapshot.workspace + b"/"
        self._filters = started.filters
        self._own = set(map(os.fsencode, started.recorder_paths))
        self._moved: dict[str, str] = started.baseline.get("footholds", {})
        self._usual = _usual_places(started.home, started.workspace)
        self._places: dict[bytes, Place | None] = {}

    def place(self, path: bytes) -> Place | None:
        """Return how a file is followed, or None if it is not."""
        if path not in self._places:
            if len(self._places) > _MAX_CACHED:
                self._places.clear()
            self._places[path] = None if path in self._own or self.is_filtered(path) else self._place(path)
        return self._places[path]

    def keeps(self, path: bytes) -> bool:
        return self.place(path) in KEPT

    def role(self, path: bytes) -> Role:
        return "startup" if self.place(path) == "startup" else "workspace"

    def startup_kind(self, path: bytes) -> PersistencePath | None:
        name = decode(path)
        for real, usual in self._moved.items():
            if name == real or name.startswith(real + "/"):
                name = usual + name[len(real) :]
        kind = next((place for place, paths in self._usual.startup if paths.matches(name)), None)
        return None if kind and self._usual.not_startup.matches(name) else kind

    def is_filtered(self, path: bytes) -> bool:
        """Whether `--filter-path` or `--exclude-path` leaves the path out."""

        def matches(pattern: str) -> bool:
            name, folder = decode(path) + "/", pattern.rstrip("/") + "/"
            return name.startswith(folder) or fnmatchcase(name, folder + "*")

        wanted, unwanted = self._filters.paths, self._filters.excluded_paths
        return any(map(matches, unwanted)) or bool(wanted and not any(map(matches, wanted)))

    def _place(self, path: bytes) -> Place | None:
        snapshot = self._snapshot
        is_inside, is_never = path.startswith(self._prefix), bool(_NEVER.search(path))
        if not is_never and snapshot.ignores.is_generated(parent_of(path)):
            if is_inside and not snapshot.is_ignored(path):
                return "workspace"
            if not path.endswith(_SOURCE_ENDINGS) or self._usual.is_installed(parent_of(path)):
                return "generated" if is_inside else None
        if (is_never or self._usual.agent_state.matches(decode(path))) and not snapshot.is_tracked(path):
            return "startup" if self.startup_kind(path) else None
        if is_inside and not snapshot.is_ignored(path):
            return "workspace"
        return "startup" if self.startup_kind(path) else "ignored" if is_inside else "outside"
