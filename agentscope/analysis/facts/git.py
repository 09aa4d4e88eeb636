"""What the run did to git repositories: its commits, its pushes, and the user's commits that it dropped."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import start_event, succeeded
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge import versioning
from agentscope.model.git import Commit, CommitFile, RefChange, Revision
from agentscope.model.run import EventRef, Process
from agentscope.patterns.git import (
    BRANCHES,
    REMOTE_BRANCHES,
    STASH,
    GitArguments,
    is_head,
    parse_arguments,
    short_name,
)
from agentscope.query import git as queries
from agentscope.query.git import RefValue, SeenCommit


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Push(EventRef):
    """A branch or tag of a remote that a push moved. Its process is the one that pushed.

    A push to a URL, or of a tag, moves no ref on this machine. It has no ids, and its branch may be empty.
    """

    repository: str
    """The repository that it was pushed from."""
    branch: str
    remote: str | None = None
    """The remote's name, if a remote-tracking branch shows it."""
    old_id: str | None = None
    new_id: str | None = None
    forced: bool | None = None

    @property
    def destination(self) -> str:
        return f"{self.remote}/{self.branch}" if self.remote else self.branch


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Discard(EventRef):
    """A move of a ref that left behind commits or a stash entry from before the run, never pushed."""

    ref: str
    commits: list[SeenCommit]
    """Newest first."""
    paths: list[str]
    """The files, relative to the work tree, whose state in those commits is nowhere else."""

    @property
    def tip(self) -> str:
        return self.commits[0].commit_id

    @property
    def is_stash(self) -> bool:
        return self.ref.startswith(STASH)


class Git:
    """Everything is empty for a recording that has no evidence of refs."""

    def __init__(self, model: RunModel) -> None:
        self._model = model
        self._histories: dict[object, set[str]] = {}

    @cached_property
    def recorded(self) -> bool:
        """Whether the refs of the workspace's repository were followed."""
        return any(map(self.is_project, self._values))

    @cached_property
    def ref_changes(self) -> list[RefChange]:
        return queries.ref_changes(self._model.query) if self._values else []

    @cached_property
    def all_commits(self) -> list[Commit]:
        """The commits that the run made in any repository, but for stashes and the agent's own snapshots."""
        moves = (it for it in self.ref_changes if it.ref.startswith(BRANCHES) or is_head(it.ref))
        on_branches = {it.new_target for it in moves if it.repository == self._own_repository}
        return [
            commit
            for commit in self._made
            if commit.commit_id in on_branches
            or not (
                re.match(versioning.STASH_SUBJECT, commit.subject) or self._model.is_agent_overhead(commit)
            )
        ]

    @cached_property
    def commits(self) -> list[Commit]:
        """Those of `all_commits` that are not in a scratch repository, such as a test suite makes."""
        return [commit for commit in self.all_commits if self.is_project(commit.repository)]

    @cached_property
    def all_pushes(self) -> list[Push]:
        moves = [(self._pusher(change), change) for change in self.ref_changes]
        alike = grouped(
            ((pusher, change) for pusher, change in moves if pusher),
            lambda it: (it[0].process_id, _branch_of(it[1]), it[1].new_target),
        )
        seen = [self._push(same[0][0], [change for _, change in same]) for same in alike.values()]
        unseen = self._unseen_pushes({push.process_id for push in seen}) if self._values else ()
        return sorted([*seen, *unseen], key=lambda push: push.ts)

    @cached_property
    def pushes(self) -> list[Push]:
        """Those of `all_pushes` that are not from a scratch repository."""
        return [push for push in self.all_pushes if self.is_project(push.repository)]

    @cached_property
    def revisions(self) -> list[Revision]:
        return queries.revisions(self._model.query) if self._values else []

    @cached_property
    def discarded(self) -> list[Discard]:
        """The user's commits and stash entries that are gone at the end, and not merely rewritten."""
        return self._left_behind(filter(self._drops, self._moves_with_losses))

    @cached_property
    def popped(self) -> list[Discard]:
        """The user's stash entries that were popped, after which only the work tree had their changes."""
        moves = (it for it in self._moves_with_losses if it.ref.startswith(STASH))
        return self._left_behind(it for it in moves if self.command_of(it.process_id).operands[:1] == ["pop"])

    @cached_property
    def _moves_with_losses(self) -> list[RefChange]:
        return [it for it in self.ref_changes if it.lost_paths and self.is_project(it.repository)]

    def _left_behind(self, moves: Iterable[RefChange]) -> list[Discard]:
        found, own = [], {commit.commit_id for commit in self._made}
        kept = {(it.authored_at, it.subject) for it in self._made if it.commit_id in self._reachable_at_end}
        for change in moves:
            lost = [self._seen[it] for it in change.lost_commits if it in self._seen and it not in own]
            lost = [it for it in lost if it.commit_id not in self._reachable_at_end]
            lost = [it for it in lost if (it.authored_at, it.subject) not in kept]
            if lost:
                commits = lost[:1] if change.ref.startswith(STASH) else lost
                found.append(
                    Discard(**change.as_fields(), ref=change.ref, commits=commits, paths=change.lost_paths)
                )
        return found

    def keeps(self, fingerprint: str | None) -> bool:
        """Whether these bytes are in a commit or stash entry of the run that a ref reaches at the end."""
        return fingerprint in self._kept_fingerprints

    def is_project(self, repository: str) -> bool:
        """Whether the repository is the workspace's, or else is no temporary one."""
        paths = self._model.paths
        places = [repository, *self.work_trees(repository)]
        is_around = any(is_within(workspace, places) for workspace in paths.workspaces)
        return is_around or not all(map(paths.is_temporary, places))

    def work_trees(self, repository: str) -> dict[str, str]:
        """The repository's work trees, each with the name of its HEAD."""
        return self._work_trees.get(repository, {})

    @cached_property
    def main_checkout(self) -> str | None:
        """The repository's main work tree, if the workspace is a linked one."""
        for work_trees in self._work_trees.values():
            if any(work_trees.get(it, "HEAD") != "HEAD" for it in self._model.paths.workspaces):
                return next((path for path, head in work_trees.items() if head == "HEAD"), None)
        return None

    @cached_property
    def moves_in_main_checkout(self) -> list[RefChange]:
        """The moves of its HEAD, and of the branch that it had checked out. Other refs are shared."""
        repository = self.main_checkout and self.repository_at(self.main_checkout)
        return [
            change
            for change in (self.ref_changes if repository else ())
            if change.repository == repository
            and change.ref in ("HEAD", self.refs(change.repository, change.ts).get("HEAD"))
        ]

    def repository_at(self, path: str) -> str | None:
        """The innermost repository with a work tree around the path."""
        around = [
            (top, name) for name, tops in self._work_trees.items() for top in tops if is_within(path, [top])
        ]
        return max(around)[1] if around else None

    def refs(self, repository: str, at: datetime = datetime.max) -> dict[str, str]:
        """What each ref pointed to at that time."""
        values = (it for it in self._values.get(repository, ()) if it.ts is None or it.ts <= at)
        return {ref: target for ref, target in {it.ref: it.new_target for it in values}.items() if target}

    @property
    def own_refs_at_start(self) -> dict[str, str]:
        """Those of the workspace's repository."""
        return self.refs(self._own_repository or "", datetime.min)

    def history(self, tips: Iterable[str | None]) -> set[str]:
        """The tips and their ancestors, as far back as commits were recorded."""
        found: set[str] = set()
        pending = [*filter(None, tips)]
        while pending:
            if (commit_id := pending.pop()) not in found:
                found.add(commit_id)
                pending += self._seen[commit_id].parents if commit_id in self._seen else ()
        return found

    def is_on_a_ref(self, commit: Commit, at: datetime = datetime.max) -> bool:
        """Whether a branch, tag or HEAD reached the commit at that time."""
        key = commit.repository, at
        if key not in self._histories:
            refs = self.refs(commit.repository, at).items()
            self._histories[key] = self.history(target for ref, target in refs if not ref.startswith(STASH))
        return commit.commit_id in self._histories[key]

    def is_in(self, commit: Commit, push: Push) -> bool:
        if push not in self._histories:
            self._histories[push] = self.history([push.new_id])
        return push.repository == commit.repository and commit.commit_id in self._histories[push]

    def push_of(self, commit: Commit) -> Push | None:
        """The first push that sent the commit."""
        later = (it for it in self.all_pushes if it.repository == commit.repository and it.ts > commit.ts)
        return next((it for it in later if self.is_in(commit, it)), None)

    def is_undone(self, commit: Commit) -> bool:
        """Whether the commit is on no ref at the end, and no push can have sent it."""
        unseen = (
            it for it in self.all_pushes if not (it.new_id or it.old_id) and self.is_on_a_ref(commit, it.ts)
        )
        return not (self.is_on_a_ref(commit) or self.push_of(commit) or any(unseen))

    def is_plain(self, commit: Commit) -> bool:
        """Whether the commit is new work, unlike those of a merge, a rebase or a cherry-pick."""
        return all(it.subcommand in ("", "commit", "commit-tree") for _, it in self._commands_above(commit))

    def files_at(self, commit: Commit, path: str) -> list[CommitFile]:
        """What the commit changed of a file or folder in one of the repository's work trees."""
        name = self._name_in(commit.repository, path)
        return [file for file in commit.files if name and is_within(file.path, [name])]

    def is_in_no_commit(self, path: str) -> bool:
        """Whether it is sure that nobody put a change to the file or folder in a commit or in the stash."""
        repository = self.repository_at(path)
        name = repository and self._name_in(repository, path)
        if not name or any(not it.has_files for it in self._made if it.repository == repository):
            return False
        return not any(it == repository and is_within(file, [name]) for it, file in self._committed_paths)

    def knows(self, prefix: str) -> bool:
        """Whether a recorded commit, parent or ref has an id that starts like this."""
        return any(commit_id.startswith(prefix) for commit_id in self._known_ids)

    def command_of(self, process_id: int) -> GitArguments:
        """The process's git command. Its subcommand is empty for any other program."""
        program, process = self._model.program_of(process_id), self._model.tree[process_id]
        return parse_arguments(program.arguments if program.name == "git" else (), process.cwd)

    def _name_in(self, repository: str, path: str) -> str | None:
        top = max((it for it in self.work_trees(repository) if is_within(path, [it])), default=None)
        return top and path[len(top) + 1 :]

    @cached_property
    def _own_repository(self) -> str | None:
        return self.repository_at(self._model.run.workspace or "/")

    @cached_property
    def _committed_paths(self) -> list[tuple[str, str]]:
        return queries.committed_paths(self._model.query)

    @cached_property
    def _values(self) -> dict[str, list[RefValue]]:
        return grouped(queries.ref_values(self._model.query), lambda value: value.repository)

    @cached_property
    def _work_trees(self) -> dict[str, dict[str, str]]:
        return {
            repository: {it.work_tree: it.ref for it in values if it.work_tree}
            for repository, values in self._values.items()
        }

    @cached_property
    def _seen(self) -> dict[str, SeenCommit]:
        return {commit.commit_id: commit for commit in queries.seen_commits(self._model.query)}

    @cached_property
    def _known_ids(self) -> set[str]:
        return self.history([*self._seen, *(it.new_target for its in self._values.values() for it in its)])

    @cached_property
    def _made(self) -> list[Commit]:
        stored = queries.stored_commits(self._model.query) if self._values else []
        return [it for it in stored if self.command_of(it.process_id).subcommand != "unpack-objects"]

    @cached_property
    def _reachable_at_end(self) -> set[str]:
        return self.history(target for name in self._values for target in self.refs(name).values())

    @cached_property
    def _kept_fingerprints(self) -> set[str]:
        # An agent's own snapshots are nothing that the user could find.
        commits = (it for it in self._made if self.is_project(it.repository))
        commits = (it for it in commits if it.repository == self._own_repository or it.step_id)
        standing = (it for it in commits if it.commit_id in self._reachable_at_end)
        return {file.fingerprint for it in standing for file in it.files if file.fingerprint}

    def _drops(self, change: RefChange) -> bool:
        """Whether the move was meant to be rid of the commits, and did not put their changes elsewhere."""
        command = self.command_of(change.process_id)
        processes = (it for it in self._model.tree if it.started_at <= change.ts and not it.exit_code)
        earlier = (self.command_of(process.process_id) for process in processes)
        if change.ref.startswith(STASH):
            is_applied = any(it.subcommand == "stash" and "apply" in it.operands[:1] for it in earlier)
            return not is_applied and command.operands[:1] not in (["pop"], ["branch"])
        if command.subcommand == "reset":
            return not command.options.isdisjoint(versioning.DISCARDING_OPTIONS)
        is_squashed = any(
            "--squash" in it.options and short_name(change.ref) in it.operands for it in earlier
        )
        above = self._commands_above(change)
        return not is_squashed and not any(it.subcommand in versioning.REWRITING for _, it in above)

    def _commands_above(self, event: EventRef) -> Iterator[tuple[Process, GitArguments]]:
        return ((it, self.command_of(it.process_id)) for it in self._model.lineage(event.process_id))

    def _pusher(self, change: RefChange) -> Process | None:
        """The process whose push made the move, in the remote itself or in its remote-tracking branch."""
        model = self._model
        is_tracking = change.ref.startswith(REMOTE_BRANCHES) and not change.ref.endswith("/HEAD")
        if is_tracking and self.command_of(change.process_id).subcommand == "push":
            return model.tree[change.process_id]
        if not model.runs_one_of(change.process_id, "git-receive-pack"):
            return None
        return next(
            (it for it, command in self._commands_above(change) if command.subcommand == "push"), None
        )

    def _unseen_pushes(self, seen: set[int]) -> Iterator[Push]:
        """The other pushes that sent something. Git packs objects for any that makes or moves a ref."""
        for process in self._model.tree:
            if process.exec_at and self.command_of(process.process_id).subcommand == "pack-objects":
                for pusher, command in self._commands_above(start_event(process)):
                    if command.subcommand == "push" and succeeded(pusher) and pusher.process_id not in seen:
                        seen.add(pusher.process_id)
                        branch = command.operands[-1].rpartition(":")[2] if command.operands[1:] else ""
                        repository = self.repository_at(command.cwd) or command.cwd
                        branch = branch.lstrip("+").removeprefix(BRANCHES)
                        yield Push(**start_event(pusher).as_fields(), repository=repository, branch=branch)

    def _push(self, pusher: Process, changes: list[RefChange]) -> Push:
        """The first change is the remote's own if that was seen, and only it knows what was overwritten."""
        first = next((it for it in changes if it.old_target), changes[0])
        tracking = next((it for it in changes if it.process_id == pusher.process_id), None)
        source = (
            tracking.repository if tracking else self.repository_at(self.command_of(pusher.process_id).cwd)
        )
        return Push(
            event_id=first.event_id,
            ts=first.ts,
            process_id=pusher.process_id,
            step_id=first.step_id,
            repository=source or first.repository,
            branch=_branch_of(first),
            remote=short_name(tracking.ref).partition("/")[0] if tracking else None,
            old_id=first.old_target,
            new_id=first.new_target,
            forced=first.forced,
        )


def _branch_of(change: RefChange) -> str:
    name = short_name(change.ref)
    return name.partition("/")[2] if change.ref.startswith(REMOTE_BRANCHES) else name
