"""Rebuilding what a file held a moment ago, from the writes that a backend copied.

Reading a file after hearing of a change is a race, which this settles. It answers only when it is sure.
"""

import math
import os
import stat
import time
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from agentscope.journal.entries import Event, Exited, Gap
from agentscope.journal.layout import LIMITS
from agentscope.record.backend import Change, Copied, Report

FILE_SIZE = LIMITS["file_size"]

# Changes are kept in two generations, of which the older is dropped when the newer reaches either limit.
_GENERATION_NS = 10_000_000_000
_GENERATION_SIZE = 32 << 20
_MAX_SOURCES = 32
# File times come from a clock that moves once a timer tick.
_FILE_CLOCK_LAG_NS = 20_000_000

_HIDING_CHANGES = ("lost_events", "io_uring", "32_bit", "unreadable")
_EVENT_ACTIONS = {"delete": "remove", "symlink": "unknown", "link": "link"}
_CHANGING_KINDS = frozenset((*_EVENT_ACTIONS, "rename", "truncate", "map_write"))
# After one of these, nothing that the path held before matters.
_FRESH_STARTS = ("empty", "remove", "move", "link", "unknown")
_LEAVING_BYTES = ("read", "remove", "move", "link")
_TIME = attrgetter("ts")


@dataclass(slots=True)
class _Generation:
    began: int
    size: int = 0
    undecoded: list[Iterable[Change]] = field(default_factory=list)
    by_path: dict[bytes, list[Change]] = field(default_factory=lambda: defaultdict(list))


@dataclass(slots=True)
class _Span:
    start: float
    end: float = math.inf


class Replay:
    def __init__(self, held: Callable[[bytes, int], bytes | None] = lambda _path, _ts: None) -> None:
        """`held` tells what else is known of a path's bytes at a time. It is asked about a clone's source."""
        self._held = held
        self.linked: set[bytes] = set()
        """The paths that have shared a file with another, which can change with no write to them."""
        self._older, self._newer = _Generation(0), _Generation(0)
        self._rotate_at = time.time_ns() + _GENERATION_NS
        self._losses: list[_Span] = []
        self._mapped: dict[bytes, list[_Span]] = defaultdict(list)
        """When each file could change through a mapping."""
        self._mappings: dict[int, list[_Span]] = defaultdict(list)

    def feed(self, reports: Sequence[Report], settled: int | None = None) -> None:
        """`settled` is the time up to which the caller has dealt with changes, if that can be long ago."""
        now = time.time_ns()
        if (now if settled is None else settled) > self._rotate_at or self._newer.size > _GENERATION_SIZE:
            self._older, self._newer, self._rotate_at = self._newer, _Generation(now), now + _GENERATION_NS
            self._losses = [span for span in self._losses if span.end >= self._older.began]
        events = []
        for report in reports:
            if isinstance(report, Copied):
                self._newer.undecoded.append(report.changes)
                self._newer.size += report.size
                self._losses += [_Span(*report.lost)] if report.lost else []
            elif isinstance(report, Event) and report.kind in _CHANGING_KINDS and not report.error:
                events.append(report)
                self._note_unwatched(report)
            elif isinstance(report, Exited):
                for span in self._mappings.pop(report.process, ()):
                    span.end = report.ts
            elif isinstance(report, Gap) and report.kind in _HIDING_CHANGES:
                self._losses.append(_Span(report.ts or 0, report.ended or math.inf))
        if events:
            self._newer.undecoded.append(change for event in events for change in _changes_in(event))

    def before(
        self,
        path: bytes,
        until: int,
        *,
        changed: int = 0,
        known: tuple[int, bytes] | None = None,
        names: Collection[bytes] = (),
    ) -> bytes | None:
        """Return the bytes at `path` just before the time `until`, or None if they are not certain.

        `changed` is the time of a change that they must include. `known` is a time and what the file held
        then, without which only a file that was written from empty can be rebuilt. A file with hard
        links needs `known`, and all the `names` that it has had since.
        """
        self._decode()
        if path in self.linked:
            if not (known and names) or any(
                self._was_changed(it, known[0], until) for it in {*names} - {path}
            ):
                return None
            return self._replayed(path, until, changed, known, _MAX_SOURCES)
        data = self._replayed(path, until, changed, known, _MAX_SOURCES)
        return self._as_read(path, until, changed) if data is None else data

    def _note_unwatched(self, event: Event) -> None:
        if event.kind == "link":
            self.linked.update(target.name for target in (event.target, event.second) if target)
        elif event.kind == "map_write" and event.target:
            self._mapped[event.target.name].append(span := _Span(event.ts))
            self._mappings[event.process].append(span)

    def _decode(self) -> None:
        for generation in (self._older, self._newer):
            for changes in generation.undecoded:
                for change in changes:
                    insort(generation.by_path[change.path], change, key=_TIME)
            generation.undecoded.clear()

    def _history(self, path: bytes, since: int) -> list[Change]:
        """The changes to `path` from `since` on, including those that move a folder above it."""
        found, place = [], path
        while place:
            below = path[len(place) :]
            for generation in (self._older, self._newer):
                changes = generation.by_path.get(place, [])
                for change in changes[bisect_left(changes, since, key=_TIME) :]:
                    if change.action == "move":
                        found.append(change._replace(data=change.data + below))
                    elif not below or change.action == "remove":
                        found.append(change)
            place = place.rpartition(b"/")[0]
        return sorted(found, key=_TIME)

    def _was_changed(self, path: bytes, start: int, end: int) -> bool:
        changes = (it for it in self._history(path, start + 1) if it.ts < end)
        return not self._is_whole(path, start, end) or any(it.action not in _LEAVING_BYTES for it in changes)

    def _is_whole(self, path: bytes, start: int, end: int) -> bool:
        """Whether every change to `path` between two times is at hand."""
        spans = (*self._losses, *self._mapped.get(path, ()))
        return start >= self._older.began and not any(it.start < end and it.end > start for it in spans)

    def _replayed(
        self, path: bytes, until: int, changed: int, known: tuple[int, bytes] | None, sources: int
    ) -> bytes | None:
        start, base = known or (0, None)
        changes = [it for it in self._history(path, start + 1) if it.ts < until and it.action != "read"]
        if not changes or changes[-1].ts < changed or not sources:
            return None
        fresh = [index for index, change in enumerate(changes) if change.action in _FRESH_STARTS]
        if fresh:
            first, *changes = changes[fresh[-1] :]
            start, base = first.ts, b"" if first.action == "empty" else None
            if first.action == "move":
                base = self._source(first.data, start, sources)
        if base is None or not self._is_whole(path, start, until):
            return None
        data = bytearray(base)
        for change in changes:
            if change.action == "clone":
                source = self._source(change.data, change.ts, sources)
                source = self._unchanged_on_disk(change.data, change.ts) if source is None else source
                source = self._held(change.data, change.ts) if source is None else source
                if source is None:
                    return None
                change = change._replace(data=source, offset=0)
            if not _apply(change, data):
                return None
        return bytes(data)

    def _source(self, path: bytes, until: int, sources: int) -> bytes | None:
        """What a file held when it was moved or cloned."""
        return None if path in self.linked else self._replayed(path, until, 0, None, sources - 1)

    def _as_read(self, path: bytes, until: int, changed: int) -> bytes | None:
        """Join what processes read of the file between its last change before `until` and its next."""
        reads: list[Change] = []
        for change in self._history(path, changed):
            if change.action == "read":
                reads += [change] if change.since < until else []
            elif change.ts >= until:
                break
            else:
                reads.clear()
        data = bytearray()
        for read in reads:
            if read.offset is not None and read.offset <= len(data):
                data[read.offset : read.offset + len(read.data)] = read.data
            if len(data) == read.size:
                whole = self._is_whole(path, min(reads[0].ts, until), max(read.ts, until))
                return bytes(data) if whole else None
        return None

    def _unchanged_on_disk(self, path: bytes, since: int) -> bytes | None:
        if any(change.action != "read" for change in self._history(path, since)):
            return None
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                data = file.read(FILE_SIZE) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
                return data if os.fstat(file.fileno()).st_ctime_ns < since - _FILE_CLOCK_LAG_NS else None
        except OSError:
            return None


def _changes_in(event: Event) -> Iterator[Change]:
    """The changes that need no copied bytes, and so come as ordinary events."""
    if not event.target:
        return
    ts, process, path = event.ts, event.process, event.target.name
    if event.kind == "rename" and event.second:
        yield Change(ts, process, path, "move" if event.detail == "exchange" else "remove", event.second.name)
        yield Change(ts, process, event.second.name, "move", path)
    elif event.kind == "truncate" and event.detail:
        yield Change(ts, process, path, "resize", size=int(event.detail.split()[1]))
    elif action := _EVENT_ACTIONS.get(event.kind):
        yield Change(
            ts, process, event.second.name if event.kind == "link" and event.second else path, action
        )


def _apply(change: Change, data: bytearray) -> bool:
    """Make a change to `data`, and return whether the two agree."""
    offset = len(data) if change.offset is None else change.offset
    if change.action == "resize" and change.size is not None and change.size <= FILE_SIZE:
        data[:] = data[: change.size].ljust(change.size, b"\0")
    # Writers that share a descriptor can report too late a position, which looks like a hole.
    elif offset > len(data):
        return False
    data[offset : offset + len(change.data)] = change.data
    return change.size in (None, len(data))
