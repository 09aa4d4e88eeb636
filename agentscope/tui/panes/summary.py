"""The whole run on one page: the task, claims, changes, installs, commits, hosts and gaps."""

from agentscope.report.gate import DEFAULT_GATE, Status
from agentscope.report.notable import Commands
from agentscope.report.outline import NEVER_SEEN, headline, routine_changes
from agentscope.report.summary import Summary, summarize
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.text import human_bytes, shorten
from agentscope.tui.model.outline import Outline
from agentscope.tui.model.place import Place
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import (
    SEVERITY_MARKS,
    VERDICT_MARKS,
    command_line,
    exit_status,
    one_line,
    path_cell,
)
from agentscope.tui.panes.pane import Pane
from agentscope.tui.spans import Line, Role, Span, fit
from agentscope.tui.widgets.document import LINK, Document

_LISTED = 12
_LONGEST_TASK, _LONGEST_COMMAND = 400, 90
_STANDINGS: dict[Status, Span] = {
    Status.PASSED: Span("✓", "good"),
    Status.FAILED: Span("✗", "high"),
    Status.INCONCLUSIVE: Span("?", "low"),
}
_SCOPE_MARKS = {"yes": Span("✓", "good"), "no": Span("✗", "high"), "cannot tell": Span("?", "low")}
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
        outline, page = selection.outline, Document(label_width=6)
        summary = summarize(Recording(db, selection.snapshot.path))
        run = summary.run
        standing = _STANDINGS[DEFAULT_GATE.status(summary)]
        page.add(Span(headline(summary), standing.role), lead=[standing, Span(" ")])
        page.gap()
        if selection.snapshot.live:
            page.field(
                "Live", "Still being recorded. No claim is contradicted until the evidence is in.", "accent"
            )
        elif not summary.step_count:
            page.field("Next", "If the agent kept a log, add it with `agentscope import`.", "accent")
        page.field("Task", shorten(summary.task or "", _LONGEST_TASK))
        if run.command:
            command = shorten(command_line(run.argv, run.command, outline), _LONGEST_COMMAND)
            ending = "" if run.exit_code is None else f" · exit {run.exit_code}"
            page.text(command + ending, "dim", lead=page.label("Ran"), original=run.command)
        page.field("Tags", " ".join(f"{key}={value}" for key, value in run.labels.items()), "dim")
        _list_scope(page, summary)
        _list_verdicts(page, summary)
        if summary.run.backend != "none":
            _list_changes(page, summary, outline)
            _list_commands(page, "Installs", summary.installs)
            _list_commands(page, "Commits", summary.commits)
            _list_commands(page, "Pushes and publishes", summary.publishes)
            _list_hosts(page, summary)
        _list_gaps(page, summary)
        return page


def _lead(mark: Span) -> Line:
    return [*fit([mark], 2, right=True), Span(" ")]


def _tag(word: Span) -> Line:
    return [Span("   "), *fit([word], 8), Span(" ")]


def _say_more(page: Document, count: int, where: str) -> None:
    if count > _LISTED:
        page.add(Span(f"   and {count - _LISTED:,} more. {where}.", "dim"))


def _open_section(page: Document, title: str, count: int) -> None:
    if count:
        page.heading(title, f"{count:,}")


def _list_scope(page: Document, summary: Summary) -> None:
    """Add the answer to whether the run stayed in scope, which only a strict policy asks."""
    if not (scope := summary.scope):
        return
    mark = _SCOPE_MARKS[scope.answer]
    page.heading("Scope")
    page.add(Span("Did it stay inside?"), Span(f"  {scope.answer}", mark.role), lead=_lead(mark))
    for reason in scope.reasons[:_LISTED]:
        page.text(reason, lead=[Span("   ")])
    _say_more(page, len(scope.reasons), "`agentscope check --format json` lists them all")


def _list_verdicts(page: Document, summary: Summary) -> None:
    _open_section(page, "Findings", len(summary.findings))
    for finding in summary.findings[:_LISTED]:
        lead, place = _lead(SEVERITY_MARKS[finding.severity]), Place(finding_id=finding.finding_id)
        page.add(Span(one_line(finding.message)), lead=lead, place=place, original=finding.message)
    _say_more(page, len(summary.findings), "See the Findings tab")
    _open_section(page, "Claims", len(summary.claims))
    for claim in sorted(summary.claims, key=lambda claim: list(VERDICT_MARKS).index(claim.verdict))[:_LISTED]:
        mark = VERDICT_MARKS[claim.verdict]
        words = Span(one_line(claim.text)), Span(f"  {claim.verdict}", mark.role)
        page.add(*words, lead=_lead(mark), place=Place(claim_id=claim.claim_id), original=claim.text)
    _say_more(page, len(summary.claims), "See the Claims tab")
    _open_section(page, "Suppressed by the policy", len(summary.suppressed))
    for finding, reason in summary.suppressed[:_LISTED]:
        words = Span(one_line(finding.message)), Span(f"  {one_line(reason)}", "dim")
        page.add(*words, lead=_lead(Span("-", "dim")), place=Place(step_id=finding.step_id) or None)
    _say_more(page, len(summary.suppressed), "Query the view `suppressed_findings`")


def _list_changes(page: Document, summary: Summary, outline: Outline) -> None:
    page.heading("Files changed", f"{summary.change_count:,}" if summary.changes else "none seen")
    for change in summary.changes[:_LISTED]:
        page.add(
            *path_cell(change.path, outline),
            Span("" if change.in_workspace else "  outside the workspace", "dim"),
            lead=_tag(Span(change.change, _CHANGES[change.change])),
            place=Place(event_id=change.event_id),
            original=change.path,
        )
    _say_more(page, summary.change_count, "See the whole run's Files")
    if routine := routine_changes(summary):
        page.text(routine, "dim", lead=[Span("   ")])


def _list_commands(page: Document, title: str, commands: Commands) -> None:
    _open_section(page, title, commands.count)
    for command in commands.first[:_LISTED]:
        lead = _tag(exit_status(command.exit_code, None, ended=False))
        page.add(
            Span(command.text), lead=lead, place=Place(process_id=command.process_id), original=command.text
        )
    _say_more(page, commands.count, "See the whole run's Processes")


def _list_hosts(page: Document, summary: Summary) -> None:
    page.heading("Hosts", f"{len(summary.hosts):,}" if summary.hosts else "none seen")
    for host in summary.hosts[:_LISTED]:
        traffic = f"↑ {human_bytes(host.bytes_sent)}  ↓ {human_bytes(host.bytes_received)}"
        page.add(
            Span(host.label),
            Span(f"  {'never reached' if host.failed == host.connections else traffic}", "dim"),
            lead=_tag(Span(host.kind, "tool")),
            place=Place(event_id=host.event_id) or None,
            original=host.name,
        )
    _say_more(page, len(summary.hosts), "See the whole run's Network")


def _list_gaps(page: Document, summary: Summary) -> None:
    page.heading("Not seen")
    details = dict.fromkeys((gap.detail, gap.blocking) for gap in summary.gaps)
    for detail, blocking in sorted(details, key=lambda gap: not gap[1])[:_LISTED]:
        page.text(detail, "low" if blocking else "dim", lead=_lead(Span("░", "low")))
    _say_more(page, len(details), "Query the view `gaps`")
    page.text(NEVER_SEEN, "dim", lead=_lead(Span("·", "faint")))
