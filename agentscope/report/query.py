"""Running a user's SQL, and putting its failures into words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb

from agentscope.errors import AgentscopeError
from agentscope.store.schema import Database
from agentscope.text import decode

_ROWS_PER_FETCH = 2048


class Result(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def run_query(db: Database, query: str) -> Result:
    """Run one statement that only reads. The rows are fetched as they are used, and can fail then too."""
    # A shell can pass bytes that are not UTF-8. Recordings spell those out in the same way.
    query = decode(query.encode(errors="surrogateescape"))
    with _explained():
        _check_reads_only(db, query)
        db.execute(query)
    return Result([column[0] for column in db.description], _fetch(db))


def _check_reads_only(db: Database, query: str) -> None:
    kinds = [statement.type.name for statement in db.extract_statements(query)]
    # DuckDB turns one PIVOT into several statements.
    is_pivot = kinds in (["MULTI"], [*["CREATE"] * (len(kinds) - 1), "SELECT"]) and "pivot" in query.lower()
    if kinds not in (["SELECT"], ["EXPLAIN"]) and not is_pivot:
        raise AgentscopeError(
            "Give one statement that only reads: SELECT, WITH, FROM, DESCRIBE, SUMMARIZE, PIVOT or EXPLAIN."
        )


def _fetch(db: Database) -> Iterator[Sequence[Any]]:
    with _explained():
        while rows := db.fetchmany(_ROWS_PER_FETCH):
            yield from rows


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException as error:
        raise AgentscopeError("A query can read the recording's views, and no file.") from error
    except duckdb.OutOfMemoryException as error:
        raise AgentscopeError(
            "The query ran out of memory. Narrow it, or give `agentscope sql` a higher --memory-limit."
        ) from error
    except OverflowError as error:
        raise AgentscopeError(f"A value is too large to show ({error}). Cast it to VARCHAR.") from error
    except duckdb.Error as error:
        raise AgentscopeError(_in_one_line(str(error))) from error


def _in_one_line(message: str) -> str:
    """Keeps DuckDB's suggestions, but not its copy of the query, or advice that cannot be followed here."""
    line = " ".join(re.split(r"\n+LINE \d+:", message)[0].split())
    if found := re.match(r"(.* extension\.) Please try installing", line):
        return f"{found[1]} agentscope loads no extensions; a plain DuckDB client can."
    if re.match(r"Catalog Error: Table with name .* does not exist!$", line):
        return f"{line} SHOW TABLES lists the views."
    return line
