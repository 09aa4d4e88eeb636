"""What the editor can be filled from: ready-made questions, the schema, and earlier queries."""

from agentscope.store.schema import Database, read_sql
from agentscope.tui.panes.cells import one_line
from agentscope.tui.spans import Span
from agentscope.tui.sql.questions import questions
from agentscope.tui.widgets.listing import Column, Row, Rows
from agentscope.tui.widgets.rows_view import RowsView

_HINTS = (("[ ]", "tabs"), ("tab", "next pane"), ("esc", "close"))


class QuestionsView(RowsView):
    title = "Questions"
    hints = (("enter", "ask"), *_HINTS)

    def fill(self, step_id: int) -> None:
        rows = [Row([[Span(question.title)]], original=question.sql) for question in questions(step_id)]
        self.show(Rows(rows), self.cursor)


class HistoryView(RowsView):
    title = "History"
    hints = (("enter", "run again"), ("y", "copy"), *_HINTS)

    def fill(self, history: list[str]) -> None:
        rows = [Row([[Span(one_line(query))]], original=query) for query in history]
        self.show(Rows(rows, empty="The queries that you run are kept here."))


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
            arrow = Span("▾ " if view in self._expanded else "▸ ", "faint")
            rows.append(Row([[arrow, Span(view, "strong")]], view, original=view, banner=True))
            if view in self._expanded:
                rows += [
                    Row([[Span(f"  {name}")], [Span(kind, "faint")]], view, original=name)
                    for name, kind in columns
                ]
        self.show(Rows(rows, (Column(), Column(width=10, right=True))), cursor, steady=True)

    def action_sideways(self, direction: int) -> None:
        if (row := self.current) and direction != (1 if row.key in self._expanded else -1):
            self._expanded ^= {str(row.key)}
            self.fill(self._views, str(row.key))


def read_schema(db: Database) -> dict[str, list[tuple[str, str]]]:
    """The public views, each with its columns' names and types."""
    return dict(db.execute(read_sql(__package__, "schema")).fetchall())
