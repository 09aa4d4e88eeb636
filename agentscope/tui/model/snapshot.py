"""One state of a recording, read from worker threads."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import duckdb
import msgspec

from agentscope.errors import AgentscopeError
from agentscope.knowledge.routine import EXPENDABLE_PLACES, ROUTINE_PLACES, TELLING_PATHS
from agentscope.recordings import is_live, open_recording
from agentscope.store.opening import attached_file, connect, damaged, first_line
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, read_sql
from agentscope.tui.model.outline import Outline
from agentscope.tui.model.queries import fetch_count

Result = TypeVar("Result")

# DuckDB keeps every block that it reads until it meets its limit, so the limit sets the viewer's size.
_LEAST_MEMORY = 192_000_000
_MEMORY_PER_NAME = 600


class Snapshot:
    """A finished recording has one snapshot; a live one gets a new one every so often."""

    def __init__(self, recording: Recording, *, live: bool = False) -> None:
        self.path = recording.path
        self.live = live
        self.outline = Outline(recording)
        self._recording = recording
        self._reading: set[Database] = set()
        self._closed = False
        self._guard = threading.Lock()
        self._folding = threading.Lock()
        self._has_routine_targets = False

    @classmethod
    def open(cls, path: Path) -> "Snapshot":
        # Asked first: a run that ends in between is then read once more, rather than left half shown.
        live = is_live(path)
        recording = open_recording(path, memory_limit=f"{_LEAST_MEMORY}B")
        try:
            _make_room(recording)
            return cls(recording, live=live)
        except (duckdb.Error, msgspec.ValidationError) as error:
            recording.close()
            raise damaged(path, first_line(error)) from error

    async def read(self, work: Callable[[Database], Result]) -> Result:
        """Run `work` in a thread, on a cursor of its own. Cancelling the caller interrupts the query."""
        cursors: list[Database] = []
        try:
            return await asyncio.to_thread(self._run, work, cursors)
        except asyncio.CancelledError:
            with self._guard:
                for cursor in self._reading.intersection(cursors):
                    cursor.interrupt()
            raise

    def prepare_folding(self) -> None:
        """Make the table `routine_targets`. It is shared, so no one reader's cancellation may stop it."""
        with self._folding:
            if not self._has_routine_targets:
                places = f"^(?:{'|'.join(ROUTINE_PLACES)})"
                patterns = {
                    "places": places,
                    "expendable": "|".join(EXPENDABLE_PLACES),
                    "telling": TELLING_PATHS,
                }
                self._run(lambda db: db.execute(read_sql(__package__, "routine"), patterns), [])
                self._has_routine_targets = True

    def close(self) -> None:
        """Those who are still reading may finish. The last one out closes the recording."""
        with self._guard:
            if self._closed:
                return
            self._closed = True
            if not self._reading:
                self._recording.close()

    @contextmanager
    def database_file(self) -> Iterator[str]:
        """The file behind the snapshot. That of a live run is temporary, and lasts until the block ends."""
        with self._cursor() as db:
            yield str(attached_file(db))

    def _run(self, work: Callable[[Database], Result], cursors: list[Database]) -> Result:
        try:
            with self._cursor() as cursor:
                cursors.append(cursor)
                return work(cursor)
        except duckdb.OutOfMemoryException as error:
            raise AgentscopeError("This is too much to show at once. Choose a step, or filter it.") from error
        except duckdb.InterruptException as error:
            raise AgentscopeError("Reading was interrupted.") from error
        except (duckdb.Error, msgspec.ValidationError) as error:
            raise damaged(self.path, first_line(error)) from error

    @contextmanager
    def _cursor(self) -> Iterator[Database]:
        with self._guard:
            if self._closed and not self._reading:
                raise AgentscopeError("The recording is closed.")
            cursor = self._recording.db.cursor()
            self._reading.add(cursor)
        try:
            yield cursor
        finally:
            with self._guard:
                self._reading.remove(cursor)
                cursor.close()
                if self._closed and not self._reading:
                    self._recording.close()


def _make_room(recording: Recording) -> None:
    """Grouping takes memory for each path or process, so a recording with very many gets a higher limit."""
    names = "SELECT (SELECT count(*) FROM evidence_targets) + (SELECT count(*) FROM evidence_processes)"
    if (needed := fetch_count(recording.db, names) * _MEMORY_PER_NAME) > _LEAST_MEMORY:
        with recording.db as cramped:
            recording.db = connect(attached_file(cramped), memory_limit=f"{needed}B")
