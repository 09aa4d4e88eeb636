"""Judging a run that is still being recorded."""

import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from agentscope import pipeline
from agentscope.journal.entries import Entry
from agentscope.journal.file import read_entries
from agentscope.store import opening
from agentscope.store.recording import Recording


class LiveJudge:
    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._folder = tempfile.TemporaryDirectory(prefix="agentscope-")
        self._recording: Recording | None = None

    def refresh(self, extra_entries: Iterable[Entry] = ()) -> Recording:
        """The run as it stands, valid until the next call. `extra_entries` count for this call alone."""
        path = Path(self._folder.name, "live.duckdb")
        if self._recording:
            self._recording.close()
            path.unlink(missing_ok=True)
        with self._journal.open("rb") as file:
            pipeline.build(chain(read_entries(file), extra_entries), path)
        self._recording = Recording(opening.connect(path), path)
        return self._recording

    def close(self) -> None:
        if self._recording:
            self._recording.close()
        self._folder.cleanup()
