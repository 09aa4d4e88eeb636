"""The files, grouped by what happened to them, with routine reads folded."""

from bisect import bisect_right
from collections.abc import Hashable
from typing import NamedTuple

from agentscope.analysis.facts.file_history import FileHistory
from agentscope.query.run import RunQuery
from agentscope.query.viewer.evidence import (
    Target,
    count_paths,
    read_file_table,
    target_ids_named,
    targets_by_id,
)
from agentscope.query.viewer.scope import Location, all_of
from agentscope.store.schema import Database, literal
from agentscope.text import plural
from agentscope.tui.panes.cells import path_cell, rank_mark, size_cell
from agentscope.tui.panes.pane import EvidencePane, folding_note, no_evidence_message
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Role, StyledText
from agentscope.tui.widgets.listing import Column, Listing, PagedListing, Row


class Effect(NamedTuple):
    name: str
    heading: str
    role: Role


# Most significant first: a path that was both read and deleted is listed as deleted.
EFFECTS = (
    Effect("deleted", "Deleted", "removed"),
    Effect("renamed", "Renamed or linked", "added"),
    Effect("created", "Created", "added"),
    Effect("modified", "Modified", "added"),
    Effect("replaced", "Renamed into place", "added"),
    Effect("permissions", "Mode or owner changed", "low"),
    Effect("temporary", "Created, then deleted", "dim"),
    Effect("read", "Read or opened", "accent"),
    Effect("failed", "Refused or failed", "low"),
    Effect("missing", "Not found", "dim"),
    Effect("routine", "Routine", "dim"),
)


class FilesPane(EvidencePane):
    title = "Files"
    hints = (("enter", "its event"), ("w", "workspace only"), ("H", "history"), ("x", "routine"),
             ("f", "filter"), ("[ ]", "tabs"), ("y", "copy path"),
             ("esc", "back"), ("S", "as SQL"), ("+", "zoom"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Listing:
        selection.snapshot.prepare_folding()
        return _Files(db, selection)

    def tab_count(self, db: Database, selection: Selection) -> int | None:
        is_narrowed = selection.filter.terms or selection.workspace_only
        return None if is_narrowed else count_paths(db, selection.scope.events)

    def as_sql(self, selection: Selection) -> str:
        chosen = all_of(
            selection.scope.events, selection.filter.on("path", "new_path"), _place(selection, "path")
        )
        return (
            "SELECT min(event_id) AS event_id, path, op, count(*) AS times, sum(bytes) AS bytes, error\n"
            f"FROM files\nWHERE {chosen}\n"
            "GROUP BY ALL ORDER BY event_id"
        )


def _place(selection: Selection, column: str) -> str:
    """An SQL condition for the paths that are shown: all, or the workspace's without git's own."""
    workspace = literal(f"{selection.run_index.run.workspace}/")
    inside = f"starts_with({column}, {workspace}) AND NOT contains({column} || '/', '/.git/')"
    return inside if selection.workspace_only else "true"


class _Files(PagedListing):
    """Holds each path as a few numbers. Names are read a page at a time."""

    columns = (
        Column("", 2, right=True),
        Column("PATH", path=True),
        Column("READ", 8, right=True, hide_below=40),
        Column("WRITTEN", 8, right=True, hide_below=60),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        self._table = read_file_table(
            db,
            FileHistory(RunQuery(db), scope=selection.scope.events).as_parameter(),
            scope=selection.scope.events,
            filter=all_of(selection.filter.on("name", "new_name"), _place(selection, "name")),
            folding=selection.folding,
            workspace=literal(f"{selection.run_index.run.workspace}/"),
            **{effect.name: number for number, effect in enumerate(EFFECTS)},
        )
        self._headings: list[int] = []
        """The row of each group's heading."""
        self._groups: list[tuple[Effect, int]] = []
        for number, effect in enumerate(EFFECTS):
            members = self._table["effect"] == number
            if members.any():
                self._headings.append(self.count)
                self._groups.append((effect, int(self._table["paths"][members].sum())))
                self.count += int(members.sum()) + 1
        self.note = folding_note(
            sum(paths for effect, paths in self._groups if effect.name == "routine"), selection
        )
        if selection.workspace_only:
            self.note = [StyledText(" workspace only ", "chip")]
        self.empty = no_evidence_message("files", selection)
        if self.count:
            cited_events = {} if selection.entry.kind == "run" else selection.cited_events
            cited = (self._table["rank"] >= 0).nonzero()[0]
            self.start = self._row_of(
                next((int(at) for at in cited if self._table["event_id"][at] in cited_events), 0)
            )

    def find(self, db: Database, key: Hashable) -> int | None:
        if isinstance(key, Effect):
            return next(
                (row for row, group in zip(self._headings, self._groups, strict=True) if group[0] == key),
                None,
            )
        if isinstance(key, str):
            for target_id in target_ids_named(db, key):
                if len(found := (self._table["target_id"] == target_id).nonzero()[0]):
                    return self._row_of(int(found[0]))
        return None

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        first, last = (max(index - bisect_right(self._headings, index), 0) for index in (start, stop))
        ids = [
            int(number)
            for column in ("target_id", "second_id")
            for number in self._table[column][first : last + 1]
        ]
        names = targets_by_id(db, filter(None, ids))
        return [self._row(index, names) for index in range(start, stop)]

    def _row_of(self, position: int) -> int:
        """The row of the path at `position` in the table, counting the headings above it."""
        return position + sum(row - number <= position for number, row in enumerate(self._headings))

    def _row(self, index: int, names: dict[int, Target]) -> Row:
        group = bisect_right(self._headings, index) - 1
        effect, paths = self._groups[group]
        if index == self._headings[group]:
            return Row(
                [[StyledText(effect.heading, effect.role), StyledText(f" {paths:,}", "faint")]],
                effect,
                banner=True,
            )
        file = {column: int(values[index - group - 1]) for column, values in self._table.items()}
        run_index, rank = self.snapshot.run_index, None if file["rank"] < 0 else file["rank"]
        name, kind, folder = names.get(file["target_id"], ("", "file", None))
        if effect.name == "routine":
            words = [
                StyledText(f"+ {plural(file['paths'], 'path')} in {run_index.short(folder or '')}", "dim")
            ]
            return Row([[], words, size_cell(file["bytes_read"]), []], name, original=folder)
        words = path_cell(name.rstrip("/") + "/" if kind == "directory" else name, run_index, rank)
        if file["second_id"] in names:
            words += [StyledText(" → ", "dim"), *path_cell(names[file["second_id"]].name, run_index)]
        cells = [rank_mark(rank), words, size_cell(file["bytes_read"]), size_cell(file["bytes_written"])]
        return Row(cells, name, Location(event_id=file["event_id"]), name)
