"""Where steps lie on the kernel's clock, whatever the transcript's clock says and if it has none."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from agentscope.analysis.attribution.state import Link, LinkState, is_call
from agentscope.analysis.intervals import Intervals
from agentscope.model.run import RecordedStep

_NO_TIME = timedelta()
_LOG_DELAY = timedelta(milliseconds=150)
_SECOND = timedelta(seconds=1)
_MOST_OVERLAPPING = 64
# Weaker links were themselves made by the clock.
_TRUSTED = 0.7

Stamps = tuple[datetime | None, datetime | None]


class Window(NamedTuple):
    """When a step may have been at work."""

    start: datetime
    end: datetime
    timed: bool = True
    """From its own stamps, and not only from its neighbours."""
    slack: timedelta = _NO_TIME

    def distance(self, moment: datetime) -> timedelta:
        return max(self.start - moment, moment - self.end, _NO_TIME)

    def holds(self, moment: datetime) -> bool:
        return self.distance(moment) <= self.slack


class Schedule:
    """Which of some steps were at work at a given moment."""

    def __init__(self, steps: Iterable[RecordedStep], windows: dict[int, Window]) -> None:
        self._windows = windows
        placed = ((windows[step.step_id], step) for step in steps)
        self._steps = Intervals((one.start - one.slack, one.end + one.slack, step) for one, step in placed)

    def at(self, moment: datetime) -> list[RecordedStep]:
        """The likeliest first: those that need no slack, then the latest to begin."""
        found = islice(self._steps.at(moment), _MOST_OVERLAPPING)
        return sorted(found, key=lambda step: self._windows[step.step_id].distance(moment))


def windows(ledger: LinkState) -> dict[int, Window]:
    """Each step's own stamps, corrected; where it has none, the room between its neighbours."""
    stamps = _corrected_stamps(ledger)
    found: dict[int, Window] = {}
    for steps in _conversations(ledger):
        earliest, latest = _room(ledger, steps[0], found)
        starts = []
        for step in steps:
            start, end = stamps[step.step_id]
            starts.append(start or min(earliest, end or earliest))
            if link := ledger.links.get(step.step_id):
                # Just after its start, since the next call may have run beside it.
                earliest = max(earliest, link.start + timedelta.resolution)
            earliest = max(earliest, (end if start is None else start) or earliest)
        for step, earliest in zip(reversed(steps), reversed(starts), strict=True):
            start, end = stamps[step.step_id]
            timed = bool(start or end)
            found[step.step_id] = Window(earliest, max(end or latest, earliest), timed, _slack(step, timed))
            link = ledger.links.get(step.step_id)
            latest = min(latest, start or end or latest, link.start if link else latest)
    return found


def placements(ledger: LinkState) -> dict[int, tuple[datetime, datetime]]:
    """The final word on when each step was active. A message is a moment between its neighbouring calls."""
    room = windows(ledger)
    placed: dict[int, tuple[datetime, datetime]] = {}
    # Sub-agents come later in the list, and their calls must be placed before the call that started them.
    for steps in reversed(_conversations(ledger)):
        for step in steps:
            if is_call(step):
                own = _place_call(step, room[step.step_id], ledger.links.get(step.step_id))
                placed[step.step_id] = _cover(own, placed.get(step.step_id))
        reported = ledger.run.started_at
        for step in steps:
            window = room[step.step_id]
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
    return {step_id: span for step_id, span in placed.items() if step_id in room}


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
    span: tuple[datetime, datetime], other: tuple[datetime, datetime] | None
) -> tuple[datetime, datetime]:
    return (min(span[0], other[0]), max(span[1], other[1])) if other else span


def _conversations(ledger: LinkState) -> list[list[RecordedStep]]:
    """Runs of steps that follow one another. Each sub-agent is one, and comes after its parent's."""
    grouped: dict[tuple[str, int | None, bool], list[RecordedStep]] = defaultdict(list)
    for step in ledger.steps:
        grouped[step.conversation_id, step.parent_step_id, step.kind == "mark"].append(step)
    return list(grouped.values())


def _room(ledger: LinkState, first: RecordedStep, found: dict[int, Window]) -> tuple[datetime, datetime]:
    parent = found.get(first.parent_step_id) if first.parent_step_id else None
    return (parent.start, parent.end) if parent else (ledger.run.started_at, ledger.run.ended_at)


def _slack(step: RecordedStep, timed: bool) -> timedelta:
    if not timed or step.source == "model":
        return _NO_TIME
    whole_seconds = not any(stamp.microsecond for stamp in (step.started_at, step.ended_at) if stamp)
    return _SECOND if whole_seconds else _LOG_DELAY


def _corrected_stamps(ledger: LinkState) -> dict[int, Stamps]:
    by_clock: dict[tuple[str, str | None], list[RecordedStep]] = defaultdict(list)
    for step in ledger.steps:
        # Files that the user supplies can each come from another machine.
        by_clock[step.source, step.origin if step.source == "file" else None].append(step)
    stamps: dict[int, Stamps] = {}
    for (source, _), steps in by_clock.items():
        offset = _NO_TIME if source in ("model", "mark") else _clock_offset(ledger, steps)
        for step in steps:
            start, end = step.started_at, step.ended_at
            if offset is None:
                stamps[step.step_id] = (None, None)
            else:
                stamps[step.step_id] = (_shifted(ledger, start, offset), _shifted(ledger, end, offset))
    return stamps


def _shifted(ledger: LinkState, stamp: datetime | None, offset: timedelta) -> datetime | None:
    if stamp is None:
        return None
    run = ledger.run
    return run.started_at + min(max(stamp - run.started_at + offset, _NO_TIME), run.ended_at - run.started_at)


def _clock_offset(ledger: LinkState, steps: list[RecordedStep]) -> timedelta | None:
    """What to add to these steps' stamps; None if they are wrong and nothing tells by how much."""
    errors = []
    for step in steps:
        link = ledger.links.get(step.step_id)
        start, end = step.started_at, step.ended_at
        if link is None or link.method == "time" or link.confidence < _TRUSTED:
            continue
        if start and start - link.start <= _LOG_DELAY and link.start - (end or link.start) <= _LOG_DELAY:
            errors.append(_NO_TIME if end or link.start - start < 600 * _SECOND else link.start - start)
        elif end and step.status != "running":
            # Ends agree better than starts, which come before any wait for the user's permission.
            errors.append(link.end - end)
        elif start:
            errors.append(link.start - start)
    if errors:
        # Within a second it is the agent's habit of stamping early or late, and no fault of its clock.
        return offset if abs(offset := median_low(errors)) > _SECOND else _NO_TIME
    stamps = [stamp for step in steps if (stamp := step.started_at or step.ended_at)]
    run = ledger.run
    return _NO_TIME if stamps and run.started_at - _SECOND <= median_low(stamps) <= run.ended_at else None
