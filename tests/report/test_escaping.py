import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentscope.report.escaping import csv_text, dump_json, markdown_code, markdown_prose
from agentscope.text import for_log

PIECES = [
    *"`*_~[]()<>!#@:|\\&$=+- \n\t\x1b\u202e\x7fé😀'\".,",
    "a",
    "7",
    "``",
    "www.a.test",
    "http://a.test",
    "&lt;",
    "##[",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
MARKDOWN = MarkdownIt("gfm-like")


@quick
@given(texts)
def test_markdown_holds_only_words_and_code(text):
    for inline in (markdown_prose(text), markdown_code(text + "x")):
        (line,) = MARKDOWN.parseInline(f"Said: {inline}")
        assert {token.type for token in line.children} <= {"text", "code_inline"}
        words = "".join(token.content for token in line.children if token.type == "text")
        assert not re.search(r"[@#<`$|\\]", words)
        assert "##[" not in inline and "\n" not in inline


def test_ordinary_prose_stays_readable():
    assert markdown_prose("Step 4 ran `npm test`, and sent 1.2 KB (to a.test).") == (
        "Step 4 ran `npm test`, and sent 1.2 KB (to `a.test`)."
    )


@quick
@given(texts)
def test_json_is_printable_and_loses_nothing(text):
    encoded = dump_json({text: [text]})
    assert json.loads(encoded) == {text: [text]}
    assert encoded.isascii() and encoded.isprintable() and "##[" not in encoded


@quick
@given(texts)
def test_a_log_and_a_spreadsheet_find_no_commands(text):
    for output in (for_log(text), csv_text(text)):
        assert "##[" not in output
        assert not any(line.lstrip().startswith("::") for line in output.split("\n"))
    assert not csv_text(text).lstrip(" \n").startswith(("=", "+", "-", "@", "\t"))
