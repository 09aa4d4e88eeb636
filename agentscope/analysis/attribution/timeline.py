"""Placing steps on the kernel's clock, even with wrong or missing timestamps, and pairing them by time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import islice
from statistics import median_low
from typing import NamedTuple, TypeVar

from agentscope.analysis.attribution.state import Link, LinkState, is_call
from agentscope.analysis.intervals import Intervals
from agentscope.model.run import RecordedStep

_NO_TIME = timedelta()
_LOG_DELAY = timedelta(milliseconds=150)
_SECOND = timedelta(seconds=1)
_MOST_OVERLAPPING = 64
# Weaker links were made by time, so they cannot be used to correct a clock.
_LEAST_TRUSTED_CONFIDENCE = 0.7
Stamps = tuple[datetime | None, datetime | None]
Wanted = TypeVar("Wanted")
Seen = TypeVar("Seen")
_NEIGHBOURS = 8


class Window(NamedTuple):
    """The time in which a step may have been running."""

    start: datetime
    end: datetime
    timed: bool = True
    """Whether it comes from the step's own timestamps, and not only from its neighbours."""
    slack: timedelta = _NO_TIME

    def distance(self, moment: datetime) -> timedelta:
        return max(self.start - moment, moment - self.end, _NO_TIME)

    def holds(self, moment: datetime) -> bool:
        return self.distance(moment) <= self.slack


class Schedule:
    """Finds which of some steps were running at a given moment."""

    def __init__(self, steps: Iterable[RecordedStep], step_windows: dict[int, Window]) -> None:
        self._windows = step_windows
        placed = ((step_windows[step.step_id], step) for step in steps)
        self._steps = Intervals((one.start - one.slack, one.end + one.slack, step) for one, step in placed)

    def at(self, moment: datetime) -> list[RecordedStep]:
        """Return the likeliest step first: those that need no slack, then the latest to begin."""
        found = islice(self._steps.at(moment), _MOST_OVERLAPPING)
        return sorted(found, key=lambda step: self._windows[step.step_id].distance(moment))


def step_windows(state: LinkState) -> dict[int, Window]:
    """Return each step's corrected timestamps, or else the time between its neighbours, by step id."""
    stamps = _corrected_stamps(state)
    found: dict[int, Window] = {}
    for steps in _conversations(state):
        earliest, latest = _bounds(state, steps[0], found)
        starts = []
        for step in steps:
            start, end = stamps[step.step_id]
            starts.append(start or min(earliest, end or earliest))
            if link := state.links.get(step.step_id):
                # Just after its start, since the next call may have run beside it.
                earliest = max(earliest, link.start + timedelta.resolution)
            earliest = max(earliest, (end if start is None else start) or earliest)
        for step, earliest in zip(reversed(steps), reversed(starts), strict=True):
            start, end = stamps[step.step_id]
            timed = bool(start or end)
            found[step.step_id] = Window(earliest, max(end or latest, earliest), timed, _slack(step, timed))
            link = state.links.get(step.step_id)
            latest = min(latest, start or end or latest, link.start if link else latest)
    return found


def active_times(state: LinkState) -> dict[int, tuple[datetime, datetime]]:
    """Return when each step was active, once all links are made. A message gets a single moment."""
    windows = step_windows(state)
    placed: dict[int, tuple[datetime, datetime]] = {}
    # Sub-agents come later in the list, and their calls must be placed before the call that started them.
    for steps in reversed(_conversations(state)):
        for step in steps:
            if is_call(step):
                own = _place_call(step, windows[step.step_id], state.links.get(step.step_id))
                placed[step.step_id] = _cover(own, placed.get(step.step_id))
        reported = state.run.started_at
        for step in steps:
            window = windows[step.step_id]
            if is_call(step):
                reported = max(reported, placed[step.step_id][1])
                continue
            # With no stamp, a claim is put as late as it can be, so that nothing it refers to comes after it.
            moment = window.start if window.timed or step.kind == "user" else window.end
            if step.kind != "mark":
                moment = max(moment, reported)
            placed[step.step_id] = (moment, moment)
        for step in steps:
            if step.parent_step_id is not None:
                placed[step.parent_step_id] = _cover(placed[step.step_id], placed.get(step.parent_step_id))
    return {step_id: times for step_id, times in placed.items() if step_id in windows}


def pair(
    wanted: Sequence[tuple[Window, Wanted]],
    seen: Sequence[tuple[datetime, Seen]],
    penalty: Callable[[Wanted, Seen], float] = lambda wanted, seen: 0,
) -> list[tuple[Wanted, Seen]]:
    """Pair steps with look-alike things, such as runs of one command, by time and order.

    There are as many pairs as the shorter side has items. `penalty` adds to a pair's distance, in seconds.
    """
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


def _place_call(step: RecordedStep, window: Window, link: Link | None) -> tuple[datetime, datetime]:
    if link is None:
        return window.start, window.start if step.status == "refused" else window.end
    # What a call leaves in the background goes on after the call has reported back.
    if window.timed and link.end > window.end + _SECOND:
        return link.start, max(window.end, link.start)
    if step.status == "running":
        return link.start, max(min(window.end, link.end), link.start) if window.timed else link.start
    return link.start, link.end


def _cover(
    times: tuple[datetime, datetime], other: tuple[datetime, datetime] | None
) -> tuple[datetime, datetime]:
    """Return the shortest time range that covers both."""
    return (min(times[0], other[0]), max(times[1], other[1])) if other else times


def _conversations(state: LinkState) -> list[list[RecordedStep]]:
    """Group the steps that follow one another. Each sub-agent is a group, after its parent's."""
    grouped: dict[tuple[str, int | None, bool], list[RecordedStep]] = defaultdict(list)
    for step in state.steps:
        grouped[step.conversation_id, step.parent_step_id, step.kind == "mark"].append(step)
    return list(grouped.values())


def _bounds(state: LinkState, first: RecordedStep, found: dict[int, Window]) -> tuple[datetime, datetime]:
    """Return the time range of a conversation: that of the call that started it, or of the run."""
    parent = found.get(first.parent_step_id) if first.parent_step_id else None
    return (parent.start, parent.end) if parent else (state.run.started_at, state.run.ended_at)


def _slack(step: RecordedStep, timed: bool) -> timedelta:
    if not timed or step.source == "model":
        return _NO_TIME
    whole_seconds = not any(stamp.microsecond for stamp in (step.started_at, step.ended_at) if stamp)
    return _SECOND if whole_seconds else _LOG_DELAY


def _corrected_stamps(state: LinkState) -> dict[int, Stamps]:
    by_clock: dict[tuple[str, str | None], list[RecordedStep]] = defaultdict(list)
    for step in state.steps:
        # Files that the user supplies can each come from another machine.
        by_clock[step.source, step.origin if step.source == "file" else None].append(step)
    stamps: dict[int, Stamps] = {}
    for (source, _), steps in by_clock.items():
        offset = _NO_TIME if source in ("model", "mark") else _clock_offset(state, steps)
        for step in steps:
            start, end = step.started_at, step.ended_at
            if offset is None:
                stamps[step.step_id] = (None, None)
            else:
                stamps[step.step_id] = (_shifted(state, start, offset), _shifted(state, end, offset))
    return stamps


def _shifted(state: LinkState, stamp: datetime | None, offset: timedelta) -> datetime | None:
    """Return `stamp` plus `offset`, clamped to the run."""
    if stamp is None:
        return None
    run = state.run
    return run.started_at + min(max(stamp - run.started_at + offset, _NO_TIME), run.ended_at - run.started_at)


def _clock_offset(state: LinkState, steps: list[RecordedStep]) -> timedelta | None:
    """Return what to add to the steps' timestamps, or None if they are wrong by an unknown amount."""
    errors = []
    for step in steps:
        link = state.links.get(step.step_id)
        start, end = step.started_at, step.ended_at
        if link is None or link.method == "time" or link.confidence < _LEAST_TRUSTED_CONFIDENCE:
            continue
        if start and start - link.start <= _LOG_DELAY and link.start - (end or link.start) <= _LOG_DELAY:
            errors.append(_NO_TIME if end or link.start - start < 600 * _SECOND else link.start - start)
        elif end and step.status != "running":
            # Ends agree better than starts, which come before any wait for the user's permission.
            errors.append(link.end - end)
        elif start:
            errors.append(link.start - start)
    if errors:
        # An offset under a second comes from when the agent writes its log, and not from a wrong clock.
        return offset if abs(offset := median_low(errors)) > _SECOND else _NO_TIME
    stamps = [stamp for step in steps if (stamp := step.started_at or step.ended_at)]
    run = state.run
    return _NO_TIME if stamps and run.started_at - _SECOND <= median_low(stamps) <= run.ended_at else None


def _choose(few: list[datetime], many: list[datetime], cost: Callable[[int, int], float]) -> list[int]:
    """For each of `few`, choose the cheapest free one of `many` near it, and return their positions."""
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
