"""The links made so far. Each stage of attribution reads it and adds to it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from agentscope.model.run import Attribution, LinkMethod, Process, ProcessTree, RecordedStep, Run
from agentscope.query.attribution.queries import WorkInterval
from agentscope.query.run import RunQuery


class Label(NamedTuple):
    """The owner of a process."""

    attribution: Attribution
    method: str | None = None
    """A `LinkMethod` for a step's process, and otherwise the reason for the attribution."""
    confidence: float | None = None
    step_id: int | None = None


AGENT, _UNATTRIBUTED = Label("agent"), Label("unattributed")
CONTAINER_SETUP = Label("housekeeping", "container-setup")


@dataclass(slots=True)
class Link:
    """How a step was matched to the kernel's events, and the time that those events cover."""

    process_id: int | None
    method: LinkMethod
    confidence: float
    start: datetime
    end: datetime


def is_call(step: RecordedStep) -> bool:
    """Whether the step is a tool call, or a command that the user typed into the agent."""
    return step.kind == "tool" or step.command is not None


class LinkState:
    def __init__(self, query: RunQuery, run: Run, steps: list[RecordedStep], tree: ProcessTree) -> None:
        self.query = query
        self.run = run
        self.tree = tree
        self.steps = [step for step in steps if not step.history]
        self.calls = [step for step in self.steps if is_call(step) and step.action != "remote"]
        self.writers = Writers(self.steps, tree)
        self.labels: dict[int, Label] = {}
        """By process id. A process with no label of its own inherits one: see `all_labels`."""
        self.links: dict[int, Link] = {}
        """By step id."""
        self.intervals: list[WorkInterval] = []
        self.events: dict[int, int] = {}
        """The step ids of single events, by event id. These take precedence over `intervals`."""
        self.sessions: set[int] = set()
        """Persistent shells. Like the agent's, their children do not inherit their label."""
        self.launchers: set[int] = set()

    def unlinked(self) -> list[RecordedStep]:
        """Return the calls that should have run and have no link yet."""
        return [step for step in self.calls if step.step_id not in self.links and step.status != "refused"]

    @cached_property
    def has_parallel_conversations(self) -> bool:
        """Whether one process's calls went back and forth between top-level conversations."""
        calls = [(it.started_at, it) for it in self.calls if it.started_at and it.parent_step_id is None]
        current: dict[int | None, str] = {}
        seen = set()
        for _, step in sorted(calls, key=itemgetter(0)):
            key = step.writer_id, step.conversation_id
            if key in seen and current[step.writer_id] != step.conversation_id:
                return True
            seen.add(key)
            current[step.writer_id] = step.conversation_id
        return False

    def end_of(self, process: Process) -> datetime:
        """Return when the process's pid ended, including the programs that it went on to exec."""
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
        """Yield `process` and the next few programs that its pid went on to exec."""
        yield process
        for _ in range(4):
            if process.replaced_by is None:
                return
            process = self.tree[process.replaced_by]
            yield process

    def assign(self, process: Process, step: RecordedStep, method: LinkMethod, confidence: float) -> None:
        """Attribute `process` and its descendants to `step`."""
        self.labels[process.process_id] = Label("step", method, confidence, step.step_id)
        self.add_link(
            step, Link(process.process_id, method, confidence, process.started_at, self.end_of(process))
        )

    def add_link(self, step: RecordedStep, link: Link) -> None:
        """Link `step`. A step keeps its first method and process; later links only extend its time."""
        known = self.links.setdefault(step.step_id, link)
        known.start, known.end = min(known.start, link.start), max(known.end, link.end)
        if known.process_id is None:
            known.process_id = link.process_id

    def labelled(self, attribution: Attribution) -> list[Process]:
        return [
            self.tree[number] for number, label in self.labels.items() if label.attribution == attribution
        ]

    def step_of(self, process: Process) -> int | None:
        """Return the step assigned to this process itself, not one inherited from an ancestor."""
        label = self.labels.get(process.process_id)
        return label.step_id if label else None

    def unlabelled_children(self, process: Process) -> Iterator[Process]:
        return (child for child in self.tree.children(process) if child.process_id not in self.labels)

    def all_labels(self) -> dict[int, Label]:
        """Return every process's label, its own or inherited. Parents come first, so one pass is enough."""
        labels: dict[int, Label] = {}
        for process in self.tree:
            own = self.labels.get(process.process_id)
            above = labels.get(process.parent_id or 0, _UNATTRIBUTED)
            if own is CONTAINER_SETUP or above is CONTAINER_SETUP:
                label = own or _UNATTRIBUTED
            elif above.step_id is not None:
                # Only another step can take a process out of a step, never another label.
                label = own if own and own.step_id is not None else above
            elif above.attribution == "agent" or process.parent_id in self.sessions:
                label = own or _UNATTRIBUTED
            else:
                label = own or above
            labels[process.process_id] = label
        return labels


class Writers:
    """Locates in the process tree the writers: the processes that wrote a log or called a model."""

    def __init__(self, steps: list[RecordedStep], tree: ProcessTree) -> None:
        self._tree = tree
        named = {step.writer_id for step in steps if step.kind != "mark"}
        self.ids = {process.process_id for process in tree if process.process_id in named}
        self._within: dict[int, set[int]] = defaultdict(set)
        for writer in sorted(self.ids):
            for process in (tree[writer], *tree.ancestors(tree[writer])):
                self._within[process.process_id].add(writer)

    def with_ancestors(self) -> list[Process]:
        return [self._tree[number] for number in self._within]

    def within(self, process: Process) -> set[int]:
        """Return the writers in the subtree of `process`, itself included."""
        return self._within.get(process.process_id) or set()

    def above(self, process: Process) -> Iterator[int]:
        """Yield the writers among the ancestors of `process`, nearest first."""
        writer = self._nearest_above.get(process.process_id)
        while writer:
            yield writer
            writer = self._nearest_above[writer]

    @cached_property
    def _nearest_above(self) -> dict[int | None, int | None]:
        nearest: dict[int | None, int | None] = {}
        for process in self._tree:
            parent = process.parent_id
            nearest[process.process_id] = parent if parent in self.ids else nearest.get(parent)
        return nearest
