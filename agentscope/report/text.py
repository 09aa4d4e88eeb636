"""The report for a terminal or a CI log. Print it with `click.echo`, which drops the colours from a pipe."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence

import click

from agentscope.report.content import (
    Entry,
    ReportContent,
    finding_entry,
    headline,
    list_section,
    report_content,
    sizes,
)
from agentscope.report.gate import DEFAULT_GATE, Gate
from agentscope.report.summary import Summary
from agentscope.text import escape, for_log

_WIDEST = 110
_NARROWEST = 60
_FINDINGS_IN_BRIEF = 5
_COLOURS = {
    **dict.fromkeys(("FAILED", "ERROR", "failed", "error", "high", "contradicted", "no"), "red"),
    **dict.fromkeys(("INCONCLUSIVE", "inconclusive", "medium", "stale", "cannot tell"), "yellow"),
    **dict.fromkeys(("PASSED", "confirmed", "yes"), "green"),
}


def render(summary: Summary, gate: Gate = DEFAULT_GATE) -> str:
    return render_report(report_content(summary, gate))


def brief(summary: Summary) -> str:
    """The few lines that `record` ends with."""
    entries = [finding_entry(finding) for finding in summary.findings]
    section = list_section(
        "", [Entry(entry.tag, entry.text, entry.note) for entry in entries], most=_FINDINGS_IN_BRIEF
    )
    lines = [*_wrapped(f"{sizes(summary)}. {headline(summary)}"), *_entries(section.entries)]
    return "\n".join([*lines, *_wrapped(section.footer, "  ")])


def render_report(report: ReportContent) -> str:
    lines = _tagged(report.status.name, f"{report.name}: {report.headline}", "")
    if report.facts:
        lines += ["", *_entries(report.facts)]
    for section in report.sections:
        if section.entries or section.footer:
            lines += ["", _styled(section.title, bold=True), *_entries(section.entries)]
            lines += _wrapped(section.footer, "  ")
    return "\n".join(lines)


def _entries(entries: Sequence[Entry]) -> Iterator[str]:
    tag_width = max((len(escape(entry.tag)) for entry in entries), default=0)
    indent = " " * (tag_width + 4)
    for position, entry in enumerate(entries):
        if position and len(entries[position - 1].details) > 1:
            yield ""
        text = f"{entry.text} ({entry.note})" if entry.note else entry.text
        yield from _tagged(entry.tag, text, "  ", tag_width)
        for label, detail in entry.details:
            yield from _wrapped(detail, indent + (f"{label}:".ljust(8) if label else ""))
        for number, hop in enumerate(entry.story, 1):
            yield from _wrapped(hop, f"{indent}{number}. ")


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
