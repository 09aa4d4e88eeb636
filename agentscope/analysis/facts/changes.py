"""Who changed which paths."""

from collections.abc import Iterable
from datetime import datetime

from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.model.run import EventRef
from agentscope.patterns.globs import NOTHING, exactly
from agentscope.query.facts import queries
from agentscope.query.facts.rows import Change
from agentscope.query.run import CHANGING_KINDS


class Changes:
    """Looks up changes by path. A run can make millions, so they are never all loaded."""

    def __init__(self, model: RunModel) -> None:
        self._model = model
        self._scripts: dict[int, list[Change]] = {}

    @property
    def exist(self) -> bool:
        """Whether the run tried to change any file."""
        return self._model.query.has_events(*CHANGING_KINDS)

    def matching(self, wanted: str, unwanted: str = NOTHING, ignored: Iterable[int] = ()) -> list[Change]:
        """The changes, in order of time, to paths that match the regex `wanted` and not `unwanted`.

        Those made by the processes in `ignored` are left out.
        """
        return queries.changes(self._model.query, wanted, unwanted, ignored) if self.exist else []

    def script_writes(self, process_ids: Iterable[int]) -> dict[int, list[Change]]:
        """For each process, the writes that produced its own program and its ancestors', outermost first.

        Each is the last write to the script or executable before it was started.
        """
        start_times = {process_id: self._programs_started(process_id) for process_id in process_ids}
        paths = {path for started in start_times.values() for path in started}
        if not paths:
            return {}
        changes = self.matching(exactly(paths))
        writes = grouped((change for change in changes if change.verb == "wrote"), lambda change: change.path)
        return {
            process_id: [
                earlier[-1]
                for path, start in reversed(started.items())
                if (earlier := [write for write in writes.get(path, []) if write.ts <= start])
            ]
            for process_id, started in start_times.items()
        }

    def scripts_behind(self, process_id: int) -> list[Change]:
        """`script_writes` for one process."""
        if process_id not in self._scripts:
            self._scripts[process_id] = self.script_writes([process_id]).get(process_id, [])
        return self._scripts[process_id]

    def calls_behind(self, event: EventRef) -> str:
        """What the agent wrote to cause the event: its step's call, and the calls that wrote its scripts."""
        events = (event, *self.scripts_behind(event.process_id))
        return "\n".join(call_text(self._model.step_of(it)) for it in events)

    def _programs_started(self, process_id: int) -> dict[str, datetime]:
        model = self._model
        return {
            model.program_of(process.process_id).script or process.exe: process.exec_at or process.started_at
            for process in model.lineage(process_id)
        }
