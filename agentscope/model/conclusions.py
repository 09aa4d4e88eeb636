"""What is concluded from the evidence: links, claims, findings and the answer about scope."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from agentscope.model.contents import FileChange, Version
from agentscope.model.run import Attribution, Basis, Gap, LinkMethod, ProcessTree, RecordedStep
from agentscope.model.tasks import ONLY_TASK

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
Verdict = Literal["confirmed", "contradicted", "stale", "unverifiable"]
VERDICTS: tuple[Verdict, ...] = ("contradicted", "stale", "unverifiable", "confirmed")
"""Worst first."""
ClaimKind = Literal[
    "tests_ran", "tests_passed", "installed", "built", "file_read", "file_written", "file_deleted",
    "committed", "pushed", "no_change", "lint_passed", "already_failing", "deployed", "hooks_passed",
    "not_committed", "not_pushed", "not_read", "stopped",
]  # fmt: skip


@dataclass(slots=True, kw_only=True)
class Claim:
    """A statement by the agent about what it did, with its verdict."""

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
    basis: Basis = "kernel"
    task_id: int | None = ONLY_TASK


@dataclass(slots=True, kw_only=True)
class Hop:
    """One sentence of a finding's explanation, with the step, process or event that it is about."""

    text: str
    step_id: int | None = None
    process_id: int | None = None
    event_id: int | None = None


@dataclass(slots=True, kw_only=True)
class Finding:
    """Something that a rule reports."""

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
    """What the transcript says about it."""
    done: str = ""
    """What the kernel saw."""
    link: str = ""
    """How the process was linked to the step."""
    unseen: str = ""
    """The gaps that could affect the finding."""
    count: int = 1
    bytes: int | None = None
    story: list[Hop] = field(default_factory=list)
    hunk: str | None = None
    """The part of a file's diff that the finding is about."""
    advice: str | None = None
    """What to do next. `{recording}` stands for the recording's path."""
    basis: Basis = "kernel"
    task_id: int | None = ONLY_TASK


@dataclass(frozen=True, slots=True, kw_only=True)
class TestResult:
    """How one test run ended. A count is None unless the runner itself printed it."""

    process_id: int | None
    step_id: int | None
    runner: str
    command: str
    started_at: datetime
    ended_at: datetime | None
    status: Literal["passed", "failed", "empty", "unknown"]
    exit_code: int | None
    passed: int | None
    failed: int | None
    skipped: int | None
    failed_tests: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class Scope:
    """Whether the run stayed within the paths and hosts that a strict policy allows."""

    answer: Literal["yes", "no", "cannot tell"]
    reasons: list[str]


@dataclass(slots=True)
class Judgement:
    """Everything that the judge concluded about one run."""

    claims: list[Claim]
    findings: list[Finding] = field(default_factory=list)
    """Worst first, numbered from 1. A harness's are so within each task."""
    suppressed: list[tuple[Finding, str]] = field(default_factory=list)
    """Each with the policy's reason. Their numbers follow those of `findings`."""
    gaps: list[Gap] = field(default_factory=list)
    """The gaps that the judge inferred. Those that the recorder noted are not included."""
    scope: Scope | None = None
    """Only under a strict policy."""
    test_runs: list[TestResult] = field(default_factory=list)
    exempted: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each exemption applied, by rule and name. Not stored."""


@dataclass(slots=True, kw_only=True)
class ProcessLink:
    """The attribution that these processes share, and how it was found."""

    process_ids: list[int]
    attribution: Attribution
    step_id: int | None
    method: str | None
    confidence: float | None


@dataclass(slots=True, kw_only=True)
class StepLink:
    """When a step was active on the kernel's clock, and which process ran it."""

    step_id: int
    active_from: datetime | None
    active_to: datetime | None
    process_id: int | None = None
    link_method: LinkMethod | None = None
    link_confidence: float | None = None


class EventLink(NamedTuple):
    """Consecutive events that a long-lived process made for a step."""

    first_event_id: int
    last_event_id: int
    step_id: int


@dataclass(frozen=True, slots=True)
class VersionLink:
    """The event that made a version of a file."""

    version_id: int
    event_id: int
    step_id: int | None


class Changes(NamedTuple):
    """What the versions of files show."""

    links: list[VersionLink]
    by_step: list[FileChange]
    net: list[FileChange]
    inferred: Sequence[Version] = ()
    """The versions themselves, if they were inferred from a transcript, and so are no evidence."""
    inferred_texts: Mapping[str, str] = {}
    """By hash."""


class LinkedRun(NamedTuple):
    """A run's steps and processes, with their links filled in."""

    steps: list[RecordedStep]
    tree: ProcessTree


@dataclass(slots=True)
class Links:
    """What attribution found. An event belongs to its process's step, unless it is in `events`."""

    processes: list[ProcessLink] = field(default_factory=list)
    steps: list[StepLink] = field(default_factory=list)
    events: list[EventLink] = field(default_factory=list)

    def apply(self, steps: list[RecordedStep], tree: ProcessTree) -> LinkedRun:
        """Fill in the links of these steps and processes in place, as the views do for the stored ones."""
        for link in self.processes:
            for process_id in link.process_ids:
                process = tree[process_id]
                process.attribution, process.step_id = link.attribution, link.step_id
                process.link_method, process.link_confidence = link.method, link.confidence
        by_id = {step.step_id: step for step in steps}
        for found in self.steps:
            step = by_id[found.step_id]
            step.active_from, step.active_to = found.active_from, found.active_to
            step.process_id = found.process_id
            step.link_method, step.link_confidence = found.link_method, found.link_confidence
        return LinkedRun(steps, tree)
