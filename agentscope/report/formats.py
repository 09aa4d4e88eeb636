"""Choosing how a check's outcome is written."""

from agentscope.report import json_report, markdown, sarif, text
from agentscope.report.check import CheckOutcome


def render(outcome: CheckOutcome, style: str, *, full: bool = False) -> str:
    if style == "html":
        from agentscope.report.html.page import render_html  # Jinja takes 30 ms to import.

        return render_html(outcome)
    if style == "json":
        return json_report.render_json(outcome)
    if style == "sarif":
        return sarif.render_sarif(outcome)
    lay_out = markdown.render_report if style == "markdown" else text.render_report
    return lay_out(outcome.report_content(full=full))
