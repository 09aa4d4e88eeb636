"""Help for a query that guesses at the views."""

import re
from difflib import get_close_matches

from agentscope.store.schema import Database, public_views

_HINTS = {
    r"\bpath\s*(=|in\s*\(|like)\s*'[^/%_']": "`path` is absolute. `relative_path` is within the workspace.",
    r"\bop\s*=\s*'write'": "Many edits are a `truncate`, `create` or `rename`. `WHERE modifies` has them "
    "all, and the view `changes` has each step's net effect.",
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


def hints(query: str) -> list[str]:
    """Warnings about conditions that are valid, and likely to miss what their writer wants."""
    return [hint for pattern, hint in _HINTS.items() if re.search(pattern, query, re.IGNORECASE)]


def naming_what_exists(db: Database, query: str, error: str) -> str | None:
    """A message for a missing view or column. DuckDB's own suggests names by their spelling alone."""
    if missing := re.search(r"Table with name (.*?) does not exist", error):
        return f"There is no view {missing[1]}. The views are {', '.join(sorted(public_views()))}."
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
