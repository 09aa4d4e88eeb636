"""What the picker offers: recordings, agents' logs and the samples, or the tasks of one run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import SEVERITIES
from agentscope.model.tasks import Task
from agentscope.recordings import is_live, open_recording, unfinished_recordings
from agentscope.samples import is_in_checkout, samples
from agentscope.store.opening import connect

_MOST_OFFERED = 200
_MOST_TRIED = 3
_MOST_FOLDERS = 200
_SKIPPED_FOLDERS = ("node_modules", "venv", "sample_traces")


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    path: Path
    name: str
    task: Task | None = None
    whole: bool = False
    """It stands for a run of several tasks, all together."""
    built: Path | None = None
    """The file that was built from `path`, which is quicker to read than a journal or a log."""


Section = tuple[str, list[Choice]]
"""A heading, and the choices under it."""


def choices_in(folder: Path) -> Iterator[Section]:
    """The sections, the quickest to find first."""
    from agentscope.sessions import find_logs, recent_sessions

    def named(path: Path) -> Choice:
        return Choice(path, str(path).removeprefix(f"{folder}/"))

    going = unfinished(folder)
    # Whoever names a folder wants its own recordings first.
    elsewhere = [path for path in going if folder != Path() and not path.is_relative_to(folder)]
    recordings = [named(path) for path in (*going, *recordings_in(folder)) if path not in elsewhere]
    yield "Nearby" if folder == Path() else str(folder), recordings
    if elsewhere:
        yield "In other folders", list(map(named, elsewhere))
    if sessions := recent_sessions(folder):
        found = [Choice(it.path, f"{it.agent} {it.modified:%b %d %H:%M}") for it in sessions]
        yield "Agents' own sessions in this folder", found
    # A project's own folder may be huge, so logs are searched for only in one that was named.
    if folder != Path() and (logs := find_logs(folder)):
        yield "Agents' logs", list(map(named, logs))
    if bundled := [Choice(path, path.stem) for path in samples()]:
        yield "Samples", bundled


def task_choices(path: Path, built: Path) -> Iterator[Section]:
    """The tasks of a run, those with the worst findings first, and then by name."""
    with open_recording(built) as recording:
        tasks = recording.tasks()
        worst = "SELECT task_id, max(list_position(?, severity)) FROM findings GROUP BY task_id"
        ranks = dict(recording.db.execute(worst, [list(SEVERITIES)]).fetchall())
    tasks.sort(key=lambda task: (-ranks.get(task.task_id, 0), _by_number(task.name)))
    yield "Tasks", [Choice(path, task.name, task, built=built) for task in tasks]
    yield "With the harness", [Choice(path, "The whole run", whole=True, built=built)]


def recordings_in(folder: Path) -> list[Path]:
    """DuckDB files in `folder` and the folders directly in it, newest first."""
    below = [
        Path(entry)
        for entry in _entries(folder)
        if not entry.name.startswith(".")
        and entry.name not in _SKIPPED_FOLDERS
        and entry.is_dir(follow_symlinks=False)
    ]
    found = [path for each in [folder, *below[:_MOST_FOLDERS]] for path in _databases(each)]
    return sorted(found, key=_modified, reverse=True)[:_MOST_OFFERED]


def unfinished(folder: Path) -> list[Path]:
    """Runs that have a journal and no file yet: those being recorded, and those cut short under `folder`."""
    real_folder, found = folder.resolve(), []
    for path in unfinished_recordings():
        near = path.is_relative_to(real_folder)
        if not os.path.exists(path) and (near or is_live(path)):
            found.append(folder / path.relative_to(real_folder) if near else path)
    return sorted(found)


def newer_beside(path: Path) -> Path | None:
    """The newest recording in the same folder, if it is newer than this one."""
    if not path.is_file() or is_in_checkout(path):
        return None
    newer = sorted(
        (other for other in _databases(path.parent) if _modified(other) > _modified(path)), key=_modified
    )
    return next((other for other in reversed(newer[-_MOST_TRIED:]) if _is_recording(other)), None)


def _by_number(name: str) -> str:
    """A key that sorts `task-9` before `task-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _is_recording(path: Path) -> bool:
    try:
        connect(path).close()
    except AgentscopeError:
        return False
    return True


def _databases(folder: Path) -> Iterator[Path]:
    return (Path(entry) for entry in _entries(folder) if entry.name.endswith(".duckdb"))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
