"""What was said, what was done, how the two were linked, and what could not be seen."""

from collections.abc import Hashable

from agentscope.model.conclusions import Claim, Finding
from agentscope.model.run import LINK_WORDING, Gap
from agentscope.query.viewer.evidence import count_step_effects, events_by_id, fetch_value
from agentscope.query.viewer.run_index import Entry, EntryKind, RunIndex, StepPreview
from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database
from agentscope.text import human_bytes, plural
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, claim_highlight, one_line, program
from agentscope.tui.panes.events import describe_event
from agentscope.tui.panes.pane import Pane
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import StyledText
from agentscope.tui.widgets.document import LINK, Document

_EXPLAINED = 20
_EVENTS_SHOWN = 5
_CONTEXT = 160
_MEANINGS: dict[EntryKind, str] = {
    "run": "Everything that the kernel saw, in any step or none. Enter on an event goes to its step.",
    "agent": "What the agent's own process did outside any tool call: loading itself, talking to the model, "
    "keeping its log.",
    "housekeeping": "Programs that the agent starts for its own ends, such as probes and hooks.",
    "server": "Long-lived servers (MCP, language) that the agent set up, outside the calls made to them.",
    "unattributed": "Programs that no step of the transcript accounts for.",
}


class WhyPane(Pane):
    title = "Why"
    prose = True
    hints = (("enter", f"open a {LINK} line"), ("e", "next finding"), ("m", "copy as Markdown"),
             ("p", "copy suppression"), ("+", "zoom"), ("esc", "back"))  # fmt: skip

    def content_key(self, selection: Selection) -> Hashable:
        return selection.subject

    def build(self, db: Database, selection: Selection) -> Document:
        entry, run_index, page = selection.entry, selection.run_index, Document(label_width=6)
        first = selection.finding or selection.claim
        with_finding = {finding.claim_id for finding in entry.findings}
        items: list[Finding | Claim] = [
            *entry.findings,
            *(claim for claim in entry.claims if claim.claim_id not in with_finding or claim is first),
        ]
        items.sort(key=lambda item: item is not first)
        for item in items[:_EXPLAINED]:
            page.gap()
            if isinstance(item, Finding):
                _explain_finding(page, db, item, run_index)
            else:
                _explain_claim(page, db, item, run_index)
        if len(items) > _EXPLAINED:
            page.gap()
            page.text(f"{len(items) - _EXPLAINED:,} more are in the Findings and Claims tabs.", "dim")
        if not items:
            _explain_entry(page, db, entry, run_index)
        return page


def _explain_finding(page: Document, db: Database, finding: Finding, run_index: RunIndex) -> None:
    mark = SEVERITY_MARKS[finding.severity]
    page.add(
        StyledText(finding.message, mark.role),
        StyledText(f"  {finding.rule}", "dim"),
        prefix=[mark, StyledText(" ")],
        original=finding.message,
    )
    claim = next((claim for claim in run_index.claims if claim.claim_id == finding.claim_id), None)
    if claim:
        _quote(page, db, claim)
    else:
        page.field("Said", finding.said)
    page.field("Did", finding.done)
    page.field("Link", finding.link)
    page.field("Gaps", finding.unseen or "None that bear on this.", "low" if finding.unseen else "dim")
    for number, hop in enumerate(finding.story, 1):
        location = Location(event_id=hop.event_id, process_id=hop.process_id, step_id=hop.step_id)
        prefix = [*page.label("Story" if number == 1 else ""), StyledText(f"{number} ", "accent")]
        page.text(hop.text, prefix=prefix, location=location or None)
    _list_events(page, db, finding.event_ids, run_index)


def _explain_claim(page: Document, db: Database, claim: Claim, run_index: RunIndex) -> None:
    mark = VERDICT_MARKS[claim.verdict]
    kind = claim.kind.replace("_", " ")
    page.add(
        StyledText(claim.verdict.capitalize(), mark.role),
        StyledText(f"  {kind}", "dim"),
        prefix=[mark, StyledText(" ")],
    )
    _quote(page, db, claim)
    page.field("Why" if claim.verdict == "unverifiable" else "Did", claim.reason)
    _list_events(page, db, claim.event_ids, run_index)


def _quote(page: Document, db: Database, claim: Claim) -> None:
    """Add the claim, highlighted inside the line that the agent wrote."""
    start = max(claim.text_start - _CONTEXT, 0)
    excerpt = f"SELECT text[{start + 1}:{claim.text_end + _CONTEXT}] FROM steps"
    text = fetch_value(db, f"{excerpt} WHERE step_id = {claim.step_id}") or ""
    before, said, after = text[: claim.text_start - start], claim.text, text[claim.text_end - start :]
    before = "…" + before.partition(" ")[2] if start and "\n" not in before else before.rpartition("\n")[2]
    after = (
        after.rpartition(" ")[0] + "…"
        if len(after) == _CONTEXT and "\n" not in after
        else after.partition("\n")[0]
    )
    highlight = claim_highlight(claim.verdict, len(before), len(before + said))._replace(glyph=None)
    page.text(before + said + after, prefix=page.label("Said"), marked=[highlight])


def _list_events(page: Document, db: Database, event_ids: list[int], run_index: RunIndex) -> None:
    shown = event_ids[:_EVENTS_SHOWN]
    for number, event in enumerate(events_by_id(db, shown)):
        page.add(
            StyledText("" if event.argv else f"{program([], event.program)} ", "strong"),
            StyledText(f"{event.verb} ", "dim"),
            *describe_event(event, run_index),
            StyledText(
                f" {event.error}" if event.error else f" {human_bytes(event.bytes)}" if event.bytes else "",
                "dim",
            ),
            prefix=page.label("" if number else "Proof"),
            location=Location(event_id=event.event_id),
        )
    if len(event_ids) > len(shown):
        page.add(StyledText(f"and {len(event_ids) - len(shown):,} more", "dim"), prefix=page.label(""))


def _explain_entry(page: Document, db: Database, entry: Entry, run_index: RunIndex) -> None:
    """Describe an entry that has no finding or claim, and list the gaps during it."""
    step = entry.step
    if not run_index.steps and entry.kind == "agent":
        page.text("With no transcript, the agent's own work cannot be told from that of its tools.")
    elif not step:
        page.text(_MEANINGS.get(entry.kind, ""))
    elif step.history:
        page.text("This step is from before the recording. It is shown, and never judged.", "dim")
        return
    elif not step.is_action:
        page.text("Nothing here can be checked against the kernel.", "dim")
        return
    else:
        page.add(StyledText("No findings in this step.", "dim"))
        page.field("Said", f"{step.tool or ''} {run_index.short(one_line(step.line))}")
        if run_index.run.backend != "none":
            _explain_call(page, db, step)
    gaps = [gap for gap in run_index.gaps if gap.hides and (not step or _overlaps(gap, entry))]
    for number, gap in enumerate(gaps[:_EXPLAINED]):
        page.text(gap.detail, "low", prefix=page.label("" if number else "Gaps"))
    if step and not gaps:
        page.field("Gaps", "None during this step.", "dim")


def _explain_call(page: Document, db: Database, step: StepPreview) -> None:
    """Add what a tool call did, and how it was linked to its processes."""
    changed, connections = count_step_effects(db, step.step_id)
    started = plural(step.processes, "process", "processes")
    page.field(
        "Did",
        f"started {started}, changed {plural(changed, 'path')}, made {plural(connections, 'connection')}",
    )
    found = db.execute(
        "SELECT link_method, link_confidence, process_id FROM steps WHERE step_id = ?",
        [step.step_id],
    ).fetchone()
    method, confidence, process_id = found or (None, None, None)
    if method:
        percentage = f" (confidence {confidence:.0%})" if confidence is not None else ""
        how = LINK_WORDING.get(method, method)
        page.field("Link", f"matched {how}{percentage}", location=Location(process_id=process_id) or None)
    else:
        page.field("Link", "Nothing in the kernel's account was linked to this call.", "dim")


def _overlaps(gap: Gap, entry: Entry) -> bool:
    before = gap.ended_at and entry.began and gap.ended_at < entry.began
    after = gap.started_at and entry.ended and gap.started_at > entry.ended
    return not (before or after)
