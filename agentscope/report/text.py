"""The report for a terminal or a CI log. Print it with `click.echo`, which drops the colours from a pipe."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len

from agentscope.report.changed_files import diffstat
from agentscope.report.content import finding_entry, headline, sizes
from agentscope.report.entries import Entry, ReportContent, Section
from agentscope.report.summary import Summary
from agentscope.text import escape, for_log

_WIDEST = 110
_NARROWEST = 60
_FINDINGS_IN_BRIEF = 5
_COLOURS = {
    **dict.fromkeys(("FAILED", "ERROR", "failed", "error", "high", "contradicted", "no"), "red"),
    **dict.fromkeys(
        ("INCONCLUSIVE", "inconclusive", "medium", "stale", "cannot tell", "not mended"), "yellow"
    ),
    **dict.fromkeys(("PASSED", "passed", "confirmed", "yes", "mended", "undone"), "green"),
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def brief(summary: Summary) -> str:
    """The few lines that `record` ends with."""
    entries = [finding_entry(finding) for finding in summary.findings[:_FINDINGS_IN_BRIEF]]
    changed = f" Changed {diffstat(summary.files)}." if summary.files else ""
    lines = _wrapped(f"{sizes(summary)}.{changed} {headline(summary)}")
    lines += _entries([Entry(entry.tag, entry.text, entry.note, advice=entry.advice) for entry in entries])
    if more := len(summary.findings) - len(entries):
        lines.append(f"  And {more:,} more.")
    return "\n".join(lines)


def render_report(report: ReportContent) -> str:
    lines = _tagged(report.status.name, f"{report.name}: {report.headline}", "")
    if report.facts:
        lines += ["", *_entries(report.facts)]
    for section in filter(None, report.sections):
        lines += ["", *_heading(section), *_table(section.table), *_entries(section.entries)]
        lines += _wrapped(section.footer, "  ")
    return "\n".join(lines)


def _heading(section: Section) -> list[str]:
    lines = _wrapped(section.answer, f"{section.title}  ") or [section.title]
    lines[0] = lines[0].replace(section.title, _styled(section.title, bold=True), 1)
    return lines if section.title else []


def _table(table: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [[escape(cell) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for position, row in enumerate(rows):
        line = "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        line = for_log(line.rstrip())
        yield (
            line.replace(row[0], _styled(row[0], fg=_COLOURS.get(row[0]), bold=True), 1) if position else line
        )


def _entries(entries: Sequence[Entry]) -> Iterator[str]:
    tag_width = max((len(escape(entry.tag)) for entry in entries), default=0)
    indent = " " * (tag_width + 4)
    for position, entry in enumerate(entries):
        if position and _is_long(entries[position - 1]):
            yield ""
        text = f"{entry.text} ({entry.note})" if entry.note else entry.text
        yield from _tagged(entry.tag, text, "  ", tag_width)
        for label, detail in entry.details:
            yield from _wrapped(detail, indent + (f"{label}:".ljust(8) if label else ""))
        for number, hop in enumerate(entry.story, 1):
            yield from _wrapped(hop, f"{indent}{number}. ")
        for block, colours in ((entry.hunk, _DIFF_COLOURS), (entry.output, {})):
            for line in escape(block, multiline=True).split("\n") if block else ():
                yield f"{indent}| {_styled(for_log(line), fg=colours.get(line[:1]), bold=False)}"
        # Unwrapped, so that its command can be copied.
        if entry.advice:
            yield for_log(f"{indent}next:   {escape(entry.advice)}")


def _is_long(entry: Entry) -> bool:
    return bool(len(entry.details) > 1 or entry.hunk or entry.story)


def _tagged(tag: str, text: str, indent: str, tag_width: int = 0) -> list[str]:
    tag = escape(tag)
    first, *rest = _wrapped(text, f"{indent}{tag.ljust(tag_width)}  ") or [indent + tag]
    if tag in _COLOURS:
        first = first.replace(tag, _styled(tag, fg=_COLOURS[tag], bold=True), 1)
    return [first, *rest]


def _wrapped(text: str, prefix: str = "") -> list[str]:
    """Escape and wrap text. All recorded text passes here. Long words stay whole, so paths can be copied."""
    lines = textwrap.wrap(
        escape(text),
        max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), _NARROWEST),
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [for_log(line) for line in lines]


def _styled(text: str, *, bold: bool, fg: str | None = None) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=fg, bold=bold)
