"""A step as the transcript has it: its text, command, diff and result, and the resources that it used."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

from agentscope.model.run import RecordedStep
from agentscope.query.viewer.run_index import Entry, RunIndex
from agentscope.store.schema import Database, select_rows
from agentscope.text import human_duration, plural
from agentscope.tui.panes.cells import claim_highlight, resources
from agentscope.tui.panes.pane import Pane
from agentscope.tui.panes.steps import ENTRY_NAMES
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Role, StyledText, joined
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
_PATCH = re.compile(r"^(?:\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ |@@ )", re.MULTILINE)
_OLD = re.compile(r"old(?=_?(?:string|str|text|content)$)", re.IGNORECASE)
_WHOLE_FILE = ("content", "contents", "file_text", "new_source", "text")
_MOST_LINES_COMPARED = 2000
"""difflib is quadratic. Past this, all the old lines are shown, then all the new."""


class TranscriptPane(Pane):
    title = "Transcript"
    prose = True
    hints = (("y", "copy this part"), ("c", "copy command"), ("+", "zoom"), ("[ ]", "tabs"), ("esc", "back"))

    def build(self, db: Database, selection: Selection) -> Document:
        entry, run_index, page = selection.entry, selection.run_index, Document(label_width=8)
        if not entry.step:
            page.add(StyledText(ENTRY_NAMES[entry.kind], "strong"))
            page.text(
                "This is in no step of the transcript." if run_index.steps else "There is no transcript.",
                "dim",
            )
            page.gap()
            page.field("Used", _usage(db, entry, run_index))
            return page
        (step,) = select_rows(db, RecordedStep, f"steps WHERE step_id = {entry.step.step_id} LIMIT 1")
        page.add(*_headline(step, entry))
        if step.text:
            claims = [
                claim_highlight(claim.verdict, claim.text_start, claim.text_end) for claim in entry.claims
            ]
            page.text(step.text, marked=claims)
        if entry.step.is_action:
            _show_call(page, step, run_index)
        page.gap()
        page.field("Differs", step.disagreement, "medium")
        page.field("Used", _usage(db, entry, run_index) if entry.processes or entry.children else None)
        if step.input_tokens is not None or step.output_tokens is not None:
            page.field("Tokens", f"{step.input_tokens or 0:,} in, {step.output_tokens or 0:,} out")
        page.field("Model", step.model, "dim")
        sources = " and ".join(_SOURCES.get(source, source) for source in step.sources or [step.source])
        page.field("From", f"{sources} ({run_index.short(step.origin)})" if step.origin else sources, "dim")
        return page


def _headline(step: RecordedStep, entry: Entry) -> list[StyledText]:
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
    return joined([[StyledText(name, role)], *([StyledText(fact, "dim")] for fact in facts)])


def _show_call(page: Document, step: RecordedStep, run_index: RunIndex) -> None:
    if step.command:
        page.text(step.command, "strong", prefix=[StyledText("$ ", "accent")])
    try:
        arguments = json.loads(step.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if isinstance(arguments, dict):
        diff = _take_diff(arguments, writes=step.action in ("write", "delete"))
        for name, value in arguments.items():
            if value not in (step.command, step.text):
                shown = (
                    run_index.short(value)
                    if isinstance(value, str)
                    else json.dumps(value, ensure_ascii=False)
                )
                original = value if isinstance(value, str) else shown
                page.text(shown, prefix=[StyledText(f"{name[:24]} ", "dim")], original=original)
        whole = "\n".join(diff)
        for line in diff:
            page.text(line, _diff_role(line), original=whole)
    elif step.arguments and step.arguments != step.command:
        patch = _is_patch(step.arguments)
        for line in step.arguments.removesuffix("\n").split("\n"):
            page.text(line, _diff_role(line) if patch else "text", original=step.arguments)
    outcome = {"pending": "none", "running": "still running"}.get(step.status or "", step.status or "")
    page.heading("Result", outcome if step.exit_code is None else f"exit {step.exit_code}")
    if step.result:
        page.text(step.result)


def _usage(db: Database, entry: Entry, run_index: RunIndex) -> str:
    ((count, *totals),) = db.execute(
        "SELECT count(*), sum(cpu_ms), max(peak_rss), sum(bytes_read), sum(bytes_written) "
        f"FROM processes WHERE {run_index.scope(entry).processes}"
    ).fetchall()
    return ", ".join(filter(None, [plural(count, "process", "processes"), resources(*totals)]))


def _is_patch(text: str) -> bool:
    return bool(_PATCH.search(text))


def _take_diff(arguments: dict[str, Any], *, writes: bool) -> list[str]:
    """The diff lines of the edit that these arguments describe. The arguments used are removed."""
    lines: list[str] = []
    for name, value in list(arguments.items()):
        new_name = _OLD.sub("new", name)
        if new_name != name and isinstance(value, str) and isinstance(arguments.get(new_name), str):
            lines += _compare(arguments.pop(name), arguments.pop(new_name))
        elif name == "edits" and isinstance(value, list) and all(isinstance(edit, dict) for edit in value):
            edits = [_take_diff(dict(edit), writes=False) for edit in value]
            if all(edits):
                lines += [line for edit in edits for line in ("@@", *edit)][1:]
                del arguments[name]
        elif writes and isinstance(value, str) and name in _WHOLE_FILE:
            lines += [f"+{line}" for line in _lines(arguments.pop(name))]
        elif writes and isinstance(value, str) and name in arguments and _is_patch(value):
            lines += _lines(arguments.pop(name))
    return lines


def _diff_role(line: str) -> Role:
    if line.startswith(("@@", "***", "+++ ", "--- ", "diff ")):
        return "accent"
    return "added" if line.startswith("+") else "removed" if line.startswith("-") else "dim"


def _compare(old: str, new: str) -> Iterator[str]:
    before, after = _lines(old), _lines(new)
    changes: list[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= _MOST_LINES_COMPARED:
        changes = list(difflib.SequenceMatcher(None, before, after).get_opcodes())
    for change, old_start, old_end, new_start, new_end in changes:
        yield from ((" " if change == "equal" else "-") + line for line in before[old_start:old_end])
        if change != "equal":
            yield from (f"+{line}" for line in after[new_start:new_end])


def _lines(text: str) -> list[str]:
    """Split at newlines only. `splitlines` would also drop control characters that must be shown."""
    return text.removesuffix("\n").split("\n") if text else []
