"""One state of a recording, read from worker threads, and the later states of a run that is still going."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import duckdb
import msgspec

from agentscope.errors import AgentscopeError
from agentscope.model.tasks import Task
from agentscope.query.viewer.evidence import count_targets_and_processes, create_routine_targets
from agentscope.query.viewer.run_index import RunIndex
from agentscope.recordings import LiveRun, is_live, open_recording
from agentscope.store.opening import MEMORY_LIMIT, attached_file, connect, damaged, first_line
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.store.tasks import narrow_to_task
from agentscope.tui.review import Review

Result = TypeVar("Result")

# DuckDB keeps every block that it reads until it meets its limit, so the limit sets the viewer's size.
_LEAST_MEMORY = 192_000_000
_MEMORY_PER_NAME = 600
_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 3
"""The agent is running on the same machine, so reading gets a quarter of the time at most."""
_FAILURES_ALLOWED = 3


class Snapshot:
    """A finished recording has one snapshot; a live one gets a new one every so often."""

    def __init__(self, recording: Recording, *, live: bool = False) -> None:
        self.path = recording.path
        self.live = live
        self.task = recording.task
        self.tasks = [task for task in recording.tasks() if task.in_harness]
        self.run_index = RunIndex(recording)
        run, task = self.run_index.run, self.task
        self.span = (task and task.started_at) or run.started_at, (task and task.ended_at) or run.ended_at
        """When the task began and ended, or else the run."""
        self.review = Review(recording, self.run_index.claims)
        self._recording = recording
        self._reading: set[Database] = set()
        self._closed = False
        self._guard = threading.Lock()
        self._folding = threading.Lock()
        self._has_routine_targets = False

    @classmethod
    def open(cls, path: Path, task: Task | None = None) -> "Snapshot":
        """The whole recording, or one of its tasks alone."""
        # Checked before opening, so that a run which ends in between is read once more.
        live = is_live(path)
        recording = open_recording(path, memory_limit=_memory_limit(task))
        return cls.of(recording, task, live=live)

    @classmethod
    def of(cls, recording: Recording, task: Task | None = None, *, live: bool) -> "Snapshot":
        """Take over a recording that has just been opened."""
        try:
            if task:
                narrow_to_task(recording, _same_task(recording, task))
            else:
                _raise_memory_limit(recording)
            return cls(recording, live=live)
        except (duckdb.Error, msgspec.ValidationError) as error:
            recording.close()
            raise damaged(recording.path, first_line(error)) from error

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
        """Make the table `routine_targets`, once.

        It has its own cursor, so a cancelled reader cannot stop it.
        """
        with self._folding:
            if not self._has_routine_targets:
                self._run(create_routine_targets, [])
                self._has_routine_targets = True

    def close(self) -> None:
        """Close the recording now, or when the last read that is under way ends."""
        with self._guard:
            if self._closed:
                return
            self._closed = True
            if not self._reading:
                self._recording.close()

    @contextmanager
    def database_file(self) -> Iterator[str]:
        """The path of the snapshot's file. A live run's is temporary, and is kept until the block ends."""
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


async def follow(path: Path, task: Task | None = None) -> AsyncIterator[Snapshot]:
    """Yield new snapshots of a live run, ending with that of the finished recording."""
    run, worker = LiveRun(path), ThreadPoolExecutor(1)
    try:
        async for snapshot in _snapshots(run, task, worker):
            yield snapshot
    finally:
        # A read that is under way cannot be cancelled, so the closing waits its turn.
        worker.submit(run.close)
        worker.shutdown(wait=False)


async def _snapshots(run: LiveRun, task: Task | None, worker: ThreadPoolExecutor) -> AsyncIterator[Snapshot]:
    path, cost, failures = run.path, 0.0, 0
    while True:
        due = time.monotonic() + cost * _PAUSE_PER_SECOND_OF_WORK
        await asyncio.sleep(_SHORTEST_PAUSE)
        while time.monotonic() < due and is_live(path):
            await asyncio.sleep(_SHORTEST_PAUSE)
        began = time.monotonic()
        try:
            snapshot = await _open(run, task, worker)
        except (AgentscopeError, OSError) as error:
            # The journal goes away as the finished file appears, and a read can fall in between.
            failures += 1
            if failures > _FAILURES_ALLOWED:
                raise AgentscopeError(f"Stopped following the run: {error}") from error
            continue
        cost, failures = time.monotonic() - began, 0
        yield snapshot
        if not snapshot.live:
            return


def _memory_limit(task: Task | None) -> str:
    """One task's rows are copied into memory."""
    return MEMORY_LIMIT if task else f"{_LEAST_MEMORY}B"


def _same_task(recording: Recording, task: Task) -> Task:
    """The task in this state of the run. As a run goes on, its tasks can be renumbered, and get names."""

    def likeness(other: Task) -> tuple[bool, ...]:
        return other.name == task.name, other.started_at == task.started_at, other.task_id == task.task_id

    return max(recording.tasks(), key=likeness)


def _raise_memory_limit(recording: Recording) -> None:
    """Reconnect with a higher memory limit if the run has very many paths or processes to group."""
    if (needed := count_targets_and_processes(recording.db) * _MEMORY_PER_NAME) > _LEAST_MEMORY:
        with recording.db as previous:
            recording.db = connect(attached_file(previous), memory_limit=f"{needed}B")


async def _open(run: LiveRun, task: Task | None, worker: ThreadPoolExecutor) -> Snapshot:
    """Open a snapshot in a thread. A thread cannot be cancelled, so after a cancel its result is closed."""

    def read() -> Snapshot:
        recording = run.open(memory_limit=_memory_limit(task))
        return Snapshot.of(recording, task, live=True) if recording else Snapshot.open(run.path, task)

    opening = asyncio.get_running_loop().run_in_executor(worker, read)
    try:
        return await asyncio.shield(opening)
    except asyncio.CancelledError:
        opening.add_done_callback(_discard)
        raise


def _discard(opening: asyncio.Future[Snapshot]) -> None:
    if not opening.cancelled() and not opening.exception():
        opening.result().close()
