"""From a backend's reports to journal entries, which are still to be redacted."""

import fnmatch
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from agentscope import clock
from agentscope.errors import describe_fault
from agentscope.journal.entries import (
    Adopted,
    Entry,
    Event,
    Executed,
    Exited,
    Forked,
    Gap,
    RunStarted,
    StepSeen,
)
from agentscope.knowledge.environment import KEPT_VARIABLES
from agentscope.model.step import Step
from agentscope.record.backend import JsonWritten, Payload, Report
from agentscope.record.header import as_text
from agentscope.record.logs import LogFollower
from agentscope.record.notices import notice
from agentscope.record.redaction import JournalRedaction
from agentscope.record.session_databases import SessionDatabases
from agentscope.record.wire.tap import Tap

_LOG_POLL_SECONDS = 0.2
_KEPT_VARIABLE = re.compile("|".join(map(fnmatch.translate, KEPT_VARIABLES)), re.IGNORECASE)


@lru_cache(4096)
def _is_kept(variable: str) -> bool:
    return bool(_KEPT_VARIABLE.match(variable))


class EntryBuilder:
    def __init__(self, environment: Mapping[str, str], transcripts: list[Path]) -> None:
        self._environment = environment
        self.running: dict[int, tuple[int, list[bytes]]] = {}
        """The pid and argv of each process that has not been seen to end, by serial."""
        self._tap = Tap()
        self._logs = LogFollower(transcripts)
        self._databases = SessionDatabases()
        self._poll_logs_at = 0.0
        self._logged: list[Entry] = []
        self._marks = 0
        self._faults: set[type[Exception]] = set()

    def begin(self, started: RunStarted) -> JournalRedaction:
        """Call this before the agent runs. Entries must go to the journal through the result."""
        self._redaction = JournalRedaction(started, self._environment)
        return self._redaction

    def take(self, reports: Sequence[Report]) -> list[Entry]:
        self._redaction.learn(reports)
        entries = [*chain.from_iterable(map(self._take, reports))]
        if time.monotonic() > self._poll_logs_at:
            # A log can show a file's contents before its open is reported, so its steps wait one poll.
            entries += self._logged
            self._logged = self._guarded(self._logs.poll)
            self._poll_logs_at = time.monotonic() + _LOG_POLL_SECONDS
        return entries

    def finish(self) -> list[Entry]:
        logged = [*self._logged, *self._guarded(self._tap.finish), *self._guarded(self._logs.finish)]
        return [*logged, *self._guarded(self._databases.read)]

    def _take(self, report: Report) -> Iterator[Entry]:
        match report:
            case Payload():
                yield from self._guarded(lambda: self._tap.feed(report))
            case JsonWritten():
                self._logs.written(report)
            case Event(kind="mark"):
                yield self._mark(report)
            case Event():
                if report.kind == "rename" and report.target and report.second and not report.error:
                    self._logs.renamed(report.target.name, report.second.name, report.process)
                yield report
            case Forked():
                self.running[report.process] = report.pid, self.running.get(report.parent, (0, []))[1]
                yield report
            case Executed() | Adopted():
                yield from self._started(report)
            case Exited():
                self._databases.ended(report)
                yield report
                yield from self._ended(report.process)
            case _:
                yield report

    def _started(self, entry: Executed | Adopted) -> Iterator[Entry]:
        self.running[entry.process] = entry.pid, entry.argv
        if isinstance(entry, Executed):
            kept = filter(_is_kept, entry.environment)
            entry.environment = {as_text(name): as_text(entry.environment[name]) for name in kept}
            self._databases.started(entry)
            yield from self._ended(entry.previous)
            if entry.argv_truncated:
                detail = "A command line was too long to keep whole."
                yield Gap(kind="truncated", detail=detail, ts=entry.ts, ended=entry.ts, process=entry.process)
        elif not entry.launched:
            detail = f"Process {entry.pid} was already running; what it did before is unknown."
            yield Gap(kind="attached", detail=detail, ended=entry.ts, process=entry.process)
        yield entry

    def _ended(self, process: int) -> list[Entry]:
        self.running.pop(process, None)
        return self._guarded(lambda: self._tap.process_ended(process))

    def _guarded(self, read: Callable[[], Iterable[Entry]]) -> list[Entry]:
        """The agent chooses what these readers get, so a fault in one must not end the kernel's account."""
        try:
            return list(read())
        except Exception as fault:  # noqa: BLE001
            if type(fault) in self._faults:
                return []
            self._faults.add(type(fault))
            detail = f"Some of the transcript is missing because of {describe_fault(fault)}."
            notice(detail)
            return [Gap(kind="transcript", detail=detail, ts=time.time_ns())]

    def _mark(self, event: Event) -> StepSeen:
        self._marks += 1
        at = clock.from_ns(event.ts)
        mark = Step(kind="mark", source="mark", key=str(self._marks), text=event.detail or "")
        mark.started_at, mark.ended_at, mark.writer_id = at, at, event.process
        return StepSeen(mark)
