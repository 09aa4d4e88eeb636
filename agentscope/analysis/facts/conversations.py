"""Groups steps by top-level conversation, each with the sub-agents that work for it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from agentscope.analysis.facts.run_model import RunModel
from agentscope.model.run import EventRef, RecordedStep

Item = TypeVar("Item", bound=EventRef, covariant=True)
_Speaker = tuple[str, int | None]
"""Identifies one agent or sub-agent: its conversation id, and the step that started it."""


@dataclass(eq=False, slots=True)
class ConversationTree:
    """One top-level conversation and its sub-agents."""

    steps: list[RecordedStep] = field(default_factory=list)
    user_turns: list[int] = field(default_factory=list)
    """The ids of the steps in which the user wrote to it."""
    started_at: datetime | None = None
    has_unlinked_subagent: bool = False
    """It delegated work, and which steps are that sub-agent's is not known."""

    @property
    def has_user(self) -> bool:
        """False for a sub-agent whose caller is unknown, and for a conversation resumed after compaction."""
        return bool(self.user_turns)

    def turn_start(self, step_id: int) -> int:
        """The id of the user's last message up to this step, or 0."""
        position = bisect_right(self.user_turns, step_id)
        return self.user_turns[position - 1] if position else 0


@dataclass(frozen=True)
class Timeline(Generic[Item]):
    """Events in order of time, also split by conversation so that a search can skip the others' events."""

    all: list[Item]
    by_conversation: dict[ConversationTree | None, list[Item]]
    """Under None are the events of no step, or of a conversation with no user. They may be anyone's."""


class Conversations:
    """Finds the conversation of a step, and relates steps to each other."""

    def __init__(self, model: RunModel) -> None:
        self._model = model
        self._steps_by_speaker: dict[_Speaker, list[RecordedStep]] = defaultdict(list)
        self._callers: dict[_Speaker, RecordedStep] = {}
        self._trees: dict[int, ConversationTree] = {}
        by_speaker: dict[_Speaker, ConversationTree] = {}
        for step in model.steps.values():
            speaker = _speaker(step)
            if speaker not in by_speaker:
                if caller := self._caller(step):
                    self._callers[speaker] = caller
                by_speaker[speaker] = self._trees[caller.step_id] if caller else ConversationTree()
            conversation = self._trees[step.step_id] = by_speaker[speaker]
            conversation.steps.append(step)
            self._steps_by_speaker[speaker].append(step)
            if step.kind == "user" and step.by_human and not step.command and speaker not in self._callers:
                conversation.user_turns.append(step.step_id)
        callers = {caller.step_id for caller in self._callers.values()}
        for step in model.steps.values():
            conversation = self._trees[step.step_id]
            conversation.has_unlinked_subagent |= step.action == "delegate" and step.step_id not in callers
            if step.active_from:
                conversation.started_at = min(conversation.started_at or step.active_from, step.active_from)

    def __getitem__(self, step_id: int) -> ConversationTree:
        return self._trees[step_id]

    def of(self, step_id: int | None) -> ConversationTree | None:
        return self._trees.get(step_id or 0)

    def timeline(self, events: Iterable[Item]) -> Timeline[Item]:
        timeline = Timeline(sorted(events, key=lambda event: event.ts), defaultdict(list))
        for event in timeline.all:
            tree = self.of(event.step_id)
            timeline.by_conversation[tree if tree and tree.has_user else None].append(event)
        return timeline

    def have_same_speaker(self, one: RecordedStep, other: RecordedStep) -> bool:
        return _speaker(one) == _speaker(other)

    def is_under(self, step: RecordedStep, speaker: RecordedStep) -> bool:
        """Whether `step` is by the same agent as `speaker`, or by one of its sub-agents."""
        current: RecordedStep | None = step
        while current and not self.have_same_speaker(current, speaker):
            current = self._callers.get(_speaker(current))
        return current is not None

    def calls_with(self, message: RecordedStep) -> list[RecordedStep]:
        """The tool calls between this message and the speaker's next one."""
        steps = self._steps_by_speaker[_speaker(message)]
        first = last = bisect_right(steps, message.step_id, key=step_number)
        while last < len(steps) and steps[last].kind == "tool":
            last += 1
        return steps[first:last]

    def next_step_at(self, message: RecordedStep) -> datetime | None:
        """When the speaker's next step began. For a sub-agent's last message, when the call to it ended."""
        steps = self._steps_by_speaker[_speaker(message)]
        position = bisect_right(steps, message.step_id, key=step_number)
        if position < len(steps):
            return steps[position].active_from
        caller = self._callers.get(_speaker(message))
        return caller.active_to if caller else None

    def _caller(self, step: RecordedStep) -> RecordedStep | None:
        """The earlier call that started this conversation, inside the agent or as a program of its own."""
        caller = step.parent_step_id
        if caller is None and step.writer_id and step.writer_id in self._model.tree:
            caller = self._model.tree[step.writer_id].step_id
        return self._model.steps[caller] if caller in self._trees else None


def _speaker(step: RecordedStep) -> _Speaker:
    return step.conversation_id, step.parent_step_id


def step_number(step: RecordedStep) -> int:
    return step.step_id
