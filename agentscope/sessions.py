"""Finding agents' own logs: those in a folder, those of a session's sub-agents, and a project's latest."""

import hashlib
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatch
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentscope import clock
from agentscope.errors import AgentscopeError
from agentscope.knowledge import sessions as known
from agentscope.knowledge.agents import ARCHIVED_LOG, EVENT_FILE
from agentscope.model.step import Step
from agentscope.transcripts.buffer import StepBuffer, name_for_file
from agentscope.transcripts.formats import READERS
from agentscope.transcripts.formats.opencode import open_database, stored_sessions
from agentscope.transcripts.jsontext import as_text, parse_json
from agentscope.transcripts.reading import (
    Transcript,
    decode_text,
    read_records,
    read_transcript,
    split_records,
)

_HEAD_BYTES = 1 << 15
_RECORDS_TRIED = 4
_MOST_OFFERED = 20
_MOST_EXAMINED = 2000
_DAYS_SEARCHED = 3


@dataclass(frozen=True, slots=True)
class Session:
    path: Path
    """For a session in opencode's database, the database's path followed by the session's id."""
    agent: str
    modified: datetime
    task: str


class _Identity(NamedTuple):
    session: str | None
    parent: str | None


def read_session(path: Path) -> list[Transcript]:
    """The log at `path`, followed by those of its sub-agents."""
    if _is_database(path.parent):
        return [_read_stored(path.parent, path.name)]
    transcripts = [read_transcript(path)]
    for log in subagent_logs(path):
        # The judge notes a sub-agent whose steps are missing.
        with suppress(AgentscopeError):
            transcripts.append(read_transcript(log))
    return transcripts


def find_logs(folder: Path) -> list[Path]:
    """The sessions under a folder. A sub-agent's log is left out if its session is there."""
    files = sorted(_walk(folder))
    events = {path for path in files if re.search(EVENT_FILE, str(path.absolute()))}
    candidates = [path for path in files if path.name.endswith(known.LOG_ENDINGS) and path not in events]
    logs = [
        it for it in (*candidates, *sorted({it.parent for it in events})) if first_steps(it, _RECORDS_TRIED)
    ]
    joined = {child for log in logs for child in subagent_logs(log)}
    stored = [session for path in files if _is_database(path) for session in sessions_in(path)]
    return [*(log for log in logs if log not in joined), *stored]


def sessions_in(path: Path) -> list[Path]:
    """The sessions of opencode's database, or else the path itself."""
    return [it.path for it in _stored_sessions(path, None)] if _is_database(path) else [path]


def first_steps(path: Path, records: int | None = None) -> list[Step]:
    """The steps at the start of a log. Empty for any other file, and for agentscope's own exports.

    With `records`, no more than that many are read if they hold a step.
    """
    if path.is_dir() or os.fsencode(path).endswith(ARCHIVED_LOG):
        with suppress(AgentscopeError):
            return read_transcript(path).steps
    head = _head(path)
    if not re.search("|".join(clue for reader in READERS for clue in reader.clues), head):
        return []
    buffer = StepBuffer(name_for_file(os.path.realpath(path)))
    if re.search(known.OWN_EXPORT, head) and not _identity(path).session:
        return []
    if read_records(islice(split_records(head, buffer), records), buffer) and (steps := buffer.drain()):
        return steps
    with suppress(AgentscopeError):
        return read_transcript(path).steps if records or path.stat().st_size > _HEAD_BYTES else []
    return []


def subagent_logs(log: Path) -> list[Path]:
    """The logs of the session's sub-agents, and of theirs."""
    session = _identity(log).session
    if not session:
        return []
    own_folders = [log.with_suffix(""), log.parent / session]
    nested = {
        path for folder in own_folders for path in _walk(folder) if path.name.endswith(known.LOG_ENDINGS)
    }
    indexes = [
        _children_by_parent(sorted(nested)),
        *(_children_in(it, _modified(it)) for it in _days_of(log)),
    ]
    found: dict[Path, None] = {}
    pending = [session]
    while pending:
        parent = pending.pop()
        for child in (
            it for index in indexes for it in index.get(parent, ()) if it not in found and it != log
        ):
            found[child] = None
            pending += filter(None, [_identity(child).session])
    return list(found)


def recent_sessions(folder: Path, environ: Mapping[str, str] = os.environ) -> list[Session]:
    """The latest sessions that agents ran in `folder` or below it, newest first."""
    project = os.path.realpath(folder)
    found: list[Session] = []
    for place in known.LOG_PLACES:
        base = Path(
            environ.get(place.variable) or place.base.replace("~", environ.get("HOME", "/nonexistent"))
        )
        paths = base.glob(place.pattern.format(slug=re.sub(r"[^a-zA-Z0-9]", "-", project)[:200]))
        latest = sorted(paths, key=_modified, reverse=True)[:_MOST_EXAMINED]
        found += islice(_sessions_of(project, place.agent, latest), _MOST_OFFERED)
    return sorted(found, key=lambda session: session.modified, reverse=True)[:_MOST_OFFERED]


def _sessions_of(project: str, agent: str, paths: Iterable[Path]) -> Iterator[Session]:
    for path in paths:
        if _is_database(path):
            with suppress(AgentscopeError):
                yield from _stored_sessions(path, project)
        elif _ran_in(path, project) and not _identity(path).parent and (steps := first_steps(path)):
            task = next((step.text for step in steps if step.by_human), "")
            yield Session(path, agent, clock.from_ns(_modified(path)), task)


def _ran_in(log: Path, project: str) -> bool:
    head = _head(log)
    if hashed := re.search(known.PROJECT_HASH, head):
        return hashed[1] == hashlib.sha256(os.fsencode(project)).hexdigest()
    if folder := re.search(known.FOLDER, head):
        return Path(as_text(parse_json(folder[1]))).is_relative_to(project)
    return log.parent.name == re.sub(r"[^a-zA-Z0-9]", "-", project)


def _identity(log: Path) -> _Identity:
    head = _head(log)
    found = re.search(known.SESSION_ID, head)
    session = found[1] or found[2] if found else None
    if (sidechain := re.search(known.SIDECHAIN, head)) and sidechain[1] == "true":
        return _Identity(None, session)
    if re.search(known.SUBAGENT_KIND, head):
        return _Identity(session, log.parent.name)
    parent = re.search(known.PARENT_ID, head.partition("\n")[0])
    return _Identity(session, parent[1] if parent else None)


def _days_of(log: Path) -> list[Path]:
    """The log's folder. Codex has one for each day, and a sub-agent may start on a later one."""
    if not re.search(r"/\d{4}/\d\d/\d\d$", str(log.parent)):
        return [log.parent]
    return sorted(it for it in log.parents[3].glob("*/*/*/") if it >= log.parent)[:_DAYS_SEARCHED]


@lru_cache(maxsize=16)
def _children_in(folder: Path, _modified_at: int) -> dict[str | None, list[Path]]:
    return _children_by_parent(sorted(folder.glob("*.jsonl")))


def _children_by_parent(logs: Iterable[Path]) -> dict[str | None, list[Path]]:
    found = defaultdict(list)
    for log in logs:
        found[_identity(log).parent].append(log)
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [it for it in folders if not it.startswith(".") and it not in known.NOT_SEARCHED]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _head(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                data = file.read(_HEAD_BYTES)
            with suppress(UnicodeError):
                return decode_text(data)
    return ""


def _modified(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0


def _is_database(path: Path) -> bool:
    return fnmatch(path.name, "opencode*.db") and path.is_file()


def _stored_sessions(path: Path, project: str | None) -> list[Session]:
    query = "SELECT id, directory, time_updated, title FROM session WHERE parent_id IS NULL ORDER BY 3 DESC"
    try:
        with open_database(path) as db:
            return [
                Session(path / session, "opencode", clock.from_ns(updated * 10**6), title)
                for session, folder, updated, title in db.execute(query)
                if project is None or Path(folder).is_relative_to(project)
            ]
    except (sqlite3.Error, TypeError) as error:
        raise AgentscopeError(
            f"Cannot read opencode's sessions in {path}: {error}. Give what `opencode export` prints instead."
        ) from error


def _read_stored(path: Path, session: str) -> Transcript:
    buffer = StepBuffer(session)
    try:
        reader = read_records(stored_sessions(path, 0, {session}), buffer)
    except sqlite3.Error as error:
        raise AgentscopeError(
            f"Cannot read opencode's sessions in {path}: {error}. Give what `opencode export` prints instead."
        ) from error
    if reader is None:
        raise AgentscopeError(
            f"{path} has no messages of a session {session}. Choose one with `agentscope open`."
        )
    steps = buffer.drain()
    for step in steps:
        step.origin = os.path.realpath(path / session)
    return Transcript(reader.name, steps, buffer.skipped())
