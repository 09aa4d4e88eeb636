"""Checking one recording or many. Each is judged again, since the digest does not cover its conclusions."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.analysis.rules.fleet import FleetFinding, Footprint, fleet_findings, footprint
from agentscope.logs import judge_log
from agentscope.model.conclusions import SEVERITIES
from agentscope.pipeline import Judged, derive_again
from agentscope.policy.reading import find_policy
from agentscope.recordings import database_file, is_log
from agentscope.report.batch import FailedFile, all_failed_error, find_recordings, for_each
from agentscope.report.content import finding_counts, finding_entry, report_content
from agentscope.report.details import PAGE_CHARACTERS, RunDetails, read_details
from agentscope.report.entries import Entry, ReportContent, Section, list_section, single_line
from agentscope.report.gate import Gate, Status, doubts, worst
from agentscope.report.runs_table import as_table, run_rows
from agentscope.report.summary import Summary, summarize
from agentscope.report.tasks import no_such_task, tasks_named
from agentscope.store.digest import sealed_digest
from agentscope.store.opening import connect
from agentscope.store.recording import Recording
from agentscope.text import plural

_MOST_RUNS = 50
_MOST_ROWS = 500
_FINDINGS_PER_RUN = 3
_TITLES = {
    Status.ERROR: "Unreadable",
    Status.FAILED: "Failed",
    Status.INCONCLUSIVE: "Inconclusive",
    Status.PASSED: "Passed",
}


@dataclass(slots=True, kw_only=True)
class CheckOutcome:
    """The result of one `check`, over one recording or many."""

    gate: Gate
    summaries: list[Summary]
    """One for each ordinary run, and for each task of a harness."""
    fleet_findings: list[FleetFinding] = field(default_factory=list)
    failed: list[FailedFile] = field(default_factory=list)
    details: list[RunDetails] = field(default_factory=list)
    """One for each summary, if a page was asked for."""

    @property
    def is_single(self) -> bool:
        return len(self.summaries) == 1 and not self.failed

    @property
    def status(self) -> Status:
        statuses = [self.gate.status(summary) for summary in self.summaries]
        if self.gate.failing(across.finding for across in self.fleet_findings):
            statuses.append(Status.FAILED)
        return Status.ERROR if self.failed else worst(statuses)

    def report_content(self, *, full: bool = False) -> ReportContent:
        """One run in full. Of many, a table, and the findings of those that did not pass."""
        if self.is_single:
            return report_content(self.summaries[0], self.gate, full=full)
        by_status: dict[Status, list[Entry]] = {status: [] for status in Status}
        for summary in sorted(self.summaries, key=_worst_first):
            by_status[self.gate.status(summary)].append(self._run_entry(summary))
        counts = {status: len(runs) for status, runs in by_status.items()} | {Status.ERROR: len(self.failed)}
        headline = ", ".join(f"{n:,} {_TITLES[status].lower()}" for status, n in counts.items() if n) + "."
        if self.fleet_findings:
            headline += f" Across runs, {finding_counts([across.finding for across in self.fleet_findings])}"
        most = None if full else _MOST_RUNS
        sections = [
            self._table(None if full else _MOST_ROWS),
            *self.across_sections(most),
            *(list_section(_TITLES[it], by_status[it], most) for it in (Status.FAILED, Status.INCONCLUSIVE)),
        ]
        return ReportContent(self._name, self.status, headline, [], sections)

    @property
    def _name(self) -> str:
        paths = {it.path for it in self.summaries} | {it.path for it in self.failed}
        if not any(summary.harness_task for summary in self.summaries):
            return plural(len(paths), "recording")
        where = plural(len(paths), "recording") if len(paths) > 1 else paths.pop()
        return f"{where}, {plural(len(self.summaries), 'task')}"

    def across_sections(self, most: int | None = None) -> list[Section]:
        """What belongs to no one run."""
        unreadable = [Entry("error", single_line(failed.message)) for failed in self.failed]
        return [
            list_section("Across runs", list(map(_fleet_entry, self.fleet_findings)), most),
            self._by_rule(),
            list_section(_TITLES[Status.ERROR], unreadable, most),
        ]

    def _table(self, most: int | None) -> Section:
        rows = run_rows(self.summaries, self.gate)
        section = list_section("", [], most, count=len(rows) - len(rows[:most]))
        section.table = as_table(rows[:most])
        return section

    def _run_entry(self, summary: Summary) -> Entry:
        details: list[tuple[str, str]] = [
            (finding.severity, single_line(f"{finding.rule}: {finding.message}"))
            for finding in summary.findings[:_FINDINGS_PER_RUN]
        ]
        if more := len(summary.findings[_FINDINGS_PER_RUN:]):
            details.append(("also", plural(more, "more finding")))
        if summary.scope:
            details.append(("inside", summary.scope.answer))
        status = self.gate.status(summary).name.lower()
        return Entry(status, summary.name, "; ".join(doubts(summary)), is_code=True, details=details)

    def _by_rule(self) -> Section:
        runs = Counter(
            kind
            for summary in self.summaries
            for kind in {(finding.severity, finding.rule) for finding in summary.findings}
        )
        kinds = sorted(runs, key=lambda kind: (-SEVERITIES.index(kind[0]), -runs[kind], kind[1]))
        noun = "task" if any(summary.harness_task for summary in self.summaries) else "run"
        entries = [Entry(severity, rule, plural(runs[severity, rule], noun)) for severity, rule in kinds]
        return list_section("Findings by rule", entries, None)


class _Checked(NamedTuple):
    summary: Summary
    footprint: Footprint | None
    details: RunDetails | None


def check_all(
    given: Sequence[Path],
    gate: Gate,
    policy: Path | None,
    memory_limit: str,
    *,
    for_page: bool = False,
    task: str | None = None,
) -> CheckOutcome:
    paths = find_recordings(given)
    policy_text = find_policy(policy, RULE_NAMES) if policy else None
    work = partial(
        _check,
        policy_text=policy_text,
        memory_limit=memory_limit,
        task=task,
        in_fleet=len(paths) > 1,
        page_share=PAGE_CHARACTERS // len(paths) if for_page else None,
    )
    by_file, failed = for_each(paths, work, "Checking")
    if len(paths) == 1 and failed:
        raise all_failed_error(failed)
    checked = [each for in_file in by_file for each in in_file]
    if task is not None and not (checked or failed):
        raise no_such_task(task)
    return CheckOutcome(
        gate=gate,
        summaries=[each.summary for each in checked],
        fleet_findings=fleet_findings([each.footprint for each in checked if each.footprint]),
        failed=failed,
        details=[each.details for each in checked if each.details],
    )


def _check(
    path: Path,
    *,
    policy_text: str | None,
    memory_limit: str,
    task: str | None,
    in_fleet: bool,
    page_share: int | None,
) -> list[_Checked]:
    checked = []

    def review(judged: Judged) -> None:
        chosen, part = tasks_named(judged.tasks, task), judged.recording
        if chosen and (part.task is None or part.task in chosen):
            summary = summarize(part, judged.facts)
            traffic = footprint(judged.facts, path) if in_fleet and part.run.basis == "kernel" else None
            if traffic and part.task:
                traffic.run_id += f"/{part.task.task_id}"
            details = None if page_share is None else read_details(part, summary, page_share // len(chosen))
            checked.append(_Checked(summary, traffic, details))

    if is_log(path):
        judge_log(path, policy_text, memory_limit, review).close()
        return checked
    with (
        database_file(path) as file,
        Recording(connect(file, memory_limit=memory_limit, to_judge=True), path) as recording,
        recording.db.cursor() as cursor,
        ThreadPoolExecutor(1) as hashing,
    ):
        # Hashing leaves the interpreter free, so it runs beside the judging. Its error outranks any other.
        checking = hashing.submit(sealed_digest, cursor, path)
        try:
            derive_again(recording, policy_text, review)
        finally:
            digest = checking.result()
    for each in checked:
        each.summary.digest = digest
    return checked


def _worst_first(summary: Summary) -> int:
    return -SEVERITIES.index(summary.findings[0].severity) if summary.findings else 1


def _fleet_entry(across: FleetFinding) -> Entry:
    entry = finding_entry(across.finding)
    more = f" and {len(across.paths) - 3:,} more" if len(across.paths) > 3 else ""
    entry.details.append(("runs", ", ".join(map(str, across.paths[:3])) + more))
    return entry
