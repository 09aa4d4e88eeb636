"""Finding the place in a known conversation that a request goes on from.

A request repeats its history, but not faithfully: agents trim it, mask old results, rename call ids and
reword replies. So each reply is filed under several clues, and the strongest clue that fits decides.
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
_CLUES_REMEMBERED = 20_000
# A conversation's last reply is never gone on from, so the places that have waited longest are given up.
_MOST_OPEN_PLACES = 4096


@dataclass(eq=False, slots=True)
class Place:
    """The point in a conversation just after one request and its reply."""

    conversation: Conversation
    answered: bool
    open_clues: list[Hashable] = field(default_factory=list)
    heard: set[str] = field(default_factory=set)
    """The user messages that have already been seen to follow it."""
    prompts: list[Step] = field(default_factory=list)
    """Those of them that passed for the user's, and led to no call."""
    continued: bool = False


class Outline:
    """What identifies a request, and each earlier request that its history holds."""

    def __init__(self, request: Request, writer: object) -> None:
        self.messages = request.messages
        self.writer = writer
        self.stored_as = request.stored_as
        self.follows = request.follows or request.stored_as
        self.contexts = [self.follows or ""]
        """`contexts[n]` stands for all that the model was told in the first `n` messages."""
        for message in self.messages:
            told = [] if message.role == "assistant" else [*message.texts, *(r.text for r in message.results)]
            self.contexts.append(digest(self.contexts[-1], *told) if told else self.contexts[-1])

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

    def clues(self, start: int, reply: Message) -> tuple[list[Hashable], list[Hashable]]:
        """Clues to a reply given after `start` messages: those that prove it, and those that suggest it."""
        context = self.contexts[start]
        call = reply.calls[-1] if reply.calls else None
        arguments = call and json.dumps(call.arguments, sort_keys=True, default=str)
        said = digest(call.name, arguments) if call else digest("".join(reply.text.split()))
        proving: list[Hashable] = [(self.writer, context, said), (context, said)]
        suggesting: list[Hashable] = [(self.writer, said), (self.writer, context)]
        if call and call.id:
            proving = [(self.writer, context, said, call.id), (context, said, call.id), *proving]
            proving.insert(2, (said, call.id))
        return proving, suggesting


class Places:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Place, None] = OrderedDict()
        """Places that no request has gone on from yet, oldest first."""
        self._open: dict[Hashable, OrderedDict[Place, None]] = {}
        """The same, by clue."""
        self._known: OrderedDict[Hashable, Place] = OrderedDict()

    def file(self, outline: Outline, reply: Message | None, place: Place, response_id: str | None) -> None:
        if reply is None:
            place.open_clues = [(outline.writer, outline.contexts[-1]), ("failed", outline.contexts[-1])]
            lasting: list[Hashable] = []
        else:
            lasting, suggesting = outline.clues(len(outline.messages), reply)
            place.open_clues = [*lasting, *suggesting, *{("id", call.id) for call in reply.calls if call.id}]
            lasting.append(("answered", outline.writer, outline.contexts[-1]))
        self._waiting[place] = None
        for clue in place.open_clues:
            self._open.setdefault(clue, OrderedDict())[place] = None
        for clue in filter(None, (*lasting, response_id, outline.stored_as)):
            self._known[clue] = place
            self._known.move_to_end(clue)
        while len(self._known) > _CLUES_REMEMBERED:
            self._known.popitem(last=False)
        if len(self._waiting) > _MOST_OPEN_PLACES:
            self._close(next(iter(self._waiting)))

    def was_answered(self, outline: Outline) -> bool:
        return ("answered", outline.writer, outline.contexts[-1]) in self._known

    def find(self, outline: Outline) -> tuple[Place, int] | None:
        """The place that a request goes on from, and how many of its messages lead up to that place."""
        if place := self._take([("failed", outline.contexts[-1])]):
            return place, len(outline.messages)
        if outline.follows and (place := self._known.get(outline.follows)):
            self._close(place)
            return place, 0
        replies = outline.replies()
        for start, end in replies:
            proving, suggesting = outline.clues(start, joined(outline.messages[start:end]))
            if place := self._take(proving):
                return place, end
            if place := next((self._known[clue] for clue in proving if clue in self._known), None):
                return place, end
            if place := self._take(suggesting if end == replies[0][1] else suggesting[1:]):
                return place, end if place.answered else start
        # The history was trimmed so far that a result has lost its call.
        for index, message in enumerate([] if replies else outline.messages):
            if place := self._take([("id", result.call_id) for result in message.results]):
                return place, index
        # The agent threw the first reply away, and asks again with a complaint added.
        for count in reversed(range(1, 0 if replies else len(outline.messages))):
            if place := self._take([(outline.writer, outline.contexts[count])]):
                return place, count
        return None

    def _take(self, clues: list[Hashable]) -> Place | None:
        for clue in clues:
            if clue in self._open:
                place = next(iter(self._open[clue]))
                self._close(place)
                return place
        return None

    def _close(self, place: Place) -> None:
        for clue in place.open_clues:
            del self._open[clue][place]
            if not self._open[clue]:
                del self._open[clue]
        place.open_clues = []
        self._waiting.pop(place, None)
