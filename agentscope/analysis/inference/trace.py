"""Collects inferred processes, events and gaps, as rows like those that a recorder gives."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from agentscope.analysis.facts.tests.reported import InferredCommand
from agentscope.model.run import Attribution, Process, RecordedStep, Subject

_TICK = timedelta(microseconds=1)
ANYTHING: tuple[Subject, ...] = ("process", "file", "network")


class Trace:
    """Its clock follows the transcript's times, and never gives the same time twice."""

    def __init__(self, start: datetime, cwd: str) -> None:
        self.now = start
        self.step: RecordedStep | None = None
        self.is_complete = True
        """Whether every change and every process so far is known, so that any other is the user's."""
        self.processes: list[InferredCommand] = []
        self.rows: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        """By the name of the table, without its prefix."""
        self.rows["targets"].append({"target_id": 0, "approximate": False})
        self.version_links: list[tuple[int, int, int | None]] = []
        """The event and the step that made each version."""
        self._targets: dict[tuple[str, str], int] = {("", "file"): 0}
        self.agent = self.start(["agent"], cwd, None, "agent")

    def tick(self) -> datetime:
        self.now += _TICK
        return self.now

    def start(
        self, argv: Sequence[str], cwd: str, parent: Process | None, attribution: Attribution = "step"
    ) -> InferredCommand:
        now = self.tick()
        process = InferredCommand(
            process_id=len(self.processes) + 1, parent_id=parent.process_id if parent else None, pid=None,
            exe="", script=None, argv=list(argv), argv_truncated=False, cwd=cwd, environment={}, uid=None,
            gid=None, adopted=False, started_at=now, exec_at=now, ended_at=None, replaced_by=None,
            exit_code=None, signal=None, cpu_ms=None, peak_rss=None, bytes_read=0, bytes_written=0,
            start_event_id=None, exit_event_id=None, step_id=self.step.step_id if self.step else None,
            attribution=attribution, link_method=None, link_confidence=None,
        )  # fmt: skip
        self.processes.append(process)
        process.start_event_id = self.event(process, "exec")["event_id"]
        return process

    def end(self, process: Process, exit_code: int | None) -> None:
        process.exit_code, process.ended_at = exit_code, self.tick()

    def event(
        self, process: Process, kind: str, name: str = "", new_name: str = "", **more: object
    ) -> dict[str, Any]:
        """Add an event, and return the fields by which another row refers to it."""
        events, target_type = self.rows["events"], str(more.pop("type", "file"))
        place = {"event_id": len(events) + 1, "ts": self.tick(), "process_id": process.process_id}
        targets = {"target_id": self._target(name, target_type), "second_id": self._target(new_name, "file")}
        events.append(place | targets | {"kind": kind} | more)
        if process.step_id is None and self.step:
            self.rows["event_links"].append({"event_id": len(events), "step_id": self.step.step_id})
        return place

    def gap(
        self,
        detail: str,
        hides: Sequence[Subject] = ANYTHING,
        process: Process | None = None,
        *,
        lasts: bool = False,
    ) -> None:
        """Note work that the transcript does not show. A process's gap comes just before its own start."""
        self.is_complete = False
        at = process.started_at - _TICK if process else self.tick()
        row = {"kind": "no_kernel", "detail": detail, "hides": list(hides), "blocking": False}
        times = {"started_at": at, "ended_at": None if lasts else at}
        self.rows["gaps"].append(row | times | {"process_id": process and process.process_id})

    def _target(self, name: str, target_type: str) -> int:
        if (number := self._targets.get((name, target_type))) is None:
            number = self._targets[name, target_type] = len(self._targets)
            row = {"target_id": number, "name": name, "type": target_type, "approximate": False}
            self.rows["targets"].append(row)
        return number
