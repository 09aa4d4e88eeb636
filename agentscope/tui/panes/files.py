"""The files, grouped by what happened to them, with routine reads folded."""

from bisect import bisect_right
from collections.abc import Hashable
from typing import NamedTuple

from agentscope.analysis.facts.file_history import NET_CHANGES, FileHistory
from agentscope.journal.kinds import FILE_KINDS
from agentscope.store.schema import Database, literal
from agentscope.text import plural
from agentscope.tui.model.place import Place
from agentscope.tui.model.queries import fetch_count, query
from agentscope.tui.model.scope import all_of, is_one_of
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import path_cell, rank_mark, size_cell
from agentscope.tui.panes.pane import EvidencePane, folding_note, nothing
from agentscope.tui.spans import Role, Span
from agentscope.tui.widgets.listing import Column, Listing, Pages, Row


class Effect(NamedTuple):
    name: str
    heading: str
    role: Role


# Weightiest first: a path that was both read and deleted is listed as deleted.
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
_KINDS = ", ".join(map(literal, FILE_KINDS))


class FilesPane(EvidencePane):
    title = "Files"
    hints = (("enter", "its event"), ("x", "routine"), ("f", "filter"), ("[ ]", "tabs"), ("y", "copy path"),
             ("esc", "back"), ("S", "as SQL"), ("+", "zoom"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Listing:
        selection.snapshot.prepare_folding()
        return _Files(db, selection)

    def tally(self, db: Database, selection: Selection) -> int | None:
        if selection.filter.terms:
            return None
        return fetch_count(
            db,
            "SELECT count(DISTINCT name) FROM evidence_targets WHERE type <> 'pipe' AND target_id IN "
            f"(SELECT target_id FROM derived_events WHERE {selection.scope.events} AND kind IN ({_KINDS}))",
        )

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT min(event_id) AS event_id, path, op, count(*) AS times, sum(bytes) AS bytes, error\n"
            f"FROM files\nWHERE {all_of(selection.scope.events, selection.filter.on('path', 'new_path'))}\n"
            "GROUP BY ALL ORDER BY event_id"
        )


class _Files(Pages):
    """Holds each path as a few numbers. Names are read a page at a time."""

    columns = (
        Column("", 2, right=True),
        Column("PATH", path=True),
        Column("READ", 8, right=True, needs=40),
        Column("WRITTEN", 8, right=True, needs=60),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        self._table = db.execute(
            query(
                __package__,
                "files",
                scope=selection.scope.events,
                kinds=_KINDS,
                filter=selection.filter.on("name", "new_name"),
                folding=selection.folding,
                workspace=literal(f"{selection.outline.run.workspace}/"),
                net_changes=NET_CHANGES,
                **{effect.name: number for number, effect in enumerate(EFFECTS)},
            ),
            {"changes": FileHistory(db, scope=selection.scope.events).as_parameter()},
        ).fetchnumpy()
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
        self.empty = nothing("files", selection)
        if self.count:
            proof = {} if selection.entry.kind == "run" else selection.proof
            cited = (self._table["rank"] >= 0).nonzero()[0]
            self.start = self._row_of(
                next((int(at) for at in cited if self._table["event_id"][at] in proof), 0)
            )

    def find(self, db: Database, key: Hashable) -> int | None:
        if isinstance(key, Effect):
            return next(
                (row for row, group in zip(self._headings, self._groups, strict=True) if group[0] == key),
                None,
            )
        if isinstance(key, str):
            named = db.execute("SELECT target_id FROM evidence_targets WHERE name = ?", [key]).fetchall()
            for (target_id,) in named:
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
        names = {
            target_id: (name, kind, place)
            for target_id, name, kind, place in db.execute(
                "SELECT target_id, name, type, place FROM evidence_targets "
                f"LEFT JOIN routine_targets USING (target_id) "
                f"WHERE {is_one_of('target_id', filter(None, ids))}"
            ).fetchall()
        }
        return [self._row(index, names) for index in range(start, stop)]

    def _row_of(self, position: int) -> int:
        return position + sum(row - number <= position for number, row in enumerate(self._headings))

    def _row(self, index: int, names: dict[int, tuple[str, str, str | None]]) -> Row:
        group = bisect_right(self._headings, index) - 1
        effect, paths = self._groups[group]
        if index == self._headings[group]:
            return Row(
                [[Span(effect.heading, effect.role), Span(f" {paths:,}", "faint")]], effect, banner=True
            )
        file = {column: int(values[index - group - 1]) for column, values in self._table.items()}
        outline, rank = self.snapshot.outline, None if file["rank"] < 0 else file["rank"]
        name, kind, place = names.get(file["target_id"], ("", "file", None))
        if effect.name == "routine":
            words = [Span(f"+ {plural(file['paths'], 'path')} in {outline.short(place or '')}", "dim")]
            return Row([[], words, size_cell(file["bytes_read"]), []], name, original=place)
        words = path_cell(name.rstrip("/") + "/" if kind == "directory" else name, outline, rank)
        if file["second_id"] in names:
            words += [Span(" → ", "dim"), *path_cell(names[file["second_id"]][0], outline)]
        cells = [rank_mark(rank), words, size_cell(file["bytes_read"]), size_cell(file["bytes_written"])]
        return Row(cells, name, Place(event_id=file["event_id"]), name)
