"""Carrying a recording's evidence over to where it can be judged again."""

from collections.abc import Callable
from pathlib import Path

from agentscope.store import opening
from agentscope.store.schema import Database

_ROWS_PER_CHECKPOINT = 983_040  # eight of DuckDB's row groups


def count_events(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM evidence_events").fetchall()[0][0])


def copy_evidence(db: Database, path: Path, value: Callable[[str, str], str] | None = None) -> str:
    """Copy all but the links to steps, and return the run's id. Check the file's seal first.

    `value` gives the SQL for a column's new value, from its name and type.
    """
    run_id = opening.attach(db, path)
    for table in opening.table_names():
        if table.startswith("evidence_"):
            values = [
                f'{value(column, str(kind))} AS "{column}"' if value else f'"{column}"'
                for column, kind, *_ in db.execute(f"FROM {table} LIMIT 0").description
                if column != "step_id"
            ]
            db.execute(
                f"INSERT INTO {table} BY NAME SELECT {', '.join(values)} FROM {opening.CATALOG}.main.{table}"
            )
    db.execute(f"DETACH {opening.CATALOG}")
    return run_id


def blank_conclusions(db: Database) -> None:
    """Put writable tables in memory, with no conclusions, in place of those that `opening.connect` gave."""
    db.execute("ATTACH ':memory:' AS writable (COMPRESS); SET search_path = 'memory.main,writable.main'")
    for name in opening.table_names():
        source, is_derived = f"{opening.CATALOG}.main.{name}", name.startswith("derived_")
        if is_derived or "step_id" in db.sql(f"FROM {source}").columns:
            db.execute(f"DROP VIEW {name}; CREATE TABLE writable.{name} AS FROM {source} LIMIT 0")
            if not is_derived:
                _copy_unlinked(db, source, name)


def _copy_unlinked(db: Database, source: str, table: str) -> None:
    """Rows are compressed only at a checkpoint, which makes events a tenth of the size."""
    ((last,),) = db.execute(f"SELECT coalesce(max(rowid), 0) FROM {source}").fetchall()
    for start in range(0, last + 1, _ROWS_PER_CHECKPOINT):
        if start:
            db.execute("CHECKPOINT writable")
        db.execute(
            f"INSERT INTO {table} SELECT * REPLACE (NULL AS step_id) FROM {source} "
            f"WHERE rowid >= {start} AND rowid < {start + _ROWS_PER_CHECKPOINT}"
        )
