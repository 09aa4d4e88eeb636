"""The conversation, with sub-agents nested, and rows for what belongs to no step."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from agentscope.model.conclusions import SEVERITIES
from agentscope.text import human_duration, plural
from agentscope.tui.model.outline import Entry, EntryKind, Headline, Outline
from agentscope.tui.model.place import Place
from agentscope.tui.model.queries import fetch_value
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, elapsed, one_line
from agentscope.tui.panes.index import IndexPane
from agentscope.tui.spans import Line, Role, Span, cut, plain
from agentscope.tui.widgets.listing import Column, Row

ENTRY_NAMES: dict[EntryKind, str] = {
    "summary": "Summary",
    "run": "Whole run",
    "agent": "The agent itself",
    "housekeeping": "Housekeeping",
    "server": "Tool servers",
    "unattributed": "In no step",
}
_TROUBLES = {"error": "failed ", "refused": "refused ", "pending": "no result "}
_LONGEST_TOOL = 14
_DEEPEST_INDENT = 4
_ALIGNED_WIDTH, _WIDEST_ALIGNMENT = 56, 10


class StepsPane(IndexPane[Entry]):
    title = "Steps"
    hints = (("e", "next finding"), ("enter", "evidence"), ("/", "search"), ("f", "filter"), (";", "SQL"),
             ("[ ]", "tabs"), ("y", "copy"), ("c", "copy command"), ("+", "zoom"))  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self._collapsed: frozenset[Hashable] = frozenset()
        self._name_width = 0

    def settings(self, selection: Selection) -> Hashable:
        return self._collapsed

    def present(self, selection: Selection) -> None:
        self._collapsed -= {entry.key for entry in selection.entry.ancestors()}
        moved = self.selection and self.selection.entry.key != selection.entry.key
        if moved and self.filter.terms and all(item.key != selection.entry.key for item in self.items):
            self.filter = replace(self.filter, suspended=True)
        super().present(selection)

    def collect(self, selection: Selection) -> Sequence[Entry]:
        outline = selection.outline
        names = {_speaker(entry.step)[0] for entry in outline.entries if entry.step}
        self._name_width = min(max(map(len, names), default=0), _WIDEST_ALIGNMENT)
        if self.filter.terms:
            return [
                entry for entry in outline.entries if self.filter.accepts(plain(describe(entry, outline)))
            ]
        if not self._collapsed:
            return outline.entries
        return [
            entry
            for entry in outline.entries
            if not any(above.key in self._collapsed for above in entry.ancestors())
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        outline = selection.outline
        return (
            Column(width=2, right=True),
            Column(width=len(elapsed(outline.run.ended_at, outline)) or 1, right=True, needs=44),
            Column(width=len(str(max(outline.steps, default=0))), right=True),
            Column(),
            Column(width=6, right=True, needs=64),
        )

    def draw(self, item: Entry, selection: Selection) -> Row:
        outline, step = selection.outline, item.step
        collapsed = item.key in self._collapsed
        lead = "│ " * min(sum(1 for _ in item.ancestors()), _DEEPEST_INDENT)
        lead += ("▸ " if collapsed else "▾ ") if item.children else ""
        name_width = self._name_width if self.text_width >= _ALIGNED_WIDTH else 0
        cells = [
            worst_mark(list(item.family()) if collapsed else [item]),
            [Span(elapsed(item.began, outline), "faint")],
            [Span(str(step.step_id), "dim")] if step else [],
            [Span(lead, "faint"), *describe(item, outline, name_width)],
        ]
        if step and step.acts and item.duration:
            cells.append([Span(human_duration(item.duration), "faint")])
        return Row(cells, item.key, Place(step_id=step.step_id) if step else None)

    def is_selected(self, item: Entry, selection: Selection) -> bool:
        return item is selection.entry

    def select(self, item: Entry, selection: Selection) -> Selection:
        return selection.at(item)

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT step_id, kind, tool, command, text, result\nFROM steps\n"
            f"WHERE {self.filter.on('kind', 'tool', 'command', 'paths', 'text')}\nORDER BY step_id"
        )

    async def original(self, row: Row) -> str | None:
        if not (self.selection and row.place):
            return None
        whole = "SELECT coalesce(command, paths[1], nullif(text, ''), arguments) FROM steps WHERE step_id = ?"
        step_id = row.place.step_id
        text: str | None = await self.selection.snapshot.read(lambda db: fetch_value(db, whole, [step_id]))
        return text

    def action_sideways(self, direction: int) -> None:
        if not (self.selection and self.items):
            return
        entry = self.items[self.cursor]
        collapsed = entry.key in self._collapsed
        if entry.children and direction != (-1 if collapsed else 1):
            self._collapsed ^= {entry.key}
            self.present(self.selection)
        elif direction < 0 and entry.parent in self.items:
            self.move_to(self.items.index(entry.parent))


def worst_mark(entries: Sequence[Entry]) -> Line:
    """An alarm, or else the most doubtful verdict, or else a low finding."""
    severities = {finding.severity for entry in entries for finding in entry.findings}
    verdicts = {claim.verdict for entry in entries for claim in entry.claims}
    marks = [SEVERITY_MARKS[severity] for severity in reversed(SEVERITIES) if severity in severities]
    judged = [mark for verdict, mark in VERDICT_MARKS.items() if verdict in verdicts]
    return (marks if severities - {"low"} else judged or marks)[:1]


def describe(entry: Entry, outline: Outline, name_width: int = 0) -> list[Span]:
    """An entry in one line."""
    if step := entry.step:
        name, role = _speaker(step)
        words = outline.short(step.line) if step.names_path else one_line(step.line)
        return [
            Span(_conversation(entry, outline), "faint"),
            *cut([Span(name, "faint" if step.history else role)], _LONGEST_TOOL),
            Span(" " * max(name_width - len(name), 0) + " "),
            Span(_TROUBLES.get(step.status or "", ""), "removed" if step.status == "error" else "low"),
            Span(words, "dim" if step.history or (step.kind == "user" and not step.by_human) else "text"),
        ]
    if entry.kind in ("summary", "run"):
        return [Span(ENTRY_NAMES[entry.kind], "strong")]
    return [
        Span(ENTRY_NAMES[entry.kind], "dim"),
        Span(f" · {plural(entry.processes, 'process', 'processes')}", "faint"),
    ]


def _speaker(step: Headline) -> tuple[str, Role]:
    match step.kind:
        case "user":
            return ("user", "human") if step.by_human else ("input", "dim")
        case "assistant":
            return "agent", "heading"
        case "mark":
            return "mark", "good"
    # `mcp__files__read_text` and `run_shell_command` would leave no room for what was called.
    name = (step.tool or "tool").rpartition("__")[2] or "tool"
    generic = len(name) > _WIDEST_ALIGNMENT and step.action in ("shell", "read", "write", "search", "fetch")
    return step.action if generic and step.action else name, "tool"


def _conversation(entry: Entry, outline: Outline) -> str:
    """Tells a batch's conversations apart."""
    if len(outline.conversations) < 2 or not entry.step or entry.parent:
        return ""
    number = outline.conversations.get(entry.step.conversation_id)
    return f"#{number} " if number else ""
