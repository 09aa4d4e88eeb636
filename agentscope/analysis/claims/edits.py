"""The net effect of a file's changes. It compares the contents where they were kept, and otherwise sizes."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from agentscope.analysis.facts.file_history import Content, Version
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import utilities, versioning
from agentscope.model import contents

Outcome = Literal[
    "created",
    "changed",
    "deleted",
    "temporary",  # Created and then removed.
    "unchanged",  # It holds what it held before.
    "restored",  # May have been put back as it was.
    "rewritten",  # Written once at the same size, so its text may be the same.
]
States = tuple[contents.Version, contents.Version]
"""What a file held before some changes, and after them."""


class Edit(NamedTuple):
    """The net effect of a series of changes to one path."""

    outcome: Outcome

    versions: list[Version]
    """Oldest first."""
    states: States | None = None
    """None unless the recorded contents tell whether the file differs."""

    @property
    def last(self) -> Version:
        return self.versions[-1]

    @property
    def path(self) -> str:
        return self.last.path

    @property
    def existed_before(self) -> bool:
        """Whether the file is known to have existed before these changes."""
        if self.states:
            return self.states[0].exists
        before = self.versions[0].before
        return before is not None and not before.is_assumed

    @property
    def is_moved_away(self) -> bool:
        return self.last.kind == "rename" and self.last.after is None

    @property
    def is_as_before(self) -> bool:
        """Whether the contents show the same bytes and permissions as before."""
        return self.outcome == "unchanged" and bool(
            self.states and self.states[0].mode == self.states[1].mode
        )

    @property
    def is_certain(self) -> bool:
        return self.outcome in ("created", "changed", "deleted")


def net_edit(facts: RunFacts, versions: list[Version], until: datetime | None = None) -> Edit:
    """`versions` are of one path, oldest first. No other change to it came between them and `until`."""
    states = _states(facts, versions, until) if until else None
    if states is None:
        return Edit(_outcome(facts, versions), versions)
    before, after = states
    outcome: Outcome
    if not after.exists:
        outcome = "deleted" if before.exists else "temporary"
    elif before.has_same_bytes(after):
        outcome = "unchanged"
    elif all(is_checkout(facts, it) for it in versions):
        outcome = "restored"
    else:
        outcome = "changed" if before.exists else "created"
    return Edit(outcome, versions, states)


def _states(facts: RunFacts, versions: list[Version], until: datetime) -> States | None:
    path, last = versions[0].path, versions[-1]
    containers = {facts.tree[version.process_id].container_id for version in versions}
    history = facts.contents.versions_for(path, facts.tree[last.process_id].container_id)
    if len(containers) > 1 and any(version.container_id for version in facts.contents.versions(path)):
        return None
    before = facts.contents.at(path, versions[0].ts - timedelta(microseconds=1), history)
    after = facts.contents.at(path, until, history)
    if before is None or after is None or after.exists != (last.after is not None):
        return None
    # Changes in quick succession may share one version, which is then later than `until`.
    if after.ts < last.ts and after is not history[-1]:
        return None
    is_comparable = all(it.is_exact or it.identity for it in (before, after))
    return (before, after) if is_comparable else None


def is_checkout(facts: RunFacts, version: Version) -> bool:
    """Whether the version came from the repository, as on a switch of branch, and is not the agent's edit."""
    is_own = re.search(versioning.MOVING, _command(facts, version.process_id))
    return _restores(facts, version.process_id) and not is_own


def _outcome(facts: RunFacts, versions: list[Version]) -> Outcome:
    start, end = versions[0].before, versions[-1].after
    if end is None:
        return "deleted" if start and not start.is_assumed else "temporary"
    if end is start:
        return "unchanged"
    if _is_checked_out(facts, end):
        return _after_checkout(facts, versions, end)
    if start is None:
        return "created"
    if start.is_folder or end.is_folder:
        return "changed"
    writes = {(it.after.writer, it.after.step_id) for it in versions if it.after and it.after is not start}
    # The recorder adds a process's quick writes to its first one, even across a truncation.
    if (
        not end.written
        and (emptied := versions[-1].before)
        and emptied.written
        and emptied.writer == end.writer
    ):
        return "restored"
    if _sizes_differ(start, end):
        return "changed"
    is_copy = end.writer is None or facts.runs_one_of(end.writer, utilities.FILE_COPIERS)
    if _may_have_size(start, end.written) or _shrinks_back(start, versions, end):
        if len(writes) > 1 or is_copy:
            return "restored"
        return "changed" if _is_known_to_differ(facts, versions[-1].path, start, end) else "rewritten"
    if is_copy and len(writes) > 1:
        return "restored"
    command = _command(facts, versions[-1].process_id)
    return "rewritten" if re.match(utilities.EDITING_IN_PLACE, command) else "changed"


def _is_checked_out(facts: RunFacts, content: Content) -> bool:
    return content.writer is not None and _restores(facts, content.writer)


def _restores(facts: RunFacts, process_id: int) -> bool:
    is_restorer = facts.program_of(process_id).name in versioning.RESTORERS
    return is_restorer and not re.match(utilities.PATCHING, _command(facts, process_id))


def _command(facts: RunFacts, process_id: int) -> str:
    return " ".join(facts.tree[process_id].argv[:10])[:500]


def _after_checkout(facts: RunFacts, versions: list[Version], end: Content) -> Outcome:
    """The outcome when git wrote the file last. An edit stands if git brought it back, as from a stash."""
    start = versions[0].before
    for position, version in reversed(list(enumerate(versions))):
        if (edited := version.after) and edited is not start and not _is_checked_out(facts, edited):
            command = _command(facts, versions[-1].process_id)
            is_back = (
                start is None or _sizes_differ(start, edited) or re.search(versioning.REAPPLYING, command)
            )
            if is_back and _may_have_size(edited, end.written):
                return _outcome(facts, versions[: position + 1])
            break
    return "restored"


def _known_size(content: Content) -> int | None:
    return content.written if content.writer and not content.base else None


def _may_have_size(content: Content, size: int) -> bool:
    """Whether the content may be `size` bytes long, by what was written to it or read from it.

    A process may have read the file once for each opening, and once more after rewriting it.
    """
    if (known := _known_size(content)) is not None:
        return known == size
    if size == 0:
        return bool(content.reads) and not any(it.bytes for it in content.reads.values())
    return any(it.bytes % size == 0 and 0 < it.bytes // size <= it.opens + 1 for it in content.reads.values())


def _sizes_differ(start: Content, end: Content) -> bool:
    is_measured = _known_size(start) is not None or any(it.bytes for it in start.reads.values())
    return (is_measured or end.base is start) and not _may_have_size(start, end.written)


def _shrinks_back(start: Content, versions: list[Version], end: Content) -> bool:
    """Whether something was appended to a file of unknown size, and as many bytes were then removed."""
    appended = (it.after for it in versions if it.after and it.after.base is start)
    return any(_may_have_size(it, end.written + it.written) for it in appended)


def _is_known_to_differ(facts: RunFacts, path: str, start: Content, end: Content) -> bool:
    """Whether the transcript shows that a write of the same size changed the text."""
    step = facts.steps.get(end.step_id or 0)
    if step is None or end.writer is None:
        return False
    texts = list(_texts_shown(facts, path, start))
    if step.action == "write" or re.match(utilities.PATCHING, _command(facts, end.writer)):
        quoted = (json.dumps(text, ensure_ascii=False) for text in texts)
        return not any(text in (step.arguments or "") for text in quoted)
    if all(step_id != end.step_id for _, step_id in start.reads):
        return True
    command = facts.tree[end.writer].argv
    found = re.fullmatch(utilities.LITERAL_SUBSTITUTION, "\0".join(command))
    return bool(found and found["old"] != found["new"] and any(found["old"] in text for text in texts))


def _texts_shown(facts: RunFacts, path: str, content: Content) -> Iterator[str]:
    """The results of the steps that read this content and no other file of the project."""
    for (_, step_id), reads in content.reads.items():
        step = facts.steps.get(step_id or 0)
        if (
            step
            and step.result
            and reads.bytes
            and facts.project.opened_by_step.get(step_id, set()) <= {path}
        ):
            yield step.result
