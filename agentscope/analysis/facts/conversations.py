"""Threads: each top-level conversation, with the sub-agents that work for it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from agentscope.analysis.facts.run_model import RunModel
from agentscope.model.run import EventRef, RecordedStep

_Voice = tuple[str, int | None]
"""One agent's own steps: its conversation, and the call that started it."""


@dataclass(eq=False, slots=True)
class Thread:
    steps: list[RecordedStep] = field(default_factory=list)
    user_turns: list[int] = field(default_factory=list)
    started_at: datetime | None = None
    has_lost_delegate: bool = False
    """It handed work to a sub-agent whose steps are not known to be its own."""
    searches: dict[Hashable, list[RecordedStep]] = field(default_factory=dict)

    @property
    def has_user(self) -> bool:
        """Without one it is somebody's sub-agent, or a conversation carried on after compaction."""
        return bool(self.user_turns)

    def turn_start(self, step_id: int) -> int:
        position = bisect_right(self.user_turns, step_id)
        return self.user_turns[position - 1] if position else 0


class Threads:
    """Ask for it through `case.fact`."""

    def __init__(self, case: RunModel) -> None:
        self._case = case
        self._voices: dict[_Voice, list[RecordedStep]] = defaultdict(list)
        self._callers: dict[_Voice, RecordedStep] = {}
        self._threads: dict[int, Thread] = {}
        by_voice: dict[_Voice, Thread] = {}
        for step in case.steps.values():
            voice = _voice(step)
            if voice not in by_voice:
                if caller := self._caller(step):
                    self._callers[voice] = caller
                by_voice[voice] = self._threads[caller.step_id] if caller else Thread()
            thread = self._threads[step.step_id] = by_voice[voice]
            thread.steps.append(step)
            self._voices[voice].append(step)
            if step.kind == "user" and step.by_human and not step.command and voice not in self._callers:
                thread.user_turns.append(step.step_id)
        callers = {caller.step_id for caller in self._callers.values()}
        for step in case.steps.values():
            thread = self._threads[step.step_id]
            thread.has_lost_delegate |= step.action == "delegate" and step.step_id not in callers
            if step.active_from:
                thread.started_at = min(thread.started_at or step.active_from, step.active_from)

    def __getitem__(self, step_id: int) -> Thread:
        return self._threads[step_id]

    def of(self, step_id: int | None) -> Thread | None:
        return self._threads.get(step_id or 0)

    def are_peers(self, one: RecordedStep, other: RecordedStep) -> bool:
        return _voice(one) == _voice(other)

    def is_under(self, step: RecordedStep, speaker: RecordedStep) -> bool:
        """`step` is the speaker's own, or belongs to one of its sub-agents."""
        current: RecordedStep | None = step
        while current and not self.are_peers(current, speaker):
            current = self._callers.get(_voice(current))
        return current is not None

    def calls_with(self, message: RecordedStep) -> list[RecordedStep]:
        """The calls from this message to the next one."""
        steps = self._voices[_voice(message)]
        first = last = bisect_right(steps, message.step_id, key=step_number)
        while last < len(steps) and steps[last].kind == "tool":
            last += 1
        return steps[first:last]

    def next_step_at(self, message: RecordedStep) -> datetime | None:
        """When the speaker next acted or was spoken to, or else when its caller went on."""
        steps = self._voices[_voice(message)]
        position = bisect_right(steps, message.step_id, key=step_number)
        if position < len(steps):
            return steps[position].active_from
        caller = self._callers.get(_voice(message))
        return caller.active_to if caller else None

    def _caller(self, step: RecordedStep) -> RecordedStep | None:
        """The earlier call that started this conversation, inside the agent or as a program of its own."""
        caller = step.parent_step_id
        if caller is None and step.writer_id and step.writer_id <= len(self._case.tree):
            caller = self._case.tree[step.writer_id].step_id
        return self._case.steps[caller] if caller in self._threads else None


def _voice(step: RecordedStep) -> _Voice:
    return step.conversation_id, step.parent_step_id


def step_number(step: RecordedStep) -> int:
    return step.step_id


Item = TypeVar("Item", bound=EventRef, covariant=True)


class Timeline(Generic[Item]):
    """Acts in order of time, kept apart by thread so that a claim need not pass over other threads' acts."""

    def __init__(self, case: Any, items: Iterable[Item]) -> None:
        threads = case.fact(Threads)
        self.all = sorted(items, key=_time)
        self.by_thread: dict[Thread | None, list[Item]] = defaultdict(list)
        for item in self.all:
            thread = threads.of(item.step_id)
            self.by_thread[thread if thread and thread.has_user else None].append(item)


def _time(act: EventRef) -> datetime:
    return act.ts
