"""The gate, which turns the summary of a run into the exit status of `check`."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from agentscope.model.conclusions import SEVERITIES, Finding, Severity
from agentscope.report.summary import Summary


class Status(IntEnum):
    PASSED = 0
    FAILED = 1
    ERROR = 2
    INCONCLUSIVE = 3


WORST_FIRST = (Status.ERROR, Status.FAILED, Status.INCONCLUSIVE, Status.PASSED)

_DOUBTS = {
    "lost_events": "events were lost",
    "incomplete": "the recording is incomplete",
    "filter": "events were filtered out",
    "io_uring": "a process used io_uring",
    "32_bit": "a process made 32-bit calls",
    "unreadable": "a process could not be inspected",
    "daemon": "work was handed to a daemon",
    "left_running": "work outlived the recording",
    "missing_steps": "part of the transcript could not be read",
    "no_transcript": "there is no transcript",
    "no_kernel": "nothing was recorded from the kernel",
    "analysis": "the judging failed",
}


@dataclass(frozen=True)
class Gate:
    fail_on: Severity = "medium"
    allow_gaps: bool = False

    def failing(self, findings: Iterable[Finding]) -> list[Finding]:
        lowest = SEVERITIES.index(self.fail_on)
        return [finding for finding in findings if SEVERITIES.index(finding.severity) >= lowest]

    def status(self, summary: Summary) -> Status:
        if self.failing(summary.findings) or (summary.scope and summary.scope.answer == "no"):
            return Status.FAILED
        return Status.INCONCLUSIVE if doubts(summary) and not self.allow_gaps else Status.PASSED


DEFAULT_GATE = Gate()


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default=Status.PASSED)


def doubts(summary: Summary) -> list[str]:
    """Why the run cannot be vouched for, whatever was or was not found."""
    kinds = [gap.kind for gap in summary.gaps if gap.blocking]
    if not summary.step_count:
        kinds.insert(0, "no_transcript")
    if not summary.run.complete:
        kinds.append("incomplete")
    if summary.run.lost_events:
        kinds.append("lost_events")
    reasons = [_DOUBTS.get(kind, f"it has a gap of the kind {kind}") for kind in dict.fromkeys(kinds)]
    if not reasons and summary.scope and summary.scope.answer == "cannot tell":
        return ["whether it stayed in scope cannot be told"]
    return reasons
