"""The raw events, in order of time."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from agentscope.store.schema import Database, literal, select_rows
from agentscope.tui.model.outline import Outline
from agentscope.tui.model.place import Place
from agentscope.tui.model.queries import fetch_count, query
from agentscope.tui.model.scope import all_of, contains
from agentscope.tui.model.selection import ROUTINE_EVENT, Selection
from agentscope.tui.panes.cells import (
    LONGEST_CELL,
    command_line,
    elapsed,
    path_cell,
    program,
    rank_mark,
    size_cell,
)
from agentscope.tui.panes.pane import EvidencePane, folding_note, nothing
from agentscope.tui.spans import Role, Span
from agentscope.tui.widgets.listing import Column, Listing, Pages, Row

_BLOCK = 2048
_WIDE = 100
_KIND_ROLES: dict[str, Role] = {
    **dict.fromkeys(("fork", "exec", "exit"), "accent"),
    **dict.fromkeys(
        ("create", "truncate", "write", "map_write", "rename", "mkdir", "link", "symlink"), "added"
    ),
    **dict.fromkeys(("delete", "rmdir"), "removed"),
    **dict.fromkeys(("connect", "bind", "listen", "accept", "send", "receive"), "tool"),
    **dict.fromkeys(("open", "read", "thread"), "dim"),
}


@dataclass(slots=True)
class Event:
    event_id: int
    ts: datetime
    process_id: int | None
    pid: int | None
    step_id: int | None
    kind: str
    error: str | None
    bytes: int | None
    access: str | None
    detail: str | None
    rank: int | None
    host: str | None
    name: str | None
    type: str | None
    approximate: bool
    new_name: str | None
    program: str
    argv: list[str] | None
    """What a successful exec ran."""

    @property
    def verb(self) -> str:
        return (
            f"{self.kind} {self.access}"
            if self.kind == "open" and self.access not in (None, "r")
            else self.kind
        )


def read_events(db: Database, condition: str, cut: str = "") -> list[Event]:
    return select_rows(db, Event, query(__package__, "events", condition=condition, cut=cut))


def describe_event(event: Event, outline: Outline) -> list[Span]:
    """What the event acted on."""
    if event.argv:
        return [Span(command_line(event.argv, "", outline))]
    if event.kind == "exit":
        return [Span(event.detail or "", "dim")]
    if event.host:
        role: Role = rank_mark(event.rank)[0].role if event.rank else "text"
        return [Span(event.host, role), Span(f" ({event.name})", "dim")]
    line = path_cell(event.name, outline, event.rank) if event.name else []
    if event.new_name:
        line += [Span(" → ", "dim"), *path_cell(event.new_name, outline)]
    if event.detail:
        line.append(Span(" " * bool(line) + event.detail[:LONGEST_CELL], "dim"))
    return line


class EventsPane(EvidencePane):
    title = "Events"
    hints = (("enter", "its step"), ("u", "its process"), ("x", "routine"), ("f", "filter"),
             ("[ ]", "tabs"), ("y", "copy"), ("esc", "back"), ("S", "as SQL"), ("+", "zoom"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Listing:
        selection.snapshot.prepare_folding()
        return _Events(db, selection)

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT event_id, ts, pid, kind, target, new_target, bytes, error, step_id\nFROM events\n"
            f"WHERE {_condition(selection)}\nORDER BY event_id"
        )


def _condition(selection: Selection) -> str:
    return all_of(selection.scope.events, selection.filter.condition(_mentions))


def _mentions(word: str) -> str:
    """Names are searched once each, not once for each event."""
    named = f"SELECT target_id FROM evidence_targets WHERE {contains(word, 'name')}"
    renames = f"SELECT event_id FROM evidence_events WHERE second_id > 0 AND second_id IN ({named})"
    return (
        f"(kind = {literal(word)} OR error IS NOT DISTINCT FROM {literal(word.upper())}\n"
        f"  OR target_id IN ({named})\n"
        f"  OR target_id IN (SELECT target_id FROM connections WHERE {contains(word, 'host')})\n"
        f"  OR event_id IN ({renames}))"
    )


class _Events(Pages):
    """Counts the matches in each block of event ids, so any page is found without a deep OFFSET."""

    columns: Sequence[Column] = (
        Column("", 2, right=True),
        Column("TIME", 11, right=True, needs=64),
        Column("STEP", 4, right=True, needs=112),
        Column("PID", 7, right=True, needs=100),
        Column("PROGRAM", 10, needs=84),
        Column("EVENT", 8),
        Column("TARGET", path=True),
        Column("RESULT", 8, right=True),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        chosen = _condition(selection)
        shown = f"NOT {ROUTINE_EVENT}" if selection.folding else "true"
        self._condition = all_of(chosen, shown)
        counted = db.execute(
            f"SELECT event_id // {_BLOCK} AS block, count(*) FILTER ({shown}), count(*) "
            f"FROM derived_events WHERE {chosen} GROUP BY block ORDER BY block"
        ).fetchall()
        self._blocks = [block for block, count, _ in counted if count]
        self._rows_before = [0, *accumulate(count for _, count, _ in counted if count)]
        self.count = self._rows_before[-1]
        folded = sum(total for _, _, total in counted) - self.count
        self.note = folding_note(folded, selection)
        self.empty = "Every event here is routine. x shows them." if folded else nothing("events", selection)
        if selection.proof and selection.entry.kind != "run":
            self.start = self.find(db, Place(event_id=min(selection.proof))) or 0

    def resize(self, width: int) -> None:
        kind = Column("EVENT", len("credentials") if width >= _WIDE else 8)
        self.columns = [kind if column.title == kind.title else column for column in self.columns]

    def find(self, db: Database, key: Hashable) -> int | None:
        if not isinstance(key, Place) or key.event_id is None:
            return None
        block = key.event_id // _BLOCK
        earlier = fetch_count(
            db,
            "SELECT count(*) FROM derived_events "
            f"WHERE event_id >= {block * _BLOCK} AND event_id < {key.event_id} AND {self._condition}",
        )
        return min(self._rows_before[bisect_left(self._blocks, block)] + earlier, self.count - 1)

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        first, last = (bisect_right(self._rows_before, index) - 1 for index in (start, stop - 1))
        span = (
            f"event_id >= {self._blocks[first] * _BLOCK} AND event_id < {(self._blocks[last] + 1) * _BLOCK}"
        )
        cut = f"LIMIT {stop - start} OFFSET {start - self._rows_before[first]}"
        return [self._row(event) for event in read_events(db, all_of(span, self._condition), cut)]

    def _row(self, event: Event) -> Row:
        outline = self.snapshot.outline
        cells = [
            rank_mark(event.rank),
            [Span(elapsed(event.ts, outline, 3), "faint")],
            [Span(str(event.step_id or ""), "dim")],
            [Span(str(event.pid or ""), "dim")],
            [Span(program([], event.program), "dim")],
            [Span(event.verb, _KIND_ROLES.get(event.kind, "low"))],
            describe_event(event, outline),
            [Span(event.error, "dim" if event.error == "ENOENT" else "removed")]
            if event.error
            else size_cell(event.bytes),
        ]
        place = Place(event_id=event.event_id, process_id=event.process_id)
        return Row(cells if cells[-1] else cells[:-1], place, place, event.name or event.detail or event.kind)
