"""The few steps that the viewer reads whole, and the steps that changed a file."""

from collections.abc import Iterable

from agentscope.model.run import Process, RecordedStep
from agentscope.query.run import FILE_CHANGES
from agentscope.query.viewer.scope import is_one_of
from agentscope.store.schema import Database, select_rows

_LAST_MESSAGE = (
    "SELECT max(step_id) FROM steps WHERE kind = 'assistant' AND regexp_matches(text, '\\S') "
    "AND history IS NOT true AND parent_step_id IS NULL"
)


def read_step(db: Database, step_id: int) -> RecordedStep:
    return select_rows(db, RecordedStep, f"steps WHERE step_id = {step_id} LIMIT 1")[0]


def closing_steps(db: Database) -> list[RecordedStep]:
    """The agent's last message, and all that follows it."""
    return select_rows(db, RecordedStep, f"steps WHERE step_id >= ({_LAST_MESSAGE}) ORDER BY step_id")


def doubtful_steps(db: Database, others: Iterable[int]) -> list[RecordedStep]:
    """The steps that report an error, and `others`."""
    condition = f"status IN ('error', 'refused') OR exit_code <> 0 OR {is_one_of('step_id', others)}"
    return select_rows(db, RecordedStep, f"steps WHERE {condition} ORDER BY step_id")


def step_programs(db: Database, step_id: int, most: int) -> list[Process]:
    source = f"processes WHERE step_id = {step_id} AND exec_at IS NOT NULL ORDER BY process_id LIMIT {most}"
    return select_rows(db, Process, source)


def steps_changing(db: Database, path: str) -> list[tuple[int | None, int]]:
    """Each step whose events changed the path, with the last such event."""
    return db.execute(
        f"SELECT step_id, max(event_id) FROM {FILE_CHANGES} WHERE path = ? GROUP BY step_id ORDER BY 2",
        [path],
    ).fetchall()
