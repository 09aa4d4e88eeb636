"""A query's result, streamed as a table, JSON or CSV."""

import csv
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, islice
from typing import TextIO

from rich.cells import cell_len

from agentscope.report.escaping import csv_text, dump_json, plain
from agentscope.report.query import Result
from agentscope.text import escape, for_log, plural, shorten_middle

_ROWS_MEASURED = 1000
_WIDEST_PADDING = 100
_NARROWEST_COLUMN = 12
_COLUMN_GAP = "  "


def write_json(result: Result, out: TextIO) -> None:
    """One array of objects, one object to a line."""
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
    """Columns are sized by the first rows. Text is cut only to fit a terminal's `width`."""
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


def _distinct(columns: Sequence[str]) -> list[str]:
    """A join often repeats a name, and an object cannot."""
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
