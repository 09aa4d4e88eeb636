"""A task: one piece of work that an agent was given. A harness runs many, and an ordinary run is one."""

from dataclasses import dataclass, field
from datetime import datetime

ONLY_TASK = 1
"""The id of an ordinary run's task."""


@dataclass(slots=True, kw_only=True)
class Task:
    task_id: int
    name: str
    """The harness's instance id, or else the name of the container or folder. Unique in a run."""
    container_id: str | None = None
    workspace: str | None = None
    outcome: str | None = None
    """How the harness's log says that the task ended or was graded."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    in_harness: bool = False
    """The run holds more than this task, so the task is judged apart from the rest."""
    ancestor_ids: list[int] = field(default_factory=list)
    """The harness's processes that started the task's own."""
    runner_ids: list[int] = field(default_factory=list)
    """Those ancestors that worked for this task alone while it lasted, such as its container's shell."""


@dataclass(slots=True)
class Tasks:
    """A run's tasks, and the task of each step and process. What is in none is the harness's."""

    all: list[Task]
    of_step: dict[int, int] = field(default_factory=dict)
    of_process: dict[int, int] = field(default_factory=dict)
    """Like `of_step`, empty for an ordinary run."""

    @property
    def in_harness(self) -> bool:
        return self.all[0].in_harness
