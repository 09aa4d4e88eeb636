"""What the stop hook told the agent, and what became of each point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agentscope.model.conclusions import Finding
from agentscope.model.run import RecordedStep
from agentscope.transcripts.feedback import Told, is_feedback, told_in

Outcome = Literal["mended", "undone", "not mended"]
"""`mended` has become a note: made true, retracted or admitted. Of `undone`, no finding is left."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    rule: str
    message: str
    """The finding's, when the agent was told."""
    outcome: Outcome
    finding_id: int | None
    """The finding as it is at the end."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Telling:
    step_id: int
    """The hook's message."""
    said_step_id: int | None
    said: str
    """The message with which the agent was about to stop."""
    points: list[Point]


def find_tellings(steps: Sequence[RecordedStep], findings: Sequence[Finding]) -> list[Telling]:
    tellings = []
    last_words: dict[str, RecordedStep] = {}
    for step in steps:
        if step.kind == "assistant" and step.text.strip():
            last_words[step.conversation_id] = step
        elif not step.history and is_feedback(step):
            said = last_words.get(step.conversation_id)
            tellings.append(
                Telling(
                    step_id=step.step_id,
                    said_step_id=said.step_id if said else None,
                    said=said.text if said else "",
                    points=[_point(told, step, findings) for told in told_in(step)],
                )
            )
    return tellings


def _point(told: Told, feedback: RecordedStep, findings: Sequence[Finding]) -> Point:
    """A finding's message can change as the run goes on. Failing it, the rule's worst finding stands in."""
    alike = [it for it in findings if it.rule == told.rule]
    same = (it for it in alike if it.message.startswith(told.message.removesuffix("…")))
    changed = (it for it in alike if it.claim_id is not None or (it.step_id or 0) < feedback.step_id)
    finding = next(same, None) or next(changed, None)
    return Point(
        rule=told.rule,
        message=told.message,
        outcome="undone" if finding is None else "mended" if finding.severity == "low" else "not mended",
        finding_id=finding.finding_id if finding else None,
    )
