"""The report for a job summary or a pull request. No recorded text can become markup, a link or a mention."""

from collections.abc import Iterator

from agentscope.model.conclusions import Finding
from agentscope.report.content import Entry, ReportContent, finding_entry
from agentscope.report.escaping import markdown_code, markdown_prose


def render_report(report: ReportContent) -> str:
    lines = [
        f"## agentscope: {report.status.name.lower()}",
        "",
        f"{markdown_code(report.name)}: {markdown_prose(report.headline)}",
    ]
    if report.facts:
        lines += ["", *(line for fact in report.facts for line in _entry(fact))]
    for section in report.sections:
        if section.entries or section.footer:
            lines += ["", f"### {section.title}"]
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
