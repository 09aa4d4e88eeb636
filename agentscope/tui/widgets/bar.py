"""A single line with something at each end."""

from textual.strip import Strip
from textual.widget import Widget

from agentscope.tui.spans import Line, Span, fit, width_of
from agentscope.tui.theme import palette_of


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; }"

    def ends(self, width: int) -> tuple[Line, Line]:
        """What goes at the left and at the right. The left gives way."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        palette, width = palette_of(self.app), self.size.width - 2
        left, right = self.ends(width)
        line = [Span(" "), *fit(left, width - width_of(right) - 1), Span(" "), *right]
        return palette.paint(fit(line, width + 2), palette.bar)


class Hints(Bar):
    """The footer: as many of the keys as fit, and always the last ones."""

    def __init__(self, *keys: tuple[str, str], always: tuple[tuple[str, str], ...] = ()) -> None:
        super().__init__()
        self._keys, self._always = keys, always

    def offer(self, *keys: tuple[str, str], always: tuple[tuple[str, str], ...] = ()) -> None:
        self._keys, self._always = keys, always
        self.refresh()

    def ends(self, width: int) -> tuple[Line, Line]:
        right = [span for key in self._always for span in _hint(*key)]
        left: list[Span] = []
        for key in self._keys:
            if width_of([*left, *_hint(*key), *right]) < width + 2:
                left += _hint(*key)
        return left[1:], right


def _hint(key: str, meaning: str) -> Line:
    return [Span("  "), Span(key, "key"), Span(f" {meaning}", "dim")]
