"""How a new conversation is related to those before it: a sub-agent, a side request, or a fresh start."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from agentscope.knowledge.prompts import SIDE_REQUEST
from agentscope.model.step import Step
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import strings_in, unpacked

_REMEMBERED = 64
_QUOTE_CHARACTERS = 200
_SHORTEST_QUOTED_REPLY = 60
_SHORTEST_BRIEF = 12
_SIDE_REQUEST_CHARACTERS = 1500


@dataclass(slots=True)
class _Delegation:
    call: Step
    instructions: str
    """A digest of the caller's system prompt."""
    briefs: list[str]
    taken: bool = False

    def take(self) -> Step:
        self.taken = True
        return self.call


@dataclass(eq=False, slots=True)
class LoneExchange:
    """A conversation of one exchange with no tools, which may yet prove to be a side request."""

    conversation: Conversation
    instructions: str
    steps: list[Step]


def _recent() -> deque[Any]:
    return deque(maxlen=_REMEMBERED)


@dataclass(slots=True)
class Kin:
    """The recent past of one process."""

    latest: Conversation | None = None
    """The conversation that last acted or could have."""
    acting_instructions: deque[str] = field(default_factory=_recent)
    """Digests of the system prompts under which a reply's text was run."""
    prompts: deque[str] = field(default_factory=_recent)
    """How the prompts of acting conversations begin."""
    lone_exchanges: deque[LoneExchange] = field(default_factory=_recent)
    _replies: deque[str] = field(default_factory=_recent)
    _delegations: deque[_Delegation] = field(default_factory=_recent)

    def note_prompt(self, text: str) -> None:
        self.prompts.append(text[:_QUOTE_CHARACTERS])

    def note_acting(self, instructions: str) -> None:
        if instructions not in self.acting_instructions:
            self.acting_instructions.append(instructions)

    def note_reply(self, text: str, prompt: str) -> None:
        ending = text.strip()[-_QUOTE_CHARACTERS:]
        if len(ending) >= _SHORTEST_QUOTED_REPLY and ending not in prompt:
            self._replies.append(ending)

    def note_call(self, call: Step, instructions: str) -> None:
        if call.action in ("delegate", "other", "code"):
            self._delegations.append(_Delegation(call, instructions, briefs_in(call)))

    def quotes_a_reply(self, text: str) -> bool:
        return any(reply in text for reply in self._replies)

    def quotes_a_prompt(self, text: str) -> bool:
        return any(prompt in text for prompt in self.prompts)

    def is_mid_call(self) -> bool:
        return bool(self.latest and self.latest.awaited)

    def note_continued(self, conversation: Conversation) -> None:
        for lone in [lone for lone in self.lone_exchanges if lone.conversation is conversation]:
            self.lone_exchanges.remove(lone)

    def caller_of(self, prompt: str, instructions: str) -> Step | None:
        """The call that started a sub-agent with this prompt and system prompt."""
        best, best_rank = None, (0, False)
        for delegation in self._delegations:
            waiting = delegation.call.status in ("pending", "running")
            specialised = delegation.instructions != instructions
            quoted = max((len(brief) for brief in delegation.briefs if _quotes(prompt, brief)), default=0)
            if delegation.call.action != "delegate":
                # Another task of a batch can mention a call's argument by chance.
                fits = waiting and quoted > 0 and (specialised or quoted == len(prompt))
            elif quoted:
                fits = waiting or not delegation.taken
            else:
                fits = waiting and specialised and not delegation.taken
            rank = (quoted + 1, not delegation.taken)
            if fits and rank > best_rank:
                best, best_rank = delegation, rank
        return best.take() if best else None

    def forker_of(self, prompt: str) -> Step | None:
        """The call that started a sub-agent which inherits its parent's history, and adds this prompt."""
        free = (it for it in self._delegations if it.call.action == "delegate" and it.briefs and not it.taken)
        return next((it.take() for it in free if _quotes(prompt, it.briefs[0])), None)


def briefs_in(call: Step) -> list[str]:
    """The texts in a call that could be a sub-agent's prompt, longest first."""
    arguments = call.arguments or ""
    if call.action == "code":
        texts = re.findall(r"[\"']([^\"'\\\n]+)", arguments)
    else:
        texts = list(strings_in(unpacked(arguments)))
    texts = sorted((text.strip() for text in texts), key=len, reverse=True)[:8]
    return [text for text in texts if text]


def _quotes(prompt: str, brief: str) -> bool:
    return brief in prompt if len(brief) >= _SHORTEST_BRIEF else brief == prompt


def is_side_request(text: str) -> bool:
    return re.search(SIDE_REQUEST, text[:_SIDE_REQUEST_CHARACTERS]) is not None
