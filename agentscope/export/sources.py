"""Running one query over whatever `sql` was given: a recording, many of them, or a Parquet dataset."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentscope.errors import AgentscopeError
from agentscope.export.dataset import connect_dataset, is_dataset, stage_views, views_named_in
from agentscope.recordings import open_recording
from agentscope.report.batch import Broken, find_recordings, for_each, sort_out
from agentscope.report.query import Result, run_query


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
        with connect_dataset(given[0], views, memory_limit) as db:
            yield Answer(run_query(db, query))
        return
    paths = find_recordings(given)
    if len(paths) == 1:
        with open_recording(paths[0], memory_limit=memory_limit) as recording:
            yield Answer(run_query(recording.db, query))
        return
    # Hundreds of attached files would exhaust descriptors and the planner. A dataset grows linearly.
    with tempfile.TemporaryDirectory(prefix="agentscope-") as name:
        folder = Path(name)
        run_ids, broken = sort_out(
            for_each(paths, partial(stage_views, folder=folder, views=views), "Reading")
        )
        with connect_dataset(folder, views if run_ids else [], memory_limit) as db:
            yield Answer(run_query(db, query), broken, len(run_ids) - len(set(run_ids)))
