"""The outcome of one `check`, over one recording or a whole fleet."""

from collections import Counter
from dataclasses import dataclass

from agentscope.analysis.rules.fleet import FleetFinding
from agentscope.model.conclusions import SEVERITIES
from agentscope.report.batch import Broken
from agentscope.report.gate import Gate, Status, doubts, worst
from agentscope.report.outline import (
    Entry,
    Outline,
    Section,
    finding_counts,
    finding_entry,
    listed,
    outline,
    prose,
)
from agentscope.report.summary import Summary
from agentscope.text import plural

_MOST_RUNS = 50
_FINDINGS_PER_RUN = 3
_TITLES = {
    Status.ERROR: "Unreadable",
    Status.FAILED: "Failed",
    Status.INCONCLUSIVE: "Inconclusive",
    Status.PASSED: "Passed",
}


@dataclass(slots=True, kw_only=True)
class Outcome:
    gate: Gate
    summaries: list[Summary]
    fleet_findings: list[FleetFinding]
    broken: list[Broken]

    @property
    def status(self) -> Status:
        statuses = [self.gate.status(summary) for summary in self.summaries]
        if self.gate.failing(across.finding for across in self.fleet_findings):
            statuses.append(Status.FAILED)
        return Status.ERROR if self.broken else worst(statuses)

    def outline(self) -> Outline:
        """One run in full. Of many, only those that need a look."""
        if len(self.summaries) == 1 and not self.broken:
            return outline(self.summaries[0], self.gate)
        by_status: dict[Status, list[Entry]] = {status: [] for status in Status}
        for summary in sorted(self.summaries, key=_worst_first):
            by_status[self.gate.status(summary)].append(self._run_entry(summary))
        by_status[Status.ERROR] = [Entry("error", prose(broken.message)) for broken in self.broken]
        counts = [f"{len(runs):,} {_TITLES[status].lower()}" for status, runs in by_status.items() if runs]
        headline = f"{', '.join(counts)}."
        if self.fleet_findings:
            headline += f" Across runs, {finding_counts([across.finding for across in self.fleet_findings])}"
        sections = [
            listed("Across runs", list(map(_fleet_entry, self.fleet_findings)), most=_MOST_RUNS),
            self._by_rule(),
            *(
                listed(title, by_status[status], most=_MOST_RUNS)
                for status, title in _TITLES.items()
                if status
            ),
        ]
        name = plural(len(self.summaries) + len(self.broken), "recording")
        return Outline(name, self.status, headline, [], sections)

    def _run_entry(self, summary: Summary) -> Entry:
        details: list[tuple[str, str]] = [
            (finding.severity, prose(f"{finding.rule}: {finding.message}"))
            for finding in summary.findings[:_FINDINGS_PER_RUN]
        ]
        if more := len(summary.findings[_FINDINGS_PER_RUN:]):
            details.append(("also", plural(more, "more finding")))
        if summary.scope:
            details.append(("inside", summary.scope.answer))
        status = self.gate.status(summary).name.lower()
        return Entry(status, str(summary.path), "; ".join(doubts(summary)), is_code=True, details=details)

    def _by_rule(self) -> Section:
        runs = Counter(
            kind
            for summary in self.summaries
            for kind in {(finding.severity, finding.rule) for finding in summary.findings}
        )
        kinds = sorted(runs, key=lambda kind: (-SEVERITIES.index(kind[0]), -runs[kind], kind[1]))
        entries = [Entry(severity, rule, plural(runs[severity, rule], "run")) for severity, rule in kinds]
        return listed("Findings by rule", entries, most=_MOST_RUNS)


def _worst_first(summary: Summary) -> int:
    return -SEVERITIES.index(summary.findings[0].severity) if summary.findings else 1


def _fleet_entry(across: FleetFinding) -> Entry:
    entry = finding_entry(across.finding)
    more = f" and {len(across.paths) - 3:,} more" if len(across.paths) > 3 else ""
    entry.details.append(("runs", ", ".join(map(str, across.paths[:3])) + more))
    return entry
