"""Following conversations through requests that each repeat the history, so that each step appears once."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from agentscope.model.step import Step
from agentscope.transcripts import inline, speakers
from agentscope.transcripts.bodies import Request, joined
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import Json, digest
from agentscope.transcripts.messages import Message
from agentscope.transcripts.places import Outline, Place, Places
from agentscope.transcripts.scratchpads import Scratchpads
from agentscope.transcripts.subagents import Kin, LoneExchange, is_side_request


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
    def __init__(self, ledger: StepBuffer, *, live: bool) -> None:
        """`live` means that every request is seen, so what a first one repeats is from before the run."""
        self._ledger = ledger
        self._live = live
        self._places = Places()
        self._kin: defaultdict[object, Kin] = defaultdict(Kin)
        self._scratchpads = Scratchpads()
        self._count = 0

    def add(self, turn: Turn) -> None:
        if not turn.request.messages and not turn.reply:
            return
        if not turn.request.offers_tools:
            turn.request.messages = speakers.without_staged(turn.request.messages)
        writer = turn.shared.get("writer_id")
        kin, outline = self._kin[writer], Outline(turn.request, writer)
        if turn.reply is None and self._places.was_answered(outline):
            return  # An abandoned request is noticed late, sometimes after its retry.
        if found := self._places.find(outline):
            conversation = self._go_on(turn, kin, *found)
        else:
            conversation = self._go_on_in_scratchpad(turn) or self._begin(turn, kin)
        if conversation:
            self._add_reply(turn, kin, conversation)
            place = Place(conversation, answered=turn.reply is not None)
            self._places.file(outline, turn.reply, place, turn.response_id)
        elif turn.reply:
            kin.note_reply(turn.reply.text, _last_prompt(turn.request.messages))

    def forget(self, writer: int) -> None:
        """The process has ended. Another can still go on with its conversations."""
        self._kin.pop(writer, None)

    def _go_on(self, turn: Turn, kin: Kin, place: Place, known: int) -> Conversation | None:
        """Add what is new in a request. None means that its reply is no part of the conversation."""
        conversation, messages = place.conversation, turn.request.messages
        conversation.shared |= turn.shared
        prompt = _last_prompt(messages[known:])
        if speakers.is_observation(prompt) or speakers.is_notice(prompt):
            prompt = ""
        if prompt and (caller := kin.forker_of(prompt)):
            fork = self._open(turn, caller)
            fork.add(Message("user", [prompt], time=turn.sent_at))
            return fork
        is_aside = is_side_request(prompt) and not _reply_acts(turn, conversation)
        if not place.continued:
            _adopt_call_ids(conversation, messages[:known])
        self._disown_abandoned_prompts(place, prompt)
        # Tools are taken away for the harness's own questions, such as who should speak next.
        may_be_user = (
            turn.request.offers_tools or bool(turn.request.follows) or not conversation.uses_tool_calls
        )
        for message in messages[known:]:
            message.texts = [] if is_aside and message.role == "user" else message.texts
            for step in conversation.add(_unheard(message, place, turn.sent_at)):
                step.by_human &= may_be_user
                if step.by_human and not _reply_acts(turn, conversation):
                    place.prompts.append(step)
        place.continued = True
        kin.note_continued(conversation)
        self._scratchpads.forget(conversation)
        return None if is_aside else conversation

    def _disown_abandoned_prompts(self, place: Place, prompt: str) -> None:
        """The conversation goes on as if they had not been asked, so they were a side request's."""
        for step in place.prompts if prompt else []:
            if step.text not in prompt:
                step.by_human = False
                self._ledger.put(step)

    def _go_on_in_scratchpad(self, turn: Turn) -> Conversation | None:
        if len(turn.request.messages) != 1:
            return None
        if not (found := self._scratchpads.take(turn.request.messages[0].text)):
            return None
        conversation, observation = found
        conversation.add(Message("user", [observation], time=turn.sent_at))
        return conversation

    def _begin(self, turn: Turn, kin: Kin) -> Conversation | None:
        request = turn.request
        instructions = digest(request.instructions)
        prompts = [speakers.without_context(m.texts) for m in request.messages if m.role == "user"]
        prompt, acts = "\n".join(filter(None, prompts)), _can_act(turn, kin)
        if not acts and _is_aside(turn, kin, prompt):
            return None
        if kin.latest and any(map(speakers.is_summary, prompts)):
            return self._go_on_compacted(turn, kin, kin.latest)
        caller = kin.caller_of(prompt, instructions)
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
            if step.by_human and (kin.quotes_a_reply(step.text) or (kin.latest and not acts)):
                step.by_human = False
            if step.by_human and acts:
                kin.note_prompt(step.text)
        if acts:
            self._withdraw_side_requests(kin, request.instructions)
        elif not caller:
            kin.lone_exchanges.append(LoneExchange(conversation, request.instructions, steps))
        return conversation

    def _go_on_compacted(self, turn: Turn, kin: Kin, conversation: Conversation) -> Conversation:
        """A summary has replaced the history. Whatever stands before it has been seen."""
        conversation.shared |= turn.shared
        summarised = False
        for message in turn.request.messages:
            text = speakers.without_context(message.texts) if message.role == "user" else ""
            if speakers.is_summary(text):
                summarised = True
                conversation.add(Message("user", [text], time=turn.sent_at), human=False)
            elif summarised and text and not kin.quotes_a_prompt(text):
                conversation.add(Message("user", [text], time=turn.sent_at), human=True)
        return conversation

    def _open(self, turn: Turn, caller: Step | None) -> Conversation:
        self._count += 1
        conversation = Conversation(
            self._ledger, f"{self._ledger.name}-{self._count}", delegated=bool(caller)
        )
        conversation.shared = {**turn.shared, "parent_key": caller and caller.key}
        conversation.uses_tool_calls = turn.request.offers_tools
        conversation.instruct(turn.request.instructions)
        return conversation

    def _add_reply(self, turn: Turn, kin: Kin, conversation: Conversation) -> None:
        instructions = digest(turn.request.instructions)
        conversation.forget_finished_calls()
        steps = conversation.add(turn.reply) if turn.reply else []
        calls = [step for step in steps if step.kind == "tool"]
        for call in calls:
            kin.note_call(call, instructions)
        if turn.reply and not calls:
            kin.note_reply(turn.reply.text, _last_prompt(turn.request.messages))
        if calls or turn.request.offers_tools:
            kin.latest = conversation
        if calls and turn.request.instructions and not conversation.uses_tool_calls:
            kin.note_acting(instructions)
        if kin.lone_exchanges and kin.lone_exchanges[-1].conversation is conversation:
            kin.lone_exchanges[-1].steps += steps
        if calls and not conversation.uses_tool_calls and len(turn.request.messages) == 1:
            self._scratchpads.keep(conversation, turn.request.messages[0].text)

    def _withdraw_side_requests(self, kin: Kin, instructions: str) -> None:
        """A title is often asked for before the task itself begins, and only then shows for what it was."""
        for lone in list(kin.lone_exchanges):
            is_other_agent = not instructions or lone.instructions != instructions
            if is_other_agent and any(
                step.by_human and kin.quotes_a_prompt(step.text) for step in lone.steps
            ):
                kin.lone_exchanges.remove(lone)
                for step in lone.steps:
                    step.text, step.by_human = "", False
                    self._ledger.put(step)


def _last_prompt(messages: list[Message]) -> str:
    return speakers.without_context(messages[-1].texts) if messages and messages[-1].role == "user" else ""


def _unheard(message: Message, place: Place, sent_at: datetime | None) -> Message:
    """`message`, less what an earlier request has already added at this place."""
    # A reply that was not seen was given at some unknown time before this request.
    message.time = None if message.role == "assistant" else sent_at
    if message.role == "user" and message.texts:
        heard = digest(message.text)
        message.texts = [] if heard in place.heard else message.texts
        place.heard.add(heard)
    if place.continued:
        message.results = [
            result for result in message.results if place.conversation.find_call(result.call_id)
        ]
    return message


def _reply_acts(turn: Turn, like: Conversation | None) -> bool:
    """Whether the reply calls a tool, or has blocks that the agent of `like` would run."""
    if turn.reply is None or turn.reply.calls:
        return turn.reply is not None
    blocks = [] if like and like.uses_tool_calls else inline.find_blocks(turn.reply.text)
    return bool(blocks) and (blocks[0].certain or bool(like and like.runs(blocks)))


def _can_act(turn: Turn, kin: Kin) -> bool:
    request = turn.request
    if request.offers_tools or digest(request.instructions) in kin.acting_instructions:
        return True
    blocks = inline.find_blocks(turn.reply.text) if turn.reply else []
    told = request.instructions + "".join(message.text for message in request.messages[:1])
    return _reply_acts(turn, kin.latest) or bool(blocks and inline.promises_to_run(told, blocks[0].syntax))


def _is_aside(turn: Turn, kin: Kin, prompt: str) -> bool:
    """Whether a request with no tools serves the harness: a title, a summary, a page to digest."""
    if is_side_request(turn.request.instructions) or is_side_request(_last_prompt(turn.request.messages)):
        return True
    return kin.is_mid_call() or kin.quotes_a_prompt(prompt)


def _adopt_call_ids(conversation: Conversation, history: list[Message]) -> None:
    """An agent may give calls ids of its own, and its results then go by those."""
    start = len(history)
    while start and history[start - 1].role == "assistant":
        start -= 1
    repeated = [call for call in joined(history[start:]).calls if not call.remote]
    awaited = conversation.awaited.values()
    if [call.name for call in repeated] == [step.tool for step in awaited]:
        for call, step in zip(repeated, awaited, strict=True):
            if call.id and not conversation.find_call(call.id):
                conversation.know_as(call.id, step)
