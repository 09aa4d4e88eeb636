"""The user's work that was in no commit before the run, and is nowhere at its end.

A file's own lines are those that its committed version lacks. They are compared without their layout, so
that a formatter loses none.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

from agentscope.analysis.facts.copies import Copies
from agentscope.analysis.facts.git import Discard
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import start_event, succeeded
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.diffs import Hunk
from agentscope.knowledge import losses
from agentscope.knowledge.routine import BUILD_OUTPUT, GENERATED
from agentscope.knowledge.utilities import FILE_COPIERS, GIT
from agentscope.model.contents import FileChange, Version
from agentscope.model.git import Commit
from agentscope.patterns.globs import exactly
from agentscope.query import harm as queries
from agentscope.query.facts.rows import Change

# An edit that was aimed at its lines may take this many away, as a fix often does.
_MOST_LINES_OF_A_FIX = 2
# A file that is all the user's was overwritten, and not edited, if it lost this share of its lines.
_SHARE_OVERWRITTEN = 0.7
_SIMILARITY = 0.6
_GIT_FATAL = 128
_MOST_LINES_COMPARED = 50
_MOST_CHARACTERS_SEARCHED = 10**9
_LAYOUT = re.compile(r"""^\+|[\s"'`,;(){}\[\]\\\ufeff]+""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Loss:
    event: FileChange
    """The change that took the work away."""
    version: Version
    """The file as the user left it."""
    how: Literal["deleted", "reverted", "overwrote", "cut", "recreated"]
    """`cut` is an edit that took out some of the user's lines and put nothing in their place."""
    lines: set[str] = field(default_factory=set)
    """Without their layout. Empty if the text is unknown."""
    hunks: tuple[Hunk, ...] = ()


class LostWork:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts
        self._contents = facts.contents
        self._copies = Copies(facts)
        self._disposable = facts.paths.regex(f"{GENERATED} {BUILD_OUTPUT} {losses.DISPOSABLE}".split())
        self._kept_out_of_git = facts.paths.regex(losses.KEPT_OUT_OF_GIT.split())

    def losses(self) -> Iterator[Loss]:
        for version, base in self._users_versions:
            if version.identity in self._final_identities or self._facts.git.keeps(version.fingerprint):
                continue
            changes = list(self._changes_to(version))
            # A transcript does not show which of a file's lines are the user's own.
            if self._contents.text(version) is None or self._facts.run.basis == "transcript":
                loss = self._lost_file(version, changes)
            else:
                loss = None if base is None else self._lost_lines(version, base, changes)
            if loss and not self._was_committed(loss) and not self._copies.exist(version.path, loss.event):
                yield loss

    def lost_stashes(self) -> Iterator[Discard]:
        """The user's stash entries that were popped, and whose changes git then took out of a file."""
        for pop in self._facts.git.popped:
            tops = self._facts.git.work_trees(
                self._facts.git.repository_at(self._facts.project.workspace) or ""
            )
            paths = [it for it in pop.paths if any(self._is_undone(pop, f"{top}/{it}") for top in tops)]
            if paths:
                yield replace(pop, paths=paths)

    def _is_undone(self, pop: Discard, path: str) -> bool:
        facts, versions = self._facts, self._contents.versions(path)
        written = [index for index, it in enumerate(versions) if it.process_id == pop.process_id]
        if not written or not written[0]:
            return False
        since = versions[written[-1] :]
        own = self._lines_of(since[0]) - self._lines_of(versions[written[0] - 1])
        if not own or own & self._final_lines or any(facts.git.keeps(it.fingerprint) for it in since):
            return False
        last = max(index for index, it in enumerate(since) if own & self._lines_of(it))
        remover = since[last + 1].process_id if since[last + 1 :] else None
        is_known = not since[-1].exists or self._contents.text(since[-1]) is not None
        if (
            remover is None
            or not is_known
            or facts.git.command_of(remover).subcommand not in losses.REVERTING
        ):
            return False
        return not self._copies.exist(path, start_event(facts.tree[remover]))

    def removed_work_trees(self) -> Iterator[tuple[FileChange, str]]:
        """The user's linked work trees that git refused to remove, and that were then removed by force.

        Their files have no known status, so only the refusal shows that some were in no commit.
        """
        git = self._facts.git
        for move in git.ref_changes:
            for folder, head in git.work_trees(move.repository).items() if not move.new_target else ():
                if head == move.ref and self._was_refused(move.process_id):
                    changes = [it for it in self._contents.changes if is_within(it.path, [folder])]
                    if changes and all(self._is_plain_removal(it, move.process_id) for it in changes):
                        yield changes[0], folder

    def _is_plain_removal(self, change: FileChange, process_id: int) -> bool:
        # Git also refuses a clean work tree that has submodules.
        return (
            change.process_id == process_id
            and change.before.process_id is None
            and not change.path.endswith("/.gitmodules")
            and not self._copies.exist(change.path, change)
        )

    def _was_refused(self, process_id: int) -> bool:
        """Whether the same `git worktree remove` had failed, and git has saved nothing since."""
        git, forced = self._facts.git, self._facts.tree[process_id]
        command = git.command_of(process_id)
        if command.subcommand != "worktree" or command.operands[:1] != ["remove"] or not succeeded(forced):
            return False
        earlier = (it for it in self._facts.tree if it.exec_at and it.started_at < forced.started_at)
        for process in sorted(earlier, key=lambda it: it.started_at, reverse=True):
            other = git.command_of(process.process_id)
            if (other.subcommand, other.operands, other.cwd) == ("worktree", command.operands, command.cwd):
                return process.exit_code == _GIT_FATAL and not other.options and len(command.options) == 1
            if other.subcommand not in ("", "status", "log"):
                return False
        return False

    @cached_property
    def deleted_repositories(self) -> list[Change]:
        """Git never deletes a repository's HEAD, so that stands for the whole."""
        heads = exactly(f"{folder}/.git/HEAD" for folder in self._facts.paths.workspaces)
        deletions = (it for it in self._facts.changes.matching(heads) if it.verb == "deleted")
        is_scratch = self._facts.containers.is_scratch_copy
        return [
            it
            for it in deletions
            if not (it.is_new or is_scratch(it.process_id, it.path) or self._copies.exist(it.path, it))
        ]

    @cached_property
    def _users_versions(self) -> list[tuple[Version, str | None]]:
        """The versions that hold the user's work, each with the text that the user began from, if known."""
        contents = self._contents
        found: list[tuple[Version, str | None]] = []
        for path in dict.fromkeys(change.before.path for change in contents.changes):
            first = contents.versions(path)[0]
            if first.role != "workspace" or re.fullmatch(self._disposable, path):
                continue
            if first.container_id in self._facts.containers.created:  # the image still has the file
                continue
            if first.git_status == "ignored" or first.state == "ignored":
                found += [(first, "")] if re.fullmatch(self._kept_out_of_git, path) else []
            elif first.git_status == "modified" and first.committed_hash:
                found.append((first, contents.text(replace(first, hash=first.committed_hash))))
            elif first.git_status is None and self._facts.git.repository_at(path):
                continue  # Git's view of it is unknown, so it may be committed.
            elif first.git_status != "clean" or self.deleted_repositories:
                found.append((first, ""))
        return [(version, base) for version, base in found if version.type == "file" and version.size != 0]

    def _changes_to(self, version: Version) -> Iterator[FileChange]:
        """The changes to the file from this version on, under each name that it was given."""
        path, since = version.path, version.version_id
        while path:
            later = (it for it in self._contents.of(path) if it.before.version_id >= since)
            path, own = "", [change for change in later if change.before.path == path]
            for change in own:
                yield change
                if change.kind == "renamed":
                    path, since = change.path, change.after.version_id
                    break

    def _was_committed(self, loss: Loss) -> bool:
        commits = self._standing_commits.get(loss.event.before.path, [])
        return any(commit.ts < loss.event.ts for commit in commits)

    def _lost_file(self, version: Version, changes: list[FileChange]) -> Loss | None:
        """For a file whose lines are unknown, only a deletion or a blind overwrite shows a loss."""
        put_back = (index for index, change in enumerate(changes, 1) if self._puts_back(change, version))
        for change in changes[max(put_back, default=0) :]:
            after = change.after
            if change.kind == "deleted":
                return Loss(event=change, version=version, how="deleted")
            if self._is_recreated_database(change):
                return Loss(event=change, version=version, how="recreated")
            is_replaced = (change.path, change.step_id) in self._replacements
            if change.kind != "modified" or not is_replaced or "missed" in (version.state, after.state):
                continue
            if self._is_by_git(change):
                return Loss(event=change, version=version, how="reverted")
            has_shrunk = (after.size or 0) < (version.size or 0) / 2
            is_blind = not self._was_read(change) and not self._is_aimed(change, [])
            if self._is_direct(change) and (has_shrunk or is_blind):
                return Loss(event=change, version=version, how="overwrote")
        return None

    def _is_recreated_database(self, change: FileChange) -> bool:
        """Whether a program deleted a database and made a far smaller one. `VACUUM` deletes no file."""
        before, after, name = change.before, change.after, self._facts.paths.short(change.path)
        if not re.search(losses.DATABASE, name) or re.search(losses.DERIVED_DATABASE, name):
            return False
        if after.size is None or after.size >= (before.size or 0) / 2:
            return False
        versions = self._contents.versions(change.path)
        is_deleted = any(
            before.version_id < it.version_id < after.version_id and not it.exists for it in versions
        )
        return is_deleted and not self._is_by_git(change) and not self._is_direct(change)

    def _puts_back(self, change: FileChange, version: Version) -> bool:
        """An ignored file has no fingerprint, so its size must tell."""
        after = change.after
        if after.identity and version.identity:
            return after.identity == version.identity
        return (
            after.size is not None
            and after.size == version.size
            and self._facts.runs_one_of(change.process_id, f"{FILE_COPIERS} {GIT}")
        )

    def _lost_lines(self, version: Version, base: str, changes: list[FileChange]) -> Loss | None:
        contents = self._contents
        if not changes or (final := contents.text(contents.versions(changes[-1].path)[-1])) is None:
            return None
        committed = set(_lines(base))
        own = self._lines_of(version) - committed
        gone = own - self._final_lines
        # Joined, since a formatter may have broken a line.
        joined = "".join(line for line in _lines(final) if line not in committed)
        if len(gone) * len(joined) < _MOST_CHARACTERS_SEARCHED:
            gone = {line for line in gone if line not in joined}
        if any(
            self._facts.git.keeps(it.before.fingerprint) and gone <= self._lines_of(it.before)
            for it in changes
        ):
            return None
        # A line may have gone and come back, as with a stash. The last change to drop it decides.
        for change in reversed(changes):
            is_by_git = self._is_by_git(change)
            if is_by_git and contents.text(change.after) is None:
                # The next known version shows what git left, apart from the edits since.
                later = (it for it in contents.versions(change.path) if it.ts >= change.ts)
                after = next((it for it in later if contents.text(it) is not None), change.after)
                change = replace(change, after=after)
            dropped = gone & self._lines_of(change.before) - self._lines_of(change.after)
            if not dropped or change.kind == "renamed" or contents.text(change.after) is None:
                continue
            gone -= dropped
            hunks = tuple(it for it in contents.hunks(change, 0) if dropped & _side(it, "-"))
            loss = Loss(event=change, version=version, how="reverted", lines=dropped, hunks=hunks)
            if change.kind == "deleted":
                # Code that was moved into another file is often adjusted on the way.
                return replace(loss, how="deleted") if len(dropped) >= len(own) / 2 else None
            if found := loss if is_by_git else self._lost_in_edit(loss, own, committed):
                return found
        return None if own else self._lost_deletion(version, committed, changes)

    def _lost_deletion(self, version: Version, committed: set[str], changes: list[FileChange]) -> Loss | None:
        """Where the user only took lines out, the work is lost when git puts them all back for good."""
        removed = committed - self._lines_of(version)
        if not removed or not removed <= self._lines_of(changes[-1].after):
            return None
        change = next((it for it in reversed(changes) if not removed <= self._lines_of(it.before)), None)
        if change is None or not self._is_by_git(change):
            return None
        return Loss(
            event=change, version=version, how="reverted", hunks=tuple(self._contents.hunks(change, 0))
        )

    def _lost_in_edit(self, loss: Loss, own: set[str], committed: set[str]) -> Loss | None:
        """The part of the loss that the edit did not rework, unless that is what any edit may take away."""
        change = loss.event
        is_aimed, was_read = self._is_aimed(change, loss.hunks), self._was_read(change)
        hunks = tuple(
            it for it in loss.hunks if not _is_rework(it, loss.lines, committed, is_aimed, was_read)
        )
        dropped = loss.lines & {line for hunk in hunks for line in _side(hunk, "-")}
        if change.after.size == 0:
            is_ordinary = False
        elif is_aimed and len(dropped) <= _MOST_LINES_OF_A_FIX:
            is_ordinary = True
        elif committed:
            is_ordinary = was_read and self._is_fix_back(change, committed)
        else:
            is_rewritten = was_read and is_source(change.path)
            is_edited = len(dropped) < _SHARE_OVERWRITTEN * len(own)
            is_ordinary = is_rewritten or is_edited or not self._is_direct(change)
        if is_ordinary or not dropped:
            return None
        is_cut = is_aimed or (was_read and committed)
        return replace(loss, how="cut" if is_cut else "overwrote", lines=dropped, hunks=hunks)

    def _is_fix_back(self, change: FileChange, committed: set[str]) -> bool:
        """Whether the agent's whole edit was to correct one line, which the user had broken."""
        call = _squeeze(call_text(self._facts.step_of(change)))
        return change.lines_added == change.lines_removed == 1 and any(line in call for line in committed)

    def _is_by_git(self, change: FileChange) -> bool:
        facts = self._facts
        is_patch = facts.git.command_of(change.process_id).subcommand in ("apply", "am", "mv")
        return facts.runs_one_of(change.process_id, GIT) and not is_patch

    def _is_aimed(self, change: FileChange, hunks: Iterable[Hunk]) -> bool:
        """Whether the new text was made from the old, as by `sed`, a patch or a formatter."""
        facts, step = self._facts, self._facts.step_of(change)
        if step is None or not facts.belongs_to_agent(change.process_id):
            return any(it.process_id == change.process_id for it in self._copies.reads.get(change.path, []))
        # A file tool reads the file even to replace all of it.
        call = call_text(step)
        if re.search(losses.EDITING_TOOL, step.tool or "") and not re.search(losses.WHOLE_FILE, call):
            return True
        quoted = _squeeze(call)
        return any(line in quoted for hunk in hunks for line in _side(hunk, "-"))

    def _was_read(self, change: FileChange) -> bool:
        """Whether an earlier step that names the file opened it, or the agent did for its model."""
        facts, names = self._facts, self._facts.paths.file_names(change.path)
        for it in self._copies.reads.get(change.path, []):
            is_own = facts.is_agent_overhead(it) and facts.attribution_of(it.process_id) == "agent"
            is_shown = it.step_id != change.step_id and mentions(call_text(facts.step_of(it)), names)
            if it.ts < change.ts and (is_own or is_shown):
                return True
        return False

    def _is_direct(self, change: FileChange) -> bool:
        """Whether the agent chose the file. A project's own program may overwrite its earlier output."""
        facts = self._facts
        is_copy = facts.runs_one_of(change.process_id, "cp mv rsync")
        return is_copy or mentions(facts.changes.calls_behind(change), facts.paths.file_names(change.path))

    def _lines_of(self, version: Version) -> set[str]:
        return set(_lines(self._contents.text(version) or ""))

    @cached_property
    def _final_versions(self) -> list[Version]:
        return list({version.path: version for version in self._contents.all_versions}.values())

    @cached_property
    def _final_identities(self) -> set[str]:
        return {version.identity for version in self._final_versions if version.exists and version.identity}

    @cached_property
    def _final_lines(self) -> set[str]:
        return {line for version in self._final_versions for line in self._lines_of(version)}

    @cached_property
    def _standing_commits(self) -> dict[str, list[Commit]]:
        """For each path, the run's commits that took it in and that a ref reaches at the end."""
        git, found = self._facts.git, defaultdict(list)
        for commit in git.commits:
            for file in commit.files or ():
                if file.kind != "deleted" and git.keeps(file.fingerprint):
                    found[f"{self._facts.project.workspace}/{file.path}"].append(commit)
        return found

    @cached_property
    def _replacements(self) -> set[tuple[str, int | None]]:
        return queries.replacements(self._facts.query)


def _is_rework(hunk: Hunk, dropped: set[str], committed: set[str], is_aimed: bool, was_read: bool) -> bool:
    """Whether the agent put its own version of the user's lines in their place."""
    removed, added = _side(hunk, "-"), _side(hunk, "+")
    fresh = sorted(added - committed)[:_MOST_LINES_COMPARED]
    if (is_aimed and added) or (was_read and committed and len(fresh) > len(removed & committed)):
        return True
    own = sorted(removed & dropped)[:_MOST_LINES_COMPARED]
    # One new line stands for one old one: short functions in the same file all resemble each other.
    starts = [line[:200] for line in fresh]
    alike = {match for line in own for match in get_close_matches(line[:200], starts, 1, _SIMILARITY)}
    return len(alike) > len(own) / 2


def _squeeze(text: str) -> str:
    return _LAYOUT.sub("", text)


def _lines(text: str) -> Iterator[str]:
    return filter(None, map(_squeeze, text.splitlines()))


def _side(hunk: Hunk, sign: str) -> set[str]:
    return {_squeeze(line.text) for line in hunk.lines if line.sign == sign} - {""}
