"""The colours: our themes, and the style that each role has in any theme."""

from collections.abc import Mapping
from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from agentscope.tui.spans import Line, Role

DARK = Theme(
    name="agentscope-dark", dark=True, background="#11141b", surface="#11141b", panel="#1b202b",
    foreground="#d3d9e6", primary="#74a8fc", secondary="#5fcbd6", accent="#c39cf5", success="#7fcf8b",
    warning="#f0b35e", error="#ff6f7d", variables={"border-blurred": "#393d45"},
)  # fmt: skip
LIGHT = Theme(
    name="agentscope-light", dark=False, background="#fcfcfa", surface="#fcfcfa", panel="#eceef2",
    foreground="#232833", primary="#1f5fc9", secondary="#08727f", accent="#7a3fc0", success="#1b7535",
    warning="#a05a00", error="#c81e35", variables={"border-blurred": "#cecfd0"},
)  # fmt: skip
_VISIBLE_WHEN_BLANK = ("marked", "refuted", "upheld", "chip")
PLAIN_THEME = "ansi-dark"
"""Leaves the terminal's own foreground and background alone, which is what NO_COLOR asks for."""


def preferred_theme(environ: Mapping[str, str]) -> str:
    """Terminals that set COLORFGBG end it with the background's colour number; 7 and 15 are white."""
    if environ.get("NO_COLOR"):
        return PLAIN_THEME
    return LIGHT.name if environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15") else DARK.name


class Palette:
    def __init__(self, roles: dict[Role, Style], ground: Style, bar: Style, cursor: Style, resting: Style):
        self.roles = roles
        self.ground = ground
        self.bar = bar
        self.cursor = cursor
        self.resting = resting
        """The cursor of a pane that does not have the focus."""

    def paint(self, line: Line, ground: Style) -> Strip:
        """Neighbours that look alike become one segment, since all later work is done for each."""
        runs: list[tuple[Role, list[str]]] = []
        for span in line:
            plain_space = span.role == "text" and span.text.isspace()
            if runs and (
                runs[-1][0] == span.role or (plain_space and runs[-1][0] not in _VISIBLE_WHEN_BLANK)
            ):
                runs[-1][1].append(span.text)
            elif span.text:
                runs.append((span.role, [span.text]))
        return Strip([Segment("".join(texts), ground + self.roles[role]) for role, texts in runs])


def palette_of(app: App[None]) -> Palette:
    theme, colours = app.current_theme, app.theme_variables
    if theme.ansi:
        return _terminal_palette()
    names = (
        "foreground",
        "background",
        "panel",
        "primary",
        "secondary",
        "accent",
        "success",
        "warning",
        "error",
    )
    return _blended_palette(*(getattr(theme, name) or colours[name] for name in names))


@cache
def _blended_palette(*colours: str) -> Palette:
    ink, paper, panel, primary, secondary, accent, good, medium, high = map(Color.parse, colours)

    def text(colour: Color, bold: bool | None = None, behind: Color | None = None) -> Style:
        return Style(color=colour.rich_color, bgcolor=behind and behind.rich_color, bold=bold)

    roles: dict[Role, Style] = {
        "text": Style(),
        "dim": text(ink.blend(paper, 0.3)),
        "faint": text(ink.blend(paper, 0.52)),
        "edge": text(ink.blend(paper, 0.79)),
        "strong": Style(bold=True),
        "heading": text(primary, True),
        "accent": text(primary),
        "tool": text(secondary),
        "human": text(accent, True),
        "good": text(good),
        "low": text(medium.blend(ink, 0.4)),
        "medium": text(medium, True),
        "high": text(high, True),
        "added": text(good),
        "removed": text(high),
        "marked": text(ink, True, paper.blend(medium, 0.24)) + Style(underline=True),
        "refuted": text(ink, True, paper.blend(high, 0.28)) + Style(underline=True),
        "upheld": text(ink, behind=paper.blend(good, 0.16)),
        "chip": text(paper, True, primary),
        "key": text(primary, True),
    }
    grounds = (paper, panel, paper.blend(primary, 0.24), paper.blend(ink, 0.1))
    return Palette(roles, *(text(ink, behind=ground) for ground in grounds))


@cache
def _terminal_palette() -> Palette:
    """Every distinction that matters is also made by weight, underline or reversal."""
    roles: dict[Role, str] = {
        "text": "none", "dim": "none", "faint": "dim", "edge": "none", "strong": "bold",
        "heading": "bold blue",
        "accent": "blue", "tool": "cyan", "human": "bold magenta", "good": "green", "low": "yellow",
        "medium": "bold yellow", "high": "bold red", "added": "green", "removed": "red",
        "marked": "bold underline", "refuted": "bold underline red", "upheld": "underline",
        "chip": "bold reverse", "key": "bold blue",
    }  # fmt: skip
    ground = Style.parse("default on default")
    styles = {role: Style.parse(style) for role, style in roles.items()}
    return Palette(styles, ground, ground, ground + Style(reverse=True), ground + Style(bold=True))
