import os
import signal
from pathlib import Path

from agentscope.journal.file import JournalWriter
from agentscope.journal.location import journal_name, make_folder
from agentscope.report.batch import find_recordings, for_each
from tests.support.invented import cli, honest_run


def test_folders_are_searched_and_each_file_is_found_once(tmp_path):
    for name in ("b.duckdb", "day/a.duckdb", "notes.txt", ".agentscope-x/partial.duckdb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "latest.duckdb").symlink_to("b.duckdb")
    found = find_recordings([tmp_path / "b.duckdb", tmp_path])
    assert found == [tmp_path / "b.duckdb", tmp_path / "day/a.duckdb"]


def test_a_run_whose_recorder_was_killed_is_found_by_its_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSCOPE_JOURNAL_DIR", str(tmp_path))
    output = tmp_path / "runs" / "killed.duckdb"
    output.parent.mkdir()
    journal = JournalWriter(make_folder() / journal_name(output))
    journal.append(honest_run(recorder_paths=[str(output)]).entries)
    journal.close()
    ran = cli("check", output.parent)
    assert ran.status == 3
    assert "the recording is incomplete" in " ".join(ran.out.split())


class Action:
    """Unpickling this calls a function, in the worker that receives it."""

    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_a_file_that_kills_its_worker_costs_only_itself(capsys):
    fatal = Action(signal.raise_signal, (signal.SIGKILL,))
    paths = [Path(f"run-{number}") for number in range(20)]
    done, failed = for_each([*paths[:2], fatal, *paths[2:]], os.fspath, "Checking")
    assert done == list(map(str, paths))
    assert [each.path for each in failed] == [fatal]
    assert capsys.readouterr().err == "Checking: 10 of 21\nChecking: 20 of 21\n"
