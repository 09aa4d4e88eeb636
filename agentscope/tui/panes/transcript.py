"""A step as the transcript has it: its text, command, diff and result, and the resources that it used."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

from agentscope.model.run import LINK_WORDING, Gap, RecordedStep
from agentscope.query.viewer.run_index import Entry, EntryKind, RunIndex
from agentscope.query.viewer.scope import Location
from agentscope.query.viewer.steps import read_step
from agentscope.report.closing import divide
from agentscope.report.failures import as_printed, error_line
from agentscope.store.schema import Database
from agentscope.text import human_duration, plural
from agentscope.tui.panes.cells import FAILURE_MARK, diff_role, resources
from agentscope.tui.panes.messages import add_message
from agentscope.tui.panes.pane import Pane
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, StyledText
from agentscope.tui.widgets.document import LINK, Document

SCRIPTS = Location(line=1)
"""Stands for the scripts that the selected step ran."""
_MEANINGS: dict[EntryKind, str] = {
    "run": "Everything that the kernel saw, in any step or none. Enter on an event goes to its step.",
    "agent": "What the agent's own process did outside any tool call: loading itself, talking to the model, "
    "keeping its log.",
    "housekeeping": "Programs that the agent starts for its own ends, such as probes and hooks.",
    "server": "Long-lived servers (MCP, language) that the agent set up, outside the calls made to them.",
    "unattributed": "Programs that no step of the transcript accounts for.",
}
_SURE = 0.9
_NO_TRANSCRIPT = "With no transcript, the agent's own work cannot be told from that of its tools."
_SOURCES = {
    "model": "model traffic",
    "log": "the agent's log",
    "file": "a given file",
    "mark": "agentscope mark",
}
_PATCH = re.compile(r"^(?:\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ |@@ )", re.MULTILINE)
_OLD = re.compile(r"old(?=_?(?:string|str|text|content)$)", re.IGNORECASE)
_WHOLE_FILE = ("content", "contents", "file_text", "new_source", "text")
_MOST_LINES_BEFORE_FAILURE = 3
_LINES_IN_SIGHT = 6
"""An error that comes later in the output is also shown before it."""
_MOST_LINES_COMPARED = 2000
"""difflib is quadratic. Past this, all the old lines are shown, then all the new."""


class TranscriptPane(Pane):
    title = "Transcript"
    prose = True
    hints = (("enter", f"open a {LINK} line"), ("+", "zoom"), ("y", "copy this part"), ("c", "copy command"),
             ("[ ]", "tabs"), ("esc", "back"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Document:
        entry, run_index, page = selection.entry, selection.run_index, Document(label_width=8)
        if not entry.step:
            has_steps = bool(run_index.steps) or entry.kind != "agent"
            page.text(_MEANINGS.get(entry.kind, "") if has_steps else _NO_TRANSCRIPT)
            page.field("Used", _usage(db, entry, run_index), "dim")
        else:
            step = read_step(db, entry.step.step_id)
            page.note = _facts(step, entry)
            if entry.claims:
                add_message(page, divide(step.text, entry.claims))
            elif step.text:
                page.text(step.text)
            if entry.step.is_action:
                _show_call(page, db, step, selection)
            page.field("Differs", step.disagreement, "medium")
            _show_origin(page, db, step, selection)
        gaps = [gap for gap in run_index.gaps if gap.hides and _overlaps(gap, entry)]
        if run_index.run.backend != "none" and (not entry.step or entry.step.is_action):
            page.field("Gaps", "\n".join(dict.fromkeys(gap.detail for gap in gaps)), "low")
        return page


def _facts(step: RecordedStep, entry: Entry) -> Line:
    tokens = f"{step.input_tokens or 0:,} tokens in, {step.output_tokens or 0:,} out"
    facts = [
        "from before the recording, so never judged" if step.history else "",
        f"sub-agent of step {step.parent_step_id}" if step.parent_step_id else "",
        f"{entry.began:%H:%M:%S} UTC" if entry.began else "",
        human_duration(entry.duration) if entry.duration else "",
        tokens if step.input_tokens or step.output_tokens else "",
        step.model or "",
    ]
    return [StyledText(" · ".join(filter(None, facts)), "dim")]


def _show_call(page: Document, db: Database, step: RecordedStep, selection: Selection) -> None:
    failure = selection.review.failures.get(step.step_id)
    prompt, lines = [StyledText("$ ", "accent")], _lines(step.command or "")
    # A long script would push its error out of sight, so it follows the error.
    is_deferred = failure and len(lines) > _MOST_LINES_BEFORE_FAILURE
    if is_deferred:
        rest = StyledText(f"  and {len(lines) - 1:,} more lines, below", "faint")
        page.add(StyledText(lines[0], "strong"), rest, prefix=prompt, original=step.command)
    elif step.command:
        page.text(step.command, "strong", prefix=prompt)
    else:
        page.add(StyledText(step.tool or "Tool call", "tool"))
    if not step.command:
        _show_arguments(page, step, selection)
    for script in selection.review.scripts(db, step.step_id):
        words = (
            StyledText(selection.run_index.short(script.path)),
            StyledText(" as it was when it ran", "dim"),
        )
        page.add(*words, prefix=[StyledText("v", "key"), StyledText(" shows ", "dim")], location=SCRIPTS)
    status = {"pending": "no result", "running": "still running"}.get(step.status or "", step.status or "")
    status = status if step.exit_code is None else f"exit {step.exit_code}"
    output = as_printed(step.result)
    if not failure:
        page.add(StyledText(f"→ {status}", "faint"))
    else:
        page.text(failure.reason, "removed", prefix=[FAILURE_MARK, StyledText(" ")])
        error = error_line(failure)
        if error not in " ".join(map(str.strip, _lines(failure.output)[:_LINES_IN_SIGHT])):
            page.text(error, "strong", prefix=[StyledText("  ")])
    if failure and failure.output.strip() not in output:
        page.text(failure.output)
        page.heading("What the agent was shown", status)
    if output:
        page.text(output, original=step.result)
    if step.command:
        # A command's other arguments, such as its timeout, matter less than its output.
        _show_arguments(page, step, selection)
    if is_deferred:
        page.heading("The whole command")
        page.text(step.command or "", "strong", prefix=prompt)


def _show_arguments(page: Document, step: RecordedStep, selection: Selection) -> None:
    """Add the call's arguments. The edit that they describe is left to Changes, if that has it."""
    try:
        arguments = json.loads(step.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    diff: list[str] = []
    if isinstance(arguments, dict):
        diff = _take_diff(arguments, writes=step.action in ("write", "delete"))
        for name, value in arguments.items():
            if value not in (step.command, step.text):
                shown = selection.run_index.short(value) if isinstance(value, str) else _as_text(value)
                original = value if isinstance(value, str) else shown
                prefix = [StyledText(f"{name[:24]} ", "dim")]
                page.text(shown, "dim" if step.command else "text", prefix=prefix, original=original)
    elif step.arguments and _is_patch(step.arguments):
        diff = _lines(step.arguments)
    elif step.arguments and step.arguments != step.command:
        page.text(step.arguments)
    whole = "\n".join(diff)
    is_in_changes = any(it.lines_added or it.lines_removed for it in selection.editing_steps)
    for line in [] if is_in_changes else diff:
        page.text(line.removesuffix("\r"), diff_role(line), original=whole)


def _as_text(value: object) -> str:
    """JSON, but for a list of objects, such as a plan, which gets a line for each."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return "\n".join(" · ".join(dict.fromkeys(map(str, item.values()))) for item in value)
    return json.dumps(value, ensure_ascii=False)


def _show_origin(page: Document, db: Database, step: RecordedStep, selection: Selection) -> None:
    entry, run_index = selection.entry, selection.run_index
    if run_index.run.backend == "none":
        return
    sources = " and ".join(_SOURCES.get(source, source) for source in step.sources or [step.source])
    notes = [f"From {sources}."]
    if method := step.link_method:
        doubt = f" (confidence {step.link_confidence:.0%})" if (step.link_confidence or 1) < _SURE else ""
        notes.append(f"Matched {LINK_WORDING.get(method, method)}{doubt}.")
    elif entry.step and entry.step.is_action and not step.history:
        notes.append("Nothing that the kernel saw was linked to it.")
    if entry.processes or entry.children:
        notes.append(f"{_usage(db, entry, run_index)}.")
    page.text(" ".join(notes), "faint")


def _overlaps(gap: Gap, entry: Entry) -> bool:
    before = gap.ended_at and entry.began and gap.ended_at < entry.began
    after = gap.started_at and entry.ended and gap.started_at > entry.ended
    return not (entry.step and (before or after))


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
