"""A run, with its processes, steps and gaps. These are rows of the public views; times are naive UTC."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from agentscope.model.step import Source, Step

Subject = Literal["process", "file", "network", "transcript"]
"""What a gap can hide."""

Basis = Literal["kernel", "transcript"]
"""What a conclusion rests on: what the kernel saw or, where nothing was recorded, the transcript's word."""

Attribution = Literal["step", "agent", "housekeeping", "server", "unattributed"]
"""What a process belongs to: a step, the agent itself (with the wrappers that launched it), the agent's
housekeeping or hooks, a long-lived server that the agent started (MCP, language), or none of these."""

LinkMethod = Literal["id", "command", "wrapped", "argv", "similar", "session", "path", "time"]
"""How a step was matched to its processes or events."""

LINK_WORDING: dict[LinkMethod, str] = {
    "id": "by the call's id",
    "command": "by its command line",
    "wrapped": "by a command line that contains it",
    "argv": "by its arguments",
    "similar": "by a command line that is nearly the same",
    "session": "through a shell or server that was already running",
    "path": "by the paths that it names",
    "time": "by time alone",
}


@dataclass(slots=True, kw_only=True)
class Run:
    """What was recorded, where and when."""

    run_id: str
    command: str | None
    argv: list[str]
    cwd: str | None
    workspace: str | None
    home: str | None
    uid: int | None
    user_name: str | None
    hostname: str | None
    kernel: str | None
    backend: str
    """`bpf`, `strace`, or `none` for a file that holds transcripts alone."""
    started_at: datetime
    ended_at: datetime
    exit_code: int | None
    lost_events: int
    complete: bool
    labels: dict[str, str]
    policy: str | None
    baseline: str
    """A `Baseline` as JSON."""
    recorder_pids: list[int]
    recorder_paths: list[str]
    release: str
    format_version: int

    @property
    def basis(self) -> Basis:
        return "transcript" if self.backend == "none" else "kernel"


@dataclass(slots=True, kw_only=True)
class Process:
    """One program run. A fork and its first exec are one; each further exec starts a child of the last."""

    process_id: int
    parent_id: int | None
    pid: int | None
    exe: str
    script: str | None
    """The file with the `#!` line, when `exe` is its interpreter."""
    argv: list[str]
    argv_truncated: bool
    cwd: str
    environment: dict[str, str]
    """Only the variables in `knowledge.agents.KEPT_VARIABLES`."""
    uid: int | None
    gid: int | None
    adopted: bool
    """It was already running when tracing began."""
    started_at: datetime
    exec_at: datetime | None
    """None for a fork that never called exec; it shows its parent's program."""
    ended_at: datetime | None
    """None if it outlived the recording."""
    replaced_by: int | None
    """The next program in the same pid. All of them share the pid's final `exit_code` and `signal`."""
    exit_code: int | None
    signal: int | None
    cpu_ms: float | None
    peak_rss: int | None
    bytes_read: int
    bytes_written: int
    start_event_id: int | None
    """Its exec event, or its fork event if it never called exec."""
    exit_event_id: int | None
    step_id: int | None
    attribution: Attribution
    link_method: str | None
    link_confidence: float | None
    container_id: str | None = None
    sets_up_container: bool | None = None
    """True for a container's runtime and its helpers. Their starts and ends are their only events."""


@dataclass(slots=True, kw_only=True)
class RecordedStep(Step):
    """A step after its sources have been merged and it has been linked to processes."""

    step_id: int
    parent_step_id: int | None = None
    sources: list[Source] = field(default_factory=list)
    disagreement: str | None = None
    """How the agent's log and its model traffic differ about this call."""
    process_id: int | None = None
    """The root of the subtree that ran it."""
    link_method: LinkMethod | None = None
    link_confidence: float | None = None
    active_from: datetime | None = None
    """With `active_to`, where the step lies on the kernel's clock, however wrong the transcript's is."""
    active_to: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class EventRef:
    """Identifies one event, or the first of a group of similar events."""

    event_id: int
    ts: datetime
    process_id: int
    step_id: int | None

    def as_fields(self) -> dict[str, Any]:
        """The arguments that place an instance of a subclass at this event."""
        return {name: getattr(self, name) for name in EventRef.__dataclass_fields__}


@dataclass(slots=True, kw_only=True)
class Gap:
    """Something that the recording may have missed."""

    kind: str
    detail: str
    started_at: datetime | None = None
    """None means from the start of the run, as `ended_at` None means to its end."""
    ended_at: datetime | None = None
    process_id: int | None = None
    hides: list[Subject] = field(default_factory=list)
    blocking: bool = False
    """`check` cannot vouch for a run that has this gap."""
    count: int | None = None


class ProcessTree:
    """A run's processes by process_id. Iterates in order of start, so parents come before their children."""

    def __init__(self, processes: Iterable[Process]) -> None:
        self._by_id = {process.process_id: process for process in processes}
        self._children: dict[int | None, list[Process]] = defaultdict(list)
        for process in self._by_id.values():
            self._children[process.parent_id].append(process)

    def __getitem__(self, process_id: int) -> Process:
        return self._by_id[process_id]

    def __contains__(self, process_id: int) -> bool:
        return process_id in self._by_id

    def __iter__(self) -> Iterator[Process]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def roots(self) -> list[Process]:
        return self._children.get(None, [])

    def parent(self, process: Process) -> Process | None:
        return None if process.parent_id is None else self._by_id.get(process.parent_id)

    def children(self, process: Process) -> list[Process]:
        return self._children.get(process.process_id, [])

    def ancestors(self, process: Process) -> Iterator[Process]:
        """The process's ancestors, nearest first."""
        while (parent := self.parent(process)) and parent.process_id < process.process_id:
            yield parent
            process = parent

    def subtree(self, process: Process) -> Iterator[Process]:
        """`process` and all its descendants, depth first."""
        pending = [process]
        while pending:
            current = pending.pop()
            yield current
            pending.extend(reversed(self.children(current)))
