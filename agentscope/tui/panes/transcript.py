"""A step as the transcript has it: its words, command, diff and result, and what it used."""

import json

from agentscope.model.run import RecordedStep
from agentscope.store.schema import Database, select_rows
from agentscope.text import human_duration, plural
from agentscope.tui.model.outline import Entry, Outline
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import claim_stretch, resources
from agentscope.tui.panes.diffs import is_patch, role_of, take_diff
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.steps import ENTRY_NAMES
from agentscope.tui.spans import Role, Span, joined
from agentscope.tui.widgets.document import Document

_SPEAKERS: dict[str, tuple[str, Role]] = {
    "user": ("Input to the agent", "strong"),
    "assistant": ("The agent", "heading"),
    "mark": ("Mark", "good"),
}
_SOURCES = {
    "model": "model traffic",
    "log": "the agent's log",
    "file": "a given file",
    "mark": "agentscope mark",
}


class TranscriptPane(Pane):
    title = "Transcript"
    prose = True
    hints = (("y", "copy this part"), ("c", "copy command"), ("+", "zoom"), ("[ ]", "tabs"), ("esc", "back"))

    def build(self, db: Database, selection: Selection) -> Document:
        entry, outline, page = selection.entry, selection.outline, Document(label_width=8)
        if not entry.step:
            page.add(Span(ENTRY_NAMES[entry.kind], "strong"))
            page.text(
                "This is in no step of the transcript." if outline.steps else "There is no transcript.", "dim"
            )
            page.gap()
            page.field("Used", _usage(db, entry, outline))
            return page
        (step,) = select_rows(db, RecordedStep, f"steps WHERE step_id = {entry.step.step_id} LIMIT 1")
        page.add(*_headline(step, entry))
        if step.text:
            claims = [
                claim_stretch(claim.verdict, claim.text_start, claim.text_end) for claim in entry.claims
            ]
            page.text(step.text, marked=claims)
        if entry.step.acts:
            _show_call(page, step, outline)
        page.gap()
        page.field("Differs", step.disagreement, "medium")
        page.field("Used", _usage(db, entry, outline) if entry.processes or entry.children else None)
        if step.input_tokens is not None or step.output_tokens is not None:
            page.field("Tokens", f"{step.input_tokens or 0:,} in, {step.output_tokens or 0:,} out")
        page.field("Model", step.model, "dim")
        sources = " and ".join(_SOURCES.get(source, source) for source in step.sources or [step.source])
        page.field("From", f"{sources} ({outline.short(step.origin)})" if step.origin else sources, "dim")
        return page


def _headline(step: RecordedStep, entry: Entry) -> list[Span]:
    name, role = _SPEAKERS.get(step.kind) or (step.tool or "Tool call", "tool")
    if step.by_human and step.kind == "user":
        name, role = "The user", "human"
    facts = [f"step {step.step_id}"]
    if step.history:
        facts.append("from before the recording")
    if step.parent_step_id:
        facts.append(f"sub-agent of step {step.parent_step_id}")
    if entry.duration:
        facts.append(human_duration(entry.duration))
    return joined([[Span(name, role)], *([Span(fact, "dim")] for fact in facts)])


def _show_call(page: Document, step: RecordedStep, outline: Outline) -> None:
    if step.command:
        page.text(step.command, "strong", lead=[Span("$ ", "accent")])
    try:
        arguments = json.loads(step.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if isinstance(arguments, dict):
        diff = take_diff(arguments, writes=step.action in ("write", "delete"))
        for name, value in arguments.items():
            if value not in (step.command, step.text):
                shown = (
                    outline.short(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                )
                original = value if isinstance(value, str) else shown
                page.text(shown, lead=[Span(f"{name[:24]} ", "dim")], original=original)
        whole = "\n".join(diff)
        for line in diff:
            page.text(line, role_of(line), original=whole)
    elif step.arguments and step.arguments != step.command:
        patch = is_patch(step.arguments)
        for line in step.arguments.removesuffix("\n").split("\n"):
            page.text(line, role_of(line) if patch else "text", original=step.arguments)
    outcome = {"pending": "none", "running": "still running"}.get(step.status or "", step.status or "")
    page.heading("Result", outcome if step.exit_code is None else f"exit {step.exit_code}")
    if step.result:
        page.text(step.result)


def _usage(db: Database, entry: Entry, outline: Outline) -> str:
    ((count, *totals),) = db.execute(
        "SELECT count(*), sum(cpu_ms), max(peak_rss), sum(bytes_read), sum(bytes_written) "
        f"FROM processes WHERE {outline.scope(entry).processes}"
    ).fetchall()
    return ", ".join(filter(None, [plural(count, "process", "processes"), resources(*totals)]))
