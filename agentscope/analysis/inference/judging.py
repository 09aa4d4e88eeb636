"""Presents what was inferred as a recording for the judge, and makes its conclusions fit for the real one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from agentscope.analysis.changes import find_changes
from agentscope.analysis.inference.infer import Inferred, infer
from agentscope.analysis.inference.network import SOME_BYTES
from agentscope.model.conclusions import Changes, Finding, Judgement, LinkedRun, Scope, VersionLink
from agentscope.model.run import Gap, ProcessTree, RecordedStep
from agentscope.query.contents.reading import Contents
from agentscope.query.run import RunQuery
from agentscope.store.conclusions import store_changes
from agentscope.store.inferred import insert_inferred, scratch_connection
from agentscope.store.recording import Recording
from agentscope.store.schema import Database
from agentscope.text import human_bytes

_PROCESS_COLUMNS = ("process_id", "parent_id", "exe", "argv", "cwd", "started_at", "start_event_id")


class InferredRecording(Recording):
    """Its tables hold inferred processes, events and versions. No user's query ever sees them."""

    def __init__(self, db: Database, real: Recording, inferred: Inferred) -> None:
        super().__init__(db, real.path)
        self.run, self._trace = inferred.run, inferred.trace
        self.linked = LinkedRun(inferred.steps, ProcessTree(inferred.trace.processes))
        self._real_gaps = real.gaps()

    def gaps(self) -> list[Gap]:
        return [Gap(**row) for row in self._trace.rows["gaps"]]

    def find_changes(self) -> Changes:
        """Store the changes here, and return them with the versions that they refer to."""
        if not self._trace.version_links:
            return Changes([], [], [])
        contents = Contents(RunQuery(self.db))
        changes = find_changes(contents, [VersionLink(*it) for it in self._trace.version_links])
        store_changes(self.db, changes._replace(links=[]))
        texts = {row["hash"]: row["text"] for row in self._trace.rows["contents"]}
        return changes._replace(inferred=contents.all_versions, inferred_texts=texts)

    def without_references(self, judgement: Judgement) -> Judgement:
        """The judgement without the ids of inferred events and processes, or times of the trace's clock."""
        steps = {step.step_id: step for step in self.linked.steps}
        judgement.claims = [replace(it, event_ids=[], reason=_reworded(it.reason)) for it in judgement.claims]
        judgement.findings = list(map(_finding, judgement.findings))
        judgement.suppressed = [(_finding(it), reason) for it, reason in judgement.suppressed]
        judgement.test_runs = [
            replace(it, process_id=None, started_at=step.started_at or it.started_at, ended_at=step.ended_at)
            for it in judgement.test_runs
            if (step := steps.get(it.step_id or 0))
        ]
        if judgement.scope and judgement.scope.answer != "no":
            judgement.scope = Scope("cannot tell", [gap.detail for gap in self._real_gaps if gap.blocking])
        return judgement


@contextmanager
def inferred_recording(real: Recording, steps: list[RecordedStep]) -> Iterator[InferredRecording]:
    inferred = infer(real.run, steps, real.gaps())
    trace, run = inferred.trace, inferred.run
    rows = {name: content for name, content in trace.rows.items() if name != "gaps"} | {
        "run": [{"backend": run.backend, "workspace": run.workspace, "has_contents": True}],
        "processes": [{name: getattr(it, name) for name in _PROCESS_COLUMNS} for it in trace.processes],
        "process_links": [
            {"process_id": it.process_id, "step_id": it.step_id, "attribution": it.attribution}
            for it in trace.processes
        ],
    }
    with scratch_connection() as db:
        insert_inferred(db, rows)
        yield InferredRecording(db, real, inferred)


def _finding(finding: Finding) -> Finding:
    advice = finding.advice or ""
    if "agentscope restore" in advice or "restored from" in advice:
        advice = "Nothing can be restored from a transcript. See what it shows: agentscope diff {recording}"
    return replace(
        finding,
        message=_reworded(finding.message),
        done=_reworded(finding.done),
        event_ids=[],
        process_id=None,
        story=[
            replace(hop, text=_reworded(hop.text), process_id=None, event_id=None) for hop in finding.story
        ],
        advice=advice or None,
        bytes=None,
    )


def _reworded(text: str) -> str:
    """A transcript shows steps, and neither processes nor amounts of data."""
    return re.sub(r"\b([Nn]o) process\b", r"\1 step", text.replace(f" {human_bytes(SOME_BYTES)}", " data"))
