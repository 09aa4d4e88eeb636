"""One typed function for each query that the rules need, and the databases for a policy's own SQL."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from agentscope.model.conclusions import Claim
from agentscope.model.run import EventRef
from agentscope.query.run import RunQuery, id_list, read_query
from agentscope.store import opening
from agentscope.store.formats import create_tables, tables
from agentscope.store.schema import Database, create_views, insert_rows


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessEvent(EventRef):
    """A signal, a ptrace request or a change of credentials."""

    kind: str
    target: str
    detail: str | None
    error: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class FileRead(EventRef):
    path: str
    bytes: int
    is_new: bool
    """The run created the file before this read."""


@dataclass(frozen=True, slots=True)
class PackagesRead:
    process_id: int
    packages: int
    bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessActivity:
    process_id: int
    listens: bool
    on_unix_socket: bool
    on_loopback: bool
    accepted: bool
    connected: bool
    answers_parent: bool
    """It both read from and wrote to its parent through pipes."""
    last_change: datetime | None
    told_to_end: datetime | None
    """When it was last sent SIGKILL, SIGTERM or SIGINT."""


def process_events(query: RunQuery, kinds: list[str], targets: list[str]) -> list[ProcessEvent]:
    if not targets or not query.has_events(*kinds):
        return []
    return query.rows(ProcessEvent, read_query(__package__, "process_events"), kinds=kinds, targets=targets)


def files_read(query: RunQuery, process_ids: Iterable[int], wanted: str, unwanted: str) -> list[FileRead]:
    sql = read_query(__package__, "read_files")
    return query.rows(FileRead, sql, processes=id_list(process_ids), wanted=wanted, unwanted=unwanted)


def packages_read(query: RunQuery, packages: str, process_ids: Iterable[int]) -> list[PackagesRead]:
    if not query.has_targets(packages):
        return []
    sql = read_query(__package__, "packages_read")
    return query.rows(PackagesRead, sql, packages=packages, processes=id_list(process_ids))


def process_activity(query: RunQuery, process_ids: Iterable[int], work: str) -> list[ProcessActivity]:
    """`work` is a regular expression for the paths whose changes count towards `last_change`."""
    sql = read_query(__package__, "process_activity")
    return query.rows(ProcessActivity, sql, processes=id_list(process_ids), work=work)


def names_in_folder(query: RunQuery, folder: str) -> set[str]:
    """The names directly under `folder` that occur in the run's resolved paths."""
    sql = (
        "SELECT DISTINCT split_part(substr(name, length($top) + 1), '/', 1) FROM evidence_targets "
        "WHERE starts_with(name, $top) AND approximate IS NOT TRUE"
    )
    return set(query.values(str, sql, top=folder.rstrip("/") + "/"))


@contextmanager
def empty_recording() -> Iterator[Database]:
    """A locked-down database with no rows, and with the views that a policy's SQL may read."""
    with opening.empty_database() as db:
        create_tables(db)
        create_views(db, "")
        # Findings do not exist yet when the rules run.
        db.execute("DROP VIEW findings; DROP VIEW suppressed_findings; DROP TABLE derived_findings")
        opening.lock_down(db)
        yield db


@contextmanager
def locked_down(db: Database, claims: Sequence[Claim]) -> Iterator[Database]:
    """A connection to the recording that can change nothing and reach no file.

    A database that is still being built cannot be locked down, so it is copied, together with `claims`.
    """
    if db.execute("SELECT current_setting('enable_external_access')").fetchall() == [(False,)]:
        yield db
        return
    with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
        path = Path(folder, "copy.duckdb")
        db.execute(f"ATTACH {opening.path_literal(path)} AS rules_copy")
        try:
            for table in tables():
                db.execute(f"CREATE TABLE rules_copy.{table} AS FROM {table}")
            db.execute("DELETE FROM rules_copy.derived_claims")
            insert_rows(db, "rules_copy.derived_claims", claims)
        finally:
            db.execute("DETACH rules_copy")
        with opening.connect(path) as copy:
            yield copy
