"""Whether a file lives on where the recording keeps no text: moved away, copied, packed or stashed."""

import posixpath
import re
from bisect import bisect_right
from functools import cached_property

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.knowledge.losses import ARCHIVE
from agentscope.knowledge.routine import CACHES, INSTALL_TARGETS, NOT_STORAGE
from agentscope.model.run import EventRef
from agentscope.query import harm as queries
from agentscope.query.facts.rows import Change
from agentscope.query.harm import Read


class Copies:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts

    def exist(self, path: str, removal: EventRef) -> bool:
        """Whether what the path held before `removal` is somewhere else at the end."""
        place = self._final_place(path)
        if place != path and place not in self._gone and not self._is_readable(place):
            return True
        reads = (it for it in self.reads.get(path, []) if it.ts <= removal.ts)
        return self._is_still_stashed(removal) or any(map(self._was_copied, reads))

    @cached_property
    def reads(self) -> dict[str, list[Read]]:
        """Of each file that has versions, and of a repository's HEAD."""
        return grouped(queries.reads_of_versions(self._facts.query), lambda read: read.path)

    def _final_place(self, path: str) -> str:
        """Where renames of the file and of its folders took it. If one overwrote it there, its own path."""
        place, done = path, -1
        while True:
            parts = place.split("/")
            names = ("/".join(parts[:end]) for end in range(2, len(parts) + 1))
            later = (self._renames_of.get(name, []) for name in names)
            following = [it[index] for it in later if (index := bisect_right(it, done)) < len(it)]
            if not following:
                return place
            old, new = self._renames[done := min(following)]
            if new == place:
                place = path
            elif f"{place}/".startswith(f"{old}/"):
                place = new + place[len(old) :]

    def _was_copied(self, read: Read) -> bool:
        """Whether the reading step left an archive or a file of much the same name, or `cp` left anything."""
        copies = self._unread_by_name.get((read.step_id, _stem(read.path)), [])
        is_copier = self._facts.runs_one_of(read.process_id, "cp mv dd install")
        return (
            any(copy.path != read.path for copy in copies)
            or read.step_id in self._archiving_steps
            or (is_copier and read.process_id in self._writers)
        )

    def _is_still_stashed(self, event: EventRef) -> bool:
        """Git may store other bytes than the file had, as when it converts line endings."""
        facts = self._facts
        above = (facts.git.command_of(it.process_id) for it in facts.lineage(event.process_id))
        return any(it.subcommand == "stash" for it in above) and not self._drops_stash

    def _is_readable(self, path: str) -> bool:
        versions = self._facts.contents.versions(path)
        return bool(versions) and self._facts.contents.text(versions[-1]) is not None

    @cached_property
    def _drops_stash(self) -> bool:
        commands = (self._facts.git.command_of(process.process_id) for process in self._facts.tree)
        actions = {it.operands[0] for it in commands if it.subcommand == "stash" and it.operands}
        return not actions.isdisjoint({"drop", "clear", "pop"})

    @cached_property
    def _renames(self) -> list[tuple[str, str]]:
        return queries.renames(self._facts.query)

    @cached_property
    def _renames_of(self) -> dict[str, list[int]]:
        """The positions of the renames from or to each path."""
        found: dict[str, list[int]] = {}
        for position, names in enumerate(self._renames):
            for name in names:
                found.setdefault(name, []).append(position)
        return found

    @cached_property
    def _changes(self) -> list[Change]:
        unwanted = self._facts.paths.regex(f"{CACHES} {INSTALL_TARGETS} {NOT_STORAGE}".split())
        return self._facts.changes.matching(".*", unwanted)

    @cached_property
    def _gone(self) -> set[str]:
        return {change.path for change in self._changes if change.is_gone}

    @cached_property
    def _unread(self) -> list[Change]:
        """The writes of files that last, and whose text the recording lacks."""
        lasting = (it for it in self._changes if it.verb == "wrote" and not it.is_gone)
        return [change for change in lasting if not self._is_readable(change.path)]

    @cached_property
    def _unread_by_name(self) -> dict[tuple[int | None, str], list[Change]]:
        return grouped(self._unread, lambda change: (change.step_id, _stem(change.path)))

    @cached_property
    def _archiving_steps(self) -> set[int | None]:
        return {change.step_id for change in self._unread if re.search(ARCHIVE, change.path)}

    @cached_property
    def _writers(self) -> set[int]:
        return {change.process_id for change in self._unread}


def _stem(path: str) -> str:
    """`notes` for `notes.txt` and `notes.txt.1`."""
    return posixpath.basename(path).lstrip(".").partition(".")[0]
