"""The layout of the panes: which have something to show, which share a place as tabs, and where each goes."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from textual.app import ComposeResult
from textual.geometry import Region
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.journal.kinds import NETWORK_KINDS
from agentscope.tui.panes.changed_files import ChangedFilesPane, ChangeSummaryPane
from agentscope.tui.panes.changes import ChangesPane
from agentscope.tui.panes.detail import DetailPane
from agentscope.tui.panes.events import EventsPane
from agentscope.tui.panes.files import FilesPane
from agentscope.tui.panes.network import NetworkPane
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.processes import ProcessesPane
from agentscope.tui.panes.regions import above_and_below, side_by_side, stacked
from agentscope.tui.panes.steps import StepsPane
from agentscope.tui.panes.summary import ClosingPane, RunPane, TroublePane
from agentscope.tui.panes.transcript import TranscriptPane
from agentscope.tui.panes.verdicts import ClaimsPane, FindingsPane
from agentscope.tui.panes.why import WhyPane
from agentscope.tui.selection import Selection
from agentscope.tui.widgets import restart

_COUNTING_DELAY = 0.13
"""The counts in the tabs are read after this pause, so that the rows come first."""
_LARGE_COLUMNS, _LARGE_LINES = 120, 32
_WIDE_COLUMNS = 180
"""From here, Processes is beside the other evidence."""
_LIST_SHARE = 0.42
_SMALL_LIST_SHARE = 0.525
"""At 80 columns, this leaves the evidence just the room for its tabs."""
_LEAST_PAGES_HEIGHT = 12

Group = tuple[Pane, ...]
"""Panes that share one place on the screen, as tabs."""


class PaneLayout(Widget):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.steps, self.findings, self.claims = StepsPane(), FindingsPane(), ClaimsPane()
        self.changed = ChangedFilesPane()
        self.lists: Group = (self.steps, self.findings, self.claims, self.changed)
        self.processes, self.files = ProcessesPane(), FilesPane()
        self.network, self.events = NetworkPane(), EventsPane()
        self.evidence = (self.processes, self.files, self.network, self.events)
        self.why, self.transcript, self.changes = WhyPane(), TranscriptPane(), ChangesPane()
        self.detail = DetailPane()
        self.diffstat, self.closing, self.trouble = ChangeSummaryPane(), ClosingPane(), TroublePane()
        self.about = RunPane()
        self.summary: Group = (self.diffstat, self.closing, self.trouble, self.about)
        self._all = (
            *self.lists,
            *self.summary,
            *self.evidence,
            self.why,
            self.transcript,
            self.changes,
            self.detail,
        )
        self.drawer_open = False
        self.zoomed = False
        self.tab_was_chosen = False
        """Once the user has picked an evidence tab, moving through the steps does not change it."""
        self._selection = selection
        self._focus: object = None
        self._counts: dict[Pane, int | None] = {}
        self._recent = list(self._all)
        """Each group shows whichever of its panes comes first here."""
        self._counted: tuple[object, object] = (None, None)
        self._pages_height = 0
        self._placed: dict[Pane, Region] = {}

    def compose(self) -> ComposeResult:
        yield from self._all

    @property
    def is_large(self) -> bool:
        return self.app.size.width >= _LARGE_COLUMNS and self.app.size.height >= _LARGE_LINES

    @property
    def groups(self) -> list[Group]:
        """The groups of tabs for the current size and selection, in the order of their numbers."""
        if self._selection.files:
            return [self.lists, (self.changes,)]
        if self._selection.entry.kind == "summary":
            last: list[Group] = (
                [(self.trouble,), (self.about,)] if self.is_large else [(self.trouble, self.about)]
            )
            return [self.lists, (self.diffstat,), (self.closing,), *last]
        pages, evidence = self._page_groups(), self._evidence_groups()
        if self.drawer_open:
            return [self.lists, tuple(pane for group in (*pages, *evidence) for pane in group)]
        return [self.lists, *pages, *evidence] if self.is_large else [self.lists, *evidence, *pages]

    @property
    def visible_panes(self) -> list[Pane]:
        """The front pane of each group."""
        return [self.front(group) for group in self.groups]

    @property
    def main_page(self) -> Pane:
        """The pane that Enter on a step goes to."""
        if self._selection.files or self._selection.entry.kind == "summary":
            return self.visible_panes[1]
        pages = [pane for group in self._page_groups() for pane in group if pane is not self.detail]
        return (
            self.front(tuple(pages))
            if self._selection.entry.step or len(pages) > 1
            else self.front(self.evidence)
        )

    def front(self, group: Group) -> Pane:
        return min(group, key=self._recent.index)

    def group_of(self, pane: Pane) -> Group:
        return next((group for group in self.groups if pane in group), (pane,))

    def explain(self, selection: Selection) -> None:
        """Bring forward what matters most in the entry: a verdict, a failure's output, or else its diff."""
        entry = selection.entry
        self.bring_forward(self.transcript)
        if selection.has_changes and not (entry.step and entry.step.step_id in selection.review.failures):
            self.bring_forward(self.changes)
        if selection.shown_finding or selection.claim:
            self.bring_forward(self.why)
        elif entry.claims:
            self.bring_forward(self.transcript)

    def show_cited_events(self, selection: Selection) -> None:
        """Where Processes is in sight anyway, bring forward the tab that has the cited events."""
        if self._is_wide and not self.drawer_open and (selection.finding or not self.tab_was_chosen):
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
        self._selection, self._focus = selection, focus
        if bool(selection.files) != (self.front(self.lists) is self.changed):
            self.bring_forward(self.changed if selection.files else self.steps)
        self._place()
        for pane in self._all:
            pane.present(selection)
        self._counts |= {
            self.findings: len(selection.run_index.findings),
            self.claims: len(selection.run_index.claims),
        }
        self._count_evidence(selection)
        self._label_tabs()

    def on_resize(self) -> None:
        self.present(self._selection, self._focus)

    def on_pane_filled(self) -> None:
        self._place()

    @property
    def _is_wide(self) -> bool:
        return self.is_large and self.app.size.width >= _WIDE_COLUMNS

    def _page_groups(self) -> list[Group]:
        selection = self._selection
        has_kernel = selection.run_index.run.backend != "none"
        groups: list[Group] = [(self.why,)] if selection.shown_finding or selection.shown_claim else []
        groups.append((self.transcript, self.detail) if has_kernel else (self.transcript,))
        # A finding shows the part of the diff that it is about, so the whole diff waits behind it.
        if selection.has_changes and selection.shown_finding:
            groups[0] += (self.changes,)
        elif selection.has_changes:
            groups.append((self.changes,))
        if self.is_large:
            return groups
        return [
            tuple(sorted((pane for group in groups for pane in group), key=lambda pane: pane is self.detail))
        ]

    def _evidence_groups(self) -> list[Group]:
        # In a small terminal it stays for a message too, or the list beside it would keep changing its width.
        if self._selection.run_index.run.backend == "none" or (
            self.is_large and self._selection.is_plain_message
        ):
            return []
        return [(self.processes,), self.evidence[1:]] if self._is_wide else [self.evidence]

    def _place(self) -> None:
        width, height = self.size if self.size.area else (self.app.size.width, self.app.size.height - 3)
        area, (first, *rest) = Region(0, 0, width, height), self.visible_panes
        if self.zoomed:
            placed = {next((pane for pane in rest if pane is self._focus), first): area}
        elif self._selection.entry.kind == "summary" and not self._selection.files:
            placed = self._place_summary(area, first, rest)
        else:
            placed = self._place_step(area, first, rest)
        for pane in self._all:
            pane.display = pane in placed
            if (region := placed.get(pane)) and region != self._placed.get(pane):
                pane.styles.offset, (pane.styles.width, pane.styles.height) = region.offset, region.size
        self._placed |= placed

    def _place_summary(self, area: Region, first: Pane, rest: list[Pane]) -> dict[Pane, Region]:
        """The three answers. In a small terminal the list is beside them only while it has the focus."""
        placed = {}
        if self.is_large:
            left, area = side_by_side(area, _LIST_SHARE)
            placed = dict(zip((first, rest.pop()), above_and_below(left, 0.55), strict=True))
        elif self._focus is first:
            placed[first], area = side_by_side(area, 0.5)
        return placed | _stack(area, rest)

    def _place_step(self, area: Region, first: Pane, rest: list[Pane]) -> dict[Pane, Region]:
        placed = {}
        evidence: list[Pane] = [pane for pane in rest if pane in self.evidence and not self.drawer_open]
        pages = [pane for pane in rest if pane not in evidence]
        if self.is_large:
            placed[first], area = side_by_side(area, 0.33 if self._is_wide else _LIST_SHARE)
            if evidence:
                area, below = area.split_horizontal(self._height_of_pages(area, pages, evidence))
                placed |= zip(evidence, side_by_side(below, 0.5) if evidence[1:] else [below], strict=True)
        else:
            above, area = above_and_below(area, 0.48 if evidence else 0.4)
            sides = side_by_side(above, _SMALL_LIST_SHARE) if evidence else [above]
            placed |= zip([first, *evidence], sides, strict=True)
        return placed | _stack(area, pages)

    def _height_of_pages(self, area: Region, pages: list[Pane], evidence: list[Pane]) -> int:
        """What they need, up to their share. The evidence stays put while the cursor is in it."""
        share = round(area.height * (0.76 if len(pages) > 1 else 0.66))
        if self._focus not in evidence:
            self._pages_height = sum(pane.needed_height for pane in pages)
        return min(max(self._pages_height, _LEAST_PAGES_HEIGHT), share)

    def _count_evidence(self, selection: Selection) -> None:
        content_key = (selection.subject, self.files.settings(selection))
        if (
            not any(pane.display for pane in self.evidence)
            or (selection.snapshot, content_key) == self._counted
        ):
            return
        if content_key != self._counted[1]:
            self._counts |= dict.fromkeys(self.evidence)
        self._counted = (selection.snapshot, content_key)
        restart(self, "count", partial(self._count, selection))

    async def _count(self, selection: Selection) -> None:
        await asyncio.sleep(_COUNTING_DELAY)
        # On an error the tabs go without numbers; the panes themselves say what is wrong.
        with suppress(AgentscopeError):
            await selection.snapshot.read(lambda _: selection.run_index.cited())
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


def _stack(area: Region, panes: list[Pane]) -> dict[Pane, Region]:
    return dict(zip(panes, stacked(area, [pane.needed_height for pane in panes]), strict=True))
