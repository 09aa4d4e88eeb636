"""The run from left to right: how busy it was, where the findings and gaps are, and where the user is."""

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
from agentscope.store.schema import Database
from agentscope.tui.model.outline import Entry, Outline
from agentscope.tui.model.selection import Selection
from agentscope.tui.model.snapshot import Snapshot
from agentscope.tui.panes.cells import elapsed
from agentscope.tui.spans import Span, fit
from agentscope.tui.theme import palette_of
from agentscope.tui.widgets.work import restart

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
        self.display = selection.outline.run.backend != "none"
        self._selection = selection
        self._counted: Snapshot | None = None
        self._activity: list[tuple[int, int]] = []
        self._flagged: list[tuple[datetime, int]] = []
        self._drawn: tuple[list[Span], dict[int, Span]] | None = None

    def present(self, selection: Selection) -> None:
        before, self._selection = self._selection, selection
        if selection.snapshot is not self._counted:
            self._counted = selection.snapshot
            restart(self, "count", partial(self._count, selection.snapshot))
        elif self._span(selection.entry) != self._span(before.entry):
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        column = event.x - len(self._ends()[0])
        placed = [entry for entry in self._selection.outline.entries if entry.step and entry.began]

        def distance(entry: Entry) -> tuple[int, bool]:
            span = self._span(entry)
            return max(span.start - column, column - span.stop + 1, 0), not entry.findings

        if placed:
            self.post_message(self.Clicked(min(placed, key=distance)))

    def render_line(self, y: int) -> Strip:
        palette, (first, last) = palette_of(self.app), self._ends()
        if not self._drawn or len(self._drawn[0]) != self._columns:
            self._drawn = self._bars(), self._marks()
        bars, marks = self._drawn
        here = self._span(self._selection.entry)
        if y < self.size.height - 1:
            cells = [
                marks.get(column, Span("▾" if column == here.start and here else " ", "accent"))
                for column in range(len(bars))
            ]
            return palette.paint(fit([Span(" " * len(first)), *cells], self.size.width), palette.ground)
        cells = [Span(bar.text, "accent") if column in here else bar for column, bar in enumerate(bars)]
        if self.size.height == 1:
            cells = [marks.get(column, cell) for column, cell in enumerate(cells)]
        parts = (
            palette.paint([Span(first, "faint"), *cells[: here.start]], palette.ground),
            palette.paint(cells[here.start : here.stop], palette.resting),
            palette.paint([*cells[here.stop :], Span(last, "faint")], palette.ground),
        )
        return Strip.join(parts).adjust_cell_length(self.size.width)

    async def _count(self, snapshot: Snapshot) -> None:
        try:
            self._activity, self._flagged = await snapshot.read(partial(_read, snapshot.outline))
        except AgentscopeError:
            # The panes, which have room for it, show the same error.
            self._activity, self._flagged = [], []
        self._drawn = None
        self.refresh()

    def _ends(self) -> tuple[str, str]:
        outline = self._selection.outline
        seconds = _length(outline).total_seconds()
        decimals = 3 if seconds < 1 else 1 if seconds < 10 else 0
        return " 0:00 ", f" {elapsed(outline.run.ended_at, outline, decimals)} "

    @property
    def _columns(self) -> int:
        return max(self.size.width - sum(map(len, self._ends())), 1)

    def _column(self, moment: datetime) -> int:
        outline = self._selection.outline
        share = (moment - outline.run.started_at) / _length(outline)
        return max(min(int(share * self._columns), self._columns - 1), 0)

    def _span(self, entry: Entry) -> range:
        if not (entry.step and entry.began):
            return range(0)
        return range(
            self._column(entry.began), self._column(max(entry.ended or entry.began, entry.began)) + 1
        )

    def _bars(self) -> list[Span]:
        counts = [0] * self._columns
        for part, count in self._activity:
            counts[max(min(part * len(counts) // _SLICES, len(counts) - 1), 0)] += count
        # Counts differ a thousandfold, so the scale is logarithmic.
        top = log1p(max(counts))
        return [
            Span(_BARS[int((log1p(count) / top) ** 2 * (len(_BARS) - 1))] if count else "·", "faint")
            for count in counts
        ]

    def _marks(self) -> dict[int, Span]:
        outline = self._selection.outline
        marks: dict[int, Span] = {}
        for gap in outline.gaps:
            if gap.started_at and gap.hides:
                start = self._column(gap.started_at)
                marks |= dict.fromkeys(
                    range(start, self._column(gap.ended_at or outline.run.ended_at) + 1), Span("░", "low")
                )
        for moment, rank in sorted(self._flagged, key=lambda flagged: flagged[1]):
            marks[self._column(moment)] = Span("i!‼"[rank], SEVERITIES[rank])
        return marks


def _length(outline: Outline) -> timedelta:
    return max(outline.run.ended_at - outline.run.started_at, timedelta(microseconds=_SLICES))


def _read(outline: Outline, db: Database) -> tuple[list[tuple[int, int]], list[tuple[datetime, int]]]:
    """The number of events in each slice of the run; the time and severity of each finding."""
    activity = db.execute(
        "SELECT (epoch_us(ts) - epoch_us(?::TIMESTAMP)) // ? AS part, count(*) FROM evidence_events "
        "WHERE ts IS NOT NULL GROUP BY part",
        [outline.run.started_at, _length(outline) // timedelta(microseconds=_SLICES) + 1],
    ).fetchall()
    moments = dict(db.execute("SELECT event_id, ts FROM cited_events WHERE rank > 0").fetchall())
    flagged = []
    for finding in outline.findings:
        said = outline.homes[finding.finding_id].began
        done = moments.get(finding.event_ids[0]) if finding.event_ids and not finding.claim_id else None
        if moment := done or said:
            flagged.append((moment, SEVERITIES.index(finding.severity)))
    return activity, flagged
