"""The findings, worst first."""

from collections.abc import Sequence

from agentscope.model.conclusions import Finding
from agentscope.tui.model.place import Place
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import SEVERITY_MARKS, one_line
from agentscope.tui.panes.index import IndexPane
from agentscope.tui.spans import Span
from agentscope.tui.widgets.listing import Column, Row


class FindingsPane(IndexPane[Finding]):
    title = "Findings"
    hints = (("enter", "evidence"), ("m", "copy as Markdown"), ("p", "copy suppression"), ("f", "filter"),
             ("[ ]", "tabs"), ("+", "zoom"))  # fmt: skip

    def collect(self, selection: Selection) -> Sequence[Finding]:
        findings = selection.outline.findings
        return [
            found
            for found in findings
            if self.filter.accepts(f"{found.severity} {found.rule} {found.message}")
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        digits = len(str(max(selection.outline.steps, default=0)))
        return Column(width=2, right=True), Column(width=digits, right=True), Column()

    def draw(self, item: Finding, selection: Selection) -> Row:
        words = [Span(item.rule, item.severity), Span(f" {one_line(item.message)}")]
        cells = [[SEVERITY_MARKS[item.severity]], [Span(str(item.step_id or ""), "dim")], words]
        return Row(cells, item.finding_id, Place(finding_id=item.finding_id), item.message)

    def is_selected(self, item: Finding, selection: Selection) -> bool:
        return item is selection.shown_finding

    def select(self, item: Finding, selection: Selection) -> Selection:
        return selection.at(selection.outline.homes[item.finding_id], item)

    def excuse(self, selection: Selection) -> str:
        if any(gap.blocking for gap in selection.outline.gaps):
            return "No findings, but not everything could be seen. The summary lists the gaps."
        return "No findings."

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT finding_id, severity, rule, step_id, message\nFROM findings\n"
            f"WHERE {self.filter.on('severity', 'rule', 'message')}\nORDER BY finding_id"
        )
