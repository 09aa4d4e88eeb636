"""The main screen: navigation, with search, filters, copying, SQL and the live view on top."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from agentscope.errors import AgentscopeError
from agentscope.tui import clipboard, copying, keys
from agentscope.tui.live import follow
from agentscope.tui.model.outline import Entry
from agentscope.tui.model.scope import Filter
from agentscope.tui.model.search import Hit
from agentscope.tui.model.selection import Selection
from agentscope.tui.model.snapshot import Snapshot
from agentscope.tui.panes.index import IndexPane
from agentscope.tui.panes.pane import EvidencePane
from agentscope.tui.screens.navigation import NavigationScreen
from agentscope.tui.screens.reader import help_screen
from agentscope.tui.widgets.rows_view import RowsView
from agentscope.tui.widgets.work import restart

# The dialogs and the drawer are imported when they are first used: Textual's editors are slow to load.


class RunScreen(NavigationScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys.BINDINGS

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._hits: list[Hit] = []
        self._hit = 0

    def on_mount(self) -> None:
        if self.selection.snapshot.live:
            restart(self, "live", self._follow)

    def action_help(self) -> None:
        self.app.push_screen(help_screen())

    async def action_search(self) -> None:
        from agentscope.tui.screens.search import SearchScreen

        await self.app.push_screen(SearchScreen(lambda: self.selection.snapshot), self._take_hits)

    def action_hit(self, offset: int) -> None:
        if not self._hits:
            self.notify("Search first, with /.")
            return
        self._hit = (self._hit + offset) % len(self._hits)
        self.go(self._hits[self._hit].place)

    async def action_filter(self) -> None:
        from agentscope.tui.screens.prompt import Prompt

        what = self.focused.title.lower() if isinstance(self.focused, IndexPane) else "evidence"
        prompt = Prompt(
            f"Filter the {what}", "all words must match · !word excludes · empty clears", self.filter.words
        )
        await self.app.push_screen(
            prompt, lambda words: None if words is None else self.set_filter(Filter(words))
        )

    def action_suspend_filter(self) -> None:
        if self.filter.words:
            self.set_filter(replace(self.filter, suspended=not self.filter.suspended))
        else:
            self.notify("There is no filter here. f sets one.")

    async def action_sql(self) -> None:
        if not self.drawer:
            from agentscope.tui.sql.drawer import Drawer

            self.drawer = Drawer(self.selection)
            await self.mount(self.drawer, before=self.footer)
        self.board.zoomed = False
        self.present(focus=self.drawer.editor)

    async def action_view_as_sql(self) -> None:
        view = self.focused if isinstance(self.focused, IndexPane | EvidencePane) else self.board.events
        await self.action_sql()
        if self.drawer:
            self.drawer.ask(view.as_sql(self.selection).replace("\nWHERE true\n", "\n"))

    def action_copy_row(self) -> None:
        if isinstance(view := self.focused, RowsView) and (row := view.current):
            self._copy(partial(copying.original, view, row))

    def action_copy_command(self) -> None:
        row = self.focused.current if isinstance(self.focused, RowsView) else None
        command = partial(copying.command_at, row.place if row else None, self.selection)
        self._copy(partial(self.selection.snapshot.read, command))

    def action_copy_finding(self) -> None:
        self._copy(partial(copying.finding_as_markdown, self.selection))

    def action_copy_suppression(self) -> None:
        self._copy(partial(copying.suppression, self.selection))

    def _copy(self, source: Callable[[], Awaitable[tuple[str, str]]]) -> None:
        async def copy() -> None:
            try:
                await clipboard.copy(self.app, *await source())
            except AgentscopeError as error:
                self.complain(str(error))

        restart(self, "copy", copy)

    def _take_hits(self, result: tuple[list[Hit], int] | None) -> None:
        if result:
            self._hits, self._hit = result
            self.action_hit(0)

    async def _follow(self) -> None:
        try:
            async for snapshot in follow(self.selection.snapshot.path):
                before = self.selection.snapshot
                self.present(self._carried_to(snapshot))
                before.close()
        except AgentscopeError as error:
            self.selection.snapshot.live = False
            self.header.refresh()
            self.complain(str(error))
        else:
            self.notify("The recording has ended.")

    def _carried_to(self, snapshot: Snapshot) -> Selection:
        """Someone who sits at the end of the steps is taken along to the newest, as by `tail -f`."""
        selection, entries = self.selection.carried_to(snapshot), self.selection.outline.entries
        last, newest = _last_step(entries), _last_step(snapshot.outline.entries)
        if last and newest and newest.key != last.key and self.focused is self.board.steps:
            return (
                selection.at(newest) if self.selection.entry in entries[entries.index(last) :] else selection
            )
        return selection


def _last_step(entries: list[Entry]) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry.step), None)
