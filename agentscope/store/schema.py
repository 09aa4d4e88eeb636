"""Creating the views, and moving typed rows in and out of tables."""

import atexit
import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import islice
from string import Template
from typing import Any, TypeAlias, TypeVar

import duckdb
import msgspec

from agentscope.journal.kinds import FILE_KINDS

Database: TypeAlias = duckdb.DuckDBPyConnection
Row = TypeVar("Row")

IS_ACTION = "kind NOT IN ('read', 'fork', 'thread', 'exec', 'exit') AND (kind <> 'open' OR access <> 'r')"
"""The condition for the events that neither read a file nor start or end a process.

They are few, and most questions are about them alone. So loading and judging share a temporary table of them,
`action_events`.
"""

ROWS_PER_FETCH = 4096

_ROWS_PER_INSERT = 4096
_LONGEST_KEPT_SQL = 50_000
_ENCODER = msgspec.json.Encoder()


@cache
def read_sql(package: str, name: str) -> str:
    """The text of `name`.sql in `package`."""
    return files(package).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def execute(db: Database, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Database:
    """Like `db.execute`, for SQL that is run for each of many recordings. It is parsed only once."""
    *earlier, last = _parsed(sql) if len(sql) <= _LONGEST_KEPT_SQL else [sql]
    for statement in earlier:
        db.execute(statement)
    return db.execute(last, parameters)


@lru_cache(maxsize=512)
def _parsed(sql: str) -> Sequence[duckdb.Statement]:
    with _parser().cursor() as db:
        return db.extract_statements(sql)


@cache
def _parser() -> Database:
    db = duckdb.connect(config={"threads": 1})
    atexit.register(db.close)
    return db


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def public_views() -> list[str]:
    """The names of the public views, in the order of their definitions."""
    return re.findall(r"CREATE VIEW (?!derived_)(\w+)", read_sql("agentscope.store", "views"))


def create_views(db: Database, run_id: str, *, in_memory: bool = False) -> None:
    """Views for a file are bound at once, since older releases of DuckDB read their stored columns."""
    views = read_sql("agentscope.store", "views")
    script = Template(views).safe_substitute(file_kinds=", ".join(map(literal, FILE_KINDS)))
    if in_memory:
        db.execute(f"CREATE MACRO own_run_id() AS {literal(run_id)}")
        execute(db, unbound(script).replace("$run_id", "own_run_id()"))
    else:
        db.execute(script.replace("$run_id", literal(run_id)))


def unbound(script: str) -> str:
    """The script with its views bound only when they are used, which DuckDB can do from 2.0 on."""
    if duckdb.__version__.startswith("1."):
        return script
    return re.sub(r"(CREATE VIEW \w+) AS", r"\1 WITH (DEFER_BINDING) AS", script)


def insert_rows(db: Database, table: str, rows: Iterable[object]) -> None:
    """Append dicts or dataclasses by column name. JSON batches are 300 times faster than `executemany`."""
    remaining, types = iter(rows), None
    while batch := list(islice(remaining, _ROWS_PER_INSERT)):
        if types is None:
            empty = db.table(table)
            types = dict(zip(empty.columns, empty.types, strict=True))
        # Each column adds to the time for planning, so those that no row has are left out.
        dicts = [row for row in batch if isinstance(row, dict)]
        given = set().union(*dicts) if len(dicts) == len(batch) else types
        shape = literal(_ENCODER.encode({name: str(types[name]) for name in types if name in given}).decode())
        # A line for each row. One array would be parsed while the query is planned, six times slower.
        lines = f"SELECT from_json(unnest(string_split(?, chr(10))), {shape}) AS parsed"
        text = _ENCODER.encode_lines(batch)[:-1].decode()
        execute(db, f"INSERT INTO {table} BY NAME SELECT parsed.* FROM ({lines})", [text])


def select_rows(db: Database, row_type: type[Row], source: str, parameters: Sequence[Any] = ()) -> list[Row]:
    """The dataclass `row_type` for each row of `source`, which is what would follow FROM."""
    columns = ", ".join(f'"{column.name}"' for column in dataclasses.fields(row_type))  # type: ignore[arg-type]
    # Through JSON, because DuckDB builds Python lists, maps and datetimes several times more slowly.
    return decoded(execute(db, f"SELECT to_json(struct_pack({columns})) FROM {source}", parameters), row_type)


def decoded(result: Database, row_type: type[Row]) -> list[Row]:
    """The rows of a result whose one column is JSON. Only a part of the text is in memory at a time."""
    decode, found = msgspec.json.Decoder(row_type).decode, []
    while rows := result.fetchmany(ROWS_PER_FETCH):
        found += [decode(row) for (row,) in rows]
    return found


def as_json(values: Iterable[object]) -> str:
    """A list as one query parameter. DuckDB binds a long Python list far more slowly."""
    return msgspec.json.encode(list(values)).decode()
