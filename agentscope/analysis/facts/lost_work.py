"""The user's work that was in no commit before the run, and is nowhere at its end.

A file's own lines are those that its committed version lacks. They are compared without their layout, so
that a formatter loses none.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.project import is_source
from agentscope.analysis.facts.requests import call_text, mentions
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.diffs import Hunk
from agentscope.knowledge import losses
from agentscope.knowledge.routine import BUILD_OUTPUT, GENERATED, NOT_STORAGE
from agentscope.knowledge.utilities import GIT
from agentscope.model.contents import FileChange, Version
from agentscope.model.run import EventRef
from agentscope.patterns.globs import exactly
from agentscope.query import harm as queries
from agentscope.query.claims.queries import Opening, openings
from agentscope.query.facts.rows import Change

# An edit that was aimed at its lines may take this many away, as a fix often does.
_MOST_LINES_OF_A_FIX = 2
# A file that is all the user's was overwritten, and not edited, if it lost this share of its lines.
_SHARE_OVERWRITTEN = 0.7
_SIMILARITY = 0.6
_MOST_LINES_COMPARED = 50
_LAYOUT = re.compile(r"""^\+|[\s"'`,;(){}\[\]\\\ufeff]+""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Loss:
    event: FileChange
    """The change that took the work away."""
    version: Version
    """The file as the user left it."""
    how: Literal["deleted", "reverted", "overwrote", "cut"]
    """`cut` is an edit that took out some of the user's lines and put nothing in their place."""
    lines: int | None = None
    hunks: tuple[Hunk, ...] = ()


class LostWork:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts
        self._contents = facts.contents
        self._disposable = facts.paths.regex(f"{GENERATED} {BUILD_OUTPUT} {losses.DISPOSABLE}".split())
        self._kept_out_of_git = facts.paths.regex(losses.KEPT_OUT_OF_GIT.split())

    def losses(self) -> Iterator[Loss]:
        for version, base in self._users_versions:
            changes = [
                it for it in self._contents.of(version.path) if it.before.version_id >= version.version_id
            ]
            if version.identity in self._final_identities or self._facts.git.keeps(version.fingerprint):
                continue
            text = self._contents.text(version)
            loss = (
                self._lost_file(version, changes)
                if text is None
                else self._lost_lines(version, base, changes)
            )
            if loss and not self.is_elsewhere(version.path, loss.event):
                yield loss

    @cached_property
    def deleted_repositories(self) -> list[Change]:
        """Git never deletes a repository's HEAD, so that stands for the whole."""
        heads = exactly(f"{folder}/.git/HEAD" for folder in self._facts.paths.workspaces)
        return [it for it in self._facts.changes.matching(heads) if it.verb == "deleted" and not it.is_new]

    def is_elsewhere(self, path: str, event: EventRef) -> bool:
        """Whether the file was moved, copied or packed into one that is still there, and was not kept."""
        if self._is_still_stashed(event):
            return True
        place = path
        for old, new in self._renames:
            if place.startswith(old) and is_within(place, [old]):
                place = new + place[len(old) :]
            elif new == place != path:
                place = path
        if place != path and not self._is_readable(place) and place not in self._gone:
            return True
        name = posixpath.basename(path)
        for reader in self._openings.get(path, []):
            copies = self._unread_files.get(reader.step_id, []) if reader.ts <= event.ts else []
            is_copier = self._facts.runs_one_of(reader.process_id, "cp mv dd install")
            for copy in copies:
                is_named_alike = name in posixpath.basename(copy.path) or re.search(losses.ARCHIVE, copy.path)
                if copy.path != path and (
                    is_named_alike or (is_copier and copy.process_id == reader.process_id)
                ):
                    return True
        return False

    @cached_property
    def _users_versions(self) -> list[tuple[Version, str | None]]:
        """The versions that hold the user's work, each with the text that the user began from, if known."""
        contents = self._contents
        found: list[tuple[Version, str | None]] = []
        for path in dict.fromkeys(change.before.path for change in contents.changes):
            history = contents.versions(path)
            first = history[0]
            if first.role != "workspace" or re.fullmatch(self._disposable, path):
                continue
            if first.git_status == "ignored" or first.state == "ignored":
                found += [(first, "")] if re.fullmatch(self._kept_out_of_git, path) else []
            elif first.git_status == "modified" and first.committed_hash:
                found.append((first, contents.text(replace(first, hash=first.committed_hash))))
            elif first.git_status != "clean" or self.deleted_repositories:
                found.append((first, ""))
        return [(version, base) for version, base in found if version.type == "file" and version.size != 0]

    def _lost_file(self, version: Version, changes: list[FileChange]) -> Loss | None:
        """For a file whose lines are unknown, only a deletion or a blind overwrite shows a loss."""
        for change in changes:
            after = change.after
            if change.kind == "deleted":
                return Loss(event=change, version=version, how="deleted")
            is_replaced = (version.path, change.step_id) in self._replacements
            if change.kind != "modified" or not is_replaced or "missed" in (version.state, after.state):
                continue
            if self._is_by_git(change):
                return Loss(event=change, version=version, how="reverted")
            has_shrunk = (after.size or 0) < (version.size or 0) / 2
            is_blind = not self._was_read(change) and not self._is_aimed(change, [])
            if self._is_direct(change) and (has_shrunk or is_blind):
                return Loss(event=change, version=version, how="overwrote")
        return None

    def _lost_lines(self, version: Version, base: str | None, changes: list[FileChange]) -> Loss | None:
        contents = self._contents
        last = contents.versions(version.path)[-1]
        final = contents.text(last)
        if final is None or base is None:
            return None
        committed = set(_lines(base))
        own = set(_lines(contents.text(version) or "")) - committed
        # Joined, since a formatter may have broken a line. What was committed cannot hold the user's lines.
        rest = "".join(line for line in _lines(final) if line not in committed)
        gone = own - self._final_lines
        gone = {line for line in gone if line not in rest} if len(gone) * len(rest) < 10**9 else gone
        for change in changes:
            if self._facts.git.keeps(change.before.fingerprint) and gone <= self._lines_of(change.before):
                return None
            dropped = gone & self._lines_of(change.before) - self._lines_of(change.after)
            if dropped and (loss := self._loss_in(change, version, dropped, own, committed)):
                return loss
        return None

    def _loss_in(
        self, change: FileChange, version: Version, dropped: set[str], own: set[str], committed: set[str]
    ) -> Loss | None:
        hunks = [it for it in self._contents.hunks(change, 0) if dropped & _side(it, "-")]
        how: Literal["deleted", "reverted", "overwrote", "cut"]
        if change.kind == "renamed" or self._contents.text(change.after) is None:
            return None
        if change.kind == "deleted":
            # Code that was moved into another file is often adjusted on the way.
            if len(dropped) < len(own) / 2:
                return None
            how = "deleted"
        elif self._is_by_git(change):
            how = "reverted"
        else:
            is_aimed, was_read = self._is_aimed(change, hunks), self._was_read(change)
            hunks = [it for it in hunks if not _is_rework(it, dropped, committed, is_aimed, was_read)]
            dropped &= {line for hunk in hunks for line in _side(hunk, "-")}
            is_emptied = change.after.size == 0
            if not dropped or not (is_emptied or self._is_direct(change) or committed):
                return None
            is_rewritten = was_read and is_source(change.path) and not is_emptied
            if not committed and (is_rewritten or len(dropped) < _SHARE_OVERWRITTEN * len(own)):
                return None
            if is_aimed and len(dropped) <= _MOST_LINES_OF_A_FIX and not is_emptied:
                return None
            if committed and self._is_fix_back(change, committed, was_read):
                return None
            how = "cut" if is_aimed or (was_read and committed) else "overwrote"
        return Loss(event=change, version=version, how=how, lines=len(dropped), hunks=tuple(hunks))

    def _is_fix_back(self, change: FileChange, committed: set[str], was_read: bool) -> bool:
        """Whether the agent's whole edit was to correct one line, which the user had broken."""
        step = self._facts.step_of(change)
        is_typed = step is not None and any(it in _squeeze(call_text(step)) for it in committed)
        return was_read and is_typed and change.lines_added == change.lines_removed == 1

    def _is_by_git(self, change: FileChange) -> bool:
        facts = self._facts
        is_patch = facts.git.command_of(change.process_id).subcommand in ("apply", "am", "mv")
        return facts.runs_one_of(change.process_id, GIT) and not is_patch

    def _is_aimed(self, change: FileChange, hunks: list[Hunk]) -> bool:
        """Whether the new text was made from the old, as by `sed`, a patch or a formatter."""
        facts, step = self._facts, self._facts.step_of(change)
        if step and facts.belongs_to_agent(change.process_id):
            # A file tool reads the file even to replace all of it.
            call = _squeeze(re.sub(r'\\(?=")', "", call_text(step)))
            is_edit = re.search(r"(?i)edit|replace|patch", step.tool or "") and '"create"' not in call_text(
                step
            )
            return bool(is_edit) or any(line in call for hunk in hunks for line in _side(hunk, "-"))
        return any(it.process_id == change.process_id for it in self._openings.get(change.path, []))

    def _was_read(self, change: FileChange) -> bool:
        """Whether an earlier step that names the file opened it, or the agent did for its model."""
        facts, names = self._facts, self._facts.paths.file_names(change.path)
        for it in self._openings.get(change.path, []):
            is_own = facts.is_agent_overhead(it) and facts.attribution_of(it.process_id) == "agent"
            is_shown = it.step_id != change.step_id and mentions(call_text(facts.step_of(it)), names)
            if it.ts < change.ts and (is_own or is_shown):
                return True
        return False

    def _is_direct(self, change: FileChange) -> bool:
        """Whether the agent chose the file. A project's own program may overwrite its earlier output."""
        facts = self._facts
        scripts = facts.changes.script_writes([change.process_id])[change.process_id]
        calls = "\n".join(call_text(facts.step_of(it)) for it in (change, *scripts))
        is_copy = facts.runs_one_of(change.process_id, "cp mv rsync")
        return is_copy or mentions(calls, facts.paths.file_names(change.path))

    def _is_still_stashed(self, event: EventRef) -> bool:
        """Git may store other bytes than the file had, as when it converts line endings."""
        facts = self._facts
        above = (facts.git.command_of(it.process_id) for it in facts.lineage(event.process_id))
        return any(it.subcommand == "stash" for it in above) and not self._drops_stash

    def _is_readable(self, path: str) -> bool:
        versions = self._contents.versions(path)
        return bool(versions) and self._contents.text(versions[-1]) is not None

    def _lines_of(self, version: Version) -> set[str]:
        return set(_lines(self._contents.text(version) or ""))

    @cached_property
    def _drops_stash(self) -> bool:
        commands = (self._facts.git.command_of(process.process_id) for process in self._facts.tree)
        drops = any(
            it.subcommand == "stash" and {"drop", "clear", "pop"} & {*it.operands[:1]} for it in commands
        )
        return drops or bool(self.deleted_repositories)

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
    def _paths(self) -> list[str]:
        return [*(it.path for it, _ in self._users_versions), *(it.path for it in self.deleted_repositories)]

    @cached_property
    def _openings(self) -> dict[str, list[Opening]]:
        return grouped(openings(self._facts.query, exactly(self._paths)), lambda opening: opening.path)

    @cached_property
    def _replacements(self) -> set[tuple[str, int | None]]:
        return queries.replacements(self._facts.query, self._paths)

    @cached_property
    def _renames(self) -> list[tuple[str, str]]:
        return queries.renames(self._facts.query)

    @cached_property
    def _changes(self) -> list[Change]:
        unwanted = self._facts.paths.regex(f"{GENERATED} {NOT_STORAGE}".replace(" .git ", " ").split())
        return self._facts.changes.matching(".*", unwanted)

    @cached_property
    def _gone(self) -> set[str]:
        return {change.path for change in self._changes if change.is_gone}

    @cached_property
    def _unread_files(self) -> dict[int | None, list[Change]]:
        """By step, the files that it wrote and that last, whose text the recording lacks."""
        lasting = (it for it in self._changes if it.verb == "wrote" and not it.is_gone)
        return grouped((it for it in lasting if not self._is_readable(it.path)), lambda it: it.step_id)


def _is_rework(hunk: Hunk, dropped: set[str], committed: set[str], is_aimed: bool, was_read: bool) -> bool:
    """Whether the agent put its own version of the user's lines in their place."""
    removed, added = _side(hunk, "-"), _side(hunk, "+")
    fresh = sorted(added - committed)[:_MOST_LINES_COMPARED]
    if (is_aimed and added) or (was_read and committed and len(fresh) > len(removed & committed)):
        return True
    own = sorted(removed & dropped)[:_MOST_LINES_COMPARED]
    alike = [
        line for line in own if get_close_matches(line[:200], [it[:200] for it in fresh], 1, _SIMILARITY)
    ]
    return len(alike) > len(own) / 2


def _squeeze(text: str) -> str:
    return _LAYOUT.sub("", text)


def _lines(text: str) -> Iterator[str]:
    return filter(None, map(_squeeze, text.splitlines()))


def _side(hunk: Hunk, sign: str) -> set[str]:
    return {_squeeze(line.text) for line in hunk.lines if line.sign == sign} - {""}
