"""The main screen. It owns the selection: panes draw it, and report what the user does."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, cast

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.query.viewer.run_index import Entry
from agentscope.query.viewer.scope import Filter, Location
from agentscope.query.viewer.search import Hit
from agentscope.text import escape
from agentscope.tui import copying, keys
from agentscope.tui.panes.bars import Header, Hints
from agentscope.tui.panes.changed_files import ChangedFilesPane
from agentscope.tui.panes.changes import file_at
from agentscope.tui.panes.layout import PaneLayout
from agentscope.tui.panes.pane import EvidencePane, ListPane, Pane
from agentscope.tui.panes.timeline import Timeline
from agentscope.tui.panes.transcript import SCRIPTS
from agentscope.tui.selection import FileChoice, Selection
from agentscope.tui.snapshot import Snapshot, follow
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.document import Reader
from agentscope.tui.widgets.listing import Row
from agentscope.tui.widgets.rows_view import RowsView

if TYPE_CHECKING:
    from agentscope.tui.sql.drawer import Drawer

_MOST_VISITS = 100


class _Visit(NamedTuple):
    """A state that Esc returns to."""

    selection: Selection
    focused: Widget | None
    row: Hashable


class RunScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = keys.BINDINGS
    AUTO_FOCUS = ""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.selection = Selection(snapshot, snapshot.run_index.summary)
        self.panes, self.timeline = PaneLayout(self.selection), Timeline(self.selection)
        self.header = Header(snapshot)
        self.footer = Hints()
        self.drawer: Drawer | None = None
        self._visits: list[_Visit] = []
        self._hits: list[Hit] = []
        self._hit = 0

    def compose(self) -> ComposeResult:
        yield from (self.header, self.timeline, self.panes, self.footer)

    def on_mount(self) -> None:
        self.action_summary()
        self._visits.clear()
        if self.selection.snapshot.live:
            restart(self, "live", self._follow)

    def on_unmount(self) -> None:
        self.selection.snapshot.close()

    def on_resize(self) -> None:
        self.present()

    def present(self, selection: Selection | None = None, *, focus: Widget | None = None) -> None:
        """Show `selection`, and make `focus` visible and focused. Every change of state ends here."""
        before, self.selection = self.selection, selection or self.selection
        focus, panes = focus or self.focused, self.panes
        self.set_class(panes.is_large, "-large")
        if self.selection.subject != before.subject:
            panes.explain(self.selection)
            panes.show_cited_events(self.selection)
        if isinstance(focus, Pane):
            panes.bring_forward(focus)
        if self.drawer:
            in_drawer = focus is not None and self.drawer in focus.ancestors
            self.drawer.display = in_drawer or (self.drawer.display and panes.is_large and not panes.zoomed)
            panes.display = not in_drawer or (panes.is_large and not panes.zoomed)
            panes.drawer_open = self.drawer.display
            self.drawer.present(self.selection)
        panes.present(self.selection, focus)
        if not (focus and focus.display):
            panes.present(self.selection, focus := panes.visible_panes[0])
        self.header.present(self.selection.snapshot, counting=not panes.trouble.display)
        self.timeline.present(self.selection)
        self.set_focus(focus, scroll_visible=False)

    def go(self, location: Location, *, focus: Pane | None = None) -> None:
        """Take the user to `location`, in a way that Esc undoes."""
        restart(self, "go", partial(self._go, location, focus))

    @property
    def filter(self) -> Filter:
        """The focused pane's filter. Each list on the left has its own; the evidence panes share one."""
        pane = self.focused
        return pane.filter if isinstance(pane, ListPane | ChangedFilesPane) else self.selection.filter

    def set_filter(self, chosen: Filter) -> None:
        if not isinstance(pane := self.focused, ListPane | ChangedFilesPane):
            self.present(replace(self.selection, filter=chosen))
            return
        pane.filter = chosen
        pane.present(self.selection)
        if isinstance(pane, ListPane):
            selection = pane.under_cursor(self.selection)
            self.present(None if selection.entry is self.selection.entry else selection)

    # Messages from the panes.

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        view = event.widget
        general = (("?", "help"), ("q", "quit")) if isinstance(view, RowsView) else ()
        self.footer.offer(*getattr(view, "hints", ()), always=general)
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
            self.action_view_file() if choice == self.selection.files else self._show_files(choice)
        elif row.location == SCRIPTS:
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

    def on_rows_view_tab_clicked(self, event: RowsView.TabClicked) -> None:
        self._switch_tab(event.view)

    def on_timeline_clicked(self, event: Timeline.Clicked) -> None:
        self._remember()
        self.present(self.selection.at(event.entry), focus=self.panes.steps)

    def on_drawer_jumped(self, event: "Drawer.Jumped") -> None:
        self.go(event.location)

    def on_drawer_closed(self) -> None:
        if self.drawer:
            self.drawer.display = False
        self.present(focus=self.panes.visible_panes[0])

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

    def action_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed
        self.present()

    def action_back(self) -> None:
        """Undo the first that applies: the zoom, the last jump, the filter, the drawer, the focus."""
        selection, panes = self.selection, self.panes
        if panes.zoomed:
            self.action_zoom()
        elif self._visits and not (self.filter.words and self.focused in panes.lists):
            visit = self._visits.pop()
            if isinstance(visit.focused, Pane):
                visit.focused.set_next_cursor(visit.row)
            self.present(visit.selection.in_snapshot(selection.snapshot), focus=visit.focused)
        elif self.filter.words:
            self.set_filter(Filter())
        elif self.drawer and self.drawer.display:
            self.on_drawer_closed()
        elif selection.files and self.focused is panes.changed:
            self._switch_tab(panes.steps)
        else:
            self.present(focus=panes.visible_panes[0])

    def action_finding(self, offset: int) -> None:
        findings, shown = self.selection.run_index.findings, self.selection.shown_finding
        if not findings:
            self.notify("There are no findings.")
            return
        index = (findings.index(shown) + offset) % len(findings) if shown else min(offset, 0)
        self._remember_summary()
        self._show_verdict(self.selection.at_finding(findings[index]))

    def action_summary(self) -> None:
        """Show the summary, with the focus on the worst alarm if there is one."""
        self._remember()
        run_index = self.selection.run_index
        is_alarming = any(finding.severity != "low" for finding in run_index.findings)
        self.panes.bring_forward(self.panes.steps)
        self.present(
            self.selection.at(run_index.summary),
            focus=self.panes.trouble if is_alarming else self.panes.diffstat,
        )

    def action_failure(self, offset: int) -> None:
        failures = self.selection.review.failures
        self._jump(self.selection.next_step(offset, lambda it: it.step_id in failures), "No step failed.")

    def action_edit(self, offset: int) -> None:
        has_diffs = self.selection.run_index.has_diffs
        found = self.selection.next_step(
            offset, lambda it: bool(it.files_changed) if has_diffs else it.action in ("write", "delete")
        )
        self._jump(found, "No step is known to have changed a file.")

    def action_changed_files(self) -> None:
        self._show_files(FileChoice())

    def action_history(self) -> None:
        row, step = self._row, self.selection.entry.step
        here = row.location if row and row.location else Location()
        path = row.original if row and self.focused is self.panes.files else here.file
        if not (path := path or (step and step.changed_path)):
            self.notify("Move to a file first. a lists those that changed.")
            return
        # No version has the id 0, so the history opens with the cursor on the file itself.
        self.panes.changed.reveal(FileChoice((path,), 0))
        self._show_files(FileChoice((path,), here.change))

    def action_view_file(self) -> None:
        row, selection = self._row, self.selection
        line = self.panes.changes.line_number(row) if row and self.focused is self.panes.changes else 0

        async def view() -> None:
            try:
                code = await selection.snapshot.read(lambda db: file_at(db, selection, row and row.location))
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

    async def _go(self, location: Location, focus: Pane | None) -> None:
        try:
            found = await self.selection.snapshot.read(partial(self.selection.showing, location=location))
        except AgentscopeError as error:
            self.warn(str(error))
            return
        if not found:
            self.notify("That is not in this recording.")
            return
        selection, location = found[0].in_snapshot(self.selection.snapshot), found[1]
        panes = self.panes
        self._remember()
        if location.file and selection.files:
            panes.changed.reveal(selection.files)
            self.present(selection, focus=panes.changed)
            return
        if location.file:
            panes.changes.set_next_cursor(location)
            self.present(selection, focus=panes.changes)
            return
        if selection.finding or selection.claim:
            self._show_verdict(selection)
            return
        if location.process_id is not None:
            panes.processes.set_next_cursor(
                Location(process_id=location.process_id) if focus is panes.processes else location
            )
        if location.event_id is not None:
            panes.events.set_next_cursor(location)
        target = (
            panes.events if location.event_id else panes.processes if location.process_id else panes.steps
        )
        self.present(selection, focus=focus or target)
        if not focus and target is not panes.steps:
            panes.bring_forward(panes.detail)
            self.present(replace(selection, inspected=location))

    def warn(self, message: str) -> None:
        self.notify(escape(message), severity="warning", markup=False)

    def _show_verdict(self, selection: Selection) -> None:
        """Show the selected finding or claim. The focus stays in Why if it is there."""
        panes = self.panes
        panes.explain(selection)
        pane = panes.findings if selection.finding else panes.claims
        reading = self.focused is panes.why
        self.present(selection, focus=panes.why if reading else pane if pane.display else panes.steps)

    def _switch_tab(self, view: Widget) -> None:
        self.panes.tab_was_chosen |= isinstance(view, EvidencePane)
        if view is self.panes.changed:
            self.present(replace(self.selection, files=self.selection.files or FileChoice()), focus=view)
        elif isinstance(view, ListPane):
            self.present(replace(self.selection, files=None), focus=view)
            if view is not self.panes.steps:
                self.present(view.under_cursor(self.selection))
        else:
            self.present(focus=view)

    def _show_files(self, choice: FileChoice) -> None:
        self._remember()
        self.panes.changed.reveal(choice)
        self.present(replace(self.selection, files=choice), focus=self.panes.changed)

    def _jump(self, selection: Selection | None, otherwise: str) -> None:
        if selection:
            self._remember_summary()
            self.present(selection, focus=self.panes.steps)
        else:
            self.notify(otherwise)

    @property
    def _row(self) -> Row | None:
        return self.focused.current if isinstance(self.focused, RowsView) else None

    def _remember_summary(self) -> None:
        """Let Esc return to the summary. A row of jumps from step to step is not worth retracing."""
        if self.selection.entry.kind == "summary":
            self._remember()

    def _remember(self) -> None:
        """Save the current state for Esc."""
        row = self._row
        self._visits = [*self._visits[-_MOST_VISITS:], _Visit(self.selection, self.focused, row and row.key)]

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

    async def _follow(self) -> None:
        try:
            async for snapshot in follow(self.selection.snapshot.path):
                before = self.selection.snapshot
                self.present(self._selection_in(snapshot))
                before.close()
        except AgentscopeError as error:
            self.selection.snapshot.live = False
            self.header.refresh()
            self.warn(str(error))
        else:
            self.notify("The recording has ended.")

    def _selection_in(self, snapshot: Snapshot) -> Selection:
        """The selection in a newer snapshot. From the last step it moves to the newest, like `tail -f`."""
        selection, entries = self.selection.in_snapshot(snapshot), self.selection.run_index.entries
        last, newest = _last_step(entries), _last_step(snapshot.run_index.entries)
        if not (last and newest) or newest.key == last.key or self.focused is not self.panes.steps:
            return selection
        return selection.at(newest) if self.selection.entry in entries[entries.index(last) :] else selection


def _last_step(entries: list[Entry]) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry.step), None)
