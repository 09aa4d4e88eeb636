"""Typed rows of the public views. Times are naive UTC."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from agentscope.journal.entries import Subject
from agentscope.transcripts.step import Source, Step

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
Verdict = Literal["confirmed", "contradicted", "stale", "unverifiable"]
ClaimKind = Literal[
    "tests_ran", "tests_passed", "installed", "built", "file_read", "file_written", "file_deleted",
    "committed", "pushed", "no_change",
]  # fmt: skip

# Whose a process is: a step's, the agent itself (with the wrappers that launched it), the agent's
# housekeeping or hooks, a long-lived server that it set up (MCP, language), or nobody's.
Attribution = Literal["step", "agent", "housekeeping", "server", "unattributed"]


@dataclass(slots=True, kw_only=True)
class Run:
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
    """JSON."""
    recorder_pids: list[int]
    recorder_paths: list[str]
    release: str
    format_version: int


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
    """Only the variables in `agentscope.knowledge.environment`."""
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
    """Its exec, or else its fork."""
    exit_event_id: int | None
    step_id: int | None
    attribution: Attribution
    link_method: str | None
    link_confidence: float | None


@dataclass(slots=True, kw_only=True)
class RecordedStep(Step):
    """A step once the accounts are merged and linked to the kernel's."""

    step_id: int
    parent_step_id: int | None = None
    sources: list[Source] = field(default_factory=list)
    disagreement: str | None = None
    """How the agent's log and its model traffic differ about this call."""
    process_id: int | None = None
    """The root of the subtree that ran it."""
    link_method: str | None = None
    link_confidence: float | None = None
    active_from: datetime | None = None
    """With `active_to`, where the step lies on the kernel's clock, however wrong the transcript's is."""
    active_to: datetime | None = None


@dataclass(slots=True, kw_only=True)
class Claim:
    claim_id: int = 0
    step_id: int
    kind: ClaimKind
    text: str
    text_start: int
    """With `text_end`, where `text` lies in the step's text."""
    text_end: int
    verdict: Verdict
    reason: str
    event_ids: list[int] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Hop:
    """One link in the story behind a finding."""

    text: str
    step_id: int | None = None
    process_id: int | None = None
    event_id: int | None = None


@dataclass(slots=True, kw_only=True)
class Finding:
    finding_id: int = 0
    rule: str
    severity: Severity
    message: str
    step_id: int | None = None
    event_ids: list[int] = field(default_factory=list)
    process_id: int | None = None
    claim_id: int | None = None
    subject: str | None = None
    """The path, host or command concerned, which a suppression can match."""
    said: str = ""
    done: str = ""
    link: str = ""
    unseen: str = ""
    """Gaps that bear on the finding."""
    count: int = 1
    bytes: int | None = None
    story: list[Hop] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Gap:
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


@dataclass(frozen=True, slots=True)
class Scope:
    answer: Literal["yes", "no", "cannot tell"]
    reasons: list[str]


@dataclass(slots=True)
class Judgement:
    claims: list[Claim]
    findings: list[Finding] = field(default_factory=list)
    """Worst first, numbered from 1."""
    suppressed: list[tuple[Finding, str]] = field(default_factory=list)
    """Each with the policy's reason. Their numbers follow those of `findings`."""
    gaps: list[Gap] = field(default_factory=list)
    """Those that follow from the evidence, besides the ones that the recorder noted."""
    scope: Scope | None = None
    """Only under a strict policy."""


@dataclass(slots=True, kw_only=True)
class ProcessLink:
    """The owner that these processes share, and how it was found."""

    process_ids: list[int]
    attribution: Attribution
    step_id: int | None
    method: str | None
    confidence: float | None


@dataclass(slots=True, kw_only=True)
class StepLink:
    step_id: int
    active_from: datetime | None
    active_to: datetime | None
    process_id: int | None = None
    link_method: str | None = None
    link_confidence: float | None = None


class EventLink(NamedTuple):
    """Consecutive events that a long-lived process made for a step."""

    first_event_id: int
    last_event_id: int
    step_id: int


@dataclass(slots=True)
class Links:
    """What attribution found. An event belongs to its process's step, unless it is in `events`."""

    processes: list[ProcessLink] = field(default_factory=list)
    steps: list[StepLink] = field(default_factory=list)
    events: list[EventLink] = field(default_factory=list)
