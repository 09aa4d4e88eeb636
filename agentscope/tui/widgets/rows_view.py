"""The viewer's only scrolling widget.

Only visible lines are drawn, whatever the row count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import ClassVar

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.tui.styled_text import Line, StyledText, fit, wrap
from agentscope.tui.theme import palette_of
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.border import Border
from agentscope.tui.widgets.listing import Listing, Row, StaticListing

_WHEEL_LINES = 3
_MARGIN = 2
"""Rows kept in sight beyond the cursor."""


class RowsView(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("home,g", "end(False)"),
        Binding("end,G", "end(True)"),
        Binding("left,h", "sideways(-1)"),
        Binding("right,l", "sideways(1)"),
        Binding("space", "sideways(0)"),
        Binding("enter", "open"),
    ]
    title = ""
    hints: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The keys that the footer shows for this view."""
    prose: ClassVar[bool] = False
    """Prose shows its cursor only when it has the focus, and has no row numbers."""

    opens_on_click: ClassVar[bool] = False
    """Its rows are links, which one click follows."""

    @dataclass
    class Moved(Message):
        """The cursor is on another row, because the user moved it or the rows changed."""

        view: "RowsView"
        row: Row
        by_user: bool

    @dataclass
    class Opened(Message):
        view: "RowsView"
        row: Row

    @dataclass
    class TabClicked(Message):
        view: "RowsView"

    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing = StaticListing()
        self.cursor = 0
        self.follows_input = False
        """Another widget has the focus, and moves this one's cursor."""
        self._top = 0
        self._was_clicked = False
        self._header: Row | None = None
        self._chips: Sequence[Line] = ()
        self._tabs: Sequence[tuple[RowsView, str]] = [(self, "")]
        self._number = ""
        self._area = Size(0, 0)
        """The size at which it was last drawn, which a hidden view remembers."""
        self._laid_out: dict[int, Line] = {}
        self._lines: list[tuple[Line, Style | None]] = []
        """What is on the screen: each line, and the background of the cursor if that is on it."""

    @property
    def current(self) -> Row | None:
        return self.listing.row(self.cursor) if self.cursor < self.listing.count else None

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus or not self.prose

    @property
    def text_width(self) -> int:
        """The width without the border and one column of padding at each side."""
        # Before the first layout there is no width yet, and any will do.
        return max(self._area.width - 4, 1) if self._area else 80

    @property
    def page_height(self) -> int:
        return max(self._area.height - 2 - (self._header is not None), 1)

    def show(self, listing: Listing, cursor: int | None = None, *, keep_line: bool = False) -> None:
        """Show `listing`. With `keep_line`, the cursor stays on the same line of the screen."""
        line = self.cursor - self._top
        self.listing, self.cursor = listing, listing.start if cursor is None else cursor
        self._fit_listing()
        self._top = self.cursor - line if keep_line else 0
        self._cursor_moved(by_user=False, follow=not keep_line)

    def show_message(self, message: str) -> None:
        """Show a message in place of any rows."""
        self.show(StaticListing(empty=message))

    def move_to(self, index: int, *, by_user: bool = True) -> None:
        index = max(min(index, self.listing.count - 1), 0)
        if index != self.cursor:
            self.cursor = index
            self._cursor_moved(by_user=by_user)

    def scroll_rows(self, lines: int) -> None:
        self._top = max(min(self._top + lines, self.listing.count - self.page_height), 0)
        last = min(self._top + self.page_height, self.listing.count) - 1
        if last >= 0 and not (self.listing.row(self._top) and self.listing.row(last)):
            restart(self, "pages", partial(self._fetch, self.listing, self._top, last))
        self._redraw()

    def rows_changed(self) -> None:
        """Called when the rows have wrapped to another number."""

    async def original(self, row: Row) -> str | None:
        """The row's recorded text, for copying."""
        return row.original

    def set_tabs(self, number: str, tabs: Sequence[tuple["RowsView", str]]) -> None:
        """Set the views that are tabs beside this one, each with a count to show after its title."""
        if (number, tabs) != (self._number, self._tabs):
            self._number, self._tabs = number, tabs
            self._redraw()

    def set_chips(self, chips: Sequence[Line]) -> None:
        """Set the labels in the lower border, which name the filters in force."""
        if chips != self._chips:
            self._chips = chips
            self._redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != self._area:
            self._area = self.size
            self._fit_listing()
            self._follow_cursor()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        palette = palette_of(self.app)
        line, cursor = self._lines[y] if y < len(self._lines) else ([], None)
        if not cursor:
            return palette.paint(line, palette.background)
        parts = (line[:1], palette.background), (line[1:-2], cursor), (line[-2:], palette.background)
        return Strip.join(palette.paint(*part) for part in parts)

    def action_move(self, rows: int) -> None:
        here = self._extent(self.cursor)
        target = max((here[-1] if rows > 0 else here[0]) + rows, 0)
        self.move_to(self._extent(min(target, max(self.listing.count - 1, 0)))[0])

    def action_page(self, pages: int) -> None:
        self._top += pages * self.page_height
        self.move_to(self.cursor + pages * self.page_height)
        self.scroll_rows(0)

    def action_end(self, last: bool) -> None:
        self.move_to(self.listing.count if last else 0)

    def action_sideways(self, direction: int) -> None:
        """Collapse (-1), expand (1) or toggle (0), in the views that can."""

    def action_open(self) -> None:
        if row := self.current:
            self.post_message(self.Opened(self, row))

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._recolour)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        index = self._top + event.y - 1 - (self._header is not None)
        if event.y == 0 and (tab := self._border().tab_at(event.x)) is not None:
            self.post_message(self.TabClicked(self._tabs[tab][0]))
        elif index in self._visible_rows and event.x < self._area.width - 2:
            if index != self.cursor:
                self.cursor = index
                self._cursor_moved(by_user=True, follow=False)
            # The first click of two may have been on a link, which put this view under the second.
            is_double, self._was_clicked = event.chain == 2 and self._was_clicked, event.chain == 1
            if event.chain == 1 if self.opens_on_click else is_double:
                self.action_open()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x >= self._area.width - 2:
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _recolour(self, _theme: object) -> None:
        self._lines = []
        self._redraw()

    def _drag(self, event: events.MouseEvent) -> None:
        line, hidden = event.y - 1 - (self._header is not None), self.listing.count - self.page_height
        self.scroll_rows(hidden * line // max(self.page_height - 1, 1) - self._top)

    @property
    def _visible_rows(self) -> range:
        return range(self._top, min(self._top + self.page_height, self.listing.count))

    def _extent(self, index: int) -> range:
        """The rows that the cursor covers there. What is taller than the view is read line by line."""
        rows = self.listing.extent(index)
        return rows if len(rows) <= self.page_height else range(index, index + 1)

    def _fit_listing(self) -> None:
        count = self.listing.count
        self.cursor = self.listing.rewrap(self.text_width, self.cursor)
        if count != self.listing.count:
            self.rows_changed()
        self._header, self._laid_out = self.listing.header(), {}
        self.cursor = max(min(self.cursor, self.listing.count - 1), 0)

    def _border(self) -> Border:
        tabs = [(view.title, count) for view, count in self._tabs]
        front = next(index for index, (view, _) in enumerate(self._tabs) if view is self)
        heavy = self.has_focus and self.app.current_theme.ansi
        answers = self.listing.answer, *self.listing.shorter_answers
        return Border(self._area.width, self.has_focus, heavy, self._number, tabs, front, answers)

    def _redraw(self) -> None:
        """Repaint only the lines that changed, so that a held key scrolls smoothly."""
        if not self._area:
            return
        border, (width, height) = self._border(), self._area
        position = [StyledText(f"{self.cursor + 1:,}/{self.listing.count:,}", "dim")]
        numbered = self.listing.count > 1 and not self.prose
        below = self.listing.count - self._top - self.page_height
        hidden = " ".join(f"{way} {count:,}" for way, count in (("↑", self._top), ("↓", below)) if count > 0)
        more = [StyledText(f"{hidden} more", "accent")] if self.prose and hidden else []
        notes = [*self._chips, more, self.listing.note, position if numbered else []]
        side, blank = border.side, ([StyledText(" " * (width - 2))], None)
        thumb, thumb_lines = border.thumb, self._thumb_lines()
        body = [*self._body(), *[blank] * height][: max(height - 2, 0)]
        lines: list[tuple[Line, Style | None]] = [
            (border.top(), None),
            *(
                ([side, *line, thumb if y in thumb_lines else side], cursor)
                for y, (line, cursor) in enumerate(body)
            ),
            (border.bottom(notes), None),
        ]
        changed = [y for y, (old, new) in enumerate(zip_longest(self._lines, lines)) if old != new]
        self._lines = lines
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def _body(self) -> Iterator[tuple[Line, Style | None]]:
        width, space = self.text_width, StyledText(" ")
        if not self.listing.count:
            message = StyledText(self.listing.empty).text
            yield fit([], width + 2), None
            for start, end in wrap(message, max(width - 2, 8)):
                yield fit([StyledText(f"  {message[start:end]}", "dim")], width + 2), None
            return
        if self._header:
            yield [space, *self.listing.lay_out(self._header, width), space], None
        palette, active = palette_of(self.app), self.has_focus or self.follows_input
        known, self._laid_out = self._laid_out, {}
        selected = self._extent(self.cursor)
        for index in self._visible_rows:
            if index not in known and (row := self.listing.row(index)):
                known[index] = self.listing.lay_out(row, width)
            if line := known.get(index):
                self._laid_out[index] = line
            line = [*(line or fit([StyledText("…", "faint")], width)), space]
            if index in selected and self.shows_cursor:
                edge = StyledText("▌", "accent" if active else "faint")
                yield [edge, *line], palette.cursor if active else palette.blurred_cursor
            else:
                tint = (row := self.listing.row(index)) and row.tint
                yield [space, *line], palette.tints.get(tint or "")

    def _thumb_lines(self) -> range:
        """The lines of the right border that show how far the view has been scrolled."""
        height, count = self.page_height, self.listing.count
        if count <= height:
            return range(0)
        length = max(height * height // count, 1)
        first = round((height - length) * self._top / (count - height)) + (self._header is not None)
        return range(first, first + length)

    def _cursor_moved(self, *, by_user: bool, follow: bool = True) -> None:
        """Scroll after the cursor has moved, and post `Moved`."""
        if follow:
            self._follow_cursor()
        else:
            self.scroll_rows(0)
        if row := self.current:
            self.post_message(self.Moved(self, row, by_user))

    def _follow_cursor(self) -> None:
        height = self.page_height
        margin = min(_MARGIN, (height - 1) // 2)
        if not self._area:
            return
        if not self._top - 1 <= self.cursor <= self._top + height:
            self._top = self.cursor - height // 2
        rows = self._extent(self.cursor)
        margin = min(margin, (height - len(rows)) // 2)
        self._top = min(max(self._top, rows.stop + margin - height), rows.start - margin)
        self.scroll_rows(0)

    async def _fetch(self, listing: Listing, first: int, last: int) -> None:
        waiting = self.current is None
        try:
            await listing.fetch(first, last)
        except AgentscopeError as error:
            listing.note = [StyledText(str(error), "high")]
        self._redraw()
        if waiting and (row := self.current):
            self.post_message(self.Moved(self, row, by_user=False))
