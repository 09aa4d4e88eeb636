"""The process tree, with each event that a finding cites shown under its process."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import timedelta
from typing import NamedTuple

from agentscope.model.run import Process
from agentscope.query.viewer.evidence import (
    cited_by_process,
    events_by_id,
    fetch_count,
    process_condition,
)
from agentscope.query.viewer.scope import Location, all_of, is_one_of
from agentscope.store.schema import Database, select_rows
from agentscope.text import human_duration
from agentscope.tui.copying import runnable
from agentscope.tui.panes.cells import arguments, elapsed, exit_status, program, rank_mark, size_cell
from agentscope.tui.panes.events import describe_event
from agentscope.tui.panes.pane import EvidencePane, no_evidence_message
from agentscope.tui.selection import ProcessFilter, Selection
from agentscope.tui.styled_text import StyledText, plain
from agentscope.tui.widgets.listing import Column, Listing, PagedListing, Row

_EVENTS_PER_PROCESS = 4
_WIDEST_GUIDE = 20
_COMMAND = "array_to_string(argv, ' ')"


class _Node(NamedTuple):
    """A row of the tree: a process, or one of its events.

    `guide` and `branch` are the lines drawn before it.
    """

    process_id: int
    guide: str
    branch: str
    event_id: int | None = None


class ProcessesPane(EvidencePane):
    title = "Processes"
    uses_process_filter = False
    hints = (("enter", "narrow"), ("space", "collapse"), ("[ ]", "tabs"), ("u", "parent"),
             ("c", "copy command"), ("f", "filter"), ("esc", "back"), ("S", "as SQL"))  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self._collapsed: frozenset[int] = frozenset()

    def settings(self, selection: Selection) -> Hashable:
        return selection.filter, self._collapsed

    def set_next_cursor(self, key: Hashable) -> None:
        if isinstance(key, Location) and self.position(key) is None:
            self._collapsed = frozenset()
        super().set_next_cursor(key)

    def build(self, db: Database, selection: Selection) -> Listing:
        return _Tree(db, selection, self._collapsed)

    def tab_count(self, db: Database, selection: Selection) -> int:
        return fetch_count(db, f"processes WHERE {_condition(selection)}")

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT process_id, parent_id, pid, argv, exit_code, signal, started_at, ended_at, step_id\n"
            f"FROM processes\nWHERE {all_of(selection.scope.processes, selection.filter.on(_COMMAND))}\n"
            "ORDER BY process_id"
        )

    def position(self, location: Location) -> int | None:
        return self.listing.position(location) if isinstance(self.listing, _Tree) else None

    def process_filter(self, row: Row) -> ProcessFilter | None:
        """A filter for the row's process, or None for the row of an event."""
        if row.location and row.location.process_id is not None and row.location.event_id is None:
            return ProcessFilter(row.location.process_id, plain(row.cells[1]))
        return None

    def above(self) -> Location | None:
        """The parent of the process under the cursor, or the process of the event there."""
        if not isinstance(tree := self.listing, _Tree) or not tree.count:
            return None
        node = tree.nodes[self.cursor]
        return (
            Location(process_id=node.process_id if node.event_id else tree.parents[node.process_id]) or None
        )

    def action_sideways(self, direction: int) -> None:
        tree = self.listing
        if not (isinstance(tree, _Tree) and tree.count and self.selection):
            return
        node = tree.nodes[self.cursor]
        collapsed = node.process_id in self._collapsed
        if (
            not node.event_id
            and tree.descendants.get(node.process_id)
            and direction != (-1 if collapsed else 1)
        ):
            self._collapsed ^= {node.process_id}
            self.present(self.selection)
        elif direction < 0 and (above := self.above()) and (index := tree.position(above)) is not None:
            self.move_to(index)


def _condition(selection: Selection) -> str:
    return all_of(process_condition(selection.entry_scope), selection.filter.on(_COMMAND))


class _Tree(PagedListing):
    """Holds the tree's shape as numbers. Command lines are read a page at a time."""

    columns = (
        Column("", 2, right=True),
        Column("PID", 7, right=True, hide_below=56),
        Column("COMMAND"),
        Column("START", 9, right=True, hide_below=90),
        Column("CPU", 6, right=True, hide_below=110),
        Column("MEMORY", 8, right=True, hide_below=110),
        Column("TOOK", 6, right=True, hide_below=44),
        Column("RESULT", 8, right=True),
    )

    def __init__(self, db: Database, selection: Selection, collapsed: frozenset[int]) -> None:
        super().__init__(selection.snapshot)
        self._collapsed = collapsed
        self.parents: dict[int, int | None] = dict(
            db.execute(
                f"SELECT process_id, parent_id FROM processes WHERE {_condition(selection)} ORDER BY 1"
            ).fetchall()
        )
        self._ranks: dict[int, int] = {}
        self._events: dict[int, list[int]] = defaultdict(list)
        for process_id, event_id, rank, has_row in cited_by_process(db, selection.entry_scope.events):
            self._ranks[process_id] = max(rank, self._ranks.get(process_id, 0))
            if has_row and len(self._events[process_id]) < _EVENTS_PER_PROCESS:
                self._events[process_id].append(event_id)
        self.descendants: dict[int, int] = defaultdict(int)
        self.nodes = self._flatten()
        self.count = len(self.nodes)
        self.empty = no_evidence_message("processes", selection)
        if selection.entry.kind != "run":
            cited = {event.process_id for event in selection.cited_events.values()}
            self.start = next((index for index, node in enumerate(self.nodes) if node.process_id in cited), 0)

    def _flatten(self) -> list[_Node]:
        children: dict[int | None, list[int]] = defaultdict(list)
        for process_id, parent_id in reversed(self.parents.items()):
            inside = parent_id is not None and parent_id in self.parents and parent_id < process_id
            children[parent_id if inside else None].append(process_id)
            if inside and parent_id is not None:
                self.descendants[parent_id] += 1 + self.descendants.get(process_id, 0)
        nodes = []
        pending = [_Node(root, "", "") for root in children[None]]
        while pending:
            node = pending.pop()
            nodes.append(node)
            below = children.get(node.process_id, ())
            event_ids = self._events.get(node.process_id, ())
            if node.process_id in self._collapsed or not (below or event_ids):
                continue
            guide = node.guide + {"": "", "├ ": "│ ", "└ ": "  "}[node.branch]
            guide = guide if len(guide) <= _WIDEST_GUIDE else "… " + guide[4:]
            nodes += [
                _Node(node.process_id, guide, "│ " if below else "  ", event_id) for event_id in event_ids
            ]
            pending += [_Node(child, guide, "├ " if index else "└ ") for index, child in enumerate(below)]
        return nodes

    def position(self, location: Location) -> int | None:
        found = [index for index, node in enumerate(self.nodes) if node.process_id == location.process_id]
        exact = (index for index in found if self.nodes[index].event_id == location.event_id)
        return next(exact, found[0] if found else None)

    def find(self, db: Database, key: Hashable) -> int | None:
        return self.position(key) if isinstance(key, Location) else None

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        nodes = self.nodes[start:stop]
        wanted = is_one_of("process_id", (node.process_id for node in nodes))
        processes = {row.process_id: row for row in select_rows(db, Process, f"processes WHERE {wanted}")}
        event_ids = [node.event_id for node in nodes if node.event_id]
        events = {event.event_id: event for event in events_by_id(db, event_ids)}
        run_index = self.snapshot.run_index
        rows = []
        for node in nodes:
            guide = StyledText(node.guide + node.branch, "faint")
            if event := events.get(node.event_id or 0):
                location = Location(event_id=event.event_id, process_id=node.process_id)
                words = [guide, StyledText(f"{event.verb} ", "dim"), *describe_event(event, run_index)]
                words.append(StyledText(f" {event.error}" if event.error else "", "removed"))
                rows.append(Row([rank_mark(event.rank), [], words], location, location, event.name))
            else:
                rows.append(self._row(processes[node.process_id], guide))
        return rows

    def _row(self, process: Process, guide: StyledText) -> Row:
        run_index, location = self.snapshot.run_index, Location(process_id=process.process_id)
        hidden = self.descendants.get(process.process_id) if process.process_id in self._collapsed else 0
        forked = process.exec_at is None and self.parents[process.process_id] is not None
        command = [
            guide,
            StyledText(f"▸ +{hidden:,} " if hidden else "", "accent"),
            StyledText(program(process.argv, process.exe), "dim" if forked else "strong"),
            StyledText(" (fork)", "faint")
            if forked
            else StyledText(" " + arguments(process.argv, run_index)),
        ]
        took = human_duration(process.ended_at - process.started_at) if process.ended_at else ""
        status = exit_status(process.exit_code, process.signal, process.ended_at is not None)
        cells = [
            []
            if self._events.get(process.process_id) and not hidden
            else rank_mark(self._ranks.get(process.process_id)),
            [StyledText(str(process.pid or ""), "dim")],
            command,
            [StyledText(elapsed(process.started_at, run_index, 2), "faint")],
            [
                StyledText(
                    human_duration(timedelta(milliseconds=process.cpu_ms)) if process.cpu_ms else "", "dim"
                )
            ],
            size_cell(process.peak_rss),
            [StyledText(took, "dim")],
            [StyledText("exec", "faint") if process.replaced_by else status],
        ]
        return Row(cells, location, location, runnable(process.argv))
