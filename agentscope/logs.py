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
from agentscope.model.step import Step
from agentscope.policy.reading import parse_policy
from agentscope.policy.types import Policy
from agentscope.sessions import read_session
from agentscope.store.inferred import memory_database, scratch_connection
from agentscope.store.opening import MEMORY_LIMIT
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.store.writing import new_database

Addition = Callable[[Sequence[Step]], Step | None]
"""Given a log's steps, returns one that the agent has not written there yet."""


def open_log(path: Path, policy_text: str | None = None, *, more: Addition | None = None) -> Recording:
    """The log and those of its sub-agents, redacted and judged in memory."""
    policy = parse_policy(policy_text or "", "The policy")
    steps, gaps = _read(path, more)
    return _judged(memory_database(_run_id(path)), path, steps, gaps, policy)


def judge_log(
    path: Path, policy_text: str | None, memory_limit: str, review: pipeline.Review | None = None
) -> Recording:
    """Like `open_log`, but faster for many logs, and fit only for our own queries."""
    policy = parse_policy(policy_text or "", "The policy")
    steps, gaps = _read(path, None)
    # A policy's queries and each task of a harness are given connections of their own.
    is_plain = not (policy.rules or any(step.task_name for step in steps)) and memory_limit == MEMORY_LIMIT
    db = scratch_connection() if is_plain else memory_database(_run_id(path), memory_limit)
    return _judged(db, path, steps, gaps, policy, review)


def build_from_log(path: Path, file: Path) -> None:
    steps, gaps = _read(path, None)
    with new_database(file) as db:
        pipeline.conclude(db, _load(db, path, steps, gaps), file)


def _read(path: Path, more: Addition | None) -> tuple[list[Step], list[Gap]]:
    transcripts = read_session(path)
    if not transcripts[0].steps:
        raise AgentscopeError(
            f"{path} ({transcripts[0].format}) holds no messages or tool calls. Give a log of a conversation."
        )
    steps = [step for transcript in transcripts for step in transcript.steps]
    steps += filter(None, [more and more(transcripts[0].steps)])
    gaps = [gap for it in transcripts if it.steps for gap in skip_gaps(it.steps[0].origin or "", it.skipped)]
    return redact_transcript(steps, gaps, None, os.environ)


def _judged(
    db: Database,
    path: Path,
    steps: list[Step],
    gaps: list[Gap],
    policy: Policy,
    review: pipeline.Review | None = None,
) -> Recording:
    try:
        _load(db, path, steps, gaps)
        recording = Recording(db, path)
        pipeline.derive(recording, policy, review)
        return recording
    except BaseException:
        db.close()
        raise


def _load(db: Database, path: Path, steps: list[Step], gaps: list[Gap]) -> str:
    modified = (path if path.exists() else path.parent).stat().st_mtime_ns
    return pipeline.load_alone(db, steps, gaps, _run_id(path), clock.from_ns(modified))


def _run_id(path: Path) -> str:
    """The same each time that the log is read."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, Path(os.path.realpath(path)).as_uri()))
