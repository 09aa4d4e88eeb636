"""Following data from process to process: by ancestry, through pipes and through files."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import Literal

from agentscope.analysis.facts.acts import (
    EventRef,
    grouped,
    has_transcript,
    id_list,
    is_resident,
    name_of,
    program_of,
    select,
    side_of,
    step_of,
)
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.variables import steps_drawn_on
from agentscope.model.conclusions import Hop

_MAX_ROUNDS = 8
_MAX_NAMES = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Transfer(EventRef):
    role: Literal["read", "write", "reset", "move"]
    carrier: str
    is_pipe: bool
    destination: str | None
    until: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival(EventRef):
    """From `ts` on, the process may hold the data."""

    way: Literal["source", "child", "pipe", "file", "model"] = "source"
    carrier: str | None = None
    previous: "Arrival | None" = None

    def trail(self) -> list["Arrival"]:
        """From the source to here."""
        trail = [self]
        while trail[-1].previous:
            trail.append(trail[-1].previous)
        return trail[::-1]


def source_at(act: EventRef) -> Arrival:
    return Arrival(event_id=act.event_id, ts=act.ts, process_id=act.process_id, step_id=act.step_id)


def follow(case: RunFacts, sources: Iterable[Arrival], admits: Callable[[Arrival], bool]) -> list[Arrival]:
    """The sources and every process that they fed, earliest first. `admits` can refuse a hand-over."""
    reached = sources = list(sources)
    writers: set[int] = set()
    # Most data goes two or three hops, so only the output of those that it has reached is fetched.
    rounds = count(1)
    while fresh := [arrival.process_id for arrival in reached if arrival.process_id not in writers]:
        roots = [case.tree[number] for number in fresh] if next(rounds) < _MAX_ROUNDS else case.tree.roots()
        writers.update(fresh, (process.process_id for root in roots for process in case.tree.subtree(root)))
        plumbing = _Plumbing(case, min(source.ts for source in sources), writers)
        reached = _spread(case, sources, plumbing, admits)
    return reached


def _spread(
    case: RunFacts, sources: list[Arrival], plumbing: "_Plumbing", admits: Callable[[Arrival], bool]
) -> list[Arrival]:
    order = count()
    pending = sorted((source.ts, next(order), source) for source in sources)
    reached: dict[tuple[int, int | None], Arrival] = {}
    while pending:
        arrival = heapq.heappop(pending)[2]
        if reached.setdefault((arrival.process_id, arrival.step_id), arrival) is arrival:
            for onward in plumbing.onward(arrival):
                if _can_hold(case, onward) and admits(onward):
                    heapq.heappush(pending, (onward.ts, next(order), onward))
    return list(reached.values())


def bears_on(case: RunFacts, arrival: Arrival, act: EventRef) -> bool:
    """The agent and its servers work for one step after another, and do not mix their data.

    Code does, and so does a shell through its variables.
    """
    if not is_resident(case, arrival.process_id) or act.step_id == arrival.step_id:
        return True
    if program_of(case, arrival.process_id).language == "shell":
        return arrival.step_id in case.fact(steps_drawn_on).get(act.step_id or 0, ())
    return all(step and step.action == "code" for step in (step_of(case, arrival), step_of(case, act)))


def hops_of(case: RunFacts, arrival: Arrival) -> list[Hop]:
    """How the data got here from its source."""
    hops = []
    for here in arrival.trail()[1:]:
        assert here.previous
        giver, taker = name_of(case, here.previous.process_id), name_of(case, here.process_id)
        if here.way == "file":
            path = case.fact(RunPaths).short(here.carrier or "")
            text = f"{taker} read what {giver} had written, from {path}"
        elif here.way == "pipe":
            text = f"{giver} passed data to {taker} through a pipe"
        elif here.way == "model":
            text = f"step {here.step_id} repeats a value from the result of step {here.previous.step_id}"
        else:
            text = f"{giver} then started {taker}"
        hops.append(Hop(text=text, step_id=here.step_id, process_id=here.process_id, event_id=here.event_id))
    return hops


def _can_hold(case: RunFacts, arrival: Arrival) -> bool:
    """Every tool's output reaches the agent. Were that followed, all that came after would be suspect."""
    side = side_of(case, arrival.process_id)
    if side == "agent":
        return not has_transcript(case) and arrival.way == "child"
    return side == "unattributed" or arrival.step_id is not None


class _Plumbing:
    def __init__(self, case: RunFacts, since: datetime, writers: set[int]) -> None:
        self._case = case
        transfers = select(case, Transfer, "transfers", since=since, writers=id_list(writers))
        roles = grouped(transfers, lambda transfer: transfer.role)
        # A copy made by sharing blocks creates a file and writes nothing.
        self._outputs = grouped(roles.get("write", []) + roles.get("reset", []), lambda put: put.process_id)
        self._reads, self._resets, self._moves = (
            grouped(roles.get(role, []), lambda transfer: transfer.carrier)
            for role in ("read", "reset", "move")
        )
        self._followed_from: dict[tuple[str, datetime | None], datetime] = {}

    def onward(self, arrival: Arrival) -> Iterator[Arrival]:
        fed = [
            reader
            for put in self._outputs.get(arrival.process_id, [])
            if put.until >= arrival.ts and bears_on(self._case, arrival, put)
            for reader in self._readers(arrival, put)
        ]
        yield from fed
        piped = {reader.process_id: reader for reader in fed if reader.way == "pipe"}
        for child in self._case.tree.children(self._case.tree[arrival.process_id]):
            start = Arrival(
                event_id=child.start_event_id or arrival.event_id,
                ts=child.started_at,
                process_id=child.process_id,
                step_id=child.step_id,
                way="child",
                previous=arrival,
            )
            if child.started_at >= arrival.ts and bears_on(self._case, arrival, start):
                # Of the two ways, the pipe tells more.
                yield replace(piped[child.process_id], ts=start.ts) if child.process_id in piped else start

    def _readers(self, arrival: Arrival, put: Transfer) -> Iterator[Arrival]:
        # A pipe's reader can return before its writer does.
        filled = arrival.ts if put.is_pipe else max(arrival.ts, put.ts)
        for carrier, since in self._names(put.carrier, filled):
            resets = (reset.ts for reset in self._resets.get(carrier, []) if reset.ts > max(since, put.until))
            emptied = min(resets, default=None)
            if self._followed_from.get((carrier, emptied), datetime.max) <= since:
                continue
            self._followed_from[carrier, emptied] = since
            for read in self._reads.get(carrier, []):
                if read.until >= since and (emptied is None or read.ts < emptied):
                    yield Arrival(
                        event_id=read.event_id,
                        ts=max(since, read.ts),
                        process_id=read.process_id,
                        step_id=read.step_id or (put.step_id if self._is_substitution(read) else None),
                        way="pipe" if put.is_pipe else "file",
                        carrier=carrier,
                        previous=arrival,
                    )

    def _is_substitution(self, read: Transfer) -> bool:
        """A shell that is kept between steps collects `$(...)` for the step whose program filled the pipe."""
        is_shell = program_of(self._case, read.process_id).language == "shell"
        return read.is_pipe and is_shell and side_of(self._case, read.process_id) == "server"

    def _names(self, path: str, since: datetime) -> Iterator[tuple[str, datetime]]:
        """The path, and those that it or a folder above it was later moved or linked to."""
        pending, seen = [(path, since)], {path}
        while pending:
            yield (named := pending.pop())
            path, since = named
            folder = path
            while folder:
                for move in self._moves.get(folder, []):
                    moved = (move.destination or "") + path[len(folder) :]
                    if move.until >= since and moved not in seen and len(seen) < _MAX_NAMES:
                        seen.add(moved)
                        pending.append((moved, max(since, move.ts)))
                folder = folder.rpartition("/")[0]
