"""The table with a row for each recording, log or task, from which one is chosen."""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import duckdb
import msgspec
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from agentscope.errors import AgentscopeError
from agentscope.journal.location import find_journal
from agentscope.query.viewer.scope import Filter
from agentscope.recordings import is_live, open_recording
from agentscope.report.content import plain_answer
from agentscope.report.gate import DEFAULT_GATE
from agentscope.report.runs_table import run_rows
from agentscope.report.summary import Summary, summarize
from agentscope.store.tasks import open_task
from agentscope.text import escape, human_duration, plural
from agentscope.tui.choices import Choice, Section, choices_in, task_choices
from agentscope.tui.panes.bars import Hints
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, filter_chip, one_line
from agentscope.tui.panes.messages import mark_prefix
from agentscope.tui.snapshot import Snapshot, follow
from agentscope.tui.styled_text import Line, StyledText, joined, plain
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.document import Document
from agentscope.tui.widgets.listing import Column, Row, StaticListing
from agentscope.tui.widgets.prompt import Prompt
from agentscope.tui.widgets.rows_view import RowsView

_NOTHING = "No recording. Make one with: agentscope record -- COMMAND"
_STILL_GOING = "The run is still going. Nothing is contradicted until the evidence is in."
_UNREAD = StyledText("…", "faint")
_LONGEST_PAUSE = 30
_NARROWEST_NAME, _WIDEST_NAME = 12, 26


class _Description(NamedTuple):
    mark: Line
    cells: list[Line]
    """Those after the name."""
    page: Document


class _Choices(RowsView):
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


class _Preview(RowsView, can_focus=False):
    prose = True


class Picker(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "app.quit"),
        Binding("escape", "back"),
        Binding("slash,f", "filter"),
    ]

    @dataclass
    class Chosen(Message):
        snapshot: Snapshot
        whole: bool

    def __init__(self, title: str) -> None:
        super().__init__()
        self._view, self._preview = _Choices(), _Preview()
        self._view.title = title
        self._rows: list[Row] = []
        self._filter = Filter()
        self._in_sight = asyncio.Event()
        """Cleared while a run is being reviewed, which should not share the processor."""
        self._descriptions: dict[Hashable, _Description] = {}

    def compose(self) -> ComposeResult:
        yield self._view
        yield self._preview
        yield Hints(
            ("↑ ↓", "move"), ("enter", "open; esc comes back"), ("/", "filter"), always=(("q", "quit"),)
        )

    def on_mount(self) -> None:
        restart(self, "describe", self._fill)

    def on_screen_resume(self) -> None:
        self._in_sight.set()

    def on_screen_suspend(self) -> None:
        self._in_sight.clear()

    def action_back(self) -> None:
        if self._filter.words:
            self._set_filter("")
        elif isinstance(self.app.screen_stack[-2], Picker):
            self.dismiss()

    def action_filter(self) -> None:
        prompt = Prompt("Filter", "all words must match · !word excludes · empty clears", self._filter.words)
        self.app.push_screen(prompt, self._set_filter)

    def _set_filter(self, words: str | None) -> None:
        if words is not None:
            self._filter = Filter(words)
            self._show_rows(self._rows)

    def on_rows_view_moved(self, event: RowsView.Moved) -> None:
        if event.view is self._view and isinstance(choice := event.row.key, Choice):
            self._preview.title = choice.name
            known = self._descriptions.get(_identity(choice))
            self._preview.show(known.page if known else StaticListing(empty="Reading…"))

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        if isinstance(event.row.key, Choice):
            restart(self, "open", partial(self._open, event.row.key))

    async def _fill(self) -> None:
        raise NotImplementedError

    async def _list(self, sections: Iterator[Section]) -> None:
        """List the names at once. Then describe the rows, those nearest to the cursor first.

        Until then a row that was listed before keeps its description, and the cursor.
        """
        rows: list[Row] = []
        while section := await asyncio.to_thread(next, sections, None):
            title, choices = section
            rows += [Row([[]], banner=True)] * bool(rows)
            rows.append(Row([[StyledText(title, "heading")]], banner=True))
            rows += map(self._row, choices)
            rows += [Row([[StyledText(f"    {_NOTHING}", "dim")]], banner=True)] * (not choices)
            if len(rows) >= len(self._rows):
                self._show_rows(rows)
        self._show_rows(rows)
        waiting = {at: row.key for at, row in enumerate(rows) if isinstance(row.key, Choice)}
        while waiting:
            await self._in_sight.wait()
            choice = waiting.pop(at := min(waiting, key=lambda at: abs(at - self._view.cursor)))
            self._descriptions[_identity(choice)] = await asyncio.to_thread(_describe, choice)
            rows[at] = self._row(choice)
            self._show_rows(rows)

    def _row(self, choice: Choice) -> Row:
        known, name = self._descriptions.get(_identity(choice)), [StyledText(choice.name, "strong")]
        return Row([known.mark, name, *known.cells] if known else [[_UNREAD], name], choice)

    def _show_rows(self, rows: list[Row]) -> None:
        here, self._rows = self._view.current, list(rows)
        if self._filter.words:
            rows = [it for it in rows if it.key and self._filter.accepts(" ".join(map(plain, it.cells)))]
        places = {_identity(row.key): at for at, row in enumerate(rows) if isinstance(row.key, Choice)}
        chosen = _identity(here.key) if here and isinstance(here.key, Choice) else None
        longest = max((len(row.key.name) for row in self._rows if isinstance(row.key, Choice)), default=0)
        columns = (
            Column("", 2, right=True),
            Column("NAME", min(max(longest, _NARROWEST_NAME), _WIDEST_NAME), path=True),
            Column("STARTED (UTC)", 16, hide_below=140),
            Column("TOOK", 6, right=True, hide_below=110),
            Column("CLAIMS", 8),
            Column("TESTS", 10),
            Column("CHANGED", 22, hide_below=100),
            Column("ALARMS, OR TASK"),
        )
        listing = StaticListing(list(rows), columns, "No row has these words. Esc shows them all.")
        listing.note = filter_chip(self._filter)
        self._view.show(listing, places.get(chosen, self._view.cursor), keep_line=True)
        self._preview.display = bool(rows)
        if (row := self._view.current) and row.banner:
            self._view.move_to(self._view.cursor + 1)

    async def _open(self, choice: Choice) -> None:
        try:
            snapshot = await asyncio.to_thread(Snapshot.open, choice.path, choice.task)
        except (AgentscopeError, OSError) as error:
            self.notify(escape(str(error)), severity="error", markup=False)
        else:
            self.post_message(self.Chosen(snapshot, choice.whole))


class FolderPicker(Picker):
    def __init__(self, folder: Path) -> None:
        super().__init__("Open a recording")
        self._folder = folder

    async def _fill(self) -> None:
        await self._list(choices_in(self._folder))


class TaskPicker(Picker):
    """The tasks of one run, which it follows while the run goes on. It takes over the snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot.path.name)
        self._snapshot = snapshot

    async def _fill(self) -> None:
        try:
            await self._list_tasks(self._snapshot)
            if self._snapshot.live:
                async for snapshot in follow(self._snapshot.path):
                    await self._list_tasks(snapshot)
        except AgentscopeError as error:
            self._view.set_chips([])
            self.notify(escape(str(error)), severity="warning", markup=False)

    async def _list_tasks(self, snapshot: Snapshot) -> None:
        began = time.monotonic()
        self._view.set_chips([[StyledText(" ● LIVE ", "chip")]] * snapshot.live)
        with closing(snapshot), snapshot.database_file() as built:
            await self._list(task_choices(snapshot.path, Path(built)))
        if snapshot.live:
            # The harness is running on the same machine.
            await asyncio.sleep(min(time.monotonic() - began, _LONGEST_PAUSE))


def _identity(choice: Choice) -> Hashable:
    return choice.path, choice.name, choice.whole


def _describe(choice: Choice) -> _Description:
    if not (choice.built or choice.path.exists()) and find_journal(choice.path):
        is_going = is_live(choice.path)
        return _remark(
            "● Being recorded now" if is_going else "Cut short. Opening it recovers what was recorded."
        )
    try:
        with (
            open_recording(choice.built or choice.path) as whole,
            open_task(whole, choice.task) if choice.task else nullcontext(whole) as recording,
        ):
            tasks = sum(task.in_harness for task in whole.tasks()) if not choice.task else 0
            return _summarized(summarize(recording), tasks, is_going=is_live(choice.path))
    except (AgentscopeError, OSError, duckdb.Error, msgspec.ValidationError):
        return _remark("Not a recording that can be read. Enter says why.")


def _remark(text: str) -> _Description:
    page = Document()
    page.text(text, "dim")
    return _Description([], [[], [], [], [], [], [StyledText(text, "accent")]], page)


def _summarized(summary: Summary, task_count: int, *, is_going: bool) -> _Description:
    [row] = run_rows([summary], DEFAULT_GATE)
    started, took = (
        f"{summary.started_at:%Y-%m-%d %H:%M}",
        human_duration(summary.ended_at - summary.started_at),
    )
    task = one_line(summary.task or summary.run.command or "").removeprefix("Task: ")
    task = plural(task_count, "task") if task_count > 1 else task
    verdicts = Counter(claim.verdict for claim in summary.claims)
    claims = [
        [StyledText(f"{it.text}{verdicts[name]}", it.role)]
        for name, it in VERDICT_MARKS.items()
        if verdicts[name]
    ]
    tests = summary.test_runs[-1] if summary.test_runs else None
    worst = summary.findings[0].severity if summary.findings else None
    cells: list[Line] = [
        [StyledText(started, "dim")],
        [StyledText(took, "dim")],
        joined(claims, " "),
        [StyledText(row.tests.partition(", ")[0], "good" if tests.status == "passed" else "removed")]
        if tests
        else [],
        [StyledText(row.changed, "dim")] if summary.files else [],
        [StyledText(row.alarms, worst)] if worst and row.alarm_count else [StyledText(task)],
    ]
    page = Document()
    facts = [f"{started} UTC", took, plural(summary.step_count, "step"), row.changed, row.outcome]
    facts += [plural(summary.tokens, "token")] if summary.tokens else []
    page.text(" · ".join(filter(None, facts)), "dim")
    if is_going or not row.alarm_count:
        page.text(_STILL_GOING if is_going else plain_answer(summary, DEFAULT_GATE))
    for finding in summary.findings:
        page.add(StyledText(one_line(finding.message)), prefix=mark_prefix(SEVERITY_MARKS[finding.severity]))
    page.field("Task", task, "dim")
    return _Description([SEVERITY_MARKS[worst]] if worst else [], cells, page)
