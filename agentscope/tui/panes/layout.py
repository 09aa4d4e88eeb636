"""The layout of the panes: which share a place as tabs, and which are visible."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from agentscope.errors import AgentscopeError
from agentscope.journal.kinds import NETWORK_KINDS
from agentscope.tui.panes.detail import DetailPane
from agentscope.tui.panes.events import EventsPane
from agentscope.tui.panes.files import FilesPane
from agentscope.tui.panes.network import NetworkPane
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.processes import ProcessesPane
from agentscope.tui.panes.steps import StepsPane
from agentscope.tui.panes.summary import SummaryPane
from agentscope.tui.panes.transcript import TranscriptPane
from agentscope.tui.panes.verdicts import ClaimsPane, FindingsPane
from agentscope.tui.panes.why import WhyPane
from agentscope.tui.selection import Selection
from agentscope.tui.widgets import restart

_COUNTING_DELAY = 0.13
"""The counts in the tabs are read after this pause, so that the rows come first."""

Group = tuple[Pane, ...]
"""Panes that share one place on the screen, as tabs."""


class PaneLayout(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.steps, self.findings, self.claims = self.lists = StepsPane(), FindingsPane(), ClaimsPane()
        self.processes, self.files = ProcessesPane(), FilesPane()
        self.network, self.events = NetworkPane(), EventsPane()
        self.evidence = (self.processes, self.files, self.network, self.events)
        self.why, self.transcript, self.detail = WhyPane(), TranscriptPane(), DetailPane()
        self.summary = SummaryPane()
        self._all: Group = (
            *self.lists,
            self.summary,
            *self.evidence,
            self.why,
            self.transcript,
            self.detail,
        )
        self.is_large = False
        self.drawer_open = False
        self.zoomed = False
        self.tab_was_chosen = False
        """Once the user has picked an evidence tab, moving through the steps does not change it."""
        self._counts: dict[Pane, int | None] = {}
        self._recent = list(self._all)
        """Each group shows whichever of its panes comes first here."""
        self._on_summary = False
        self._counted: tuple[object, object] = (None, None)
        self._right = Vertical(self.summary, *self.evidence, id="right")
        self._upper = Horizontal(*self.lists, self._right, id="upper")
        self._lower = Horizontal(self.transcript, self.detail, self.why, id="lower")

    def compose(self) -> ComposeResult:
        yield self._upper
        yield self._lower

    @property
    def groups(self) -> list[Group]:
        """The groups of tabs for the current size and selection, in the order of their numbers."""
        if self._on_summary:
            return [self.lists, (self.summary,)]
        upper: list[Group] = [self.lists, self.evidence]
        if self.drawer_open:
            return upper
        if not self.is_large:
            return [*upper, (self.why, self.transcript, self.detail)]
        return [
            self.lists,
            (self.processes,),
            self.evidence[1:],
            (self.transcript, self.detail),
            (self.why,),
        ]

    @property
    def visible_panes(self) -> list[Pane]:
        """The visible pane of each group."""
        return [self.front(group) for group in self.groups]

    def front(self, group: Group) -> Pane:
        return min(group, key=self._recent.index)

    def group_of(self, pane: Pane) -> Group:
        return next((group for group in self.groups if pane in group), (pane,))

    def explain(self, selection: Selection) -> None:
        """Bring Why forward if the entry has findings or claims or is no step, or else Transcript."""
        entry = selection.entry
        self.bring_forward(self.transcript)
        if entry.findings or entry.claims or not entry.step:
            self.bring_forward(self.why)

    def show_cited_events(self, selection: Selection) -> None:
        """In the large layout, bring forward the tab that has the cited events."""
        if self.is_large and not self.drawer_open and (selection.finding or not self.tab_was_chosen):
            on_network = any(event.kind in NETWORK_KINDS for event in selection.cited_events.values())
            self.bring_forward(self.network if on_network else self.files)

    def bring_forward(self, pane: Pane) -> None:
        self._recent.remove(pane)
        self._recent.insert(0, pane)

    def beside(self, pane: Pane, offset: int) -> Pane:
        """The tab `offset` places from `pane` in its group."""
        group = self.group_of(pane)
        return group[(group.index(pane) + offset) % len(group)]

    def present(self, selection: Selection, focus: object) -> None:
        """Show each group's front pane, or only `focus` when zoomed, and bring all panes up to date."""
        self._on_summary = selection.entry.kind == "summary"
        shown = self.visible_panes
        if self.zoomed:
            shown = [pane for pane in shown if pane is focus] or shown[:1]
        for pane in self._all:
            pane.display = pane in shown
        for container in (self._right, self._upper, self._lower):
            container.display = any(child.display for child in container.children)
        for pane in self._all:
            pane.present(selection)
        self._counts |= {
            self.findings: len(selection.run_index.findings),
            self.claims: len(selection.run_index.claims),
        }
        self._count_evidence(selection)
        self._label_tabs()

    def _count_evidence(self, selection: Selection) -> None:
        content_key = (selection.subject, selection.process_filter, selection.filter, selection.unfolded)
        if self._on_summary or (selection.snapshot, content_key) == self._counted:
            return
        if content_key != self._counted[1]:
            self._counts |= dict.fromkeys(self.evidence)
        self._counted = (selection.snapshot, content_key)
        restart(self, "count", partial(self._count, selection))

    async def _count(self, selection: Selection) -> None:
        await asyncio.sleep(_COUNTING_DELAY)
        # On an error the tabs go without numbers; the panes themselves say what is wrong.
        with suppress(AgentscopeError):
            self._counts |= await selection.snapshot.read(
                lambda db: {pane: pane.tab_count(db, selection) for pane in self.evidence}
            )
        self._label_tabs()

    def _label_tabs(self) -> None:
        for number, group in enumerate(self.groups, 1):
            self.front(group).set_tabs(str(number), list(self._tabs(group)))

    def _tabs(self, group: Group) -> Iterator[tuple[Pane, str]]:
        for pane in group:
            count = self._counts.get(pane)
            yield pane, "" if count is None else f"{count:,}"
