"""Collecting reports, with reads and writes summed."""

from dataclasses import dataclass

from agentscope.journal.entries import Event, Gap, Target
from agentscope.model.run import Subject
from agentscope.record.backend import Report
from agentscope.record.strace.tasks import Process

SUMMING_NS = 20_000_000


@dataclass(slots=True)
class _Sum:
    first: int
    last: int
    size: int


class Output:
    def __init__(self) -> None:
        self._reports: list[Report] = []
        self._sums: dict[tuple[int, str, Target], _Sum] = {}

    def add(self, report: Report) -> None:
        self._reports.append(report)

    def about(self, process: Process, report: Report) -> None:
        if process.reported and not process.launching:
            self.add(report)

    def transfer(self, process: Process, ts: int, kind: str, target: Target, size: int) -> None:
        if not process.reported or process.launching:
            return
        key = (process.serial, kind, target)
        total = self._sums.get(key)
        if total and abs(ts - total.first) <= SUMMING_NS:
            total.first, total.last = min(total.first, ts), max(total.last, ts)
            total.size += size
            return
        if total:
            self._release(key)
        self._sums[key] = _Sum(ts, ts, size)

    def gap(
        self, process: Process, ts: int, kind: str, detail: str, hides: tuple[Subject, ...] | None = None
    ) -> None:
        """Report a blind spot that lasts as long as the process's program, once."""
        if detail not in process.admitted:
            process.admitted.add(detail)
            self.about(process, Gap(kind=kind, detail=detail, ts=ts, process=process.serial, hides=hides))

    def unreadable(self, process: Process, ts: int) -> None:
        detail = "strace could not read the process's paths and peers, as when a process seals its memory."
        self.gap(process, ts, "unreadable", detail)

    def take(self, now: int | None) -> list[Report]:
        """Everything but the sums that can still grow at `now`. With None, those as well."""
        for key in [key for key, total in self._sums.items() if not now or now - total.first > SUMMING_NS]:
            self._release(key)
        reports, self._reports = self._reports, []
        return reports

    def _release(self, key: tuple[int, str, Target]) -> None:
        total = self._sums.pop(key)
        process, kind, target = key
        self.add(
            Event(total.first, process, kind, target, size=total.size, duration_ns=total.last - total.first)
        )
