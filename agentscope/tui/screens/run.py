"""The main screen: what each key, and each message from a pane, does to the selection."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from textual import events
from textual.binding import BindingType
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.query.viewer.scope import Filter, Location
from agentscope.query.viewer.search import Hit
from agentscope.text import escape
from agentscope.tui import copying, keys
from agentscope.tui.panes.changes import file_at
from agentscope.tui.panes.pane import EvidencePane, ListPane, Pane
from agentscope.tui.panes.timeline import Timeline
from agentscope.tui.panes.transcript import SCRIPTS
from agentscope.tui.screens.selecting import SelectingScreen
from agentscope.tui.selection import FileChoice
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.document import LINK, Reader
from agentscope.tui.widgets.rows_view import RowsView

if TYPE_CHECKING:
    from agentscope.tui.sql.drawer import Drawer


class RunScreen(SelectingScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys.BINDINGS

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._hits: list[Hit] = []
        self._hit = 0

    # Messages from the panes.

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        view = event.widget
        self.offer_keys(view)
        if view is self.focused and isinstance(view, ListPane) and self.panes.detail.display:
            self.panes.explain(self.selection)
            self.present()
        elif view is self.focused and isinstance(view, EvidencePane) and (row := view.current):
            self.present(replace(self.selection, inspected=row.location))

    def on_rows_view_moved(self, event: RowsView.Moved) -> None:
        view = event.view
        if isinstance(view, ListPane) and event.by_user:
            self.present(view.under_cursor(self.selection))
        elif view is self.panes.changed and self.selection.files and view.current is event.row:
            self.present(replace(self.selection, files=cast(FileChoice, event.row.key)))
        elif isinstance(view, EvidencePane) and view is self.focused:
            if event.by_user:
                self.panes.bring_forward(self.panes.detail)
            self.present(replace(self.selection, inspected=event.row.location))

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        view, row, panes = event.view, event.row, self.panes
        if isinstance(view, ListPane):
            self.present(view.under_cursor(self.selection))
            self._remember()
            self.present(focus=panes.main_page)
        elif view is panes.diffstat and isinstance(row.key, FileChoice):
            self._show_files(row.key)
        elif view is panes.changed and isinstance(row.key, FileChoice) and row.key.step_change is None:
            if len(row.key.paths) > 1 and not self.filter.terms:
                view.action_sideways(0)
            else:
                self._remember()
                self.present(focus=panes.changes)
        elif view is panes.changes and row.location and row.location.file:
            choice = FileChoice((row.location.file,), row.location.change)
            if choice == self.selection.files:
                self.action_view_file()
            else:
                self._show_files(choice)
        elif row.location and replace(row.location, step_id=None) == SCRIPTS:
            self.action_view_file()
        elif view is panes.processes and (process_filter := panes.processes.process_filter(row)):
            self._remember()
            is_undone = process_filter == self.selection.process_filter
            focus = None if is_undone or panes.files not in panes.group_of(panes.processes) else panes.files
            self.present(
                replace(self.selection, process_filter=None if is_undone else process_filter), focus=focus
            )
        elif row.location:
            self.go(row.location, focus=panes.steps if view is panes.events else None)
        elif view is panes.files:
            self.action_unfold()
        elif view is panes.closing:
            self.notify(f"This line has no proof to open. Those that do end in {LINK}.")

    def on_rows_view_tab_clicked(self, event: RowsView.TabClicked) -> None:
        self._switch_tab(event.view)

    def on_timeline_clicked(self, event: Timeline.Clicked) -> None:
        self._remember()
        self.present(self.selection.at(event.entry), focus=self.panes.steps)

    def on_drawer_jumped(self, event: "Drawer.Jumped") -> None:
        self.go(event.location)

    # Navigation keys.

    def action_cycle(self, offset: int) -> None:
        """Move the focus to the next or previous visible pane."""
        stops: list[Widget] = [*self.panes.visible_panes] if self.panes.display else []
        stops += self.drawer.stops if self.drawer and self.drawer.display else []
        here = stops.index(self.focused) if self.focused in stops else -offset
        self.present(focus=stops[(here + offset) % len(stops)])

    def action_pane(self, number: int) -> None:
        if number <= len(self.panes.visible_panes):
            self.present(focus=self.panes.visible_panes[number - 1])

    def action_tab(self, offset: int) -> None:
        if isinstance(self.focused, Pane):
            self._switch_tab(self.panes.beside(self.focused, offset))

    def action_finding(self, offset: int) -> None:
        findings, shown = self.selection.run_index.findings, self.selection.shown_finding
        if not findings:
            self.notify("There are no findings.")
            return
        index = (findings.index(shown) + offset) % len(findings) if shown else min(offset, 0)
        self._remember_summary()
        self._show_verdict(self.selection.at_finding(findings[index]))

    def action_failure(self, offset: int) -> None:
        """A tool that gave the very same error again and again gets one stop."""
        failures = self.selection.review.failures.values()
        stops = set({(it.tool, it.output) if it.tool else it.step_id: it.step_id for it in failures}.values())
        self._jump(self.selection.next_step(offset, lambda it: it.step_id in stops), "No step failed.")

    def action_edit(self, offset: int) -> None:
        self._jump(self.selection.next_edit(offset), "No step is known to have changed a file.")

    def action_changed_files(self) -> None:
        self._show_files(FileChoice())

    def action_history(self) -> None:
        row, step = self._row, self.selection.entry.step
        here = row.location if row and row.location else Location()
        path = row.original if row and self.focused is self.panes.files else here.file
        if not (path := path or (step.changed_path if step else None)):
            where = "" if self.selection.files else " a lists those that changed."
            self.notify(f"Move to one file first.{where}")
            return
        self.panes.changed.unfold(path)
        self._show_files(FileChoice((path,), here.change))

    def action_view_file(self) -> None:
        row, selection = self._row, self.selection
        line = self.panes.changes.line_number(row) if row and self.focused is self.panes.changes else 0

        async def view() -> None:
            try:
                code = await selection.snapshot.read(
                    lambda db: file_at(db, selection, row.location if row else None)
                )
            except AgentscopeError as error:
                self.notify(escape(str(error)), markup=False)
            else:
                code.first = line
                self.app.push_screen(Reader("File", code, wide=True))

        restart(self, "view", view)

    def action_workspace(self) -> None:
        selection = replace(self.selection, workspace_only=not self.selection.workspace_only)
        self.present(
            selection, focus=self.panes.files if len(self.panes.group_of(self.panes.files)) > 1 else None
        )

    def action_up(self) -> None:
        view, processes = self.focused, self.panes.processes
        if view is processes:
            above = processes.above()
            if above and (index := processes.position(above)) is not None:
                processes.move_to(index)
            elif above:
                self.go(above)
        elif isinstance(view, RowsView) and (row := view.current) and row.location:
            self.go(row.location, focus=processes)

    def action_unfold(self) -> None:
        self.present(replace(self.selection, unfolded=not self.selection.unfolded))

    # Dialogs, SQL and copying. Textual's editors are slow to import, so each is imported on first use.

    def action_help(self) -> None:
        self.app.push_screen(keys.help_screen())

    async def action_search(self) -> None:
        from agentscope.tui.screens.search import SearchScreen

        await self.app.push_screen(SearchScreen(lambda: self.selection.snapshot), self._take_hits)

    def action_hit(self, offset: int) -> None:
        if not self._hits:
            self.notify("Search first, with /.")
            return
        self._hit = (self._hit + offset) % len(self._hits)
        self.go(self._hits[self._hit].location)

    async def action_filter(self) -> None:
        from agentscope.tui.widgets.prompt import Prompt

        what = "list" if self.focused in self.panes.lists else "evidence"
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
        self.panes.zoomed = False
        self.present(focus=self.drawer.editor)

    async def action_view_as_sql(self) -> None:
        view = self.focused if isinstance(self.focused, ListPane | EvidencePane) else self.panes.events
        await self.action_sql()
        if self.drawer:
            self.drawer.ask(view.as_sql(self.selection).replace("\nWHERE true\n", "\n"))

    def action_copy_row(self) -> None:
        if isinstance(view := self.focused, RowsView) and (row := view.current):
            self._copy(partial(copying.row_text, view, row))

    def action_copy_command(self) -> None:
        row = self._row
        command = partial(copying.command_at, row.location if row else None, self.selection)
        self._copy(partial(self.selection.snapshot.read, command))

    def action_copy_finding(self) -> None:
        self._copy(partial(copying.finding_as_markdown, self.selection))

    def action_copy_suppression(self) -> None:
        self._copy(partial(copying.suppression, self.selection))

    def _copy(self, source: Callable[[], Awaitable[tuple[str, str]]]) -> None:
        async def copy() -> None:
            try:
                await copying.copy(self.app, *await source())
            except AgentscopeError as error:
                self.warn(str(error))

        restart(self, "copy", copy)

    def _take_hits(self, result: tuple[list[Hit], int] | None) -> None:
        if result:
            self._hits, self._hit = result
            self.action_hit(0)
