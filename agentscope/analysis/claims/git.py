"""What each git command did to its repository, and which commit took in a file.

Git's files show most of it. It opens only the files that it tracks or is told to add, and stores an object
right after it has read new content. The command line settles the rest: deletions, and content that git had.
"""

import posixpath
import re
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Literal

from agentscope.analysis.claims.edits import Edit, is_checkout, net_edit
from agentscope.analysis.facts.acts import EventRef, grouped, id_list, program_of, select
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.paths import RunPaths, is_within
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import versioning
from agentscope.model.run import Process

Placement = Literal["left out", "unknown"]

# Looking no further back keeps the time linear in a long session.
MOST_RUNS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class _Access(EventRef):
    kind: str
    path: str


@dataclass(slots=True)
class Command:
    subcommand: str = ""
    options: set[str] = field(default_factory=set)
    operands: list[str] = field(default_factory=list)
    cwd: str = ""

    def covers(self, path: str) -> bool | None:
        """Whether its pathspecs take in `path`, as none at all do. None if they cannot tell."""
        if self.options & versioning.CHOOSING_OPTIONS or any(it.startswith(":") for it in self.operands):
            return None
        specs = [posixpath.normpath(posixpath.join(self.cwd, operand)) for operand in self.operands]
        return not specs or is_within(path, specs) or any(fnmatchcase(path, spec) for spec in specs)


@dataclass(slots=True)
class Effects:
    root: str = ""
    """The top of the work tree."""
    opened: dict[str, int] = field(default_factory=dict)
    """Files of the work tree, each with its last opening's event."""
    objects_after: dict[str, int] = field(default_factory=dict)
    """For each file, how many objects were stored before git opened another or replaced the index."""
    last_object: str = ""
    branches_read: set[str] = field(default_factory=set)
    branches_moved: list[str] = field(default_factory=list)
    """Or deleted. `HEAD` is a switch of branch, or a commit on none."""
    tracking_moved: list[str] = field(default_factory=list)
    """Remote-tracking branches, such as `origin/main`."""
    wrote_index: bool = False
    stages: bool = False
    """A commit that stages files itself replaces the index only once it has moved the branch."""
    is_partial: bool = False
    """A commit of chosen paths, which builds an index of its own."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GitRun(EventRef):
    """Its event is its last on a file."""

    process: Process
    command: Command
    did: Effects

    @property
    def is_commit(self) -> bool:
        """Unlike a fast-forward, which stores nothing."""
        is_new = self.did.last_object or self.command.subcommand in ("commit", "update-ref")
        return self.command.subcommand in versioning.COMMITTING and bool(is_new and self.did.branches_moved)

    @property
    def branch(self) -> str:
        return next((name for name in self.did.branches_moved if name != "HEAD"), "HEAD")


def git_runs(case: RunFacts) -> Timeline[GitRun]:
    """Those that bear on commits and pushes, and ran in a work tree. Ask for them through `case.fact`."""
    commands = {
        process.process_id: parse(program.arguments, process.cwd)
        for process in case.tree
        if process.exec_at and (program := program_of(case, process.process_id)).name == "git"
    }
    chosen = [key for key, command in commands.items() if command.subcommand in versioning.FOLLOWED]
    accesses = select(case, _Access, "git", processes=id_list(chosen)) if chosen else []
    runs = (
        GitRun(
            event_id=own[-1].event_id, ts=own[-1].ts, process_id=key, step_id=own[-1].step_id,
            process=case.tree[key], command=commands[key], did=_effects(own),
        )
        for key, own in grouped(accesses, lambda access: access.process_id).items()
    )  # fmt: skip
    return Timeline(case, (run for run in runs if run.did.root and not _is_snapshot(case, run)))


def _is_snapshot(case: RunFacts, run: GitRun) -> bool:
    """Agents keep their own history in a repository apart from the project's."""
    is_project = any(is_within(top, [run.did.root]) for top in case.fact(RunPaths).workspaces)
    return run.process.attribution == "housekeeping" and not is_project


def parse(arguments: Sequence[str], cwd: str) -> Command:
    command, words = Command(cwd=cwd), iter(arguments)
    for word in words:
        if word == "--":
            command.operands += words
        elif not word.startswith("-"):
            if command.subcommand:
                command.operands.append(word)
            else:
                command.subcommand = word
        elif not command.subcommand:
            value = next(words, "") if word in versioning.VALUED_OPTIONS["git"] else ""
            command.cwd = posixpath.join(command.cwd, value) if word == "-C" else command.cwd
        else:
            valued = versioning.VALUED_OPTIONS.get(command.subcommand, frozenset())
            names = [word.partition("=")[0]] if word.startswith("--") else [f"-{it}" for it in word[1:]]
            for position, name in enumerate(names, 1):
                command.options.add(name)
                if name in valued:
                    if position == len(names) and "=" not in word:
                        next(words, "")
                    break
    return command


def _effects(accesses: Iterable[_Access]) -> Effects:
    did, last_opened, sources = Effects(), "", []
    for access in accesses:
        path = access.path
        if not did.root and (found := re.fullmatch(r"(?s)(.*)/\.git(/HEAD|/config)?", path)):
            did.root = found[1]
        elif found := re.search(r"/objects/(\w\w)/(\w{38,})$", path):
            did.last_object = found[1] + found[2]
            sources.append("" if did.is_partial else last_opened)
        elif "/.git/" not in path:
            if access.kind == "open" and did.root and is_within(path, [did.root]):
                did.opened[last_opened := path] = access.event_id
        elif access.kind == "open":
            did.branches_read.update(re.findall(r"/refs/heads/(.+)", path))
        elif access.kind == "create":
            did.is_partial = True
        elif path.endswith("/index"):
            did.wrote_index, did.stages, last_opened = True, bool(did.branches_moved), ""
        elif "/logs/" not in path.partition("/refs/")[0] + "/":
            did.tracking_moved += re.findall(r"/refs/remotes/(.+)", path)
            if found := re.search(r"/refs/heads/(.+)|/(HEAD|tables\.list)$", path):
                did.branches_moved.append(found[1] or "HEAD")
    # The last object of a commit is the commit itself.
    did.objects_after = Counter(filter(None, sources[:-1] if did.branches_moved else sources))
    return did


def undoing(case: RunFacts, commit: GitRun, runs: Sequence[GitRun]) -> GitRun | None:
    """A command between the commit and the last of `runs` that set or deleted the commit's branch."""
    for run in _between(case.fact(_rewinds), commit.event_id, runs[-1].event_id):
        if run.did.root == commit.did.root and commit.branch in run.did.branches_moved:
            return run
    return None


def _rewinds(case: RunFacts) -> list[GitRun]:
    def rewinds(command: Command) -> object:
        forcing = versioning.REWINDING.get(command.subcommand, frozenset[str]())
        return command.subcommand == "reset" or command.options & forcing

    return [run for run in case.fact(git_runs).all if rewinds(run.command)]


def _between(runs: Sequence[GitRun], first_event: int, last_event: int) -> Sequence[GitRun]:
    key = attrgetter("event_id")
    return runs[bisect_left(runs, first_event, key=key) : bisect_right(runs, last_event, key=key)]


def commit_of(case: RunFacts, path: str, edit: Edit | None, runs: Sequence[GitRun]) -> GitRun | Placement:
    """The commit that holds the file as the agent last wrote it. `runs` come oldest first."""
    versions = [it for it in edit.versions if it.after is not it.before] if edit else []
    checkouts = {it.process_id for it in versions if is_checkout(case, it)}
    own = [it for it in versions if it.process_id not in checkouts]
    since = own[-1].event_id if own else 0
    is_staged: bool | None = False
    is_doubtful = not own or len(runs) >= MOST_RUNS
    for run in _between(runs, since, sys.maxsize):
        if not is_within(path, [run.did.root]):
            continue
        so_far = [it for it in versions if it.event_id < run.event_id]
        stages = _stages(run, path, own, is_certain=bool(so_far) and net_edit(case, so_far).is_certain)
        if run.is_commit:
            holds = _either(stages, False if run.did.is_partial else is_staged)
            if holds and not undoing(case, run, runs):
                return run
            is_doubtful |= holds is not False
        if _unstages(run, path) or run.process_id in checkouts:
            is_staged = False if is_staged is False else None
        else:
            is_staged = _either(stages, is_staged)
    # An earlier state of the file may have been committed.
    runs = [run for run in runs if is_within(path, [run.did.root])]
    earlier = (_stages(run, path, [], is_certain=False) for run in _between(runs, 0, since))
    return "unknown" if is_doubtful or not runs or any(it is not False for it in earlier) else "left out"


def _either(one: bool | None, other: bool | None) -> bool | None:
    """`or`, where None is unknown."""
    return one or other or (None if None in (one, other) else False)


def _stages(run: GitRun, path: str, own: list[Version], *, is_certain: bool) -> bool | None:
    """Whether this command itself staged the last of the versions. None if that is not known."""
    command, did, last = run.command, run.did, own[-1] if own else None
    if last and last.process_id == run.process_id:
        # `git mv` leaves a file's changes unstaged.
        return True if last.after is None or last.after.writer is None else None
    is_staging = did.stages if run.is_commit else command.subcommand in versioning.STAGING and did.wrote_index
    since = last.event_id if last else 0
    if not is_staging or run.event_id < since:
        return False
    covers = command.covers(path)
    if last and (last.after is None or last.kind == "symlink"):
        return covers
    if did.opened.get(path, 0) <= since:
        is_moved_folder = last and last.kind == "rename" and any(is_within(it, [path]) for it in did.opened)
        return covers if is_moved_folder and path not in did.opened else False
    if covers is not False and _stored(run, path):
        return True
    return covers if not covers or is_certain else None


def storing_run(edit: Edit, runs: Iterable[GitRun]) -> GitRun | None:
    """A git command that stored a new object for the file after the edit: its text did change."""
    later = (run for run in runs if run.did.opened.get(edit.path, 0) > edit.last.event_id)
    return next((run for run in later if _stored(run, edit.path)), None)


def _stored(run: GitRun, path: str) -> bool:
    """The objects that follow a commit's last file include a tree for each folder that changed."""
    objects = run.did.objects_after
    if not run.is_commit or path != next(reversed(objects), None):
        return path in objects
    top = len(run.did.root)
    folders = {name[:at] for name in objects for at, char in enumerate(name) if char == "/" and at >= top}
    return objects[path] > len(folders)


def _unstages(run: GitRun, path: str) -> bool:
    command = run.command
    is_unstaging = command.subcommand in versioning.UNSTAGING or (
        command.subcommand == "rm" and "--cached" in command.options
    )
    if not (is_unstaging and run.did.wrote_index):
        return False
    # `git reset HEAD~1` names a commit, and `git reset a.py` a file.
    return command.covers(path) is not False or not any(re.search(r"\w\.\w", it) for it in command.operands)


def has_sent(case: RunFacts, push: GitRun) -> bool:
    """Git packs objects for any push that makes or moves a branch, over any protocol."""
    helpers = (program_of(case, process.process_id) for process in case.tree.subtree(push.process))
    return bool(push.did.tracking_moved) or any("pack-objects" in it.arguments[:3] for it in helpers)


def carries(push: GitRun, commit: GitRun, runs: Sequence[GitRun]) -> bool:
    """Whether the push surely sent a branch that held the commit."""
    if push.event_id < commit.event_id or push.did.root != commit.did.root:
        return False
    holders = {commit.branch, "HEAD"}
    for run in _between(runs, commit.event_id + 1, push.event_id):
        if run.did.root == commit.did.root:
            command, moved = run.command, set(run.did.branches_moved)
            is_named = not holders.isdisjoint(command.operands)
            is_new = command.subcommand == "branch" or command.options & versioning.BRANCHING_OPTIONS
            if (is_named and command.subcommand in ("merge", "rebase")) or (
                is_new and holders & run.did.branches_read and (is_named or len(command.operands) == 1)
            ):
                holders |= moved | ({"HEAD"} if command.subcommand != "branch" else set())
            elif "HEAD" in moved and command.subcommand in ("checkout", "switch"):
                holders = holders | {"HEAD"} if is_named else holders - {"HEAD"}
    return not holders.isdisjoint(_sources(push))


def _sources(push: GitRun) -> set[str]:
    """The local branches that it sent."""
    refspecs = [it.lstrip("+").replace("refs/heads/", "").partition(":") for it in push.command.operands[1:]]
    if not push.did.tracking_moved:
        return {source for source, _, _ in refspecs} or (
            set() if "--tags" in push.command.options else {"HEAD"}
        )
    sources = {destination: source for source, _, destination in refspecs}
    return {sources.get(name, name) for name in (it.partition("/")[2] for it in push.did.tracking_moved)}
