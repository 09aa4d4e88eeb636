"""Judging a run that is still being recorded, by reading only what is new in its journal."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentscope import pipeline
from agentscope.errors import AgentscopeError, describe_fault
from agentscope.journal.entries import RunEnded, StepSeen
from agentscope.journal.file import JournalReader
from agentscope.policy.reading import parse_policy
from agentscope.store.loading.load import Loader
from agentscope.store.recording import Recording
from agentscope.store.schema import create_views
from agentscope.store.writing import draft_database


class _Reading:
    """One journal file, and the database of as much of it as has been read."""

    def __init__(self, journal: Path, cleanup: ExitStack) -> None:
        self.reader = JournalReader(cleanup.enter_context(journal.open("rb", buffering=0)))
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="agentscope-"))
        self.file = Path(folder, "live.duckdb")
        self.db = cleanup.enter_context(draft_database(self.file))
        self.loader = Loader(self.db)
        self.has_views = False

    def load(self, extra_entries: Sequence[RunEnded | StepSeen] = ()) -> None:
        for entry in self.reader.new_entries():
            self.loader.take(entry)
        ended = next((it for it in extra_entries if isinstance(it, RunEnded)), None)
        run_id = self.loader.store(ended, [it.step for it in extra_entries if isinstance(it, StepSeen)])
        if not self.has_views:
            create_views(self.db, run_id)
            self.has_views = True


class LiveJudge:
    """Gives what a full pass over the journal would. Use it from one thread at a time."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._cleanup = ExitStack()
        self._reading: _Reading | None = None

    def catch_up(self, least_bytes: int = 0) -> None:
        """Load what is new, if there is this much, so that the next `refresh` has less to do."""
        with self._current() as reading:
            if reading.reader.unread_bytes() >= least_bytes:
                reading.load()
                # Until then new events lie in memory, uncompressed.
                reading.db.execute("CHECKPOINT draft")

    def refresh(self, extra_entries: Sequence[RunEnded | StepSeen] = ()) -> Recording:
        """The run as it stands, valid until the next call. `extra_entries` count for this call alone.

        The connection is not locked down, so it is fit only for SQL of our own.
        """
        with self._current() as reading:
            return self._judge(reading, extra_entries)

    def save(self, path: Path) -> None:
        """Write the run as it stands to a file, which has no digest."""
        with self._current() as reading:
            self._judge(reading)
            reading.db.execute("CHECKPOINT draft")
            shutil.copyfile(reading.file, path)

    def close(self) -> None:
        self._reading = None
        self._cleanup.close()

    def _judge(self, reading: _Reading, extra_entries: Sequence[RunEnded | StepSeen] = ()) -> Recording:
        reading.load(extra_entries)
        recording = Recording(reading.db, self._journal)
        pipeline.derive(recording, parse_policy(recording.run.policy or "", "the recorded policy"))
        return recording

    @contextmanager
    def _current(self) -> Iterator[_Reading]:
        """The reading to go on with. After a failure its state is unknown, so the next one starts afresh."""
        try:
            if not (self._reading and self._reading.reader.can_go_on(self._journal)):
                self.close()
                self._reading = _Reading(self._journal, self._cleanup)
            yield self._reading
        except BaseException as fault:
            self.close()
            if isinstance(fault, Exception) and not isinstance(fault, AgentscopeError | OSError):
                cause = describe_fault(fault)
                raise AgentscopeError(
                    f"{self._journal} could not be judged, because of {cause}. Please report this."
                ) from fault
            raise
