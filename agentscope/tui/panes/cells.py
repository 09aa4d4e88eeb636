"""How the same things look in every pane. A glyph always says what its colour says."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from agentscope.knowledge.linux import signal_name
from agentscope.model.conclusions import SEVERITIES, Severity, Verdict
from agentscope.text import human_bytes, human_duration, shorten_middle
from agentscope.tui.model.outline import Outline
from agentscope.tui.model.scope import Filter
from agentscope.tui.spans import Line, Role, Span, Stretch

SEVERITY_MARKS: dict[Severity, Span] = {
    "high": Span("!!", "high"),
    "medium": Span("!", "medium"),
    "low": Span("i", "low"),
}
VERDICT_MARKS: dict[Verdict, Span] = {
    "contradicted": Span("✗", "high"),
    "stale": Span("~", "low"),
    "unverifiable": Span("?", "accent"),
    "confirmed": Span("✓", "good"),
}
CITED_MARK = Span("•", "accent")
_LONGEST_PATH, _LONGEST_WORD = 32, 44
LONGEST_CELL = 600
"""Wider than any pane. Cutting first spares escaping a megabyte that will not be seen."""


def rank_mark(rank: int | None) -> Line:
    """For a `rank` in `cited_events`."""
    if rank is None:
        return []
    return [SEVERITY_MARKS[SEVERITIES[rank - 1]] if rank else CITED_MARK]


def claim_stretch(verdict: Verdict, start: int, end: int) -> Stretch:
    role: Role = "upheld" if verdict == "confirmed" else "refuted" if verdict == "contradicted" else "marked"
    return Stretch(start, end, role, VERDICT_MARKS[verdict])


def elapsed(moment: datetime | None, outline: Outline, decimals: int = 0) -> str:
    """Time since the run began, as on a stopwatch."""
    if moment is None or moment < outline.run.started_at:
        return ""
    since = moment - outline.run.started_at
    minutes, seconds = divmod(int(since.total_seconds()), 60)
    clock = f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{clock}.{since.microseconds:06}"[: len(clock) + 1 + decimals] if decimals else clock


def one_line(text: str) -> str:
    """Prose for a row. Line breaks show as a glyph, and other controls are left to be escaped."""
    return " ↵ ".join(line.strip(" ") for line in text[:LONGEST_CELL].split("\n") if line.strip(" "))


def path_cell(path: str, outline: Outline, rank: int | None = None) -> list[Span]:
    short = outline.short(path) or "./"
    if rank:
        return [Span(short, SEVERITIES[rank - 1])]
    folder, slash, name = short.rstrip("/").rpartition("/")
    return [Span(folder + slash, "dim"), Span(name + "/" * short.endswith("/"))]


def program(argv: Sequence[str], exe: str) -> str:
    return PurePosixPath(argv[0] if argv else exe).name[:LONGEST_CELL] or "?"


def command_line(argv: Sequence[str], exe: str, outline: Outline) -> str:
    return f"{program(argv, exe)} {arguments(argv, outline)}".rstrip()


def arguments(argv: Sequence[str], outline: Outline) -> str:
    """For reading, not for running: paths are shortened, and only words with spaces are quoted."""
    words = (_brief(word[:LONGEST_CELL], outline) for word in argv[1:100])
    quoted = (
        word if word and " " not in word else f'"{word}"' if "'" in word else shlex.quote(word)
        for word in words
    )
    return one_line(" ".join(quoted))


def _brief(word: str, outline: Outline) -> str:
    """Of a long path, the name, which tells most and which a narrow pane would cut off."""
    if "/" not in word or " " in word:
        return word
    short = outline.short(word)
    if len(short) > _LONGEST_PATH and re.fullmatch(r"[\w~./@+-]+", short):
        short = f"…/{PurePosixPath(short).name}"
    return shorten_middle(short, _LONGEST_WORD)


def exit_status(exit_code: int | None, signal: int | None, ended: bool) -> Span:
    if signal:
        return Span(signal_name(signal), "removed")
    if exit_code is None:
        return Span("ended", "dim") if ended else Span("running", "low")
    return Span(f"exit {exit_code}", "removed" if exit_code else "dim")


def size_cell(count: int | None) -> Line:
    return [Span(human_bytes(count), "dim")] if count else []


def resources(cpu_ms: float | None, peak_rss: int | None, read: int | None, written: int | None) -> str:
    sizes = {"peak memory": peak_rss, "read": read, "written": written}
    parts = [f"{human_duration(timedelta(milliseconds=cpu_ms))} CPU"] if cpu_ms else []
    return ", ".join([*parts, *(f"{human_bytes(size)} {what}" for what, size in sizes.items() if size)])


def filter_chip(chosen: Filter) -> Line:
    if not chosen.words:
        return []
    if chosen.suspended:
        return [Span(f"filter off: {chosen.words}", "dim")]
    return [Span(f" filter: {chosen.words} ", "chip")]
