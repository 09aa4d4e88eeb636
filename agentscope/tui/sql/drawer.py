"""The drawer that holds the editor, its library and the results."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.message import Message
from textual.widget import Widget
from textual.worker import Worker

from agentscope.errors import AgentscopeError
from agentscope.text import escape
from agentscope.tui.model.place import Place
from agentscope.tui.model.selection import Selection
from agentscope.tui.screens.prompt import Prompt
from agentscope.tui.sql.editor import Editor
from agentscope.tui.sql.engine import Engine
from agentscope.tui.sql.history import read_history, remember
from agentscope.tui.sql.library import HistoryView, QuestionsView, SchemaView, read_schema
from agentscope.tui.sql.results import ResultsView
from agentscope.tui.widgets.rows_view import RowsView
from agentscope.tui.widgets.work import restart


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
        place: Place

    class Closed(Message):
        pass

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection
        self.editor, self.results = Editor(), ResultsView()
        self.questions, self.schema, self.history = QuestionsView(), SchemaView(), HistoryView()
        self.engine = Engine()
        self._library: tuple[RowsView, ...] = (self.questions, self.schema, self.history)
        self._queries = read_history()
        self._answered: str | None = None
        self._query: Worker[None] | None = None

    @property
    def stops(self) -> list[Widget]:
        """What Tab moves through."""
        return [*(view for view in self._library if view.display), self.editor, self.results]

    def compose(self) -> ComposeResult:
        yield from self._library
        yield self.editor
        yield self.results

    def on_mount(self) -> None:
        self.engine.warm_up()
        self._turn_to(self.questions)
        self.present(self.selection)
        self.history.fill(self._queries)
        self.results.say("Write a query and press F5 or Ctrl+J, or press Shift+Tab and pick a question.")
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
            self._queries = remember(self._queries, query)
            self.history.fill(self._queries)
            self._answered = None
            self.results.say("Running… Esc cancels.")
            self._query = restart(self, "query", partial(self._run, query))

    def action_save(self) -> None:
        if self._answered:
            prompt = Prompt("Save the whole result", "ending in .csv or .json", "result.csv")
            self.app.push_screen(prompt, partial(self._start_saving, self._answered))
        else:
            self.notify("Run a query first.")

    def action_leave(self) -> None:
        if self._query and not self._query.is_finished:
            self._query.cancel()
            self._query = None
            if self._answered:
                self.notify("Saving was cancelled.")
            else:
                self.results.say("Cancelled.")
        else:
            self.post_message(self.Closed())

    def action_tab(self, offset: int) -> None:
        shown = next(index for index, view in enumerate(self._library) if view.display)
        self._turn_to(self._library[(shown + offset) % len(self._library)]).focus()

    def on_rows_view_tab_clicked(self, event: RowsView.TabClicked) -> None:
        event.stop()
        self._turn_to(event.view).focus()

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        event.stop()
        if event.view is self.schema:
            self.editor.insert(event.row.original or "")
            self.editor.focus()
        elif event.view is not self.results:
            self.ask(event.row.original or "")
            self.results.focus()
        elif event.row.place:
            self.post_message(self.Jumped(event.row.place))
        else:
            self.results.action_sideways(0)

    def _turn_to(self, front: RowsView) -> RowsView:
        for view in self._library:
            view.display = view is front
        front.set_tabs("", [(view, "") for view in self._library])
        return front

    async def _read_schema(self) -> None:
        try:
            self.schema.fill(await self.selection.snapshot.read(read_schema))
        except AgentscopeError as error:
            self.schema.say(str(error))

    async def _run(self, query: str) -> None:
        try:
            self.results.answer(await self.engine.run(self.selection.snapshot, query))
            self._answered = query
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
