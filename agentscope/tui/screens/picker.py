"""The screen for `open` with no file: the recordings in a folder, and the bundled samples."""

import asyncio
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import ClassVar

import duckdb
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from agentscope.errors import AgentscopeError
from agentscope.journal.location import find_journal
from agentscope.recordings import is_live
from agentscope.store.opening import connect
from agentscope.text import escape
from agentscope.tui.model.nearby import nearby, samples, unfinished
from agentscope.tui.model.snapshot import Snapshot
from agentscope.tui.panes.cells import LONGEST_CELL, one_line, rank_mark
from agentscope.tui.spans import Line, Span
from agentscope.tui.widgets.bar import Hints
from agentscope.tui.widgets.listing import Column, Row, Rows
from agentscope.tui.widgets.rows_view import RowsView
from agentscope.tui.widgets.work import restart

_GLANCE = f"""
SELECT started_at, (SELECT count(*) FROM steps),
       (SELECT max(list_position(['low', 'medium', 'high'], severity)) FROM findings),
       left(coalesce((SELECT arg_min(text, step_id) FROM steps WHERE by_human), command, ''), {LONGEST_CELL})
FROM runs
"""


class _Choices(RowsView):
    title = "Open a recording"
    prose = True

    def move_to(self, index: int, *, by_user: bool = True) -> None:
        """Headings are stepped over."""
        rows = [
            number
            for number in range(self.listing.count)
            if (row := self.listing.row(number)) and not row.banner
        ]
        onward = [number for number in rows if (number >= index if index > self.cursor else number <= index)]
        super().move_to(min(onward or rows or [0], key=lambda number: abs(number - index)), by_user=by_user)


class Picker(Screen[Snapshot]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "app.quit")]

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._view = _Choices()
        found = [
            _row(path, str(path).removeprefix(f"{folder}/"))
            for path in (*unfinished(folder), *nearby(folder))
        ]
        advice = Row([[Span("   None. Make one with: agentscope record -- COMMAND", "dim")]], banner=True)
        self._rows = [_heading("Nearby" if folder == Path() else str(folder)), *(found or [advice])]
        if bundled := [_row(path, path.stem) for path in samples()]:
            self._rows += [_heading(""), _heading("Samples"), *bundled]

    def compose(self) -> ComposeResult:
        yield self._view
        yield Hints(("↑ ↓", "move"), ("enter", "open"), always=(("q", "quit"),))

    def on_mount(self) -> None:
        longest = max((len(row.cells[1][0].text) for row in self._rows if not row.banner), default=0)
        columns = (
            Column("", 2, right=True),
            Column("RECORDING", min(max(longest, 12), 36), path=True),
            Column("STARTED (UTC)", 16, needs=100),
            Column("STEPS", 5, right=True),
            Column("TASK"),
        )
        listing = Rows(self._rows, columns)
        listing.gutter = 2
        self._view.show(listing)
        self._view.move_to(1)
        restart(self, "describe", self._describe)

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        if isinstance(event.row.key, Path):
            restart(self, "open", partial(self._open, event.row.key))

    async def _describe(self) -> None:
        for row in self._rows:
            if isinstance(row.key, Path):
                mark, *rest = await asyncio.to_thread(_glance, row.key)
                row.cells = [mark, row.cells[1], *rest]
                self._view.show(self._view.listing, self._view.cursor, steady=True)

    async def _open(self, path: Path) -> None:
        try:
            self.dismiss(await asyncio.to_thread(Snapshot.open, path))
        except (AgentscopeError, OSError) as error:
            self.notify(escape(str(error)), severity="error", markup=False)


def _heading(title: str) -> Row:
    return Row([[Span(title, "heading")]], banner=True)


def _row(path: Path, name: str) -> Row:
    return Row([[], [Span(name, "strong")]], path)


def _glance(path: Path) -> list[Line]:
    if not path.exists() and find_journal(path):
        state = (
            "● Being recorded now" if is_live(path) else "Cut short. Opening it recovers what was recorded."
        )
        return [[], [], [], [Span(state, "accent")]]
    try:
        with closing(connect(path)) as db:
            ((started_at, steps, rank, task),) = db.execute(_GLANCE).fetchall()
    except (AgentscopeError, duckdb.Error):
        return [[], [], [], [Span("Not a recording that can be read. Enter says why.", "dim")]]
    when = f"{started_at:%Y-%m-%d %H:%M}" if started_at else ""
    return [rank_mark(rank), [Span(when, "dim")], [Span(f"{steps:,}", "dim")], [Span(one_line(task))]]
