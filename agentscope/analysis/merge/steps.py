"""The stages of merging, and the order of the merged steps."""

from collections import defaultdict, deque
from datetime import datetime
from itertools import islice

from agentscope.analysis.merge.alignment import align
from agentscope.analysis.merge.conversations import (
    SourceConversation,
    group_conversations,
    split_conversations,
)
from agentscope.analysis.merge.history import CommandStarts, correct_by_processes, flag_by_clock
from agentscope.analysis.merge.ownership import own_conversations
from agentscope.analysis.merge.proposals import add_proposed_calls
from agentscope.model.run import ProcessTree, RecordedStep, Run
from agentscope.model.step import Step
from agentscope.transcripts.subagents import subagent_prompts_in

_PROMPT_CHARACTERS = 200
_DELEGATIONS_SEARCHED = 200


def merge_steps(steps: list[Step], run: Run, tree: ProcessTree) -> list[RecordedStep]:
    """Return each step once, in reading order, with the sources that have it and how they disagree."""
    split = split_conversations(steps)
    marks = [step for it in split if it.source == "mark" for step in it.steps]
    conversations = own_conversations([it for it in split if it.source != "mark"], tree)
    starts = CommandStarts((call for conversation in conversations for call in conversation.calls), tree)
    if run.backend != "none":
        attached = any(root.adopted for root in tree.roots())
        for same_clock in _by_file(conversations):
            flag_by_clock(same_clock, run, starts, attached=attached)
    aliases: dict[str, str] = {}
    merged = []
    for first, *others in group_conversations(conversations):
        for other in others:
            first.steps = align(first.steps, other.steps, aliases)
        # Users know a conversation by the agent's id, and not by the one made up for its model traffic.
        first.conversation_id = (others[0] if others and first.source == "model" else first).session
        merged.append(first)
    correct_by_processes(merged, starts)
    add_proposed_calls([conversation for conversation in merged if not conversation.calls], run, tree)
    return _in_reading_order(merged, marks, aliases)


def _by_file(conversations: list[SourceConversation]) -> list[list[SourceConversation]]:
    by_origin = defaultdict(list)
    for conversation in conversations:
        if conversation.source != "model":
            by_origin[conversation.source, conversation.origin].append(conversation)
    return list(by_origin.values())


def _in_reading_order(
    conversations: list[SourceConversation], marks: list[RecordedStep], aliases: dict[str, str]
) -> list[RecordedStep]:
    """Order and number the steps from 1: each conversation together, and sub-agents after their calls."""
    callers = _callers(conversations, aliases)
    children = defaultdict(list)
    for conversation, caller in callers.items():
        children[caller.key].append(conversation)
    ordered: list[RecordedStep] = []
    placed: dict[SourceConversation, RecordedStep | None] = {}
    # Sub-agents come last here only to catch a cycle of them, which a forged file can contain.
    for top in sorted(conversations, key=lambda it: (it in callers, _start_time(it))):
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
    for conversation, parent in placed.items():
        for step in conversation.steps:
            step.conversation_id = conversation.conversation_id
            if parent:
                step.parent_step_id, step.parent_key, step.by_human = parent.step_id, parent.key, False
    return ordered


def _start_time(conversation: SourceConversation) -> datetime:
    return next((step.started_at for step in conversation.steps if step.started_at), datetime.max)


def _callers(
    conversations: list[SourceConversation], aliases: dict[str, str]
) -> dict[SourceConversation, RecordedStep]:
    """Return the call that started each sub-agent's conversation."""
    calls = {call.key: call for conversation in conversations for call in conversation.calls}
    callers = {}
    for conversation in conversations:
        key = next((step.parent_key for step in conversation.steps if step.parent_key), None)
        if key and (caller := calls.get(key) or calls.get(aliases.get(key, ""))):
            callers[conversation] = caller
    taken = {caller.key for caller in callers.values()}
    free = [call for call in calls.values() if call.action == "delegate" and call.key not in taken]
    by_prompt: defaultdict[str, deque[RecordedStep]] = defaultdict(deque)
    for call in free:
        for prompt in subagent_prompts_in(call):
            by_prompt[prompt[:_PROMPT_CHARACTERS]].append(call)
    # A sub-agent's own file does not name its call. The call's result names it, or the prompt is the same.
    for conversation in sorted(conversations, key=_start_time):
        if free and conversation not in callers and not any(step.by_human for step in conversation.steps):
            prompt = next((s.text for s in conversation.steps if s.kind == "user" and not s.history), "")
            prompted = by_prompt.get(prompt.strip()[:_PROMPT_CHARACTERS])
            name = conversation.session.rpartition("/")[2]
            searched = islice(prompted, _DELEGATIONS_SEARCHED) if prompted else free[-_DELEGATIONS_SEARCHED:]
            named = (call for call in searched if name in (call.result or ""))
            if caller := next(named, None) or (prompted[0] if prompted else None):
                callers[conversation] = caller
                if prompted and len(prompted) > 1:
                    prompted.remove(caller)
    return callers


def _with_marks(steps: list[RecordedStep], marks: list[RecordedStep]) -> list[RecordedStep]:
    """Insert the marks among the steps by time."""
    waiting = deque(sorted(marks, key=lambda mark: mark.started_at or datetime.max))
    ordered = []
    for step in steps:
        while waiting and step.started_at and (waiting[0].started_at or datetime.max) < step.started_at:
            ordered.append(waiting.popleft())
        ordered.append(step)
    return [*ordered, *waiting]
