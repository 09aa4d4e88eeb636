"""The one scrolling widget. It draws only the lines in sight, so a listing's size costs it nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.style import Style as ContentStyle
from textual.widget import Widget

from agentscope.errors import AgentscopeError
from agentscope.tui.spans import Line, Role, Span, cut, fit, joined, width_of, wrap
from agentscope.tui.theme import palette_of
from agentscope.tui.widgets.listing import Listing, Row, Rows
from agentscope.tui.widgets.work import restart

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
    """The keys most worth knowing here, for the footer."""
    prose: ClassVar[bool] = False
    """Prose shows its cursor only when it has the focus, and has no row numbers."""

    @dataclass
    class Moved(Message):
        """The cursor is on another row: because the user moved it, or else because the rows changed."""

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

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.listing: Listing = Rows()
        self.cursor = 0
        self.chips: Sequence[Line] = ()
        """What narrows the view, shown in its lower border."""
        self.steered = False
        """Another widget has the focus, and moves this one's cursor."""
        self._top = 0
        self._header: Row | None = None
        self._tabs: Sequence[tuple[RowsView, str]] = ()
        self._number = ""
        self._labels: tuple[object, object] = (None, None)

    @property
    def current(self) -> Row | None:
        return self.listing.row(self.cursor) if self.cursor < self.listing.count else None

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus or not self.prose

    @property
    def text_width(self) -> int:
        """Without the cursor's column and the scroll bar's."""
        return max(self.size.width - 2, 1)

    @property
    def page_height(self) -> int:
        return max(self.size.height - (self._header is not None), 1)

    def show(self, listing: Listing, cursor: int | None = None, *, steady: bool = False) -> None:
        """`steady` keeps the cursor on the same line of the screen, for rows that were only refreshed."""
        line = self.cursor - self._top
        listing.resize(self.text_width)
        self.listing, self._header = listing, listing.header()
        self.cursor = max(min(listing.start if cursor is None else cursor, listing.count - 1), 0)
        self._top = self.cursor - line if steady else 0
        self._settle(by_user=False, follow=not steady)

    def say(self, message: str) -> None:
        self.show(Rows(empty=message))

    def move_to(self, index: int, *, by_user: bool = True) -> None:
        index = max(min(index, self.listing.count - 1), 0)
        if index != self.cursor:
            self.cursor = index
            self._settle(by_user=by_user)

    async def original(self, row: Row) -> str | None:
        """The row's recorded text, for copying."""
        return row.original

    def set_tabs(self, number: str, tabs: Sequence[tuple["RowsView", str]]) -> None:
        """The views that share this one's place, each with a count to show after its title."""
        self._number, self._tabs = number, tabs
        self.label()

    def label(self) -> None:
        """Write the tabs into the upper border, and the chips, note and position into the lower."""
        palette, room = palette_of(self.app), self.size.width - 4
        spellings = (
            self._title(" ─ ", True),
            self._title("  ", True),
            self._title(" ", True),
            self._title("  ", False),
        )
        title = next((each for each in spellings if width_of([span for span, _ in each]) <= room), None)
        position = Span(f"{self.cursor + 1:,}/{self.listing.count:,}", "dim")
        numbered = self.listing.count > 1 and not self.prose
        subtitle = cut(joined([*self.chips, self.listing.note, [position] if numbered else []]), room)

        def content(span: Span, tab: int | None = None) -> tuple[str, ContentStyle]:
            style = palette.ground + palette.roles[span.role] + Style(meta={"tab": tab})
            return span.text, ContentStyle.from_rich_style(style)

        labels = [content(*part) for part in title or self._title(" ", False)], [*map(content, subtitle)]
        if labels[0] != self._labels[0]:
            self.border_title = Content.assemble(*labels[0]) if self.title else None
        if labels[1] != self._labels[1]:
            self.border_subtitle = Content.assemble(*labels[1]) if subtitle else None
        self._labels = labels

    def render_line(self, y: int) -> Strip:
        palette, width = palette_of(self.app), self.text_width
        if not self.listing.count:
            return palette.paint(fit(self._excuse(y), width + 2), palette.ground)
        if self._header and y == 0:
            return palette.paint(
                [Span(" "), *self.listing.lay_out(self._header, width), Span(" ")], palette.ground
            )
        y -= self._header is not None
        index = self._top + y
        row = self.listing.row(index) if index < self.listing.count else Row([[]], banner=True)
        line = self.listing.lay_out(row or Row([[Span("…", "faint")]], banner=True), width)
        chosen = index == self.cursor and self.shows_cursor
        active = self.has_focus or self.steered
        ground = (palette.cursor if active else palette.resting) if chosen else palette.ground
        edge = Span("▌" if chosen else " ", "accent" if active else "faint")
        return Strip.join(
            [palette.paint([edge, *line], ground), palette.paint([self._thumb(y)], palette.ground)]
        )

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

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
        self.app.theme_changed_signal.subscribe(self, lambda _: self.label())

    def on_resize(self) -> None:
        self.listing.resize(self.text_width)
        self._header = self.listing.header()
        self.cursor = max(min(self.cursor, self.listing.count - 1), 0)
        self._follow_cursor()
        self.label()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.label()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if (tab := event.style.meta.get("tab")) is not None and self._tabs:
            self.post_message(self.TabClicked(self._tabs[tab][0]))
        elif (offset := event.get_content_offset(self)) and offset.x <= self.text_width:
            line = offset.y - (self._header is not None)
            if line >= 0 and self._top + line < self.listing.count:
                if event.chain == 2:
                    self.action_open()
                elif self._top + line != self.cursor:
                    self.cursor = self._top + line
                    self._settle(by_user=True, follow=False)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (offset := event.get_content_offset(self)) and offset.x > self.text_width:
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _title(self, separator: str, counted: bool) -> list[tuple[Span, int | None]]:
        """Each part of the upper border's text, with the tab that a click on it turns to."""
        tabs = self._tabs or [(self, "")]
        role: Role = "strong" if not self.has_focus else "chip" if len(tabs) > 1 else "heading"
        parts: list[tuple[Span, int | None]] = [(Span(self._number and f"{self._number} ", "faint"), None)]
        for index, (view, count) in enumerate(tabs):
            count = f" {count}" if count and counted else ""
            parts.append((Span(separator if index else "", "faint"), None))
            if view is self and role == "chip":
                parts.append((Span(f" {view.title}{count} ", role), index))
            else:
                parts += [
                    (Span(view.title, role if view is self else "dim"), index),
                    (Span(count, "faint"), index),
                ]
        return parts

    def _drag(self, event: events.MouseEvent) -> None:
        line = event.get_content_offset_capture(self).y - (self._header is not None)
        hidden = self.listing.count - self.page_height
        self.scroll_rows(hidden * line // max(self.page_height - 1, 1) - self._top)

    def _excuse(self, y: int) -> Line:
        message = Span(self.listing.empty).text
        lines = [message[start:end] for start, end in wrap(message, max(self.text_width - 2, 8))]
        y -= self.size.height > len(lines)
        return [Span(f"  {lines[y]}", "dim")] if 0 <= y < len(lines) else []

    def _thumb(self, y: int) -> Span:
        height, count = self.page_height, self.listing.count
        if count <= height:
            return Span(" ")
        length = max(height * height // count, 1)
        first = round((height - length) * self._top / (count - height))
        return Span("▐" if first <= y < first + length else " ", "faint")

    def _settle(self, *, by_user: bool, follow: bool = True) -> None:
        if follow:
            self._follow_cursor()
        else:
            self.scroll_rows(0)
        self.label()
        if row := self.current:
            self.post_message(self.Moved(self, row, by_user))

    def _follow_cursor(self) -> None:
        height = self.page_height
        margin = min(_MARGIN, (height - 1) // 2)
        if not self.size.height:
            return
        if not self._top - 1 <= self.cursor <= self._top + height:
            self._top = self.cursor - height // 2
        self._top = min(max(self._top, self.cursor + margin + 1 - height), self.cursor - margin)
        self.scroll_rows(0)

    def scroll_rows(self, lines: int) -> None:
        self._top = max(min(self._top + lines, self.listing.count - self.page_height), 0)
        last = min(self._top + self.page_height, self.listing.count) - 1
        if last >= 0 and not (self.listing.row(self._top) and self.listing.row(last)):
            restart(self, "pages", partial(self._fetch, self.listing, self._top, last))
        self.refresh()

    async def _fetch(self, listing: Listing, first: int, last: int) -> None:
        waiting = self.current is None
        try:
            await listing.fetch(first, last)
        except AgentscopeError as error:
            listing.note = [Span(str(error), "high")]
        self.label()
        self.refresh()
        if waiting and (row := self.current):
            self.post_message(self.Moved(self, row, by_user=False))
