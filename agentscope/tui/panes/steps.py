"""The conversation, with sub-agents nested, and rows for what belongs to no step."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace

from agentscope.query.viewer.evidence import fetch_value
from agentscope.query.viewer.run_index import Entry
from agentscope.query.viewer.scope import Location
from agentscope.text import human_duration
from agentscope.tui.panes.cells import elapsed
from agentscope.tui.panes.pane import ListPane
from agentscope.tui.panes.step_rows import WIDEST_ALIGNMENT, describe, outcome, speaker, worst_mark
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import StyledText, fit, plain, width_of
from agentscope.tui.widgets.listing import Column, Row

_DEEPEST_INDENT = 4
_SLOW_SECONDS = 5
_ALIGNED_WIDTH, _NAMED_WIDTH, _TIMED_WIDTH = 70, 56, 44


class StepsPane(ListPane[Entry]):
    title = "Steps"
    hints = (("enter", "open"), ("s", "summary"), ("e", "finding"), ("r", "failure"), ("d", "edit"),
             ("/", "search"), ("a", "all diffs"), ("f", "filter"), (";", "SQL"),
             ("+", "zoom"))  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self._collapsed: frozenset[Hashable] = frozenset()
        self._name_width = 0

    def settings(self, selection: Selection) -> Hashable:
        return self._collapsed

    def present(self, selection: Selection) -> None:
        self._collapsed -= {entry.key for entry in selection.entry.ancestors()}
        moved = self.selection and self.selection.entry.key != selection.entry.key
        if moved and self.filter.terms and all(item.key != selection.entry.key for item in self.items):
            self.filter = replace(self.filter, suspended=True)
        super().present(selection)

    def collect(self, selection: Selection) -> Sequence[Entry]:
        run_index = selection.run_index
        names = {speaker(entry.step)[0] for entry in run_index.entries if entry.step}
        self._name_width = min(max(map(len, names), default=0), WIDEST_ALIGNMENT)
        if self.filter.terms:
            return [
                entry for entry in run_index.entries if self.filter.accepts(plain(describe(entry, run_index)))
            ]
        if not self._collapsed:
            return run_index.entries
        return [
            entry
            for entry in run_index.entries
            if not any(above.key in self._collapsed for above in entry.ancestors())
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        run_index = selection.run_index
        clock = len(elapsed(run_index.run.ended_at, run_index)) if run_index.is_timed else 0
        return (
            Column(width=2, right=True),
            Column(width=clock, right=True, hide_below=_TIMED_WIDTH if clock else sys.maxsize),
            Column(width=len(str(max(run_index.steps, default=0))), right=True),
            Column(),
        )

    def draw(self, item: Entry, selection: Selection) -> Row:
        run_index, step = selection.run_index, item.step
        collapsed = item.key in self._collapsed
        prefix = "│ " * min(sum(1 for _ in item.ancestors()), _DEEPEST_INDENT)
        prefix += ("▸ " if collapsed else "▾ ") if item.children else ""
        ending = outcome(step, selection.review) if step else []
        if (
            step
            and step.is_action
            and not ending
            and item.duration
            and item.duration.seconds >= _SLOW_SECONDS
        ):
            ending = [StyledText(human_duration(item.duration), "faint")]
        ending = [StyledText(" "), *ending] if ending else []
        room = self.listing.flexible_width(self.text_width) - len(prefix) - width_of(ending)
        name_width = self._name_width if self.text_width >= _ALIGNED_WIDTH else 0
        terse = self.text_width < _NAMED_WIDTH
        cells = [
            worst_mark(list(item.with_descendants()) if collapsed else [item], selection.review),
            [StyledText(elapsed(item.began, run_index), "faint")],
            [StyledText(str(step.step_id), "dim")] if step else [],
            [
                StyledText(prefix, "faint"),
                *fit(describe(item, run_index, room, name_width, terse=terse), max(room, 1)),
                *ending,
            ],
        ]
        return Row(cells, item.key, Location(step_id=step.step_id) if step else None)

    def is_selected(self, item: Entry, selection: Selection) -> bool:
        return item is selection.entry

    def select(self, item: Entry, selection: Selection) -> Selection:
        return selection.at(item)

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT step_id, kind, tool, command, text, result\nFROM steps\n"
            f"WHERE {self.filter.on('kind', 'tool', 'command', 'paths', 'text')}\nORDER BY step_id"
        )

    async def original(self, row: Row) -> str | None:
        if not (self.selection and row.location):
            return None
        whole = "SELECT coalesce(command, paths[1], nullif(text, ''), arguments) FROM steps WHERE step_id = ?"
        step_id = row.location.step_id
        text: str | None = await self.selection.snapshot.read(lambda db: fetch_value(db, whole, [step_id]))
        return text

    def action_sideways(self, direction: int) -> None:
        if not (self.selection and self.items):
            return
        entry = self.items[self.cursor]
        collapsed = entry.key in self._collapsed
        if entry.children and direction != (-1 if collapsed else 1):
            self._collapsed ^= {entry.key}
            self.present(self.selection)
        elif direction < 0 and entry.parent in self.items:
            self.move_to(self.items.index(entry.parent))
