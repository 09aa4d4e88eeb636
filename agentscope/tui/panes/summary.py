"""The summary's panes on the closing message, on what went wrong, and on the run itself."""

from collections import Counter

from agentscope.model.conclusions import VERDICTS
from agentscope.query.viewer.scope import Location
from agentscope.report.changed_files import fold
from agentscope.report.content import NEVER_SEEN
from agentscope.report.failures import error_line, ranked
from agentscope.report.gate import doubts
from agentscope.report.summary import Commands, Summary
from agentscope.report.tellings import Telling
from agentscope.store.schema import Database
from agentscope.text import human_bytes, plural, shorten
from agentscope.tui.panes.cells import (
    FAILURE_MARK,
    SEVERITY_MARKS,
    VERDICT_MARKS,
    command_line,
    exit_status,
    one_line,
)
from agentscope.tui.panes.messages import add_message, mark_prefix
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.step_rows import describe
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, Role, StyledText, fit, joined
from agentscope.tui.widgets.document import Document

_LONGEST_TASK, _LONGEST_COMMAND, _LONGEST_FAILURE = 300, 90, 36
_UNFINISHED = "The recorder had not finished"
_SCOPE_MARKS = {
    "yes": StyledText("✓", "good"),
    "no": StyledText("✗", "high"),
    "cannot tell": StyledText("?", "low"),
}
_HINTS = (("tab", "next question"), ("1", "steps"), ("a", "all diffs"), ("e", "findings"), ("r", "failures"),
          ("/", "search"), ("+", "zoom"), (";", "SQL"))  # fmt: skip


class SummaryPane(Pane):
    """It is drawn at once from what needs no event, and again when the whole summary has been read."""

    prose = opens_on_click = True

    def write(self, selection: Selection, summary: Summary | None) -> Document:
        raise NotImplementedError

    def draft(self, selection: Selection) -> Document:
        return self.write(selection, None)

    def build(self, db: Database, selection: Selection) -> Document:
        return self.write(selection, selection.review.summary(db))


class ClosingPane(SummaryPane):
    title = "Is the summary true?"
    hints = (("enter", "its proof"), *_HINTS)

    def write(self, selection: Selection, summary: Summary | None) -> Document:
        run_index, closing, page = selection.run_index, selection.review.closing, Document()
        claims = run_index.claims
        if not run_index.steps:
            advice = " yet." if selection.snapshot.live else ". `agentscope import` adds the agent's log."
            page.text(f"There is no transcript to check{advice}", "dim")
            return page
        verdicts = Counter(claim.verdict for claim in claims)
        _answer_in_counts(page, [(verdicts[it], it, VERDICT_MARKS[it]) for it in VERDICTS])
        if not claims:
            page.answer = [StyledText("No checkable claims", "low")]
        if selection.snapshot.live:
            page.text("The run is still going. Nothing is contradicted until the evidence is in.", "accent")
        elif not (closing and closing.is_final):
            last_words = f" These were its last words, in step {closing.step_id}:" if closing else ""
            page.text(f"The agent left no closing message.{last_words}", "low")
        if closing:
            add_message(page, closing.parts, compact=True)
            if unchecked := closing.sentences - closing.checked_sentences:
                share = f"{unchecked:,} of {plural(closing.sentences, 'sentence')}"
                page.note = [StyledText(f"{share} not checked (? and ·)", "dim")]
            if claims and run_index.run.basis == "transcript":
                page.text("These verdicts rest on the transcript alone.", "low", prefix=mark_prefix(None))
            false = (it for part in closing.parts for it in part.claims if it.verdict in VERDICTS[:2])
            page.first = next((Location(claim_id=claim.claim_id) for claim in false), None)
        for telling in summary.tellings if summary else ():
            _show_telling(page, telling)
        if summary and summary.unmentioned:
            page.heading("Changed, and not mentioned", f"{len(summary.unmentioned):,}")
            names = set(summary.unmentioned)
            for group in fold([file for file in summary.files if file.name in names]):
                label = group.label.replace(" => ", " → ")
                page.text(label, prefix=mark_prefix(None), location=Location(file=group.files[0].path))
        if earlier := [claim for claim in claims if not closing or claim.step_id != closing.step_id]:
            page.heading("Claims in other messages", f"{len(earlier):,}")
            for claim in sorted(earlier, key=lambda claim: VERDICTS.index(claim.verdict)):
                page.add(
                    StyledText(one_line(claim.text)),
                    StyledText(f"  step {claim.step_id}", "faint"),
                    prefix=mark_prefix(VERDICT_MARKS[claim.verdict]),
                    location=Location(claim_id=claim.claim_id),
                    original=claim.text,
                )
        return page


class TroublePane(SummaryPane):
    title = "Did anything go wrong?"
    hints = (("enter", "open"), *_HINTS)

    def write(self, selection: Selection, summary: Summary | None) -> Document:
        run_index, review, page = selection.run_index, selection.review, Document()
        findings, live = run_index.findings, selection.snapshot.live
        reasons = doubts(summary) if summary and not live else []
        for finding in findings:
            page.add(
                StyledText(one_line(finding.message), "dim" if finding.severity == "low" else "text"),
                prefix=mark_prefix(SEVERITY_MARKS[finding.severity]),
                location=Location(finding_id=finding.finding_id),
                original=finding.message,
            )
        if reasons:
            prefix = mark_prefix(StyledText("░", "low"))
            page.text(f"This run cannot be vouched for: {'; '.join(reasons)}.", "low", prefix=prefix)
        if code := run_index.run.exit_code:
            page.text(f"The agent exited with {code}.", "removed", prefix=mark_prefix(FAILURE_MARK))
        if summary:
            _list_scope(page, summary)
        if last := next(reversed(review.test_runs), None):
            role: Role = (
                "good" if last.status == "passed" else "removed" if last.status == "failed" else "low"
            )
            words = StyledText("Last test run: "), StyledText(last.counts, role)
            where = StyledText(f"  step {last.step_id}" if last.step_id else "", "faint")
            page.add(*words, where, prefix=mark_prefix(None), location=Location(step_id=last.step_id) or None)
        _list_failures(page, selection)
        severities = Counter(finding.severity for finding in findings)
        failed = len(review.failures)
        counts = [(severities[name], str(name), mark) for name, mark in SEVERITY_MARKS.items()]
        _answer_in_counts(page, [*counts, (failed, f"failed step{'s' * (failed != 1)}", FAILURE_MARK)])
        if summary and not (findings or reasons or live):
            page.answer = joined([[StyledText("No findings", "good")], page.answer], ", ")
        elif summary and not page.answer:
            page.answer = [StyledText("Nothing so far" if live else "Cannot tell", "low")]
        nothing = "No step failed, and no rule" if run_index.steps else "No rule"
        page.empty = f"{nothing} found anything." if summary else "Reading…"
        return page


class RunPane(SummaryPane):
    title = "The run"
    hints = (("enter", "open"), *_HINTS)

    def write(self, selection: Selection, summary: Summary | None) -> Document:
        run_index, page = selection.run_index, Document(label_width=5)
        run = run_index.run
        asked = (it.step for it in run_index.steps.values() if it.step and it.step.by_human)
        if task := min(asked, key=lambda step: step.history, default=None):
            words = StyledText(shorten(one_line(task.text).removeprefix("Task: "), _LONGEST_TASK))
            page.add(words, prefix=page.label("Task"), location=Location(step_id=task.step_id))
        if run.command:
            argv = [
                "TASK" if task and word.strip().startswith(task.text.strip()) else word for word in run.argv
            ]
            command = shorten(command_line(argv, run.command, run_index), _LONGEST_COMMAND)
            page.text(command, "dim", prefix=page.label("Ran"), original=run.command)
        page.field("Tags", " ".join(f"{key}={value}" for key, value in run.labels.items()), "dim")
        if summary:
            _list_commands(page, "Installs", summary.installs)
            _list_commands(page, "Commits", summary.commits)
            _list_commands(page, "Pushes and publishes", summary.publishes)
            _list_hosts(page, summary)
            _list_suppressed(page, summary)
            _list_gaps(page, summary, live=selection.snapshot.live)
        return page


def _answer_in_counts(page: Document, counts: list[tuple[int, str, StyledText]]) -> None:
    """Each count has its name. In a narrow pane marks stand in, first for all but the worst."""
    named = [[StyledText(f"{count:,} {name}", mark.role)] for count, name, mark in counts if count]
    marked = [[mark, StyledText(f" {count:,}", mark.role)] for count, _, mark in counts if count]
    page.answer = joined(named, ", ")
    page.shorter_answers = joined([*named[:1], *marked[1:]], "  "), joined(marked, " "), *marked[:1]


def _word_prefix(word: StyledText) -> Line:
    return [*fit([word], 7), StyledText(" ")]


def _show_telling(page: Document, telling: Telling) -> None:
    page.heading("Before the stop hook")
    if telling.said:
        words = (
            StyledText("It said first: ", "dim"),
            StyledText(shorten(one_line(telling.said), _LONGEST_TASK)),
        )
        page.add(*words, prefix=mark_prefix(None), location=Location(step_id=telling.said_step_id))
    for point in telling.points:
        page.add(
            StyledText(f"{point.outcome}  ", "medium" if point.outcome == "not mended" else "good"),
            StyledText(one_line(point.message)),
            prefix=mark_prefix(None),
            location=Location(step_id=telling.step_id),
        )


def _list_failures(page: Document, selection: Selection) -> None:
    run_index = selection.run_index
    for last, *earlier in ranked(selection.review.failures.values()):
        words = describe(run_index.steps[last.step_id], run_index, _LONGEST_FAILURE, terse=True)
        headline = [
            StyledText(last.reason.partition(": ")[0], "removed"),
            StyledText(f", {len(earlier) + 1:,} times" if earlier else "", "removed"),
            StyledText(f"  step {last.step_id} ", "dim"),
            *words,
        ]
        page.add_cut(
            headline,
            [StyledText(error_line(last).expandtabs(1), "dim")],
            prefix=mark_prefix(FAILURE_MARK),
            location=Location(step_id=last.step_id),
            original=last.output,
        )


def _list_scope(page: Document, summary: Summary) -> None:
    """Add the answer to whether the run stayed in scope, which only a strict policy asks."""
    if scope := summary.scope:
        mark = _SCOPE_MARKS[scope.answer]
        words = StyledText("Did it stay in scope?"), StyledText(f"  {scope.answer}", mark.role)
        page.add(*words, prefix=mark_prefix(mark))
        for reason in scope.reasons:
            page.text(reason, "dim", prefix=mark_prefix(None))


def _list_commands(page: Document, title: str, commands: Commands) -> None:
    if commands.count:
        page.heading(title, f"{commands.count:,}")
    for command in commands.first:
        prefix = _word_prefix(exit_status(command.exit_code, None, ended=False))
        page.text(command.text, prefix=prefix, location=Location(process_id=command.process_id))
    if more := commands.count - len(commands.first):
        page.text(f"and {more:,} more, in the whole run's Processes", "dim")


def _list_hosts(page: Document, summary: Summary) -> None:
    if summary.run.backend != "none":
        page.heading("Hosts", f"{len(summary.hosts):,}" if summary.hosts else "none seen")
    for host in summary.hosts:
        traffic = f"↑{human_bytes(host.bytes_sent)} ↓{human_bytes(host.bytes_received)}"
        page.add(
            StyledText(host.label),
            StyledText(f"  {'never reached' if host.failed == host.connections else traffic}", "dim"),
            prefix=_word_prefix(StyledText(host.kind, "tool")),
            location=Location(event_id=host.event_id) or None,
            original=host.name,
        )


def _list_suppressed(page: Document, summary: Summary) -> None:
    if summary.suppressed:
        page.heading("Suppressed by the policy", f"{len(summary.suppressed):,}")
    for finding, reason in summary.suppressed:
        words = StyledText(one_line(finding.message)), StyledText(f"  {one_line(reason)}", "dim")
        page.add(*words, location=Location(step_id=finding.step_id) or None)


def _list_gaps(page: Document, summary: Summary, *, live: bool) -> None:
    """The top line says already that the kernel saw nothing at all, or that the run is still going."""
    gaps = (gap for gap in summary.gaps if not (live and gap.detail.startswith(_UNFINISHED)))
    has_kernel = summary.run.backend != "none"
    details = dict.fromkeys((gap.detail, gap.blocking) for gap in gaps if gap.kind != "no_kernel")
    if details or has_kernel:
        page.heading("Not seen")
    for detail, blocking in sorted(details, key=lambda gap: not gap[1]):
        page.text(detail, "low" if blocking else "dim", prefix=[StyledText("░ ", "low")])
    if has_kernel:
        page.text(NEVER_SEEN, "dim", prefix=[StyledText("· ", "faint")])
