"""The stored formats, and reading each earlier one as the current one without changing its file.

`N.sql` has the tables of format N. In an earlier file, a table that it lacks reads as empty and a column as
NULL. `N_upgrade.sql`, where there is one, then fills in what needs more than that.
"""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import duckdb
from duckdb.sqltypes import DuckDBPyType

from agentscope.store.schema import Database, execute, literal, unbound

FORMAT_VERSION = 3
CATALOG = "recording"
"""The name under which a recording's file is attached."""


class Table(NamedTuple):
    columns: dict[str, str]
    """Types by name, in order."""
    definition: str
    types: dict[str, DuckDBPyType]


def create_tables(db: Database, version: int | None = None) -> None:
    """Create the empty tables of a format, by default the current one."""
    db.execute(_script(str(version or FORMAT_VERSION)))


def empty_tables(db: Database, names: Iterable[str]) -> None:
    """Make these tables of the current format afresh. Rows that are only deleted would slow later scans."""
    execute(db, "".join(f"CREATE OR REPLACE TABLE {name} ({tables()[name].definition}" for name in names))


def tables(version: int | None = None) -> dict[str, Table]:
    """The tables of a format by name, in order of name."""
    return _tables_of(_script(str(version or FORMAT_VERSION)))


def table_definitions(db: Database, catalog: str) -> dict[str, str]:
    """Each real table's columns as DuckDB spells them, which shows collations and computed columns too."""
    found = db.execute(
        "SELECT table_name, sql FROM duckdb_tables() "
        f"WHERE database_name = {literal(catalog)} AND schema_name = 'main' ORDER BY table_name"
    ).fetchall()
    return {name: sql.partition("(")[2] for name, sql in found}


def as_current(table: str, version: int) -> str:
    """A query for the rows of `table` in the attached file, with the columns of the current format."""
    stored = tables(version).get(table)
    columns = ", ".join(
        f'"{name}"' if stored and name in stored.columns else f'NULL::{kind} AS "{name}"'
        for name, kind in tables()[table].columns.items()
    )
    return f"SELECT {columns} FROM {CATALOG}.main.{table}" if stored else f"SELECT {columns} WHERE false"


def upgrade(db: Database, version: int) -> None:
    """Give `db` the current format's tables, as views over the attached file."""
    drop_tables(db, list(tables()))
    execute(db, unbound("".join(f"CREATE VIEW {name} AS {as_current(name, version)};" for name in tables())))
    if script := _script(f"{version}_upgrade"):
        db.execute(script)


def drop_tables(db: Database, names: list[str]) -> None:
    """Drop these of what `upgrade` made. Most are views, and an upgrade script can make a table."""
    found = db.execute(
        "SELECT 'VIEW', view_name FROM duckdb_views() WHERE database_name = 'memory' AND NOT internal "
        "UNION ALL SELECT 'TABLE', table_name FROM duckdb_tables() WHERE database_name = 'memory'"
    ).fetchall()
    if statements := "".join(f"DROP {kind} {name};" for kind, name in found if name in names):
        execute(db, statements)


@cache
def _script(name: str) -> str:
    path = files(__name__).joinpath(f"{name}.sql")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


@cache
def _tables_of(script: str) -> dict[str, Table]:
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute(script)
        found = {}
        for name, definition in table_definitions(db, "memory").items():
            empty = db.table(name)
            types = dict(zip(empty.columns, empty.types, strict=True))
            found[name] = Table({column: str(kind) for column, kind in types.items()}, definition, types)
        return found
