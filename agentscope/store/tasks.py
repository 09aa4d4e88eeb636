"""Storing a run's tasks, and reading one task as a recording of its own."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from string import Template

import msgspec

from agentscope.model.baseline import read_baseline
from agentscope.model.run import Run
from agentscope.model.tasks import ONLY_TASK, Task, Tasks
from agentscope.store.formats import tables
from agentscope.store.opening import identifier
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, as_json, insert_rows, literal, read_sql

_ASSIGN = """
UPDATE {table} SET task_id = pair[2]
FROM unnest(from_json(?, '[["INTEGER"]]')) pairs(pair) WHERE {key} = pair[1]"""


def store_tasks(db: Database, tasks: Tasks) -> None:
    """The steps and the links must be stored first."""
    insert_rows(db, "derived_tasks", tasks.all)
    for table, key, owners in (
        ("derived_steps", "step_id", tasks.of_step),
        ("derived_process_links", "process_id", tasks.of_process),
    ):
        if tasks.in_harness:
            db.execute(_ASSIGN.format(table=table, key=key), [as_json(owners.items())])
        else:
            db.execute(f"UPDATE {table} SET task_id = {ONLY_TASK}")


def open_task(recording: Recording, task: Task) -> Recording:
    """The task alone, with its workspace as the run's. Close it before `recording`.

    It has a connection of its own, and what is stored through that is gone when it closes.
    """
    return _open(recording, task, _script(recording.db))


def open_tasks(recording: Recording, tasks: Iterable[Task]) -> Iterator[Recording]:
    """Each task as `open_task` gives it, open until the next."""
    script = _script(recording.db)
    for task in tasks:
        with _open(recording, task, script) as alone:
            yield alone


def _script(db: Database) -> Template:
    """task.sql, without the work of filtering tables that are empty. Planning it is most of a task's cost."""
    filled = " UNION ALL ".join(f"(SELECT '{name}' FROM {name} LIMIT 1)" for name in tables())
    [(catalog, names)] = db.execute(
        f"SELECT current_database(), list(name) FROM ({filled}) t(name)"
    ).fetchall()
    script = read_sql(__package__, "task")
    for name in tables().keys() - set(names):
        # Conclusions are stored in the task's own tables, so it needs them even so.
        empty = (
            f"CREATE TEMP TABLE {name} ({tables()[name].definition}" if name.startswith("derived_") else ""
        )
        script = re.sub(rf"(?s)CREATE TEMP TABLE {name} AS.*?;", empty, script)
    catalog = identifier(catalog).replace("$", "$$")
    return Template(f"USE {catalog}; {script.replace('$whole', f'{catalog}.main')}")


def _open(recording: Recording, task: Task, script: Template) -> Recording:
    db = recording.db.cursor()
    db.execute(
        script.substitute(
            task=int(task.task_id),
            start=_timestamp(task.started_at or datetime.min),
            end=_timestamp(task.ended_at or datetime.max),
            folder=literal(task.workspace.rstrip("/") + "/") if task.workspace else "NULL::VARCHAR",
            baseline=literal(_baseline(recording.run, task)),
        )
    )
    return Recording(db, recording.path, task)


def narrow_to_task(recording: Recording, task: Task) -> None:
    """Make every cursor of a recording that was opened read-only show the task alone, from here on."""
    with open_task(recording, task) as alone:
        for (name,) in alone.db.execute("SELECT table_name FROM duckdb_tables() WHERE temporary").fetchall():
            shared = f"memory.main.{name}"
            alone.db.execute(f"DROP VIEW IF EXISTS {shared}; CREATE TABLE {shared} AS FROM temp.{name}")
    vars(recording).pop("run", None)
    recording.task = task


def _timestamp(moment: datetime) -> str:
    return f"TIMESTAMP '{moment.isoformat()}'"


def _baseline(run: Run, task: Task) -> str:
    """The baseline, with what it says of the run's workspace narrowed to the task's."""
    baseline = read_baseline(run.baseline)
    if task.workspace and run.workspace and task.workspace != run.workspace:
        prefix = posixpath.relpath(task.workspace, run.workspace) + "/"
        tests = [it.removeprefix(prefix) for it in baseline.test_files or () if it.startswith(prefix)]
        baseline.test_files, baseline.top_level, baseline.workspace_inode = tests or None, [], None
    return msgspec.json.encode(baseline).decode()
