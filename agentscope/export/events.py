"""Rows as JSON, streamed: every view as JSON Lines, or the events alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from agentscope.export.output import output_file
from agentscope.query.export import EVENTS_WITH_PROGRAMS
from agentscope.report.escaping import escape_json
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, literal

# Each view with what orders it; `1` is the whole row. `files`, `pipes` and `step_resources` repeat these.
_VIEWS = {
    "runs": "run_id",
    "steps": "step_id",
    "claims": "claim_id",
    "findings": "finding_id",
    "suppressed_findings": "finding_id, 1",
    "changes": "after_id",
    "contents": "version_id",
    "changed_files": "after_id",
    "outputs": "process_id",
    "test_runs": "started_at, 1",
    "tasks": "task_id",
    "containers": "container_id",
    "refs": "repository, ref",
    "ref_changes": "ts, 1",
    "commits": "ts, 1",
    "commit_files": "1",
    "gaps": "started_at, 1",
    "model_calls": "started_at, 1",
    "processes": "process_id",
    "connections": "event_id",
    "events": "event_id",
}
# Sorting holds its rows in memory, so the large views are read a range of ids at a time.
_IDS_PER_QUERY = {"steps": 1000, "contents": 100, "processes": 20_000, "events": 245_760}
_ROWS_PER_FETCH = 1024


def write_jsonl(recording: Recording, out: TextIO) -> None:
    """Write every view's rows, one object a line, each with a `view` key."""
    for view in _VIEWS:
        source = f"(SELECT {literal(view)} AS view, * FROM {view})"
        out.writelines(lines + "\n" for lines in _json_rows(recording.db, view, source, "\n"))


def write_events(recording: Recording, path: Path, *, force: bool = False) -> None:
    """Write each event with its program: as JSON Lines if `path` ends in `.jsonl`, or else as one array."""
    opening, separator, closing = ("", "\n", "") if path.suffix.lower() == ".jsonl" else ("[\n", ",\n", "]\n")
    with output_file(path, force=force) as out:
        out.write(opening)
        prefix = ""
        for rows in _json_rows(recording.db, "events", EVENTS_WITH_PROGRAMS, separator):
            out.write(prefix + rows)
            prefix = separator
        out.write(("\n" if prefix else "") + closing)


def _json_rows(db: Database, view: str, source: str, separator: str) -> Iterator[str]:
    """Batches of the rows of `source`, which has the ids of `view`."""
    columns = db.execute(f"FROM {source} LIMIT 0").description
    members = ", ".join(f'"{name}" := {_json_value(name, kind)}' for name, kind, *_ in columns)
    for condition in _ranges(db, view):
        db.execute(
            f"SELECT to_json(struct_pack({members})) FROM {source} {condition} ORDER BY {_VIEWS[view]}"
        )
        while rows := db.fetchmany(_ROWS_PER_FETCH):
            yield escape_json(separator.join([row for (row,) in rows]))


def _json_value(name: str, kind: Any) -> str:
    return f"""strftime("{name}", '%Y-%m-%dT%H:%M:%S.%fZ')""" if kind.id == "timestamp" else f'"{name}"'


def _ranges(db: Database, view: str) -> list[str]:
    if view not in _IDS_PER_QUERY:
        return [""]
    key, size = _VIEWS[view], _IDS_PER_QUERY[view]
    starts = db.execute(f"SELECT DISTINCT {key} // {size} * {size} FROM {view} WHERE {key} >= 0 ORDER BY 1")
    return [f"WHERE {key} >= {start} AND {key} < {start + size}" for (start,) in starts.fetchall()]
