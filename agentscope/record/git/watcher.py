"""Noticing from a run's events that refs may have moved, and reporting how they did."""

import glob
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import islice

from agentscope.credential_files import CredentialFiles
from agentscope.errors import describe_fault
from agentscope.journal.entries import Entry, Event, Executed, Gap, RefSeen, RevisionSeen, RunStarted
from agentscope.knowledge import versioning
from agentscope.patterns.git import BRANCHES, REMOTE_BRANCHES, STASH, GitArguments, is_head, parse_arguments
from agentscope.record.backend import Report
from agentscope.record.containers.tracker import ContainerTracker, FollowedContainer
from agentscope.record.git.folders import ContainerGitFolder, GitFolder
from agentscope.record.git.objects import Objects
from agentscope.record.git.refs import MAX_REFS, Move, Refs, find_repository
from agentscope.record.privilege import as_caller
from agentscope.record.survey import decode_name, git_remotes_of

MAX_REPOSITORIES = 256
_MAX_REVISIONS_PER_COMMAND = 20
_MAX_REVISIONS = 200
_MAX_REMEMBERED = 10_000
# Reading refs costs more the more there are, so it gets at most this share of the time, after a first burst.
_SHARE_OF_TIME, _BURST_SECONDS = 0.2, 10.0

_REF_FILE = re.compile(rb"(?s)(.+?)/(?:(?:logs/)?refs/.+|HEAD|packed-refs)")
_OBJECT_FILE = re.compile(rb"(?s).*/objects/([0-9a-f]{2})/([0-9a-f]{38})")


class GitWatcher:
    """Follows the workspace's repositories, their remotes on this machine, and any other that the run uses.

    In a container's own files, it follows the workspace's from the first time that the run uses it.

    Which process made a move is settled when the journal is loaded, by the events on the ref's file.
    """

    def __init__(
        self, started: RunStarted, credentials: CredentialFiles, containers: ContainerTracker
    ) -> None:
        self._started = started
        self._credentials = credentials
        self._containers = containers
        self._in_containers: dict[str, _Repository | None] = {}
        self._repositories: dict[str, _Repository | None] = {}
        self._around: dict[str, str | None] = {}
        """The repository around each folder that the present batch of reports has named."""
        self._last_objects: dict[int, str] = {}
        self._due: dict[str, list[str]] = {}
        """The repositories to read again, each with the objects that may be its new commits."""
        self._read_at = 0.0
        self._entries: list[Entry] = []
        if (workspace := started.workspace) and not started.filters.only:
            with as_caller():
                nested = ["*/.git"] if find_repository(workspace) else ["*/.git", "*/*/.git"]
                found = (path for pattern in nested for path in glob.iglob(pattern, root_dir=workspace))
                inside = list(islice(found, MAX_REPOSITORIES // 2))
                projects = [os.path.join(workspace, os.path.dirname(path)) for path in inside]
                inside += [remote for project in projects for remote in git_remotes_of(project)[1]]
            for folder in (".", *started.baseline.get("git_folders", ()), *inside):
                self._find(os.path.join(workspace, folder))

    def take(self, reports: Sequence[Report], *, last: bool = False) -> list[Entry]:
        if self._started.filters.only:
            return []
        self._around.clear()
        for report in reports:
            if isinstance(report, Event) and report.kind in ("rename", "link", "delete") and not report.error:
                self._changed(report)
            elif isinstance(report, Executed) and report.exe.endswith(b"/git"):
                self._ran(report)
        if last:
            self._due = {folder: [] for folder in self._repositories} | self._due
        if self._due and (last or time.monotonic() > self._read_at):
            began, due, self._due = time.thread_time(), self._due, {}
            for folder, objects in due.items():
                self._read(folder, partial(_Repository.moves, objects=objects))
            rest = (time.thread_time() - began) / _SHARE_OF_TIME
            self._read_at = max(self._read_at, time.monotonic() - _BURST_SECONDS) + rest
        entries, self._entries = self._entries, []
        return entries

    def _changed(self, event: Event) -> None:
        path = target.name if (target := event.second or event.target) else b""
        if stored := _OBJECT_FILE.fullmatch(path):
            if len(self._last_objects) > _MAX_REMEMBERED:
                self._last_objects.clear()
            self._last_objects[event.process] = (stored[1] + stored[2]).decode()
        elif (ref := _REF_FILE.fullmatch(path)) and (
            folder := self._used(event.process, os.fsdecode(ref[1]))
        ):
            # This finds a commit even if its branch has no reflog, and moves again before it is read.
            self._due.setdefault(folder, []).append(self._last_objects.pop(event.process, ""))

    def _ran(self, git: Executed) -> None:
        command = parse_arguments([*map(os.fsdecode, git.argv[1:])], os.fsdecode(git.cwd))
        folder = self._used(git.process, command.cwd)
        if folder and command.subcommand in versioning.READING_REVISIONS and self._started.has_contents:
            self._read(folder, partial(_Repository.revisions, git=git, command=command))

    def _used(self, process: int, place: str) -> str | None:
        """The repository around a folder that a process named."""
        if not (container := self._containers.container_of(process)):
            return None if self._containers.is_setup(process) else self._find(place)
        if outside := container.on_host(place):
            return self._find(outside)
        return None if container.is_mounted(place) else self._find_inside(container, place)

    def _find_inside(self, container: FollowedContainer, place: str) -> str | None:
        folder = ContainerGitFolder(container)
        if container.layers.repository_around(place) != container.workspace or not container.has_repository:
            return None
        if folder.name not in self._in_containers:
            if not (container.layers.image.exists and folder.copies("objects")):
                return None
            self._close_removed()
            since = max(self._started.ts, container.first_used_at)
            self._in_containers[folder.name] = _Repository(folder, since, self._started, self._credentials)
            self._read(folder.name, _Repository.start)
        return folder.name

    def _close_removed(self) -> None:
        """A repository holds its packs open, and a harness goes through thousands of containers."""
        active = {ContainerGitFolder(it).name for it in self._containers.active}
        for name, repository in self._in_containers.items():
            if repository and name not in active and not repository.folder.exists:
                self._in_containers[name] = None

    def _find(self, place: str) -> str | None:
        """The repository around a folder. It is followed from now on."""
        if place not in self._around:
            with as_caller():
                folder = find_repository(place)
            if folder and folder not in self._repositories and len(self._repositories) < MAX_REPOSITORIES:
                self._repositories[folder] = _Repository(
                    GitFolder(folder), self._started.ts, self._started, self._credentials
                )
                self._read(folder, _Repository.start)
            self._around[place] = folder if folder in self._repositories else None
        return self._around[place]

    def _read(self, folder: str, read: Callable[["_Repository"], Iterable[Entry]]) -> None:
        """The agent controls what a repository holds, so a fault in reading one must not stop the run."""
        is_inside = folder in self._in_containers
        repositories = self._in_containers if is_inside else self._repositories
        if repository := repositories[folder]:
            try:
                # Only root can read an engine's layers, and whoever can use that engine has root's powers.
                with nullcontext() if is_inside else as_caller():
                    self._entries += read(repository)
            except Exception as fault:  # noqa: BLE001
                if not repository.folder.exists:  # it was deleted as it was read
                    return
                repositories[folder] = None
                why = fault if isinstance(fault, _Unsupported) else describe_fault(fault)
                detail = f"The refs of {decode_name(folder)} are not followed, because of {why}."
                self._entries.append(Gap(kind="backend", detail=detail, ts=time.time_ns()))


class _Unsupported(Exception):
    pass


class _Repository:
    def __init__(
        self, folder: GitFolder, since: int, started: RunStarted, credentials: CredentialFiles
    ) -> None:
        self.folder = folder
        self._since = since
        self._started = started
        self._credentials = credentials
        self._revisions: set[str] = set()

    @property
    def _is_copy(self) -> bool:
        """Whether the run made it from an image, which still has every commit."""
        return isinstance(self.folder, ContainerGitFolder) and self.folder.container.created_by is not None

    def start(self) -> Iterator[Entry]:
        if not self._refs.is_supported:
            raise _Unsupported(f"the reftable format, SHA-256 ids or more than {MAX_REFS:,} refs")
        return (self._entry(Move(name, None, target), None) for name, target in self._refs.at_start.items())

    def moves(self, objects: list[str]) -> Iterator[Entry]:
        read_at, moves = self._refs.read_moves()
        if not self.folder.exists:
            # Without its writable layer, a container seems to have put every ref back.
            if not isinstance(self.folder, ContainerGitFolder):
                yield from (self._entry(move, read_at) for move in moves)
            return
        self._objects.refresh()
        if tips := [*filter(None, objects), *(move.new for move in moves if _is_id(move.new) and move.new)]:
            yield from self._objects.new_commits(tips)
        for move in moves:
            entry = self._entry(move, read_at)
            if move.old and move.new and _is_id(move.old) and _is_id(move.new):
                entry.forced = self._objects.is_forced(move.old, move.new)
            may_lose = move.ref.startswith((BRANCHES, STASH)) and not self._is_copy
            if move.old and may_lose and (entry.forced or not move.new):
                now = self._refs.targets
                pushed = (it for name, it in self._refs.at_start.items() if name.startswith(REMOTE_BRANCHES))
                lost = self._objects.unreachable(move.old, {*now.values(), *pushed})
                entry.lost_commits = [commit.commit_id for commit in lost]
                entry.lost_paths = self._objects.lost_paths(lost, self._checked_out(now))
                yield from lost
            yield entry

    def revisions(self, git: Executed, command: GitArguments) -> Iterator[Entry]:
        """The commits outside the start's own history that the command names."""
        names = [name for word in command.operands for name in re.split(r"\.\.\.?", word.partition(":")[0])]
        if command.options & versioning.ALL_REFS_OPTIONS:
            names += self._refs.at_start
        names = [
            name.removesuffix("^!") for name in names if not re.fullmatch(r"(HEAD|@)?[~^\d]{0,3}|\.", name)
        ]
        if names:
            self._objects.refresh()
        targets = self._refs.targets
        for name in names[:_MAX_REVISIONS_PER_COMMAND]:
            if len(self._revisions) < _MAX_REVISIONS and (
                commit := self._objects.other_history(name, targets)
            ):
                lines = {} if commit in self._revisions else self._objects.added_lines(commit)
                self._revisions.add(commit)
                yield RevisionSeen(process=git.process, name=decode_name(name), commit_id=commit, lines=lines)

    @cached_property
    def _refs(self) -> Refs:
        return Refs(self.folder, self._since)

    @cached_property
    def _objects(self) -> Objects:
        heads = self._checked_out(self._refs.at_start)
        own_first = sorted(heads, key=lambda work_tree: work_tree != self._started.workspace)
        return Objects(self.folder, self._since, [heads[it] for it in own_first], self._credentials)

    def _checked_out(self, targets: dict[str, str]) -> dict[str, str]:
        """The commit of each work tree."""
        heads = ((self._refs.work_tree(name), it) for name, it in targets.items() if is_head(name))
        return {work_tree: targets.get(target, target) for work_tree, target in heads if work_tree}

    def _entry(self, move: Move, read_at: int | None) -> RefSeen:
        work_tree = self._refs.work_tree(move.ref) if is_head(move.ref) and move.new else None
        return RefSeen(
            read_at=read_at,
            repository=decode_name(self.folder.name),
            ref=decode_name(move.ref),
            work_tree=work_tree and decode_name(work_tree),
            old_target=move.old and decode_name(move.old),
            new_target=move.new and decode_name(move.new),
        )


def _is_id(target: str | None) -> bool:
    return bool(target and not target.startswith("refs/"))
