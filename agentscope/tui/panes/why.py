"""The proof of a finding or a claim: what was said, what was done, and what to do next."""

import re
from collections.abc import Hashable

from agentscope.model.conclusions import Claim, Finding
from agentscope.query.viewer.evidence import events_by_id
from agentscope.query.viewer.scope import Location
from agentscope.report.content import finding_entry
from agentscope.report.entries import single_line
from agentscope.store.schema import Database
from agentscope.text import human_bytes
from agentscope.tui.panes.cells import (
    SEVERITY_MARKS,
    VERDICT_MARKS,
    VERDICT_ROLES,
    diff_role,
    one_line,
    program,
)
from agentscope.tui.panes.events import describe_event
from agentscope.tui.panes.messages import mark_prefix
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.step_rows import describe, outcome
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, StyledText, cut
from agentscope.tui.widgets.document import LINK, Document

_EVENTS_SHOWN, _STEPS_SHOWN = 4, 3
_LONGEST_STEP = 48
_LABELS = {"said": "Said", "done": "Did", "unseen": "Gaps"}
_RAN = re.compile(r"Step \d+ ran `[^`]*`")
_BASIS = "The transcript alone. The kernel did not see this run."


class WhyPane(Pane):
    title = "Why"
    prose = True
    hints = (("enter", f"open a {LINK} line"), ("esc", "back"), ("e", "next finding"), ("+", "zoom"),
             ("y", "copy"), ("m", "copy as Markdown"), ("p", "copy suppression"))  # fmt: skip

    def content_key(self, selection: Selection) -> Hashable:
        return selection.subject

    def build(self, db: Database, selection: Selection) -> Document:
        """One finding or claim in full, and a line for each of the step's other findings."""
        entry, claim, page = selection.entry, selection.shown_claim, Document(label_width=6)
        finding = selection.shown_finding
        if finding:
            _explain_finding(page, db, finding, selection)
        elif claim:
            _explain_claim(page, db, claim, selection)
        if others := [other for other in entry.findings if other is not finding and not other.claim_id]:
            page.heading("Also in this step")
        for other in others:
            prefix, location = (
                mark_prefix(SEVERITY_MARKS[other.severity]),
                Location(finding_id=other.finding_id),
            )
            page.add(StyledText(one_line(other.message)), prefix=prefix, location=location)
        return page


def _explain_finding(page: Document, db: Database, finding: Finding, selection: Selection) -> None:
    step, mark = selection.entry.step, SEVERITY_MARKS[finding.severity]
    # The step's own row and its transcript show its command already.
    opening = _RAN.match(finding.said) if step and step.step_id == finding.step_id else None
    shown = finding_entry(finding, full=False, beside=opening[0] if opening else "")
    page.add(
        StyledText(finding.message, mark.role),
        StyledText(f"  {finding.rule}", "dim"),
        prefix=[mark, StyledText(" ")],
        original=finding.message,
    )
    page.field("Next", finding.advice, "accent")
    for number, line in enumerate(
        (finding.hunk or "").removesuffix("\n").split("\n") if finding.hunk else ()
    ):
        page.text(line, diff_role(line), prefix=page.label("" if number else "Hunk"), original=finding.hunk)
    for label, text in shown.details:
        if not (step and step.command and text.strip("`") == single_line(step.command)):
            page.field(_LABELS.get(label, label.capitalize()), text, "low" if label == "unseen" else "text")
    hops = [hop for hop in finding.story if single_line(hop.text) in shown.story]
    for number, hop in enumerate(hops):
        location = Location(event_id=hop.event_id, process_id=hop.process_id, step_id=hop.step_id)
        page.text(hop.text, prefix=page.label("" if number else "Story"), location=location or None)
    _list_proof(page, db, finding, selection)
    page.field("Link", finding.link, "dim")


def _explain_claim(page: Document, db: Database, claim: Claim, selection: Selection) -> None:
    mark = VERDICT_MARKS[claim.verdict]
    page.add(
        StyledText(f"{claim.verdict.capitalize()}  ", mark.role),
        StyledText(one_line(claim.text), VERDICT_ROLES[claim.verdict]),
        prefix=[mark, StyledText(" ")],
        original=claim.text,
    )
    page.field("Why", claim.reason)
    _list_proof(page, db, claim, selection)


def _list_proof(page: Document, db: Database, judged: Finding | Claim, selection: Selection) -> None:
    """Add a line for each of the first steps and events that it cites."""
    run_index = selection.run_index
    proofs: list[tuple[Line, Location | None]] = []
    for step_id in selection.cited_steps[-_STEPS_SHOWN:]:
        if (entry := run_index.steps.get(step_id)) and entry.step:
            words = [
                StyledText(f"step {step_id} ", "dim"),
                *cut(describe(entry, run_index, _LONGEST_STEP, terse=True), _LONGEST_STEP),
            ]
            proofs.append(
                (
                    [*words, StyledText("  "), *outcome(entry.step, selection.review)],
                    Location(step_id=step_id),
                )
            )
    for event in events_by_id(db, judged.event_ids[:_EVENTS_SHOWN]):
        result = event.error or (human_bytes(event.bytes) if event.bytes else "")
        words = [
            StyledText("" if event.argv else f"{program([], event.program)} ", "strong"),
            StyledText(f"{event.verb} ", "dim"),
            *describe_event(event, run_index),
            StyledText(f" {result}".rstrip(), "dim"),
        ]
        if all(words != known for known, _ in proofs):
            proofs.append((words, Location(event_id=event.event_id)))
    if (more := len(judged.event_ids) - _EVENTS_SHOWN) > 0 and judged.basis == "kernel":
        proofs.append(([StyledText(f"and {more:,} more, marked in Events", "dim")], None))
    for number, (line, location) in enumerate(proofs):
        page.add(*line, prefix=page.label("" if number else "Proof"), location=location)
    page.field("Basis", _BASIS if judged.basis == "transcript" else None, "low")
