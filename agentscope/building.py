"""Making a finished recording: evidence, conclusions, and the seal over both."""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import duckdb
import msgspec

from agentscope.analysis.derive import derive
from agentscope.analysis.judge import Judgement
from agentscope.analysis.policy import parse_policy
from agentscope.errors import AgentscopeError, describe_fault
from agentscope.journal import entries
from agentscope.journal.file import read_entries
from agentscope.store import digest, opening
from agentscope.store.copying import copy_evidence, count_events
from agentscope.store.loading.load import gap_row, load, store_steps
from agentscope.store.recording import Recording
from agentscope.store.rows import Gap
from agentscope.store.schema import Database, create_views, insert_rows, select_rows
from agentscope.store.writing import WRITE_ERRORS, new_database
from agentscope.transcripts.reading import combine, files_read_again
from agentscope.transcripts.step import Step
from agentscope.version import VERSION

_JOURNAL_BYTES_PER_EVENT = 120
# What comes of entries that no recorder would write, but whose checksums are right.
_NONSENSE = (LookupError, ValueError, OverflowError, duckdb.DataError, duckdb.InvalidInputException)

Progress = Callable[[str, float], None]
"""Takes what is being done, and how much of the whole is behind."""


@dataclass(frozen=True)
class Built:
    digest: str
    judgement: Judgement


def build(journal: Iterable[entries.Entry], path: Path) -> Built:
    with new_database(path) as db:
        return conclude(db, load(db, journal), path)


def build_from_journal(journal: BinaryIO, path: Path, progress: Progress = lambda *_: None) -> Built:
    size = max(journal.seek(0, os.SEEK_END), 1)
    journal.seek(0)

    def reporting() -> Iterator[entries.Entry]:
        for entry in read_entries(journal):
            if isinstance(entry, entries.PackedEvents | entries.Executed):
                progress("reading events", 0.4 * journal.tell() / size)
            yield entry
        progress("ordering events", 0.4)

    with new_database(path, size // _JOURNAL_BYTES_PER_EVENT) as db:
        try:
            run_id = load(db, reporting())
        except _NONSENSE as fault:
            raise AgentscopeError(
                f"the journal has been edited, or has met {describe_fault(fault)}"
            ) from fault
        progress("judging", 0.7)
        try:
            return conclude(db, run_id, path)
        except WRITE_ERRORS:
            raise
        except Exception as fault:  # noqa: BLE001
            # The evidence cannot be recorded again, and a later release can judge it.
            gap = entries.Gap(
                kind="analysis", detail=f"The run was not judged, because of {describe_fault(fault)}."
            )
            insert_rows(db, "derived_gaps", [gap_row(gap)])
            return Built(digest.seal(db), Judgement([]))


def conclude(db: Database, run_id: str, path: Path) -> Built:
    """Finish a database that has its evidence."""
    create_views(db, run_id)
    recording = Recording(db, path)
    judgement = derive(recording, parse_policy(recording.run.policy or "", "the recorded policy"))
    return Built(digest.seal(db), judgement)


def add_steps(path: Path, steps: Sequence[Step], gaps: Sequence[entries.Gap]) -> Built:
    """Add transcripts to a recording and judge it again. A new file holds the transcripts alone."""
    if not path.exists():
        return build([*_without_kernel(), *map(entries.StepSeen, combine([], steps)), *gaps], path)
    with opening.connect(path) as old:
        digest.sealed_digest(old, path)  # sealing it again would hide that it had been edited
        events = count_events(old)
    with new_database(path.resolve(), events, keep_access=True) as db:
        run_id = copy_evidence(db, path)
        stored = db.execute("FROM evidence_steps ORDER BY position").fetchall()
        earlier = [msgspec.json.decode(step, type=Step) for _, step in stored]
        db.execute("DELETE FROM evidence_steps")
        store_steps(db, combine(earlier, steps))
        _replace_gaps(db, files_read_again(earlier, steps), gaps)
        return conclude(db, run_id, path)


def _replace_gaps(db: Database, files: set[str], gaps: Sequence[entries.Gap]) -> None:
    """Drop what was said to be missing from `files`. A gap with a time tells of the run, and stays."""
    openings = tuple(opening for file in files for opening in (f"Skipped in {file}: ", f"{file} "))
    kept = [
        gap
        for gap in select_rows(db, Gap, "evidence_gaps")
        if gap.kind != "transcript" or gap.started_at or not gap.detail.startswith(openings)
    ]
    db.execute("DELETE FROM evidence_gaps")
    insert_rows(db, "evidence_gaps", [*kept, *(row for row in map(gap_row, gaps) if row not in kept)])


def _without_kernel() -> list[entries.Entry]:
    now = time.time_ns()
    return [
        entries.RunStarted(ts=now, run_id=str(uuid.uuid4()), release=VERSION, backend="none"),
        entries.Gap(kind="no_kernel", detail="Nothing was recorded: this file holds transcripts alone."),
        entries.RunEnded(now, None),
    ]
