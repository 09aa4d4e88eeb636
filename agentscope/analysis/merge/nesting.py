"""Putting sub-agents under the calls that started them, and all steps in reading order."""

from collections import defaultdict, deque
from datetime import datetime
from itertools import islice

from agentscope.analysis.merge.conversations import Thread
from agentscope.model.run import RecordedStep
from agentscope.transcripts.subagents import briefs_in

_BRIEF_CHARACTERS = 200
_DELEGATIONS_SEARCHED = 200


def in_reading_order(
    threads: list[Thread], marks: list[RecordedStep], aliases: dict[str, str]
) -> list[RecordedStep]:
    """Each conversation is kept together, with its sub-agents just after their calls. Numbered from 1."""
    callers = _callers(threads, aliases)
    children = defaultdict(list)
    for thread, caller in callers.items():
        children[caller.key].append(thread)
    ordered: list[RecordedStep] = []
    placed: dict[Thread, RecordedStep | None] = {}
    # Sub-agents come last here only to catch a ring of them, which a forged file can spell.
    for top in sorted(threads, key=lambda thread: (thread in callers, _start(thread))):
        if top in placed:
            continue
        placed[top] = None
        pending = top.steps[::-1]
        while pending:
            ordered.append(step := pending.pop())
            for child in reversed(children.pop(step.key, [])):
                if child not in placed:
                    placed[child] = step
                    pending += reversed(child.steps)
    ordered = _with_marks(ordered, marks)
    for step_id, step in enumerate(ordered, 1):
        step.step_id = step_id
    for thread, parent in placed.items():
        for step in thread.steps:
            step.conversation_id = thread.conversation_id
            if parent:
                step.parent_step_id, step.parent_key, step.by_human = parent.step_id, parent.key, False
    return ordered


def _start(thread: Thread) -> datetime:
    return next((step.started_at for step in thread.steps if step.started_at), datetime.max)


def _callers(threads: list[Thread], aliases: dict[str, str]) -> dict[Thread, RecordedStep]:
    calls = {call.key: call for thread in threads for call in thread.calls}
    callers = {}
    for thread in threads:
        key = next((step.parent_key for step in thread.steps if step.parent_key), None)
        if key and (caller := calls.get(key) or calls.get(aliases.get(key, ""))):
            callers[thread] = caller
    taken = {caller.key for caller in callers.values()}
    free = [call for call in calls.values() if call.action == "delegate" and call.key not in taken]
    by_brief: defaultdict[str, deque[RecordedStep]] = defaultdict(deque)
    for call in free:
        for brief in briefs_in(call):
            by_brief[brief[:_BRIEF_CHARACTERS]].append(call)
    # A sub-agent's own file does not name its call. The call's result names it, or the prompt is the same.
    for thread in sorted(threads, key=_start):
        if free and thread not in callers and not any(step.by_human for step in thread.steps):
            prompt = next((s.text for s in thread.steps if s.kind == "user" and not s.history), "")
            briefed = by_brief.get(prompt.strip()[:_BRIEF_CHARACTERS])
            name = thread.session.rpartition("/")[2]
            searched = islice(briefed, _DELEGATIONS_SEARCHED) if briefed else free[-_DELEGATIONS_SEARCHED:]
            named = (call for call in searched if name in (call.result or ""))
            if caller := next(named, None) or (briefed[0] if briefed else None):
                callers[thread] = caller
                if briefed and len(briefed) > 1:
                    briefed.remove(caller)
    return callers


def _with_marks(steps: list[RecordedStep], marks: list[RecordedStep]) -> list[RecordedStep]:
    waiting = deque(sorted(marks, key=lambda mark: mark.started_at or datetime.max))
    ordered = []
    for step in steps:
        while waiting and step.started_at and (waiting[0].started_at or datetime.max) < step.started_at:
            ordered.append(waiting.popleft())
        ordered.append(step)
    return [*ordered, *waiting]
