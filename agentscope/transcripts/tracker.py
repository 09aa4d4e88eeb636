"""Following conversations through requests that each repeat the history, so that each step appears once."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from agentscope.model.step import Step
from agentscope.transcripts import inline, user_messages
from agentscope.transcripts.bodies import Request, joined
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import Json, digest
from agentscope.transcripts.messages import Message
from agentscope.transcripts.resuming import RequestKey, ResumePoint, ResumePoints, Scratchpads
from agentscope.transcripts.subagents import ProcessHistory, SingleExchange, is_side_request


@dataclass(slots=True)
class Turn:
    """One request and its reply."""

    request: Request
    reply: Message | None
    sent_at: datetime | None
    response_id: str | None = None
    shared: Json = field(default_factory=dict)
    """Fields for the steps that it gives."""


class Tracker:
    def __init__(self, buffer: StepBuffer, *, live: bool) -> None:
        """With `live`, every request is seen, so the history in a first request is from before the run."""
        self._buffer = buffer
        self._live = live
        self._points = ResumePoints()
        self._histories: defaultdict[object, ProcessHistory] = defaultdict(ProcessHistory)
        self._scratchpads = Scratchpads()
        self._count = 0

    def add(self, turn: Turn) -> None:
        if not turn.request.messages and not turn.reply:
            return
        if not turn.request.offers_tools:
            turn.request.messages = user_messages.without_staged(turn.request.messages)
        writer = turn.shared.get("writer_id")
        recent, key = self._histories[writer], RequestKey(turn.request, writer)
        if turn.reply is None and self._points.was_answered(key):
            return  # An abandoned request is noticed late, sometimes after its retry.
        if found := self._points.find(key):
            conversation = self._resume(turn, recent, *found)
        else:
            conversation = self._resume_scratchpad(turn) or self._begin(turn, recent)
        if conversation:
            self._add_reply(turn, recent, conversation)
            point = ResumePoint(conversation, answered=turn.reply is not None)
            self._points.add(key, turn.reply, point, turn.response_id)
        elif turn.reply:
            recent.note_reply(turn.reply.text, _last_prompt(turn.request.messages))

    def forget(self, writer: int) -> None:
        """Drop the history of a process that has ended. Another can still continue its conversations."""
        self._histories.pop(writer, None)

    def _resume(
        self, turn: Turn, recent: ProcessHistory, point: ResumePoint, known: int
    ) -> Conversation | None:
        """Add what is new in a request. Returns None if its reply is no part of the conversation."""
        conversation, messages = point.conversation, turn.request.messages
        conversation.shared |= turn.shared
        prompt = _last_prompt(messages[known:])
        if user_messages.is_observation(prompt) or user_messages.is_notice(prompt):
            prompt = ""
        if prompt and (caller := recent.fork_caller_of(prompt)):
            fork = self._open(turn, caller)
            fork.add(Message("user", [prompt], time=turn.sent_at))
            return fork
        is_side = is_side_request(prompt) and not _reply_acts(turn, conversation)
        if not point.continued:
            _adopt_call_ids(conversation, messages[:known])
        self._unmark_abandoned_prompts(point, prompt)
        # Tools are taken away for the harness's own questions, such as who should speak next.
        may_be_user = (
            turn.request.offers_tools or bool(turn.request.follows) or not conversation.uses_tool_calls
        )
        for message in messages[known:]:
            message.texts = [] if is_side and message.role == "user" else message.texts
            for step in conversation.add(_without_repeats(message, point, turn.sent_at)):
                step.by_human &= may_be_user
                if step.by_human and not _reply_acts(turn, conversation):
                    point.prompts.append(step)
        point.continued = True
        recent.note_continued(conversation)
        self._scratchpads.forget(conversation)
        return None if is_side else conversation

    def _unmark_abandoned_prompts(self, point: ResumePoint, prompt: str) -> None:
        """Clear `by_human` on prompts that the conversation continues without: they were side requests."""
        for step in point.prompts if prompt else []:
            if step.text not in prompt:
                step.by_human = False
                self._buffer.put(step)

    def _resume_scratchpad(self, turn: Turn) -> Conversation | None:
        if len(turn.request.messages) != 1:
            return None
        if not (found := self._scratchpads.take(turn.request.messages[0].text)):
            return None
        conversation, observation = found
        conversation.add(Message("user", [observation], time=turn.sent_at))
        return conversation

    def _begin(self, turn: Turn, recent: ProcessHistory) -> Conversation | None:
        """Start a conversation from a request that continues none. Returns None for a side request."""
        request = turn.request
        instructions = digest(request.instructions)
        prompts = [user_messages.without_context(m.texts) for m in request.messages if m.role == "user"]
        prompt, acts = "\n".join(filter(None, prompts)), _can_act(turn, recent)
        if not acts and _serves_harness(turn, recent, prompt):
            return None
        if recent.latest and any(map(user_messages.is_summary, prompts)):
            return self._resume_compacted(turn, recent, recent.latest)
        caller = recent.caller_of(prompt, instructions)
        conversation = self._open(turn, caller)
        last_reply = max((n for n, m in enumerate(request.messages) if m.role == "assistant"), default=-1)
        if not any(message.role != "assistant" for message in request.messages[last_reply:]):
            last_reply = -1  # The request ends with the start of the reply that it wants.
        steps = []
        for index, message in enumerate(request.messages):
            conversation.shared["history"] = self._live and index <= last_reply
            message.time = None if index <= last_reply or message.results else turn.sent_at
            steps += conversation.add(message)
        conversation.shared["history"] = False
        for step in steps:
            if step.by_human and (recent.quotes_a_reply(step.text) or (recent.latest and not acts)):
                step.by_human = False
            if step.by_human and acts:
                recent.note_prompt(step.text)
        if acts:
            self._withdraw_side_requests(recent, request.instructions)
        elif not caller:
            recent.single_exchanges.append(SingleExchange(conversation, request.instructions, steps))
        return conversation

    def _resume_compacted(
        self, turn: Turn, recent: ProcessHistory, conversation: Conversation
    ) -> Conversation:
        """Continue a conversation whose history was replaced by a summary. Earlier messages are skipped."""
        conversation.shared |= turn.shared
        summarised = False
        for message in turn.request.messages:
            text = user_messages.without_context(message.texts) if message.role == "user" else ""
            if user_messages.is_summary(text):
                summarised = True
                conversation.add(Message("user", [text], time=turn.sent_at), human=False)
            elif summarised and text and not recent.quotes_a_prompt(text):
                conversation.add(Message("user", [text], time=turn.sent_at), human=True)
        return conversation

    def _open(self, turn: Turn, caller: Step | None) -> Conversation:
        self._count += 1
        conversation = Conversation(
            self._buffer, f"{self._buffer.name}-{self._count}", delegated=bool(caller)
        )
        conversation.shared = {**turn.shared, "parent_key": caller and caller.key}
        conversation.uses_tool_calls = turn.request.offers_tools
        conversation.add_instructions(turn.request.instructions)
        return conversation

    def _add_reply(self, turn: Turn, recent: ProcessHistory, conversation: Conversation) -> None:
        instructions = digest(turn.request.instructions)
        conversation.forget_finished_calls()
        steps = conversation.add(turn.reply) if turn.reply else []
        calls = [step for step in steps if step.kind == "tool"]
        for call in calls:
            recent.note_call(call, instructions)
        if turn.reply and not calls:
            recent.note_reply(turn.reply.text, _last_prompt(turn.request.messages))
        if calls or turn.request.offers_tools:
            recent.latest = conversation
        if calls and turn.request.instructions and not conversation.uses_tool_calls:
            recent.note_acting(instructions)
        if recent.single_exchanges and recent.single_exchanges[-1].conversation is conversation:
            recent.single_exchanges[-1].steps += steps
        if calls and not conversation.uses_tool_calls and len(turn.request.messages) == 1:
            self._scratchpads.keep(conversation, turn.request.messages[0].text)

    def _withdraw_side_requests(self, recent: ProcessHistory, instructions: str) -> None:
        """Blank the earlier exchanges that quote this task's prompt, such as a request for its title."""
        for single in list(recent.single_exchanges):
            is_other_agent = not instructions or single.instructions != instructions
            if is_other_agent and any(
                step.by_human and recent.quotes_a_prompt(step.text) for step in single.steps
            ):
                recent.single_exchanges.remove(single)
                for step in single.steps:
                    step.text, step.by_human = "", False
                    self._buffer.put(step)


def _last_prompt(messages: list[Message]) -> str:
    return (
        user_messages.without_context(messages[-1].texts) if messages and messages[-1].role == "user" else ""
    )


def _without_repeats(message: Message, point: ResumePoint, sent_at: datetime | None) -> Message:
    """`message` without what an earlier request has already added at this point."""
    # A reply that was not seen was given at some unknown time before this request.
    message.time = None if message.role == "assistant" else sent_at
    if message.role == "user" and message.texts:
        prompt = digest(message.text)
        message.texts = [] if prompt in point.seen_prompts else message.texts
        point.seen_prompts.add(prompt)
    if point.continued:
        message.results = [
            result for result in message.results if point.conversation.find_call(result.call_id)
        ]
    return message


def _reply_acts(turn: Turn, conversation: Conversation | None) -> bool:
    """Whether the reply calls a tool, or has blocks that the agent of `conversation` would run."""
    if turn.reply is None or turn.reply.calls:
        return turn.reply is not None
    blocks = [] if conversation and conversation.uses_tool_calls else inline.find_blocks(turn.reply.text)
    return bool(blocks) and (blocks[0].certain or bool(conversation and conversation.runs_blocks(blocks)))


def _can_act(turn: Turn, recent: ProcessHistory) -> bool:
    request = turn.request
    if request.offers_tools or digest(request.instructions) in recent.acting_instructions:
        return True
    blocks = inline.find_blocks(turn.reply.text) if turn.reply else []
    instructions = request.instructions + "".join(message.text for message in request.messages[:1])
    return _reply_acts(turn, recent.latest) or bool(
        blocks and inline.promises_to_run(instructions, blocks[0].syntax)
    )


def _serves_harness(turn: Turn, recent: ProcessHistory, prompt: str) -> bool:
    """Whether a request with no tools is a side request, as for a title or a summary."""
    if is_side_request(turn.request.instructions) or is_side_request(_last_prompt(turn.request.messages)):
        return True
    return recent.is_mid_call() or recent.quotes_a_prompt(prompt)


def _adopt_call_ids(conversation: Conversation, history: list[Message]) -> None:
    """Register the ids that an agent gave to pending calls, since its results will use those."""
    start = len(history)
    while start and history[start - 1].role == "assistant":
        start -= 1
    repeated = [call for call in joined(history[start:]).calls if not call.remote]
    pending = conversation.pending.values()
    if [call.name for call in repeated] == [step.tool for step in pending]:
        for call, step in zip(repeated, pending, strict=True):
            if call.id and not conversation.find_call(call.id):
                conversation.register_call_id(call.id, step)
