"""The whole run on one page: the task, claims, changes, installs, commits, hosts and gaps."""

from agentscope.query.viewer.run_index import RunIndex
from agentscope.query.viewer.scope import Location
from agentscope.report.content import NEVER_SEEN, headline, routine_changes
from agentscope.report.gate import DEFAULT_GATE, Status
from agentscope.report.summary import Commands, Summary, summarize
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.text import human_bytes, shorten
from agentscope.tui.panes.cells import (
    SEVERITY_MARKS,
    VERDICT_MARKS,
    command_line,
    exit_status,
    one_line,
    path_cell,
)
from agentscope.tui.panes.pane import Pane
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, Role, StyledText, fit
from agentscope.tui.widgets.document import LINK, Document

_LISTED = 12
_LONGEST_TASK, _LONGEST_COMMAND = 400, 90
_STATUS_MARKS: dict[Status, StyledText] = {
    Status.PASSED: StyledText("✓", "good"),
    Status.FAILED: StyledText("✗", "high"),
    Status.INCONCLUSIVE: StyledText("?", "low"),
}
_SCOPE_MARKS = {
    "yes": StyledText("✓", "good"),
    "no": StyledText("✗", "high"),
    "cannot tell": StyledText("?", "low"),
}
_CHANGES: dict[str, Role] = {"created": "added", "deleted": "removed", "modified": "low", "written": "low"}


class SummaryPane(Pane):
    title = "Summary"
    prose = True
    hints = (
        ("enter", f"open a {LINK} line"),
        ("e", "next finding"),
        ("/", "search"),
        (";", "SQL"),
        ("+", "zoom"),
    )

    def build(self, db: Database, selection: Selection) -> Document:
        run_index, page = selection.run_index, Document(label_width=6)
        summary = summarize(Recording(db, selection.snapshot.path))
        run = summary.run
        mark = _STATUS_MARKS[DEFAULT_GATE.status(summary)]
        page.add(StyledText(headline(summary), mark.role), prefix=[mark, StyledText(" ")])
        page.gap()
        if selection.snapshot.live:
            page.field(
                "Live", "Still being recorded. No claim is contradicted until the evidence is in.", "accent"
            )
        elif not summary.step_count:
            page.field("Next", "If the agent kept a log, add it with `agentscope import`.", "accent")
        page.field("Task", shorten(summary.task or "", _LONGEST_TASK))
        if run.command:
            command = shorten(command_line(run.argv, run.command, run_index), _LONGEST_COMMAND)
            ending = "" if run.exit_code is None else f" · exit {run.exit_code}"
            page.text(command + ending, "dim", prefix=page.label("Ran"), original=run.command)
        page.field("Tags", " ".join(f"{key}={value}" for key, value in run.labels.items()), "dim")
        _list_scope(page, summary)
        _list_verdicts(page, summary)
        if summary.run.backend != "none":
            _list_changes(page, summary, run_index)
            _list_commands(page, "Installs", summary.installs)
            _list_commands(page, "Commits", summary.commits)
            _list_commands(page, "Pushes and publishes", summary.publishes)
            _list_hosts(page, summary)
        _list_gaps(page, summary)
        return page


def _mark_prefix(mark: StyledText) -> Line:
    return [*fit([mark], 2, right=True), StyledText(" ")]


def _word_prefix(word: StyledText) -> Line:
    return [StyledText("   "), *fit([word], 8), StyledText(" ")]


def _count_unlisted(page: Document, count: int, where: str) -> None:
    if count > _LISTED:
        page.add(StyledText(f"   and {count - _LISTED:,} more. {where}.", "dim"))


def _open_section(page: Document, title: str, count: int) -> None:
    if count:
        page.heading(title, f"{count:,}")


def _list_scope(page: Document, summary: Summary) -> None:
    """Add the answer to whether the run stayed in scope, which only a strict policy asks."""
    if not (scope := summary.scope):
        return
    mark = _SCOPE_MARKS[scope.answer]
    page.heading("Scope")
    page.add(
        StyledText("Did it stay inside?"),
        StyledText(f"  {scope.answer}", mark.role),
        prefix=_mark_prefix(mark),
    )
    for reason in scope.reasons[:_LISTED]:
        page.text(reason, prefix=[StyledText("   ")])
    _count_unlisted(page, len(scope.reasons), "`agentscope check --format json` lists them all")


def _list_verdicts(page: Document, summary: Summary) -> None:
    _open_section(page, "Findings", len(summary.findings))
    for finding in summary.findings[:_LISTED]:
        prefix, location = (
            _mark_prefix(SEVERITY_MARKS[finding.severity]),
            Location(finding_id=finding.finding_id),
        )
        page.add(
            StyledText(one_line(finding.message)), prefix=prefix, location=location, original=finding.message
        )
    _count_unlisted(page, len(summary.findings), "See the Findings tab")
    _open_section(page, "Claims", len(summary.claims))
    for claim in sorted(summary.claims, key=lambda claim: list(VERDICT_MARKS).index(claim.verdict))[:_LISTED]:
        mark = VERDICT_MARKS[claim.verdict]
        words = StyledText(one_line(claim.text)), StyledText(f"  {claim.verdict}", mark.role)
        page.add(
            *words, prefix=_mark_prefix(mark), location=Location(claim_id=claim.claim_id), original=claim.text
        )
    _count_unlisted(page, len(summary.claims), "See the Claims tab")
    _open_section(page, "Suppressed by the policy", len(summary.suppressed))
    for finding, reason in summary.suppressed[:_LISTED]:
        words = StyledText(one_line(finding.message)), StyledText(f"  {one_line(reason)}", "dim")
        page.add(
            *words,
            prefix=_mark_prefix(StyledText("-", "dim")),
            location=Location(step_id=finding.step_id) or None,
        )
    _count_unlisted(page, len(summary.suppressed), "Query the view `suppressed_findings`")


def _list_changes(page: Document, summary: Summary, run_index: RunIndex) -> None:
    page.heading("Files changed", f"{summary.change_count:,}" if summary.changes else "none seen")
    for change in summary.changes[:_LISTED]:
        page.add(
            *path_cell(change.path, run_index),
            StyledText("" if change.in_workspace else "  outside the workspace", "dim"),
            prefix=_word_prefix(StyledText(change.change, _CHANGES[change.change])),
            location=Location(event_id=change.event_id),
            original=change.path,
        )
    _count_unlisted(page, summary.change_count, "See the whole run's Files")
    if routine := routine_changes(summary):
        page.text(routine, "dim", prefix=[StyledText("   ")])


def _list_commands(page: Document, title: str, commands: Commands) -> None:
    _open_section(page, title, commands.count)
    for command in commands.first[:_LISTED]:
        prefix = _word_prefix(exit_status(command.exit_code, None, ended=False))
        page.add(
            StyledText(command.text),
            prefix=prefix,
            location=Location(process_id=command.process_id),
            original=command.text,
        )
    _count_unlisted(page, commands.count, "See the whole run's Processes")


def _list_hosts(page: Document, summary: Summary) -> None:
    page.heading("Hosts", f"{len(summary.hosts):,}" if summary.hosts else "none seen")
    for host in summary.hosts[:_LISTED]:
        traffic = f"↑ {human_bytes(host.bytes_sent)}  ↓ {human_bytes(host.bytes_received)}"
        page.add(
            StyledText(host.label),
            StyledText(f"  {'never reached' if host.failed == host.connections else traffic}", "dim"),
            prefix=_word_prefix(StyledText(host.kind, "tool")),
            location=Location(event_id=host.event_id) or None,
            original=host.name,
        )
    _count_unlisted(page, len(summary.hosts), "See the whole run's Network")


def _list_gaps(page: Document, summary: Summary) -> None:
    page.heading("Not seen")
    details = dict.fromkeys((gap.detail, gap.blocking) for gap in summary.gaps)
    for detail, blocking in sorted(details, key=lambda gap: not gap[1])[:_LISTED]:
        page.text(detail, "low" if blocking else "dim", prefix=_mark_prefix(StyledText("░", "low")))
    _count_unlisted(page, len(details), "Query the view `gaps`")
    page.text(NEVER_SEEN, "dim", prefix=_mark_prefix(StyledText("·", "faint")))
