"""A view that draws itself from the selection, in a worker thread."""

import asyncio
import time
from collections.abc import Hashable
from functools import partial

from agentscope.errors import AgentscopeError
from agentscope.store.schema import Database
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import filter_chip
from agentscope.tui.spans import Line, Span
from agentscope.tui.widgets.listing import Listing, Pages
from agentscope.tui.widgets.rows_view import RowsView
from agentscope.tui.widgets.work import restart

_SETTLING_SECONDS = 0.02
"""Lets the cursor be drawn first."""
_HELD_KEY_SECONDS = 0.12
"""Moves that come faster than this are passing through, and nothing is read until they stop."""
_PATIENCE_SECONDS = 0.2
"""After this long the old rows go, so that they are not taken for the new selection's."""


class Pane(RowsView):
    def __init__(self) -> None:
        super().__init__()
        self.selection: Selection | None = None
        self._asked: tuple[object, Hashable] | None = None
        self._about: Hashable = None
        self._aim: Hashable = None
        self._moved_at = 0.0

    def about(self, selection: Selection) -> Hashable:
        """While this stays the same, so does the user's place in the pane."""
        return selection.entry.key

    def settings(self, selection: Selection) -> Hashable:
        """Whatever else the rows depend on."""
        return None

    def build(self, db: Database, selection: Selection) -> Listing:
        """Runs in a worker thread."""
        raise NotImplementedError

    def aim(self, key: Hashable) -> None:
        """Put the cursor on this row when the pane is next drawn."""
        self._aim = key

    def present(self, selection: Selection) -> None:
        """Bring the pane up to date. A hidden one reads nothing."""
        self.selection = selection
        about = self.about(selection)
        asked = (selection.snapshot, (about, self.settings(selection)))
        if not self.display:
            if about != self._about and self._asked:
                self.workers.cancel_group(self, "build")
                self._asked = self._about = None
                self.say("")
        elif asked != self._asked or self._aim is not None:
            self._asked = asked
            restart(self, "build", partial(self._load, selection, self._aim))
            self._aim = None

    async def _load(self, selection: Selection, aim: Hashable) -> None:
        about = self.about(selection)
        steady = aim is None and about == self._about
        if about != self._about:
            before, self._moved_at = self._moved_at, time.monotonic()
            passing = self._moved_at - before < _HELD_KEY_SECONDS
            if passing and self.listing.count:
                self.say("")
            await asyncio.sleep(_HELD_KEY_SECONDS if passing else _SETTLING_SECONDS)
        # Not a Textual timer, whose callback is queued, and so could still come after the rows.
        waiting = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self.say, "Reading…")
        if about == self._about:
            waiting.cancel()
        row = self.current
        key = row.key if steady and row else aim
        work = partial(
            self._prepare, selection, key, self.text_width if self.text_width > 1 else None, self.page_height
        )
        try:
            listing, cursor = await selection.snapshot.read(work)
            # The user may have moved on while a live run was being read again.
            while steady and (row := self.current) and row.key != key:
                key = row.key
                cursor = await selection.snapshot.read(partial(_reach, listing, key, self.page_height))
        except AgentscopeError as error:
            self.say(str(error))
            return
        finally:
            waiting.cancel()
        self._about = about
        self.show(listing, cursor, steady=steady and self.listing.count > 0)

    def _prepare(
        self, selection: Selection, key: Hashable, width: int | None, height: int, db: Database
    ) -> tuple[Listing, int]:
        listing = self.build(db, selection)
        if width:
            listing.resize(width)
        return listing, _reach(listing, key, height, db)


def _reach(listing: Listing, key: Hashable, height: int, db: Database) -> int:
    """Find a row, and fetch those that will be in sight around it."""
    if not isinstance(listing, Pages):
        return key if isinstance(key, int) else listing.start
    found = None if key is None else listing.find(db, key)
    cursor = listing.start if found is None else found
    listing.load(db, cursor - height, cursor + height)
    return cursor


class EvidencePane(Pane):
    """One of the kernel's four accounts of the selection: processes, files, network, events."""

    narrows = True
    """It shows only what the chosen process and its descendants did."""

    def about(self, selection: Selection) -> Hashable:
        return selection.subject

    def settings(self, selection: Selection) -> Hashable:
        return selection.narrowing, selection.filter, selection.unfolded

    def tally(self, db: Database, selection: Selection) -> int | None:
        """The number for its tab, which is shown even while the pane is not."""
        return None

    def as_sql(self, selection: Selection) -> str:
        """A query on the public views for what the pane shows."""
        raise NotImplementedError

    def present(self, selection: Selection) -> None:
        super().present(selection)
        chips: list[Line] = [filter_chip(selection.filter)]
        if selection.narrowing and self.narrows:
            chips.append([Span(f" pid {selection.narrowing.pid} and below ", "chip")])
        if borrowed := selection.borrowed_steps:
            which = ", ".join(map(str, borrowed[:4])) + "…" * (len(borrowed) > 4)
            chips.append([Span(f"from step{'s' * (len(borrowed) > 1)} {which}", "accent")])
        self.set_chips(chips)


def nothing(what: str, selection: Selection) -> str:
    """Why a pane has no rows."""
    step = selection.entry.step
    if selection.outline.run.backend == "none":
        return "This file holds a transcript alone, so the kernel saw nothing."
    if selection.filter.terms:
        return f"No {what} match the filter. F suspends it."
    if step and step.history:
        return "This step is from before the recording."
    if selection.is_only_words:
        return "Nothing runs in a message. The tool calls have the evidence."
    return f"No {what} here."


def folding_note(folded: int, selection: Selection) -> Line:
    if folded:
        return [Span(f"{folded:,} routine folded", "dim")]
    return [Span("routine shown", "dim")] if selection.unfolded else []
