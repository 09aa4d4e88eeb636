"""Styled text. Everything that the viewer shows is made of `Span`s, and making one escapes it."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size

from agentscope.text import escape

Role = Literal[
    "text", "dim", "faint", "edge", "strong", "heading", "accent", "tool", "human", "good", "low", "medium",
    "high", "added", "removed", "marked", "refuted", "upheld", "chip", "key",
]  # fmt: skip


class Span:
    """Literal text in one style. It is never parsed as markup, and holds nothing that a terminal obeys."""

    __slots__ = ("role", "text")

    def __init__(self, text: str, role: Role = "text") -> None:
        self.text = escape(text)
        self.role = role

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span) and self.text == other.text and self.role == other.role


Line: TypeAlias = Sequence[Span]


def plain(line: Line) -> str:
    return "".join(span.text for span in line)


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def between(line: Line, start: int, end: int) -> list[Span]:
    """The characters of `line` from `start` up to `end`."""
    found = []
    for span in line:
        if start < len(span.text) and end > 0:
            found.append(Span(span.text[max(start, 0) : end], span.role))
        start -= len(span.text)
        end -= len(span.text)
    return found


def joined(parts: Sequence[Line], separator: str = " · ") -> list[Span]:
    found: list[Span] = []
    for part in filter(None, parts):
        found += [Span(separator, "faint"), *part] if found else part
    return found


class Stretch(NamedTuple):
    start: int
    end: int
    role: Role = "marked"
    glyph: Span | None = None
    """Follows it, and says in black and white what the role says in colour."""


def highlighted(line: str, role: Role, stretches: Sequence[Stretch]) -> list[Span]:
    """Cut before it is escaped, since escaping changes the offsets."""
    pieces: list[tuple[str, Role]] = []
    done = 0
    for start, end, style, glyph in sorted(stretches, key=lambda stretch: stretch.start):
        if max(start, done) < min(end, len(line)):
            pieces += [(line[done : max(start, done)], role), (line[max(start, done) : end], style)]
            pieces += [(f" {glyph.text}", glyph.role)] if glyph and end <= len(line) else []
            done = end
    pieces.append((line[done:], role))
    return [Span(piece.replace("\t", "    "), style) for piece, style in pieces]


def cut(line: Line, width: int, *, middle: bool = False) -> list[Span]:
    """At most `width` cells of `line`, with an ellipsis where the rest was."""
    text = plain(line)
    if _fitting(text, width) == len(text):
        return list(line)
    if width < 1:
        return []
    tail_width = (width - 1) * 2 // 3 if middle else 0
    head = _fitting(text, width - 1 - tail_width)
    tail = _fitting(text[: -tail_width - 1 : -1], tail_width)
    return [*between(line, 0, head), Span("…", "dim"), *between(line, len(text) - tail, len(text))]


def fit(line: Line, width: int, *, right: bool = False, middle: bool = False) -> list[Span]:
    """Exactly `width` cells."""
    shown = cut(line, width, middle=middle)
    if not (spare := width - width_of(shown)):
        return shown
    padding = Span(" " * spare)
    return [padding, *shown] if right else [*shown, padding]


def wrap(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends. Linear, so a text of a megabyte wraps in milliseconds."""
    start = 0
    while True:
        end = start + max(_fitting(text[start : start + width], width), 1)
        if end >= len(text):
            yield start, len(text)
            return
        space = text.rfind(" ", start + width // 3, end + 1)
        yield start, end if space <= start else space
        start = end if space <= start else space + 1


def _fitting(text: str, width: int) -> int:
    """How many leading characters of `text` fit in `width` cells."""
    head = text[:width]
    if head.isascii():
        return len(head)
    if cell_len(head) > width:
        head = set_cell_size(head, width).rstrip(" ")
    # A joiner left at the end would swallow whatever is drawn next.
    return len(head.rstrip("\N{ZERO WIDTH JOINER}"))
