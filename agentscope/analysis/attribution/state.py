"""The links made so far. Each stage of attribution reads it and adds to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from agentscope.analysis.attribution.writers import Writers
from agentscope.model.run import Attribution, Process, ProcessTree, RecordedStep
from agentscope.store.recording import Recording


class Label(NamedTuple):
    attribution: Attribution
    method: str | None = None
    confidence: float | None = None
    step_id: int | None = None


AGENT, _UNATTRIBUTED = Label("agent"), Label("unattributed")


@dataclass(slots=True)
class Link:
    """How a step was found in the kernel's account, and when it was seen at work."""

    process_id: int | None
    method: str
    confidence: float
    start: datetime
    end: datetime


class Span(NamedTuple):
    """For this long, a long-lived process worked for a step."""

    process_id: int
    step_id: int
    start: datetime
    end: datetime


def is_call(step: RecordedStep) -> bool:
    """A tool call, or a command that the user typed into the agent."""
    return step.kind == "tool" or step.command is not None


class LinkState:
    def __init__(self, recording: Recording, steps: list[RecordedStep], tree: ProcessTree) -> None:
        self.db = recording.db
        self.run = recording.run
        self.tree = tree
        self.steps = [step for step in steps if not step.history]
        self.calls = [step for step in self.steps if is_call(step) and step.action != "remote"]
        self.writers = Writers(self.steps, tree)
        self.labels: dict[int, Label] = {}
        self.links: dict[int, Link] = {}
        self.spans: list[Span] = []
        self.events: dict[int, int] = {}
        """Steps by event_id, for single events. These win over spans."""
        self.sessions: set[int] = set()
        """Persistent shells. Like the agent's, their children do not inherit their label."""
        self.launchers: set[int] = set()

    def unlinked(self) -> list[RecordedStep]:
        """The calls that should have run, and have not been found yet."""
        return [step for step in self.calls if step.step_id not in self.links and step.status != "refused"]

    def end_of(self, process: Process) -> datetime:
        """When its pid ended, however many more programs it ran."""
        return self._ends[process.process_id]

    @cached_property
    def _ends(self) -> dict[int, datetime]:
        ends: dict[int, datetime] = {}
        for process in reversed(list(self.tree)):
            ends[process.process_id] = (
                ends.get(process.replaced_by or 0) or process.ended_at or self.run.ended_at
            )
        return ends

    def programs_of(self, process: Process) -> Iterator[Process]:
        """`process`, and the next few programs that its pid became."""
        yield process
        for _ in range(4):
            if process.replaced_by is None:
                return
            process = self.tree[process.replaced_by]
            yield process

    def give(self, process: Process, step: RecordedStep, method: str, confidence: float) -> None:
        """`process` and its descendants are the step's."""
        self.labels[process.process_id] = Label("step", method, confidence, step.step_id)
        self.note(
            step, Link(process.process_id, method, confidence, process.started_at, self.end_of(process))
        )

    def note(self, step: RecordedStep, link: Link) -> None:
        """A step keeps its first method and process; later links only stretch its time."""
        known = self.links.setdefault(step.step_id, link)
        known.start, known.end = min(known.start, link.start), max(known.end, link.end)
        if known.process_id is None:
            known.process_id = link.process_id

    def labelled(self, attribution: Attribution) -> list[Process]:
        return [
            self.tree[number] for number, label in self.labels.items() if label.attribution == attribution
        ]

    def step_of(self, process: Process) -> int | None:
        """The step that is anchored on this very process."""
        label = self.labels.get(process.process_id)
        return label.step_id if label else None

    def loose_children(self, process: Process) -> Iterator[Process]:
        return (child for child in self.tree.children(process) if child.process_id not in self.labels)

    def inherited(self) -> dict[int, Label]:
        """Every process's label. Parents come first in the tree, so one pass does it."""
        labels: dict[int, Label] = {}
        for process in self.tree:
            own = self.labels.get(process.process_id)
            above = labels.get(process.parent_id or 0, _UNATTRIBUTED)
            if above.step_id is not None:
                # Only another step can take a process out of a step, never an excuse.
                label = own if own and own.step_id is not None else above
            elif above.attribution == "agent" or process.parent_id in self.sessions:
                label = own or _UNATTRIBUTED
            else:
                label = own or above
            labels[process.process_id] = label
        return labels
