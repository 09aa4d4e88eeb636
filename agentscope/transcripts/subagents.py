"""Relating a new conversation to earlier ones: it is a sub-agent's, a side request, or a fresh start.

A side request serves the harness and not the task. It asks for a title or a summary, for example.
"""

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
_SHORTEST_QUOTED_PROMPT = 12
_SIDE_REQUEST_CHARACTERS = 1500


@dataclass(slots=True)
class _Delegation:
    """A call that may start a sub-agent."""

    call: Step
    instructions: str
    """A digest of the caller's system prompt."""
    prompts: list[str]
    taken: bool = False

    def take(self) -> Step:
        self.taken = True
        return self.call


@dataclass(eq=False, slots=True)
class SingleExchange:
    """A conversation of one exchange with no tools, which may yet prove to be a side request."""

    conversation: Conversation
    instructions: str
    steps: list[Step]


def _recent() -> deque[Any]:
    return deque(maxlen=_REMEMBERED)


@dataclass(slots=True)
class ProcessHistory:
    """The recent prompts, replies and calls of one process."""

    latest: Conversation | None = None
    """The latest conversation that made a call or was offered tools."""
    acting_instructions: deque[str] = field(default_factory=_recent)
    """Digests of the system prompts under which a reply's text was run."""
    prompts: deque[str] = field(default_factory=_recent)
    """The openings of the prompts in conversations that can act."""
    single_exchanges: deque[SingleExchange] = field(default_factory=_recent)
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
            self._delegations.append(_Delegation(call, instructions, subagent_prompts_in(call)))

    def quotes_a_reply(self, text: str) -> bool:
        return any(reply in text for reply in self._replies)

    def quotes_a_prompt(self, text: str) -> bool:
        return any(prompt in text for prompt in self.prompts)

    def is_mid_call(self) -> bool:
        return bool(self.latest and self.latest.pending)

    def note_continued(self, conversation: Conversation) -> None:
        for single in [single for single in self.single_exchanges if single.conversation is conversation]:
            self.single_exchanges.remove(single)

    def caller_of(self, prompt: str, instructions: str) -> Step | None:
        """The call that started a sub-agent with this prompt and system prompt."""
        best, best_rank = None, (0, False)
        for delegation in self._delegations:
            waiting = delegation.call.status in ("pending", "running")
            specialised = delegation.instructions != instructions
            quoted = max(
                (len(candidate) for candidate in delegation.prompts if _quotes(prompt, candidate)), default=0
            )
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

    def fork_caller_of(self, prompt: str) -> Step | None:
        """The call that started a sub-agent which inherits its parent's history, and adds this prompt."""
        free = (
            it for it in self._delegations if it.call.action == "delegate" and it.prompts and not it.taken
        )
        return next((it.take() for it in free if _quotes(prompt, it.prompts[0])), None)


def subagent_prompts_in(call: Step) -> list[str]:
    """The texts in a call that could be a sub-agent's prompt, longest first."""
    arguments = call.arguments or ""
    if call.action == "code":
        texts = re.findall(r"[\"']([^\"'\\\n]+)", arguments)
    else:
        texts = list(strings_in(unpacked(arguments)))
    texts = sorted((text.strip() for text in texts), key=len, reverse=True)[:8]
    return [text for text in texts if text]


def _quotes(prompt: str, candidate: str) -> bool:
    return candidate in prompt if len(candidate) >= _SHORTEST_QUOTED_PROMPT else candidate == prompt


def is_side_request(text: str) -> bool:
    return re.search(SIDE_REQUEST, text[:_SIDE_REQUEST_CHARACTERS]) is not None
