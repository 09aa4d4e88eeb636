"""Opening a file that somebody else may have made.

DuckDB's own read-only mode is not enough: the file's macros shadow built-in functions, and `COPY TO` still
writes. So the file is attached to an empty database, only its plain tables are used, our own views go over
them, and the connection then loses its access to the file system.
"""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb

from agentscope.errors import AgentscopeError
from agentscope.store import formats
from agentscope.store.formats import CATALOG
from agentscope.store.schema import Database, create_views, literal

MEMORY_LIMIT = "4GB"

_MAGIC = b"DUCK"
_MAGIC_OFFSET = 8
_MEGABYTES = {"MiB": 1, "GiB": 1 << 10, "TiB": 1 << 20}
_MEGABYTES_PER_THREAD = 90
# Up to this many events, planning a query and handing it to other threads costs more than running it.
FEW_EVENTS = 200_000
_ESSENTIAL_OPTIMIZERS = ("filter_pushdown", "join_order", "unused_columns", "deliminator", "regex_range")
# DuckDB takes a backslash for a separator, and SQL cannot hold a byte that is not UTF-8.
_UNSPELLABLE = r"[\\\udc80-\udcff]"


def connect(
    path: Path, *, memory_limit: str = MEMORY_LIMIT, output_folder: Path | None = None, to_judge: bool = False
) -> Database:
    """A connection with the public views that can neither change the file nor reach any other.

    With `output_folder` it may write there, and is then fit only for SQL of our own. With `to_judge`,
    it is tuned for many small queries.
    """
    db = empty_database(memory_limit)
    try:
        create_views(db, attach_upgraded(db, path), in_memory=True)
        with reporting_damage(path):
            if count_events(db) <= FEW_EVENTS:
                db.execute("SET threads = 1")
                if to_judge:
                    plan_for_few_rows(db)
        db.execute(f"CREATE MACRO attached_file() AS {literal(os.fsencode(path.absolute()).hex())}")
        lock_down(db, [output_folder] if output_folder else [])
    except BaseException:
        db.close()
        raise
    return db


def empty_database(memory_limit: str = MEMORY_LIMIT) -> Database:
    """A database in memory that loads no extensions, sees no Python variables and leaves nothing on disk."""
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
        "memory_limit": memory_limit,
    }
    try:
        db = duckdb.connect(":memory:", config=settings)
    except duckdb.Error as error:
        raise AgentscopeError(f"{memory_limit!r} is not a memory limit. Write it like 4GB.") from error
    db.execute(f"SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; SET threads = {_threads(db)}")
    return db


def plan_for_few_rows(db: Database) -> None:
    """Use one thread, and only the optimizers that save more than they cost on small tables."""
    others = f"SELECT string_agg(name) FROM duckdb_optimizers() WHERE name NOT IN {_ESSENTIAL_OPTIMIZERS}"
    db.execute(f"SET threads = 1; SET disabled_optimizers = '{db.execute(others).fetchall()[0][0]}'")


def count_events(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM evidence_events").fetchall()[0][0])


def _threads(db: Database) -> int:
    """How many threads fit in the memory limit. Each builds its own hash tables."""
    limit, cores = db.execute(
        "SELECT current_setting('memory_limit'), current_setting('threads')"
    ).fetchall()[0]
    number, _, unit = limit.partition(" ")
    megabytes = float(number) * _MEGABYTES[unit] if unit in _MEGABYTES else 0
    return min(int(cores), max(2, int(megabytes // _MEGABYTES_PER_THREAD)))


def attach_upgraded(db: Database, path: Path) -> str:
    """Attach the recording, give `db` its tables in the current format, and return its run's id."""
    run_id, version = attach(db, path)
    try:
        formats.upgrade(db, version)
    except duckdb.Error as error:
        raise damaged(path, first_line(error)) from error
    return run_id


def attach(db: Database, path: Path) -> tuple[str, int]:
    """Attach the recording read-only as `CATALOG`, check its tables, and return its run's id and format."""
    _check_header(path)
    try:
        # An absolute path cannot be taken for one of DuckDB's prefixes, such as `md:` or `s3://`.
        db.execute(f"ATTACH {path_literal(path)} AS {CATALOG} (TYPE duckdb, READ_ONLY)")
        return _check_tables(db, path)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if "lock" in first_line(error).replace("block", ""):
            raise AgentscopeError(
                f"{path} is open for writing in another program. Close it there, or open it read-only."
            ) from error
        raise damaged(path, first_line(error)) from error


def attached_file(db: Database) -> Path:
    """The file that `connect` opened. For a run that is still being recorded, it is a snapshot."""
    return Path(os.fsdecode(bytes.fromhex(db.execute("SELECT attached_file()").fetchall()[0][0])))


def lock_down(db: Database, folders: Sequence[Path] = ()) -> None:
    """Permanently cut `db` off from the network and from every file that is not in `folders`."""
    if folders:
        allowed = ", ".join(map(path_literal, folders))
        db.execute(f"SET allowed_directories = [{allowed}]; SET enable_external_access = false")
    else:
        db.execute("SET enable_external_access = false; SET disabled_filesystems = 'LocalFileSystem'")
    db.execute("SET lock_configuration = true")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def path_literal(path: Path) -> str:
    """SQL for `path`, by way of a link if DuckDB could not be given its name."""
    path = path.absolute()
    if re.search(_UNSPELLABLE, path.name):
        path = plain_link(path)
    elif re.search(_UNSPELLABLE, str(path.parent)):
        path = plain_link(path.parent) / path.name
    return literal(str(path))


def plain_link(path: Path) -> Path:
    """A symbolic link to `path` with no special character in its name. It lasts as long as this process."""
    target = os.fsencode(path.absolute())
    link = Path(_links_folder().name, hashlib.sha256(target).hexdigest())
    with suppress(FileExistsError):
        os.symlink(target, link)
    return link


@cache
def _links_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="agentscope-")


def first_line(error: Exception) -> str:
    """The error's first line, without DuckDB's hints and its copy of the query."""
    return str(error).strip().partition("\n")[0]


def damaged(path: Path, cause: str) -> AgentscopeError:
    return AgentscopeError(f"{path} is damaged or was edited ({cause}). Fetch an intact copy.")


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Report DuckDB's errors in the block as damage to `path`. It checks a file's parts as it reads them."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise damaged(path, first_line(error)) from error


def _not_a_recording(path: Path) -> AgentscopeError:
    return AgentscopeError(
        f"{path} is not an agentscope recording. Make one with `agentscope record`, or from a "
        "transcript with `agentscope import`."
    )


def is_database(path: Path) -> bool:
    """Whether the regular file begins as DuckDB's do."""
    try:
        with path.open("rb") as file:
            return file.read(_MAGIC_OFFSET + len(_MAGIC))[_MAGIC_OFFSET:] == _MAGIC
    except OSError as error:
        raise AgentscopeError(
            f"Cannot read {path}: {error.strerror}. Check its name and permissions."
        ) from error


def _check_header(path: Path) -> None:
    try:
        is_file = stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        raise AgentscopeError(
            f"Cannot read {path}: {error.strerror}. Check its name and permissions."
        ) from error
    if not (is_file and is_database(path)):
        raise _not_a_recording(path)


def _check_tables(db: Database, path: Path) -> tuple[str, int]:
    found = formats.table_definitions(db, CATALOG)
    if "evidence_run" not in found:
        raise _not_a_recording(path)
    # A generated column runs the file's own code, so even the version is read only from a stored one.
    if "GENERATED" in found["evidence_run"]:
        raise damaged(path, "evidence_run has a computed column")
    runs = db.execute(
        f"SELECT format_version::INTEGER, release::VARCHAR, run_id FROM {CATALOG}.main.evidence_run LIMIT 2"
    ).fetchall()
    if len(runs) != 1 or None in runs[0] or runs[0][0] < 1:
        raise damaged(path, "it does not describe exactly one run")
    version, release, run_id = runs[0]
    if version > formats.FORMAT_VERSION:
        raise AgentscopeError(
            f"{path} was made by agentscope {release} in format {version}, and this release reads formats "
            f"up to {formats.FORMAT_VERSION}. Upgrade agentscope."
        )
    for name, table in formats.tables(version).items():
        if found.get(name) != table.definition:
            raise damaged(
                path, f"the table {name} is {'not as it should be' if name in found else 'missing'}"
            )
    return str(run_id), version
