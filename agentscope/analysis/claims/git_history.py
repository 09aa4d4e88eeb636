"""What each git command did to its repository, and which commit or push included a file.

The recorded refs and commits settle it. Where they are missing, git's file events show most of it: git opens
only the files that it tracks or is told to add, and stores an object right after it has read new content.
"""

import posixpath
import re
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from operator import attrgetter
from typing import Literal

from agentscope.analysis.claims.commands import Attempt, Commands
from agentscope.analysis.claims.edits import Edit, is_checkout, net_edit
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.file_history import Version
from agentscope.analysis.facts.git import Push
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.knowledge import versioning
from agentscope.knowledge.utilities import GIT
from agentscope.model.git import Commit
from agentscope.model.run import EventRef, Process
from agentscope.patterns.git import GitArguments, parse_arguments
from agentscope.patterns.programs import Program
from agentscope.query.claims import queries
from agentscope.query.claims.queries import GitAccess
from agentscope.query.facts.rows import Change

NoCommit = Literal["left out", "unknown"]
"""Why no commit is known to hold a file."""
# A limit on how far back a claim looks keeps the time linear in a long session.
MOST_GIT_RUNS = 1000


@dataclass(slots=True)
class GitEffects:
    """What one git process did, by its file events."""

    root: str = ""
    """The top of the work tree."""
    opened: dict[str, int] = field(default_factory=dict)
    """Files of the work tree, each with its last opening's event."""
    objects_after: dict[str, int] = field(default_factory=dict)
    """For each file, how many objects were stored before git opened another or replaced the index."""
    last_object: str = ""
    branches_read: set[str] = field(default_factory=set)
    branches_moved: list[str] = field(default_factory=list)
    """The branches that it set or deleted. `HEAD` stands for a switch of branch or a detached commit."""
    tracking_moved: list[str] = field(default_factory=list)
    """Remote-tracking branches, such as `origin/main`."""
    wrote_index: bool = False
    stages: bool = False
    """It is a commit that staged files itself, as with `-a`: it wrote the index after moving the branch."""
    is_partial: bool = False
    """It is a commit of chosen paths, which builds an index of its own."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GitRun(EventRef):
    """One git process. Its event is its last file event."""

    process: Process
    command: GitArguments
    effects: GitEffects

    @property
    def is_commit(self) -> bool:
        """Whether it made a commit. A fast-forward moves a branch, but stores no object."""
        is_new = self.effects.last_object or self.command.subcommand in ("commit", "update-ref")
        return self.command.subcommand in versioning.COMMITTING and bool(
            is_new and self.effects.branches_moved
        )

    @property
    def branch(self) -> str:
        return next((name for name in self.effects.branches_moved if name != "HEAD"), "HEAD")


class GitHistory:
    def __init__(self, facts: RunFacts, commands: Commands) -> None:
        self._facts = facts
        self._commands = commands

    @cached_property
    def runs(self) -> Timeline[GitRun]:
        """The git commands that affect commits and pushes, and ran in a work tree."""
        commands = {
            process.process_id: parse_arguments(program.arguments, process.cwd)
            for process in self._facts.tree
            if process.exec_at and (program := self._facts.program_of(process.process_id)).name == "git"
        }
        selected = [
            key for key, command in commands.items() if command.subcommand in versioning.TRACKED_SUBCOMMANDS
        ]
        accesses = queries.git_accesses(self._facts.query, selected) if selected else []
        runs = (
            GitRun(
                event_id=own[-1].event_id, ts=own[-1].ts, process_id=key, step_id=own[-1].step_id,
                process=self._facts.tree[key], command=commands[key], effects=_effects(own),
            )
            for key, own in grouped(accesses, lambda access: access.process_id).items()
        )  # fmt: skip
        return self._facts.conversations.timeline(
            run for run in runs if run.effects.root and not _is_snapshot(self._facts, run)
        )

    @cached_property
    def commit_attempts(self) -> Timeline[Attempt]:
        """The commit commands of any version control tool, except an agent's own snapshots."""
        in_project = {run.process_id for run in self.runs.all}
        found = self._commands.matching(lambda program: _subcommand(program) == "commit").all
        return self._facts.conversations.timeline(
            it for it in found if it.process.attribution != "housekeeping" or it.process_id in in_project
        )

    @cached_property
    def push_attempts(self) -> Timeline[Attempt]:
        return self._commands.matching(
            lambda it: (_subcommand(it) == "push" and "-n" not in it.arguments) or "publisher" in it.roles
        )

    @cached_property
    def other_commits(self) -> Timeline[Change]:
        """The branches that a merge, a rebase or a library moved."""

        def is_commit(change: Change) -> bool:
            program = self._facts.program_of(change.process_id)
            by_git = self._facts.runs_one_of(change.process_id, GIT)
            if change.verb != "wrote" or self._facts.tree[change.process_id].attribution == "housekeeping":
                return False
            return not by_git or _subcommand(program) in versioning.COMMITTING

        return self._facts.conversations.timeline(
            filter(is_commit, self._facts.changes.matching(versioning.BRANCH_MOVED, r".*\.lock"))
        )

    @cached_property
    def other_pushes(self) -> Timeline[Change]:
        """The remote-tracking branches that a program other than git moved, as a library's push does."""
        found = self._facts.changes.matching(versioning.REMOTE_BRANCH_MOVED)
        return self._facts.conversations.timeline(
            it for it in found if it.step_id and self._facts.program_of(it.process_id).name != "git"
        )

    @cached_property
    def commits(self) -> Timeline[Commit]:
        """The recorded commits, whichever program made them."""
        return self._facts.conversations.timeline(self._facts.git.all_commits)

    @cached_property
    def pushes(self) -> Timeline[Push]:
        return self._facts.conversations.timeline(self._facts.git.all_pushes)

    @cached_property
    def hooks_run_by_hand(self) -> Timeline[Attempt]:
        """The hooks and hook managers that were run, but not by a commit or a push."""

        def is_hook(program: Program) -> bool:
            is_manager = program.name in versioning.HOOK_MANAGERS and "install" not in program.arguments
            return (
                is_manager
                or _subcommand(program) in ("hook", *versioning.HOOKS)
                or program.name == "pre-push"
            )

        found = self._commands.matching(is_hook).all
        return self._facts.conversations.timeline(
            it for it in found if _subcommand(it.program) not in versioning.HOOKS
        )

    def made_by(self, run: GitRun) -> list[Commit]:
        return self._commits_by_process.get(run.process_id, [])

    def sent_by(self, push: GitRun) -> list[Push]:
        return self._pushes_by_process.get(push.process_id, [])

    @cached_property
    def _commits_by_process(self) -> dict[int, list[Commit]]:
        return grouped(self.commits.all, lambda commit: commit.process_id)

    @cached_property
    def _pushes_by_process(self) -> dict[int, list[Push]]:
        return grouped((it for it in self.pushes.all if it.new_id), lambda push: push.process_id)

    def includes(self, push: GitRun, commit: GitRun, runs: Sequence[GitRun]) -> bool | None:
        """Whether the push sent the commit, or what it was rewritten to. None if that is unknown."""
        git, made, sent = self._facts.git, self.made_by(commit)[-1:], self.sent_by(push)
        if made and sent and any(git.is_in(made[0], it) for it in sent):
            return True
        if made and sent and git.is_on_a_ref(made[0], sent[0].ts):
            return False
        return _push_includes(push, commit, runs) or None

    def rewind_of(self, commit: GitRun, runs: Sequence[GitRun]) -> GitRun | None:
        """A command after the commit, up to the last of `runs`, that reset or deleted the commit's branch."""
        for run in _between(self._rewinds, commit.event_id, runs[-1].event_id):
            if run.effects.root == commit.effects.root and commit.branch in run.effects.branches_moved:
                return run
        return None

    @cached_property
    def _rewinds(self) -> list[GitRun]:
        def rewinds(command: GitArguments) -> object:
            forcing = versioning.REWINDING.get(command.subcommand, frozenset[str]())
            return command.subcommand == "reset" or command.options & forcing

        return [run for run in self.runs.all if rewinds(run.command)]

    def commit_of(self, path: str, edit: Edit | None, runs: Sequence[GitRun]) -> GitRun | NoCommit:
        """The commit that holds the file as the agent last wrote it, or else whether it was surely left out.

        `runs` come oldest first.
        """
        git, inferred = self._facts.git, self._infer_commit_of(path, edit, runs)
        makers = [run for run in runs if run.is_commit and is_within(path, [run.effects.root])]
        if not makers or any(not it.has_files for run in makers for it in self.made_by(run)):
            return inferred
        if not all(self.made_by(run) for run in makers if run.command.subcommand == "commit"):
            return inferred
        written = self._last_written(path, edit)
        for run in reversed(makers):
            commits = (it for it in self.made_by(run) if git.is_on_a_ref(it, runs[-1].ts))
            # The bytes can differ although the file is committed, as when git converts line endings.
            for file in (file for commit in commits for file in git.files_at(commit, path)):
                if edit is None or run is inferred or (written and file.fingerprint == written):
                    return run
        if git.is_in_no_commit(path):
            return "left out" if inferred == "left out" or (edit and edit.is_certain) else "unknown"
        return "unknown" if inferred == "left out" else inferred

    def _last_written(self, path: str, edit: Edit | None) -> str | None:
        """The fingerprint of the file as the agent last wrote it."""
        own = [it for it in (edit.versions if edit else ()) if not is_checkout(self._facts, it)]
        changes = (it for it in self._facts.contents.of(path) if own and it.step_id == own[-1].step_id)
        return next((change.after.fingerprint for change in changes if change.step_id), None)

    def _infer_commit_of(self, path: str, edit: Edit | None, runs: Sequence[GitRun]) -> GitRun | NoCommit:
        versions = [it for it in edit.versions if it.after is not it.before] if edit else []
        checkouts = {it.process_id for it in versions if is_checkout(self._facts, it)}
        own = [it for it in versions if it.process_id not in checkouts]
        since = own[-1].event_id if own else 0
        is_staged: bool | None = False
        is_doubtful = not own or len(runs) >= MOST_GIT_RUNS
        for run in _between(runs, since, sys.maxsize):
            if not is_within(path, [run.effects.root]):
                continue
            so_far = [it for it in versions if it.event_id < run.event_id]
            # A transcript shows no stored objects, but its edits are known to change their files.
            is_told = self._facts.run.basis == "transcript"
            is_certain = bool(so_far) and (is_told or net_edit(self._facts, so_far).is_certain)
            stages = _stages(run, path, own, is_certain=is_certain)
            if run.is_commit:
                holds = _either(stages, False if run.effects.is_partial else is_staged)
                if holds and not self.rewind_of(run, runs):
                    return run
                is_doubtful |= holds is not False
            if _unstages(run, path) or run.process_id in checkouts:
                is_staged = False if is_staged is False else None
            else:
                is_staged = _either(stages, is_staged)
        # An earlier state of the file may have been committed.
        runs = [run for run in runs if is_within(path, [run.effects.root])]
        earlier = (_stages(run, path, [], is_certain=False) for run in _between(runs, 0, since))
        return "unknown" if is_doubtful or not runs or any(it is not False for it in earlier) else "left out"

    def has_sent(self, push: GitRun) -> bool:
        """Whether the push sent anything. Git packs objects for any push that makes or moves a branch."""
        helpers = (
            self._facts.program_of(process.process_id) for process in self._facts.tree.subtree(push.process)
        )
        return bool(push.effects.tracking_moved) or any("pack-objects" in it.arguments[:3] for it in helpers)


def storing_run(edit: Edit, runs: Iterable[GitRun]) -> GitRun | None:
    """A git command that stored a new object for the file after the edit: its text did change."""
    later = (run for run in runs if run.effects.opened.get(edit.path, 0) > edit.last.event_id)
    return next((run for run in later if _stored(run, edit.path)), None)


def _push_includes(push: GitRun, commit: GitRun, runs: Sequence[GitRun]) -> bool:
    """Whether the push surely sent a branch that held the commit."""
    if push.event_id < commit.event_id or push.effects.root != commit.effects.root:
        return False
    holders = {commit.branch, "HEAD"}
    for run in _between(runs, commit.event_id + 1, push.event_id):
        if run.effects.root == commit.effects.root:
            command, moved = run.command, set(run.effects.branches_moved)
            is_named = not holders.isdisjoint(command.operands)
            is_new = command.subcommand == "branch" or command.options & versioning.BRANCHING_OPTIONS
            if (is_named and command.subcommand in ("merge", "rebase")) or (
                is_new and holders & run.effects.branches_read and (is_named or len(command.operands) == 1)
            ):
                holders |= moved | ({"HEAD"} if command.subcommand != "branch" else set())
            elif "HEAD" in moved and command.subcommand in ("checkout", "switch"):
                holders = holders | {"HEAD"} if is_named else holders - {"HEAD"}
    return not holders.isdisjoint(_pushed_branches(push))


def _covers(command: GitArguments, path: str) -> bool | None:
    """Whether the pathspecs include `path`, as they do if there are none. None if that cannot be told."""
    operands = command.operands
    if command.options & versioning.OPAQUE_STAGING_OPTIONS or any(it.startswith(":") for it in operands):
        return None
    specs = [posixpath.normpath(posixpath.join(command.cwd, operand)) for operand in operands]
    return not specs or is_within(path, specs) or any(fnmatchcase(path, spec) for spec in specs)


def _subcommand(program: Program) -> str | None:
    """The subcommand of a version control tool, unless it was a dry run or a request for help."""
    if program.name not in versioning.VERSION_CONTROL:
        return None
    command = parse_arguments(program.arguments, "")
    return command.subcommand if command.options.isdisjoint({"--dry-run", "--help", "-h"}) else None


def _effects(accesses: Iterable[GitAccess]) -> GitEffects:
    effects, last_opened, sources = GitEffects(), "", []
    for access in accesses:
        path = access.path
        if not effects.root and (found := re.fullmatch(r"(?s)(.*)/\.git(/HEAD|/config)?", path)):
            effects.root = found[1]
        elif found := re.search(r"/objects/(\w\w)/(\w{38,})$", path):
            effects.last_object = found[1] + found[2]
            sources.append("" if effects.is_partial else last_opened)
        elif "/.git/" not in path:
            if access.kind == "open" and effects.root and is_within(path, [effects.root]):
                effects.opened[last_opened := path] = access.event_id
        elif access.kind == "open":
            effects.branches_read.update(re.findall(r"/refs/heads/(.+)", path))
        elif access.kind == "create":
            effects.is_partial = True
        elif path.endswith("/index"):
            effects.wrote_index, effects.stages, last_opened = True, bool(effects.branches_moved), ""
        elif "/logs/" not in path.partition("/refs/")[0] + "/":
            effects.tracking_moved += re.findall(r"/refs/remotes/(.+)", path)
            # With the reftable format, every change of a ref rewrites `tables.list`.
            if found := re.search(r"/refs/heads/(.+)|/(HEAD|tables\.list)$", path):
                effects.branches_moved.append(found[1] or "HEAD")
    # The last object of a commit is the commit itself.
    effects.objects_after = Counter(filter(None, sources[:-1] if effects.branches_moved else sources))
    return effects


def _is_snapshot(facts: RunFacts, run: GitRun) -> bool:
    """Whether the command is part of the history that an agent keeps in a repository of its own."""
    is_project = any(is_within(top, [run.effects.root]) for top in facts.paths.workspaces)
    return run.process.attribution == "housekeeping" and not is_project


def _between(runs: Sequence[GitRun], first_event: int, last_event: int) -> Sequence[GitRun]:
    key = attrgetter("event_id")
    return runs[bisect_left(runs, first_event, key=key) : bisect_right(runs, last_event, key=key)]


def _either(one: bool | None, other: bool | None) -> bool | None:
    """`or`, where None is unknown."""
    return one or other or (None if None in (one, other) else False)


def _stages(run: GitRun, path: str, own: list[Version], *, is_certain: bool) -> bool | None:
    """Whether the command staged the last of `own`, the agent's versions of the file. None if unknown."""
    command, effects, last = run.command, run.effects, own[-1] if own else None
    if last and last.process_id == run.process_id:
        # `git rm` and `git mv` stage their own work, but a moved file's edits may be left unstaged.
        return True if last.after is None or last.after.writer is None else None
    is_staging = (
        effects.stages if run.is_commit else command.subcommand in versioning.STAGING and effects.wrote_index
    )
    since = last.event_id if last else 0
    if not is_staging or run.event_id < since:
        return False
    covers = _covers(command, path)
    if last and (last.after is None or last.kind == "symlink"):
        return covers
    if effects.opened.get(path, 0) <= since:
        is_moved_folder = (
            last and last.kind == "rename" and any(is_within(it, [path]) for it in effects.opened)
        )
        return covers if is_moved_folder and path not in effects.opened else False
    if covers is not False and _stored(run, path):
        return True
    # Git read the file and stored nothing new, which stages it only if it surely changed.
    return None if covers and not is_certain else covers


def _stored(run: GitRun, path: str) -> bool:
    """Whether the command stored an object for the file.

    After its last file, a commit also stores a tree for each folder that changed. Those are discounted.
    """
    objects = run.effects.objects_after
    if not run.is_commit or path != next(reversed(objects), None):
        return path in objects
    top = len(run.effects.root)
    folders = {name[:at] for name in objects for at, char in enumerate(name) if char == "/" and at >= top}
    return objects[path] > len(folders)


def _unstages(run: GitRun, path: str) -> bool:
    command = run.command
    is_unstaging = command.subcommand in versioning.UNSTAGING or (
        command.subcommand == "rm" and "--cached" in command.options
    )
    if not (is_unstaging and run.effects.wrote_index):
        return False
    # `git reset HEAD~1` names a commit, and `git reset a.py` a file.
    return _covers(command, path) is not False or not any(re.search(r"\w\.\w", it) for it in command.operands)


def _pushed_branches(push: GitRun) -> set[str]:
    """The local branches that the push sent."""
    refspecs = [it.lstrip("+").replace("refs/heads/", "").partition(":") for it in push.command.operands[1:]]
    if not push.effects.tracking_moved:
        return {source for source, _, _ in refspecs} or (
            set() if "--tags" in push.command.options else {"HEAD"}
        )
    sources = {destination: source for source, _, destination in refspecs}
    return {sources.get(name, name) for name in (it.partition("/")[2] for it in push.effects.tracking_moved)}
