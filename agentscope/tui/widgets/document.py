"""Wrapped text as a listing, so that its lines can be moved through, opened and copied like any rows."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from agentscope.tui.model.place import Place
from agentscope.tui.spans import Line, Role, Span, Stretch, between, fit, highlighted, plain, width_of, wrap
from agentscope.tui.widgets.listing import Listing, Row

LINK = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
_LABEL_WIDTH = 7


@dataclass(slots=True)
class _Paragraph:
    lead: Line
    """Goes before the first line, and the others are indented to match."""
    body: Line
    place: Place | None
    original: str | None


class Document(Listing):
    def __init__(self, label_width: int = _LABEL_WIDTH) -> None:
        self._label_width = label_width
        self._paragraphs: list[_Paragraph] = []
        self._lines: list[tuple[int, int, int]] = []
        """For each line: its paragraph, and where in that it starts and ends."""
        self._width = 0

    def add(
        self, *body: Span, lead: Line = (), place: Place | None = None, original: str | None = None
    ) -> None:
        self._paragraphs.append(
            _Paragraph(lead, [*body, Span(f" {LINK}", "accent")] if place else body, place, original)
        )

    def gap(self) -> None:
        if self._paragraphs and self._paragraphs[-1].body:
            self.add()

    def heading(self, title: str, aside: str = "") -> None:
        self.gap()
        self.add(Span(title, "heading"), Span(f"  {aside}" if aside else "", "dim"))

    def label(self, name: str) -> Line:
        return fit([Span(name, "dim")], self._label_width)

    def field(self, name: str, value: str | None, role: Role = "text", place: Place | None = None) -> None:
        if value:
            self.text(value, role, lead=self.label(name), place=place)

    def text(
        self,
        text: str,
        role: Role = "text",
        *,
        lead: Line = (),
        place: Place | None = None,
        marked: Sequence[Stretch] = (),
        original: str | None = None,
    ) -> None:
        """Text of any number of lines, with the `marked` stretches of it highlighted."""
        indent = [Span(" " * width_of(lead))]
        lines = text.removesuffix("\n").split("\n")
        offset = 0
        for number, line in enumerate(lines):
            shifted = [each._replace(start=each.start - offset, end=each.end - offset) for each in marked]
            self.add(
                *highlighted(line, role, shifted),
                lead=indent if number else lead,
                place=place if number == len(lines) - 1 else None,
                original=original or text,
            )
            offset += len(line) + 1

    def resize(self, width: int) -> None:
        if width != self._width:
            self._width = width
            self._lines = [
                (number, start, end)
                for number, paragraph in enumerate(self._paragraphs)
                for start, end in wrap(plain(paragraph.body), max(width - width_of(paragraph.lead), 8))
            ]
            self.count = len(self._lines)

    def row(self, index: int) -> Row:
        number, start, end = self._lines[index]
        paragraph = self._paragraphs[number]
        first = index == bisect_left(self._lines, (number,))
        lead = paragraph.lead if first else [Span(" " * width_of(paragraph.lead))]
        line = [*lead, *between(paragraph.body, start, end)]
        return Row([line], index, paragraph.place, paragraph.original or plain(paragraph.body), banner=True)
