"""Finding the agent's logs among the files that it writes, and copying their steps."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentscope.clock import from_ns
from agentscope.journal.entries import Executed, Exited, Gap, StepSeen
from agentscope.knowledge.agents import (
    ARCHIVED_LOG,
    EVENT_FILE,
    FOREIGN_NAMES,
    OPENCODE_DATABASES,
    OPENCODE_PROGRAMS,
)
from agentscope.knowledge.routine import FOREIGN_FOLDERS
from agentscope.model.step import Step
from agentscope.record.backend import JsonWritten
from agentscope.record.privilege import as_caller
from agentscope.text import decode
from agentscope.transcripts.buffer import COPY_MARK, StepBuffer, name_for_file

if TYPE_CHECKING:
    from agentscope.record.followed_log import FollowedLog

_MAX_CANDIDATES = 20_000
_SECONDS_PER_POLL = 0.05
_TEMPORARY_NAME = rb"(?i)(?:\bte?mp|~$|\.(?:part|new|swp)$)"
_TEMPORARY_FOR_SECONDS = 1.0


class LogFollower:
    """Follows every file that a traced process writes JSON to, and reads those that prove to be logs.

    It takes the process tree to tell the agent's own log from a tool's copy or forgery, so that is left to
    `merge_steps`.
    """

    def __init__(self, given: list[Path]) -> None:
        """Raises `AgentscopeError` if a `given` file exists and can never be a transcript."""
        self._logs: dict[bytes, FollowedLog] = {}
        self._candidates: dict[bytes, FollowedLog] = {}
        self._retired: list[FollowedLog] = []
        self._count = 0
        self._held: set[int] = set()
        self._owners: dict[str, str] = {}
        for path in dict.fromkeys(os.fsencode(os.path.realpath(path)) for path in given):
            self._logs[path] = self._new_log(path, given=True)
            self._logs[path].read_old_steps()

    def is_log(self, path: bytes) -> bool:
        return path in self._logs

    def written(self, report: JsonWritten) -> None:
        path = os.path.dirname(report.path) if _is_event_file(report.path) else report.path
        log = self._logs.get(path) or self._candidate(path)
        if log:
            log.note_writer(report.process)

    def renamed(self, old: bytes, new: bytes, process: int) -> None:
        moved = self._candidates.pop(old, None)
        if moved is None and old in self._logs and not self._logs[old].given:
            moved = self._logs.pop(old)
        if moved is None and new not in self._logs and not new.endswith(ARCHIVED_LOG):
            return
        if moved and moved.has_steps and new not in self._logs and not _is_event_file(new):
            moved.path, self._logs[new] = new, moved
            return
        if moved:
            self._retired += [moved] if moved.has_steps else []
            moved.release()
        self.written(JsonWritten(0, process, new))

    def poll(self, *, even_idle: bool = False) -> list[StepSeen | Gap]:
        now, entries = time.monotonic(), []
        for log in self._logs.values():
            if even_idle or log.is_due(now):
                entries += self._entries(log, log.poll())
                log.schedule_poll(now)
        deadline = time.monotonic() + _SECONDS_PER_POLL
        for candidate in list(self._candidates.values()):
            if candidate.is_due(now) and not _is_about_to_be_renamed(candidate, now):
                entries += self._probe(candidate)
                candidate.schedule_poll(now)
                if time.monotonic() > deadline:
                    break
        return entries

    def finish(self) -> list[StepSeen | Gap]:
        entries = [entry for candidate in list(self._candidates.values()) for entry in self._probe(candidate)]
        for log in (*self._logs.values(), *self._retired):
            entries += self._entries(log, log.finish())
        return entries

    def _candidate(self, path: bytes) -> FollowedLog | None:
        if path.endswith(FOREIGN_NAMES) or any(folder in path for folder in FOREIGN_FOLDERS):
            return None
        if path not in self._candidates:
            if len(self._candidates) >= _MAX_CANDIDATES:
                self._candidates.pop(next(iter(self._candidates))).release()
            self._candidates[path] = self._new_log(path, given=False)
        # Open the file now, so that it can still be read after the agent has deleted it.
        self._candidates[path].hold()
        self._candidates[path].release_if_over_limit()
        return self._candidates[path]

    def _new_log(self, path: bytes, *, given: bool) -> FollowedLog:
        # Imported here, so that a run that writes no JSON does not load the transcript readers.
        from agentscope.record.followed_log import FollowedFolder, FollowedLog

        self._count += 1
        name = name_for_file(decode(path)) if given else f"log-{self._count}"
        return (FollowedFolder if os.path.isdir(path) else FollowedLog)(path, name, self._held, given=given)

    def _probe(self, candidate: FollowedLog) -> list[StepSeen | Gap]:
        """Promote a candidate to a log if it yields a step, or else move it to the back of the queue."""
        del self._candidates[candidate.path]
        found = candidate.poll() if candidate.has_near_start(_log_keys()) else []
        if candidate.has_steps or candidate.is_too_large:
            self._logs[candidate.path] = candidate
        else:
            candidate.release()
            if not candidate.is_gone:
                self._candidates[candidate.path] = candidate
        return self._entries(candidate, found)

    def _entries(self, log: FollowedLog, found: list[Step | Gap]) -> list[StepSeen | Gap]:
        """Wrap steps as entries.

        A copied log gets its own conversation ids, so as not to replace the original's steps.
        """
        for step in found:
            if isinstance(step, Step) and self._owners.setdefault(step.conversation_id, log.name) != log.name:
                step.conversation_id += f"{COPY_MARK}{log.name}"
        return [StepSeen(item) if isinstance(item, Step) else item for item in found]


class SessionDatabases:
    """Reads opencode's sessions at the end of a run. Its log is SQLite, so no JSON write reveals it."""

    def __init__(self) -> None:
        self._programs: defaultdict[Path, list[Executed]] = defaultdict(list)
        """The opencode processes that use each data folder, in order of start."""
        self._folders: set[str] = set()
        self._ends: dict[int, datetime] = {}

    def started(self, program: Executed) -> None:
        if os.path.basename(program.exe) not in OPENCODE_PROGRAMS:
            return
        home = program.environment.get("HOME", "/")
        data = Path(program.environment.get("XDG_DATA_HOME") or f"{home}/.local/share").absolute()
        self._programs[data].append(program)
        self._ends[program.process] = datetime.max
        # Any argument may be the project's folder.
        for word in (b"", *program.argv[1:]):
            self._folders.add(
                decode(os.path.normpath(os.path.join(program.cwd, word.removeprefix(b"--dir="))))
            )

    def ended(self, exit: Exited) -> None:
        if exit.process in self._ends:
            self._ends[exit.process] = from_ns(exit.ts)

    def read(self) -> list[StepSeen | Gap]:
        if not self._programs:
            return []
        # Imported here because most runs never need them, and before the caller's rights apply.
        import sqlite3

        from agentscope.journal.skipped import skip_gaps
        from agentscope.transcripts.formats.opencode import stored_sessions
        from agentscope.transcripts.reading import read_records

        entries: list[StepSeen | Gap] = []
        for data, programs in self._programs.items():
            with as_caller():
                paths = sorted(filter(Path.is_file, data.glob(OPENCODE_DATABASES)))
            for path in paths:
                try:
                    with as_caller():
                        sessions = list(stored_sessions(path, programs[0].ts // 10**6, self._folders))
                except sqlite3.Error as error:
                    entries.append(Gap(kind="transcript", detail=f"{path} could not be read: {error}."))
                    continue
                buffer = StepBuffer(name_for_file(str(path)))
                for session in sessions:
                    read_records([session], buffer)
                    steps = buffer.drain()
                    writer = self._writer_of(steps, programs)
                    for step in steps if writer else ():
                        step.source, step.origin, step.writer_id = "log", str(path), writer
                        entries.append(StepSeen(step))
                entries += skip_gaps(str(path), buffer.skipped())
        return entries

    def _writer_of(self, steps: list[Step], programs: list[Executed]) -> int | None:
        """Return the opencode process that was running for most of the steps; the latest on a tie."""
        start = from_ns(programs[0].ts)
        times = [step.started_at for step in steps if step.started_at and step.started_at >= start]
        lives = [(it.process, from_ns(it.ts), self._ends[it.process]) for it in reversed(programs)]
        seen = {process: sum(began <= time <= ended for time in times) for process, began, ended in lives}
        return max(seen, key=seen.__getitem__) if any(seen.values()) else None


def _is_event_file(path: bytes) -> bool:
    return re.search(EVENT_FILE, os.fsdecode(path)) is not None


def _is_about_to_be_renamed(candidate: FollowedLog, now: float) -> bool:
    is_recent = now - candidate.reported_at < _TEMPORARY_FOR_SECONDS
    return is_recent and re.search(_TEMPORARY_NAME, os.path.basename(candidate.path)) is not None


@cache
def _log_keys() -> re.Pattern[bytes]:
    """Return a pattern for the JSON keys that suggest a transcript, or the start of an archive."""
    from agentscope.transcripts.formats import READERS

    keys = "|".join(re.escape(pattern) for reader in READERS for pattern in reader.clues)
    return re.compile(f'"(?:{keys})"|\\APK'.encode())
