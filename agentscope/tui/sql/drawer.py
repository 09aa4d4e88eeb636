"""The SQL drawer: its editor, its history, and the running and saving of queries."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import msgspec
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.message import Message
from textual.widget import Widget
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme
from textual.worker import Worker

from agentscope.errors import AgentscopeError
from agentscope.export.output import output_file
from agentscope.query.viewer.evidence import read_schema
from agentscope.query.viewer.scope import Location
from agentscope.report.sql_hints import hints
from agentscope.text import escape
from agentscope.tui.selection import Selection
from agentscope.tui.sql.engine import Engine
from agentscope.tui.sql.views import HistoryView, QuestionsView, ResultsView, SchemaView
from agentscope.tui.styled_text import Role
from agentscope.tui.theme import palette_of
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.prompt import Prompt
from agentscope.tui.widgets.rows_view import RowsView

_SYNTAX: dict[str, Role] = {
    "keyword": "heading", "keyword.operator": "heading", "conditional": "heading", "attribute": "heading",
    "function.call": "tool", "type": "strong", "type.builtin": "tool", "string": "good", "number": "low",
    "float": "low", "boolean": "low", "comment": "dim", "operator": "dim",
}  # fmt: skip
_HISTORY_LENGTH = 200
_HINT_SECONDS = 12


class Drawer(Grid):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f5,ctrl+j,ctrl+enter", "run"),
        Binding("ctrl+s", "save"),
        Binding("escape", "leave"),
        Binding("right_square_bracket", "tab(1)"),
        Binding("left_square_bracket", "tab(-1)"),
    ]

    @dataclass
    class Jumped(Message):
        location: Location

    class Closed(Message):
        pass

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection
        self.editor, self.results = Editor(), ResultsView()
        self.questions, self.schema, self.history = QuestionsView(), SchemaView(), HistoryView()
        self.engine = Engine()
        self._tabs: tuple[RowsView, ...] = (self.questions, self.schema, self.history)
        self._queries = read_history()
        self._shown_query: str | None = None
        self._query: Worker[None] | None = None

    @property
    def stops(self) -> list[Widget]:
        """The widgets that Tab moves through."""
        return [*(view for view in self._tabs if view.display), self.editor, self.results]

    def compose(self) -> ComposeResult:
        yield from self._tabs
        yield self.editor
        yield self.results

    def on_mount(self) -> None:
        self.engine.warm_up()
        self._switch_tab(self.questions)
        self.present(self.selection)
        self.history.fill(self._queries)
        self.results.show_message(
            "Enter after ; runs a query. So does Enter twice, or F5. Shift+Tab goes to the ready questions."
        )
        restart(self, "schema", self._read_schema)

    def on_unmount(self) -> None:
        self.engine.close()

    def present(self, selection: Selection) -> None:
        self.selection = selection
        self.questions.fill(selection.entry.step.step_id if selection.entry.step else 1)

    def ask(self, query: str) -> None:
        self.editor.write(query)
        self.action_run()

    def action_run(self) -> None:
        if query := self.editor.text.strip():
            self.editor.last_run = query
            self._queries = add_to_history(self._queries, query)
            self.history.fill(self._queries)
            self._shown_query = None
            self.results.show_message("Running… Esc cancels.")
            self._query = restart(self, "query", partial(self._run, query))

    def action_save(self) -> None:
        if self._shown_query:
            prompt = Prompt("Save the whole result", "ending in .csv or .json", "result.csv")
            self.app.push_screen(prompt, partial(self._start_saving, self._shown_query))
        else:
            self.notify("Run a query first.")

    def action_leave(self) -> None:
        if self._query and not self._query.is_finished:
            self._query.cancel()
            self._query = None
            if self._shown_query:
                self.notify("Saving was cancelled.")
            else:
                self.results.show_message("Cancelled.")
        else:
            self.post_message(self.Closed())

    def action_tab(self, offset: int) -> None:
        shown = next(index for index, view in enumerate(self._tabs) if view.display)
        self._switch_tab(self._tabs[(shown + offset) % len(self._tabs)]).focus()

    def on_rows_view_tab_clicked(self, event: RowsView.TabClicked) -> None:
        event.stop()
        self._switch_tab(event.view).focus()

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        event.stop()
        if event.view is self.schema:
            self.editor.insert(event.row.original or "")
            self.editor.focus()
        elif event.view is not self.results:
            self.ask(event.row.original or "")
            self.results.focus()
        elif event.row.location:
            self.post_message(self.Jumped(event.row.location))
        else:
            self.results.action_sideways(0)

    def _switch_tab(self, front: RowsView) -> RowsView:
        for view in self._tabs:
            view.display = view is front
        front.set_tabs("", [(view, "") for view in self._tabs])
        return front

    async def _read_schema(self) -> None:
        try:
            self.schema.fill(await self.selection.snapshot.read(read_schema))
        except AgentscopeError as error:
            self.schema.show_message(str(error))

    async def _run(self, query: str) -> None:
        try:
            self.results.answer(await self.engine.run(self.selection.snapshot, query))
            self._shown_query = query
            for hint in hints(query):
                self.notify(hint, markup=False, timeout=_HINT_SECONDS)
        except AgentscopeError as error:
            self.results.fail(str(error))

    def _start_saving(self, query: str, name: str | None) -> None:
        if name:
            saving = partial(self._save, query, Path(os.path.expanduser(name)))
            self._query = restart(self, "query", saving)

    async def _save(self, query: str, path: Path) -> None:
        try:
            await self.engine.save(self.selection.snapshot, query, path)
            self.notify(escape(f"Saved {path}."), markup=False)
        except (AgentscopeError, OSError) as error:
            self.notify(escape(str(error)), severity="error", markup=False)


class Editor(TextArea):
    hints = (
        ("F5 ctrl+j", "run"),
        ("tab", "next pane"),
        ("ctrl+s", "save result"),
        ("esc", "cancel or close"),
    )

    def __init__(self) -> None:
        super().__init__(language="sql", placeholder="SELECT * FROM events", highlight_cursor_line=False)
        self.border_title = "SQL"
        self.cursor_blink = False
        self.last_run = ""

    def write(self, query: str) -> None:
        """Replace the query, in a way that Ctrl+Z undoes."""
        self.replace(escape(query, multiline=True), (0, 0), self.document.end)
        self.move_cursor((0, 0))

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Keep `/` for typing. Textual finds no character for `slash`, and would open the search."""
        return key == "slash" or super().check_consume_key(key, character)

    def on_mount(self) -> None:
        self._match_theme()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._match_theme())

    def on_key(self, event: events.Key) -> None:
        """Enter after a semicolon runs the query, as in a database's shell. So does a second Enter."""
        if event.is_printable:
            self._clear_if_entered()
        if event.key == "enter" and self._is_on_empty_last_line and not self._is_after_semicolon:
            self.write(f"{self.text.rstrip()};")
            self.move_cursor(self.document.end)
        if event.key == "enter" and self._is_after_semicolon:
            event.stop()
            event.prevent_default()
            self.query_ancestor(Drawer).action_run()

    def on_paste(self, event: events.Paste) -> None:
        """Escape pasted text, which is often recorded text that was just copied."""
        self._clear_if_entered()
        event.text = escape(event.text.replace("\r\n", "\n").replace("\r", "\n"), multiline=True)

    def _clear_if_entered(self) -> None:
        """What is typed after the semicolon of a query that ran is the next query."""
        if self.text.strip() == self.last_run and self._is_after_semicolon:
            self.write("")

    @property
    def _is_after_semicolon(self) -> bool:
        return self.cursor_at_end_of_text and self.text.rstrip().endswith(";")

    @property
    def _is_on_empty_last_line(self) -> bool:
        return self.cursor_at_end_of_text and self.text.endswith("\n") and not self.text.isspace()

    def _match_theme(self) -> None:
        roles = palette_of(self.app).roles
        styles = {capture: roles[role] for capture, role in _SYNTAX.items()}
        self.register_theme(
            TextAreaTheme(self.app.theme, syntax_styles=styles, cursor_style=Style(reverse=True))
        )
        self.theme = self.app.theme


def read_history() -> list[str]:
    """The saved queries, newest first."""
    try:
        return msgspec.json.decode(_history_path().read_bytes(), type=list[str])
    except (OSError, msgspec.DecodeError):
        return []


def add_to_history(history: list[str], query: str) -> list[str]:
    """Put `query` first in the history, save that if possible, and return it."""
    history = list(dict.fromkeys([query, *history, *read_history()]))[:_HISTORY_LENGTH]
    with suppress(OSError, AgentscopeError):
        _history_path().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with output_file(_history_path(), force=True) as file:
            file.write(msgspec.json.encode(history).decode())
    return history


def _history_path() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "agentscope", "sql_history.json")
