"""The rows that a `RowsView` shows. They are made or fetched only when they become visible."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.styled_text import Line, StyledText, fit

PAGE = 128
_KEPT_PAGES = 8
_WIDE_GUTTER_FROM = 72


@dataclass(frozen=True, slots=True)
class Column:
    title: str = ""
    width: int | None = None
    """None takes the room that the others leave."""
    right: bool = False
    path: bool = False
    """Shortened in the middle."""
    hide_below: int = 0
    """The column is left out of a view that is narrower than this."""


@dataclass(slots=True)
class Row:
    cells: Sequence[Line]
    """With fewer cells than columns, the flexible column takes the room of the missing ones."""
    key: Hashable = None
    """Finds the row again once the listing has been rebuilt."""
    location: Location | None = None
    original: str | None = None
    """The recorded text, unescaped and whole, for copying."""
    banner: bool = False
    """Its one cell runs across all the columns."""
    tint: str | None = None
    """Its background, as a key of `Palette.tints`."""


class Listing(ABC):
    columns: Sequence[Column] = (Column(),)
    gutter: int = 1
    count: int = 0
    start: int = 0
    """Where the cursor begins."""
    note: Line = ()
    answer: Line = ()
    """Follows the title."""
    shorter_answers: Sequence[Line] = ()
    """They stand in where `answer` does not fit."""
    empty: str = ""
    """Says why there are no rows."""

    @abstractmethod
    def row(self, index: int) -> Row | None:
        """The row at `index`, or None until it has been fetched."""

    def index(self, key: Hashable) -> int | None:
        """The row that has this key, if that can be told without a query."""
        return key if isinstance(key, int) else None

    async def fetch(self, first: int, last: int) -> None:  # noqa: B027
        """Make these rows available."""

    def resize(self, width: int) -> None:  # noqa: B027
        """Wrap again, if the rows depend on the width."""

    def rewrap(self, width: int, cursor: int) -> int:
        """Resize, and return the row that the cursor is then on."""
        self.resize(width)
        return cursor

    def extent(self, index: int) -> range:
        """The rows that are selected together with this one."""
        return range(index, index + 1)

    def lay_out(self, row: Row, width: int) -> list[StyledText]:
        if row.banner:
            return fit(row.cells[0], width)
        shown = [pair for pair in zip(self.columns, row.cells, strict=False) if pair[0].hide_below <= width]
        gutter = self._gutter(width)
        fixed = sum(column.width + gutter for column, _ in shown if column.width)
        line: list[StyledText] = []
        for column, cell in shown:
            line += fit(cell, column.width or max(width - fixed, 1), right=column.right, middle=column.path)
            line.append(StyledText(" " * gutter))
        return fit(line[:-1], width)

    def flexible_width(self, width: int) -> int:
        """The room that the column with no width of its own has in a full row."""
        fixed = (it.width for it in self.columns if it.width and it.hide_below <= width)
        return width - sum(each + self._gutter(width) for each in fixed)

    def _gutter(self, width: int) -> int:
        return max(self.gutter, 2 if width >= _WIDE_GUTTER_FROM else 1)

    def header(self) -> Row | None:
        if any(column.title for column in self.columns):
            return Row([[StyledText(column.title, "faint")] for column in self.columns])
        return None


class StaticListing(Listing):
    """A listing whose rows are all in memory."""

    def __init__(
        self, rows: Sequence[Row] = (), columns: Sequence[Column] = (Column(),), empty: str = ""
    ) -> None:
        self.rows, self.columns, self.count, self.empty = rows, columns, len(rows), empty

    def row(self, index: int) -> Row:
        return self.rows[index]

    def index(self, key: Hashable) -> int | None:
        return next((index for index, row in enumerate(self.rows) if row.key == key), None)


class PagedListing(Listing):
    """A listing of any size, of which only a few pages are in memory."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._pages: dict[int, list[Row]] = {}

    @abstractmethod
    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        """Read the rows from `start` up to `stop`. Runs in a worker thread."""

    @abstractmethod
    def find(self, db: Database, key: Hashable) -> int | None:
        """The index of the row with this key, or of the one nearest to where it would be."""

    def row(self, index: int) -> Row | None:
        page = self._pages.get(index // PAGE, ())
        return page[index % PAGE] if index % PAGE < len(page) else None

    async def fetch(self, first: int, last: int) -> None:
        await self.snapshot.read(lambda db: self.load(db, first, last))

    def load(self, db: Database, first: int, last: int) -> None:
        if not self.count:
            return
        wanted = range(max(first, 0) // PAGE, min(last, self.count - 1) // PAGE + 1)
        pages = {
            number: self._pages.get(number)
            or self.read(db, number * PAGE, min((number + 1) * PAGE, self.count))
            for number in wanted
        }
        others = [item for item in self._pages.items() if item[0] not in pages]
        # Replaced in one assignment, since the screen is drawn from it in another thread.
        self._pages = dict(others[-_KEPT_PAGES:]) | pages
