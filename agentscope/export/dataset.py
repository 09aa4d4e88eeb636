"""A Parquet dataset of many runs: `VIEW/run_date=DAY/RUN_ID.parquet`, one file for each view of each run."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from agentscope.errors import AgentscopeError
from agentscope.export.output import STREAMING_MEMORY, publish, staging_folder
from agentscope.recordings import database_file
from agentscope.store.digest import compute_seal
from agentscope.store.formats import create_tables
from agentscope.store.opening import connect, empty_database, lock_down, path_literal, plain_link
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, create_views, literal, public_views

# `runs` comes last when a run is written: its file marks the run as whole.
VIEWS = tuple(reversed(public_views()))

Appended = Literal["added", "unchanged", "replaced"]


def is_dataset(folder: Path) -> bool:
    return any(folder.glob("runs/run_date=*"))


def append_run(path: Path, folder: Path, *, force: bool) -> Appended:
    """Add a recording to the dataset, unless the same version of it is there already."""
    with (
        staging_folder(folder) as staging,
        database_file(path) as file,
        Recording(connect(file, memory_limit=STREAMING_MEMORY, output_folder=staging), path) as recording,
    ):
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
        options = f"FORMAT parquet, COMPRESSION zstd, KV_METADATA {{agentscope: {literal(stamp)}}}"
        for view in VIEWS:
            recording.db.execute(f"COPY (FROM {view}) TO {path_literal(staging / view)} ({options})")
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


def connect_dataset(folder: Path, views: Collection[str], memory_limit: str) -> Database:
    """A connection whose `views` span the dataset. The others are there too, empty, for SHOW TABLES."""
    db = empty_database(memory_limit)
    create_tables(db)
    create_views(db, "")
    db.execute("CREATE SCHEMA columns")
    root = _literal_folder(folder)
    for view in views:
        files = path_literal(root / view / "*" / "*.parquet")
        # Runs that an earlier release exported lack the newer columns, and may lack a whole view.
        if any(folder.glob(f"{view}/*/*.parquet")):
            db.execute(
                f"CREATE TABLE columns.{view} AS FROM {view} LIMIT 0; CREATE OR REPLACE VIEW {view} AS "
                f"FROM columns.{view} UNION ALL BY NAME FROM read_parquet({files}, union_by_name = true)"
            )
    lock_down(db, [folder, root])
    return db


def _file_name(run_id: str) -> str:
    """The file name for a run. The id is untrusted, so any that is not a plain name is hashed."""
    is_plain = re.fullmatch(r"[0-9a-z][0-9a-z-]{0,63}", run_id)
    return f"{run_id if is_plain else hashlib.sha256(run_id.encode()).hexdigest()}.parquet"


def _literal_folder(folder: Path) -> Path:
    """`folder`, or a link to it if DuckDB would read its path as a wildcard or as `name=value`."""
    return folder.absolute() if re.fullmatch(r"[\w/. -]*", str(folder.absolute())) else plain_link(folder)


def _stamp_of(file: Path) -> str | None:
    name = path_literal(_literal_folder(file.parent) / file.name)
    with empty_database() as db:
        found = db.execute(
            f"SELECT decode(value) FROM parquet_kv_metadata({name}) WHERE key = 'agentscope'"
        ).fetchall()
    return str(found[0][0]) if found else None
