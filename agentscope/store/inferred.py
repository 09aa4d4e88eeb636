"""A database for effects that were inferred from a transcript. They never enter a recording's evidence."""

import atexit
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from agentscope.store.formats import create_tables, tables
from agentscope.store.opening import empty_database, lock_down
from agentscope.store.schema import Database, create_views, insert_rows


@contextmanager
def scratch_database(rows: Mapping[str, Iterable[object]]) -> Iterator[Database]:
    """A connection that has these rows, by the name of each table without its prefix, and sees no others."""
    with _empty_recording().cursor() as db:
        # Never committed, so one database serves every run, at a fraction of the cost of a new one.
        db.begin()
        for name, content in rows.items():
            insert_rows(
                db, f"evidence_{name}" if f"evidence_{name}" in tables() else f"derived_{name}", content
            )
        yield db


@cache
def _empty_recording() -> Database:
    db = empty_database()
    db.execute("SET threads = 1")
    create_tables(db)
    create_views(db, "")
    lock_down(db)
    atexit.register(db.close)
    return db
