"""From a journal to evidence, and from evidence to conclusions. No other module has conclusions stored.

journal -> evidence -> merge -> attribution -> tasks -> changes -> facts -> claims -> rules -> conclusions
"""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import duckdb

from agentscope import clock
from agentscope.analysis.attribution.attribute import attribute
from agentscope.analysis.changes import find_changes
from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.inference.judging import inferred_recording
from agentscope.analysis.judge import add_task, judge
from agentscope.analysis.merge.steps import merge_steps
from agentscope.analysis.tasks import find_tasks
from agentscope.errors import AgentscopeError, describe_fault
from agentscope.journal import entries
from agentscope.journal.file import DAMAGE, read_entries
from agentscope.model.conclusions import Changes, Judgement
from agentscope.model.run import ProcessTree
from agentscope.model.step import Step
from agentscope.model.tasks import Task
from agentscope.patterns.workspaces import home_of, workspace_of
from agentscope.policy.reading import parse_policy
from agentscope.policy.types import Policy
from agentscope.store import digest, opening
from agentscope.store.conclusions import store_changes, store_judgement, store_links
from agentscope.store.loading.load import gap_row, load, read_steps, replace_transcript_gaps, store_steps
from agentscope.store.loading.transcripts import load_transcripts
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, create_views
from agentscope.store.tasks import open_tasks, store_tasks
from agentscope.store.writing import (
    WRITE_ERRORS,
    blank_conclusions,
    copy_evidence,
    new_database,
)
from agentscope.transcripts.reading import combine, files_read_again

_NO_TRANSCRIPT = "No transcript of this run was found, so nothing that the agent said could be checked."
_JOURNAL_BYTES_PER_EVENT = 120
# Errors that loading raises for forged entries, whose checksums are right.
_BAD_ENTRY_ERRORS = (LookupError, ValueError, OverflowError, duckdb.DataError, duckdb.InvalidInputException)

Progress = Callable[[str, float], None]
"""Called with the name of the current stage and the fraction of the work that is done."""


@dataclass(frozen=True)
class Judged:
    """A run, or one task of a harness, whose conclusions have just been stored."""

    recording: Recording
    facts: CheckedRun
    """For a transcript alone they were inferred, and no longer answer queries."""
    tasks: Sequence[Task]
    """All those of the run."""


Review = Callable[[Judged], None]
"""Called while the facts are at hand, so that a report need not derive them again."""


@dataclass(frozen=True)
class Built:
    digest: str
    judgement: Judgement
    exit_code: int | None = None
    """The agent's."""
    journal_damaged: bool = False
    """Part of the journal could not be read, so it holds more than the recording and must be kept."""


def build(journal: Iterable[entries.Entry], path: Path) -> Built:
    with new_database(path) as db:
        return conclude(db, load(db, journal), path)


def build_from_journal(
    journal: BinaryIO,
    path: Path,
    progress: Progress = lambda *_: None,
    redact: Callable[[entries.Entry], entries.Entry] | None = None,
    review: Review | None = None,
) -> Built:
    size = max(journal.seek(0, os.SEEK_END), 1)
    journal.seek(0)
    damaged = False

    def reporting() -> Iterator[entries.Entry]:
        nonlocal damaged
        for entry in read_entries(journal):
            damaged |= entry is DAMAGE
            if isinstance(entry, entries.PackedEvents | entries.Executed):
                progress("reading events", 0.4 * journal.tell() / size)
            yield redact(entry) if redact else entry
        progress("ordering events", 0.4)

    with new_database(path, size // _JOURNAL_BYTES_PER_EVENT) as db:
        try:
            run_id = load(db, reporting())
        except _BAD_ENTRY_ERRORS as fault:
            raise AgentscopeError(
                f"The journal has been edited, or has met {describe_fault(fault)}. Please report this "
                "if nobody edited it."
            ) from fault
        progress("judging", 0.7)
        try:
            return replace(conclude(db, run_id, path, review), journal_damaged=damaged)
        except WRITE_ERRORS:
            raise
        except Exception as fault:  # noqa: BLE001
            # The evidence cannot be recorded again, and a later release can judge it.
            gap = entries.Gap(
                kind="analysis", detail=f"The run was not judged, because of {describe_fault(fault)}."
            )
            judgement = Judgement([], gaps=[gap_row(gap)])
            store_judgement(db, judgement)
            return Built(digest.seal(db), judgement, Recording(db, path).run.exit_code, damaged)


def conclude(db: Database, run_id: str, path: Path, review: Review | None = None) -> Built:
    """Add the views, the conclusions and the digests to a database that has its evidence."""
    if opening.count_events(db) <= opening.FEW_EVENTS:
        opening.plan_for_few_rows(db)
    create_views(db, run_id)
    recording = Recording(db, path)
    judgement = derive(recording, parse_policy(recording.run.policy or "", "the recorded policy"), review)
    return Built(digest.seal(db), judgement, recording.run.exit_code)


def add_steps(path: Path, steps: Sequence[Step], gaps: Sequence[entries.Gap]) -> Built:
    """Add transcripts to a recording and judge it again. A new file holds the transcripts alone."""
    if not path.exists():
        with new_database(path) as db:
            return conclude(
                db, load_alone(db, steps, gaps, str(uuid.uuid4()), clock.from_ns(time.time_ns())), path
            )
    with opening.connect(path) as old:
        digest.sealed_digest(old, path)  # sealing it again would hide that it had been edited
        events = opening.count_events(old)
    with new_database(path.resolve(), events, keep_access=True) as db:
        run_id = copy_evidence(db, path)
        earlier = read_steps(db)
        store_steps(db, combine(earlier, steps))
        replace_transcript_gaps(db, files_read_again(earlier, steps), gaps)
        return conclude(db, run_id, path)


def load_alone(
    db: Database, steps: Sequence[Step], gaps: Sequence[entries.Gap], run_id: str, undated_at: datetime
) -> str:
    """Fill the evidence of a run that has transcripts alone, and return its id."""
    workspace = workspace_of(steps)
    places = {"workspace": workspace, "home": home_of(workspace)}
    load_transcripts(db, combine([], steps), gaps, run_id=run_id, undated_at=undated_at, **places)
    return run_id


def derive(recording: Recording, policy: Policy, review: Review | None = None) -> Judgement:
    """Merge the transcripts, link them to the kernel's events, judge, and store each result."""
    tree = ProcessTree(recording.processes() if recording.run.basis == "kernel" else [])
    steps = merge_steps(read_steps(recording.db), recording.run, tree)
    has_transcript = not all(step.kind == "mark" or step.history for step in steps)
    gaps = [] if has_transcript else [gap_row(entries.Gap(kind="no_transcript", detail=_NO_TRANSCRIPT))]
    links = attribute(recording, steps, tree)
    # The judge queries events by step, so the links are stored before it starts.
    store_links(recording.db, steps, links, gaps)
    linked = links.apply(steps, tree)
    facts = CheckedRun(recording, policy, linked)
    tasks = find_tasks(facts)
    store_tasks(recording.db, tasks)
    if tasks.in_harness:
        return _judge_each(recording, policy, tasks.all, review)
    facts, _, judgement = _judge(recording, facts)
    store_judgement(recording.db, judgement)
    if review:
        review(Judged(recording, facts, tasks.all))
    return judgement


def _judge(recording: Recording, facts: CheckedRun) -> tuple[CheckedRun, Changes, Judgement]:
    """Store the changes and judge. For a transcript alone, the facts that come back are the inferred ones."""
    if recording.run.basis == "kernel":
        store_changes(recording.db, changes := find_changes(facts.contents))
        return facts, changes, judge(facts, recording.db)
    with inferred_recording(recording, list(facts.steps.values())) as inferred:
        store_changes(recording.db, changes := inferred.find_changes())
        facts = CheckedRun(inferred, facts.policy, inferred.linked)
        return facts, changes, inferred.without_references(judge(facts, recording.db))


def _judge_each(
    recording: Recording, policy: Policy, tasks: Sequence[Task], review: Review | None
) -> Judgement:
    """Judge each task of a harness as if it were the whole run, and store the results together."""
    whole = Judgement([])
    for task, alone in zip(tasks, open_tasks(recording, tasks), strict=True):
        facts, changes, judgement = _judge(alone, CheckedRun(alone, policy))
        add_task(whole, judgement, task.task_id)
        store_changes(recording.db, changes, task.task_id)
        store_judgement(recording.db, judgement, task.task_id)
        if review:
            store_judgement(alone.db, judgement)
            review(Judged(alone, facts, tasks))
    store_judgement(recording.db, Judgement([], scope=whole.scope))
    return whole


def derive_again(
    recording: Recording, policy_text: str | None = None, review: Review | None = None
) -> tuple[Policy, Judgement]:
    """Replace the conclusions in memory, by the given policy or else the recording's own."""
    text = recording.run.policy if policy_text is None else policy_text
    policy = parse_policy(text or "", f"The policy in {recording.path}")
    blank_conclusions(recording.db)
    return policy, derive(recording, policy, review)
