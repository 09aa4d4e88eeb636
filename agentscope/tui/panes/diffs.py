"""A tool call's arguments as a diff, where they are an edit."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from agentscope.tui.spans import Role

_PATCH = re.compile(r"^(?:\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ |@@ )", re.MULTILINE)
_OLD = re.compile(r"old(?=_?(?:string|str|text|content)$)", re.IGNORECASE)
_WHOLE_FILE = ("content", "contents", "file_text", "new_source", "text")
_MOST_LINES_COMPARED = 2000
"""difflib is quadratic. Past this, all the old lines are shown, then all the new."""


def is_patch(text: str) -> bool:
    return bool(_PATCH.search(text))


def take_diff(arguments: dict[str, Any], *, writes: bool) -> list[str]:
    """The lines of the edit that these arguments describe. Those that it used are removed."""
    lines: list[str] = []
    for name, value in list(arguments.items()):
        new_name = _OLD.sub("new", name)
        if new_name != name and isinstance(value, str) and isinstance(arguments.get(new_name), str):
            lines += _compare(arguments.pop(name), arguments.pop(new_name))
        elif name == "edits" and isinstance(value, list) and all(isinstance(edit, dict) for edit in value):
            edits = [take_diff(dict(edit), writes=False) for edit in value]
            if all(edits):
                lines += [line for edit in edits for line in ("@@", *edit)][1:]
                del arguments[name]
        elif writes and isinstance(value, str) and name in _WHOLE_FILE:
            lines += [f"+{line}" for line in _lines(arguments.pop(name))]
        elif writes and isinstance(value, str) and name in arguments and is_patch(value):
            lines += _lines(arguments.pop(name))
    return lines


def role_of(line: str) -> Role:
    if line.startswith(("@@", "***", "+++ ", "--- ", "diff ")):
        return "accent"
    return "added" if line.startswith("+") else "removed" if line.startswith("-") else "dim"


def _compare(old: str, new: str) -> Iterator[str]:
    before, after = _lines(old), _lines(new)
    changes: list[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= _MOST_LINES_COMPARED:
        changes = list(difflib.SequenceMatcher(None, before, after).get_opcodes())
    for change, old_start, old_end, new_start, new_end in changes:
        yield from ((" " if change == "equal" else "-") + line for line in before[old_start:old_end])
        if change != "equal":
            yield from (f"+{line}" for line in after[new_start:new_end])


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which would swallow control characters that ought to be seen."""
    return text.removesuffix("\n").split("\n") if text else []
