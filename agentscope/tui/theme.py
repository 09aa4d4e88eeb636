"""The colours: our themes, and the style that each role has in any theme."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from agentscope.tui.styled_text import Line, Role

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
_THEME_COLOURS = (
    "foreground", "background", "panel", "primary", "secondary", "accent", "success", "warning", "error",
)  # fmt: skip
_VISIBLE_WHEN_BLANK = ("marked", "refuted", "upheld", "chip", "added_words", "removed_words")
PLAIN_THEME = "ansi-dark"
"""Leaves the terminal's own foreground and background alone, which is what NO_COLOR asks for."""


def preferred_theme(environ: Mapping[str, str]) -> str:
    """Terminals that set COLORFGBG end it with the background's colour number; 7 and 15 are white."""
    if environ.get("NO_COLOR"):
        return PLAIN_THEME
    return LIGHT.name if environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15") else DARK.name


@dataclass(frozen=True, slots=True)
class Palette:
    """A style for each role of text, and for each kind of background."""

    roles: dict[Role, Style]
    background: Style
    bar: Style
    cursor: Style
    blurred_cursor: Style
    """The cursor of a pane that does not have the focus."""
    tints: dict[str, Style]
    """The backgrounds of a diff's lines."""

    def paint(self, line: Line, background: Style) -> Strip:
        """Render a line. Neighbours of one style are joined, since Textual's cost is per segment."""
        runs: list[tuple[Role, list[str]]] = []
        for piece in line:
            plain_space = piece.role == "text" and piece.text.isspace()
            if runs and (
                runs[-1][0] == piece.role or (plain_space and runs[-1][0] not in _VISIBLE_WHEN_BLANK)
            ):
                runs[-1][1].append(piece.text)
            elif piece.text:
                runs.append((piece.role, [piece.text]))
        return Strip([Segment("".join(texts), background + self.roles[role]) for role, texts in runs])


def palette_of(app: App[None]) -> Palette:
    theme, colours = app.current_theme, app.theme_variables
    if theme.ansi:
        return _terminal_palette()
    return _blended_palette(*(getattr(theme, name) or colours[name] for name in _THEME_COLOURS))


@cache
def _blended_palette(*colours: str) -> Palette:
    fore, back, panel, primary, secondary, accent, good, medium, high = map(Color.parse, colours)

    def text(colour: Color, bold: bool | None = None, behind: Color | None = None) -> Style:
        return Style(color=colour.rich_color, bgcolor=behind and behind.rich_color, bold=bold)

    roles: dict[Role, Style] = {
        "text": Style(),
        "dim": text(fore.blend(back, 0.3)),
        "faint": text(fore.blend(back, 0.52)),
        "edge": text(fore.blend(back, 0.79)),
        "strong": Style(bold=True),
        "heading": text(primary, True),
        "accent": text(primary),
        "tool": text(secondary),
        "human": text(accent, True),
        "good": text(good),
        "low": text(medium.blend(fore, 0.4)),
        "medium": text(medium, True),
        "high": text(high, True),
        "added": text(good),
        "removed": text(high),
        "marked": text(fore, True, back.blend(medium, 0.24)) + Style(underline=True),
        "refuted": text(fore, True, back.blend(high, 0.28)) + Style(underline=True),
        "upheld": text(fore, behind=back.blend(good, 0.16)),
        "chip": text(back, True, primary),
        "key": text(primary, True),
        "keyword": text(accent),
        "number": text(medium),
        "added_words": text(fore, behind=back.blend(good, 0.38)),
        "removed_words": text(fore, behind=back.blend(high, 0.38)),
    }
    backgrounds = (back, panel, back.blend(primary, 0.24), back.blend(fore, 0.1))
    plain, bar, cursor, blurred = (text(fore, behind=background) for background in backgrounds)
    tints = {"added": back.blend(good, 0.13), "removed": back.blend(high, 0.13), "heading": panel}
    return Palette(
        roles, plain, bar, cursor, blurred, {name: text(fore, behind=it) for name, it in tints.items()}
    )


@cache
def _terminal_palette() -> Palette:
    """The palette for NO_COLOR and ANSI themes. Roles also differ by weight, underline or reversal."""
    roles: dict[Role, str] = {
        "text": "none", "dim": "none", "faint": "dim", "edge": "none", "strong": "bold",
        "heading": "bold blue",
        "accent": "blue", "tool": "cyan", "human": "bold magenta", "good": "green", "low": "yellow",
        "medium": "bold yellow", "high": "bold red", "added": "green", "removed": "red",
        "marked": "bold underline", "refuted": "bold underline red", "upheld": "underline",
        "chip": "bold reverse", "key": "bold blue", "keyword": "magenta", "number": "yellow",
        "added_words": "underline", "removed_words": "underline",
    }  # fmt: skip
    background = Style.parse("default on default")
    styles = {role: Style.parse(style) for role, style in roles.items()}
    return Palette(
        styles, background, background, background + Style(reverse=True), background + Style(bold=True), {}
    )
