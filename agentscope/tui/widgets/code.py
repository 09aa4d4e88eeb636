"""Lines of code as a listing: numbered, wrapped and coloured, for diffs and for whole files."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.source import Source
from agentscope.tui.styled_text import Highlight, Line, Role, StyledText, between, highlighted, plain, wrap
from agentscope.tui.widgets.listing import PagedListing, Row

_SIGN_ROLES: dict[str, Role] = {"+": "added", "-": "removed"}
_CONTINUED = StyledText("↪", "faint")
_WORD_ROLES: dict[str, Role] = {"+": "added_words", "-": "removed_words"}


class CodeLine(NamedTuple):
    source: Source
    number: int
    sign: str = ""
    differs: tuple[int, int] | None = None
    """The part that is not in the line which it replaces, or which replaces it."""
    location: Location | None = None

    @property
    def text(self) -> str:
        return self.source.lines[self.number - 1].removesuffix("\r")

    def styled(self) -> list[StyledText]:
        colours = self.source.colours(self.number - 1)
        if self.differs:
            start, end = self.differs
            colours = [
                *(it._replace(end=min(it.end, start)) for it in colours if it.start < start),
                Highlight(start, end, _WORD_ROLES[self.sign]),
                *(it._replace(start=max(it.start, end)) for it in colours if it.end > end),
            ]
        return highlighted(self.text, "text", colours)


class Remark(NamedTuple):
    """A line that is no code, such as a file's heading."""

    words: Line
    location: Location | None = None
    is_heading: bool = False


class Code(PagedListing):
    """A row's key is the position of its line, which stays the same at any width."""

    def __init__(self, snapshot: Snapshot, lines: Sequence[CodeLine | Remark]) -> None:
        super().__init__(snapshot)
        self.lines = lines
        self._digits = len(str(max((it.number for it in lines if isinstance(it, CodeLine)), default=0)))
        self._texts = [_shown(line) for line in lines]
        self._width = 0
        self.first = 0
        """The position of the line that the view begins on."""
        self.resize(80)

    def resize(self, width: int) -> None:
        if width != self._width:
            self._width = width
            room = self._room(is_code=True)
            heights = (
                1 if len(text) <= room and text.isascii() else len(self._pieces(at))
                for at, text in enumerate(self._texts)
            )
            self._rows_before = [0, *accumulate(heights)]
            self.count, self._pages = self._rows_before[-1], {}
        self.start = self._rows_before[min(self.first, len(self.lines))]

    def find(self, db: Database, key: Hashable) -> int | None:
        return self._rows_before[min(key, len(self.lines) - 1)] if isinstance(key, int) else None

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        first, last = (bisect_right(self._rows_before, index) - 1 for index in (start, stop - 1))
        rows = []
        for at in range(first, min(last + 1, len(self.lines))):
            line, above = self.lines[at], self._rows_before[at]
            words = line.styled() if isinstance(line, CodeLine) else line.words
            pieces = list(enumerate(self._pieces(at)))[max(start - above, 0) : stop - above]
            rows += [self._row(at, between(words, *piece), is_first=not part) for part, piece in pieces]
        return rows

    def _room(self, *, is_code: bool) -> int:
        return max(self._width - (self._digits + 2) * is_code, 8)

    def _pieces(self, at: int) -> list[tuple[int, int]]:
        return list(wrap(self._texts[at], self._room(is_code=isinstance(self.lines[at], CodeLine))))

    def _row(self, at: int, words: Line, *, is_first: bool) -> Row:
        line = self.lines[at]
        if isinstance(line, Remark):
            tint = "heading" if line.is_heading else None
            return Row([words], at, line.location, plain(line.words), banner=True, tint=tint)
        number = StyledText(f"{line.number if is_first else '':>{self._digits}} ", "faint")
        sign = StyledText(line.sign or " ", _SIGN_ROLES.get(line.sign, "text"))
        tint = _SIGN_ROLES.get(line.sign)
        return Row(
            [[number, sign if is_first else _CONTINUED, *words]],
            at,
            line.location,
            line.text,
            banner=True,
            tint=tint,
        )


def _shown(line: CodeLine | Remark) -> str:
    return (
        StyledText(line.text.replace("\t", "    ")).text if isinstance(line, CodeLine) else plain(line.words)
    )
