"""What the three lists on the left have in common: moving through one changes the selection."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

from agentscope.tui.model.scope import Filter
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import filter_chip
from agentscope.tui.panes.pane import Pane
from agentscope.tui.widgets.listing import Column, Listing, Row

Item = TypeVar("Item")


class IndexPane(Pane, Generic[Item]):
    """Its items are in the outline, so it is drawn at once, with no query."""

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

    def excuse(self, selection: Selection) -> str:
        """Why there are no items at all."""
        return ""

    def as_sql(self, selection: Selection) -> str:
        raise NotImplementedError

    def under_cursor(self, selection: Selection) -> Selection:
        return self.select(self.items[self.cursor], selection) if self.items else selection

    def present(self, selection: Selection) -> None:
        self.selection = selection
        drawn = (selection.snapshot, self.filter, self.settings(selection))
        if drawn != self._drawn:
            steady, self._drawn = self._drawn is not None, drawn
            self.items = self.collect(selection)
            listing = _Items(self, selection)
            listing.empty = "Nothing matches the filter." if self.filter.terms else self.excuse(selection)
            self.show(listing, self._position(selection), steady=steady)
            self.set_chips([filter_chip(self.filter)])
            self._followed = None
        elif (
            self.display
            and (chosen := (selection.entry, selection.finding, selection.claim)) != self._followed
        ):
            # Only when the selection moves: keys that came faster may have taken the cursor further already.
            self._followed = chosen
            self.move_to(self._position(selection), by_user=False)

    def _position(self, selection: Selection) -> int:
        if self.cursor < len(self.items) and self.is_selected(self.items[self.cursor], selection):
            return self.cursor
        found = (index for index, item in enumerate(self.items) if self.is_selected(item, selection))
        return next(found, self.cursor)


class _Items(Listing, Generic[Item]):
    def __init__(self, pane: IndexPane[Item], selection: Selection) -> None:
        self._draw, self._items, self._selection = pane.draw, pane.items, selection
        self.columns, self.count = pane.columns(selection), len(pane.items)

    def row(self, index: int) -> Row:
        return self._draw(self._items[index], self._selection)
