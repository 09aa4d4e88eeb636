"""Rendering the page. Jinja escapes every value, and the page's policy forbids other scripts and requests."""

import base64
import hashlib
import re
from importlib.resources import files
from itertools import cycle

import jinja2
from markupsafe import Markup

from agentscope.report import content
from agentscope.report.changed_files import fold
from agentscope.report.check import CheckOutcome
from agentscope.report.runs_table import run_rows
from agentscope.text import escape, for_log
from agentscope.version import VERSION

_MARKUP = re.compile(r"`([^`\n]+)`|\*\*([^*`\n]+)\*\*|^#{1,6} ([^`\n]+)$", re.MULTILINE)
_MOST_FILES = 500


def render_html(outcome: CheckOutcome) -> str:
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    page: str = environment.get_template("page.html").render(
        outcome=outcome,
        overview=outcome.report_content(),
        rows=run_rows(outcome.summaries, outcome.gate),
        content=content,
        fold=fold,
        most_files=_MOST_FILES,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
        release=VERSION,
    )
    # In ASCII, the page survives whatever encoding standard output has.
    return for_log(page).encode("ascii", "xmlcharrefreplace").decode()


def _visible(value: object) -> object:
    """Spell out the characters that a browser would hide, or that would reorder the text."""
    return escape(value, multiline=True) if type(value) is str else value


def _prose(text: str) -> Markup:
    """The text with its code spans, bold words and headings set so. No other Markdown has any effect."""
    forms = ("{}", "<code>{}</code>", "<b>{}</b>", "<b>{}</b>")
    pieces = zip(cycle(forms), _MARKUP.split(escape(text, multiline=True)))
    return Markup().join(Markup(form).format(piece) for form, piece in pieces if piece)


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
