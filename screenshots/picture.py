"""Drawing a captured terminal as a PNG, cell by cell, so that every glyph lands where the terminal put it."""

import subprocess
from collections.abc import Iterator
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_WIDTH, _HEIGHT, _FONT_SIZE, _BASELINE, _MARGIN = 9, 20, 15, 15, 12
_INK, _PAPER = "#d0d0d0", "#101010"
"""The terminal's own colours, which show under NO_COLOR."""


def draw(capture: str, size: tuple[int, int], path: Path, zoom: float = 1) -> None:
    cells = list(_cells(capture))
    width, height = size[0] * _WIDTH + 2 * _MARGIN, size[1] * _HEIGHT + 2 * _MARGIN
    papers = [paper for *_, paper, _ in cells]
    ground = max(set(papers), key=papers.count, default=_PAPER)
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="{_FONT_SIZE}" '
        'font-family="JetBrains Mono, DejaVu Sans Mono, monospace" shape-rendering="crispEdges">',
        f'<rect width="{width}" height="{height}" rx="10" fill="{ground}"/>',
        *(
            f'<rect x="{x}" y="{y}" width="{cell_len(char) * _WIDTH}" height="{_HEIGHT}" fill="{paper}"/>'
            for x, y, char, paper, _ in cells
            if paper != ground
        ),
        *(
            f'<text x="{x}" y="{y + _BASELINE}" {look}>{escape(char)}</text>'
            for x, y, char, _, look in cells
            if char != " "
        ),
        "</svg>",
    ]
    command = ["rsvg-convert", "--zoom", str(zoom), "--output", str(path)]
    subprocess.run(command, input="\n".join(svg).encode(), check=True)


def _cells(capture: str) -> Iterator[tuple[int, int, str, str, str]]:
    """Each character's place, its background, and the SVG attributes of its glyph."""
    x = y = _MARGIN
    for text, style, _ in Text.from_ansi(capture).render(Console()):
        ink, paper, look = _INK, _PAPER, ""
        if style:
            ink = style.color.get_truecolor().hex if style.color and not style.color.is_default else ink
            paper = (
                style.bgcolor.get_truecolor().hex if style.bgcolor and not style.bgcolor.is_default else paper
            )
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            look += ' font-weight="bold"' * bool(style.bold) + ' opacity="0.55"' * bool(style.dim)
            look += ' text-decoration="underline"' * bool(style.underline)
        for char in text:
            if char == "\n":
                x, y = _MARGIN, y + _HEIGHT
            else:
                yield x, y, char, paper, f'fill="{ink}"{look}'
                x += cell_len(char) * _WIDTH
