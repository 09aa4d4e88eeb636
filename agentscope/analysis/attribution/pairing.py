"""Pairing steps with things that look alike, such as two runs of one command, by time and order."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from agentscope.analysis.attribution.timeline import Window

Wanted = TypeVar("Wanted")
Seen = TypeVar("Seen")

_NEIGHBOURS = 8


def pair(
    wanted: Sequence[tuple[Window, Wanted]],
    seen: Sequence[tuple[datetime, Seen]],
    penalty: Callable[[Wanted, Seen], float] = lambda wanted, seen: 0,
) -> list[tuple[Wanted, Seen]]:
    """As many pairs as the shorter side has items, in order. `penalty` counts as seconds out of place."""
    wanted = sorted(wanted, key=lambda item: item[0].start)
    seen = sorted(seen, key=lambda item: item[0])

    def cost(want: int, saw: int) -> float:
        (window, step), (moment, thing) = wanted[want], seen[saw]
        return window.distance(moment).total_seconds() + penalty(step, thing)

    starts, moments = [window.start for window, _ in wanted], [moment for moment, _ in seen]
    if len(seen) > len(wanted):
        seen = [seen[saw] for saw in _choose(starts, moments, cost)]
    elif len(wanted) > len(seen):
        wanted = [wanted[want] for want in _choose(moments, starts, lambda saw, want: cost(want, saw))]
    return [(step, thing) for (_, step), (_, thing) in zip(wanted, seen, strict=True)]


def _choose(few: list[datetime], many: list[datetime], cost: Callable[[int, int], float]) -> list[int]:
    """For each of `few`, the position of the cheapest free one of `many` that lies near it."""
    free = list(range(len(many)))
    chosen = []
    for position, moment in enumerate(few):
        # From the first of those that tie, since steps with no stamps share one window.
        before = max(bisect_left(free, moment, key=many.__getitem__) - 1, 0)
        tied = bisect_left(free, many[free[before]], key=many.__getitem__)
        near = range(max(before - _NEIGHBOURS, 0), min(before + _NEIGHBOURS + 1, len(free)))
        best = min((tied, *near), key=lambda place: cost(position, free[place]))
        chosen.append(free.pop(best))
    return sorted(chosen)
