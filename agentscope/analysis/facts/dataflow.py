"""Following data from process to process: to children, through pipes and files, and in shell variables."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import count, pairwise
from typing import Literal

from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.knowledge.utilities import VARIABLE_SETTERS
from agentscope.model.conclusions import Hop
from agentscope.model.run import EventRef, RecordedStep
from agentscope.patterns.shell import simple_commands
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Transfer

_MAX_ROUNDS = 8
_MAX_NAMES_OF_FILE = 100
_EXPANSION = re.compile(r"\$\{?(\w+)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival(EventRef):
    """The event from which on a process may hold the data that is being followed."""

    way: Literal["source", "child", "pipe", "file", "model"] = "source"
    carrier: str | None = None
    """The name of the file or the pipe that the data came through."""
    previous: "Arrival | None" = None

    def trail(self) -> list["Arrival"]:
        """The arrivals from the source to this one."""
        trail = [self]
        while trail[-1].previous:
            trail.append(trail[-1].previous)
        return trail[::-1]


def source_at(event: EventRef) -> Arrival:
    return Arrival(event_id=event.event_id, ts=event.ts, process_id=event.process_id, step_id=event.step_id)


class Dataflow:
    """Finds where data may have gone. Contents are not recorded, so any output may carry any input."""

    def __init__(self, model: RunModel) -> None:
        self._model = model

    def follow(
        self, sources: Iterable[Arrival], admits: Callable[[Arrival], bool], within: set[int] | None = None
    ) -> list[Arrival]:
        """The sources and each process that their data reached, earliest first. `admits` can veto a hop.

        With `within`, data is followed through those processes alone.
        """
        tree = self._model.tree
        reached = sources = list(sources)
        if sources and within is not None:
            transfers = _Transfers(self._model, within, min(source.ts for source in sources))
            return self._search(sources, transfers, lambda hop: hop.process_id in within and admits(hop))
        writers: set[int] = set()
        # Most data goes two or three hops, so each round loads only the output of the processes reached.
        rounds = count(1)
        while fresh := [arrival.process_id for arrival in reached if arrival.process_id not in writers]:
            roots = [tree[process_id] for process_id in fresh] if next(rounds) < _MAX_ROUNDS else tree.roots()
            writers.update(fresh, (process.process_id for root in roots for process in tree.subtree(root)))
            transfers = _Transfers(self._model, writers, min(source.ts for source in sources))
            reached = self._search(sources, transfers, admits)
        return reached

    def upstream(self, process_ids: Iterable[int], takes_input: Callable[[int], bool]) -> set[int]:
        """These processes, and all whose data may reach them. `takes_input` can veto pipes and files."""
        model = self._model
        found: set[int] = set()
        fresh = set(process_ids)
        for _ in range(_MAX_ROUNDS):
            ancestors = (it for number in fresh for it in model.tree.ancestors(model.tree[number]))
            fresh = (fresh | {it.process_id for it in ancestors}) - found
            found |= fresh
            readers = [it for it in fresh if model.attribution_of(it) != "agent" and takes_input(it)]
            if not readers or not (fresh := set(queries.suppliers(model.query, readers)) - found):
                return found
        return {process.process_id for process in model.tree}

    def is_available_to(self, arrival: Arrival, event: EventRef) -> bool:
        """Whether data that reached a process can affect a later event of that process.

        The agent and its servers keep each step's data apart. The exceptions are steps that run code inside
        the agent, and a persistent shell's variables.
        """
        model = self._model
        if not model.belongs_to_agent(arrival.process_id) or event.step_id == arrival.step_id:
            return True
        if model.program_of(arrival.process_id).language == "shell":
            return arrival.step_id in self._variable_sources.get(event.step_id or 0, ())
        return all(step and step.action == "code" for step in (model.step_of(arrival), model.step_of(event)))

    def hops_of(self, arrival: Arrival) -> list[Hop]:
        """A sentence for each hop from the data's source to this arrival."""
        return [
            Hop(
                text=self._describe(previous, it),
                step_id=it.step_id,
                process_id=it.process_id,
                event_id=it.event_id,
            )
            for previous, it in pairwise(arrival.trail())
        ]

    def _describe(self, previous: Arrival, arrival: Arrival) -> str:
        sender, receiver = self._model.name_of(previous.process_id), self._model.name_of(arrival.process_id)
        if arrival.way == "file":
            path = self._model.paths.short(arrival.carrier or "")
            return f"{receiver} read what {sender} had written, from {path}"
        if arrival.way == "pipe":
            return f"{sender} passed data to {receiver} through a pipe"
        if arrival.way == "model":
            return f"step {arrival.step_id} repeats a value from the result of step {previous.step_id}"
        return f"{sender} then started {receiver}"

    def _search(
        self, sources: list[Arrival], transfers: "_Transfers", admits: Callable[[Arrival], bool]
    ) -> list[Arrival]:
        """The earliest arrival at each process in each step, found in order of time."""
        order = count()
        pending = sorted((source.ts, next(order), source) for source in sources)
        reached: dict[tuple[int, int | None], Arrival] = {}
        while pending:
            arrival = heapq.heappop(pending)[2]
            if reached.setdefault((arrival.process_id, arrival.step_id), arrival) is arrival:
                for onward in self._next_hops(arrival, transfers):
                    if self._is_followed(onward) and admits(onward):
                        heapq.heappush(pending, (onward.ts, next(order), onward))
        return list(reached.values())

    def _next_hops(self, arrival: Arrival, transfers: "_Transfers") -> Iterator[Arrival]:
        """The readers of what the process wrote after the arrival, and the children that it then started."""
        readers = [
            reader
            for output in transfers.outputs.get(arrival.process_id, [])
            if output.until >= arrival.ts and self.is_available_to(arrival, output)
            for reader in transfers.readers(arrival, output)
        ]
        yield from readers
        piped = {reader.process_id: reader for reader in readers if reader.way == "pipe"}
        for child in self._model.tree.children(self._model.tree[arrival.process_id]):
            start = Arrival(
                event_id=child.start_event_id or arrival.event_id,
                ts=child.started_at,
                process_id=child.process_id,
                step_id=child.step_id,
                way="child",
                previous=arrival,
            )
            if child.started_at >= arrival.ts and self.is_available_to(arrival, start):
                # For a child that also read a pipe from its parent, the pipe is the better explanation.
                yield replace(piped[child.process_id], ts=start.ts) if child.process_id in piped else start

    def _is_followed(self, arrival: Arrival) -> bool:
        """Data is not followed into the agent: all tool output goes there, so it would taint everything."""
        attribution = self._model.attribution_of(arrival.process_id)
        if attribution == "agent":
            return not self._model.has_transcript and arrival.way == "child"
        return attribution == "unattributed" or arrival.step_id is not None

    @cached_property
    def _variable_sources(self) -> dict[int, set[int]]:
        return _steps_expanded(self._model.steps.values())


class _Transfers:
    """An index of what some processes wrote to files and pipes, and of who read it."""

    def __init__(self, model: RunModel, writers: set[int], since: datetime) -> None:
        self._model = model
        roles = grouped(queries.transfers(model.query, writers, since), lambda transfer: transfer.role)
        # Creating a file counts as output, because a copy that shares blocks writes nothing.
        self.outputs = grouped(roles.get("write", []) + roles.get("reset", []), lambda it: it.process_id)
        self._reads, self._resets, self._moves = (
            grouped(roles.get(role, []), lambda transfer: transfer.carrier)
            for role in ("read", "reset", "move")
        )
        self._followed_from: dict[tuple[str, datetime | None], datetime] = {}

    def readers(self, arrival: Arrival, output: Transfer) -> Iterator[Arrival]:
        """The processes that read `output` before it was truncated, unless an earlier call gave them."""
        # A pipe's reader can return before its writer does.
        filled = arrival.ts if output.is_pipe else max(arrival.ts, output.ts)
        for carrier, since in self._later_names(output.carrier, filled):
            resets = (it.ts for it in self._resets.get(carrier, []) if it.ts > max(since, output.until))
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
                        step_id=read.step_id or (output.step_id if self._is_substitution(read) else None),
                        way="pipe" if output.is_pipe else "file",
                        carrier=carrier,
                        previous=arrival,
                    )

    def _is_substitution(self, read: Transfer) -> bool:
        """Whether a persistent shell read the output of `$(...)`, which it does for the writer's step."""
        is_shell = self._model.program_of(read.process_id).language == "shell"
        return read.is_pipe and is_shell and self._model.attribution_of(read.process_id) == "server"

    def _later_names(self, path: str, since: datetime) -> Iterator[tuple[str, datetime]]:
        """The path and those that it, or a folder above it, was moved or linked to, each with the time."""
        pending, seen = [(path, since)], {path}
        while pending:
            path, since = pending.pop()
            yield path, since
            folder = path
            while folder:
                for move in self._moves.get(folder, []):
                    moved = (move.destination or "") + path[len(folder) :]
                    if move.until >= since and moved not in seen and len(seen) < _MAX_NAMES_OF_FILE:
                        seen.add(moved)
                        pending.append((moved, max(since, move.ts)))
                folder = folder.rpartition("/")[0]


def _steps_expanded(steps: Iterable[RecordedStep]) -> dict[int, set[int]]:
    """For each step, the earlier steps whose `$(...)` output it expands from a shell variable.

    Where a step captured into several variables, nothing tells which holds what, so all must be expanded.
    """
    captured: dict[int, set[str]] = {}
    # For each variable, the captures in its value: the step, and the variable that first took the output.
    holds: dict[str, set[tuple[int, str]]] = {}
    sources: dict[int, set[int]] = {}

    def expanded(text: str) -> set[tuple[int, str]]:
        return {capture for name in _EXPANSION.findall(text) for capture in holds.get(name, ())}

    for step in steps:
        if not step.command or step.status == "refused":
            continue
        values = _assignments(step.command)
        for name, value in values.items():
            holds[name] = expanded(value)
        used = expanded(step.command)
        sources[step.step_id] = {
            source for source, _ in used if all((source, name) in used for name in captured[source])
        }
        captured[step.step_id] = {name for name, value in values.items() if "$(" in value or "`" in value}
        for name in captured[step.step_id]:
            holds[name].add((step.step_id, name))
    return sources


def _assignments(script: str) -> dict[str, str]:
    """The variables that the script sets in the shell itself. `A=1 program` sets none."""
    values: dict[str, str] = {}
    for command in simple_commands(script):
        if not command.words:
            values.update(command.assignments)
        elif command.program in VARIABLE_SETTERS:
            values.update(word.partition("=")[::2] for word in command.argv[1:])
    return values
