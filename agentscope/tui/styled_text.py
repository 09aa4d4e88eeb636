"""Styled text, and how it is cut, padded and wrapped. The viewer shows nothing but `StyledText`."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size

from agentscope.text import escape

Role = Literal[
    "text", "dim", "faint", "edge", "strong", "heading", "accent", "tool", "human", "good", "low", "medium",
    "high", "added", "removed", "marked", "refuted", "upheld", "chip", "key",
    "keyword", "number", "added_words", "removed_words",
]  # fmt: skip


class StyledText:
    """Literal text in one style. It is escaped when made, and is never parsed as markup."""

    __slots__ = ("role", "text")

    def __init__(self, text: str, role: Role = "text") -> None:
        self.text = escape(text)
        self.role = role

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StyledText) and self.text == other.text and self.role == other.role


Line: TypeAlias = Sequence[StyledText]


def plain(line: Line) -> str:
    return "".join(piece.text for piece in line)


def width_of(line: Line) -> int:
    return sum(cell_len(piece.text) for piece in line)


def between(line: Line, start: int, end: int) -> list[StyledText]:
    """The characters of `line` from `start` up to `end`."""
    found = []
    for piece in line:
        if start < len(piece.text) and end > 0:
            found.append(StyledText(piece.text[max(start, 0) : end], piece.role))
        start -= len(piece.text)
        end -= len(piece.text)
    return found


def joined(parts: Sequence[Line], separator: str = " · ") -> list[StyledText]:
    found: list[StyledText] = []
    for part in filter(None, parts):
        found += [StyledText(separator, "faint"), *part] if found else part
    return found


class Highlight(NamedTuple):
    start: int
    end: int
    role: Role = "marked"


def highlighted(line: str, role: Role, highlights: Sequence[Highlight]) -> list[StyledText]:
    """Style the highlighted parts of `line`. It is split before escaping, which changes offsets."""
    pieces: list[tuple[str, Role]] = []
    done = 0
    for start, end, style in sorted(highlights, key=lambda each: each.start):
        if max(start, done) < min(end, len(line)):
            pieces += [(line[done : max(start, done)], role), (line[max(start, done) : end], style)]
            done = end
    pieces.append((line[done:], role))
    return [StyledText(piece.replace("\t", "    "), style) for piece, style in pieces]


def cut(line: Line, width: int, *, middle: bool = False) -> list[StyledText]:
    """At most `width` cells of `line`, with an ellipsis where the rest was."""
    text = plain(line)
    if _fitting(text, width) == len(text):
        return list(line)
    if width < 1:
        return []
    tail_width = (width - 1) * 2 // 3 if middle else 0
    head = _fitting(text, width - 1 - tail_width)
    tail = _fitting(text[: -tail_width - 1 : -1], tail_width)
    return [*between(line, 0, head), StyledText("…", "dim"), *between(line, len(text) - tail, len(text))]


def fit(line: Line, width: int, *, right: bool = False, middle: bool = False) -> list[StyledText]:
    """`line`, cut or padded to exactly `width` cells."""
    shown = cut(line, width, middle=middle)
    if not (spare := width - width_of(shown)):
        return shown
    padding = StyledText(" " * spare)
    return [padding, *shown] if right else [*shown, padding]


def wrap(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Yield where each wrapped line starts and ends. The cost is linear, for texts of megabytes."""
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
