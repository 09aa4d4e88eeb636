"""SHA-256 digests of a recording's tables, in an encoding that no DuckDB release can change.

docs/reference/formats.md specifies the encoding. Columns travel as NumPy arrays, a slice of rows at a time.
"""

import hashlib
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import duckdb

from agentscope.store.formats import table_definitions, tables
from agentscope.store.opening import damaged, identifier, reporting_damage
from agentscope.store.schema import Database, insert_rows, literal, select_rows

_SEAL_COLUMNS = "evidence VARCHAR, conclusions VARCHAR, views VARCHAR, duckdb_release VARCHAR"
_INTEGER_TYPES = ("boolean", "integer", "uinteger", "bigint")

# Rows that hold whole messages or command lines are fetched in smaller slices.
_SLICE_ROWS = {
    "evidence_events": 122_880,
    "evidence_targets": 61_440,
    "evidence_contents": 64,
    "evidence_outputs": 512,
    "evidence_steps": 512,
    "derived_steps": 512,
}
_USUAL_SLICE_ROWS = 8192


@dataclass(slots=True, kw_only=True)
class Seal:
    """The digests that a recording keeps of itself."""

    evidence: str
    conclusions: str
    views: str
    duckdb_release: str
    """DuckDB spells a view's definition differently from release to release."""


def seal(db: Database) -> str:
    """Store the digests of a finished recording, and return that of its evidence."""
    made = compute_seal(db)
    db.execute(f"CREATE OR REPLACE TABLE seal ({_SEAL_COLUMNS})")
    insert_rows(db, "seal", [made])
    return made.evidence


def stored_seal(db: Database) -> Seal | None:
    """The digests stored in the file, or None if they were removed or are malformed."""
    catalog = file_catalog(db)
    if table_definitions(db, catalog).get("seal", "").replace('"', "") != f"{_SEAL_COLUMNS});":
        return None
    found = select_rows(db, Seal, f"{identifier(catalog)}.main.seal WHERE COLUMNS(*) IS NOT NULL LIMIT 2")
    return found[0] if len(found) == 1 else None


def sealed_digest(db: Database, path: Path) -> str:
    """The digest of the evidence, which must be the one that the file was sealed with."""
    with reporting_damage(path):
        digest, sealed = evidence_digest(db), stored_seal(db)
    if sealed is None or sealed.evidence != digest:
        raise damaged(path, "its evidence does not match its digest")
    return digest


def compute_seal(db: Database) -> Seal:
    return Seal(
        evidence=evidence_digest(db),
        conclusions=_digest(db, evidence=False),
        views=_views_digest(db),
        duckdb_release=duckdb.__version__,
    )


def evidence_digest(db: Database) -> str:
    """The digest of every value of the evidence, in order. It is the same in every format."""
    return _digest(db, evidence=True)


def file_catalog(db: Database) -> str:
    """The catalog with the real tables: the file itself, whether `db` is writing it or has it attached."""
    found = db.execute("SELECT database_name FROM duckdb_tables() WHERE table_name = 'evidence_run'")
    return str(found.fetchall()[0][0])


def _digest(db: Database, *, evidence: bool) -> str:
    catalog = identifier(file_catalog(db))
    ((version,),) = db.execute(f"SELECT max(format_version) FROM {catalog}.main.evidence_run").fetchall()
    lines = []
    for name, stored in tables(version).items():
        columns = {
            column: kind for column, kind in stored.types.items() if evidence == _is_evidence(name, column)
        }
        if not columns:
            continue
        table = f"{catalog}.main.{name}"
        # A column added since format 1 is left out while all NULL, so an upgraded copy keeps its digest.
        added = [it for it in columns if name not in tables(1) or it not in tables(1)[name].columns]
        counted = "".join(f', count("{column}")' for column in added)
        first, last, *counts = db.execute(f"SELECT min(rowid), max(rowid){counted} FROM {table}").fetchall()[
            0
        ]
        for column in compress(added, (not count for count in counts)):
            del columns[column]
        if columns:
            step = _SLICE_ROWS.get(name, _USUAL_SLICE_ROWS)
            starts = range(0) if first is None else range(first, last + 1, step)
            lines.append(f"{name} {','.join(columns)} {_hash_table(db, table, columns, starts)}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _is_evidence(table: str, column: str) -> bool:
    """Format 1 kept the links to steps, which are conclusions, in its evidence tables."""
    is_link = column == "step_id" and table in ("evidence_events", "evidence_connections")
    return table.startswith("evidence_") and not is_link


def _hash_table(db: Database, table: str, columns: dict[str, Any], starts: range) -> str:
    """Hash the rows' text, their NULL masks, and for each column its numbers or the lengths of its text."""
    nulls = " | ".join(f'(("{column}" IS NULL)::BIGINT << {bit})' for bit, column in enumerate(columns))
    words, texts = [nulls], ["''"]
    for column, kind in columns.items():
        if column == "format_version":
            words.append("1::BIGINT")  # it tells how the evidence is stored, and is no part of it
        elif number := _as_number(f'"{column}"', kind):
            words.append(number)
        else:
            texts.append(_as_text(f'"{column}"', kind))
            words.append(f"coalesce(strlen({texts[-1]}), 0)")
    selected = [f"concat({', '.join(texts)})", *words]
    query = f"SELECT {', '.join(f'{value} AS c{i}' for i, value in enumerate(selected))} FROM {table}"

    streams = [hashlib.sha256() for _ in selected]
    for start in starts:
        rows = db.execute(f"{query} WHERE rowid >= {start} AND rowid < {start + starts.step}")
        text, *numbers = rows.fetchnumpy().values()
        streams[0].update("".join(text.tolist()).encode())
        for stream, array in zip(streams[1:], numbers, strict=True):
            stream.update(array.view("i8").astype("<i8", copy=False).data)
    return " ".join(stream.hexdigest() for stream in streams)


def _as_number(value: str, kind: Any) -> str | None:
    """SQL for the 64 bits that stand for a value of a fixed size."""
    if kind.id in _INTEGER_TYPES:
        return f"coalesce({value}::BIGINT, 0)"
    if kind.id == "double":
        return f"coalesce({value}, 0)"
    if kind.id == "timestamp":
        return f"coalesce({value}, TIMESTAMP '1970-01-01')"
    return None


def _as_text(value: str, kind: Any, depth: int = 0) -> str:
    """SQL for the text that stands for any other value. Each member of a nested one carries its length."""
    item = f"item{depth}"

    def member(inner: str, inner_kind: Any) -> str:
        text = _as_text(inner, inner_kind, depth + 1)
        return f"coalesce(strlen({text}) || ':' || {text}, '-')"

    def each(items: str, text: str) -> str:
        return f"list_aggregate(list_transform({items}, lambda {item}: {text}), 'string_agg', '')"

    if kind.id == "list":
        return each(value, member(item, kind.children[0][1]))
    if kind.id == "map":
        pair = " || ".join(member(f"{item}['{name}']", inner) for name, inner in kind.children)
        return each(f"map_entries({value})", pair)
    if kind.id == "struct":
        return "(" + " || ".join(member(f"{value}['{name}']", inner) for name, inner in kind.children) + ")"
    return f"hex({value})" if kind.id == "blob" else f"{value}::VARCHAR"


def _views_digest(db: Database) -> str:
    definitions = db.execute(
        f"SELECT sql FROM duckdb_views() WHERE database_name = {literal(file_catalog(db))} AND NOT internal "
        "ORDER BY schema_name, view_name"
    ).fetchall()
    # A definition loses some of its parentheses on the way through the file.
    text = "\0".join(sql for (sql,) in definitions).replace("(", "").replace(")", "")
    return hashlib.sha256(text.encode()).hexdigest()
