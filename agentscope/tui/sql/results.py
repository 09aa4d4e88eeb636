"""A query's result. A row that holds an id leads to the evidence."""

from datetime import timedelta

from rich.cells import cell_len

from agentscope.text import human_duration, plural
from agentscope.tui.model.place import Place
from agentscope.tui.panes.cells import LONGEST_CELL
from agentscope.tui.screens.reader import Reader
from agentscope.tui.spans import Span, joined
from agentscope.tui.sql.worker import Answer
from agentscope.tui.widgets.document import Document
from agentscope.tui.widgets.listing import Column, Listing, Row
from agentscope.tui.widgets.rows_view import RowsView

_IDS = ("finding_id", "event_id", "process_id", "step_id")
_ROWS_MEASURED = 200
_NARROWEST, _COMFORTABLE = 26, 48


class ResultsView(RowsView):
    title = "Results"
    hints = (("enter", "go to it"), ("space", "whole row"), ("← →", "columns"), ("ctrl+s", "save"),
             ("y", "copy"), ("tab", "next pane"), ("esc", "close"))  # fmt: skip

    def answer(self, answer: Answer) -> None:
        self.show(_Table(answer))

    def fail(self, message: str) -> None:
        page = Document()
        page.text(message, "removed", lead=[Span("✗ ", "high")])
        self.show(page)

    def action_sideways(self, direction: int) -> None:
        if not isinstance(table := self.listing, _Table) or not table.count:
            return
        if direction:
            table.shift(direction, self.text_width)
            self.show(table, self.cursor, steady=True)
        else:
            self.app.push_screen(Reader(f"Row {self.cursor + 1:,}", table.document(self.cursor)))


class _Table(Listing):
    gutter = 2

    def __init__(self, answer: Answer) -> None:
        self._answer, self._first = answer, 0
        measured = [[Span(name) for name in answer.columns], *map(_spans, answer.rows[:_ROWS_MEASURED])]
        measured += map(_spans, answer.rows[-1:])
        self._widths = [
            max(1, *(cell_len(cell.text) for cell in column)) for column in zip(*measured, strict=True)
        ]
        self.count, self.empty = len(answer.rows), "No rows."

    def shift(self, direction: int, width: int) -> None:
        if direction < 0 or sum(each + 2 for each in self._widths[self._first :]) > width:
            self._first = max(min(self._first + direction, len(self._widths) - 1), 0)

    def resize(self, width: int) -> None:
        """Narrows the widest columns until all fit. If that would not do, the rest are a scroll away."""
        widths, limit = self._widths[self._first :], max(width, _NARROWEST)
        while limit > _NARROWEST and sum(min(each, limit) + 2 for each in widths) > width:
            limit -= 1
        if sum(min(each, limit) + 2 for each in widths) > width + 2:
            limit = _COMFORTABLE
        names = self._answer.columns
        self.columns = [
            Column(names[index], min(each, limit), right=index in self._answer.numeric, path=True)
            for index, each in enumerate(widths, self._first)
        ]
        rows = plural(self.count, "row")
        extent = (
            Span(rows, "dim") if self._answer.complete else Span(f"first {rows}; ctrl+s saves all", "low")
        )
        more = "←" * bool(self._first) + "→" * (sum(min(each, limit) + 2 for each in widths) > width + 2)
        took = Span(human_duration(timedelta(seconds=self._answer.seconds)), "dim")
        self.note = joined([[Span(f"{more} more columns", "accent")] if more else [], [extent], [took]])

    def row(self, index: int) -> Row:
        values = self._answer.rows[index]
        ids = {
            name: int(value)
            for name, value in zip(self._answer.columns, values, strict=True)
            if name in _IDS and value and value.isascii() and value.isdigit() and len(value) < 19
        }
        cells = [[span] for span in _spans(values[self._first :])]
        place = Place(**ids) or None  # type: ignore[arg-type]
        return Row(cells, index, place, "\t".join(value or "" for value in values))

    def document(self, index: int) -> Document:
        page = Document(label_width=min(max(map(len, self._answer.columns)), _NARROWEST) + 2)
        for name, value in zip(self._answer.columns, self._answer.rows[index], strict=True):
            page.text(
                "NULL" if value is None else value,
                "faint" if value is None else "text",
                lead=page.label(name),
            )
        return page


def _spans(values: list[str | None]) -> list[Span]:
    return [Span("NULL", "faint") if value is None else Span(value[:LONGEST_CELL]) for value in values]
