"""Containers in attribution: their set-up, and which conversation worked in which place.

A place is a container or, where one program holds several conversations at once, a folder on the host.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

from agentscope.analysis.attribution.state import CONTAINER_SETUP, LinkState
from agentscope.analysis.attribution.timeline import Window, step_windows
from agentscope.knowledge.containers import NAMES_AN_ENGINE
from agentscope.model.run import Process, RecordedStep

_MOST_COMPARED = 128
# A write in a folder tells more than any number of times and exit statuses.
_POINTS_FOR_NAMING = 1 << 20


class _Fit(NamedTuple):
    """How well a conversation's calls match the commands run in one place. Less is better."""

    points: int
    """Negative: one for each call whose command ran there, one for its time, and one for its exit status."""
    delay: float
    """The squared seconds by which those commands began after their calls did, or ended before them."""


class Sandboxes:
    """Each conversation's places, so that a weak link takes nothing from a neighbour's."""

    def __init__(
        self, state: LinkState, steps: Sequence[RecordedStep] = (), processes: Sequence[Process] = ()
    ) -> None:
        """The links so far tell. So do the times of `steps`, which may have started any of `processes`."""
        self._reached = reached = places_reached(state)
        self._own: dict[str, set[str]] = defaultdict(set)
        self._containers: set[str | None] = set()
        """Those to which a harness sends calls. An agent that uses an engine itself has none."""
        if len(set(reached.values())) > 1 and len({step.conversation_id for step in state.calls}) > 1:
            if not any(re.search(NAMES_AN_ENGINE, step.command or "") for step in state.calls):
                self._containers = {process.container_id for process in state.tree} - {None}
            links = ((step, state.links.get(step.step_id)) for step in state.calls)
            linked = [(step, link.process_id) for step, link in links if link and link.process_id in reached]
            groups = [([step], [state.tree[number]]) for step, number in linked if number]
            for [step], [process] in groups:
                self._own[step.conversation_id].add(reached[process.process_id])
            matched = place_of_conversations(state, [*groups, (steps, processes)], reached) if steps else {}
            for conversation, place in matched.items():
                self._own.setdefault(conversation, {place})
        self._taken = set().union(*self._own.values())

    def allows(self, step: RecordedStep, place: str | None) -> bool:
        own = self._own.get(step.conversation_id)
        return not own or place in own or place not in self._taken

    def is_in_container(self, step: RecordedStep) -> bool:
        """Whether its conversation works in containers. One that has no place yet may, if others do."""
        is_sandboxed = self._taken <= self._containers and bool(self._containers)
        return is_sandboxed and (step.action in ("read", "write", "delete") or bool(self.of(step)))

    def may_start(self, step: RecordedStep, process: Process) -> bool:
        return self.allows(step, self._reached.get(process.process_id))

    def of(self, step: RecordedStep) -> set[str]:
        return self._own.get(step.conversation_id, set())


def label_container_setup(state: LinkState) -> None:
    for process in state.tree:
        if process.sets_up_container:
            state.labels[process.process_id] = CONTAINER_SETUP


def place_of(state: LinkState, process: Process) -> str | None:
    return process.container_id or (process.cwd if state.has_parallel_conversations else None)


def places_reached(state: LinkState) -> dict[int, str]:
    """Each process's place, or the container that it or a descendant first started something in."""
    reached: dict[int, str] = {}
    for process in state.tree:
        if process.container_id:
            reached[process.process_id] = process.container_id
            for above in state.tree.ancestors(process):
                if above.process_id in reached:
                    break
                reached[above.process_id] = process.container_id
    return {it.process_id: place for it in state.tree if (place := place_of(state, it))} | reached


def place_of_conversations(
    state: LinkState,
    groups: Iterable[tuple[Sequence[RecordedStep], Sequence[Process]]],
    reached: dict[int, str],
) -> dict[str, str]:
    """Match conversations to places. A group is the calls of one command, and its processes.

    A harness runs the same command in several places at once, so one call says little. All the calls of
    a conversation, with their times and exit statuses, say more.
    """
    windows = step_windows(state)
    fits: dict[str, dict[str, _Fit]] = defaultdict(dict)
    for steps, processes in groups:
        contained = sorted((it for it in processes if it.process_id in reached), key=lambda it: it.started_at)
        for step in steps:
            window, totals = windows[step.step_id], fits[step.conversation_id]
            first = bisect_left(contained, window.start - window.slack, key=lambda it: it.started_at)
            best: dict[str, _Fit] = {}
            for process in contained[first : first + _MOST_COMPARED]:
                if window.holds(process.started_at):
                    fit, place = _fit(state, step, window, process), reached[process.process_id]
                    best[place] = min(fit, best.get(place, fit))
            for place, fit in best.items():
                totals[place] = _sum(fit, totals.get(place, _Fit(0, 0)))
    for step in state.calls if state.has_parallel_conversations else ():
        totals = fits.get(step.conversation_id, {})
        for path in step.paths if step.action == "write" else ():
            if folder := next((str(it) for it in PurePosixPath(path).parents if str(it) in totals), None):
                totals[folder] = _sum(totals[folder], _Fit(-_POINTS_FOR_NAMING, 0))
    return _assign(fits)


def _fit(state: LinkState, step: RecordedStep, window: Window, process: Process) -> _Fit:
    same_status = step.exit_code is not None and step.exit_code == process.exit_code
    if not window.timed:
        return _Fit(-1 - same_status, 0)
    margins = (process.started_at - window.start, window.end - state.end_of(process))
    is_within = min(margins) >= timedelta()
    return _Fit(-1 - same_status - is_within, sum(margin.total_seconds() ** 2 for margin in margins))


def _sum(one: _Fit, other: _Fit) -> _Fit:
    return _Fit(one.points + other.points, one.delay + other.delay)


def _assign(fits: dict[str, dict[str, _Fit]]) -> dict[str, str]:
    """Give each conversation one of the places that fit it best, and one of its own where possible."""
    choices = {}
    for conversation, by_place in fits.items():
        ranked = sorted(by_place, key=by_place.__getitem__)
        if ranked:
            most = by_place[ranked[0]].points
            choices[conversation] = [it for it in ranked if by_place[it].points == most]
    holder: dict[str, str] = {}

    def settle(conversation: str, tried: set[str]) -> bool:
        """Take a free place, or one whose holder can move to another."""
        for place in sorted(choices[conversation], key=lambda it: it in holder):
            if place not in tried:
                tried.add(place)
                if place not in holder or settle(holder[place], tried):
                    holder[place] = conversation
                    return True
        return False

    sharing = {it: options[0] for it, options in choices.items() if not settle(it, set())}
    _swap_while_better(holder, choices, fits)
    return {conversation: place for place, conversation in holder.items()} | sharing


def _swap_while_better(
    holder: dict[str, str], choices: dict[str, list[str]], fits: dict[str, dict[str, _Fit]]
) -> None:
    swapped = True
    while swapped:
        swapped = False
        for place in holder:
            for wanted in choices[holder[place]]:
                one, other = holder[place], holder.get(wanted)
                if not other or place not in choices[other] or wanted not in choices[one]:
                    continue
                if _sum(fits[one][wanted], fits[other][place]) < _sum(fits[one][place], fits[other][wanted]):
                    holder[place], holder[wanted], swapped = other, one, True
