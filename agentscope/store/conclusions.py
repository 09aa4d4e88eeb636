"""Writing conclusions into the derived tables, which must be writable and empty."""

from collections.abc import Iterable

import msgspec

from agentscope.model.conclusions import Changes, Judgement, Links, VersionLink
from agentscope.model.contents import Version
from agentscope.model.run import Gap, RecordedStep
from agentscope.model.tasks import ONLY_TASK
from agentscope.store.schema import Database, as_json, execute, insert_rows

# One JSON parameter for each list. DuckDB binds a long Python list far more slowly.
_PROCESS_LINKS = """
INSERT INTO derived_process_links (process_id, step_id, attribution, link_method, link_confidence)
SELECT unnest(process_ids) AS process_id, step_id, attribution, method, confidence
FROM (SELECT unnest(from_json(?, '[{"process_ids": ["INTEGER"], "step_id": "INTEGER",
                                    "attribution": "VARCHAR", "method": "VARCHAR", "confidence": "DOUBLE"}]'),
                    max_depth := 2))
ORDER BY process_id"""
_EVENT_LINKS = """
INSERT INTO derived_event_links
SELECT unnest(generate_series(link[1], link[2])) AS event_id, link[3]
FROM unnest(from_json(?, '[["BIGINT"]]')) links(link)
ORDER BY event_id"""
_INFERRED_SO_FAR = "SELECT count(*) FROM derived_inferred_versions"


def store_links(db: Database, steps: Iterable[RecordedStep], links: Links, gaps: Iterable[Gap]) -> None:
    insert_rows(db, "derived_steps", steps)
    insert_rows(db, "derived_step_links", links.steps)
    insert_rows(db, "derived_gaps", gaps)
    for statement, rows in ((_PROCESS_LINKS, links.processes), (_EVENT_LINKS, links.events)):
        if rows:
            execute(db, statement, [as_json(rows)])


def store_changes(db: Database, changes: Changes, task_id: int = ONLY_TASK) -> None:
    """Inferred versions are numbered after those of other tasks, and refer to no event or process."""
    [(before,)] = db.execute(_INFERRED_SO_FAR).fetchall() if changes.inferred else [(0,)]
    blanked = {"event_id": None, "process_id": None} if changes.inferred else {}
    fields = ("event_id", "ts", "process_id", "step_id", "kind", "state", "lines_added", "lines_removed")
    rows = (
        {name: getattr(change, name) for name in fields}
        | {"before_id": before + change.before.version_id, "after_id": before + change.after.version_id}
        | {"whole_run": whole_run, "task_id": task_id, **blanked}
        for whole_run, group in ((False, changes.by_step), (True, changes.net))
        for change in group
    )

    def renumbered(row: Version | VersionLink) -> object:
        return (
            msgspec.to_builtins(row) | blanked | {"version_id": before + row.version_id, "git_status": None}
        )

    texts = ({"hash": key, "text": text} for key, text in changes.inferred_texts.items())
    insert_rows(db, "derived_version_links", map(renumbered, changes.links) if blanked else changes.links)
    insert_rows(db, "derived_changes", rows)
    insert_rows(db, "derived_inferred_versions", map(renumbered, changes.inferred))
    insert_rows(db, "derived_inferred_contents", texts)


def store_judgement(db: Database, judgement: Judgement, task_id: int | None = None) -> None:
    """Store the conclusions about the whole run, or about one task of a harness."""
    suppressed = [msgspec.to_builtins(it) | {"suppressed": reason} for it, reason in judgement.suppressed]
    insert_rows(db, "derived_gaps", _of_task(judgement.gaps, task_id))
    insert_rows(db, "derived_test_runs", _of_task(judgement.test_runs, task_id or ONLY_TASK))
    insert_rows(db, "derived_claims", judgement.claims)
    insert_rows(db, "derived_findings", [*judgement.findings, *suppressed])
    insert_rows(db, "derived_scope", _of_task(filter(None, [judgement.scope]), task_id))


def _of_task(rows: Iterable[object], task_id: int | None) -> Iterable[object]:
    return (msgspec.to_builtins(row) | {"task_id": task_id} for row in rows)
