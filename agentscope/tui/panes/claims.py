"""The agent's checkable statements, each with its verdict."""

from collections.abc import Sequence

from agentscope.model.conclusions import Claim
from agentscope.tui.model.place import Place
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import VERDICT_MARKS, one_line
from agentscope.tui.panes.index import IndexPane
from agentscope.tui.spans import Span
from agentscope.tui.widgets.listing import Column, Row


class ClaimsPane(IndexPane[Claim]):
    title = "Claims"
    hints = (("enter", "evidence"), ("f", "filter"), ("y", "copy"), ("[ ]", "tabs"), ("+", "zoom"))

    def collect(self, selection: Selection) -> Sequence[Claim]:
        claims = selection.outline.claims
        return [
            claim for claim in claims if self.filter.accepts(f"{claim.verdict} {claim.kind} {claim.text}")
        ]

    def columns(self, selection: Selection) -> Sequence[Column]:
        digits = len(str(max(selection.outline.steps, default=0)))
        return (
            Column(width=2, right=True),
            Column(width=digits, right=True),
            Column(),
            Column(width=12, needs=56),
        )

    def draw(self, item: Claim, selection: Selection) -> Row:
        mark = VERDICT_MARKS[item.verdict]
        cells = [
            [mark],
            [Span(str(item.step_id), "dim")],
            [Span(one_line(item.text))],
            [Span(item.verdict, mark.role)],
        ]
        return Row(cells, item.claim_id, Place(claim_id=item.claim_id), item.text)

    def is_selected(self, item: Claim, selection: Selection) -> bool:
        return item is (selection.claim or next(iter(selection.entry.claims), None))

    def select(self, item: Claim, selection: Selection) -> Selection:
        return selection.at(selection.outline.owner(item.step_id), claim=item)

    def excuse(self, selection: Selection) -> str:
        if selection.outline.steps:
            return "The agent made no statement that can be checked."
        return "There is no transcript, so there are no claims to check."

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT claim_id, step_id, verdict, kind, text, reason\nFROM claims\n"
            f"WHERE {self.filter.on('verdict', 'kind', 'text')}\nORDER BY claim_id"
        )
