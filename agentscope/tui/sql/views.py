"""The views in the SQL drawer: the result, and the questions, schema and history that fill the editor."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from rich.cells import cell_len

from agentscope.query.viewer.scope import Location
from agentscope.store.schema import read_sql
from agentscope.text import human_duration, plural
from agentscope.tui.panes.cells import LONGEST_CELL, one_line
from agentscope.tui.sql.worker import Answer
from agentscope.tui.styled_text import StyledText, joined
from agentscope.tui.widgets.document import Document, Reader
from agentscope.tui.widgets.listing import Column, Listing, Row, StaticListing
from agentscope.tui.widgets.rows_view import RowsView

_IDS = ("finding_id", "event_id", "process_id", "step_id")
_ROWS_MEASURED = 200
_NARROWEST, _COMFORTABLE = 26, 48
_LEAST_SHOWN = 10
_HINTS = (("[ ]", "tabs"), ("tab", "next pane"), ("esc", "close"))


class Question(NamedTuple):
    title: str
    sql: str


class ResultsView(RowsView):
    title = "Results"
    hints = (("enter", "go to it"), ("space", "whole row"), ("← →", "columns"), ("ctrl+s", "save"),
             ("y", "copy"), ("tab", "next pane"), ("esc", "close"))  # fmt: skip

    def answer(self, answer: Answer) -> None:
        self.show(_Table(answer))

    def fail(self, message: str) -> None:
        page = Document()
        page.text(message, "removed", prefix=[StyledText("✗ ", "high")])
        self.show(page)

    def action_sideways(self, direction: int) -> None:
        if not isinstance(table := self.listing, _Table) or not table.count:
            return
        if direction:
            table.shift(direction, self.text_width)
            self.show(table, self.cursor, keep_line=True)
        else:
            self.app.push_screen(Reader(f"Row {self.cursor + 1:,}", table.document(self.cursor)))


class _Table(Listing):
    """A query's result. A row that has an id links to that evidence."""

    gutter = 2

    def __init__(self, answer: Answer) -> None:
        self._answer, self._first = answer, 0
        measured = [
            [StyledText(name) for name in answer.columns],
            *map(_cell_texts, answer.rows[:_ROWS_MEASURED]),
        ]
        measured += map(_cell_texts, answer.rows[-1:])
        self._widths = [
            max(1, *(cell_len(cell.text) for cell in column)) for column in zip(*measured, strict=True)
        ]
        self._has_words = [any(" " in cell.text for cell in column) for column in zip(*measured, strict=True)]
        self.count, self.empty = len(answer.rows), "No rows."

    def shift(self, direction: int, width: int) -> None:
        """Scroll by one column."""
        if direction < 0 or sum(each + 2 for each in self._widths[self._first :]) > width:
            self._first = max(min(self._first + direction, len(self._widths) - 1), 0)

    def resize(self, width: int) -> None:
        """Narrow the widest columns until all fit. If they cannot, the rest are reached by scrolling."""
        widths, limit = self._widths[self._first :], max(width, _NARROWEST)

        def total(widest: int) -> int:
            return sum(min(each, widest) + self.gutter for each in widths)

        while limit > _NARROWEST and total(limit) > width:
            limit -= 1
        if total(limit) > width + self.gutter:
            limit = _COMFORTABLE
        self.columns = list(self._columns(width, limit))
        rows = plural(self.count, "row")
        extent = (
            StyledText(rows, "dim")
            if self._answer.complete
            else StyledText(f"first {rows}; ctrl+s saves all", "low")
        )
        more = "←" * bool(self._first) + "→" * (total(limit) > width + self.gutter)
        took = StyledText(human_duration(timedelta(seconds=self._answer.seconds)), "dim")
        self.note = joined([[StyledText(f"{more} more columns", "accent")] if more else [], [extent], [took]])

    def _columns(self, room: int, limit: int) -> Iterator[Column]:
        """Those in view. The last takes the room that is left, unless that cuts a number or shows little."""
        for index in range(self._first, len(self._widths)):
            wanted, is_number = min(self._widths[index], limit), index in self._answer.numeric
            if index > self._first and room < (wanted if is_number else min(wanted, _LEAST_SHOWN)):
                return
            name = self._answer.columns[index]
            yield Column(name, max(min(wanted, room), 1), right=is_number, path=not self._has_words[index])
            room -= wanted + self.gutter

    def row(self, index: int) -> Row:
        values = self._answer.rows[index]
        ids = {
            name: int(value)
            for name, value in zip(self._answer.columns, values, strict=True)
            if name in _IDS and value and value.isascii() and value.isdigit() and len(value) < 19
        }
        cells = [[piece] for piece in _cell_texts(values[self._first :])]
        location = Location(**ids) or None  # type: ignore[arg-type]
        return Row(cells, index, location, "\t".join(value or "" for value in values))

    def document(self, index: int) -> Document:
        page = Document(label_width=min(max(map(len, self._answer.columns)), _NARROWEST) + 2)
        for name, value in zip(self._answer.columns, self._answer.rows[index], strict=True):
            page.text(
                "NULL" if value is None else value,
                "faint" if value is None else "text",
                prefix=page.label(name),
            )
        return page


class QuestionsView(RowsView):
    title = "Questions"
    hints = (("enter", "ask"), *_HINTS)

    def fill(self, step_id: int) -> None:
        rows = [Row([[StyledText(question.title)]], original=question.sql) for question in questions(step_id)]
        self.show(StaticListing(rows), self.cursor)


class HistoryView(RowsView):
    title = "History"
    hints = (("enter", "run again"), ("y", "copy"), *_HINTS)

    def fill(self, history: list[str]) -> None:
        rows = [Row([[StyledText(one_line(query))]], original=query) for query in history]
        self.show(StaticListing(rows, empty="The queries that you run are kept here."))


class SchemaView(RowsView):
    title = "Schema"
    hints = (("enter", "insert the name"), ("space", "columns"), *_HINTS)

    def __init__(self) -> None:
        super().__init__()
        self._views: dict[str, list[tuple[str, str]]] = {}
        self._expanded: set[str] = set()

    def fill(self, views: dict[str, list[tuple[str, str]]], cursor_on: str | None = None) -> None:
        self._views = views
        rows: list[Row] = []
        cursor = 0
        for view, columns in views.items():
            cursor = len(rows) if view == cursor_on else cursor
            arrow = StyledText("▾ " if view in self._expanded else "▸ ", "faint")
            rows.append(Row([[arrow, StyledText(view, "strong")]], view, original=view, banner=True))
            if view in self._expanded:
                rows += [
                    Row([[StyledText(f"  {name}")], [StyledText(kind, "faint")]], view, original=name)
                    for name, kind in columns
                ]
        self.show(StaticListing(rows, (Column(), Column(width=10, right=True))), cursor, keep_line=True)

    def action_sideways(self, direction: int) -> None:
        if (row := self.current) and direction != (1 if row.key in self._expanded else -1):
            self._expanded ^= {str(row.key)}
            self.fill(self._views, str(row.key))


def questions(step_id: int = 1) -> list[Question]:
    """The queries in questions.sql, each titled by its comment. Those about one step use `step_id`."""
    text = read_sql(__package__, "questions").replace("$step", str(step_id))
    parts = (block.strip().removesuffix(";").partition("\n") for block in text.split(";\n\n"))
    return [Question(title.removeprefix("-- "), sql) for title, _, sql in parts]


def _cell_texts(values: list[str | None]) -> list[StyledText]:
    return [
        StyledText("NULL", "faint") if value is None else StyledText(value[:LONGEST_CELL]) for value in values
    ]
