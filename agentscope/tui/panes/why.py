"""What was said, what was done, how the two were linked, and what could not be seen."""

from collections.abc import Hashable

from agentscope.analysis.facts.story import LINK_METHODS
from agentscope.model.conclusions import Claim, Finding
from agentscope.model.run import Gap
from agentscope.store.schema import Database
from agentscope.text import human_bytes, plural
from agentscope.tui.model.outline import Entry, EntryKind, Headline, Outline
from agentscope.tui.model.place import Place
from agentscope.tui.model.queries import fetch_value, query
from agentscope.tui.model.scope import is_one_of
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, claim_stretch, one_line, program
from agentscope.tui.panes.events import describe_event, read_events
from agentscope.tui.panes.pane import Pane
from agentscope.tui.spans import Span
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

    def about(self, selection: Selection) -> Hashable:
        return selection.subject

    def build(self, db: Database, selection: Selection) -> Document:
        entry, outline, page = selection.entry, selection.outline, Document(label_width=6)
        first = selection.finding or selection.claim
        accused = {finding.claim_id for finding in entry.findings}
        items: list[Finding | Claim] = [
            *entry.findings,
            *(claim for claim in entry.claims if claim.claim_id not in accused or claim is first),
        ]
        items.sort(key=lambda item: item is not first)
        for item in items[:_EXPLAINED]:
            page.gap()
            if isinstance(item, Finding):
                _explain_finding(page, db, item, outline)
            else:
                _explain_claim(page, db, item, outline)
        if len(items) > _EXPLAINED:
            page.gap()
            page.text(f"{len(items) - _EXPLAINED:,} more are in the Findings and Claims tabs.", "dim")
        if not items:
            _explain_entry(page, db, entry, outline)
        return page


def _explain_finding(page: Document, db: Database, finding: Finding, outline: Outline) -> None:
    mark = SEVERITY_MARKS[finding.severity]
    page.add(
        Span(finding.message, mark.role),
        Span(f"  {finding.rule}", "dim"),
        lead=[mark, Span(" ")],
        original=finding.message,
    )
    claim = next((claim for claim in outline.claims if claim.claim_id == finding.claim_id), None)
    if claim:
        _quote(page, db, claim)
    else:
        page.field("Said", finding.said)
    page.field("Did", finding.done)
    page.field("Link", finding.link)
    page.field("Gaps", finding.unseen or "None that bear on this.", "low" if finding.unseen else "dim")
    for number, hop in enumerate(finding.story, 1):
        place = Place(event_id=hop.event_id, process_id=hop.process_id, step_id=hop.step_id)
        lead = [*page.label("Story" if number == 1 else ""), Span(f"{number} ", "accent")]
        page.text(hop.text, lead=lead, place=place or None)
    _list_events(page, db, finding.event_ids, outline)


def _explain_claim(page: Document, db: Database, claim: Claim, outline: Outline) -> None:
    mark = VERDICT_MARKS[claim.verdict]
    kind = claim.kind.replace("_", " ")
    page.add(Span(claim.verdict.capitalize(), mark.role), Span(f"  {kind}", "dim"), lead=[mark, Span(" ")])
    _quote(page, db, claim)
    page.field("Why" if claim.verdict == "unverifiable" else "Did", claim.reason)
    _list_events(page, db, claim.event_ids, outline)


def _quote(page: Document, db: Database, claim: Claim) -> None:
    """The claim, highlighted inside the line that the agent wrote."""
    start = max(claim.text_start - _CONTEXT, 0)
    excerpt = f"SELECT text[{start + 1}:{claim.text_end + _CONTEXT}] FROM derived_steps"
    text = fetch_value(db, f"{excerpt} WHERE step_id = {claim.step_id}") or ""
    before, said, after = text[: claim.text_start - start], claim.text, text[claim.text_end - start :]
    before = "…" + before.partition(" ")[2] if start and "\n" not in before else before.rpartition("\n")[2]
    after = (
        after.rpartition(" ")[0] + "…"
        if len(after) == _CONTEXT and "\n" not in after
        else after.partition("\n")[0]
    )
    stretch = claim_stretch(claim.verdict, len(before), len(before + said))._replace(glyph=None)
    page.text(before + said + after, lead=page.label("Said"), marked=[stretch])


def _list_events(page: Document, db: Database, event_ids: list[int], outline: Outline) -> None:
    shown = event_ids[:_EVENTS_SHOWN]
    for number, event in enumerate(read_events(db, is_one_of("event_id", shown)) if shown else ()):
        page.add(
            Span("" if event.argv else f"{program([], event.program)} ", "strong"),
            Span(f"{event.verb} ", "dim"),
            *describe_event(event, outline),
            Span(
                f" {event.error}" if event.error else f" {human_bytes(event.bytes)}" if event.bytes else "",
                "dim",
            ),
            lead=page.label("" if number else "Proof"),
            place=Place(event_id=event.event_id),
        )
    if len(event_ids) > len(shown):
        page.add(Span(f"and {len(event_ids) - len(shown):,} more", "dim"), lead=page.label(""))


def _explain_entry(page: Document, db: Database, entry: Entry, outline: Outline) -> None:
    step = entry.step
    if not outline.steps and entry.kind == "agent":
        page.text("With no transcript, the agent's own work cannot be told from that of its tools.")
    elif not step:
        page.text(_MEANINGS.get(entry.kind, ""))
    elif step.history:
        page.text("This step is from before the recording. It is shown, and never judged.", "dim")
        return
    elif not step.acts:
        page.text("Nothing here can be checked against the kernel.", "dim")
        return
    else:
        page.add(Span("No findings in this step.", "dim"))
        page.field("Said", f"{step.tool or ''} {outline.short(one_line(step.line))}")
        if outline.run.backend != "none":
            _account_for(page, db, step)
    gaps = [gap for gap in outline.gaps if gap.hides and (not step or _overlaps(gap, entry))]
    for number, gap in enumerate(gaps[:_EXPLAINED]):
        page.text(gap.detail, "low", lead=page.label("" if number else "Gaps"))
    if step and not gaps:
        page.field("Gaps", "None during this step.", "dim")


def _account_for(page: Document, db: Database, step: Headline) -> None:
    ((changed, connections),) = db.execute(query(__package__, "why", step_id=step.step_id)).fetchall()
    started = plural(step.processes, "process", "processes")
    page.field(
        "Did",
        f"started {started}, changed {plural(changed, 'path')}, made {plural(connections, 'connection')}",
    )
    found = db.execute(
        "SELECT link_method, link_confidence, process_id FROM derived_step_links WHERE step_id = ?",
        [step.step_id],
    ).fetchone()
    method, confidence, process_id = found or (None, None, None)
    if method:
        sureness = f" (confidence {confidence:.0%})" if confidence is not None else ""
        how = LINK_METHODS.get(method, method)
        page.field("Link", f"matched {how}{sureness}", place=Place(process_id=process_id) or None)
    else:
        page.field("Link", "Nothing in the kernel's account was linked to this call.", "dim")


def _overlaps(gap: Gap, entry: Entry) -> bool:
    before = gap.ended_at and entry.began and gap.ended_at < entry.began
    after = gap.started_at and entry.ended and gap.started_at > entry.ended
    return not (before or after)
