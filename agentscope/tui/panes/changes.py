"""The diffs of the selected step, of the whole run or of the chosen files, and a file's whole text."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from rapidfuzz.distance import Postfix, Prefix

from agentscope.diffs import Hunk
from agentscope.errors import AgentscopeError
from agentscope.model.contents import STATE_WORDING, FileChange, Version
from agentscope.query.contents.reading import Contents
from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database
from agentscope.text import human_bytes, plural
from agentscope.tui.panes.cells import KIND_MARKS, SEVERITY_MARKS, counts_cell, one_line
from agentscope.tui.panes.pane import Pane
from agentscope.tui.selection import Selection
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.source import Source
from agentscope.tui.styled_text import StyledText, joined
from agentscope.tui.widgets.code import Code, CodeLine, Remark
from agentscope.tui.widgets.document import LINK
from agentscope.tui.widgets.listing import Listing, Row

_MOST_LINES_OF_FILE, _MOST_LINES = 400, 3000
"""Among several files, a diff that is longer, or that would make all of them longer, waits to be opened."""


class ChangesPane(Pane):
    title = "Changes"
    prose = True
    hints = (("enter", "open"), ("v", "whole file"), ("H", "its history"), ("← →", "files"), ("+", "zoom"),
             ("d", "next edit"), ("y", "copy line"), ("esc", "back"))  # fmt: skip

    def content_key(self, selection: Selection) -> Hashable:
        return selection.files or selection.subject

    def build(self, db: Database, selection: Selection) -> Listing:
        whole_run = selection.files.step_change is None if selection.files else not selection.entry.step
        ranked = [file.path for file in selection.review.summary(db).files] if whole_run else []
        with selection.review.contents() as contents:
            changes = _chosen(contents, selection, ranked)
            listing = _Diffs(selection.snapshot, list(_lines(contents, changes, selection)))
            listing.empty = (
                "No contents were kept of this." if contents.recorded else "This recording has no contents."
            )
        basis = "as the transcript tells it" if selection.run_index.run.basis == "transcript" else ""
        files = [StyledText(plural(len(changes), "file"), "dim"), StyledText(" "), *counts_cell(changes)]
        listing.note = joined(
            [files if len(changes) > 1 else [], [StyledText(basis, "low")] if basis else []]
        )
        return listing

    def action_sideways(self, direction: int) -> None:
        """Go to the previous or next file."""
        if isinstance(code := self.listing, _Diffs) and (row := self.current) and isinstance(row.key, int):
            found = [at for at in code.headings if (at < row.key if direction < 0 else at > row.key)]
            if found:
                self.set_next_cursor(found[-1 if direction < 0 else 0])
                if self.selection:
                    self.present(self.selection)

    def line_number(self, row: Row) -> int:
        line = (
            self.listing.lines[row.key]
            if isinstance(self.listing, Code) and isinstance(row.key, int)
            else None
        )
        return line.number if isinstance(line, CodeLine) else 1


class _Diffs(Code):
    @property
    def headings(self) -> list[int]:
        return [at for at, line in enumerate(self.lines) if isinstance(line, Remark) and line.is_heading]

    def find(self, db: Database, key: Hashable) -> int | None:
        if isinstance(key, Location):
            own = [at for at, it in enumerate(self.lines) if it.location and it.location.file == key.file]
            exact = (at for at in own if _signed_number(self.lines[at]) == key.line)
            key = next(exact, own[0] if own else None)
        return super().find(db, key)


def whole_file(snapshot: Snapshot, versions: Sequence[Version], when: str) -> Code:
    """The text of these versions, each under a heading. Runs in a worker thread."""
    lines: list[CodeLine | Remark] = []
    with snapshot.review.contents() as contents:
        for version in versions:
            name = snapshot.run_index.short(version.path)
            is_gone = not contents.versions(version.path)[-1].exists
            aside = f"  {when}{'; the run later deleted it' * is_gone}"
            lines.append(Remark([StyledText(name, "strong"), StyledText(aside, "dim")], is_heading=True))
            text = contents.text(version)
            if not version.is_exact:
                lines.append(Remark([StyledText(f"Not exact: {STATE_WORDING[version.state]}.", "medium")]))
            elif text is None:
                lines.append(Remark([StyledText("A binary file.", "dim")]))
            source = Source(version.path, text or "")
            lines += [CodeLine(source, number) for number in range(1, len(source.lines) + 1)]
    return Code(snapshot, lines)


def file_at(db: Database, selection: Selection, location: Location | None) -> Code:
    """The file at `location` as that change left it, or else the scripts that the selected step ran."""
    snapshot, step = selection.snapshot, selection.entry.step
    if location and location.file:
        with snapshot.review.contents() as contents:
            net = [it for it in contents.net if it.path == location.file and not location.change]
            steps = [
                it for it in contents.of(location.file) if location.change in (None, it.after.version_id)
            ]
        if not (net or steps):
            raise AgentscopeError("No contents were kept of this file.")
        change = (net or steps)[-1]
        when = "the run" if net or not change.step_id else f"step {change.step_id}"
        if change.after.exists:
            return whole_file(snapshot, [change.after], f"as {when} left it")
        return whole_file(snapshot, [change.before], f"before {when} deleted it")
    step_id = step.step_id if step else location.step_id if location else None
    if step_id and (scripts := snapshot.review.scripts(db, step_id)):
        return whole_file(snapshot, scripts, f"as it was when step {step_id} ran it")
    if step and step.changed_path:
        with snapshot.review.contents() as contents:
            own = [it for it in contents.of(step.changed_path) if it.step_id == step.step_id]
        return file_at(db, selection, _location(own[-1], of_step=True))
    raise AgentscopeError("There is no file here. Move to a diff, or to a step that ran a script.")


def _chosen(contents: Contents, selection: Selection, ranked: list[str]) -> list[FileChange]:
    files = selection.files
    if files and files.step_change is not None:
        return [it for it in contents.of(files.paths[0]) if it.after.version_id == files.step_change]
    if files or not selection.entry.step:
        net = {change.path: change for change in contents.net}
        paths = (files and files.paths) or ranked
        # A file that came and went has no net change, so its steps' changes stand in.
        return [change for path in paths for change in ([net[path]] if path in net else contents.of(path))]
    steps = {step.step_id for step in selection.editing_steps}
    changes = [it for it in contents.changes if it.step_id in steps and it.state != "ignored"]
    said = selection.shown_claim.text if selection.shown_claim else ""
    return [change for change in changes if os.path.basename(change.path) in said] or changes


def _lines(
    contents: Contents, changes: list[FileChange], selection: Selection
) -> Iterator[CodeLine | Remark]:
    room, location = _MOST_LINES, None
    for change in changes:
        if location:
            yield Remark([], location)
        of_step = any(change is it for it in contents.of(change.path))
        location = _location(change, of_step=of_step)
        yield Remark(_heading(change, selection, of_step=of_step), location, is_heading=True)
        if selection.files:
            yield from _findings(change.path, selection)
        for note in _notes(contents, change):
            yield Remark([note], location)
        size = (change.lines_added or 0) + (change.lines_removed or 0)
        if size and len(changes) > 1 and size > min(room, _MOST_LINES_OF_FILE):
            words = [StyledText(f"{plural(size, 'line')} folded", "dim"), StyledText(f" {LINK}", "accent")]
            yield Remark(words, location)
        elif size or change.state == "redacted":
            old, new = (Source(it.path, contents.text(it) or "") for it in (change.before, change.after))
            for number, hunk in enumerate(contents.hunks(change)):
                room -= len(hunk.lines)
                if number:
                    yield Remark([StyledText("⋯", "faint")], location)
                yield from _hunk_lines(hunk, old, new, location)


def _findings(path: str, selection: Selection) -> Iterator[Remark]:
    for finding in selection.run_index.findings:
        if finding.subject == path:
            mark = SEVERITY_MARKS[finding.severity]
            words = StyledText(f" {one_line(finding.message)}", mark.role), StyledText(f" {LINK}", "accent")
            yield Remark([mark, *words], Location(finding_id=finding.finding_id))


def _location(change: FileChange, *, of_step: bool) -> Location:
    location = Location(file=change.path)
    return replace(location, change=change.after.version_id, step_id=change.step_id) if of_step else location


def _heading(change: FileChange, selection: Selection, *, of_step: bool) -> list[StyledText]:
    names = " → ".join(map(selection.run_index.short, filter(None, (change.old_path, change.path))))
    step = selection.entry.step
    is_elsewhere = (
        of_step and change.step_id and (selection.files or not step or step.step_id != change.step_id)
    )
    return joined(
        [
            [StyledText(names, "strong")],
            [StyledText(change.kind, KIND_MARKS[change.kind].role)] if change.kind != "modified" else [],
            counts_cell([change]),
            [StyledText(f"step {change.step_id}", "dim")] if is_elsewhere else [],
        ],
        "  ",
    )


def _notes(contents: Contents, change: FileChange) -> Iterator[StyledText]:
    """What the lines of a diff would not show."""
    before, after = change.before, change.after
    if not change.exact:
        yield StyledText(f"Not exact: {STATE_WORDING[change.state]}.", "medium")
    elif not (texts := contents.texts(before, after)):
        sizes = " to ".join(human_bytes(it.size or 0) for it in (before, after) if it.exists)
        yield StyledText(f"A binary file, {sizes}.", "dim")
    elif all(texts):
        if (b"\r\n" in texts[0]) != (b"\r\n" in texts[1]):
            ending = "LF" if b"\r\n" in texts[0] else "CRLF"
            yield StyledText(f"The line endings became {ending}.", "low")
        if texts[0].endswith(b"\n") != texts[1].endswith(b"\n"):
            how = "added" if texts[1].endswith(b"\n") else "removed"
            yield StyledText(f"The newline at the end was {how}.", "low")
    if "symlink" in (before.type, after.type):
        yield StyledText("A symbolic link. Its text is its target.", "low")
    elif before.mode and after.mode and before.mode != after.mode:
        yield StyledText(f"Mode {before.mode & 0o7777:o} → {after.mode & 0o7777:o}", "low")


def _hunk_lines(hunk: Hunk, old: Source, new: Source, location: Location) -> Iterator[CodeLine]:
    lines = (
        CodeLine(
            new if it.new_number else old,
            it.new_number or it.old_number or 1,
            it.sign.strip(),
            None,
            location,
        )
        for it in hunk.lines
    )
    runs = [list(run) for _, run in groupby(lines, lambda line: line.sign)]
    for removed, added in pairwise(runs):
        if removed[0].sign == "-" and added[0].sign == "+" and len(removed) == len(added):
            for at, pair in enumerate(zip(removed, added, strict=True)):
                removed[at], added[at] = _with_differences(*pair)
    return (line for run in runs for line in run)


def _with_differences(old: CodeLine, new: CodeLine) -> tuple[CodeLine, CodeLine]:
    """Mark what lies between the start and the end that the lines share, if they share much."""
    texts = old.text, new.text
    start = Prefix.similarity(*texts)
    tail = Postfix.similarity(*(text[start:] for text in texts))
    if len(old.text[:start].strip()) + tail < min(len(text.strip()) for text in texts) / 3:
        return old, new
    return old._replace(differs=(start, len(old.text) - tail)), new._replace(
        differs=(start, len(new.text) - tail)
    )


def _signed_number(line: CodeLine | Remark) -> int | None:
    return None if isinstance(line, Remark) else -line.number if line.sign == "-" else line.number
