"""Short-lived databases in memory, for effects that were inferred from a transcript, and for logs."""

import atexit
from collections.abc import Iterable, Mapping
from functools import cache

from agentscope.store.formats import create_tables
from agentscope.store.opening import MEMORY_LIMIT, empty_database, lock_down, plan_for_few_rows
from agentscope.store.schema import Database, create_views, insert_rows


def memory_database(run_id: str, memory_limit: str = MEMORY_LIMIT) -> Database:
    """A new database with empty tables and the views, which can reach no file."""
    db = empty_database(memory_limit)
    plan_for_few_rows(db)
    create_tables(db)
    create_views(db, run_id, in_memory=True)
    lock_down(db)
    return db


def scratch_connection() -> Database:
    """Like `memory_database`, at a fraction of its cost. The views give no `run_id`.

    All share one database, in transactions that are never committed. So a cursor of it sees no rows, and a
    query that fails ends its use.
    """
    db = _shared_database().cursor()
    db.begin()
    return db


def insert_inferred(db: Database, rows: Mapping[str, Iterable[object]]) -> None:
    """`rows` are by the name of each table, without its prefix."""
    for name, content in rows.items():
        insert_rows(db, f"derived_{name}" if name.endswith("_links") else f"evidence_{name}", content)


@cache
def _shared_database() -> Database:
    db = memory_database("")
    atexit.register(db.close)
    return db
