"""Which of many things were going on at a moment."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Generic, TypeVar

Thing = TypeVar("Thing")


class Intervals(Generic[Thing]):
    """Each thing comes with its start and its end, and both count as part of it."""

    def __init__(self, things: Iterable[tuple[datetime, datetime, Thing]]) -> None:
        ordered = sorted(things, key=lambda item: item[0])
        self._starts = [start for start, _, _ in ordered]
        self._ends = [end for _, end, _ in ordered]
        self._things = [thing for _, _, thing in ordered]
        self._outlasted_by: list[int] = []
        """For each, the position of the nearest earlier one that ends later, or -1."""
        for position, end in enumerate(self._ends):
            earlier = position - 1
            while earlier >= 0 and self._ends[earlier] <= end:
                earlier = self._outlasted_by[earlier]
            self._outlasted_by.append(earlier)

    def at(self, moment: datetime) -> Iterator[Thing]:
        """The latest to start comes first."""
        position = bisect_right(self._starts, moment) - 1
        while position >= 0:
            if self._ends[position] < moment:
                position = self._outlasted_by[position]
            else:
                yield self._things[position]
                position -= 1

    def starting(self, first: datetime, last: datetime) -> list[Thing]:
        return self._things[bisect_left(self._starts, first) : bisect_right(self._starts, last)]
