"""A Parquet dataset of many runs: `VIEW/run_date=DAY/RUN_ID.parquet`, one file for each view of each run."""

import hashlib
import re
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from agentscope.errors import AgentscopeError
from agentscope.export.output import STREAMING_MEMORY, publish, staging_folder
from agentscope.recordings import open_recording
from agentscope.store.digest import compute_seal
from agentscope.store.opening import empty_database, lock_down, path_literal
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, create_tables, create_views, literal, read_sql

# `runs` comes last when a run is written: its file marks the run as whole.
VIEWS = tuple(reversed(re.findall(r"CREATE VIEW (\w+)", read_sql("agentscope.store", "views"))))

_PARQUET = "FORMAT parquet, COMPRESSION zstd"

Appended = Literal["added", "unchanged", "replaced"]


def is_dataset(folder: Path) -> bool:
    return any(folder.glob("runs/run_date=*"))


def append_run(path: Path, folder: Path, *, force: bool) -> Appended:
    """Add a recording, unless the dataset has just this one already."""
    with _staged(path, folder) as (recording, staging):
        name = _file_name(recording.run.run_id)
        seal = compute_seal(recording.db)
        stamp = f"{seal.evidence} {seal.conclusions}"
        earlier = next(folder.glob(f"runs/*/{name}"), None)
        if earlier and not force:
            if _stamp_of(earlier) == stamp:
                return "unchanged"
            raise AgentscopeError(
                f"{folder} holds another version of the run in {path}. Replace it with --force."
            )
        for view in VIEWS:
            _write_view(recording, view, staging / view, f", KV_METADATA {{agentscope: {literal(stamp)}}}")
        for view in reversed(VIEWS) if earlier else ():
            for old in folder.glob(f"{view}/*/{name}"):
                old.unlink()
        for view in VIEWS:
            partition = folder / view / f"run_date={recording.run.started_at:%Y-%m-%d}"
            for level in (partition.parent, partition):
                level.mkdir(mode=0o700, exist_ok=True)
            publish(staging / view, partition / name)
    return "replaced" if earlier else "added"


def views_named_in(query: str) -> list[str]:
    words = set(re.findall(r"\w+", query.lower()))
    return [view for view in VIEWS if view in words]


def stage_views(path: Path, folder: Path, views: Collection[str]) -> str:
    """Copy some of a recording's views into a temporary dataset, and return the run's id."""
    with _staged(path, folder) as (recording, staging):
        for view in views:
            _write_view(recording, view, staging / view)
        for view in views:
            (folder / view / "all").mkdir(parents=True, exist_ok=True)
            publish(staging / view, folder / view / "all" / f"{uuid.uuid4()}.parquet")
        return recording.run.run_id


def connect_dataset(folder: Path, views: Collection[str], memory_limit: str) -> Database:
    """A connection whose `views` span the dataset. The others are there too, empty, for SHOW TABLES."""
    db = empty_database(memory_limit)
    create_tables(db)
    create_views(db, "")
    # In a pattern, brackets around a wildcard make it an ordinary character.
    root = Path(re.sub(r"[*?\[]", r"[\g<0>]", str(folder.absolute())))
    for view in views:
        files = path_literal(root / view / "*" / "*.parquet")
        db.execute(f"CREATE OR REPLACE VIEW {view} AS FROM read_parquet({files})")
    lock_down(db, [folder, root])
    return db


@contextmanager
def _staged(path: Path, folder: Path) -> Iterator[tuple[Recording, Path]]:
    """A recording, and the one folder that it may write to."""
    with (
        staging_folder(folder) as staging,
        open_recording(path, memory_limit=STREAMING_MEMORY, output_folder=staging) as recording,
    ):
        yield recording, staging


def _write_view(recording: Recording, view: str, path: Path, options: str = "") -> None:
    recording.db.execute(f"COPY (FROM {view}) TO {path_literal(path)} ({_PARQUET}{options})")


def _file_name(run_id: str) -> str:
    """The id comes from the file, so it becomes a name only if it looks like one."""
    is_plain = re.fullmatch(r"[0-9a-z][0-9a-z-]{0,63}", run_id)
    return f"{run_id if is_plain else hashlib.sha256(run_id.encode()).hexdigest()}.parquet"


def _stamp_of(file: Path) -> str | None:
    with empty_database() as db:
        found = db.execute(
            f"SELECT decode(value) FROM parquet_kv_metadata({path_literal(file)}) WHERE key = 'agentscope'"
        ).fetchall()
    return str(found[0][0]) if found else None
