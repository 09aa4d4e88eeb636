"""Wrapped text as a listing, whose lines can be opened and copied like any rows, and a dialog for it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable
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
    cut,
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
_LINK_END = [StyledText(f" {LINK}", "accent")]
_RUNNERS_PADDING = re.compile(r"=+|_+| +\[ *\d+%\]")
"""Test runners fill their lines to a width of their own. That is cut, not wrapped."""


@dataclass(slots=True)
class _Paragraph:
    prefix: Line
    """Goes before the first line, and the others are indented to match."""
    body: Line
    location: Location | None
    original: str | None
    cut_at: int | None = None
    """Where the first line ends, if the paragraph is not wrapped."""


class Document(Listing):
    """A row's key is its paragraph and its offset in that, which stay the same at any width."""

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
        self._paragraphs.append(_Paragraph(prefix, body, location, original))

    def add_cut(self, first: Line, second: Line, *, prefix: Line, location: Location, original: str) -> None:
        """Add one choice of one or two lines, which are cut and not wrapped."""
        body = [*first, *second]
        self._paragraphs.append(_Paragraph(prefix, body, location, original, cut_at=len(plain(first))))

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
                for start, end in self._pieces(paragraph)
            ]
            self.count = len(self._lines)
            leading = (
                at for at, it in enumerate(self._paragraphs) if self.first and it.location == self.first
            )
            self.start = bisect_left(self._lines, (next(leading, 0),))

    def rewrap(self, width: int, cursor: int) -> int:
        key = self._lines[cursor][:2] if cursor < self.count else None
        self.resize(width)
        return cursor if key is None else self.index(key) or 0

    def index(self, key: Hashable) -> int | None:
        if isinstance(key, Location) and key.printed:
            key = self._find_words(key.printed.split())
        if not (isinstance(key, tuple) and self._lines):
            return None
        return bisect_right(self._lines, key, key=lambda line: line[:2]) - 1

    def extent(self, index: int) -> range:
        """A paragraph that leads somewhere is one choice, however many lines it takes."""
        if index < self.count and self._paragraphs[number := self._lines[index][0]].location:
            return range(bisect_left(self._lines, (number,)), bisect_left(self._lines, (number + 1,)))
        return super().extent(index)

    def row(self, index: int) -> Row:
        number, start, end = self._lines[index]
        paragraph = self._paragraphs[number]
        first = index == bisect_left(self._lines, (number,))
        prefix = paragraph.prefix if first else [StyledText(" " * width_of(paragraph.prefix))]
        line = [*prefix, *cut(between(paragraph.body, start, end), self._room(paragraph))]
        if paragraph.location and index == self.extent(index)[-1]:
            line += _LINK_END
        original = paragraph.original or plain(paragraph.body)
        return Row([line], (number, start), paragraph.location, original, banner=True)

    def _find_words(self, words: list[str]) -> tuple[int, int] | None:
        """The key of the first place that has the most of these words."""
        texts = [plain(paragraph.body).lower() for paragraph in self._paragraphs]
        counts = [sum(word in text for word in words) for text in texts]
        if not any(counts):
            return None
        number = counts.index(max(counts))
        return number, min(texts[number].find(word) for word in words if word in texts[number])

    def _room(self, paragraph: _Paragraph) -> int:
        return max(self._width - width_of([*paragraph.prefix, *(_LINK_END if paragraph.location else ())]), 8)

    def _pieces(self, paragraph: _Paragraph) -> Iterable[tuple[int, int]]:
        text, room = plain(paragraph.body), self._room(paragraph)
        if (at := paragraph.cut_at) is not None:
            return [(0, at), (at, len(text))] if text[at:] else [(0, at)]
        return [(0, len(text))] if _RUNNERS_PADDING.fullmatch(text, room - 1) else wrap(text, room)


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
