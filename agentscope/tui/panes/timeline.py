"""The timeline: how busy the run was, and when its findings, its gaps and the selected step fall."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from math import log1p

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import SEVERITIES
from agentscope.query.viewer.evidence import count_events_by_time
from agentscope.query.viewer.run_index import CitedEvent, Entry, RunIndex
from agentscope.report.failures import ranked
from agentscope.tui.panes.cells import FAILURE_MARK, elapsed
from agentscope.tui.selection import Selection
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.styled_text import StyledText, fit
from agentscope.tui.theme import palette_of
from agentscope.tui.widgets import restart

_BARS = "▁▂▃▄▅▆▇"
_SLICES = 2048


class Timeline(Widget):
    """One line high, or two with the marks above the bars."""

    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        entry: Entry

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.display = selection.run_index.is_timed
        self._selection = selection
        self._counted: Snapshot | None = None
        self._activity: list[tuple[int, int]] = []
        self._cited: dict[int, CitedEvent] = {}
        self._drawn: tuple[list[StyledText], dict[int, StyledText]] | None = None

    def present(self, selection: Selection) -> None:
        before, self._selection = self._selection, selection
        if selection.snapshot is not self._counted:
            self._counted = selection.snapshot
            restart(self, "count", partial(self._count, selection.snapshot))
        elif self._columns_of(selection.entry) != self._columns_of(before.entry):
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        column = event.x - len(self._ends()[0])
        timed = [entry for entry in self._selection.run_index.entries if entry.step and entry.began]

        def distance(entry: Entry) -> tuple[int, bool]:
            columns = self._columns_of(entry)
            return max(columns.start - column, column - columns.stop + 1, 0), not entry.findings

        if timed:
            self.post_message(self.Clicked(min(timed, key=distance)))

    def render_line(self, y: int) -> Strip:
        palette, (first, last) = palette_of(self.app), self._ends()
        if not self._drawn or len(self._drawn[0]) != self._columns:
            self._drawn = self._bars(), self._marks()
        bars, marks = self._drawn
        here = self._columns_of(self._selection.entry)
        if y < self.size.height - 1:
            cells = [
                marks.get(column, StyledText("▾" if column == here.start and here else " ", "accent"))
                for column in range(len(bars))
            ]
            return palette.paint(
                fit([StyledText(" " * len(first)), *cells], self.size.width), palette.background
            )
        cells = [StyledText(bar.text, "accent") if column in here else bar for column, bar in enumerate(bars)]
        if self.size.height == 1:
            cells = [marks.get(column, cell) for column, cell in enumerate(cells)]
        parts = (
            palette.paint([StyledText(first, "faint"), *cells[: here.start]], palette.background),
            palette.paint(cells[here.start : here.stop], palette.blurred_cursor),
            palette.paint([*cells[here.stop :], StyledText(last, "faint")], palette.background),
        )
        return Strip.join(parts).adjust_cell_length(self.size.width)

    async def _count(self, snapshot: Snapshot) -> None:
        run_index = snapshot.run_index
        start, microseconds = snapshot.span[0], _length(snapshot) // timedelta(microseconds=_SLICES) + 1
        try:
            self._cited = await snapshot.read(lambda _: run_index.cited())
            self._activity = await snapshot.read(lambda db: count_events_by_time(db, start, microseconds))
        except AgentscopeError:
            # The panes, which have room for it, show the same error.
            self._activity = []
        self._drawn = None
        self.refresh()

    def _ends(self) -> tuple[str, str]:
        snapshot, run_index = self._selection.snapshot, self._selection.run_index
        seconds = _length(snapshot).total_seconds()
        decimals = 3 if seconds < 1 else 1 if seconds < 10 else 0
        began, ended = snapshot.span
        return f" {elapsed(began, run_index)} ", f" {elapsed(ended, run_index, decimals)} "

    @property
    def _columns(self) -> int:
        return max(self.size.width - sum(map(len, self._ends())), 1)

    def _column(self, moment: datetime) -> int:
        snapshot = self._selection.snapshot
        share = (moment - snapshot.span[0]) / _length(snapshot)
        return max(min(int(share * self._columns), self._columns - 1), 0)

    def _columns_of(self, entry: Entry) -> range:
        if not (entry.step and entry.began):
            return range(0)
        return range(
            self._column(entry.began), self._column(max(entry.ended or entry.began, entry.began)) + 1
        )

    def _bars(self) -> list[StyledText]:
        counts = [0] * self._columns
        for part, count in self._activity:
            if 0 <= part < _SLICES:
                counts[part * len(counts) // _SLICES] += count
        # Counts differ a thousandfold, so the scale is logarithmic.
        top = log1p(max(counts))
        return [
            StyledText(_BARS[int((log1p(count) / top) ** 2 * (len(_BARS) - 1))] if count else "·", "faint")
            for count in counts
        ]

    def _marks(self) -> dict[int, StyledText]:
        run_index = self._selection.run_index
        marks: dict[int, StyledText] = {}
        for gap in run_index.gaps:
            if gap.started_at and gap.hides:
                start = self._column(gap.started_at)
                marks |= dict.fromkeys(
                    range(start, self._column(gap.ended_at or run_index.run.ended_at) + 1),
                    StyledText("░", "low"),
                )
        for last, *_ in ranked(self._selection.review.failures.values()):
            if began := run_index.steps[last.step_id].began:
                marks[self._column(began)] = FAILURE_MARK
        for moment, rank in sorted(_finding_times(run_index, self._cited), key=lambda found: found[1]):
            marks[self._column(moment)] = StyledText("i!‼"[rank], SEVERITIES[rank])
        return marks


def _length(snapshot: Snapshot) -> timedelta:
    began, ended = snapshot.span
    return max(ended - began, timedelta(microseconds=_SLICES))


def _finding_times(run_index: RunIndex, cited: dict[int, CitedEvent]) -> Iterator[tuple[datetime, int]]:
    """The time of each finding, which is that of its first event or of its step, and its severity's index."""
    for finding in run_index.findings:
        event = cited.get(finding.event_ids[0]) if finding.event_ids and not finding.claim_id else None
        if moment := (event and event.ts) or run_index.finding_entries[finding.finding_id].began:
            yield moment, SEVERITIES.index(finding.severity)
