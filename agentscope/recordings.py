"""Opening a recording, whether it is finished, still being made, was cut short, or is an agent's log."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import RunStarted
from agentscope.journal.file import is_being_written, read_entries
from agentscope.journal.location import all_journals, find_journal
from agentscope.knowledge.agents import EVENT_FILE
from agentscope.store import opening
from agentscope.store.recording import Recording
from agentscope.store.schema import Database

if TYPE_CHECKING:
    from agentscope.live import LiveJudge
    from agentscope.pipeline import Built

_START_POLL_SECONDS = 0.2


class _Opened(Recording):
    """A recording that keeps its file, a temporary one for a live run, until it is closed."""

    def __init__(self, db: Database, path: Path, holding: ExitStack) -> None:
        super().__init__(db, path)
        self._holding = holding

    def close(self) -> None:
        super().close()
        self._holding.close()


def open_recording(path: str | os.PathLike[str], *, memory_limit: str = opening.MEMORY_LIMIT) -> Recording:
    """Open a recording read-only. Queries can reach no other file.

    A run whose recorder died is recovered from its journal. One that is still being recorded opens as it
    stands now. Both have `run.complete` false. An agent's own log opens as a run with no kernel evidence.
    """
    with ExitStack() as stack:
        db = opening.connect(stack.enter_context(database_file(Path(path))), memory_limit=memory_limit)
        return _Opened(db, Path(path), stack.pop_all())


class LiveRun:
    """Opens a run again and again while it is recorded, each time reading only what is new."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._judge: LiveJudge | None = None

    def open(self, *, memory_limit: str) -> Recording | None:
        """The run as it stands, which later calls leave unchanged. None once its recorder has ended."""
        from agentscope.live import LiveJudge

        journal = find_journal(self.path)
        if not (journal and is_being_written(journal)):
            return None
        self._judge = self._judge or LiveJudge(journal)
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="agentscope-"))
            self._judge.save(snapshot := Path(folder, "snapshot.duckdb"))
            return _Opened(opening.connect(snapshot, memory_limit=memory_limit), self.path, stack.pop_all())

    def close(self) -> None:
        if self._judge:
            self._judge.close()


@contextmanager
def database_file(path: Path) -> Iterator[Path]:
    """The file to read for this recording: itself, or one made from its journal or log for the block."""
    if path.is_dir() and not is_log(path):
        raise AgentscopeError(f"{path} is a folder. Name one recording in it.")
    journal = _unfinished_journal(path)
    if not journal and is_log(path):
        from agentscope.logs import build_from_log

        with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
            build_from_log(path, built_file := Path(folder, "log.duckdb"))
            yield built_file
    elif not journal:
        yield path
    elif is_being_written(journal) or not os.access(path.parent, os.W_OK) or is_json_name(path):
        with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
            snapshot = Path(folder, "snapshot.duckdb")
            yield snapshot if _build_from(journal, snapshot) else path
    else:
        if (built := _build_from(journal, path)) and not built.journal_damaged:
            journal.unlink(missing_ok=True)
        yield path


def is_log(path: Path) -> bool:
    """Whether to read `path` as an agent's log: a file that is not DuckDB's, or a session of opencode's."""
    if path.suffix == ".duckdb" or _unfinished_journal(path):
        return False
    if path.is_dir():  # OpenHands' events
        return any(re.search(EVENT_FILE, str(file)) for file in path.absolute().glob("*.json"))
    return not opening.is_database(path) if path.is_file() else path.parent.suffix == ".db"


def is_live(path: Path) -> bool:
    journal = find_journal(path)
    return journal is not None and is_being_written(journal)


def wait_for_start(path: Path) -> None:
    """Return once the recorder of `path`, if it has one, has started its agent or has ended."""
    while (journal := find_journal(path)) and is_being_written(journal):
        with suppress(FileNotFoundError), journal.open("rb") as file:
            if next(read_entries(file), None):
                return
        time.sleep(_START_POLL_SECONDS)


def unfinished_recordings() -> Iterator[Path]:
    """The output path of each run that is still going, or whose recorder was killed."""
    for journal in all_journals():
        with suppress(OSError, AgentscopeError), journal.open("rb") as file:
            start = next(read_entries(file), None)
            paths = start.recorder_paths if isinstance(start, RunStarted) else []
            if paths and _unfinished_journal(Path(paths[0])):
                yield Path(paths[0])


def is_json_name(path: Path) -> bool:
    """Whether `record` writes JSON to `path`, instead of a database."""
    return path.suffix.lower() in (".json", ".jsonl")


def _unfinished_journal(path: Path) -> Path | None:
    """The journal to read in place of `path`. A file written there after a crash is never replaced."""
    journal = find_journal(path)
    return journal if journal and (not path.exists() or is_being_written(journal)) else None


def _build_from(journal: Path, path: Path) -> "Built | None":
    """Build a recording from a journal. None if the journal has just gone, because its recorder finished."""
    from agentscope import pipeline
    from agentscope.credential_files import recovery_redactor

    try:
        file = journal.open("rb")
    except FileNotFoundError:
        return None
    with file:
        try:
            redact = None if is_being_written(journal) else recovery_redactor(read_entries(file))
            return pipeline.build_from_journal(file, path, redact=redact)
        except AgentscopeError as error:
            raise AgentscopeError(f"{journal} cannot be read. {error}") from error
