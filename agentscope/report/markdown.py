"""The report for a job summary or a pull request. No recorded text can become markup, a link or a mention."""

import re
from collections.abc import Iterator, Sequence

from agentscope.model.conclusions import Finding
from agentscope.report.content import finding_entry
from agentscope.report.entries import Entry, ReportContent
from agentscope.report.escaping import markdown_code, markdown_prose
from agentscope.text import escape, for_log


def render_report(report: ReportContent) -> str:
    lines = [
        f"## agentscope: {report.status.name.lower()}",
        "",
        f"{markdown_code(report.name)}: {markdown_prose(report.headline)}",
    ]
    if report.facts:
        lines += ["", *(line for fact in report.facts for line in _entry(fact))]
    for section in filter(None, report.sections):
        if section.title:
            lines += ["", f"### {section.title}"]
        if section.answer:
            lines += ["", markdown_prose(section.answer)]
        if section.table:
            lines += ["", *_table(section.table)]
        if section.entries:
            lines += ["", *(line for entry in section.entries for line in _entry(entry))]
        if section.footer:
            lines += ["", markdown_prose(section.footer)]
    return "\n".join(lines)


def finding_markdown(finding: Finding) -> str:
    return "\n".join(_entry(finding_entry(finding)))


def _entry(entry: Entry) -> Iterator[str]:
    text = markdown_code(entry.text) if entry.is_code else markdown_prose(entry.text)
    note = f" ({markdown_prose(entry.note)})" if entry.note else ""
    yield f"- **{markdown_prose(entry.tag)}** {text}{note}"
    for label, detail in entry.details:
        yield f"  - {label.capitalize() or 'Why'}: {markdown_prose(detail)}"
    if entry.story:
        yield "  - Story:" if entry.details else "  - Why:"
    for number, hop in enumerate(entry.story, 1):
        yield f"    {number}. {markdown_prose(hop)}"
    for block, language in ((entry.hunk, "diff"), (entry.output, "text")):
        if block:
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", block)))
            lines = for_log(escape(block, multiline=True)).split("\n")
            yield from (f"  {line}" for line in (fence + language, *lines, fence))
    if entry.advice:
        yield f"  - Next: {' '.join(map(_advice, entry.advice.splitlines()))}"


def _advice(line: str) -> str:
    """A command is one code span, so that it can be copied."""
    is_command = line.startswith(("agentscope ", "git ")) and not line.endswith(".")
    return markdown_code(line) if is_command else markdown_prose(line)


def _table(table: Sequence[Sequence[str]]) -> Iterator[str]:
    for position, row in enumerate(table):
        # A bar ends a cell even in a code span, and a backslash before it would undo its escape.
        yield "| " + " | ".join(markdown_prose(cell.replace("|", r"\x7c")) for cell in row) + " |"
        if position == 0:
            yield "|" + "---|" * len(row)
