"""Cells and marks that several panes share. Each coloured mark also has its own glyph."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from agentscope.knowledge.linux import signal_name
from agentscope.model.conclusions import SEVERITIES, Severity, Verdict
from agentscope.query.viewer.run_index import RunIndex
from agentscope.query.viewer.scope import Filter
from agentscope.text import human_bytes, human_duration, shorten_middle
from agentscope.tui.styled_text import Highlight, Line, Role, StyledText

SEVERITY_MARKS: dict[Severity, StyledText] = {
    "high": StyledText("!!", "high"),
    "medium": StyledText("!", "medium"),
    "low": StyledText("i", "low"),
}
VERDICT_MARKS: dict[Verdict, StyledText] = {
    "contradicted": StyledText("✗", "high"),
    "stale": StyledText("~", "low"),
    "unverifiable": StyledText("?", "accent"),
    "confirmed": StyledText("✓", "good"),
}
CITED_MARK = StyledText("•", "accent")
_LONGEST_PATH, _LONGEST_WORD = 32, 44
LONGEST_CELL = 600
"""Wider than any pane. Text is cut to this first, so that a megabyte is not escaped unseen."""


def rank_mark(rank: int | None) -> Line:
    """The mark for a `rank` of `cited_events`, if there is one."""
    if rank is None:
        return []
    return [SEVERITY_MARKS[SEVERITIES[rank - 1]] if rank else CITED_MARK]


def claim_highlight(verdict: Verdict, start: int, end: int) -> Highlight:
    role: Role = "upheld" if verdict == "confirmed" else "refuted" if verdict == "contradicted" else "marked"
    return Highlight(start, end, role, VERDICT_MARKS[verdict])


def elapsed(moment: datetime | None, run_index: RunIndex, decimals: int = 0) -> str:
    """Time since the run began, as on a stopwatch."""
    if moment is None or moment < run_index.run.started_at:
        return ""
    since = moment - run_index.run.started_at
    minutes, seconds = divmod(int(since.total_seconds()), 60)
    clock = f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{clock}.{since.microseconds:06}"[: len(clock) + 1 + decimals] if decimals else clock


def one_line(text: str) -> str:
    """Text for one row, with a glyph for each line break."""
    return " ↵ ".join(line.strip(" ") for line in text[:LONGEST_CELL].split("\n") if line.strip(" "))


def path_cell(path: str, run_index: RunIndex, rank: int | None = None) -> list[StyledText]:
    short = run_index.short(path) or "./"
    if rank:
        return [StyledText(short, SEVERITIES[rank - 1])]
    folder, slash, name = short.rstrip("/").rpartition("/")
    return [StyledText(folder + slash, "dim"), StyledText(name + "/" * short.endswith("/"))]


def program(argv: Sequence[str], exe: str) -> str:
    return PurePosixPath(argv[0] if argv else exe).name[:LONGEST_CELL] or "?"


def command_line(argv: Sequence[str], exe: str, run_index: RunIndex) -> str:
    return f"{program(argv, exe)} {arguments(argv, run_index)}".rstrip()


def arguments(argv: Sequence[str], run_index: RunIndex) -> str:
    """Arguments for display, not for running: paths are shortened, and only words with spaces are quoted."""
    words = (_shorten_path(word[:LONGEST_CELL], run_index) for word in argv[1:100])
    quoted = (
        word if word and " " not in word else f'"{word}"' if "'" in word else shlex.quote(word)
        for word in words
    )
    return one_line(" ".join(quoted))


def _shorten_path(word: str, run_index: RunIndex) -> str:
    """Shorten a word that is a path. A long one keeps its file name, which a narrow pane would cut off."""
    if "/" not in word or " " in word:
        return word
    short = run_index.short(word)
    if len(short) > _LONGEST_PATH and re.fullmatch(r"[\w~./@+-]+", short):
        short = f"…/{PurePosixPath(short).name}"
    return shorten_middle(short, _LONGEST_WORD)


def exit_status(exit_code: int | None, signal: int | None, ended: bool) -> StyledText:
    if signal:
        return StyledText(signal_name(signal), "removed")
    if exit_code is None:
        return StyledText("ended", "dim") if ended else StyledText("running", "low")
    return StyledText(f"exit {exit_code}", "removed" if exit_code else "dim")


def size_cell(count: int | None) -> Line:
    return [StyledText(human_bytes(count), "dim")] if count else []


def resources(cpu_ms: float | None, peak_rss: int | None, read: int | None, written: int | None) -> str:
    sizes = {"peak memory": peak_rss, "read": read, "written": written}
    parts = [f"{human_duration(timedelta(milliseconds=cpu_ms))} CPU"] if cpu_ms else []
    return ", ".join([*parts, *(f"{human_bytes(size)} {what}" for what, size in sizes.items() if size)])


def filter_chip(chosen: Filter) -> Line:
    if not chosen.words:
        return []
    if chosen.suspended:
        return [StyledText(f"filter off: {chosen.words}", "dim")]
    return [StyledText(f" filter: {chosen.words} ", "chip")]
