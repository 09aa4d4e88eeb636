"""The queries behind the exports, and behind scrubbing."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from agentscope.model.step import Step
from agentscope.query.run import read_query
from agentscope.store.schema import Database, read_sql

EVENTS_WITH_PROGRAMS = """(
    SELECT e.*, p.exe, if(e.event_id = p.start_event_id, p.argv, NULL) AS argv
    FROM events e LEFT JOIN evidence_processes p USING (process_id)
)"""
_ROWS_PER_FETCH = 1024


def processes_with_effects(db: Database) -> Iterator[dict[str, Any]]:
    """Stream each process, with the first files that it changed and the first peers that it reached."""
    result = db.execute(read_query(__package__, "process_spans"))
    names = [column[0] for column in result.description]
    while rows := result.fetchmany(_ROWS_PER_FETCH):
        yield from (dict(zip(names, row, strict=True)) for row in rows)


def used_paths(db: Database) -> list[tuple[str, bool]]:
    """Paths that are known to exist on the recorded machine, and whether each is a program."""
    return db.execute(read_sql(__package__, "used_paths")).fetchall()


def source_steps(db: Database) -> list[Step]:
    """The steps as each source gave them, before merging."""
    return [msgspec.json.decode(step, type=Step) for step in _column(db, "SELECT step FROM evidence_steps")]


def command_lines(db: Database) -> list[list[str]]:
    """The distinct command lines of the run and of its processes."""
    return _column(db, "SELECT argv FROM evidence_processes UNION SELECT argv FROM evidence_run")


def connected_addresses(db: Database) -> list[str]:
    return _column(db, "SELECT DISTINCT address FROM evidence_connections WHERE address <> ''")


def used_names_and_inodes(db: Database, names: Sequence[str], inodes: Sequence[int | None]) -> set[str | int]:
    """The name and the inode of each file of the run that has one of these names or inodes."""
    found = db.execute(
        "SELECT name, inode FROM evidence_targets "
        "WHERE list_contains(?::VARCHAR[], name) OR list_contains(?::UBIGINT[], inode)",
        [names, inodes],
    ).fetchall()
    return {value for row in found for value in row}


def text_matches(db: Database, pattern: str) -> list[str]:
    """The distinct matches of a regular expression in steps, paths, command lines and environments."""
    sql = """SELECT DISTINCT unnest(regexp_extract_all(replace(text, '\\n', ' '), ?)) FROM (
        SELECT step AS text FROM evidence_steps UNION ALL SELECT name FROM evidence_targets
        UNION ALL SELECT concat_ws(' ', argv, environment) FROM evidence_processes
    )"""
    return _column(db, sql, [pattern])


def _column(db: Database, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
    return [value for (value,) in db.execute(sql, parameters).fetchall()]
