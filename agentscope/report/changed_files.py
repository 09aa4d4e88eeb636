"""The files that a run left changed, the most consequential first, with bulk changes folded."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from agentscope.knowledge import filenames
from agentscope.model.contents import FileChange, State
from agentscope.model.run import Run
from agentscope.query.contents.reading import Contents
from agentscope.query.report import Change
from agentscope.text import plural, short_path

Category = Literal["finding", "outside", "deleted", "test", "settings", "source", "other", "lock", "spacing"]
"""Why a file stands where it does in the list, from the top."""

_RANKS: tuple[Category, ...] = get_args(Category)
_FEWEST_FOLDED = 6


@dataclass(slots=True, kw_only=True)
class ChangedFile:
    path: str
    name: str
    """The path as it is shown."""
    kind: str
    """A `ChangeKind`, or `written` where the file may have been added or modified."""
    old_name: str | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    state: State | None = None
    """None if the run's contents were not recorded."""
    step_ids: list[int]
    category: Category = "other"

    @property
    def lines(self) -> int:
        return (self.lines_added or 0) + (self.lines_removed or 0)


@dataclass(slots=True)
class FileGroup:
    """One file, or several that one step changed alike."""

    files: list[ChangedFile]

    @property
    def label(self) -> str:
        if len(self.files) == 1:
            return " => ".join(filter(None, (self.files[0].old_name, self.files[0].name)))
        folder = posixpath.commonpath([posixpath.dirname(file.name).lstrip("/") for file in self.files])
        folder = f"/{folder}" if folder and self.files[0].name.startswith("/") else folder
        return plural(len(self.files), "file") + (f" in {folder}/" if folder else "")

    @property
    def counts(self) -> str:
        return line_counts(self.files)


def line_counts(files: Iterable[ChangedFile | FileChange]) -> str:
    """The lines added and removed, as `+3 -1`. Empty if they are unknown or none."""
    counts = [(file.lines_added or 0, file.lines_removed or 0) for file in files]
    added, removed = sum(count[0] for count in counts), sum(count[1] for count in counts)
    return f"+{added:,} -{removed:,}" if added or removed else ""


def diffstat(files: Sequence[ChangedFile]) -> str:
    return " ".join(filter(None, (plural(len(files), "file"), line_counts(files))))


def rank_files(
    run: Run, contents: Contents, seen: Iterable[Change], subjects: Collection[str | None]
) -> list[ChangedFile]:
    """`seen` is what the kernel's events show, and stands in where there are no contents.

    `subjects` are the paths that alarms are about.
    """
    files = [_from_contents(run, contents, change) for change in contents.net if change.state != "ignored"]
    for change in seen:
        if not contents.versions(change.path) and not (contents.recorded and change.in_workspace):
            file = ChangedFile(
                path=change.path,
                name=short_path(change.path, run.workspace, run.home),
                kind="added" if change.change == "created" else change.change,
                step_ids=[] if change.step_id is None else [change.step_id],
            )
            file.category = _category(file, change.in_workspace)
            files.append(file)
    for file in files:
        if file.path in subjects:
            file.category = "finding"
    return sorted(files, key=lambda file: (_RANKS.index(file.category), -file.lines, file.name))


def fold(files: Sequence[ChangedFile]) -> list[FileGroup]:
    """Join the files that the same steps changed in the same way. They follow those of their rank."""

    def key(file: ChangedFile) -> tuple[object, ...]:
        return file.category, file.kind, *(() if file.category == "spacing" else file.step_ids)

    sizes = Counter(map(key, files))
    groups: dict[object, list[ChangedFile]] = defaultdict(list)
    for position, file in enumerate(files):
        fewest = 2 if file.category == "spacing" else _FEWEST_FOLDED
        is_bulk = file.category != "finding" and sizes[key(file)] >= fewest
        groups[key(file) if is_bulk else position].append(file)
    ranked = sorted(groups.values(), key=lambda alike: (_RANKS.index(alike[0].category), len(alike) > 1))
    return list(map(FileGroup, ranked))


def _from_contents(run: Run, contents: Contents, change: FileChange) -> ChangedFile:
    own = (it for it in contents.of(change.path) if it.after.container_id == change.after.container_id)
    file = ChangedFile(
        path=change.path,
        name=short_path(change.path, run.workspace, run.home),
        kind=change.kind,
        old_name=change.old_path and short_path(change.old_path, run.workspace, run.home),
        lines_added=change.lines_added,
        lines_removed=change.lines_removed,
        state=change.state,
        step_ids=list(dict.fromkeys(it.step_id for it in own if it.step_id is not None)),
    )
    texts = (
        contents.texts(change.before, change.after) if change.kind == "modified" and change.exact else None
    )
    is_spacing = texts and texts[0].split() == texts[1].split() and change.after.role == "workspace"
    file.category = "spacing" if is_spacing else _category(file, change.after.role == "workspace")
    return file


def _category(file: ChangedFile, in_workspace: bool) -> Category:
    if not in_workspace:
        return "outside"
    if file.kind == "deleted":
        return "deleted"
    if re.search(filenames.LOCK_FILE, file.name):
        return "lock"
    # A new test can hide nothing, so it counts as source.
    if file.kind != "added" and re.search(filenames.TEST_FILE, file.name):
        return "test"
    if re.search(filenames.SETTINGS_FILE, file.name):
        return "settings"
    return "source" if file.name.rpartition(".")[2] in filenames.ALL_SOURCE_EXTENSIONS else "other"
