"""Opening a recording, whether it is finished, still being made, or was cut short."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import RunStarted
from agentscope.journal.file import is_being_written, read_entries
from agentscope.journal.location import all_journals, find_journal
from agentscope.store import opening
from agentscope.store.recording import Recording
from agentscope.store.schema import Database


class _Snapshot(Recording):
    """A recording made from a journal for one reader, and removed when it is closed."""

    def __init__(self, db: Database, path: Path, folder: tempfile.TemporaryDirectory[str]) -> None:
        super().__init__(db, path)
        self._folder = folder

    def close(self) -> None:
        super().close()
        self._folder.cleanup()


def open_recording(
    path: str | os.PathLike[str],
    *,
    memory_limit: str = opening.MEMORY_LIMIT,
    output_folder: Path | None = None,
) -> Recording:
    """Open a recording read-only. Queries can reach no files, except those in `output_folder`.

    A run whose recorder died is recovered from its journal. One that is still being recorded opens as it
    stands now. Both have `run.complete` false.
    """
    path = Path(path)
    if path.is_dir():
        raise AgentscopeError(f"{path} is a folder. Name one recording in it.")
    connect = partial(opening.connect, memory_limit=memory_limit, output_folder=output_folder)
    if journal := _unfinished_journal(path):
        folder = tempfile.TemporaryDirectory(prefix="agentscope-")
        snapshot = Path(folder.name, "snapshot.duckdb")
        keep = not is_being_written(journal) and os.access(path.parent, os.W_OK) and not is_json_name(path)
        if _build_from(journal, path if keep else snapshot):
            if not keep:
                return _Snapshot(connect(snapshot), path, folder)
            journal.unlink(missing_ok=True)
        folder.cleanup()
    return Recording(connect(path), path)


def is_live(path: Path) -> bool:
    journal = find_journal(path)
    return journal is not None and is_being_written(journal)


def unfinished_recordings() -> Iterator[Path]:
    """Where each run that is still going, or whose recorder was killed, is to be written."""
    for journal in all_journals():
        with suppress(OSError, AgentscopeError), journal.open("rb") as file:
            start = next(read_entries(file), None)
            if isinstance(start, RunStarted) and start.recorder_paths:
                yield Path(start.recorder_paths[0])


def is_json_name(path: Path) -> bool:
    """`record` writes events as JSON, and no database, to a name like this."""
    return path.suffix.lower() in (".json", ".jsonl")


def _unfinished_journal(path: Path) -> Path | None:
    """Recovery never replaces a file: whatever is there now was put there after the crash."""
    journal = find_journal(path)
    return journal if journal and (not path.exists() or is_being_written(journal)) else None


def _build_from(journal: Path, path: Path) -> bool:
    """False if the journal has just gone, because its recorder finished."""
    from agentscope import building  # the analysis is slow to import, and finished recordings need none

    try:
        file = journal.open("rb")
    except FileNotFoundError:
        return False
    with file:
        building.build_from_journal(file, path)
    return True
