"""The base classes of the panes, which draw themselves from the selection."""

import asyncio
import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Generic, TypeVar

from textual.message import Message

from agentscope.errors import AgentscopeError
from agentscope.query.viewer.scope import Filter
from agentscope.store.schema import Database
from agentscope.tui.panes.cells import filter_chip
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, StyledText
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.listing import Column, Listing, PagedListing, Row
from agentscope.tui.widgets.rows_view import RowsView

_CURSOR_SECONDS = 0.02
"""A pause before reading, so that the moved cursor is drawn first."""
_HELD_KEY_SECONDS = 0.12
"""Moves that come faster than this are from a held key, and nothing is read until they stop."""
_STALE_ROWS_SECONDS = 0.2
"""After this long the old rows are cleared, so that they are not taken for the new selection's."""


_USUAL_HEIGHT = 8

Item = TypeVar("Item")


class Pane(RowsView):
    """A view whose rows are read in a worker thread whenever the selection changes them."""

    class Filled(Message):
        """The pane needs another height."""

    def __init__(self) -> None:
        super().__init__()
        self.selection: Selection | None = None
        self._asked: tuple[object, Hashable] | None = None
        self._content_key: Hashable = None
        self._next_cursor: Hashable = None
        self._moved_at = 0.0
        self.needed_height = _USUAL_HEIGHT

    def content_key(self, selection: Selection) -> Hashable:
        """A key for what the pane shows. The cursor keeps its row while the key stays the same."""
        return selection.entry.key

    def settings(self, selection: Selection) -> Hashable:
        """A key for whatever else the rows depend on."""
        return None

    def build(self, db: Database, selection: Selection) -> Listing:
        """Read the listing for `selection`. Runs in a worker thread."""
        raise NotImplementedError

    def draft(self, selection: Selection) -> Listing | None:
        """Rows that need no query, to show until `build` has ended."""
        return None

    def rows_changed(self) -> None:
        if (height := self.listing.count + 2) != self.needed_height and self.listing.count:
            self.needed_height = height
            self.post_message(self.Filled())

    def set_next_cursor(self, key: Hashable) -> None:
        """Put the cursor on this row when the pane is next drawn."""
        self._next_cursor = key

    def present(self, selection: Selection) -> None:
        """Bring the pane up to date. A hidden one reads nothing."""
        self.selection = selection
        content_key = self.content_key(selection)
        asked = (selection.snapshot, (content_key, self.settings(selection)))
        if not self.display:
            if content_key != self._content_key and self._asked:
                self.workers.cancel_group(self, "build")
                self._asked = self._content_key = None
                self.show_message("")
        elif asked != self._asked or self._next_cursor is not None:
            self._asked = asked
            if content_key != self._content_key and (draft := self.draft(selection)):
                self._content_key = content_key
                draft.resize(self.text_width)
                self.show(draft, draft.index(self._next_cursor))
                self.rows_changed()
            restart(self, "build", partial(self._load, selection, self._next_cursor))
            self._next_cursor = None

    async def _load(self, selection: Selection, cursor_key: Hashable) -> None:
        content_key = self.content_key(selection)
        keep_line = cursor_key is None and content_key == self._content_key
        if content_key != self._content_key:
            before, self._moved_at = self._moved_at, time.monotonic()
            is_key_held = self._moved_at - before < _HELD_KEY_SECONDS
            if is_key_held and self.listing.count:
                self.show_message("")
            await asyncio.sleep(_HELD_KEY_SECONDS if is_key_held else _CURSOR_SECONDS)
        # Not a Textual timer, whose callback is queued, and so could still come after the rows.
        waiting = asyncio.get_running_loop().call_later(_STALE_ROWS_SECONDS, self.show_message, "Reading…")
        if content_key == self._content_key:
            waiting.cancel()
        row = self.current
        key = row.key if keep_line and row else cursor_key
        work = partial(self._prepare, selection, key, self.text_width, self.page_height)
        try:
            listing, cursor = await selection.snapshot.read(work)
            # The user may have moved on while a live run was being read again.
            while keep_line and (row := self.current) and row.key != key:
                key = row.key
                cursor = await selection.snapshot.read(partial(_locate, listing, key, self.page_height))
        except AgentscopeError as error:
            self.show_message(str(error))
            return
        finally:
            waiting.cancel()
        self._content_key = content_key
        self.show(listing, cursor, keep_line=keep_line and self.listing.count > 0)
        self.rows_changed()

    def _prepare(
        self, selection: Selection, key: Hashable, width: int, height: int, db: Database
    ) -> tuple[Listing, int]:
        selection.run_index.cited()
        listing = self.build(db, selection)
        listing.resize(width)
        return listing, _locate(listing, key, height, db)


class EvidencePane(Pane):
    """A pane that shows what the kernel recorded: processes, files, network or events."""

    uses_process_filter = True
    """Whether the selection's process filter applies to this pane."""

    def content_key(self, selection: Selection) -> Hashable:
        return selection.subject

    def settings(self, selection: Selection) -> Hashable:
        return selection.process_filter, selection.filter, selection.unfolded, selection.workspace_only

    def tab_count(self, db: Database, selection: Selection) -> int | None:
        """The count for the pane's tab, which is shown even while the pane is hidden."""
        return None

    def as_sql(self, selection: Selection) -> str:
        """A query on the public views for what the pane shows."""
        raise NotImplementedError

    def present(self, selection: Selection) -> None:
        super().present(selection)
        chips: list[Line] = [filter_chip(selection.filter)]
        if selection.process_filter and self.uses_process_filter:
            chips.append([StyledText(f" pid {selection.process_filter.pid} and below ", "chip")])
        if step_ids := selection.cited_steps:
            which = ", ".join(map(str, step_ids[:4])) + "…" * (len(step_ids) > 4)
            chips.append([StyledText(f"from step{'s' * (len(step_ids) > 1)} {which}", "accent")])
        self.set_chips(chips)


class ListPane(Pane, Generic[Item]):
    """A list on the left.

    Moving in it changes the selection. Its items are in memory, so it needs no query.
    """

    def __init__(self) -> None:
        super().__init__()
        self.filter = Filter()
        self.items: Sequence[Item] = ()
        self._drawn: Hashable = None
        self._followed: object = None

    def collect(self, selection: Selection) -> Sequence[Item]:
        """The items that pass the filter."""
        raise NotImplementedError

    def columns(self, selection: Selection) -> Sequence[Column]:
        raise NotImplementedError

    def draw(self, item: Item, selection: Selection) -> Row:
        raise NotImplementedError

    def is_selected(self, item: Item, selection: Selection) -> bool:
        raise NotImplementedError

    def select(self, item: Item, selection: Selection) -> Selection:
        raise NotImplementedError

    def empty_message(self, selection: Selection) -> str:
        """The message to show when there are no items, even unfiltered."""
        return ""

    def as_sql(self, selection: Selection) -> str:
        raise NotImplementedError

    def under_cursor(self, selection: Selection) -> Selection:
        return self.select(self.items[self.cursor], selection) if self.items else selection

    def present(self, selection: Selection) -> None:
        self.selection = selection
        drawn = (selection.snapshot, self.filter, self.settings(selection))
        if drawn != self._drawn:
            keep_line, self._drawn = self._drawn is not None, drawn
            self.items = self.collect(selection)
            listing = _Items(self, selection)
            listing.empty = (
                "Nothing matches the filter." if self.filter.terms else self.empty_message(selection)
            )
            self.show(listing, self._position(selection), keep_line=keep_line)
            self.set_chips([filter_chip(self.filter)])
            self._followed = None
        elif (
            self.display
            and (chosen := (selection.entry, selection.finding, selection.claim)) != self._followed
        ):
            # Follow only a changed selection: quick keys may have moved the cursor further already.
            self._followed = chosen
            self.move_to(self._position(selection), by_user=False)

    def _position(self, selection: Selection) -> int:
        if self.cursor < len(self.items) and self.is_selected(self.items[self.cursor], selection):
            return self.cursor
        found = (index for index, item in enumerate(self.items) if self.is_selected(item, selection))
        return next(found, self.cursor)


class _Items(Listing, Generic[Item]):
    def __init__(self, pane: ListPane[Item], selection: Selection) -> None:
        self._draw, self._items, self._selection = pane.draw, pane.items, selection
        self.columns, self.count = pane.columns(selection), len(pane.items)

    def row(self, index: int) -> Row:
        return self._draw(self._items[index], self._selection)


def no_evidence_message(what: str, selection: Selection) -> str:
    """The message that says why an evidence pane has no rows."""
    step = selection.entry.step
    if selection.filter.terms:
        return f"No {what} match the filter. F suspends it."
    if step and step.history:
        return "This step is from before the recording."
    if selection.is_plain_message:
        return "Nothing runs in a message. The tool calls have the evidence."
    return f"No {what} here."


def folding_note(folded: int, selection: Selection) -> Line:
    if folded:
        return [StyledText(f"{folded:,} routine folded", "dim")]
    return [StyledText("routine shown", "dim")] if selection.unfolded else []


def _locate(listing: Listing, key: Hashable, height: int, db: Database) -> int:
    """Return the index of the row with `key`, after fetching the rows that will be visible around it."""
    if not isinstance(listing, PagedListing):
        found = None if key is None else listing.index(key)
        return listing.start if found is None else found
    found = None if key is None else listing.find(db, key)
    cursor = listing.start if found is None else found
    listing.load(db, cursor - height, cursor + height)
    return cursor
