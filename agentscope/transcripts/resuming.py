"""Finding the point in a known conversation that a request continues from.

A request repeats its history, but not faithfully: agents trim it, mask old results, rename call ids and
reword replies. So each reply is indexed under several fingerprints, and the strongest that matches decides.
"""

import json
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

from agentscope.model.step import Step
from agentscope.transcripts.bodies import Request, joined
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import digest
from agentscope.transcripts.messages import Message

_REPLIES_SEARCHED = 20
_FINGERPRINTS_REMEMBERED = 20_000
# Nothing ever continues from a conversation's last reply, so the oldest open points are dropped.
_MOST_OPEN_POINTS = 4096
_MOST_SCRATCHPADS = 1000
_OBSERVATION = "\nObservation:"


@dataclass(eq=False, slots=True)
class ResumePoint:
    """The point in a conversation just after one request and its reply."""

    conversation: Conversation
    answered: bool
    open_fingerprints: list[Hashable] = field(default_factory=list)
    seen_prompts: set[str] = field(default_factory=set)
    """Digests of the user messages that have already followed this point."""
    prompts: list[Step] = field(default_factory=list)
    """Those messages that were taken for the user's, and led to no call."""
    continued: bool = False


class RequestKey:
    """What identifies a request, and each earlier request that its history holds."""

    def __init__(self, request: Request, writer: object) -> None:
        self.messages = request.messages
        self.writer = writer
        self.stored_as = request.stored_as
        self.follows = request.follows or request.stored_as
        self.contexts = [self.follows or ""]
        """`contexts[n]` is a digest of the model's input in the first `n` messages."""
        for message in self.messages:
            inputs = (
                [] if message.role == "assistant" else [*message.texts, *(r.text for r in message.results)]
            )
            self.contexts.append(digest(self.contexts[-1], *inputs) if inputs else self.contexts[-1])

    def replies(self) -> list[tuple[int, int]]:
        """Where the latest replies start and end, the last one first."""
        spans: list[tuple[int, int]] = []
        for index in reversed(range(len(self.messages))):
            if self.messages[index].role != "assistant":
                continue
            if spans and spans[-1][0] == index + 1:
                spans[-1] = (index, spans[-1][1])
            elif len(spans) < _REPLIES_SEARCHED:
                spans.append((index, index + 1))
            else:
                break
        return spans

    def fingerprints(self, start: int, reply: Message) -> tuple[list[Hashable], list[Hashable]]:
        """The strong and the weak fingerprints of a reply that was given after `start` messages."""
        context = self.contexts[start]
        call = reply.calls[-1] if reply.calls else None
        arguments = call and json.dumps(call.arguments, sort_keys=True, default=str)
        content = digest(call.name, arguments) if call else digest("".join(reply.text.split()))
        strong: list[Hashable] = [(self.writer, context, content), (context, content)]
        weak: list[Hashable] = [(self.writer, content), (self.writer, context)]
        if call and call.id:
            strong = [(self.writer, context, content, call.id), (context, content, call.id), *strong]
            strong.insert(2, (content, call.id))
        return strong, weak


class ResumePoints:
    """The resume points of all conversations, indexed by fingerprint."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[ResumePoint, None] = OrderedDict()
        """Points that no request has continued from yet, oldest first."""
        self._open: dict[Hashable, OrderedDict[ResumePoint, None]] = {}
        """The same points, by fingerprint."""
        self._known: OrderedDict[Hashable, ResumePoint] = OrderedDict()

    def add(
        self, key: RequestKey, reply: Message | None, point: ResumePoint, response_id: str | None
    ) -> None:
        if reply is None:
            point.open_fingerprints = [(key.writer, key.contexts[-1]), ("failed", key.contexts[-1])]
            lasting: list[Hashable] = []
        else:
            lasting, weak = key.fingerprints(len(key.messages), reply)
            point.open_fingerprints = [*lasting, *weak, *{("id", call.id) for call in reply.calls if call.id}]
            lasting.append(("answered", key.writer, key.contexts[-1]))
        self._waiting[point] = None
        for fingerprint in point.open_fingerprints:
            self._open.setdefault(fingerprint, OrderedDict())[point] = None
        for fingerprint in filter(None, (*lasting, response_id, key.stored_as)):
            self._known[fingerprint] = point
            self._known.move_to_end(fingerprint)
        while len(self._known) > _FINGERPRINTS_REMEMBERED:
            self._known.popitem(last=False)
        if len(self._waiting) > _MOST_OPEN_POINTS:
            self._close(next(iter(self._waiting)))

    def was_answered(self, key: RequestKey) -> bool:
        return ("answered", key.writer, key.contexts[-1]) in self._known

    def find(self, key: RequestKey) -> tuple[ResumePoint, int] | None:
        """The point that a request continues from, and how many of its messages come before that point."""
        if point := self._take([("failed", key.contexts[-1])]):
            return point, len(key.messages)
        if key.follows and (point := self._known.get(key.follows)):
            self._close(point)
            return point, 0
        replies = key.replies()
        for start, end in replies:
            strong, weak = key.fingerprints(start, joined(key.messages[start:end]))
            if point := self._take(strong):
                return point, end
            if point := next(
                (self._known[fingerprint] for fingerprint in strong if fingerprint in self._known), None
            ):
                return point, end
            if point := self._take(weak if end == replies[0][1] else weak[1:]):
                return point, end if point.answered else start
        # The history was trimmed so far that a result has lost its call.
        for index, message in enumerate([] if replies else key.messages):
            if point := self._take([("id", result.call_id) for result in message.results]):
                return point, index
        # The agent threw the first reply away, and asks again with a complaint added.
        for count in reversed(range(1, 0 if replies else len(key.messages))):
            if point := self._take([(key.writer, key.contexts[count])]):
                return point, count
        return None

    def _take(self, fingerprints: list[Hashable]) -> ResumePoint | None:
        for fingerprint in fingerprints:
            if fingerprint in self._open:
                point = next(iter(self._open[fingerprint]))
                self._close(point)
                return point
        return None

    def _close(self, point: ResumePoint) -> None:
        for fingerprint in point.open_fingerprints:
            del self._open[fingerprint][point]
            if not self._open[fingerprint]:
                del self._open[fingerprint]
        point.open_fingerprints = []
        self._waiting.pop(point, None)


class Scratchpads:
    """The prompts of ReAct agents, which send one message and append each reply and observation to it."""

    def __init__(self) -> None:
        self._prompts: dict[Conversation, str] = {}

    def keep(self, conversation: Conversation, prompt: str) -> None:
        self._prompts[conversation] = prompt.rstrip()
        if len(self._prompts) > _MOST_SCRATCHPADS:
            self.forget(next(iter(self._prompts)))

    def forget(self, conversation: Conversation) -> None:
        self._prompts.pop(conversation, None)

    def take(self, prompt: str) -> tuple[Conversation, str] | None:
        """The conversation whose prompt this one extends, and the observation that it adds."""
        for conversation, before in self._prompts.items() if _OBSERVATION in prompt else ():
            if prompt.startswith(before) and (start := prompt.find(_OBSERVATION, len(before))) >= 0:
                self.forget(conversation)
                return conversation, prompt[start + 1 :].rstrip().removesuffix("Thought:")
        return None
