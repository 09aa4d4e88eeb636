"""Writing a database file, which appears whole or not at all, and copying evidence into one."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from agentscope.errors import AgentscopeError
from agentscope.store import formats, opening
from agentscope.store.formats import create_tables
from agentscope.store.opening import empty_database, first_line, path_literal
from agentscope.store.schema import Database, read_sql

# Each table takes whole blocks, so the smallest suit a short run. Below 64 KB, DuckDB stops packing integers.
_SMALL_BLOCKS, _LARGE_BLOCKS = 16 << 10, 64 << 10
_MOST_EVENTS_IN_SMALL_BLOCKS = 50_000
_CONTENT_TABLES = ("evidence_contents", "evidence_revision_lines")
_MEMORY_LIMIT = "900MB"

# The errors that DuckDB raises for a full disk.
WRITE_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)


@contextmanager
def new_database(path: Path, events: int = 0, *, keep_access: bool = False) -> Iterator[Database]:
    """A connection with empty tables. If the block succeeds, its file then takes the place of `path`.

    `events` is roughly how many it will hold. With `keep_access` the new file gets the owner and mode of
    the one that it replaces; otherwise it is private.
    """
    block_size = _SMALL_BLOCKS if events <= _MOST_EVENTS_IN_SMALL_BLOCKS else _LARGE_BLOCKS
    with (
        tempfile.TemporaryDirectory(prefix=".agentscope-", dir=path.parent) as beside,
        # DuckDB takes what follows a `?` for a URL's query, and cannot write under such a folder.
        tempfile.TemporaryDirectory(
            prefix="agentscope-", dir=None if "?" in os.path.realpath(beside) else beside
        ) as folder,
    ):
        draft = Path(folder, "draft.duckdb")
        try:
            with draft_database(draft, block_size) as db:
                yield db
                db.execute("CHECKPOINT draft")
        except WRITE_ERRORS as error:
            raise AgentscopeError(
                f"Cannot write {path}: {first_line(error)}. Check the disk's free space."
            ) from error
        finished = Path(shutil.move(draft, Path(beside, "finished.duckdb")))
        finished.chmod(0o600)
        with finished.open("rb") as file:
            os.fsync(file.fileno())
        if keep_access:
            _copy_access(path, finished)
        finished.replace(path)


def draft_database(path: Path, block_size: int = _LARGE_BLOCKS) -> Database:
    """A connection to a new file with empty tables. The file is whole only after `CHECKPOINT draft`."""
    with ExitStack() as on_failure:
        db = on_failure.enter_context(empty_database(_MEMORY_LIMIT))
        db.execute(f"SET temp_directory = {path_literal(path.with_name('spill'))}")
        # The old storage version lets DuckDB 1.1, the first with small blocks, open the file.
        db.execute(
            f"ATTACH {path_literal(path)} AS draft (STORAGE_VERSION 'v1.0.0', "
            f"BLOCK_SIZE {block_size}, RECOVERY_MODE no_wal_writes); USE draft"
        )
        create_tables(db)
        on_failure.pop_all()
    return db


def _copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    try:
        os.chown(new, status.st_uid, status.st_gid)
    except PermissionError:
        raise AgentscopeError(
            f"Replacing {old} would change its owner or group. Run this as its owner, or on a copy."
        ) from None
    shutil.copystat(old, new)
    os.utime(new)


def copy_evidence(
    db: Database, path: Path, value: Callable[[str, str], str] | None = None, *, contents: bool = True
) -> str:
    """Copy the evidence of a file of any format, and return the run's id. Check the file's seal first.

    `value` gives the SQL for a column's new value, from its name and type. Without `contents`, the bytes of
    files are left out.
    """
    run_id, version = opening.attach(db, path)
    for name, table in formats.tables().items():
        if name.startswith("evidence_") and (contents or name not in _CONTENT_TABLES):
            values = (
                value(column, kind) if value else f'"{column}"' for column, kind in table.columns.items()
            )
            rows = f"SELECT {', '.join(values)} FROM ({formats.as_current(name, version)})"
            # Binary files cannot be scrubbed.
            only = " WHERE data IS NULL" if value and name == "evidence_contents" else ""
            db.execute(f"INSERT INTO {name} {rows}{only}")
    db.execute(f"UPDATE evidence_run SET format_version = {formats.FORMAT_VERSION}; DETACH {formats.CATALOG}")
    if value or not contents:
        db.execute(read_sql(__package__, "rehash"))
    if not contents:
        db.execute("UPDATE evidence_run SET has_contents = NULL")
    return run_id


def blank_conclusions(db: Database) -> None:
    """Put empty tables in memory in place of the conclusions that `opening.connect` gave."""
    derived = [name for name in formats.tables() if name.startswith("derived_")]
    formats.drop_tables(db, derived)
    formats.empty_tables(db, derived)
