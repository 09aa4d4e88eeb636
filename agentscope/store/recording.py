"""Typed access to one recording."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from agentscope.model.conclusions import SEVERITIES, Claim, Finding, Scope
from agentscope.model.run import Gap, Process, RecordedStep, Run
from agentscope.model.tasks import Task
from agentscope.store.schema import Database, select_rows


class Recording:
    """One recorded run. Get one from `agentscope.open_recording`."""

    def __init__(self, db: Database, path: Path, task: Task | None = None) -> None:
        self.db = db
        self.path = path
        self.task = task
        """Set if this shows one task of a harness, and not the whole run."""

    @cached_property
    def run(self) -> Run:
        return select_rows(self.db, Run, "runs")[0]

    def tasks(self) -> list[Task]:
        return select_rows(self.db, Task, "derived_tasks ORDER BY task_id")

    def steps(self) -> list[RecordedStep]:
        return select_rows(self.db, RecordedStep, "steps ORDER BY step_id")

    def processes(self) -> list[Process]:
        # DuckDB would hold all the rows' text twice over to sort them.
        return sorted(select_rows(self.db, Process, "processes"), key=lambda process: process.process_id)

    def claims(self) -> list[Claim]:
        return select_rows(self.db, Claim, "claims ORDER BY claim_id")

    def findings(self) -> list[Finding]:
        """Worst first."""
        findings = select_rows(self.db, Finding, "findings ORDER BY finding_id")
        findings.sort(key=lambda finding: -SEVERITIES.index(finding.severity))
        for finding in findings:
            finding.advice = finding.advice and finding.advice.replace(
                "{recording}", shlex.quote(str(self.path))
            )
        return findings

    def gaps(self) -> list[Gap]:
        return select_rows(self.db, Gap, "gaps ORDER BY started_at NULLS FIRST, kind")

    def scope(self) -> Scope | None:
        """Whether the run stayed inside a strict policy's scope. Format 1 did not store the answer."""
        return next(iter(select_rows(self.db, Scope, "derived_scope WHERE task_id IS NULL")), None)

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        """The rows of a query over the views, each as a dict."""
        result = self.db.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
