"""The state of the main screen: its selection, the way back from each jump, and following a live run."""

import asyncio
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.query.viewer.run_index import Entry
from agentscope.query.viewer.scope import Filter, Location
from agentscope.text import escape
from agentscope.tui.panes.bars import Header, Hints
from agentscope.tui.panes.changed_files import ChangedFilesPane
from agentscope.tui.panes.layout import PaneLayout
from agentscope.tui.panes.pane import EvidencePane, ListPane, Pane
from agentscope.tui.panes.timeline import Timeline
from agentscope.tui.screens.picker import Picker, TaskPicker
from agentscope.tui.selection import FileChoice, Selection
from agentscope.tui.snapshot import Snapshot, follow
from agentscope.tui.widgets import restart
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


class SelectingScreen(Screen[None]):
    """It owns the selection, which the panes draw."""

    AUTO_FOCUS = ""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.selection = Selection(snapshot, snapshot.run_index.summary)
        self.panes, self.timeline = PaneLayout(self.selection), Timeline(self.selection)
        self.header = Header(snapshot)
        self.footer = Hints()
        self.drawer: Drawer | None = None
        self._visits: list[_Visit] = []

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
        if self.selection.snapshot is not before.snapshot:
            self.offer_keys(focus)

    def offer_keys(self, view: Widget) -> None:
        """Show the view's keys in the footer, but no jump to a thing that the run does not have."""
        run_index = self.selection.run_index
        targets = {
            "e": run_index.findings,
            "r": self.selection.review.failures,
            "d": self.selection.next_edit(1),
        }
        keys = [key for key in getattr(view, "hints", ()) if targets.get(key[0], True)]
        general = (("?", "help"), ("q", "quit")) if isinstance(view, RowsView) else ()
        self.footer.offer(*keys, always=general)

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

    def on_drawer_closed(self) -> None:
        if self.drawer:
            self.drawer.display = False
        self.present(focus=self.panes.visible_panes[0])

    def action_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed
        self.present()

    def action_back(self) -> None:
        """Undo the first that applies: the zoom, the last jump, the filter, the drawer, the focus.

        From a list it returns to the summary, and from there to the table of runs, if there was one.
        """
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
        elif selection.entry.kind != "summary" and self.focused in panes.lists:
            self.action_summary()
            self._visits.clear()
        elif selection.entry.kind == "summary" and self._has_unlisted_tasks:
            restart(self, "tasks", self._list_tasks)
        elif selection.entry.kind == "summary" and isinstance(self.app.screen_stack[-2], Picker):
            self.dismiss()
        else:
            self.present(focus=panes.visible_panes[0])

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
        if location.printed:
            panes.transcript.set_next_cursor(location)
            self.present(selection, focus=panes.transcript)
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
    def _has_unlisted_tasks(self) -> bool:
        """Whether a live run has come to hold several tasks since it was opened."""
        is_listed = isinstance(self.app.screen_stack[-2], TaskPicker)
        return len(self.selection.snapshot.tasks) > 1 and not is_listed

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

    async def _list_tasks(self) -> None:
        try:
            snapshot = await asyncio.to_thread(Snapshot.open, self.selection.snapshot.path)
        except (AgentscopeError, OSError) as error:
            self.warn(str(error))
        else:
            self.app.switch_screen(TaskPicker(snapshot))

    async def _follow(self) -> None:
        try:
            async for snapshot in follow(self.selection.snapshot.path, self.selection.snapshot.task):
                before = self.selection.snapshot
                self.present(self._selection_in(snapshot))
                before.close()
                if len(before.tasks) <= 1 and self._has_unlisted_tasks:
                    self.notify("The run has several tasks. Esc on the summary lists them.")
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
