"""Loading a run that has transcripts alone."""

from collections.abc import Sequence
from datetime import datetime

from agentscope.journal import entries
from agentscope.model.step import Step
from agentscope.store.formats import FORMAT_VERSION
from agentscope.store.loading.load import gap_row, store_steps
from agentscope.store.schema import Database, insert_rows
from agentscope.version import VERSION

_NO_KERNEL = entries.Gap(kind="no_kernel", detail="Nothing was recorded: this file holds transcripts alone.")


def load_transcripts(
    db: Database,
    steps: Sequence[Step],
    gaps: Sequence[entries.Gap],
    *,
    run_id: str,
    workspace: str | None,
    home: str | None,
    undated_at: datetime,
) -> None:
    """Fill the empty evidence tables. `undated_at` is the run's time if no step has one."""
    times = [at for step in steps for at in (step.started_at, step.ended_at) if at] or [undated_at]
    run = {
        "format_version": FORMAT_VERSION, "release": VERSION, "run_id": run_id, "backend": "none", "argv": [],
        "cwd": workspace, "workspace": workspace, "home": home, "started_at": min(times),
        "ended_at": max(times), "lost_events": 0, "complete": True, "labels": {}, "baseline": "{}",
        "recorder_pids": [], "recorder_paths": [],
    }  # fmt: skip
    insert_rows(db, "evidence_run", [run])
    insert_rows(db, "evidence_gaps", map(gap_row, [_NO_KERNEL, *gaps]))
    store_steps(db, steps)
