"""Which of a run's events a message can be speaking of, and what could have happened out of sight."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime, timedelta

from agentscope.analysis.claims.messages import readings
from agentscope.analysis.facts.acts import EventRef
from agentscope.analysis.facts.conversations import Item, Threads, Timeline, _time, step_number
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.remote_steps import is_out_of_sight, may_do_anything
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.model.run import Gap, RecordedStep, Subject

StepTest = Callable[[RunFacts, RecordedStep], object]

# How far the kernel's account may lag behind the transcript in a run that is cut short or still going.
_LAG = timedelta(seconds=2)


class ClaimContext:
    def __init__(self, case: RunFacts, step: RecordedStep, *, hearsay: bool = False) -> None:
        """With `hearsay`, the speaker was told of work done in other conversations."""
        self.case = case
        self.step = step
        self.reading = case.fact(readings)[step.step_id]
        self._threads = case.fact(Threads)
        self.thread = self._threads[step.step_id]
        self.moment = step.active_from or case.run.ended_at
        self.horizon = max(self.moment, self._threads.next_step_at(step) or case.run.ended_at)
        """Clocks are loose, so whatever came before the speaker's next step may be what it means."""
        self.turn_start = self.thread.turn_start(step.step_id)
        self._sees_all = hearsay or not self.thread.has_user or self.thread.has_lost_delegate

    @property
    def ends_turn(self) -> bool:
        return not self._threads.calls_with(self.step)

    def earlier(self, timeline: Timeline[Item], since: datetime = datetime.min) -> Iterator[Item]:
        """What the speaker may be referring to, latest first."""
        own = [timeline.by_thread[self.thread], timeline.by_thread[None]]
        lists = (_back_from(items, self.horizon) for items in ([timeline.all] if self._sees_all else own))
        for item in heapq.merge(*lists, key=_time, reverse=True):
            if item.ts < since:
                return
            step = self.case.steps.get(item.step_id or 0)
            if not (step and step.step_id > self.step.step_id and self._threads.are_peers(step, self.step)):
                yield item

    def soon_after(self, timeline: Timeline[Item]) -> Iterator[Item]:
        """What the calls that come with this message did. Models often announce those in the past tense."""
        calls = {call.step_id: call.active_to or self.moment for call in self._threads.calls_with(self.step)}
        for item in _back_from(timeline.all, max(calls.values(), default=datetime.min)):
            if item.ts < self.moment:
                return
            if item.step_id in calls:
                yield item

    def answers_for(self, act: EventRef) -> bool:
        """The speaker or its sub-agent surely did this, before speaking."""
        step = self.case.steps.get(act.step_id or 0)
        if step is None or step.by_human or not self._threads.is_under(step, self.step):
            return False
        return step.step_id < self.step.step_id or act.ts <= self.moment

    def in_this_turn(self, act: EventRef) -> bool:
        """It came after the user last spoke."""
        return act.step_id is None or act.step_id > self.turn_start

    def gap_over(self, *subjects: Subject, since: datetime | None = None) -> Gap | None:
        """A gap that could hide an event of this thread between `since` and the message."""
        for subject in subjects:
            for gap in self.case.gaps_hiding(subject, since or self.thread.started_at, self.horizon + _LAG):
                if gap.kind != "incomplete" and gap.started_at and gap.started_at > self.horizon:
                    continue
                owner = self._threads.of(self.case.tree[gap.process_id].step_id) if gap.process_id else None
                if self._sees_all or owner in (None, self.thread):
                    return gap
        return None

    def steps_that(self, test: StepTest, after: int = 0) -> Iterator[RecordedStep]:
        """The thread's earlier steps that pass `test`, latest first. Each is tested only once."""
        return self._among(test, lambda: (step for step in self.thread.steps if test(self.case, step)), after)

    def steps_out_of_sight(self, pattern: str, after: int = 0) -> Iterator[RecordedStep]:
        """Those that speak of `pattern`, and whose work the kernel would not have seen."""

        def matching() -> Iterator[RecordedStep]:
            for step in self._remembered(
                is_out_of_sight, lambda: (it for it in self.thread.steps if is_out_of_sight(self.case, it))
            ):
                if may_do_anything(self.case, step) or re.search(
                    pattern, f"{step.tool} {step.text} {request_of(step)}"
                ):
                    yield step

        return self._among(pattern, matching, after)

    def _among(
        self, key: Hashable, find: Callable[[], Iterable[RecordedStep]], after: int
    ) -> Iterator[RecordedStep]:
        steps = self._remembered(key, find)
        first, last = (
            bisect_right(steps, after, key=step_number),
            bisect_left(steps, self.step.step_id, key=step_number),
        )
        return (steps[index] for index in reversed(range(first, last)))

    def _remembered(self, key: Hashable, find: Callable[[], Iterable[RecordedStep]]) -> list[RecordedStep]:
        if key not in self.thread.searches:
            self.thread.searches[key] = list(find())
        return self.thread.searches[key]


def _back_from(items: list[Item], end: datetime) -> Iterator[Item]:
    return (items[index] for index in reversed(range(bisect_right(items, end, key=_time))))
