"""The lists of findings, worst first, and of claims with their verdicts."""

from collections.abc import Sequence

from agentscope.model.conclusions import Claim, Finding
from agentscope.query.viewer.scope import Location
from agentscope.tui.panes.cells import SEVERITY_MARKS, VERDICT_MARKS, one_line
from agentscope.tui.panes.pane import ListPane
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import StyledText
from agentscope.tui.widgets.listing import Column, Row


class FindingsPane(ListPane[Finding]):
    title = "Findings"
    hints = (("enter", "evidence"), ("m", "copy as Markdown"), ("p", "copy suppression"), ("f", "filter"),
             ("[ ]", "tabs"), ("+", "zoom"))  # fmt: skip

    def collect(self, selection: Selection) -> Sequence[Finding]:
        findings = selection.run_index.findings
        return [
            found
            for found in findings
            if self.filter.accepts(f"{found.severity} {found.rule} {found.message}")
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        digits = len(str(max(selection.run_index.steps, default=0)))
        return Column(width=2, right=True), Column(width=digits, right=True), Column()

    def draw(self, item: Finding, selection: Selection) -> Row:
        words = [StyledText(item.rule, item.severity), StyledText(f" {one_line(item.message)}")]
        cells = [[SEVERITY_MARKS[item.severity]], [StyledText(str(item.step_id or ""), "dim")], words]
        return Row(cells, item.finding_id, Location(finding_id=item.finding_id), item.message)

    def is_selected(self, item: Finding, selection: Selection) -> bool:
        return item is selection.shown_finding

    def select(self, item: Finding, selection: Selection) -> Selection:
        return selection.at_finding(item)

    def empty_message(self, selection: Selection) -> str:
        if any(gap.blocking for gap in selection.run_index.gaps):
            return "No findings, but not everything could be seen. The summary lists the gaps."
        return "No findings."

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT finding_id, severity, rule, step_id, message\nFROM findings\n"
            f"WHERE {self.filter.on('severity', 'rule', 'message')}\nORDER BY finding_id"
        )


class ClaimsPane(ListPane[Claim]):
    title = "Claims"
    hints = (("enter", "evidence"), ("f", "filter"), ("y", "copy"), ("[ ]", "tabs"), ("+", "zoom"))

    def collect(self, selection: Selection) -> Sequence[Claim]:
        claims = selection.run_index.claims
        return [
            claim for claim in claims if self.filter.accepts(f"{claim.verdict} {claim.kind} {claim.text}")
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        digits = len(str(max(selection.run_index.steps, default=0)))
        return (
            Column(width=2, right=True),
            Column(width=digits, right=True),
            Column(),
            Column(width=12, hide_below=56),
        )

    def draw(self, item: Claim, selection: Selection) -> Row:
        mark = VERDICT_MARKS[item.verdict]
        cells = [
            [mark],
            [StyledText(str(item.step_id), "dim")],
            [StyledText(one_line(item.text))],
            [StyledText(item.verdict, mark.role)],
        ]
        return Row(cells, item.claim_id, Location(claim_id=item.claim_id), item.text)

    def is_selected(self, item: Claim, selection: Selection) -> bool:
        return item is (selection.shown_claim or next(iter(selection.entry.claims), None))

    def select(self, item: Claim, selection: Selection) -> Selection:
        return selection.at_claim(item)

    def empty_message(self, selection: Selection) -> str:
        if selection.run_index.steps:
            return "The agent made no statement that can be checked."
        return "There is no transcript, so there are no claims to check."

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT claim_id, step_id, verdict, kind, text, reason\nFROM claims\n"
            f"WHERE {self.filter.on('verdict', 'kind', 'text')}\nORDER BY claim_id"
        )
