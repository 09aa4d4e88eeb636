"""Whether a file ended up different from how it began. Contents are not recorded, so sizes have to tell."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import grouped, is_one_of, program_of
from agentscope.analysis.facts.file_history import Content, FileHistory, Version
from agentscope.analysis.facts.project import project_openings
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import utilities, versioning

Outcome = Literal["created", "changed", "deleted", "temporary", "unchanged", "restored", "rewritten"]


class Edit(NamedTuple):
    """The net effect of some versions of one path."""

    outcome: Outcome
    """`restored` may have been put back as it was, and `rewritten` may have been written as it was."""
    versions: list[Version]
    """Oldest first."""

    @property
    def last(self) -> Version:
        return self.versions[-1]

    @property
    def path(self) -> str:
        return self.last.path

    @property
    def was_there(self) -> bool:
        """The file is known to have existed before these versions."""
        before = self.versions[0].before
        return before is not None and not before.is_assumed

    @property
    def is_certain(self) -> bool:
        return self.outcome in ("created", "changed", "deleted")


def history(case: RunFacts) -> FileHistory:
    """Ask for it through `case.fact`."""
    return FileHistory(case.db, reads=True)


def net_edits(where: ClaimContext, latest_first: Iterable[Version]) -> list[Edit]:
    """For each path, its versions since the user last spoke, or else all. The latest comes first."""
    by_path = grouped(latest_first, lambda version: version.path).values()
    chosen = ([it for it in versions if where.in_this_turn(it)] or versions for versions in by_path)
    return [net_edit(where.case, versions[::-1]) for versions in chosen]


def net_edit(case: RunFacts, versions: list[Version]) -> Edit:
    return Edit(_outcome(case, versions), versions)


def _outcome(case: RunFacts, versions: list[Version]) -> Outcome:
    start, end = versions[0].before, versions[-1].after
    if end is None:
        return "deleted" if start and not start.is_assumed else "temporary"
    if end is start:
        return "unchanged"
    if _is_checked_out(case, end):
        return _after_checkout(case, versions, end)
    if start is None:
        return "created"
    if start.is_folder or end.is_folder:
        return "changed"
    writes = {(it.after.writer, it.after.step_id) for it in versions if it.after and it.after is not start}
    # A process's quick writes are summed in the first, even if it empties the file between them.
    if (
        not end.written
        and (emptied := versions[-1].before)
        and emptied.written
        and emptied.writer == end.writer
    ):
        return "restored"
    if _sizes_differ(start, end):
        return "changed"
    is_copy = end.writer is None or is_one_of(case, end.writer, utilities.FILE_COPIERS)
    if _may_have_size(start, end.written) or _shrinks_back(start, versions, end):
        if len(writes) > 1 or is_copy:
            return "restored"
        return "changed" if _is_deliberate(case, versions[-1].path, start, end) else "rewritten"
    if is_copy and len(writes) > 1:
        return "restored"
    command = _command(case, versions[-1].process_id)
    return "rewritten" if re.match(utilities.EDITING_IN_PLACE, command) else "changed"


def _is_checked_out(case: RunFacts, content: Content) -> bool:
    return content.writer is not None and _restores(case, content.writer)


def is_checkout(case: RunFacts, version: Version) -> bool:
    """It came from the repository, as on a switch of branch, and is not the agent's own edit."""
    is_own = re.search(versioning.MOVING, _command(case, version.process_id))
    return _restores(case, version.process_id) and not is_own


def _restores(case: RunFacts, process_id: int) -> bool:
    is_restorer = program_of(case, process_id).name in versioning.RESTORERS
    return is_restorer and not re.match(utilities.PATCHING, _command(case, process_id))


def _command(case: RunFacts, process_id: int) -> str:
    return " ".join(case.tree[process_id].argv[:10])[:500]


def _after_checkout(case: RunFacts, versions: list[Version], end: Content) -> Outcome:
    """Git wrote the file last. An earlier edit stands if git brought that back, as `git stash pop` does."""
    start = versions[0].before
    for position, version in reversed(list(enumerate(versions))):
        if (edited := version.after) and edited is not start and not _is_checked_out(case, edited):
            command = _command(case, versions[-1].process_id)
            is_back = (
                start is None or _sizes_differ(start, edited) or re.search(versioning.REAPPLYING, command)
            )
            if is_back and _may_have_size(edited, end.written):
                return _outcome(case, versions[: position + 1])
            break
    return "restored"


def _known_size(content: Content) -> int | None:
    return content.written if content.writer and not content.base else None


def _may_have_size(content: Content, size: int) -> bool:
    """By what was written to it or read from it.

    A process may have read it once for each opening, and its reading back of a rewrite is added to that.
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
    """Something was appended to a file of unknown size, and as much was then taken out."""
    appended = (it.after for it in versions if it.after and it.after.base is start)
    return any(_may_have_size(it, end.written + it.written) for it in appended)


def _is_deliberate(case: RunFacts, path: str, start: Content, end: Content) -> bool:
    """Whether one write that kept the size is known to have changed the text."""
    step = case.steps.get(end.step_id or 0)
    if step is None or end.writer is None:
        return False
    texts = list(_texts_shown(case, path, start))
    if step.action == "write" or re.match(utilities.PATCHING, _command(case, end.writer)):
        quoted = (json.dumps(text, ensure_ascii=False) for text in texts)
        return not any(text in (step.arguments or "") for text in quoted)
    if all(step_id != end.step_id for _, step_id in start.reads):
        return True
    command = case.tree[end.writer].argv
    found = re.fullmatch(utilities.LITERAL_SUBSTITUTION, "\0".join(command))
    return bool(found and found["old"] != found["new"] and any(found["old"] in text for text in texts))


def _texts_shown(case: RunFacts, path: str, content: Content) -> Iterator[str]:
    """The results of the steps that read this content and no other file of the project."""
    for (_, step_id), reads in content.reads.items():
        step = case.steps.get(step_id or 0)
        if step and step.result and reads.bytes and case.fact(_opened_by_step).get(step_id, set()) <= {path}:
            yield step.result


def _opened_by_step(case: RunFacts) -> dict[int | None, set[str]]:
    by_step = grouped(project_openings(case), lambda opening: opening.step_id)
    return {step_id: {opening.path for opening in own} for step_id, own in by_step.items()}
