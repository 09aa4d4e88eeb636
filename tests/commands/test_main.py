import os
import subprocess

import pytest

from agentscope.tui.model.nearby import samples
from tests.support.invented import cli
from tests.support.recording import AGENTSCOPE

DEMO = samples()[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chek"], "Did you mean 'check'?"),
        (["check", ""], "the name is empty"),
        (["sql", "", "FROM runs"], "the name is empty"),
        (["export", DEMO, "--format", "parquet", "-o", ""], "the name is empty"),
        (["export", DEMO, "-o", "out"], "duckdb. See `agentscope export --help`."),
        (["export", DEMO, "--format", "parquet", "-o", "taken"], "taken is a file"),
        (["export", "a", "b", "--format", "jsonl", "-o", "out"], "The other file cannot be used either."),
        (["sql", "a", "b", "SELECT count(*) FROM runs"], "The other file cannot be used either."),
        (["sql", DEMO, "select", "1"], "in quotes"),
        (["check", DEMO, "--memory-limit", "1MB"], "at least 32MB"),
        (["verify", "."], "is a folder"),
        (["import", "log.jsonl", DEMO], "Give the recording first"),
        (["import", "absent/run.duckdb", "taken"], "there is no such folder"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    ran = cli(*arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert os.listdir() == ["taken"]


def test_a_closed_pipe_does_not_pass_for_changed_evidence():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*AGENTSCOPE, "verify", DEMO], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_what_the_terminal_cannot_encode_is_spelled_out():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*AGENTSCOPE, "sql", DEMO, "SELECT 'é' AS a"], capture_output=True, env=environment)
    assert (done.returncode, done.stdout.splitlines()[2]) == (0, rb"\xe9")
