"""A view's border, with its tabs above and its notes below.

Textual's own border repaints the whole widget when a label changes, and ours change with every key.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from agentscope.tui.spans import Line, Role, Span, cut, joined, width_of

_LABEL_START = 3
_AROUND_LABEL = 6
# From the most spacious to the tightest: what goes between the tabs, and whether they show their counts.
_SPELLINGS = ((" ─ ", True), ("  ", True), (" ", True), ("  ", False), (" ", False))


@dataclass(frozen=True, slots=True)
class Border:
    width: int
    focused: bool
    heavy: bool
    """Where there is no colour, the focus shows by weight."""
    number: str
    tabs: Sequence[tuple[str, str]]
    """Each one's title and count."""
    front: int

    @property
    def side(self) -> Span:
        return self._stroke("│", "┃")

    @property
    def thumb(self) -> Span:
        return Span("█" if self.heavy else "┃", "accent" if self.focused else "dim")

    def top(self) -> Line:
        title = cut([span for span, _ in self._title()], self.width - _AROUND_LABEL)
        return self._edge(title, self._stroke("╭╮", "┏┓"), left=True)

    def bottom(self, notes: Sequence[Line]) -> Line:
        """The last notes are left out where not all fit."""
        room, shown = self.width - _AROUND_LABEL, [note for note in notes if note]
        while len(shown) > 1 and width_of(joined(shown)) > room:
            shown.pop()
        return self._edge(cut(joined(shown), room), self._stroke("╰╯", "┗┛"), left=False)

    def tab_at(self, x: int) -> int | None:
        x -= _LABEL_START
        for span, tab in self._title():
            if 0 <= x < len(span.text):
                return tab
            x -= len(span.text)
        return None

    def _stroke(self, light: str, heavy: str) -> Span:
        return Span(heavy if self.heavy else light, "accent" if self.focused else "edge")

    def _edge(self, label: Line, corners: Span, *, left: bool) -> Line:
        label = [Span(" "), *label, Span(" ")] if width_of(label) else []
        stroke = self._stroke("─", "━").text
        long = stroke * (self.width - 3 - width_of(label))
        before, after = (stroke, long) if left else (long, stroke)
        return [
            Span(corners.text[0] + before, corners.role),
            *label,
            Span(after + corners.text[1], corners.role),
        ]

    def _title(self) -> list[tuple[Span, int | None]]:
        """Each part of it, with the tab that a click there turns to."""
        role: Role = "strong" if not self.focused else "chip" if len(self.tabs) > 1 else "heading"
        for separator, counted in _SPELLINGS:
            parts: list[tuple[Span, int | None]] = [(Span(self.number, "faint"), None)]
            for index, (title, count) in enumerate(self.tabs):
                count = f" {count}" if count and counted else ""
                before = separator if index else " " * bool(self.number)
                if role == "chip" and separator == " " and self.front in (index, index - 1):
                    before = ""  # the chip's own padding will do, so the counts stay as the focus comes
                parts.append((Span(before, "edge"), None))
                if index == self.front and role == "chip":
                    parts.append((Span(f" {title}{count} ", role), index))
                else:
                    parts.append((Span(title, role if index == self.front else "dim"), index))
                    parts.append((Span(count, "faint"), index))
            if width_of([span for span, _ in parts]) <= self.width - _AROUND_LABEL:
                break
        return parts
