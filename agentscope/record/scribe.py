"""From a backend's reports to journal entries. Nothing reaches the disk except through here."""

import fnmatch
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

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
    PackedEvents,
    StepSeen,
    Target,
)
from agentscope.knowledge.environment import KEPT_VARIABLES
from agentscope.record.backend import JsonWritten, Payload, Report
from agentscope.record.logs import LogFollower
from agentscope.record.notices import notice
from agentscope.record.wire.tap import Tap
from agentscope.redact import Redactor, mask_url_passwords, redact_name
from agentscope.text import decode
from agentscope.transcripts.step import Step

_LOG_POLL_SECONDS = 0.2
_KEPT_VARIABLE = re.compile("|".join(map(fnmatch.translate, KEPT_VARIABLES)), re.IGNORECASE)


@lru_cache(4096)
def _is_kept(variable: str) -> bool:
    return bool(_KEPT_VARIABLE.match(variable))


def _redacted(target: Target | None) -> Target | None:
    return target and replace(target, name=redact_name(mask_url_passwords(target.name)))


class Scribe:
    def __init__(self, environment: Mapping[str, str], transcripts: list[Path]) -> None:
        self._redactor = Redactor(environment)
        self._variable = lru_cache(256)(self._redact_variable)  # nearly every program inherits the same
        self.running: dict[int, tuple[int, list[bytes]]] = {}
        """The pid and argv of each process that has not been seen to end, by serial."""
        self._tap = Tap()
        self._logs = LogFollower(transcripts)
        self._poll_logs_at = 0.0
        self._marks = 0
        self._faults: set[type[Exception]] = set()

    def take(self, reports: Iterable[Report]) -> list[Entry]:
        entries = [*chain.from_iterable(map(self._take, reports))]
        if time.monotonic() > self._poll_logs_at:
            entries += self._guarded(self._logs.poll)
            self._poll_logs_at = time.monotonic() + _LOG_POLL_SECONDS
        return self._with_steps_redacted(entries)

    def finish(self) -> list[Entry]:
        return self._with_steps_redacted(
            [*self._guarded(self._tap.finish), *self._guarded(self._logs.finish)]
        )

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
                report.target, report.second = _redacted(report.target), _redacted(report.second)
                yield report
            case PackedEvents():
                yield PackedEvents(report.clock_offset, mask_url_passwords(report.data))
            case Forked():
                self.running[report.process] = report.pid, self.running.get(report.parent, (0, []))[1]
                yield report
            case Executed() | Adopted():
                yield from self._started(report)
            case Exited():
                yield report
                yield from self._ended(report.process)
            case _:
                yield report

    def _started(self, entry: Executed | Adopted) -> Iterator[Entry]:
        entry.argv = self._redactor.argv(entry.argv)
        self.running[entry.process] = entry.pid, entry.argv
        if isinstance(entry, Executed):
            entry.script = entry.script and redact_name(entry.script)
            kept = filter(_is_kept, entry.environment)
            entry.environment = dict(self._variable(name, entry.environment[name]) for name in kept)
            yield from self._ended(entry.previous)
            if entry.argv_truncated:
                detail = "A command line was too long to keep whole."
                yield Gap(kind="truncated", detail=detail, ts=entry.ts, ended=entry.ts, process=entry.process)
        elif not entry.launched:
            detail = f"Process {entry.pid} was already running; what it did before is unknown."
            yield Gap(kind="attached", detail=detail, ended=entry.ts, process=entry.process)
        yield entry

    def _redact_variable(self, name: str, value: str) -> tuple[str, str]:
        return decode(os.fsencode(name)), self._redactor.text(decode(os.fsencode(value)))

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

    def _with_steps_redacted(self, entries: list[Entry]) -> list[Entry]:
        return [StepSeen(self._redactor.step(it.step)) if isinstance(it, StepSeen) else it for it in entries]
