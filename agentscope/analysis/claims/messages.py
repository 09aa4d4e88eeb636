"""What the agent said in each of its messages."""

from agentscope.analysis.case import Case
from agentscope.analysis.claims.prose.reading import Reading, read
from agentscope.store.rows import RecordedStep


def readings(case: Case) -> dict[int, Reading]:
    """By step. History is never judged. Ask for them through `case.fact`."""
    return {step.step_id: read(step.text) for step in case.steps.values() if _is_speech(step)}


def _is_speech(step: RecordedStep) -> bool:
    return step.kind == "assistant" and bool(step.text) and not step.history
