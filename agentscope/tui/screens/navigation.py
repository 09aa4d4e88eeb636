"""Moving about a recording. The screen owns the selection; panes draw it, and report what the user does."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.text import escape
from agentscope.tui.model.place import Place
from agentscope.tui.model.scope import Filter
from agentscope.tui.model.selection import Selection
from agentscope.tui.model.snapshot import Snapshot
from agentscope.tui.panes.board import Board
from agentscope.tui.panes.header import Header
from agentscope.tui.panes.index import IndexPane
from agentscope.tui.panes.pane import EvidencePane, Pane
from agentscope.tui.panes.timeline import Timeline
from agentscope.tui.widgets.bar import Hints
from agentscope.tui.widgets.rows_view import RowsView
from agentscope.tui.widgets.work import restart

if TYPE_CHECKING:
    from agentscope.tui.sql.drawer import Drawer

_ROOMY_COLUMNS, _ROOMY_LINES = 120, 32
_REMEMBERED = 100


class _Visit(NamedTuple):
    selection: Selection
    focused: Widget | None
    row: Hashable


class NavigationScreen(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.selection = Selection.opening(snapshot)
        self.board, self.header, self.timeline = Board(), Header(snapshot), Timeline(self.selection)
        self.footer = Hints()
        self.drawer: Drawer | None = None
        self._visits: list[_Visit] = []

    def compose(self) -> ComposeResult:
        yield from (self.header, self.timeline, self.board, self.footer)

    def on_mount(self) -> None:
        self._fit()
        self.board.explain(self.selection)
        self.board.turn_to_proof(self.selection)
        self.present(focus=self.board.steps)

    def on_unmount(self) -> None:
        self.selection.snapshot.close()

    def on_resize(self) -> None:
        if self._fit():
            self.present(focus=self.focused)

    def present(self, selection: Selection | None = None, *, focus: Widget | None = None) -> None:
        """Show `selection`, and bring `focus` into sight. Every change of state ends here."""
        before, self.selection = self.selection, selection or self.selection
        focus, board = focus or self.focused, self.board
        if self.selection.entry.key != before.entry.key:
            board.explain(self.selection)
        if self.selection.subject != before.subject:
            board.turn_to_proof(self.selection)
        if isinstance(focus, Pane):
            board.bring_forward(focus)
        if self.drawer:
            in_drawer = focus is not None and self.drawer in focus.ancestors
            self.drawer.display = in_drawer or (self.drawer.display and board.roomy and not board.zoomed)
            board.display = not in_drawer or (board.roomy and not board.zoomed)
            board.drawer_open = self.drawer.display
            self.drawer.present(self.selection)
        board.present(self.selection, focus)
        self.header.present(self.selection.snapshot)
        self.timeline.present(self.selection)
        self.set_focus(focus if focus and focus.display else board.fronts[0], scroll_visible=False)

    def go(self, place: Place, *, focus: Pane | None = None) -> None:
        """Take the user to `place`, in a way that Esc undoes."""
        restart(self, "go", partial(self._go, place, focus))

    @property
    def filter(self) -> Filter:
        """Each list on the left has its own, and the evidence panes share one."""
        return self.focused.filter if isinstance(self.focused, IndexPane) else self.selection.filter

    def set_filter(self, chosen: Filter) -> None:
        if not isinstance(index := self.focused, IndexPane):
            self.present(replace(self.selection, filter=chosen))
            return
        index.filter = chosen
        index.present(self.selection)
        selection = index.under_cursor(self.selection)
        self.present(None if selection.entry is self.selection.entry else selection)

    # What the panes report.

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        view = event.widget
        leaving = (("?", "help"), ("q", "quit")) if isinstance(view, RowsView) else ()
        self.footer.offer(*getattr(view, "hints", ()), always=leaving)
        if view is self.focused and isinstance(view, IndexPane) and self.board.detail.display:
            self.board.explain(self.selection)
            self.present()
        elif view is self.focused and isinstance(view, EvidencePane) and (row := view.current):
            self.present(replace(self.selection, inspected=row.place))

    def on_rows_view_moved(self, event: RowsView.Moved) -> None:
        view = event.view
        if isinstance(view, IndexPane) and event.by_user:
            self.present(view.under_cursor(self.selection))
        elif isinstance(view, EvidencePane) and view is self.focused:
            if event.by_user:
                self.board.bring_forward(self.board.detail)
            self.present(replace(self.selection, inspected=event.row.place))

    def on_rows_view_opened(self, event: RowsView.Opened) -> None:
        view, row, board = event.view, event.row, self.board
        if isinstance(view, IndexPane):
            self.present(view.under_cursor(self.selection))
            only_words = self.selection.is_only_words and not board.drawer_open
            self.present(focus=board.transcript if only_words else board.fronts[1])
        elif view is board.processes and (narrowing := board.processes.narrowing(row)):
            self._remember()
            again = narrowing == self.selection.narrowing
            focus = None if again or board.files not in board.group_of(board.processes) else board.files
            self.present(replace(self.selection, narrowing=None if again else narrowing), focus=focus)
        elif row.place:
            self.go(row.place, focus=board.steps if view is board.events else None)
        elif view is board.files:
            self.action_unfold()

    def on_rows_view_tab_clicked(self, event: RowsView.TabClicked) -> None:
        self._turn_to(event.view)

    def on_timeline_clicked(self, event: Timeline.Clicked) -> None:
        self._remember()
        self.present(self.selection.at(event.entry), focus=self.board.steps)

    def on_drawer_jumped(self, event: "Drawer.Jumped") -> None:
        self.go(event.place)

    def on_drawer_closed(self) -> None:
        if self.drawer:
            self.drawer.display = False
        self.present(focus=self.board.fronts[0])

    # Moving.

    def action_cycle(self, offset: int) -> None:
        stops: list[Widget] = [*self.board.fronts] if self.board.display else []
        stops += self.drawer.stops if self.drawer and self.drawer.display else []
        here = stops.index(self.focused) if self.focused in stops else -offset
        self.present(focus=stops[(here + offset) % len(stops)])

    def action_pane(self, number: int) -> None:
        if number <= len(self.board.fronts):
            self.present(focus=self.board.fronts[number - 1])

    def action_tab(self, offset: int) -> None:
        if isinstance(self.focused, Pane):
            self._turn_to(self.board.beside(self.focused, offset))

    def action_zoom(self) -> None:
        self.board.zoomed = not self.board.zoomed
        self.present()

    def action_back(self) -> None:
        selection, board = self.selection, self.board
        if board.zoomed:
            self.action_zoom()
        elif self._visits:
            visit = self._visits.pop()
            if isinstance(visit.focused, Pane):
                visit.focused.aim(visit.row)
            self.present(visit.selection.carried_to(selection.snapshot), focus=visit.focused)
        elif self.filter.words:
            self.set_filter(Filter())
        elif self.drawer and self.drawer.display:
            self.on_drawer_closed()
        else:
            self.present(focus=board.fronts[0])

    def action_finding(self, offset: int) -> None:
        findings, shown = self.selection.outline.findings, self.selection.shown_finding
        if not findings:
            self.notify("There are no findings.")
            return
        index = (findings.index(shown) + offset) % len(findings) if shown else min(offset, 0)
        finding = findings[index]
        self._show_verdict(self.selection.at(self.selection.outline.homes[finding.finding_id], finding))

    def action_summary(self) -> None:
        self._remember()
        self.present(self.selection.at(self.selection.outline.summary), focus=self.board.steps)

    def action_up(self) -> None:
        view, processes = self.focused, self.board.processes
        if view is processes:
            above = processes.above()
            if above and (index := processes.position(above)) is not None:
                processes.move_to(index)
            elif above:
                self.go(above)
        elif isinstance(view, RowsView) and (row := view.current) and row.place:
            self.go(row.place, focus=processes)

    def action_unfold(self) -> None:
        self.present(replace(self.selection, unfolded=not self.selection.unfolded))

    async def _go(self, place: Place, focus: Pane | None) -> None:
        try:
            found = await self.selection.snapshot.read(partial(self.selection.showing, place=place))
        except AgentscopeError as error:
            self.complain(str(error))
            return
        if not found:
            self.notify("That is not in this recording.")
            return
        selection, place = found[0].carried_to(self.selection.snapshot), found[1]
        board = self.board
        self._remember()
        if selection.finding or selection.claim:
            self._show_verdict(selection)
            return
        if place.process_id is not None:
            board.processes.aim(Place(process_id=place.process_id) if focus is board.processes else place)
        if place.event_id is not None:
            board.events.aim(place)
        target = board.events if place.event_id else board.processes if place.process_id else board.steps
        self.present(selection, focus=focus or target)
        if not focus and target is not board.steps:
            board.bring_forward(board.detail)
            self.present(replace(selection, inspected=place))

    def complain(self, message: str) -> None:
        self.notify(escape(message), severity="warning", markup=False)

    def _show_verdict(self, selection: Selection) -> None:
        board = self.board
        board.explain(selection)
        index = board.findings if selection.finding else board.claims
        reading = self.focused is board.why
        self.present(selection, focus=board.why if reading else index if index.display else board.steps)

    def _turn_to(self, view: Widget) -> None:
        self.board.tab_was_chosen |= isinstance(view, EvidencePane)
        self.present(focus=view)
        if isinstance(view, IndexPane) and view is not self.board.steps:
            self.present(view.under_cursor(self.selection))

    def _remember(self) -> None:
        row = self.focused.current if isinstance(self.focused, RowsView) else None
        self._visits = [*self._visits[-_REMEMBERED:], _Visit(self.selection, self.focused, row and row.key)]

    def _fit(self) -> bool:
        """Choose the layout for the terminal's size, and say whether it changed."""
        width, height = self.app.size
        roomy = width >= _ROOMY_COLUMNS and height >= _ROOMY_LINES
        changed, self.board.roomy = roomy != self.board.roomy, roomy
        self.set_class(roomy, "-roomy")
        return changed
