"""The parts of a report, which `text`, `markdown` and `html` lay out. Nothing here is escaped."""

from dataclasses import dataclass, field

from agentscope.report.gate import Status
from agentscope.text import shorten

LONGEST_PROSE = 500
LONGEST_NAME = 160


@dataclass(slots=True)
class Entry:
    tag: str
    """A severity, a verdict or the like."""
    text: str
    note: str = ""
    is_code: bool = False
    """`text` is a command, a path or a host, not prose."""
    details: list[tuple[str, str]] = field(default_factory=list)
    """Labelled lines."""
    story: list[str] = field(default_factory=list)
    hunk: str = ""
    output: str = ""
    advice: str = ""
    step_id: int | None = None


@dataclass(slots=True)
class Section:
    title: str
    entries: list[Entry]
    footer: str = ""
    answer: str = ""
    """The short answer, where the title is a question."""
    table: list[list[str]] = field(default_factory=list)
    """The first row is the header."""

    def __bool__(self) -> bool:
        return bool(self.entries or self.footer or self.answer or self.table)


@dataclass(slots=True)
class ReportContent:
    name: str
    status: Status
    headline: str
    facts: list[Entry]
    sections: list[Section]


def list_section(title: str, entries: list[Entry], most: int | None, *, count: int = 0) -> Section:
    """A section with the first `most` of `count` entries, and a footer that counts the rest."""
    more = max(count, len(entries)) - len(entries[:most])
    hint = "" if most is None else " `--full` lists them."
    return Section(title, entries[:most], f"And {more:,} more.{hint}" if more else "")


def single_line(text: str, longest: int = LONGEST_PROSE) -> str:
    """`text` on one line, cut to `longest` characters."""
    return shorten(" ".join(text[: longest * 10].split()), longest)


def joined(*parts: str | None, separator: str = ", ") -> str:
    return separator.join(filter(None, parts))
