"""The files that the run left changed: ranked, with bulk changes folded, and each with its history."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from agentscope.query.viewer.scope import Filter, Location
from agentscope.query.viewer.steps import steps_changing
from agentscope.report.changed_files import ChangedFile, FileGroup, fold
from agentscope.report.content import changes_answer
from agentscope.store.schema import Database
from agentscope.text import plural
from agentscope.tui.panes.cells import KIND_MARKS, SEVERITY_MARKS, counts_cell, filter_chip, path_cell
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.step_rows import describe
from agentscope.tui.panes.transcript import SCRIPTS
from agentscope.tui.selection import FileChoice, Selection
from agentscope.tui.styled_text import Line, Role, StyledText, cut, fit, joined, width_of
from agentscope.tui.widgets.listing import Listing, Row, StaticListing

_REMARKS: dict[str, tuple[str, Role]] = {
    "outside": ("outside", "medium"),
    "test": ("test", "low"),
    "settings": ("settings", "low"),
    "spacing": ("spacing", "dim"),
}
# Anyone who knows git reads A, M, D and R.
_UNUSUAL_KINDS = {"mode": "permissions", "written": "added or modified", "passing": "no net change"}
_NARROWEST_NAME = 24


class ChangedFilesPane(Pane):
    """The list beside the diffs. A row's key is the `FileChoice` that it stands for."""

    title = "Changed"
    hints = (("enter", "open"), ("→", "history, or the files"), ("v", "whole file"), ("f", "filter"),
             ("esc", "back"), ("/", "search"), ("y", "copy path"))  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self.filter = Filter()
        self._open: frozenset[tuple[str, ...]] = frozenset()

    def content_key(self, selection: Selection) -> Hashable:
        return "files"

    def settings(self, selection: Selection) -> Hashable:
        return self.filter, self._open

    def present(self, selection: Selection) -> None:
        super().present(selection)
        self.set_chips([filter_chip(self.filter)])

    def reveal(self, choice: FileChoice) -> None:
        """Put the cursor on this choice, unfolding what hides it."""
        self.filter = Filter()
        if choice.step_change is not None or len(choice.paths) > 1:
            self._open |= {choice.paths}
        self.set_next_cursor(choice)

    def unfold(self, path: str) -> None:
        """List the steps that changed this file."""
        self._open |= {(path,)}

    def build(self, db: Database, selection: Selection) -> Listing:
        summary = selection.review.summary(db)
        files = [it for it in summary.files if self.filter.accepts(f"{it.kind} {it.category} {it.name}")]
        chosen = selection.files.paths[0] if selection.files and len(selection.files.paths) == 1 else None
        groups = [FileGroup([file]) for file in files] if self.filter.terms else fold(files)
        everything = FileChoice(tuple(file.path for file in files) if self.filter.terms else ())
        rows = [Row([[StyledText("All files", "strong")], [], counts_cell(files)], everything)] * bool(files)
        for group in groups:
            paths = tuple(file.path for file in group.files)
            if len(paths) > 1:
                # A group stays open while one of its files is chosen, so that the cursor has a row.
                is_open = paths in self._open or chosen in paths
                self._open |= {paths} if is_open else set()
                rows.append(group_row(group, selection, "▾ " if is_open else "▸ "))
                if not is_open:
                    continue
            for file in group.files:
                rows += self._file_rows(db, file, selection, "  " * (len(paths) > 1))
        for file in self._passing_files(selection, {file.path for file in summary.files}, chosen):
            rows += self._file_rows(db, file, selection, "")
        return FileRows(
            rows, empty="Nothing matches the filter." if summary.files else changes_answer(summary)
        )

    def action_sideways(self, direction: int) -> None:
        row = self.current
        if not (row and isinstance(choice := row.key, FileChoice) and choice.paths and self.selection):
            return
        is_open = choice.paths in self._open
        if direction < 0 and choice.step_change is not None:
            self.move_to(self.listing.index(FileChoice(choice.paths)) or 0)
        elif choice.step_change is None and direction != (1 if is_open else -1):
            self._open ^= {choice.paths}
            self.present(self.selection)

    def _passing_files(
        self, selection: Selection, listed: set[str], chosen: str | None
    ) -> Iterator[ChangedFile]:
        """Files that ended as they began: made and deleted, or edited and put back."""
        with selection.review.contents() as contents:
            moved = {change.old_path for change in contents.net}
            paths = dict.fromkeys(it.path for it in contents.changes if it.state != "ignored")
        for path in paths | dict.fromkeys(filter(None, [chosen])):
            name = selection.run_index.short(path)
            if path not in listed and (path == chosen or path not in moved) and self.filter.accepts(name):
                yield ChangedFile(path=path, name=name, kind="passing", step_ids=[])

    def _file_rows(self, db: Database, file: ChangedFile, selection: Selection, indent: str) -> Iterator[Row]:
        is_open = (file.path,) in self._open
        yield group_row(FileGroup([file]), selection, indent + ("▾ " if is_open else "▸ "))
        if not is_open:
            return
        with selection.review.contents() as contents:
            changes = contents.of(file.path)
        history = [
            (it.step_id, KIND_MARKS[it.kind], counts_cell([it]), it.after.version_id, it.event_id)
            for it in changes
        ] or [
            (step_id, KIND_MARKS["written"], [], -event_id, event_id)
            for step_id, event_id in steps_changing(db, file.path)
        ]
        for step_id, mark, counts, version_id, event_id in history:
            entry = selection.run_index.steps.get(step_id or 0)
            words = (
                [StyledText(f"{step_id} ", "dim"), *describe(entry, selection.run_index, terse=True)]
                if entry
                else [StyledText("in no step", "dim")]
            )
            location = Location(file=file.path, change=version_id, step_id=step_id)
            yield Row(
                [[StyledText(f"{indent}    "), mark, StyledText(" "), *words], [], counts],
                FileChoice((file.path,), version_id),
                location if changes and step_id else Location(event_id=event_id),
                file.path,
            )


class ChangeSummaryPane(Pane):
    """The same list in the summary, where a row only leads to its diff."""

    title = "What changed?"
    prose = opens_on_click = True
    hints = (("enter", "open"), ("a", "all diffs"), ("tab", "next question"), ("1", "steps"),
             ("e", "findings"), ("r", "failures"), ("/", "search"), ("+", "zoom"), (";", "SQL"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Listing:
        summary = selection.review.summary(db)
        rows = [group_row(group, selection, "") for group in fold(summary.files)]
        if not rows:
            rows.append(Row([[StyledText(changes_answer(summary), "dim")]], banner=True))
        steps = (entry.step for entry in selection.run_index.steps.values() if entry.step)
        scripts = selection.review.scratch_scripts(db, steps, {file.path for file in summary.files})
        rows += [_script_row(path, step_id, selection) for path, step_id in scripts.items()]
        if count := summary.routine_change_count:
            routine = f"Not listed: {count:,} ignored, temporary, installed or the agent's own"
            rows.append(Row([[StyledText(routine, "faint")]], banner=True))
        listing = FileRows(rows)
        if summary.files:
            files = StyledText(plural(len(summary.files), "file"), "strong")
            listing.answer = [files, StyledText(" "), *counts_cell(summary.files)]
            listing.shorter_answers = [[files]]
        notes = [[StyledText("as the transcript tells it", "low")]] * (summary.run.basis == "transcript")
        if summary.unmentioned:
            notes.append([StyledText(f"{len(summary.unmentioned):,} not mentioned", "dim")])
        listing.note = joined(notes)
        return listing


class FileRows(StaticListing):
    """Rows of a name, a remark and counts. In a narrow pane the remark gives way, but for its mark."""

    def lay_out(self, row: Row, width: int) -> list[StyledText]:
        if row.banner:
            return fit(row.cells[0], width)
        name, remark, counts = row.cells
        is_file = isinstance(row.key, FileChoice) and row.key.step_change is None
        room = width - width_of(counts) - 1
        if room - width_of(remark) - 2 >= min(width_of(name), _NARROWEST_NAME * 2):
            words = [*cut(name, room - width_of(remark) - 2, middle=is_file), StyledText("  "), *remark]
        else:
            mark = [StyledText("  "), remark[0]] if remark and remark[0] in SEVERITY_MARKS.values() else []
            words = [*cut(name, room - width_of(mark), middle=is_file), *mark]
        return fit([*fit(words, max(room, 1)), StyledText(" "), *counts], width)


def group_row(group: FileGroup, selection: Selection, prefix: str) -> Row:
    first, files = group.files[0], group.files
    name: Line = (
        path_cell(first.path, selection.run_index)
        if len(files) == 1 and not first.old_name
        else [StyledText(group.label.replace(" => ", " → "))]
    )
    location = Location(file=first.path) if len(files) == 1 else None
    cells = [
        [StyledText(prefix, "faint"), KIND_MARKS[first.kind], StyledText(" "), *name],
        [*_alarm(first, selection), *_remark(files)],
        counts_cell(files),
    ]
    return Row(cells, FileChoice(tuple(file.path for file in files)), location, first.path)


def _script_row(path: str, step_id: int, selection: Selection) -> Row:
    with selection.review.contents() as contents:
        is_gone = not contents.versions(path)[-1].exists
    name = [StyledText("$ ", "accent"), *path_cell(path, selection.run_index)]
    remark = StyledText(f"script, run in step {step_id}{', then deleted' * is_gone}", "low")
    return Row([name, [remark], []], path, replace(SCRIPTS, step_id=step_id), path)


def _alarm(file: ChangedFile, selection: Selection) -> Line:
    """The worst finding about the file."""
    if file.category == "finding":
        for finding in selection.run_index.findings:
            if finding.subject == file.path:
                mark = SEVERITY_MARKS[finding.severity]
                return [mark, StyledText(f" {finding.rule} ", mark.role)]
    return []


def _remark(files: Sequence[ChangedFile]) -> Line:
    first = files[0]
    inexact = {(file.state or "exact").replace("_", " ") for file in files} - {"exact"}
    remarks = [_REMARKS[first.category]] if first.category in _REMARKS else []
    remarks += [(state, "medium") for state in sorted(inexact)]
    if meaning := _UNUSUAL_KINDS.get(first.kind):
        remarks.insert(0, (meaning, KIND_MARKS[first.kind].role))
    elif first.state == "exact" and first.lines_added is None:
        remarks.append(("binary", "dim"))
    if len(files) > 1 and len(first.step_ids) == 1:
        remarks.append((f"step {first.step_ids[0]}", "faint"))
    return [StyledText(f"{text} ", role) for text, role in remarks]
