"""An index of time intervals."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Intervals(Generic[Item]):
    """Finds items by time. Each item has a start and an end, both inclusive."""

    def __init__(self, items: Iterable[tuple[datetime, datetime, Item]]) -> None:
        ordered = sorted(items, key=lambda entry: entry[0])
        self._starts = [start for start, _, _ in ordered]
        self._ends = [end for _, end, _ in ordered]
        self._items = [item for _, _, item in ordered]
        self._outlasted_by: list[int] = []
        """For each, the position of the nearest earlier one that ends later, or -1."""
        for position, end in enumerate(self._ends):
            earlier = position - 1
            while earlier >= 0 and self._ends[earlier] <= end:
                earlier = self._outlasted_by[earlier]
            self._outlasted_by.append(earlier)

    def at(self, moment: datetime) -> Iterator[Item]:
        """Yield the items whose interval contains `moment`, the latest to start first."""
        position = bisect_right(self._starts, moment) - 1
        while position >= 0:
            if self._ends[position] < moment:
                position = self._outlasted_by[position]
            else:
                yield self._items[position]
                position -= 1

    def starting(self, first: datetime, last: datetime) -> list[Item]:
        return self._items[bisect_left(self._starts, first) : bisect_right(self._starts, last)]
