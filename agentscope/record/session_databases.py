"""Reading opencode's sessions at the end of a run. Its log is a database, which no JSON write gives away."""

import os
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from agentscope.clock import from_ns
from agentscope.journal.entries import Executed, Exited, Gap, StepSeen
from agentscope.knowledge.logs import OPENCODE_DATABASES, OPENCODE_PROGRAMS
from agentscope.model.step import Step
from agentscope.record.privilege import as_caller
from agentscope.text import decode
from agentscope.transcripts.buffer import StepBuffer, name_for_file


class SessionDatabases:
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

        from agentscope.record.followed_log import skip_gaps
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
                ledger = StepBuffer(name_for_file(str(path)))
                for session in sessions:
                    read_records([session], ledger)
                    steps = ledger.drain()
                    writer = self._writer_of(steps, programs)
                    for step in steps if writer else ():
                        step.source, step.origin, step.writer_id = "log", str(path), writer
                        entries.append(StepSeen(step))
                entries += skip_gaps(str(path), ledger.skipped())
        return entries

    def _writer_of(self, steps: list[Step], programs: list[Executed]) -> int | None:
        """The innermost process that ran for all of the session's part in the run, or else for some of it."""
        start = from_ns(programs[0].ts)
        times = [step.started_at for step in steps if step.started_at and step.started_at >= start]
        lives = [(it.process, from_ns(it.ts), self._ends[it.process]) for it in reversed(programs)]
        seen = {process: sum(began <= time <= ended for time in times) for process, began, ended in lives}
        return max(seen, key=seen.__getitem__) if any(seen.values()) else None
