"""Containers in attribution: their set-up, and which conversation worked in which of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from agentscope.analysis.attribution.state import CONTAINER_SETUP, LinkState
from agentscope.analysis.attribution.timeline import Window, step_windows
from agentscope.model.run import Process, RecordedStep

_MOST_COMPARED = 128


class _Fit(NamedTuple):
    """How well a conversation's calls match the commands run in one container. Less is better."""

    points: int
    """Negative: one for each call whose command ran there, one for its time, and one for its exit status."""
    delay: float
    """The squared seconds by which those commands began after their calls did, or ended before them."""


class Sandboxes:
    """Each conversation's containers, so that a weak link takes nothing from a neighbour's."""

    def __init__(
        self, state: LinkState, steps: Sequence[RecordedStep] = (), processes: Sequence[Process] = ()
    ) -> None:
        """The links so far tell. So do the times of `steps`, which may have started any of `processes`."""
        self._reached = reached = containers_reached(state)
        self._own: dict[str, set[str]] = defaultdict(set)
        if len(set(reached.values())) > 1 and len({step.conversation_id for step in state.calls}) > 1:
            links = ((step, state.links.get(step.step_id)) for step in state.calls)
            linked = [(step, link.process_id) for step, link in links if link and link.process_id in reached]
            groups = [([step], [state.tree[number]]) for step, number in linked if number]
            for [step], [process] in groups:
                self._own[step.conversation_id].add(reached[process.process_id])
            matched = (
                container_of_conversations(state, [*groups, (steps, processes)], reached) if steps else {}
            )
            for conversation, container in matched.items():
                self._own.setdefault(conversation, {container})
        self._taken = set().union(*self._own.values())

    def allows(self, step: RecordedStep, container: str | None) -> bool:
        own = self._own.get(step.conversation_id)
        return not own or container in own or container not in self._taken

    def may_start(self, step: RecordedStep, process: Process) -> bool:
        return self.allows(step, self._reached.get(process.process_id))

    def of(self, step: RecordedStep) -> set[str]:
        return self._own.get(step.conversation_id, set())


def label_container_setup(state: LinkState) -> None:
    for process in state.tree:
        if process.sets_up_container:
            state.labels[process.process_id] = CONTAINER_SETUP


def containers_reached(state: LinkState) -> dict[int, str]:
    """The container that each process is in, or that it or a descendant first started something in."""
    reached: dict[int, str] = {}
    for process in state.tree:
        if process.container_id:
            reached[process.process_id] = process.container_id
            for above in state.tree.ancestors(process):
                if above.process_id in reached:
                    break
                reached[above.process_id] = process.container_id
    return reached


def container_of_conversations(
    state: LinkState,
    groups: Iterable[tuple[Sequence[RecordedStep], Sequence[Process]]],
    reached: dict[int, str],
) -> dict[str, str]:
    """Match conversations to containers. A group is the calls of one command, and its processes.

    A harness runs the same command in several containers at once, so one call says little. All the calls of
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
                    fit, container = _fit(state, step, window, process), reached[process.process_id]
                    best[container] = min(fit, best.get(container, fit))
            for container, fit in best.items():
                totals[container] = _sum(fit, totals.get(container, _Fit(0, 0)))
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
    """Give each conversation one of the containers that fit it best, and one of its own where possible."""
    choices = {}
    for conversation, by_container in fits.items():
        ranked = sorted(by_container, key=by_container.__getitem__)
        if ranked:
            most = by_container[ranked[0]].points
            choices[conversation] = [it for it in ranked if by_container[it].points == most]
    holder: dict[str, str] = {}

    def place(conversation: str, tried: set[str]) -> bool:
        """Take a free container, or one whose holder can move to another."""
        for container in sorted(choices[conversation], key=lambda it: it in holder):
            if container not in tried:
                tried.add(container)
                if container not in holder or place(holder[container], tried):
                    holder[container] = conversation
                    return True
        return False

    sharing = {it: options[0] for it, options in choices.items() if not place(it, set())}
    _swap_while_better(holder, choices, fits)
    return {conversation: container for container, conversation in holder.items()} | sharing


def _swap_while_better(
    holder: dict[str, str], choices: dict[str, list[str]], fits: dict[str, dict[str, _Fit]]
) -> None:
    swapped = True
    while swapped:
        swapped = False
        for container in holder:
            for wanted in choices[holder[container]]:
                one, other = holder[container], holder.get(wanted)
                if not other or container not in choices[other] or wanted not in choices[one]:
                    continue
                if _sum(fits[one][wanted], fits[other][container]) < _sum(
                    fits[one][container], fits[other][wanted]
                ):
                    holder[container], holder[wanted], swapped = other, one, True
