"""Running one query over whatever `sql` was given: a recording, many of them, or a Parquet dataset."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentscope.errors import AgentscopeError
from agentscope.export.dataset import connect_dataset, is_dataset, views_named_in
from agentscope.export.gathering import gather_views
from agentscope.recordings import open_recording
from agentscope.report.batch import Broken, all_broken, find_recordings, for_each, sort_out
from agentscope.report.query import Result, run_query
from agentscope.store.schema import Database


class Answer(NamedTuple):
    result: Result
    left_out: Sequence[Broken] = ()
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
        run_ids, broken = sort_out(
            for_each(paths, partial(gather_views, folder=folder, views=views), "Reading")
        )
        if not run_ids:
            raise all_broken(broken)
        with connect_dataset(folder, views, memory_limit) as db, _interruptible(db):
            yield Answer(run_query(db, query), broken, len(run_ids) - len(set(run_ids)))


@contextmanager
def _interruptible(db: Database) -> Iterator[None]:
    """Python handles Ctrl-C only once a query returns, but tells a pipe at once, which a thread watches."""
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
