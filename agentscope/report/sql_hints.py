"""Help for a query that guesses at the views."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import get_args

import duckdb

from agentscope.model.conclusions import SEVERITIES, VERDICTS
from agentscope.model.contents import ChangeKind
from agentscope.model.step import Status, StepKind
from agentscope.store.schema import Database, public_views

_RELATIVE = r"'(?![/%_*~'])(?:[^']|'')+'"
_RELATIVE_CONDITION = re.compile(
    rf"(?P<view>(?:\w+\.)?)path\s*(?P<test>=\s*(?P<name>{_RELATIVE})(?!\s*(?:\|\||::))"
    rf"|(?:<>|!=|(?:not\s+)?(?:i?like|glob))\s*{_RELATIVE}"
    rf"|(?:not\s+)?in\s*\(\s*{_RELATIVE}(?:\s*,\s*{_RELATIVE})*\s*\))",
    re.IGNORECASE,
)
_WRITE_CONDITION = re.compile(r"(?P<view>(?:\w+\.)?)op\s*=\s*'write'", re.IGNORECASE)
_OWN_PATH = re.compile(r"\bcommit_files\b|\bas\s+path\b", re.IGNORECASE)
_WORD_CONDITION = re.compile(r"\b(\w+)\s*=\s*'(\w+)'")
_VALUES: dict[tuple[str, str], tuple[str, ...]] = {
    ("steps", "kind"): get_args(StepKind),
    ("steps", "status"): get_args(Status),
    ("test_runs", "status"): ("passed", "failed", "empty", "unknown"),
    ("changes", "kind"): get_args(ChangeKind),
    ("claims", "verdict"): tuple(VERDICTS),
    ("findings", "severity"): tuple(SEVERITIES),
}
_OTHER_VIEWS = {
    **dict.fromkeys(("commands", "execs", "procs"), "processes"),
    **dict.fromkeys(("tests", "test_results"), "test_runs"),
    **dict.fromkeys(("diffs", "edits", "writes", "file_changes"), "changes"),
    **dict.fromkeys(("messages", "tool_calls", "calls", "tokens", "usage", "transcript"), "steps"),
    **dict.fromkeys(("network", "hosts", "net"), "connections"),
}
# What people call a column, and the columns that hold it.
_OTHER_NAMES = {
    name: columns
    for names, columns in {
        "step": "step_id",
        "cmd cmdline args command_line": "command argv",
        "program comm binary": "name exe",
        "file filename file_path name": "relative_path path target",
        "time timestamp start start_time created_at": "ts started_at",
        "end end_time finished_at": "ended_at",
        "elapsed duration_ms duration_s seconds": "duration duration_us",
        "status exit exit_status returncode": "exit_code verdict error",
        "failed success succeeded": "status exit_code",
        "output stdout stderr": "result text",
        "content contents message": "text",
        "role type operation action": "kind op",
        "tool_name": "tool",
        "hostname domain url ip": "host address",
        "ppid parent": "parent_id parent_step_id",
        "insertions additions": "lines_added",
        "deletions": "lines_removed",
    }.items()
    for name in names.split()
}


def as_meant(query: str) -> str:
    """The query, with `relative_path` where it compares `path` with a relative name, which no row has.

    Such a query asks about a file, and many tools write one by renaming another onto it. So in `files`
    those renames match too, and count as writes.
    """
    if _OWN_PATH.search(query) or not _RELATIVE_CONDITION.search(query):
        return query
    words = set(re.findall(r"\w+", query.lower()))
    is_of_files = "files" in words and words.isdisjoint(("changes", "changed_files", "contents"))

    def of_path(match: re.Match[str]) -> str:
        view, test = match["view"], match["test"].replace("'./", "'")
        if not (is_of_files and match["name"]):
            return f"{view}relative_path {test}"
        workspace = f"left({view}path, -length({view}relative_path))"
        renamed_to = f"CASE WHEN {view}op = 'rename' THEN {view}new_path ELSE '' END"
        return f"({view}relative_path {test} OR {renamed_to} = {workspace} || {test.lstrip('= ')})"

    meant = _replace_in_code(query, _RELATIVE_CONDITION, of_path)
    if meant == query:
        return query
    return _replace_in_code(
        meant, _WRITE_CONDITION, lambda match: f"{match['view']}op IN ('write', 'map_write', 'rename')"
    )


def hints(query: str) -> list[str]:
    """How a guess was read, or a warning about a condition that likely misses what its writer wants."""
    if impossible := _impossible_values(query):
        return impossible
    asks_for_writes = _WRITE_CONDITION.search(query)
    if as_meant(query) != query:
        renames = " A rename counts as a write." if asks_for_writes else ""
        return [f"`path` is absolute, so a relative name is looked for in `relative_path`.{renames}"]
    others = (
        "Many edits are a `truncate`, `create` or `rename`. `WHERE modifies` has them all, and the view "
        "`changes` has each step's net effect."
    )
    return [others] if asks_for_writes else []


def naming_what_exists(db: Database, query: str, error: str) -> str | None:
    """A message for a missing view or column. DuckDB's own suggests names by their spelling alone."""
    if missing := re.search(r"Table with name (.*?) does not exist", error):
        name, views = missing[1].lower(), sorted(public_views())
        meant = _OTHER_VIEWS.get(name, "").split() or get_close_matches(name, views, 1, 0.75)
        guess = f" Did you mean {meant[0]}?" if meant else ""
        return f"There is no view {missing[1]}.{guess} The views are {', '.join(views)}."
    missing = re.search(r'(?:Referenced column|does not have a column named) "(.*?)"', error)
    named = set(re.findall(r"\w+", query.lower()))
    columns = {view: db.table(view).columns for view in public_views() if view in named}
    if not missing or not columns:
        return None
    name, every = missing[1].lower(), [column for found in columns.values() for column in found]
    similar = [it for it in every if name in it.split("_")] or get_close_matches(name, every, cutoff=0.75)
    meant = [it for it in _OTHER_NAMES.get(name, "").split() if it in every] or similar
    guess = f" Did you mean {' or '.join(dict.fromkeys(meant[:3]))}?" if meant else ""
    lists = " ".join(f"{view} has {', '.join(found)}." for view, found in columns.items())
    return f"There is no column {missing[1]}.{guess} {lists}"


def _impossible_values(query: str) -> list[str]:
    """With several views, a column could belong to any of them, so nothing is said."""
    views = set(re.findall(r"\w+", query.lower())).intersection(public_views())
    return [
        f"`{column}` is never '{value}' in `{view}`. It is one of: {', '.join(values)}."
        for view in (views if len(views) == 1 else ())
        for column, value in _WORD_CONDITION.findall(query)
        if (values := _VALUES.get((view, column.lower()))) and value not in values
    ]


def _replace_in_code(query: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> str:
    """Replace the matches that begin a token, so none in a string, a comment or a longer name."""
    # DuckDB counts bytes, so each other character is given to it as one letter.
    starts = {start for start, _ in duckdb.tokenize(re.sub(r"[^\x01-\x7f]", "x", query))}
    return pattern.sub(lambda match: replace(match) if match.start() in starts else match[0], query)
