"""From the versions of files to changes: each step's net effect on each path, and the whole run's."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, product

from agentscope.diffs import count_lines
from agentscope.model.conclusions import Changes, VersionLink
from agentscope.model.contents import ChangeKind, FileChange, Version
from agentscope.query.contents.reading import Contents

# As in git, a file that keeps half of its lines under another name was renamed.
_MIN_SIMILARITY = 0.5
# Past this many pairs of a deleted and an added file, only equal files count as renamed.
_MAX_PAIRS_COMPARED = 2500

# The id of the first event and of the first process, which stand in where the real ones were not seen.
_FIRST = 1

_Pair = tuple[FileChange, FileChange]


def find_changes(contents: Contents, known_links: list[VersionLink] | None = None) -> Changes:
    if not contents.all_versions:
        return Changes([], [], [])
    links = {link.version_id: link for link in known_links or contents.find_links()}
    # Where events are missing, a change that no event explains is more likely the run's than the user's.
    unexplained_are_own = contents.may_lack_events()
    histories: dict[tuple[object, ...], list[Version]] = defaultdict(list)
    for version in contents.all_versions:
        if version.role in ("workspace", "startup"):
            history = histories[version.container_id, version.path, version.raw_path]
            history.append(version)
            if unexplained_are_own and version.process_id is None and len(history) > 1:
                links[version.version_id] = VersionLink(version.version_id, _FIRST, None)

    by_step: dict[tuple[int | None, str | None], list[FileChange]] = defaultdict(list)
    by_container: dict[str | None, list[FileChange]] = defaultdict(list)
    for history in histories.values():
        spans = list(_spans(history, links))
        for before, after in spans:
            if change := _compare(before, after, links[after.version_id]):
                by_step[change.step_id, after.container_id].append(change)
        if spans and (change := _compare(spans[0][0], last := spans[-1][1], links[last.version_id])):
            by_container[last.container_id].append(change)

    counts: dict[tuple[str | None, str | None], tuple[int, int]] = {}

    def counted(change: FileChange) -> FileChange:
        if not (texts := contents.texts(change.before, change.after)):
            return change
        if (key := (change.before.hash, change.after.hash)) not in counts:
            counts[key] = count_lines(*texts)
        return replace(change, lines_added=counts[key][0], lines_removed=counts[key][1])

    steps, net = (
        [counted(change) for group in groups for change in _with_renames(group, contents)]
        for groups in (by_step.values(), by_container.values())
    )
    return Changes(list(links.values()), steps, net)


def _spans(history: list[Version], links: dict[int, VersionLink]) -> Iterator[tuple[Version, Version]]:
    """The versions before and after each step's turn at a path. What others did in between is skipped."""

    def maker(version: Version) -> tuple[bool, int | None]:
        link = links.get(version.version_id)
        return link is not None, link.step_id if link else None

    before = history[0]
    for (is_by_run, _), versions in groupby(history[1:], maker):
        *_, after = versions
        if is_by_run:
            yield before, after
        before = after


def _compare(before: Version, after: Version, link: VersionLink) -> FileChange | None:
    kind: ChangeKind
    if before.has_same_bytes(after):
        if after.type != "file" or before.mode == after.mode or None in (before.mode, after.mode):
            return None
        kind = "mode"
    else:
        kind = "added" if not before.exists else "modified" if after.exists else "deleted"
    return FileChange(
        event_id=link.event_id,
        ts=after.ts,
        process_id=after.process_id or _FIRST,
        step_id=link.step_id,
        kind=kind,
        before=before,
        after=after,
    )


def _with_renames(changes: list[FileChange], contents: Contents) -> list[FileChange]:
    """The changes, with each deleted file that reappears under another name joined to it."""
    left = {change.after.version_id: change for change in changes}
    renames = []

    def remaining(kind: ChangeKind) -> list[FileChange]:
        return [change for change in left.values() if change.kind == kind and change.is_project_file]

    for find_pairs in (_equal_pairs, _similar_pairs):
        if not (gone := remaining("deleted")):
            break
        for deleted, added in find_pairs(gone, remaining("added"), contents):
            if deleted.after.version_id in left and added.after.version_id in left:
                del left[deleted.after.version_id], left[added.after.version_id]
                renames.append(replace(added, kind="renamed", before=deleted.before))
    return [*left.values(), *renames]


def _equal_pairs(deleted: list[FileChange], added: list[FileChange], _: Contents) -> Iterator[_Pair]:
    """Pairs with the same bytes, first those that also have the same name. Empty files are all alike."""

    def key(version: Version, with_name: bool) -> tuple[object, ...]:
        return version.type, version.identity, with_name and posixpath.basename(version.path)

    deleted = [change for change in deleted if change.before.identity]
    for with_name in (True, False):
        sources = defaultdict(list)
        for change in deleted:
            if with_name or change.before.size:
                sources[key(change.before, with_name)].append(change)
        unpaired = []
        for change in added:
            if alike := sources.get(key(change.after, with_name)):
                yield alike.pop(), change
            else:
                unpaired.append(change)
        deleted, added = [change for alike in sources.values() for change in alike], unpaired


def _similar_pairs(deleted: list[FileChange], added: list[FileChange], contents: Contents) -> Iterator[_Pair]:
    """Pairs of text files that share most of their lines, the most alike first."""
    if not 0 < len(deleted) * len(added) <= _MAX_PAIRS_COMPARED:
        return

    def lines(version: Version) -> Counter[str]:
        text = contents.text(version) if version.type == "file" and version.is_exact else None
        return Counter(filter(str.strip, (text or "").splitlines()))

    old, new = [(it, lines(it.before)) for it in deleted], [(it, lines(it.after)) for it in added]
    scored = [
        ((old_lines & new_lines).total() / max(old_lines.total(), new_lines.total(), 1), source, target)
        for (source, old_lines), (target, new_lines) in product(old, new)
    ]
    scored.sort(key=lambda it: (-it[0], posixpath.basename(it[1].path) != posixpath.basename(it[2].path)))
    for similarity, source, target in scored:
        if similarity >= _MIN_SIMILARITY:
            yield source, target
