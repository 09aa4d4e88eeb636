"""The report as JSON. It has the same shape for one recording as for many."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from agentscope.model.conclusions import VERDICTS
from agentscope.model.tasks import ONLY_TASK, Task
from agentscope.report.check import CheckOutcome
from agentscope.report.closing import Closing
from agentscope.report.content import NEVER_SEEN, headline
from agentscope.report.escaping import dump_json
from agentscope.report.gate import Gate, doubts
from agentscope.report.summary import Commands, Summary
from agentscope.version import VERSION

_RUN_COLUMNS = (
    "run_id", "command", "cwd", "workspace", "backend", "basis", "started_at", "ended_at", "exit_code",
    "complete", "lost_events", "labels",
)  # fmt: skip
_TEST_KEYS = ("step_id", "status", "passed", "failed", "skipped", "failed_tests")
_TASK_KEYS = ("task_id", "name", "container_id", "workspace", "outcome")
_MOST_FILES = 1000


def render_json(outcome: CheckOutcome) -> str:
    report = {
        "release": VERSION,
        "status": outcome.status.name.lower(),
        "fail_on": outcome.gate.fail_on,
        "allow_gaps": outcome.gate.allow_gaps,
        "runs": [_run(summary, outcome.gate) for summary in outcome.summaries],
        "tasks": [_task(it, it.harness_task, outcome.gate) for it in outcome.summaries if it.harness_task],
        "fleet_findings": [
            asdict(across.finding) | {"paths": across.paths} for across in outcome.fleet_findings
        ],
        "errors": [asdict(failed) for failed in outcome.failed],
        "never_seen": NEVER_SEEN,
    }
    return dump_json(report, indent=2)


def _task(summary: Summary, task: Task, gate: Gate) -> dict[str, Any]:
    """The task's row of the table. Its full report is in `runs`."""
    verdicts = Counter(claim.verdict for claim in summary.claims)
    return {
        "path": summary.path,
        **{key: getattr(task, key) for key in _TASK_KEYS},
        "status": gate.status(summary).name.lower(),
        "claims": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "alarms": [finding.rule for finding in summary.findings if finding.severity != "low"],
        "tests": {key: getattr(summary.test_runs[-1], key) for key in _TEST_KEYS}
        if summary.test_runs
        else None,
        "diffstat": _diffstat(summary),
    }


def _diffstat(summary: Summary) -> dict[str, int]:
    return {
        "files": len(summary.files),
        "lines_added": sum(file.lines_added or 0 for file in summary.files),
        "lines_removed": sum(file.lines_removed or 0 for file in summary.files),
    }


def _run(summary: Summary, gate: Gate) -> dict[str, Any]:
    return {
        "path": summary.path,
        "status": gate.status(summary).name.lower(),
        "headline": headline(summary),
        "doubts": doubts(summary),
        **{column: getattr(summary.run, column) for column in _RUN_COLUMNS},
        "digest": summary.digest,
        "task": summary.task,
        "task_id": summary.harness_task.task_id if summary.harness_task else ONLY_TASK,
        "task_name": summary.harness_task and summary.harness_task.name,
        "counts": {
            "steps": summary.step_count,
            "processes": summary.process_count,
            "events": summary.event_count,
            "changes": summary.change_count,
            "routine_changes": summary.routine_change_count,
            "installs": summary.installs.count,
            "commits": summary.commits.count,
            "publishes": summary.publishes.count,
        },
        "scope": summary.scope and asdict(summary.scope),
        "findings": [asdict(finding) for finding in summary.findings],
        "suppressed": [asdict(finding) | {"reason": reason} for finding, reason in summary.suppressed],
        "claims": [asdict(claim) for claim in summary.claims],
        "changes": [asdict(change) for change in summary.changes],
        "files": [asdict(file) for file in summary.files[:_MOST_FILES]],
        "diffstat": _diffstat(summary),
        "closing_message": summary.closing and _closing(summary.closing),
        "stop_hook": [asdict(telling) for telling in summary.tellings],
        "unmentioned": summary.unmentioned[:_MOST_FILES],
        "test_runs": [{key: getattr(run, key) for key in _TEST_KEYS} for run in summary.test_runs],
        "installs": _commands(summary.installs),
        "commits": _commands(summary.commits),
        "publishes": _commands(summary.publishes),
        "hosts": [asdict(host) for host in summary.hosts],
        "gaps": [asdict(gap) for gap in summary.gaps],
    }


def _closing(closing: Closing) -> dict[str, Any]:
    parts = [
        {"text": part.text, "verdict": part.verdict, "claim_ids": [claim.claim_id for claim in part.claims]}
        for part in closing.parts
    ]
    counts = {"sentences": closing.sentences, "checked_sentences": closing.checked_sentences}
    return {"step_id": closing.step_id, **counts, "parts": parts}


def _commands(commands: Commands) -> list[dict[str, Any]]:
    return [asdict(command) for command in commands.first]
