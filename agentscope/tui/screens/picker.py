"""The screen for `open` with no file, and the search for the recordings and samples that it offers."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

import duckdb
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

import agentscope
from agentscope.errors import AgentscopeError
from agentscope.journal.location import find_journal
from agentscope.recordings import is_live, unfinished_recordings
from agentscope.store.opening import connect
from agentscope.text import escape, human_duration
from agentscope.tui.panes.bars import Hints
from agentscope.tui.panes.cells import LONGEST_CELL, one_line, rank_mark
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.styled_text import Line, StyledText
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.listing import Column, Row, StaticListing
from agentscope.tui.widgets.rows_view import RowsView

# A transcript alone has the times of its steps, and not that of its import.
_OVERVIEW = f"""
SELECT if(backend = 'none', first_step, started_at), if(backend = 'none', last_step, ended_at), steps, tokens,
       (SELECT max(list_position(['low', 'medium', 'high'], severity)) FROM findings),
       left(coalesce(task, command, ''), {LONGEST_CELL})
FROM runs, (
    SELECT count(*) AS steps, min(started_at) AS first_step, max(coalesce(ended_at, started_at)) AS last_step,
           sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0)) FILTER (history IS NOT true) AS tokens,
           arg_min(text, step_id) FILTER (by_human) AS task
    FROM steps
)
"""
_MOST_OFFERED = 200
_MOST_TRIED = 3
_MOST_FOLDERS = 200
_SKIPPED_FOLDERS = ("node_modules", "venv", "sample_traces")


class _Choices(RowsView):
    title = "Open a recording"
    prose = True

    def move_to(self, index: int, *, by_user: bool = True) -> None:
        """Move to the nearest row that is not a heading."""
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
            for path in (*unfinished(folder), *recordings_in(folder))
        ]
        advice = Row(
            [[StyledText("   None. Make one with: agentscope record -- COMMAND", "dim")]], banner=True
        )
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
            Column("STARTED (UTC)", 16, hide_below=100),
            Column("TOOK", 6, right=True),
            Column("STEPS", 5, right=True),
            Column("TOKENS", 10, right=True, hide_below=110),
            Column("TASK"),
        )
        listing = StaticListing(self._rows, columns)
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
                mark, *rest = await asyncio.to_thread(_describe_recording, row.key)
                row.cells = [mark, row.cells[1], *rest]
                self._view.show(self._view.listing, self._view.cursor, keep_line=True)

    async def _open(self, path: Path) -> None:
        try:
            self.dismiss(await asyncio.to_thread(Snapshot.open, path))
        except (AgentscopeError, OSError) as error:
            self.notify(escape(str(error)), severity="error", markup=False)


def samples() -> list[Path]:
    """The bundled recordings, the demo first. A wheel has them in the package, and a checkout beside it."""
    package = Path(agentscope.__file__).parent
    packaged = package / "sample_traces"
    folder = packaged if packaged.is_dir() else package.parent / "sample_traces"
    return sorted(folder.glob("*.duckdb"), key=lambda path: (not path.stem.startswith("demo"), path.stem))


def recordings_in(folder: Path) -> list[Path]:
    """DuckDB files in `folder` and the folders directly in it, newest first."""
    below = [
        Path(entry)
        for entry in _entries(folder)
        if not entry.name.startswith(".")
        and entry.name not in _SKIPPED_FOLDERS
        and entry.is_dir(follow_symlinks=False)
    ]
    found = [path for each in [folder, *below[:_MOST_FOLDERS]] for path in _databases(each)]
    return sorted(found, key=_modified, reverse=True)[:_MOST_OFFERED]


def unfinished(folder: Path) -> list[Path]:
    """Runs that have a journal and no file yet: those being recorded, and those cut short under `folder`."""
    real_folder, found = folder.resolve(), []
    for path in unfinished_recordings():
        near = path.is_relative_to(real_folder)
        if not os.path.exists(path) and (near or is_live(path)):
            found.append(folder / path.relative_to(real_folder) if near else path)
    return sorted(found)


def newer_beside(path: Path) -> Path | None:
    """The newest recording in the same folder, if it is newer than this one."""
    if not path.is_file() or path.resolve() in samples():
        return None
    newer = sorted(
        (other for other in _databases(path.parent) if _modified(other) > _modified(path)), key=_modified
    )
    return next((other for other in reversed(newer[-_MOST_TRIED:]) if _is_recording(other)), None)


def _heading(title: str) -> Row:
    return Row([[StyledText(title, "heading")]], banner=True)


def _row(path: Path, name: str) -> Row:
    return Row([[], [StyledText(name, "strong")]], path)


def _describe_recording(path: Path) -> list[Line]:
    """The cells of a recording's row, apart from its name."""
    if not path.exists() and find_journal(path):
        state = (
            "● Being recorded now" if is_live(path) else "Cut short. Opening it recovers what was recorded."
        )
        return [[], [], [], [], [], [StyledText(state, "accent")]]
    try:
        with closing(connect(path)) as db:
            ((started_at, ended_at, steps, tokens, rank, task),) = db.execute(_OVERVIEW).fetchall()
    except (AgentscopeError, duckdb.Error):
        return [[], [], [], [], [], [StyledText("Not a recording that can be read. Enter says why.", "dim")]]
    when = f"{started_at:%Y-%m-%d %H:%M}" if started_at else ""
    return [
        rank_mark(rank),
        [StyledText(when, "dim")],
        [StyledText(human_duration(ended_at - started_at) if started_at and ended_at else "", "dim")],
        [StyledText(f"{steps:,}", "dim")],
        [StyledText(f"{tokens:,}" if tokens else "", "dim")],
        [StyledText(one_line(task))],
    ]


def _is_recording(path: Path) -> bool:
    try:
        connect(path).close()
    except AgentscopeError:
        return False
    return True


def _databases(folder: Path) -> Iterator[Path]:
    return (Path(entry) for entry in _entries(folder) if entry.name.endswith(".duckdb"))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
