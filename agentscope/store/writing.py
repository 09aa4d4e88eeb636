"""Writing a database file, which appears whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from agentscope.errors import AgentscopeError
from agentscope.store.opening import empty_database, first_line, path_literal
from agentscope.store.schema import Database, create_tables

# Each table takes whole blocks, so the smallest suit a short run. Below 64 KB, DuckDB stops packing integers.
_SMALL_BLOCKS, _LARGE_BLOCKS = 16 << 10, 64 << 10
_MOST_EVENTS_IN_SMALL_BLOCKS = 50_000
_MEMORY_LIMIT = "900MB"

# What a full disk looks like, at one stage or another.
WRITE_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)


@contextmanager
def new_database(path: Path, events: int = 0) -> Iterator[Database]:
    """A connection with empty tables. If the block succeeds, its file then takes the place of `path`.

    `events` is roughly how many it will hold.
    """
    block_size = _SMALL_BLOCKS if events <= _MOST_EVENTS_IN_SMALL_BLOCKS else _LARGE_BLOCKS
    with tempfile.TemporaryDirectory(prefix=".agentscope-", dir=path.parent) as folder:
        draft = Path(folder, "draft.duckdb")
        try:
            with empty_database(_MEMORY_LIMIT) as db:
                db.execute(f"SET temp_directory = {path_literal(Path(folder, 'spill'))}")
                # The old storage version lets DuckDB 1.1, the first with small blocks, open the file.
                db.execute(
                    f"ATTACH {path_literal(draft)} AS draft (STORAGE_VERSION 'v1.0.0', "
                    f"BLOCK_SIZE {block_size}, RECOVERY_MODE no_wal_writes); USE draft"
                )
                create_tables(db)
                yield db
                db.execute("CHECKPOINT draft")
        except WRITE_ERRORS as error:
            raise AgentscopeError(f"cannot write {path}: {first_line(error)}") from error
        draft.chmod(0o600)
        draft.replace(path)
