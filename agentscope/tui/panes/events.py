"""The raw events, in order of time."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate

from agentscope.query.viewer.evidence import (
    ROUTINE_EVENT,
    Event,
    count_events,
    count_events_by_block,
    event_condition,
    read_events,
)
from agentscope.query.viewer.run_index import RunIndex
from agentscope.query.viewer.scope import Location, all_of
from agentscope.store.schema import Database
from agentscope.tui.panes.cells import (
    LONGEST_CELL,
    command_line,
    elapsed,
    path_cell,
    program,
    rank_mark,
    size_cell,
)
from agentscope.tui.panes.pane import EvidencePane, folding_note, no_evidence_message
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Role, StyledText
from agentscope.tui.widgets.listing import Column, Listing, PagedListing, Row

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
            f"WHERE {event_condition(selection.scope, selection.filter)}\nORDER BY event_id"
        )


def describe_event(event: Event, run_index: RunIndex) -> list[StyledText]:
    """The target of an event, for display: a command, a host or a path."""
    if event.argv:
        return [StyledText(command_line(event.argv, "", run_index))]
    if event.kind == "exit":
        return [StyledText(event.detail or "", "dim")]
    if event.host:
        role: Role = rank_mark(event.rank)[0].role if event.rank else "text"
        return [StyledText(event.host, role), StyledText(f" ({event.name})", "dim")]
    line = path_cell(event.name, run_index, event.rank) if event.name else []
    if event.new_name:
        line += [StyledText(" → ", "dim"), *path_cell(event.new_name, run_index)]
    if event.detail:
        line.append(StyledText(" " * bool(line) + event.detail[:LONGEST_CELL], "dim"))
    return line


class _Events(PagedListing):
    """Counts the matches in each block of event ids, so any page is found without a deep OFFSET."""

    columns: Sequence[Column] = (
        Column("", 2, right=True),
        Column("TIME", 11, right=True, hide_below=64),
        Column("STEP", 4, right=True, hide_below=112),
        Column("PID", 7, right=True, hide_below=100),
        Column("PROGRAM", 10, hide_below=84),
        Column("EVENT", 8),
        Column("TARGET", path=True),
        Column("RESULT", 8, right=True),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        chosen = event_condition(selection.scope, selection.filter)
        shown = f"NOT {ROUTINE_EVENT}" if selection.folding else "true"
        self._condition = all_of(chosen, shown)
        counted = count_events_by_block(db, chosen, shown, _BLOCK)
        self._blocks = [block for block, count, _ in counted if count]
        self._rows_before = [0, *accumulate(count for _, count, _ in counted if count)]
        self.count = self._rows_before[-1]
        folded = sum(total for _, _, total in counted) - self.count
        self.note = folding_note(folded, selection)
        self.empty = (
            "Every event here is routine. x shows them."
            if folded
            else no_evidence_message("events", selection)
        )
        if selection.cited_events and selection.entry.kind != "run":
            self.start = self.find(db, Location(event_id=min(selection.cited_events))) or 0

    def resize(self, width: int) -> None:
        kind = Column("EVENT", len("credentials") if width >= _WIDE else 8)
        self.columns = [kind if column.title == kind.title else column for column in self.columns]

    def find(self, db: Database, key: Hashable) -> int | None:
        if not isinstance(key, Location) or key.event_id is None:
            return None
        block = key.event_id // _BLOCK
        in_block = f"event_id >= {block * _BLOCK} AND event_id < {key.event_id}"
        earlier = count_events(db, all_of(in_block, self._condition))
        return min(self._rows_before[bisect_left(self._blocks, block)] + earlier, self.count - 1)

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        first, last = (bisect_right(self._rows_before, index) - 1 for index in (start, stop - 1))
        piece = (
            f"event_id >= {self._blocks[first] * _BLOCK} AND event_id < {(self._blocks[last] + 1) * _BLOCK}"
        )
        limit = f"LIMIT {stop - start} OFFSET {start - self._rows_before[first]}"
        return [self._row(event) for event in read_events(db, all_of(piece, self._condition), limit)]

    def _row(self, event: Event) -> Row:
        run_index = self.snapshot.run_index
        cells = [
            rank_mark(event.rank),
            [StyledText(elapsed(event.ts, run_index, 3), "faint")],
            [StyledText(str(event.step_id or ""), "dim")],
            [StyledText(str(event.pid or ""), "dim")],
            [StyledText(program([], event.program), "dim")],
            [StyledText(event.verb, _KIND_ROLES.get(event.kind, "low"))],
            describe_event(event, run_index),
            [StyledText(event.error, "dim" if event.error == "ENOENT" else "removed")]
            if event.error
            else size_cell(event.bytes),
        ]
        location = Location(event_id=event.event_id, process_id=event.process_id)
        return Row(
            cells if cells[-1] else cells[:-1], location, location, event.name or event.detail or event.kind
        )
