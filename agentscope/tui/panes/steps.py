"""The conversation, with sub-agents nested, and rows for what belongs to no step."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from agentscope.model.conclusions import SEVERITIES
from agentscope.query.viewer.evidence import fetch_value
from agentscope.query.viewer.run_index import Entry, EntryKind, RunIndex, StepPreview
from agentscope.query.viewer.scope import Location
from agentscope.text import human_duration, plural
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, elapsed, one_line
from agentscope.tui.panes.pane import ListPane
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import Line, Role, StyledText, cut, plain
from agentscope.tui.widgets.listing import Column, Row

ENTRY_NAMES: dict[EntryKind, str] = {
    "summary": "Summary",
    "run": "Whole run",
    "agent": "The agent itself",
    "housekeeping": "Housekeeping",
    "server": "Tool servers",
    "unattributed": "In no step",
}
_STATUS_WORDS = {"error": "failed ", "refused": "refused ", "pending": "no result "}
_LONGEST_TOOL = 14
_DEEPEST_INDENT = 4
_ALIGNED_WIDTH, _WIDEST_ALIGNMENT = 56, 10


class StepsPane(ListPane[Entry]):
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
        run_index = selection.run_index
        names = {_speaker(entry.step)[0] for entry in run_index.entries if entry.step}
        self._name_width = min(max(map(len, names), default=0), _WIDEST_ALIGNMENT)
        if self.filter.terms:
            return [
                entry for entry in run_index.entries if self.filter.accepts(plain(describe(entry, run_index)))
            ]
        if not self._collapsed:
            return run_index.entries
        return [
            entry
            for entry in run_index.entries
            if not any(above.key in self._collapsed for above in entry.ancestors())
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        run_index = selection.run_index
        return (
            Column(width=2, right=True),
            Column(width=len(elapsed(run_index.run.ended_at, run_index)) or 1, right=True, hide_below=44),
            Column(width=len(str(max(run_index.steps, default=0))), right=True),
            Column(),
            Column(width=6, right=True, hide_below=64),
        )

    def draw(self, item: Entry, selection: Selection) -> Row:
        run_index, step = selection.run_index, item.step
        collapsed = item.key in self._collapsed
        prefix = "│ " * min(sum(1 for _ in item.ancestors()), _DEEPEST_INDENT)
        prefix += ("▸ " if collapsed else "▾ ") if item.children else ""
        name_width = self._name_width if self.text_width >= _ALIGNED_WIDTH else 0
        cells = [
            worst_mark(list(item.with_descendants()) if collapsed else [item]),
            [StyledText(elapsed(item.began, run_index), "faint")],
            [StyledText(str(step.step_id), "dim")] if step else [],
            [StyledText(prefix, "faint"), *describe(item, run_index, name_width)],
        ]
        if step and step.is_action and item.duration:
            cells.append([StyledText(human_duration(item.duration), "faint")])
        return Row(cells, item.key, Location(step_id=step.step_id) if step else None)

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
        if not (self.selection and row.location):
            return None
        whole = "SELECT coalesce(command, paths[1], nullif(text, ''), arguments) FROM steps WHERE step_id = ?"
        step_id = row.location.step_id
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
    """The mark of the worst high or medium finding, or else of the worst verdict or a low finding."""
    severities = {finding.severity for entry in entries for finding in entry.findings}
    verdicts = {claim.verdict for entry in entries for claim in entry.claims}
    marks = [SEVERITY_MARKS[severity] for severity in reversed(SEVERITIES) if severity in severities]
    judged = [mark for verdict, mark in VERDICT_MARKS.items() if verdict in verdicts]
    return (marks if severities - {"low"} else judged or marks)[:1]


def describe(entry: Entry, run_index: RunIndex, name_width: int = 0) -> list[StyledText]:
    """An entry in one line."""
    if step := entry.step:
        name, role = _speaker(step)
        words = run_index.short(step.line) if step.names_path else one_line(step.line)
        return [
            StyledText(_conversation(entry, run_index), "faint"),
            *cut([StyledText(name, "faint" if step.history else role)], _LONGEST_TOOL),
            StyledText(" " * max(name_width - len(name), 0) + " "),
            StyledText(
                _STATUS_WORDS.get(step.status or "", ""), "removed" if step.status == "error" else "low"
            ),
            StyledText(
                words, "dim" if step.history or (step.kind == "user" and not step.by_human) else "text"
            ),
        ]
    if entry.kind in ("summary", "run"):
        return [StyledText(ENTRY_NAMES[entry.kind], "strong")]
    return [
        StyledText(ENTRY_NAMES[entry.kind], "dim"),
        StyledText(f" · {plural(entry.processes, 'process', 'processes')}", "faint"),
    ]


def _speaker(step: StepPreview) -> tuple[str, Role]:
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


def _conversation(entry: Entry, run_index: RunIndex) -> str:
    """The number of the entry's conversation, as a prefix, if the run has several."""
    if len(run_index.conversations) < 2 or not entry.step or entry.parent:
        return ""
    number = run_index.conversations.get(entry.step.conversation_id)
    return f"#{number} " if number else ""
