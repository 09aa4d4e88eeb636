"""The border of a view, with its tabs and notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from agentscope.tui.styled_text import Line, Role, StyledText, cut, joined, width_of

_LABEL_START = 3
_AROUND_LABEL = 6
# From the most spacious to the tightest: what goes between the tabs, and whether they show their counts.
_TAB_FORMATS = ((" ─ ", True), ("  ", True), (" ", True), ("  ", False), (" ", False))


@dataclass(frozen=True, slots=True)
class Border:
    """A view's border, with its tabs above and its notes below.

    Textual's own border repaints the whole widget when a label changes, and these change with every key.
    """

    width: int
    focused: bool
    heavy: bool
    """Where there is no colour, the focus shows by weight."""
    number: str
    tabs: Sequence[tuple[str, str]]
    """Each one's title and count."""
    front: int
    answers: Sequence[Line]
    """The first that fits follows the front tab's title."""

    @property
    def side(self) -> StyledText:
        return self._stroke("│", "┃")

    @property
    def thumb(self) -> StyledText:
        return StyledText("█" if self.heavy else "┃", "accent" if self.focused else "dim")

    def top(self) -> Line:
        title = cut([piece for piece, _ in self._title()], self.width - _AROUND_LABEL)
        return self._edge(title, self._stroke("╭╮", "┏┓"), left=True)

    def bottom(self, notes: Sequence[Line]) -> Line:
        """The lower edge. The last notes are left out if not all fit."""
        room, shown = self.width - _AROUND_LABEL, [note for note in notes if note]
        while len(shown) > 1 and width_of(joined(shown)) > room:
            shown.pop()
        return self._edge(cut(joined(shown), room), self._stroke("╰╯", "┗┛"), left=False)

    def tab_at(self, x: int) -> int | None:
        x -= _LABEL_START
        for piece, tab in self._title():
            if 0 <= x < len(piece.text):
                return tab
            x -= len(piece.text)
        return None

    def _stroke(self, light: str, heavy: str) -> StyledText:
        return StyledText(heavy if self.heavy else light, "accent" if self.focused else "edge")

    def _edge(self, label: Line, corners: StyledText, *, left: bool) -> Line:
        label = [StyledText(" "), *label, StyledText(" ")] if width_of(label) else []
        stroke = self._stroke("─", "━").text
        long = stroke * (self.width - 3 - width_of(label))
        before, after = (stroke, long) if left else (long, stroke)
        return [
            StyledText(corners.text[0] + before, corners.role),
            *label,
            StyledText(after + corners.text[1], corners.role),
        ]

    def _title(self) -> list[tuple[StyledText, int | None]]:
        """The parts of the upper label, each with the index of the tab that a click on it opens."""
        for answer, (separator, counted) in product(self.answers, _TAB_FORMATS):
            has_chip = len(self.tabs) > 1 and separator != " "  # its padding takes room
            role: Role = "strong" if not self.focused else "chip" if has_chip else "heading"
            parts: list[tuple[StyledText, int | None]] = [(StyledText(self.number, "faint"), None)]
            for index, (title, count) in enumerate(self.tabs):
                # With one space between tabs, a count would seem to belong to either neighbour.
                count = f"{':' if separator == ' ' else ' '}{count}" if count and counted else ""
                before = separator if index else " " * bool(self.number)
                parts.append((StyledText(before, "edge"), None))
                if index == self.front and role == "chip":
                    parts.append((StyledText(f" {title}{count} ", role), index))
                else:
                    parts.append((StyledText(title, role if index == self.front else "dim"), index))
                    parts.append((StyledText(count, "faint"), index))
                if index == self.front and answer:
                    parts += [(piece, index) for piece in (StyledText("  "), *answer)]
            if width_of([piece for piece, _ in parts]) <= self.width - _AROUND_LABEL:
                break
        return parts
