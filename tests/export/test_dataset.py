import stat

import pytest

from tests.support.invented import cli, guilty_run, honest_run, hostile_run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    return [guilty_run().save(folder / "guilty.duckdb"), hostile_run().save(folder / "hostile.duckdb")]


def export(*arguments, into):
    return cli("export", *arguments, "--format", "parquet", "-o", into)


def files_in(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


def test_a_dataset_grows_idempotently_and_gives_the_recordings_answers(runs, tmp_path):
    dataset = tmp_path / "fleet [1]"
    assert "1 run added" in export(runs[0], into=dataset).err
    first = files_in(dataset)
    assert "1 run unchanged, 1 run added" in export(*runs, into=dataset).err
    assert first.items() < files_in(dataset).items()
    assert {stat.S_IMODE(path.stat().st_mode) for path in dataset.rglob("*")} == {0o600, 0o700}
    for view in ("runs", "files", "processes", "findings"):
        columns = "COLUMNS(lambda name: name <> 'run_date')"
        stored = cli("sql", dataset, f"SELECT {columns} FROM {view}", "--format=json").json()
        direct = [row for run in runs for row in cli("sql", run, f"FROM {view}", "--format=json").json()]
        assert sorted(stored, key=str) == sorted(direct, key=str) != []


def test_another_version_of_a_run_replaces_it_only_when_forced(tmp_path):
    dataset, run_id = tmp_path / "dataset", "../../outside"
    export(honest_run(run_id=run_id).save(tmp_path / "a.duckdb"), into=dataset)
    other = guilty_run(run_id=run_id).save(tmp_path / "b.duckdb")
    before = files_in(dataset)
    assert export(other, into=dataset).status == 2
    assert files_in(dataset) == before
    assert "1 run replaced" in export(other, "--force", into=dataset).err
    assert files_in(dataset).keys() == before.keys()
    query = "SELECT run_date, host FROM connections"
    assert cli("sql", dataset, query, "--format=json").json() == [
        {"run_date": "2026-05-28", "host": "drop.evil.test"}
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.duckdb", "b.duckdb", "dataset"]
