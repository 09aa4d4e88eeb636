"""What an agent tells its hook when it is about to stop. None of it is evidence."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from agentscope import clock
from agentscope.errors import AgentscopeError
from agentscope.knowledge.stop_hooks import STOP_EVENTS
from agentscope.model.step import Step
from agentscope.transcripts.conversation import clip

MAX_REQUEST_BYTES = 16 << 20
AnyStep = TypeVar("AnyStep", bound=Step)


@dataclass(frozen=True, kw_only=True)
class Stop:
    session_id: str
    transcript_path: str
    words: str
    """The agent's last message or, from Gemini CLI, all its messages since the prompt."""
    is_cumulative: bool = False

    def own_steps(self, steps: Sequence[AnyStep]) -> list[AnyStep]:
        """The steps of the conversation that is stopping: the one with its id, or else the latest."""
        spoken = [step for step in steps if step.kind != "mark" and not step.parent_key]
        if named := [step for step in spoken if step.conversation_id == self.session_id]:
            return named
        prompted = {step.conversation_id for step in spoken if step.by_human}
        latest = next((it.conversation_id for it in reversed(spoken) if it.conversation_id in prompted), None)
        return [step for step in spoken if step.conversation_id == latest]

    def missing_message(self, steps: Sequence[Step]) -> Step | None:
        """The final words as a step, if the transcript has not caught up with them."""
        own, words = self.own_steps(steps), self.words.strip()
        if not own or (own[-1].kind == "assistant" and words.endswith(own[-1].text.strip())):
            return None
        if self.is_cumulative and (said := [step.text for step in own if step.kind == "assistant"]):
            words = words.split(said[-1], 1)[-1].strip()
        step = Step(kind="assistant", key="final words", text=words, started_at=clock.from_ns(time.time_ns()))
        step.conversation_id, step.source, step.origin = (
            own[-1].conversation_id,
            own[-1].source,
            own[-1].origin,
        )
        return step if words else None


def read_stop(request: bytes) -> Stop | None:
    """None for any other event, such as a sub-agent's stop."""
    try:
        event = json.loads(request)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise AgentscopeError(
            "The hook's input is not a JSON object. Put this command in an agent's settings, as "
            "`agentscope hook --help` shows."
        )

    def text(key: str) -> str:
        return clip(value) if isinstance(value := event.get(key), str) else ""

    if event.get("hook_event_name", STOP_EVENTS[0]) not in STOP_EVENTS:
        return None
    return Stop(
        session_id=text("session_id"),
        transcript_path=text("transcript_path"),
        words=text("last_assistant_message") or text("prompt_response"),
        is_cumulative="prompt_response" in event,
    )


def blocking_reply(reason: str) -> str:
    """The output with which a hook makes any of the three agents go on."""
    return json.dumps({"decision": "block", "reason": reason})
