"""Wrapped text as a listing, whose lines can be opened and copied like any rows, and a dialog for it."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from agentscope.query.viewer.scope import Location
from agentscope.tui.styled_text import (
    Line,
    Role,
    StyledText,
    between,
    fit,
    highlighted,
    plain,
    width_of,
    wrap,
)
from agentscope.tui.widgets.listing import Listing, Row
from agentscope.tui.widgets.rows_view import RowsView

LINK = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
_LABEL_WIDTH = 7


@dataclass(slots=True)
class _Paragraph:
    prefix: Line
    """Goes before the first line, and the others are indented to match."""
    body: Line
    location: Location | None
    original: str | None


class Document(Listing):
    def __init__(self, label_width: int = _LABEL_WIDTH) -> None:
        self._label_width = label_width
        self._paragraphs: list[_Paragraph] = []
        self._lines: list[tuple[int, int, int]] = []
        """For each line: its paragraph, and where in that it starts and ends."""
        self._width = 0
        self.first: Location | None = None
        """The cursor begins on the line that leads here."""

    def add(
        self,
        *body: StyledText,
        prefix: Line = (),
        location: Location | None = None,
        original: str | None = None,
    ) -> None:
        self._paragraphs.append(
            _Paragraph(
                prefix, [*body, StyledText(f" {LINK}", "accent")] if location else body, location, original
            )
        )

    def gap(self) -> None:
        """Add a blank line, unless there is one already."""
        if self._paragraphs and self._paragraphs[-1].body:
            self.add()

    def heading(self, title: str, aside: str = "") -> None:
        self.gap()
        self.add(StyledText(title, "heading"), StyledText(f"  {aside}" if aside else "", "dim"))

    def label(self, name: str) -> Line:
        return fit([StyledText(name, "dim")], self._label_width)

    def field(
        self, name: str, value: str | None, role: Role = "text", location: Location | None = None
    ) -> None:
        """Add a labelled value, unless it is empty."""
        if value:
            self.text(value, role, prefix=self.label(name), location=location)

    def text(
        self,
        text: str,
        role: Role = "text",
        *,
        prefix: Line = (),
        location: Location | None = None,
        original: str | None = None,
    ) -> None:
        """Add text of any number of lines."""
        indent = [StyledText(" " * width_of(prefix))]
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        for number, line in enumerate(lines):
            self.add(
                *highlighted(line, role, []),
                prefix=indent if number else prefix,
                location=location if number == len(lines) - 1 else None,
                original=original or text,
            )

    def resize(self, width: int) -> None:
        if width != self._width:
            self._width = width
            self._lines = [
                (number, start, end)
                for number, paragraph in enumerate(self._paragraphs)
                for start, end in wrap(plain(paragraph.body), max(width - width_of(paragraph.prefix), 8))
            ]
            self.count = len(self._lines)
            leading = (
                at for at, it in enumerate(self._paragraphs) if self.first and it.location == self.first
            )
            self.start = bisect_left(self._lines, (next(leading, 0),))

    def row(self, index: int) -> Row:
        number, start, end = self._lines[index]
        paragraph = self._paragraphs[number]
        first = index == bisect_left(self._lines, (number,))
        prefix = paragraph.prefix if first else [StyledText(" " * width_of(paragraph.prefix))]
        line = [*prefix, *between(paragraph.body, start, end)]
        return Row(
            [line], index, paragraph.location, paragraph.original or plain(paragraph.body), banner=True
        )


class _Page(RowsView):
    """A view that scrolls, and has no cursor."""

    prose = True

    @property
    def shows_cursor(self) -> bool:
        return False

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * self.page_height)

    def action_end(self, last: bool) -> None:
        self.scroll_rows(self.listing.count * (1 if last else -1))


class Reader(ModalScreen[None]):
    """A dialog that shows a document, or with `wide` a file."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,v", "dismiss")]

    def __init__(self, title: str, document: Listing, *, wide: bool = False) -> None:
        super().__init__()
        self._page, self._document = _Page(), document
        self._page.title = title
        self._page.add_class("dialog").set_class(wide, "wide")

    def compose(self) -> ComposeResult:
        yield self._page

    def on_mount(self) -> None:
        self._document.note = [StyledText("esc", "key"), StyledText(" close", "dim")]
        self._page.show(self._document)

    def on_rows_view_opened(self) -> None:
        self.dismiss()
