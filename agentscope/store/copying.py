"""Carrying one recording's evidence over into a new database."""

from collections.abc import Callable
from pathlib import Path

from agentscope.store import opening
from agentscope.store.schema import Database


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
