"""Carrying a recording's evidence over to where it can be judged again."""

from collections.abc import Callable
from pathlib import Path

from agentscope.store import formats, opening
from agentscope.store.schema import Database


def count_events(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM evidence_events").fetchall()[0][0])


def copy_evidence(db: Database, path: Path, value: Callable[[str, str], str] | None = None) -> str:
    """Copy the evidence of a file of any format, and return the run's id. Check the file's seal first.

    `value` gives the SQL for a column's new value, from its name and type.
    """
    run_id, version = opening.attach(db, path)
    for name, table in formats.tables().items():
        if name.startswith("evidence_"):
            values = (
                value(column, kind) if value else f'"{column}"' for column, kind in table.columns.items()
            )
            db.execute(
                f"INSERT INTO {name} SELECT {', '.join(values)} FROM ({formats.as_current(name, version)})"
            )
    db.execute(f"UPDATE evidence_run SET format_version = {formats.FORMAT_VERSION}; DETACH {formats.CATALOG}")
    return run_id


def blank_conclusions(db: Database) -> None:
    """Put empty tables in memory in place of the conclusions that `opening.connect` gave."""
    derived = {name: table for name, table in formats.tables().items() if name.startswith("derived_")}
    formats.drop_tables(db, list(derived))
    db.execute("".join(f"CREATE TABLE {name} ({table.definition}" for name, table in derived.items()))
