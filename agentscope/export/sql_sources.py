"""Running one query over what `sql` was given: one recording, many, or a Parquet dataset, also on Spark."""

import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from agentscope.errors import AgentscopeError
from agentscope.export.dataset import connect_dataset, is_dataset, views_named_in
from agentscope.export.output import STREAMING_MEMORY, publish, staging_folder
from agentscope.recordings import database_file, open_recording
from agentscope.report.batch import FailedFile, all_failed_error, find_recordings, for_each
from agentscope.report.user_sql import Result, run_query
from agentscope.store.formats import CATALOG, create_tables
from agentscope.store.opening import attach_upgraded, empty_database, first_line, path_literal
from agentscope.store.schema import Database, create_views, literal


class Answer(NamedTuple):
    result: Result
    left_out: Sequence[FailedFile] = ()
    repeats: int = 0
    """How many files are copies of a run in another."""


@contextmanager
def query_sources(given: Sequence[Path], query: str, memory_limit: str) -> Iterator[Answer]:
    views = views_named_in(query)
    if any(map(is_dataset, given)):
        if len(given) > 1:
            raise AgentscopeError("A Parquet dataset is queried alone. Export the other recordings into it.")
        with connect_dataset(given[0], views, memory_limit) as db, _interruptible(db):
            yield Answer(run_query(db, query))
        return
    paths = find_recordings(given)
    if len(paths) == 1:
        with open_recording(paths[0], memory_limit=memory_limit) as recording, _interruptible(recording.db):
            yield Answer(run_query(recording.db, query))
        return
    # Hundreds of attached files would exhaust descriptors and the planner. A dataset grows linearly.
    with tempfile.TemporaryDirectory(prefix="agentscope-") as name:
        folder = Path(name)
        run_ids, failed = for_each(paths, partial(_copy_views, folder=folder, views=views), "Reading")
        if not run_ids:
            raise all_failed_error(failed)
        with connect_dataset(folder, views, memory_limit) as db, _interruptible(db):
            yield Answer(run_query(db, query), failed, len(run_ids) - len(set(run_ids)))


@contextmanager
def spark_query(dataset: str, query: str) -> Iterator[Result]:
    """Run a query on the cluster that Spark is configured for.

    `dataset` is a path or URL that it can read.
    """
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise AgentscopeError(
            "--engine spark needs PySpark. Install the release that your cluster runs, with `pip "
            "install pyspark`."
        ) from error
    try:
        builder = SparkSession.builder.appName("agentscope").config("spark.sql.session.timeZone", "UTC")
        with builder.getOrCreate() as spark:
            for view in views_named_in(query):
                reader = spark.read.option("mergeSchema", "true")  # earlier releases wrote fewer columns
                reader.parquet(f"{dataset.rstrip('/')}/{view}").createOrReplaceTempView(view)
            frame = spark.sql(query)
            yield Result(frame.columns, ([_plain(value) for value in row] for row in frame.toLocalIterator()))
    except PySparkException as error:
        raise AgentscopeError(
            f"Spark failed: {first_line(error)}. Check the query and the dataset."
        ) from error


@contextmanager
def _interruptible(db: Database) -> Iterator[None]:
    """Make Ctrl-C interrupt a running query.

    Python runs its handler only once the query returns, but writes the signal to a pipe at once. A thread
    watches that pipe.
    """
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)

    def watch() -> None:
        while number := os.read(signals, 1):
            if number[0] == signal.SIGINT:
                db.interrupt()

    previous = signal.set_wakeup_fd(wakeup)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        os.close(wakeup)
        watcher.join()
        os.close(signals)


def _copy_views(path: Path, folder: Path, views: Collection[str]) -> str:
    """Copy these views of one recording into a temporary dataset, all or none, and return its run id."""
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
    """A connection with views over whichever recording is attached.

    It is reused, since making the views takes longer than reading a small run. It is not locked down, so it
    must not run a user's SQL.
    """
    db = empty_database(STREAMING_MEMORY)
    create_tables(db)
    create_views(db, "")
    return db


def _plain(value: Any) -> Any:
    """A value from Spark as DuckDB would give it: a struct as a dict, and binary as bytes."""
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return bytes(value) if isinstance(value, bytearray) else value
