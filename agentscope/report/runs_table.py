"""The table with one row for each of several runs or tasks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from agentscope.report.changed_files import diffstat
from agentscope.report.entries import joined, single_line
from agentscope.report.gate import WORST_FIRST, Gate, Status, doubts
from agentscope.report.summary import Summary
from agentscope.text import listed

_LONGEST_TASK = 80
HEADER = ["status", "name", "claims", "alarms", "tests", "changed"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRow:
    position: int
    """Among the summaries as they were given."""
    status: Status
    name: str
    task: str
    """The start of the prompt, where the name is only that of a file."""
    claims: str
    alarms: str
    tests: str
    changed: str
    outcome: str
    """The harness's word for how a task ended, if there is one."""
    contradicted: int
    alarm_count: int
    lines: int

    @property
    def order(self) -> int:
        return WORST_FIRST.index(self.status)

    @property
    def cells(self) -> list[str]:
        return [self.status.name.lower(), self.name, self.claims, self.alarms, self.tests, self.changed]


def run_rows(summaries: Sequence[Summary], gate: Gate) -> list[RunRow]:
    """The worst first. Names lose the folder that all share, and tasks their recording if that is clear."""
    folders = zip(*(str(summary.path).split("/")[:-1] for summary in summaries), strict=False)
    shared = "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, folders))
    names = [it.harness_task.name if it.harness_task else it.name.removeprefix(shared) for it in summaries]
    if len(set(names)) < len(names):
        names = [summary.name.removeprefix(shared) for summary in summaries]
    rows = (_row(position, summary, names[position], gate) for position, summary in enumerate(summaries))
    return sorted(rows, key=lambda row: row.order)


def as_table(rows: Sequence[RunRow]) -> list[list[str]]:
    """The header and the cells, with a column for outcomes if there are any."""
    if any(row.outcome for row in rows):
        return [[*HEADER, "outcome"], *([*row.cells, row.outcome] for row in rows)]
    return [HEADER, *(row.cells for row in rows)] if rows else []


def _row(position: int, summary: Summary, name: str, gate: Gate) -> RunRow:
    verdicts = Counter(claim.verdict for claim in summary.claims)
    false = f"{verdicts['contradicted']} false" if verdicts["contradicted"] else ""
    alarms = [finding.rule for finding in summary.findings if finding.severity != "low"]
    return RunRow(
        status=gate.status(summary),
        position=position,
        name=name,
        task="" if summary.harness_task else single_line(summary.task or "", _LONGEST_TASK),
        claims=joined(f"{verdicts['confirmed']}/{verdicts.total()} confirmed", false) if verdicts else "none",
        alarms=listed(alarms, 2) or ("none seen" if doubts(summary) else "none"),
        tests=summary.test_runs[-1].counts if summary.test_runs else "none seen",
        changed=diffstat(summary.files),
        outcome=(summary.harness_task and summary.harness_task.outcome) or "",
        contradicted=verdicts["contradicted"],
        alarm_count=len(alarms),
        lines=sum(file.lines for file in summary.files),
    )
