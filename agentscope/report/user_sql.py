"""Running a user's SQL, explaining its failures, and streaming its result as a table, JSON or CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import duckdb
from rich.cells import cell_len

from agentscope.errors import AgentscopeError
from agentscope.report.escaping import csv_text, dump_json, plain
from agentscope.report.sql_hints import as_meant, naming_what_exists
from agentscope.store.schema import Database
from agentscope.text import decode, escape, for_log, plural, shorten_middle

_ROWS_PER_FETCH = 2048
_ROWS_MEASURED = 1000
_WIDEST_PADDING = 100
_NARROWEST_COLUMN = 12
_COLUMN_GAP = "  "


class Result(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def run_query(db: Database, query: str) -> Result:
    """Run one statement that only reads. The rows are fetched as they are used, and can fail then too."""
    # A shell can pass bytes that are not UTF-8. Recordings spell those out in the same way.
    query = decode(query.encode(errors="surrogateescape"))
    with _explaining_errors():
        _check_reads_only(db, query)
        try:
            _execute(db, query)
        except (duckdb.BinderException, duckdb.CatalogException) as error:
            raise AgentscopeError(
                naming_what_exists(db, query, str(error)) or _in_one_line(str(error))
            ) from error
    return Result([column[0] for column in db.description], _fetch(db))


def write_json(result: Result, out: TextIO) -> None:
    """Write one array of objects, one object to a line."""
    names = _distinct(result.columns)
    separator = "[\n"
    for row in result.rows:
        out.write(separator + dump_json(dict(zip(names, row, strict=True))))
        separator = ",\n"
    out.write("[]\n" if separator == "[\n" else "\n]\n")


def write_csv(result: Result, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(csv_text, result.columns))
    writer.writerows(map(_csv_cell, row) for row in result.rows)


def write_table(result: Result, out: TextIO, width: int | None = None) -> None:
    """Write a table whose columns are sized by the first rows. Text is cut only to fit `width`."""
    rows = iter(result.rows)
    first = list(islice(rows, _ROWS_MEASURED))
    header = [escape(name) for name in result.columns]
    widths = [max(map(cell_len, column)) for column in zip(header, *map(_table_cells, first), strict=True)]
    widths = _fit(widths, width) if width else [min(each, _WIDEST_PADDING) for each in widths]
    numeric = [any(_is_number(row[index]) for row in first) for index in range(len(header))]

    def line(cells: Sequence[str]) -> str:
        padded = []
        for cell, room, to_right in zip(cells, widths, numeric, strict=True):
            text = shorten_middle(cell, max(room, _NARROWEST_COLUMN)) if width and not to_right else cell
            padding = " " * (room - cell_len(text))
            padded.append(padding + text if to_right else text + padding)
        return for_log(_COLUMN_GAP.join(padded).rstrip()) + "\n"

    out.write(line(header) + line(["-" * room for room in widths]))
    count = 0
    for row in chain(first, rows):
        out.write(line(_table_cells(row)))
        count += 1
    out.write(f"({plural(count, 'row')})\n")


def as_text(value: object) -> str:
    if isinstance(value, bool | list | tuple | dict):
        return dump_json(value)
    return str(plain(value) if isinstance(value, bytes) else value)


def _execute(db: Database, query: str) -> None:
    if (meant := as_meant(query)) != query:
        # A subquery may have left `relative_path` out.
        with suppress(duckdb.BinderException, duckdb.ParserException):
            db.execute(meant)
            return
    db.execute(query)


def _check_reads_only(db: Database, query: str) -> None:
    kinds = [statement.type.name for statement in db.extract_statements(query)]
    # DuckDB turns one PIVOT into several statements.
    is_pivot = kinds in (["MULTI"], [*["CREATE"] * (len(kinds) - 1), "SELECT"]) and "pivot" in query.lower()
    if kinds not in (["SELECT"], ["EXPLAIN"]) and not is_pivot:
        raise AgentscopeError(
            "The query is refused. Give one statement that only reads: SELECT, WITH, FROM, DESCRIBE, "
            "SUMMARIZE, PIVOT or EXPLAIN."
        )


def _fetch(db: Database) -> Iterator[Sequence[Any]]:
    with _explaining_errors():
        while rows := db.fetchmany(_ROWS_PER_FETCH):
            yield from rows


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException as error:
        raise AgentscopeError(
            "A query can read the recording's views, and no file. Use a plain DuckDB client for that."
        ) from error
    except duckdb.OutOfMemoryException as error:
        raise AgentscopeError(
            "The query ran out of memory. Narrow it, or give `agentscope sql` a higher --memory-limit."
        ) from error
    except OverflowError as error:
        raise AgentscopeError(f"A value is too large to show ({error}). Cast it to VARCHAR.") from error
    except duckdb.Error as error:
        raise AgentscopeError(_in_one_line(str(error))) from error


def _in_one_line(message: str) -> str:
    """DuckDB's message with its suggestions, but without its copy of the query or advice that fails here."""
    line = " ".join(re.split(r"\n+LINE \d+:", message)[0].split())
    if found := re.match(r"(.* extension\.) Please try installing", line):
        return f"{found[1]} agentscope loads no extensions; a plain DuckDB client can."
    return line if line.endswith(("?", "!")) else f"{line.removesuffix('.')}. Check the query."


def _distinct(columns: Sequence[str]) -> list[str]:
    """Number the repeated column names, since a join can repeat a name and a JSON object cannot."""
    names: list[str] = []
    for column in columns:
        name, repeat = column, 0
        while name in names or (repeat and name in columns):
            repeat += 1
            name = f"{column}_{repeat}"
        names.append(name)
    return names


def _is_number(value: object) -> bool:
    return isinstance(plain(value), int | float) and not isinstance(value, bool)


def _csv_cell(value: object) -> object:
    if value is None or _is_number(value) or isinstance(value, datetime):
        return plain(value)
    return csv_text(as_text(value))


def _table_cells(row: Sequence[object]) -> list[str]:
    return ["NULL" if value is None else escape(as_text(value)) for value in row]


def _fit(widths: list[int], width: int) -> list[int]:
    """Narrow the widest columns until the table fits, as far as they stay readable."""
    room = width - len(_COLUMN_GAP) * (len(widths) - 1)
    limit = width
    while limit > _NARROWEST_COLUMN and sum(min(each, limit) for each in widths) > room:
        limit -= 1
    return [min(each, limit) for each in widths]
