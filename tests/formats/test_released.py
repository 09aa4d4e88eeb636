"""What each release stored opens whole. Never remake these files; `make.py` adds those of a new format."""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest

from agentscope import open_recording
from agentscope.journal import layout
from agentscope.journal.location import journal_name, make_folder
from agentscope.store import formats
from tests.formats.make import rows_digest
from tests.support.invented import cli, honest_run

HERE = Path(__file__).parent
RECORDINGS = ["bpf.duckdb", "strace.duckdb", "imported.duckdb"]


@pytest.fixture(params=sorted(HERE.glob("*.tar.xz")), ids=lambda path: f"format {path.name[0]}")
def released(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


def assert_same_rows(source, views):
    for view, shape in views.items():
        columns = ", ".join(f'"{column}"' for column in shape["columns"].split())
        rows = cli("sql", source, f"SELECT {columns} FROM {view}", "--format=json").json()
        assert (view, len(rows), rows_digest(rows)) == (view, shape["rows"], shape["sha256"])


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_keeps_its_rows_and_digest_and_is_not_rewritten(released, name):
    path, then = released / name, expected(released, name)
    path.chmod(0o400)
    before = path.read_bytes()

    assert_same_rows(path, then["views"])
    assert cli("verify", path, "--digest", then["digest"]).status == 0
    assert cli("check", path).status == 1
    assert path.read_bytes() == before


def test_the_demo_of_format_1_keeps_its_shape_digest_and_verdict():
    path, then = HERE / "1.duckdb", json.loads((HERE / "1.json").read_text())
    with open_recording(path) as recording:
        for view, shape in then["views"].items():
            columns = ", ".join(f'"{column}"' for column in shape["columns"].split())
            assert len(recording.sql(f"SELECT {columns} FROM {view}")) == shape["rows"]
    assert cli("verify", path, "--digest", then["digest"]).status == 0
    assert cli("check", path).status == 1


def test_a_copy_is_in_the_current_format_and_has_the_same_digest(released):
    copy = released / "copy.duckdb"
    assert cli("export", released / "bpf.duckdb", "--format=duckdb", "-o", copy).status == 0
    assert cli("verify", copy, "--digest", expected(released, "bpf.duckdb")["digest"]).status == 0
    assert cli("sql", copy, "SELECT format_version, scope FROM runs", "--format=json").json() == [
        {"format_version": formats.FORMAT_VERSION, "scope": "no"}
    ]


def test_an_edit_to_an_old_recording_is_still_caught(released):
    with duckdb.connect(released / "bpf.duckdb") as db:
        db.execute("DELETE FROM evidence_events WHERE kind = 'rename'")
    assert cli("verify", released / "bpf.duckdb").status == 1


def test_the_journal_of_a_killed_run_is_recovered(released):
    path = released / "killed.duckdb"
    shutil.copy(released / "killed.journal", make_folder() / journal_name(path))
    views = expected(released, "killed.journal")["views"]

    evidence = ("events", "processes", "files", "pipes", "connections", "steps")
    assert_same_rows(path, {view: views[view] for view in evidence})
    assert cli("check", path).status == 1


def test_the_records_in_a_journal_keep_their_layout():
    """Journals hold these structs as the kernel wrote them. Another layout needs a new entry class."""
    packed = {
        each.name: "".join(each.codes.values()) for each in (layout.RECORD, layout.TOTAL_KEY, layout.TOTAL)
    }
    numbers = {"kinds": layout.KINDS, "types": layout.TYPES, "accesses": layout.ACCESSES}
    then = json.loads((HERE / "journal-1.json").read_text())
    assert packed == then["structs"]
    assert all(then[name].items() <= numbers[name].items() for name in numbers)


def test_runs_of_both_releases_are_queried_together(released):
    dataset, new = released / "dataset", honest_run(policy="strict = true").save(released / "new.duckdb")
    assert_same_rows(dataset, expected(released, "dataset")["views"])
    exported = cli(
        "export", *(released / name for name in RECORDINGS), new, "--format=parquet", "-o", dataset
    )
    assert "3 runs unchanged, 1 run added" in exported.err

    query = """SELECT backend, scope, count(step_id) AS linked FROM runs LEFT JOIN files USING (run_id)
               GROUP BY run_id, backend, scope ORDER BY ALL"""
    answers = [
        cli("sql", *sources, query, "--format=json").json()
        for sources in ([dataset], released.glob("*.duckdb"))
    ]
    assert answers[0] == answers[1]
    assert len(answers[0]) == 4 and {"backend": "bpf", "scope": "yes", "linked": 2} in answers[0]


def test_a_format_with_one_more_table_and_column_reads_every_earlier_one(released, monkeypatch):
    earlier = honest_run().save(released / "current.duckdb")
    scripts, version = formats._script, formats.FORMAT_VERSION + 1
    added = (
        "CREATE TABLE evidence_notes (text VARCHAR); ALTER TABLE evidence_targets ADD COLUMN mode INTEGER;"
    )
    monkeypatch.setattr(formats, "FORMAT_VERSION", version)
    monkeypatch.setattr(
        formats,
        "_script",
        lambda name: scripts(str(version - 1)) + added if name == str(version) else scripts(name),
    )

    for path in (released / "bpf.duckdb", earlier):
        with open_recording(path) as recording:
            assert recording.sql("FROM evidence_notes") == []
            assert recording.sql("SELECT DISTINCT mode FROM evidence_targets") == [{"mode": None}]
        assert cli("verify", path).status == 0
    then = expected(released, "bpf.duckdb")
    assert_same_rows(released / "bpf.duckdb", then["views"])
    cli("export", released / "bpf.duckdb", "--format=duckdb", "-o", released / "copy.duckdb")
    assert cli("verify", released / "copy.duckdb", "--digest", then["digest"]).status == 0
