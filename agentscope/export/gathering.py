"""Copying views out of many recordings into a temporary dataset, so that one query can span them."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from agentscope.export.output import STREAMING_MEMORY, publish, staging_folder
from agentscope.recordings import database_file
from agentscope.store.formats import CATALOG, create_tables
from agentscope.store.opening import attach_upgraded, empty_database, path_literal
from agentscope.store.schema import Database, create_views, literal


def gather_views(path: Path, folder: Path, views: Collection[str]) -> str:
    """Add these views of one recording, all or none, and return its run's id."""
    with database_file(path) as file, _attached(file) as (db, run_id), staging_folder(folder) as staging:
        for view in views:
            rows = f"SELECT * REPLACE ({literal(run_id)} AS run_id) FROM {view}"
            db.execute(f"COPY ({rows}) TO {path_literal(staging / view)} (FORMAT parquet)")
        for view in views:
            (folder / view / "all").mkdir(parents=True, exist_ok=True)
            publish(staging / view, folder / view / "all" / f"{uuid.uuid4()}.parquet")
    return run_id


@contextmanager
def _attached(file: Path) -> Iterator[tuple[Database, str]]:
    db = _shared_connection()
    try:
        yield db, attach_upgraded(db, file)
        db.execute(f"DETACH {CATALOG}")
    except BaseException:
        # A damaged file can leave the connection unusable.
        _shared_connection.cache_clear()
        db.close()
        raise


@cache
def _shared_connection() -> Database:
    """Views over whichever recording is attached. Making them takes far longer than reading a small run.

    It is not locked down, so it is fit only for SQL of our own.
    """
    db = empty_database(STREAMING_MEMORY)
    create_tables(db)
    create_views(db, "")
    return db
