"""One account of one conversation, which is the unit of merging."""

from collections import defaultdict
from dataclasses import dataclass, fields

from agentscope.model.run import RecordedStep
from agentscope.model.step import Source, Step
from agentscope.transcripts.buffer import COPY_MARK

_STEP_FIELDS = [field.name for field in fields(Step)]
# The wire is stamped by the kernel and cannot be edited afterwards, so its account comes first.
_PRECEDENCE: tuple[Source, ...] = ("model", "log", "file", "mark")


@dataclass(eq=False, slots=True)
class Thread:
    steps: list[RecordedStep]
    source: Source
    conversation_id: str
    origin: str | None
    writer_id: int | None
    """The first process to write it."""

    @property
    def calls(self) -> list[RecordedStep]:
        return [step for step in self.steps if step.kind == "tool"]

    @property
    def session(self) -> str:
        """The conversation's id, which is the same in a copy."""
        return self.conversation_id.partition(COPY_MARK)[0]


def split_threads(accounts: list[Step]) -> list[Thread]:
    """A later step replaces an earlier one with the same key. A message with no text is withdrawn."""
    grouped: defaultdict[tuple[Source, str], dict[str, Step]] = defaultdict(dict)
    for step in accounts:
        grouped[step.source, step.conversation_id][step.key] = step
    threads = []
    for (source, conversation_id), by_key in grouped.items():
        steps = [_recorded(step) for step in by_key.values() if step.text or step.kind in ("tool", "mark")]
        if steps:
            writer_id = next((step.writer_id for step in steps if step.writer_id), None)
            threads.append(Thread(steps, source, conversation_id, steps[0].origin, writer_id))
    # Of an agent's log and what it printed, the log has the times.
    return sorted(threads, key=lambda it: (_PRECEDENCE.index(it.source), it.steps[0].started_at is None))


def _recorded(step: Step) -> RecordedStep:
    return RecordedStep(
        step_id=0, sources=[step.source], **{name: getattr(step, name) for name in _STEP_FIELDS}
    )
