"""An agent's own log as a recording, with no kernel evidence. Nothing is written beside the log."""

import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from agentscope import clock, pipeline
from agentscope.credential_files import redact_transcript
from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Gap
from agentscope.journal.skipped import skip_gaps
from agentscope.model.conclusions import Judgement
from agentscope.model.step import Step
from agentscope.policy.reading import parse_policy
from agentscope.policy.types import Policy
from agentscope.sessions import read_session
from agentscope.store.formats import create_tables
from agentscope.store.opening import MEMORY_LIMIT, empty_database, lock_down
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, create_views
from agentscope.store.writing import new_database

Addition = Callable[[Sequence[Step]], Step | None]
"""Given a log's steps, returns one that the agent has not written there yet."""


def judge_log(
    path: Path,
    policy_text: str | None = None,
    *,
    memory_limit: str = MEMORY_LIMIT,
    more: Addition | None = None,
) -> tuple[Recording, Policy, Judgement]:
    """Judge the log in memory. The caller closes the recording."""
    policy = parse_policy(policy_text or "", "The policy")
    steps, gaps = _read(path, more)
    db = empty_database(memory_limit)
    try:
        db.execute("SET threads = 1")
        create_tables(db)
        create_views(db, _load(db, path, steps, gaps), in_memory=True)
        lock_down(db)
        recording = Recording(db, path)
        return recording, policy, pipeline.derive(recording, policy)
    except BaseException:
        db.close()
        raise


def open_log(path: Path, policy_text: str | None = None, *, more: Addition | None = None) -> Recording:
    """The log and those of its sub-agents, redacted and judged in memory."""
    return judge_log(path, policy_text, more=more)[0]


def build_from_log(path: Path, file: Path) -> None:
    steps, gaps = _read(path, None)
    with new_database(file) as db:
        pipeline.conclude(db, _load(db, path, steps, gaps), file)


def _read(path: Path, more: Addition | None) -> tuple[list[Step], list[Gap]]:
    transcripts = read_session(path)
    if not transcripts[0].steps:
        raise AgentscopeError(f"{path} ({transcripts[0].format}) holds no messages or tool calls.")
    steps = [step for transcript in transcripts for step in transcript.steps]
    steps += filter(None, [more and more(transcripts[0].steps)])
    gaps = [gap for it in transcripts if it.steps for gap in skip_gaps(it.steps[0].origin or "", it.skipped)]
    return redact_transcript(steps, gaps, None, os.environ)


def _load(db: Database, path: Path, steps: list[Step], gaps: list[Gap]) -> str:
    """The same log always gets the same id and, if it has no times, that of its file."""
    run_id = str(uuid.uuid5(uuid.NAMESPACE_URL, Path(os.path.realpath(path)).as_uri()))
    modified = (path if path.exists() else path.parent).stat().st_mtime_ns
    return pipeline.load_alone(db, steps, gaps, run_id, clock.from_ns(modified))
