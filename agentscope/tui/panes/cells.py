"""Cells and marks that several panes share. Each coloured mark also has its own glyph."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Protocol

from agentscope.knowledge.linux import signal_name
from agentscope.model.conclusions import SEVERITIES, Severity, Verdict
from agentscope.query.viewer.run_index import RunIndex
from agentscope.query.viewer.scope import Filter
from agentscope.text import human_bytes, human_duration, shorten_middle
from agentscope.tui.styled_text import Line, Role, StyledText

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
VERDICT_ROLES: dict[Verdict, Role] = {
    "contradicted": "refuted",
    "stale": "marked",
    "unverifiable": "text",
    "confirmed": "upheld",
}
CITED_MARK = StyledText("•", "accent")
FAILURE_MARK = StyledText("▲", "removed")
UNCHECKED_MARK = StyledText("·", "faint")
KIND_MARKS = {
    "added": StyledText("A", "added"),
    "modified": StyledText("M", "low"),
    "written": StyledText("W", "low"),
    "deleted": StyledText("D", "removed"),
    "renamed": StyledText("R", "accent"),
    "mode": StyledText("X", "low"),
    "passing": StyledText("·", "faint"),
}
_LONGEST_PATH, _LONGEST_WORD = 32, 44
LONGEST_CELL = 600
"""Wider than any pane. Text is cut to this first, so that a megabyte is not escaped unseen."""


def rank_mark(rank: int | None) -> Line:
    """The mark for a `rank` of `cited_events`, if there is one."""
    if rank is None:
        return []
    return [SEVERITY_MARKS[SEVERITIES[rank - 1]] if rank else CITED_MARK]


class _Counted(Protocol):
    @property
    def lines_added(self) -> int | None: ...

    @property
    def lines_removed(self) -> int | None: ...


def counts_cell(changes: Sequence[_Counted]) -> list[StyledText]:
    """The lines added and removed, as `+3 -1`."""
    added = sum(change.lines_added or 0 for change in changes)
    removed = sum(change.lines_removed or 0 for change in changes)
    cell = [StyledText(f"+{added:,}", "added")] if added else []
    return [*cell, StyledText(f"{' ' * len(cell)}-{removed:,}", "removed")] if removed else cell


def diff_role(line: str) -> Role:
    if line.startswith(("@@", "***", "+++ ", "--- ", "diff ")):
        return "accent"
    return "added" if line.startswith("+") else "removed" if line.startswith("-") else "dim"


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
    lines = (line.strip(" \t\r") for line in text[:LONGEST_CELL].split("\n"))
    return " ↵ ".join(filter(None, lines))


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
        # SIGPIPE only says that a reader such as `head` had enough.
        return StyledText(name := signal_name(signal), "dim" if name == "SIGPIPE" else "removed")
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
