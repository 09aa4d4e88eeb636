"""What the agent said in each of its messages."""

from agentscope.analysis.claims.extract.reading import Reading, read
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.model.run import RecordedStep


def readings(case: RunFacts) -> dict[int, Reading]:
    """By step. History is never judged. Ask for them through `case.fact`."""
    return {step.step_id: read(step.text) for step in case.steps.values() if _is_speech(step)}


def _is_speech(step: RecordedStep) -> bool:
    return step.kind == "assistant" and bool(step.text) and not step.history
