import hashlib
import struct

import duckdb
import pytest

from agentscope.store import digest
from agentscope.store.digest import evidence_digest
from agentscope.store.formats import create_tables, tables

EVIDENCE = [name for name in tables() if name.startswith("evidence_")]

# Values of each type that must all be told apart.
VALUES = {
    "VARCHAR": ["''", "'é'"],
    "BLOB": ["''", r"'\xFF'"],
    "BOOLEAN": ["false", "true"],
    "DOUBLE": ["0", "1e-300"],
    "TIMESTAMP": ["'1970-01-01'", "'1970-01-01 00:00:00.000001'"],
    "VARCHAR[]": ["[]", "['']", "[NULL]", "['-']", "['a', 'b']", "['ab']", "['a1:b']", "['b', 'a']"],
    "INTEGER[]": ["[]", "[1, 2]", "[12]"],
    "BIGINT[]": ["[]", "[1, 2]", "[12]"],
    "MAP(VARCHAR, VARCHAR)": ["MAP {}", "MAP {'a': 'bc'}", "MAP {'ab': 'c'}", "MAP {'a': NULL}"],
    "UBIGINT": ["0", "18446744073709551615"],
}


@pytest.fixture
def db():
    with duckdb.connect() as db:
        create_tables(db)
        yield db


def only(table, monkeypatch):
    monkeypatch.setattr(
        digest, "tables", lambda it: {table: tables(it)[table]} if table in tables(it) else {}
    )


@pytest.mark.parametrize("table", EVIDENCE)
def test_every_value_of_every_column_counts(db, table, monkeypatch):
    only(table, monkeypatch)
    # A table added since format 1 counts only once it holds a value.
    seen = [evidence_digest(db)] if table in tables(1) else []
    db.execute(f"INSERT INTO {table} DEFAULT VALUES")
    seen.append(evidence_digest(db))
    for column, kind, *_ in db.execute(f"FROM {table}").description:
        if column != "format_version":
            for value in VALUES.get(str(kind), ["0", "1"]):
                db.execute(f'UPDATE {table} SET "{column}" = {value}')
                seen.append(evidence_digest(db))
    assert len(set(seen)) == len(seen)


def test_order_and_the_borders_between_values_count(db):
    seen = set()
    variants = [
        "('a', 'b'), ('c', '')",
        "('c', ''), ('a', 'b')",
        "('ab', ''), ('c', '')",
        "('a', 'bc'), ('', '')",
    ]
    for rows in variants:
        db.execute(f"DELETE FROM evidence_events; INSERT INTO evidence_events (kind, error) VALUES {rows}")
        seen.add(evidence_digest(db))
    assert len(seen) == len(variants)


def test_links_conclusions_and_layout_do_not_count(db, monkeypatch):
    fill = "INSERT INTO evidence_events (event_id, kind) SELECT n, 'k' || n FROM range(1000) t(n)"
    db.execute(fill)
    before = evidence_digest(db)
    db.execute(f"DELETE FROM evidence_events; {fill}; INSERT INTO derived_event_links VALUES (1, 3)")
    db.execute("INSERT INTO derived_findings DEFAULT VALUES")
    monkeypatch.setitem(digest._SLICE_ROWS, "evidence_events", 77)
    assert evidence_digest(db) == before


def test_the_encoding_is_the_documented_one(db, monkeypatch):
    only("evidence_steps", monkeypatch)
    db.execute("INSERT INTO evidence_steps VALUES (-1, 'é'), (2, NULL)")
    streams = ["é".encode(), struct.pack("<2q", 0, 0b10), struct.pack("<2q", -1, 2), struct.pack("<2q", 2, 0)]
    hashes = " ".join(hashlib.sha256(stream).hexdigest() for stream in streams)
    line = f"evidence_steps position,step {hashes}\n"
    assert evidence_digest(db) == hashlib.sha256(line.encode()).hexdigest()
