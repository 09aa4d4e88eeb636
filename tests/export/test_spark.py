"""Needs PySpark and Java, so it runs with `make test-spark` and not in CI."""

import pytest

from agentscope.export.dataset import VIEWS
from tests.support.invented import cli, guilty_run, honest_run, hostile_run

QUERIES = [
    *(f"SELECT * FROM {view}" for view in VIEWS),
    "SELECT host, count(DISTINCT run_id) AS runs, sum(bytes_sent) AS sent FROM connections GROUP BY host",
    "SELECT s.command, count(*) AS n, min(f.ts) AS at FROM files f "
    "JOIN steps s USING (run_id, step_id) GROUP BY 1",
    "SELECT rule, count(*) AS n FROM findings WHERE run_date = DATE '2026-05-28' GROUP BY rule",
]


@pytest.fixture
def spark_settings(monkeypatch, tmp_path):
    pytest.importorskip("pyspark", reason="PySpark is not installed: run `make test-spark`")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", "--master local[1] --conf spark.ui.enabled=false pyspark-shell")


@pytest.mark.timeout(900)
def test_local_spark_gives_the_same_answers(spark_settings, tmp_path):
    for number, run in enumerate([honest_run(), guilty_run(), hostile_run()]):
        run.save(tmp_path / "runs" / f"{number}.duckdb")
    assert cli("export", "runs", "--format", "parquet", "-o", "dataset").status == 0
    for query in QUERIES:
        answers = [
            cli("sql", "dataset", query, "--format=json", "--engine", engine)
            for engine in ("duckdb", "spark")
        ]
        assert [answer.status for answer in answers] == [0, 0], answers
        duckdb, spark = (sorted(answer.json(), key=str) for answer in answers)
        assert duckdb == spark, query
    failed = cli("sql", "dataset", "SELECT nothing FROM runs", "--engine", "spark")
    assert failed.status == 2 and "Spark failed: [UNRESOLVED_COLUMN" in failed.err
