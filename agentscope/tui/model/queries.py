"""Small helpers for the viewer's own SQL."""

from collections.abc import Sequence
from string import Template
from typing import Any

from agentscope.store.schema import Database, read_sql


def query(package: str, name: str, **parts: object) -> str:
    """An .sql file with its `$parts` filled in. They are SQL: recorded text must go through `literal`."""
    return Template(read_sql(package, name)).substitute(parts)


def fetch_value(db: Database, sql: str, parameters: Sequence[Any] = ()) -> Any:
    """The first value of the first row, or None if there is no row."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def fetch_count(db: Database, sql: str) -> int:
    return int(fetch_value(db, sql))
