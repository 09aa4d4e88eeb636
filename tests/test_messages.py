"""Every error is whole sentences, and one of them says what to do. Every notice is whole sentences."""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "agentscope"
ERRORS = {"AgentscopeError", "BackendUnavailable", "CollectorError", "ClickException"}
# `main.py` adds "See `agentscope VERB --help`" to click's usage errors.
SENTENCES = {"UsageError", "BadParameter", "fail", "_fail", "notice", "print_notice"}
VALUE = "\N{OBJECT REPLACEMENT CHARACTER}"
START = re.compile(rf"[A-Z`/{VALUE}]|--|eBPF|strace|sudo|agentscope")
ADVICE = re.compile(
    r"[.?] To get it: |[.?] (?:(?:If|For|In|Once)\b[^,:]*[,:] )?(?:Please )?"
    r"(?:add|cast|check|choose|close|drop|export|fetch|find|give|import|install|keep|let|list|make|mount|"
    r"name|narrow|open|put|record|recover|reinstall|replace|report|run|save|see|set|shorten|stop|try|"
    r"upgrade|use|write)\b",
    re.IGNORECASE,
)
# Lines that end in something to copy, or that a script reads.
LABELLED = (f"evidence sha256 {VALUE}", f"  {VALUE} {VALUE}")


def messages(callees):
    """The place and text of each literal that is given to one of `callees`, with VALUE for its fields."""
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text()
        if "tui" in path.relative_to(PACKAGE).parts:  # its hints are shown beside what they are about
            continue
        if not any(f"{name}(" in source for name in callees):
            continue
        for call in ast.walk(ast.parse(source)):
            if not (isinstance(call, ast.Call) and call.args):
                continue
            if getattr(call.func, "attr", getattr(call.func, "id", None)) not in callees:
                continue
            if isinstance(literal := call.args[0], ast.Constant | ast.JoinedStr):
                parts = getattr(literal, "values", [literal])
                text = "".join(part.value if isinstance(part, ast.Constant) else VALUE for part in parts)
                yield f"{path.relative_to(PACKAGE)}:{call.lineno}", text


def is_sentences(text):
    return bool(START.match(text)) and text.endswith((".", "?", ":", VALUE))


def is_error(text):
    """A message that ends in a value is completed by it: a hint, or another error."""
    return is_sentences(text) and bool(text.endswith(VALUE) or ADVICE.search(text))


def test_every_error_says_what_happened_and_what_to_do():
    found = list(messages(ERRORS))
    assert len(found) > 80
    assert [each for each in found if not is_error(each[1])] == []


def test_every_notice_and_usage_error_is_whole_sentences():
    found = list(messages(SENTENCES))
    assert len(found) > 30
    assert [each for each in found if not is_sentences(each[1]) and each[1] not in LABELLED] == []


@pytest.mark.parametrize(
    "text", ["cannot read a.toml; give another", "Cannot read a.toml.", "It broke. Sorry."]
)
def test_other_forms_are_refused(text):
    assert not is_error(text)
