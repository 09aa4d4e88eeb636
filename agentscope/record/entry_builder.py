"""Turning a backend's reports into entries, with the steps that logs and model traffic hold."""

import fnmatch
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from agentscope import clock
from agentscope.errors import describe_fault
from agentscope.journal.entries import Adopted, Entry, Event, Executed, Exited, Forked, Gap, StepSeen
from agentscope.knowledge.agents import ARCHIVED_LOG, KEPT_VARIABLES
from agentscope.model.step import Step
from agentscope.record.backend import Copied, EngineMessage, JsonWritten, Payload, Report
from agentscope.record.logs import LogFollower, SessionDatabases
from agentscope.record.notices import notice
from agentscope.record.survey import decode_name
from agentscope.record.wire.tap import Tap

_POLL_SECONDS = 0.2
_KEPT_VARIABLE = re.compile("|".join(map(fnmatch.translate, KEPT_VARIABLES)), re.IGNORECASE)


@lru_cache(4096)
def _is_kept(variable: str) -> bool:
    return bool(_KEPT_VARIABLE.match(variable))


class EntryBuilder:
    """The entries are not redacted."""

    def __init__(
        self, transcripts: list[Path], locate: Callable[[int, bytes], bytes] = lambda _, path: path
    ) -> None:
        """`locate` turns a process's name for a file into one by which the recorder can read it."""
        self._locate = locate
        self.running: dict[int, tuple[int, list[bytes]]] = {}
        """The pid and argv of each process that has not been seen to end, by serial."""
        self.last_exit_at = 0
        self._tap = Tap()
        self._traffic: list[Callable[[], list[Entry]]] = []
        """What the tap has yet to be told. It waits for a poll, since parsing costs less in batches."""
        self.logs = LogFollower(transcripts)
        self._databases = SessionDatabases()
        self._poll_at = 0.0
        self._logged: list[Entry] = []
        self._marks = 0
        self._reported_errors: set[type[Exception]] = set()

    def take(self, reports: Sequence[Report]) -> list[Entry]:
        entries = [*chain.from_iterable(map(self._take, reports))]
        if time.monotonic() > self._poll_at:
            entries += self._read_traffic()
            # A log can show a file's contents before its open is reported, so its steps wait one poll.
            entries += self._logged
            self._logged = self._guarded(self.logs.poll)
            self._poll_at = time.monotonic() + _POLL_SECONDS
        return entries

    def catch_up(self) -> list[Entry]:
        """Return all the steps so far. The agent must be at rest, and its events all reported."""
        logged, self._logged = self._logged, []
        return [*self._read_traffic(), *logged, *self._guarded(lambda: self.logs.poll(even_idle=True))]

    def finish(self) -> list[Entry]:
        """Return the steps and gaps that were still pending at the end of the run."""
        sent = [*self._read_traffic(), *self._guarded(self._tap.finish)]
        return [*self._logged, *sent, *self._guarded(self.logs.finish), *self._guarded(self._databases.read)]

    def _read_traffic(self) -> list[Entry]:
        traffic, self._traffic = self._traffic, []
        return [*chain.from_iterable(map(self._guarded, traffic))]

    def _take(self, report: Report) -> Iterator[Entry]:
        match report:
            case Payload():
                self._traffic.append(partial(self._tap.feed, report))
            case Copied():
                pass
            case JsonWritten():
                self.logs.written(replace(report, path=self._locate(report.process, report.path)))
            case Event(kind="mark"):
                yield self._mark(report)
            case Event():
                if report.kind == "rename" and report.target and report.second and not report.error:
                    old, new = (
                        self._locate(report.process, it.name) for it in (report.target, report.second)
                    )
                    self.logs.renamed(old, new, report.process)
                elif (
                    report.kind in ("create", "truncate")
                    and report.target
                    and report.target.name.endswith(ARCHIVED_LOG)
                ):
                    yield from self._take(JsonWritten(report.ts, report.process, report.target.name))
                yield report
            case Forked():
                self.running[report.process] = report.pid, self.running.get(report.parent, (0, []))[1]
                yield report
            case Executed() | Adopted():
                yield from self._started(report)
            case Exited():
                self.last_exit_at = max(self.last_exit_at, report.ts)
                self._databases.ended(report)
                yield report
                self._ended(report.process)
            case EngineMessage():
                pass
            case _:
                yield report

    def _started(self, entry: Executed | Adopted) -> Iterator[Entry]:
        self.running[entry.process] = entry.pid, entry.argv
        if isinstance(entry, Executed):
            kept = filter(_is_kept, entry.environment)
            entry.environment = {decode_name(name): decode_name(entry.environment[name]) for name in kept}
            self._databases.started(entry)
            self._ended(entry.previous)
            if entry.argv_truncated:
                detail = "A command line was too long to keep whole."
                yield Gap(kind="truncated", detail=detail, ts=entry.ts, ended=entry.ts, process=entry.process)
        elif not entry.launched:
            detail = f"Process {entry.pid} was already running; what it did before is unknown."
            yield Gap(kind="attached", detail=detail, ended=entry.ts, process=entry.process)
        yield entry

    def _ended(self, process: int) -> None:
        self.running.pop(process, None)
        self._traffic.append(partial(self._tap.process_ended, process))

    def _guarded(self, read: Callable[[], Iterable[Entry]]) -> list[Entry]:
        """Call a reader of logs or traffic, and turn an exception into a gap.

        The agent controls these readers' input, so a bug in one must not stop the recording of kernel events.
        """
        try:
            return list(read())
        except Exception as fault:  # noqa: BLE001
            if type(fault) in self._reported_errors:
                return []
            self._reported_errors.add(type(fault))
            detail = f"Some of the transcript is missing because of {describe_fault(fault)}."
            notice(detail)
            return [Gap(kind="transcript", detail=detail, ts=time.time_ns())]

    def _mark(self, event: Event) -> StepSeen:
        self._marks += 1
        at = clock.from_ns(event.ts)
        mark = Step(kind="mark", source="mark", key=str(self._marks), text=event.detail or "")
        mark.started_at, mark.ended_at, mark.writer_id = at, at, event.process
        return StepSeen(mark)
