"""A step in one line: what it was for, how it ended, and its mark."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import jiter

from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.model.conclusions import SEVERITIES
from agentscope.query.viewer.run_index import Entry, EntryKind, RunIndex, StepPreview
from agentscope.text import plural
from agentscope.tui.panes.cells import (
    FAILURE_MARK,
    LONGEST_CELL,
    SEVERITY_MARKS,
    VERDICT_MARKS,
    counts_cell,
    one_line,
)
from agentscope.tui.review import Review
from agentscope.tui.styled_text import Line, Role, StyledText, cut, plain, width_of

ENTRY_NAMES: dict[EntryKind, str] = {
    "summary": "Summary",
    "run": "Whole run",
    "agent": "The agent itself",
    "housekeeping": "Housekeeping",
    "server": "Tool servers",
    "unattributed": "In no step",
}
WIDEST_ALIGNMENT = 10
_LONGEST_TOOL, _LONGEST_NAME = 14, 5
_CHANGE_OF_FOLDER = re.compile(r"\A\s*cd\s+\S+\s*(?:&&|;|\n)\s*(?=\S)")
_LAUNCHER = re.compile(r"\A(?:[A-Z_]+=[^\s'\"(]* +)*(?:python[\d.]* -m )?(?=\S)")
_BEFORE_CODE = re.compile(r"""(?<=\w) (?:-[ce] ["']|(?:- )?<< ?['"]?\w+['"]?)\n""")
_PREAMBLE = re.compile(
    r"^\s*(?:import |from \S+ import |#!|set -\w|(?:const|let|var) .*= require\().*\n", re.MULTILINE
)
_FOLDERS = re.compile(r"(?<![^\s'\"=>])(?:[\w.~@+-]*/)+(?=[\w.@+-]+\.\w+(?![^\s'\";]))")
_SEARCH_KEYS = ("pattern", "query", "regex", "search_term", "glob")


def describe(
    entry: Entry, run_index: RunIndex, width: int = LONGEST_CELL, name_width: int = 0, *, terse: bool = False
) -> list[StyledText]:
    """An entry in one line. Where `width` is short, folders go before the names of files do.

    `terse` puts a prompt in place of the name of a tool that runs a command.
    """
    if step := entry.step:
        name, role = speaker(step)
        name = "$" if terse and step.kind == "tool" and step.command else name
        line = [
            StyledText(_conversation(entry, run_index), "faint"),
            *cut([StyledText(name, "faint" if step.history else role)], _LONGEST_TOOL),
            StyledText(" " * max(name_width - len(name), 0) + " "),
        ]
        return [*line, *_purpose(step, run_index, width - width_of(line))]
    if entry.kind in ("summary", "run"):
        return [StyledText(ENTRY_NAMES[entry.kind], "strong")]
    return [
        StyledText(ENTRY_NAMES[entry.kind], "dim"),
        StyledText(f" · {plural(entry.processes, 'process', 'processes')}", "faint"),
    ]


def speaker(step: StepPreview) -> tuple[str, Role]:
    match step.kind:
        case "user" if not step.by_human and FEEDBACK_OPENING in step.text:
            return "stop hook", "medium"
        case "user":
            return ("user", "human") if step.by_human else ("input", "dim")
        case "assistant":
            return "agent", "heading"
        case "mark":
            return "mark", "good"
    # `mcp__files__read_text` and `run_shell_command` would leave no room for what was called.
    name = (step.tool or "tool").rpartition("__")[2] or "tool"
    generic = len(name) > _LONGEST_NAME and step.action in ("shell", "read", "write", "search", "fetch")
    return step.action if generic and step.action else name, "tool"


def outcome(step: StepPreview, review: Review) -> Line:
    """How a call ended, in a word or two: its failure, its tests or its edits."""
    if failure := review.failures.get(step.step_id):
        return [StyledText(re.split("[,:]", failure.reason)[0], "removed")]
    if (tests := review.last_tests.get(step.step_id)) and tests.status == "passed":
        return [StyledText(tests.counts.partition(", ")[0], "good")]
    if step.files_changed > 1:
        return [StyledText(plural(step.files_changed, "file"), "low")]
    return [StyledText("no result", "low")] if step.status == "pending" else counts_cell([step])


def worst_mark(entries: Sequence[Entry], review: Review) -> Line:
    """The mark of the worst alarm, or else of a failure, the worst verdict or a low finding."""
    severities = {finding.severity for entry in entries for finding in entry.findings}
    verdicts = {claim.verdict for entry in entries for claim in entry.claims}
    marks = [SEVERITY_MARKS[severity] for severity in reversed(SEVERITIES) if severity in severities]
    others = [FAILURE_MARK for entry in entries if entry.step and entry.step.step_id in review.failures]
    others += [mark for verdict, mark in VERDICT_MARKS.items() if verdict in verdicts]
    return (marks if severities - {"low"} else others or marks)[:1]


def _purpose(step: StepPreview, run_index: RunIndex, width: int) -> Line:
    role: Role = "dim" if step.history or (step.kind == "user" and not step.by_human) else "text"
    if not step.is_action:
        return [StyledText(one_line(step.text), role)]
    arguments = _arguments(step)
    paths = " ".join(map(run_index.short, step.paths))
    sought = next((it for it in map(arguments.get, _SEARCH_KEYS) if isinstance(it, str)), "")
    if step.command:
        words = _gist(step.command, run_index)
    elif sought:
        words = f'"{one_line(sought)}" {paths}'.removesuffix(" .")
    else:
        words = paths or one_line(" · ".join(_values(arguments)) or _PREAMBLE.sub("", step.arguments or ""))
    line = [StyledText(words, role)]
    if step.text and not (paths and not step.command):
        # The description is only the agent's word, so what it describes follows where there is room.
        has_room = bool(step.command) and width - len(step.text) > _LONGEST_TOOL
        line = [StyledText(one_line(step.text), role), StyledText(f"  {words}" * has_room, "faint")]
    if width_of(line) > width:
        line = [StyledText(_FOLDERS.sub("", piece.text), piece.role) for piece in line]
    path = step.changed_path if step.files_changed == 1 else step.paths[0] if step.paths else None
    name = posixpath.basename(path or "")
    if name in plain(cut(line, width)) or (sought and len(sought) + len(name) + 3 > width):
        return line
    if step.text and step.command:
        # The description says more than the name of the file, which the diff beside it has.
        fits = len(line[0].text) + len(name) + 2 <= width
        return [line[0], StyledText(f"  {name}", "faint")] if fits else line
    before = cut(line, width - len(name) - 1) if step.command or sought else []
    return [*before, StyledText(" " * bool(before) + name, role)]


def _gist(command: str, run_index: RunIndex) -> str:
    """A command without what most commands begin with: a change of folder, settings and imports."""
    command = _LAUNCHER.sub("", _CHANGE_OF_FOLDER.sub("", command))
    command = _PREAMBLE.sub("", _BEFORE_CODE.sub("\n", command))
    if (workspace := run_index.run.workspace) and workspace != "/":
        command = command.replace(f"{workspace}/", "")
    return one_line(command)


def _arguments(step: StepPreview) -> dict[str, object]:
    """As many of the arguments as the preview holds."""
    with suppress(ValueError):
        found = jiter.from_json((step.arguments or "").encode(), partial_mode="trailing-strings")
        return found if isinstance(found, dict) else {}
    return {}


def _values(value: object) -> Iterator[str]:
    """The texts in JSON. An item of a list gives its first alone, and a plan gives the item in progress."""
    if isinstance(value, dict):
        for member in value.values():
            yield from _values(member)
    elif isinstance(value, list):
        started = [it for it in value if isinstance(it, dict) and it.get("status") == "in_progress"]
        yield from filter(None, (next(_values(item), "") for item in started or value))
    elif value not in ("", None):
        yield str(value)


def _conversation(entry: Entry, run_index: RunIndex) -> str:
    """The number of the entry's conversation, as a prefix, if the run has several."""
    if len(run_index.conversations) < 2 or not entry.step or entry.parent:
        return ""
    number = run_index.conversations.get(entry.step.conversation_id)
    return f"#{number} " if number else ""
