"""The workspace and the start-up files as they were before the agent started.

Tracing only observes, so by the time a change is reported the old bytes are gone. What git can give back is
left to git, and the rest is copied. Copies are held in memory alone, since they are not redacted.
"""

import os
import stat
import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from msgspec.structs import replace

from agentscope.knowledge.places import TEMP_FOLDERS
from agentscope.model.contents import GitStatus
from agentscope.record.contents.disk import (
    ABSENT,
    IGNORED,
    MAX_FILE_BYTES,
    MISSED,
    Disk,
    FileState,
    is_within,
    parent_of,
)
from agentscope.record.contents.ignores import Ignores
from agentscope.record.contents.repository import GitFailed, IndexEntry, Repository

# Up to this many tracked files are secured before the agent starts, and more while it runs.
_SECURED_BEFORE_START = 5000
# Up to this many tracked files, copying costs less than loading libgit2.
_ALWAYS_COPIED = 1000
_MAX_REPOSITORIES = 16
_LISTING_SECONDS = 10
_CLOCK_REALTIME_COARSE = 5  # the clock of file times


@dataclass(slots=True)
class _Budget:
    names: int
    size: int = 0


class Snapshot:
    container_id: str | None = None

    def __init__(
        self, disk: Disk, workspace: bytes, home: str | None, environment: Mapping[str, str]
    ) -> None:
        self.workspace = workspace
        self.ignores = Ignores(workspace, home, lambda path: self.state(path, ABSENT).data)
        self.taken_at = time.time_ns()
        """A file whose change time is earlier than this has not been changed by the run."""
        self.unlisted: set[bytes] = set()
        """Folders whose files are not all known."""
        self.hard_links: dict[int, set[bytes]] = defaultdict(set)
        self.disk = disk
        self._environment = environment
        self._files: dict[bytes, FileState] = {}
        self._repositories: dict[bytes, Repository] = {}
        self._unsecured: deque[Iterator[None]] = deque()
        self._is_project = os.fsdecode(workspace) not in ("", home, *TEMP_FOLDERS.split())
        self._budget = _Budget(20_000, 256 << 20) if self._is_project else _Budget(2000, 32 << 20)
        self._tracked_budget = _Budget(0, 256 << 20)

    def take(self, startup: Iterable[bytes]) -> None:
        """Secure the workspace, and the start-up files and folders at these real paths."""
        deadline = time.monotonic() + _LISTING_SECONDS
        ignored: deque[bytes] = deque()
        folders: deque[tuple[bytes, GitStatus | None]] = deque([(self.workspace, None)])
        while folders:
            folder, status = folders.popleft()
            if time.monotonic() > deadline:
                self.unlisted.add(folder)
                continue
            found = self._ask_git(folder)
            if found is None:
                found = dict.fromkeys(self._list(folder, self._budget), status)
            folders += self._copy_all(found, ignored)
        self._copy_trees(ignored, _Budget(5000), "ignored")
        self._copy_trees(deque(startup), _Budget(2000, 16 << 20), None)
        if sum(repository.size for repository in self._repositories.values()) <= _SECURED_BEFORE_START:
            self.secure(float("inf"))
        while time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) < self.taken_at:
            time.sleep(0.001)
        self.release()

    @property
    def is_secure(self) -> bool:
        return not self._unsecured

    def secure(self, deadline: float) -> None:
        """Until the monotonic `deadline`, copy the clean files that would be lost with `.git`."""
        while self._unsecured:
            for _ in self._unsecured[0]:
                if time.monotonic() > deadline:
                    return
            self._unsecured.popleft()

    def release(self) -> None:
        self.disk.release()
        for repository in self._repositories.values():
            repository.objects.release()

    def state(self, path: bytes, unknown: FileState = MISSED) -> FileState:
        """Return what was at `path`, or `unknown` if the snapshot does not reach it."""
        known = self._files.get(path)
        if known and not (known.state == "missed" and known.git_status == "clean"):
            return known
        repository = self._repository_of(path)
        if repository and (entry := repository.tracked.get(path)):
            return self._from_git(repository, path, entry, known)
        return known or (ABSENT if self.covers(parent_of(path)) else unknown)

    def committed(self, path: bytes) -> bytes | None:
        """Return HEAD's bytes of a file that was modified."""
        repository = self._repository_of(path)
        blob = repository and repository.committed.get(path)
        return repository.objects.read(blob) if repository and blob else None

    def covers(self, folder: bytes) -> bool:
        """Whether every file that was in the folder is known."""
        if b"/.git/" in folder + b"/":
            return False
        return is_within(folder, self.workspace) and self.unlisted.isdisjoint(
            _lineage(folder, self.workspace)
        )

    def is_tracked(self, path: bytes) -> bool:
        repository = self._repository_of(path)
        return repository is not None and path in repository.tracked

    def is_ignored(self, path: bytes) -> bool:
        if known := self._files.get(path):
            return known.state == "ignored" or known.git_status == "ignored"
        return not self.is_tracked(path) and self.ignores.matches(path)

    def is_unchanged(self, path: bytes, status: os.stat_result) -> bool:
        """Whether a file is surely the one that was at `path`, judging by its status alone."""
        if (known := self._files.get(path)) and (known.inode or not known.exists):
            return known.is_unchanged(status)
        return status.st_ctime_ns < self.taken_at

    @cached_property
    def paths(self) -> list[bytes]:
        """Every known path, sorted."""
        return sorted(set(self._files).union(*(it.tracked for it in self._repositories.values())))

    def paths_under(self, folder: bytes) -> list[bytes]:
        return self.paths[bisect_left(self.paths, folder + b"/") : bisect_left(self.paths, folder + b"0")]

    def copies(self) -> Iterator[tuple[bytes, bytes]]:
        """Yield the path and the bytes of each file that has been copied."""
        return ((path, file.data) for path, file in self._files.items() if file.data and file.type == "file")

    def _repository_of(self, path: bytes) -> Repository | None:
        return next(
            filter(None, map(self._repositories.get, _lineage(parent_of(path), self.workspace))), None
        )

    def _ask_git(self, folder: bytes) -> Mapping[bytes, GitStatus | None] | None:
        """If a repository starts at `folder`, return what in it git cannot give back."""
        tops = [folder]
        while folder == self.workspace and self._is_project and tops[-1]:
            tops.append(parent_of(tops[-1]))
        top = next((top for top in tops if os.path.lexists(top + b"/.git")), None)
        if not top or os.fsdecode(top) == self._environment.get("HOME"):
            return None
        if len(self._repositories) >= (_MAX_REPOSITORIES if self._is_project else 0):
            return None
        try:
            repository = Repository(top, folder, self._environment)
        except GitFailed:
            return None
        if top != folder and not repository.size:  # a folder of its own, inside an unrelated repository
            return None
        self._repositories[folder] = repository
        self._unsecured.append(self._secure_tracked(repository))
        files = [(top, path) for path in repository.exclude_files]
        files += [(above, above + b"/.gitignore") for above in tops[tops.index(top) : 0 : -1]]
        rules = [(base, self.disk.read(os.path.realpath(path)).data or b"") for base, path in files]
        self.ignores.add_repository(folder, rules)
        return repository.on_disk_only

    def _list(self, folder: bytes, budget: _Budget) -> list[bytes]:
        """Return what is in a folder, with its ignore rules first."""
        paths = None
        with suppress(OSError):
            paths = [path for path, _ in islice(self.disk.entries(folder), max(budget.names, 0) + 1)]
        if paths is None or len(paths) > budget.names:
            self.unlisted.add(folder)
        kept = (path for path in (paths or [])[: max(budget.names, 0)] if not path.endswith(b"/.git"))
        return sorted(kept, key=lambda path: not path.endswith(b"/.gitignore"))

    def _copy_all(
        self, found: Mapping[bytes, GitStatus | None], ignored: deque[bytes]
    ) -> Iterator[tuple[bytes, GitStatus | None]]:
        """Copy the files among `found`, and yield the folders. Ignored paths are added to `ignored`."""
        # Uncommitted work comes first, in case the budget runs out.
        for path in sorted(found, key=lambda path: (found[path] != "modified", found[path] == "clean")):
            status = found[path]
            if status == "untracked" and self.ignores.is_generated(parent_of(path)):
                self._files[path] = replace(IGNORED, git_status=status)
                continue
            is_folder = _is_folder(path)
            if status == "ignored" or (status is None and self._matches_rules(path, is_folder)):
                ignored.append(path)
            elif not is_folder:
                self._copy(path, self._budget, status)
            elif not self._is_project and path.rpartition(b"/")[2].startswith(b"."):
                self.unlisted.add(path)
            else:
                self._budget.names -= 1
                if status == "modified":  # a tracked file has become a folder
                    self._files[path] = ABSENT
                yield path, None

    def _matches_rules(self, path: bytes, is_folder: bool) -> bool:
        return not path.endswith(b"/.gitignore") and self.ignores.matches(path, is_folder=is_folder)

    def _copy_trees(self, paths: deque[bytes], budget: _Budget, status: GitStatus | None) -> None:
        """Copy these files and folders, breadth first. Ignored ones are only listed."""
        while paths:
            path = paths.popleft()
            if not _is_folder(path):
                if status:
                    file = self.disk.read(path, -1, "ignored")
                    self._files[path] = replace(
                        file, git_status=status if self._repository_of(path) else None
                    )
                elif known := self._files.get(path):
                    if known.state == "ignored":
                        self._copy(path, budget, known.git_status)
                elif not self.covers(parent_of(path)):
                    self._copy(path, budget, None)
            elif status and self.ignores.is_generated(path):
                self.unlisted.add(path)
            else:
                inside = self._list(path, budget if status else _Budget(budget.names - len(paths)))
                budget.names -= len(inside) if status else 0
                paths += inside

    def _copy(self, path: bytes, budget: _Budget, status: GitStatus | None) -> None:
        budget.names -= 1
        if budget.names < 0:
            self._files[path] = replace(MISSED, git_status=status)
        else:
            self._keep(path, self._read_within(path, budget), status)

    def _read_within(self, path: bytes, budget: _Budget) -> FileState:
        limit = min(MAX_FILE_BYTES, budget.size)
        file = self.disk.read(path, limit, "too_large" if limit == MAX_FILE_BYTES else "missed")
        budget.size -= len(file.data or b"")
        return file

    def _keep(self, path: bytes, file: FileState, status: GitStatus | None) -> None:
        self._files[path] = replace(file, git_status=status) if status else file
        if file.links > 1:
            self.hard_links[file.inode].add(path)

    def _secure_tracked(self, repository: Repository) -> Iterator[None]:
        """Note each clean file's true mode, and copy it unless a held pack has it. Yields after each."""
        for path, entry in repository.tracked.items():
            if path not in self._files:
                is_safe = repository.size > _ALWAYS_COPIED and repository.objects.is_held(entry.blob)
                if is_safe and entry.size <= MAX_FILE_BYTES:
                    file = self.disk.read(path, -1, "missed")
                else:
                    file = self._read_within(path, self._tracked_budget)
                if file.exists and file.ctime_ns < self.taken_at and file.size == entry.size:
                    self._keep(path, file, "clean")
                yield

    def _from_git(
        self, repository: Repository, path: bytes, entry: IndexEntry, known: FileState | None
    ) -> FileState:
        is_link = stat.S_ISLNK(entry.mode)
        known = known or FileState(
            type="symlink" if is_link else "file",
            state="missed",
            mode=0o777 if is_link else self._likely_mode(path, entry),
            size=entry.size,
            git_status="clean",
        )
        if entry.size > MAX_FILE_BYTES:
            return replace(known, state="too_large")
        data = None if path in repository.on_disk_only else repository.original(entry)
        return known if data is None else replace(known, state="exact", data=data)

    def _likely_mode(self, path: bytes, entry: IndexEntry) -> int:
        """Return the mode of a file that changed before it was secured. Git has only its executable bit."""
        mode = self.disk.read(path, -1).mode
        return mode if mode and mode & 0o100 == entry.mode & 0o100 else stat.S_IMODE(entry.mode)


@lru_cache(4096)
def _lineage(folder: bytes, top: bytes) -> tuple[bytes, ...]:
    """Return the folder and those above it, as far as `top`."""
    found = [folder]
    while len(found[-1]) > len(top):
        found.append(parent_of(found[-1]))
    return tuple(found)


def _is_folder(path: bytes) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False
