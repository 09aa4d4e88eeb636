import csv
import io
import shutil
import subprocess
import sys

import pytest

from agentscope.report.user_sql import Result, write_table
from tests.support.invented import HOSTILE, cli, edited, guilty_run, honest_run, hostile_run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    for name, run in {"honest": honest_run(), "guilty": guilty_run(), "hostile": hostile_run()}.items():
        run.save(folder / f"{name}.duckdb")
    return folder


@pytest.fixture
def recording(folder):
    return folder / "hostile.duckdb"


def test_json_is_one_array_of_objects(recording):
    query = (
        "SELECT started_at, labels, argv, 1.5 AS a, 'nan'::DOUBLE AS a, sum(2) AS a_1 FROM runs GROUP BY ALL"
    )
    assert cli("sql", recording, query, "--format", "json").json() == [
        {
            "started_at": "2026-05-28T20:26:40.000000Z",
            "labels": {HOSTILE: HOSTILE},
            "argv": ["agent", HOSTILE],
            "a": 1.5,
            "a_2": None,
            "a_1": 2,
        }
    ]
    assert cli("sql", recording, "FROM runs LIMIT 0", "--format", "json").json() == []


def test_csv_has_no_formulas_and_keeps_numbers(recording):
    query = """SELECT '=1+1' AS "@sum", -2 AS n, NULL AS nothing, 'a,"b"' AS quoted"""
    rows = list(csv.reader(io.StringIO(cli("sql", recording, query, "--format", "csv").out)))
    assert rows == [["'@sum", "n", "nothing", "quoted"], ["'=1+1", "-2", "", 'a,"b"']]


@pytest.mark.parametrize("style", ["table", "json", "csv"])
def test_recorded_text_stays_text(recording, style):
    output = cli("sql", recording, "SELECT '::stop', * FROM steps, files", "--format", style).out
    assert "octocat" in output
    assert output.replace("\n", "").isprintable() and "##[" not in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())


def test_a_table_is_cut_only_to_fit_a_terminal():
    result = Result(["n", "path"], [(1234, "/a" * 100), (5, None)])
    piped, narrow = io.StringIO(), io.StringIO()
    write_table(result, piped)
    write_table(result, narrow, width=40)
    assert f"1234  {'/a' * 100}\n   5  NULL\n(2 rows)\n" in piped.getvalue()
    assert max(map(len, narrow.getvalue().splitlines())) == 40


@pytest.mark.parametrize(
    "query",
    ["DESCRIBE files", "PIVOT events ON kind USING count(*)", "EXPLAIN FROM runs;", "-- Which?\nFROM runs"],
)
def test_other_reading_statements_work(recording, query):
    assert cli("sql", recording, query).status == 0


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT pth FROM files", "Did you mean path?"),
        ("FROM zzz", "The views are"),
        ("SELECT '::1'::INET", "loads no extensions"),
        ("SELEKT 1", "syntax error"),
        ("DELETE FROM events", "only reads"),
        ("SELECT 1; SELECT 2", "only reads"),
        ("", "only reads"),
        ("FROM read_text('decoy.txt')", "no file"),
        ("SELECT len(list(n)) FROM range(100000000) t(n)", "--memory-limit"),
    ],
)
def test_a_bad_query_gets_one_line(recording, query, message):
    ran = cli("sql", recording, query, "--memory-limit", "50MB")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_ctrl_c_stops_a_runaway_query(recording):
    script = (
        "import os, signal, sys, threading; from agentscope.commands.main import run; "
        "import agentscope.export.sql_sources; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start(); sys.exit(run(sys.argv[1:]))"
    )
    query = "SELECT count(*) FROM range(1000000000000) t(n) WHERE hash(n) % 7 = 0"
    done = subprocess.run(
        [sys.executable, "-c", script, "sql", recording, query], capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.strip()) == (130, b"")


def test_a_forgotten_query_is_pointed_out(folder):
    for files in (["honest"], ["honest", "guilty"]):
        assert "and then the query" in cli("sql", *(folder / f"{name}.duckdb" for name in files)).err


def test_a_folder_is_queried_as_one_and_a_broken_file_is_left_out(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "runs [1]")
    (tmp_path / "runs [1]" / "broken.duckdb").write_text("no database")
    query = "SELECT count(DISTINCT run_id) AS runs, count(*) AS n FROM events JOIN runs USING (run_id)"
    alone = [cli("sql", path, query, "--format=json").json()[0]["n"] for path in folder.iterdir()]
    ran = cli("sql", tmp_path, query, "--format=json")
    assert ran.json() == [{"runs": 3, "n": sum(alone)}]
    assert ran.status == 2 and "broken.duckdb" in ran.err


def test_nothing_of_one_file_carries_over_to_the_next(folder, tmp_path):
    honest, guilty = folder / "honest.duckdb", folder / "guilty.duckdb"
    broken = edited(honest, tmp_path / "broken.duckdb", "DROP TABLE evidence_gaps")
    query = "SELECT run_id, count(*) AS n FROM findings RIGHT JOIN runs USING (run_id) GROUP BY ALL"
    alone = [cli("sql", path, query, "--format=json").json()[0] for path in (honest, guilty)]
    together = cli("sql", guilty, broken, honest, query, "--format=json").json()
    assert sorted(together, key=str) == sorted(alone, key=str) and alone[0] != alone[1]


def test_natural_guesses_work_or_name_the_right_column(tmp_path):
    path = guilty_run().save(tmp_path / "run.duckdb")
    query = (
        "SELECT DISTINCT p.command, name, s.duration > 0 AS took FROM files JOIN processes p "
        "USING (process_id) JOIN steps s ON s.step_id = p.step_id "
        "WHERE relative_path = 'cart.py' AND modifies"
    )
    found = cli("sql", path, query, "--format=json").json()
    assert found == [{"command": "bash -c echo 'x = 1' > cart.py", "name": "bash", "took": True}]
    for guess, answer in {
        "SELECT tokens FROM steps": "Did you mean input_tokens or output_tokens?",
        "SELECT p.cmdline FROM processes p": "Did you mean command or argv?",
        "SELECT step FROM changes": "Did you mean step_id?",
        "FROM diffs": "changed_files, changes, claims",
        "FROM commands": "Did you mean processes?",
        "FROM finding": "Did you mean findings?",
        "FROM files WHERE path = 'cart.py'": "`relative_path`",
        "FROM files WHERE op = 'write'": "`WHERE modifies`",
    }.items():
        assert answer in cli("sql", path, guess).err
