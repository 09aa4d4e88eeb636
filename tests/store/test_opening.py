import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from agentscope.errors import AgentscopeError
from agentscope.store.opening import connect
from agentscope.store.writing import blank_conclusions
from tests.support.invented import edited, guilty_run


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return guilty_run().save(tmp_path_factory.mktemp("opening") / "it's [a] run?.duckdb")


def test_the_files_macros_and_views_are_not_used(recording, tmp_path):
    hostile = edited(
        recording,
        tmp_path / "hostile.duckdb",
        "CREATE MACRO lower(x) AS 'owned'; CREATE MACRO duckdb_tables() AS TABLE SELECT 1;"
        "CREATE OR REPLACE VIEW findings AS SELECT 1 WHERE false",
    )
    with connect(hostile) as db:
        assert db.execute("SELECT lower('A'), count(*) > 0 FROM findings").fetchall() == [("a", True)]


@pytest.mark.parametrize(
    "statements",
    [
        "ALTER TABLE evidence_gaps RENAME TO hidden; CREATE VIEW evidence_gaps AS FROM hidden",
        "DROP TABLE evidence_steps; CREATE TABLE evidence_steps (position INTEGER, step VARCHAR AS ('x'))",
        "DROP TABLE evidence_steps; CREATE TABLE evidence_steps (position INT, step TEXT COLLATE nocase)",
        "DROP TABLE evidence_run; CREATE TABLE evidence_run (a INTEGER, format_version AS (error('ran')))",
        "ALTER TABLE evidence_events ADD COLUMN rowid BIGINT",
        "DROP TABLE derived_claims",
        "INSERT INTO evidence_run FROM evidence_run",
    ],
)
def test_tables_that_are_not_ours_are_refused(recording, tmp_path, statements):
    with pytest.raises(AgentscopeError, match="damaged or was edited"):
        connect(edited(recording, tmp_path / "hostile.duckdb", statements))


@pytest.mark.parametrize(
    "statement",
    [
        "COPY (SELECT 1) TO '{recording}'",
        "COPY (SELECT 1) TO '{folder}/new.csv'",
        "FROM read_text('{folder}/decoy')",
        "ATTACH '{folder}/new.duckdb'",
        "DELETE FROM recording.evidence_events",
        "SET enable_external_access = true",
        "SET memory_limit = '1TB'",
    ],
)
def test_no_statement_changes_the_recording_or_reaches_a_file(recording, tmp_path, statement):
    (tmp_path / "decoy").write_text("decoy")
    before = recording.read_bytes()
    with connect(recording) as db, pytest.raises(duckdb.Error):
        db.execute(statement.format(recording=str(recording).replace("'", "''"), folder=tmp_path))
    assert recording.read_bytes() == before
    assert os.listdir(tmp_path) == ["decoy"]


def test_memory_is_limited(recording):
    with connect(recording, memory_limit="40MB") as db, pytest.raises(duckdb.OutOfMemoryException):
        db.execute("SELECT len(list(n)) FROM range(100000000) t(n)").fetchall()


def test_two_processes_read_at_once_and_write_nothing(recording):
    script = (
        "import pathlib, sys; from agentscope.store.opening import connect; "
        "print(connect(pathlib.Path(sys.argv[1])).execute('SELECT count(*) FROM runs').fetchall())"
    )
    recording.parent.chmod(0o500)
    changed_at = recording.parent.stat().st_mtime_ns
    try:
        with connect(recording), connect(recording):
            other = subprocess.run([sys.executable, "-c", script, recording], capture_output=True, text=True)
    finally:
        recording.parent.chmod(0o700)
    assert other.stdout == "[(1,)]\n", other.stderr
    assert recording.parent.stat().st_mtime_ns == changed_at


def test_a_name_is_never_taken_for_a_remote_database(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sqlite:run").write_bytes(recording.read_bytes())
    with connect(Path("sqlite:run")) as db:
        assert db.execute("SELECT backend FROM runs").fetchall() == [("bpf",)]


def test_a_newer_format_asks_for_an_upgrade_even_if_its_tables_differ(recording, tmp_path):
    newer = edited(
        recording,
        tmp_path / "newer.duckdb",
        "UPDATE evidence_run SET format_version = 99, release = '9.0'; DROP TABLE evidence_gaps",
    )
    with pytest.raises(AgentscopeError, match=r"agentscope 9\.0 in format 99.*Upgrade"):
        connect(newer)


def test_other_files_are_told_from_recordings(recording, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "notes").write_text("not a database at all")
    os.mkfifo(tmp_path / "pipe")
    duckdb.connect(tmp_path / "other.duckdb").close()
    for path in [*tmp_path.iterdir(), tmp_path]:
        with pytest.raises(AgentscopeError, match="not an agentscope recording"):
            connect(path)
    (tmp_path / "cut").write_bytes(recording.read_bytes()[:20_000])
    with pytest.raises(AgentscopeError, match="damaged"):
        connect(tmp_path / "cut")


def test_blank_conclusions_keeps_the_evidence(recording):
    query = "SELECT count(*), count(step_id), (SELECT count(*) FROM findings) FROM events"
    with connect(recording) as db:
        events, linked, findings = db.execute(query).fetchone()
        blank_conclusions(db)
        assert linked and findings
        assert db.execute(query).fetchone() == (events, 0, 0)
