import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from agentscope.commands import common
from agentscope.store import opening
from agentscope.tui.choices import samples
from tests.support.invented import cli, honest_run
from tests.support.recording import AGENTSCOPE, scratch_environment

DEMO = samples()[0]
SCRIPT = Path(sysconfig.get_path("scripts"), "agentscope")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chek"], "Did you mean 'check'?"),
        (["check", ""], "The name is empty"),
        (["sql", "", "FROM runs"], "The name is empty"),
        (["export", DEMO, "--format", "parquet", "-o", ""], "The name is empty"),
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


@pytest.mark.parametrize("query", ["SELECT error('##[error]x')", "SELECT '##vso[task.complete]'::INT"])
def test_an_error_gives_ci_no_command(query):
    ran = cli("sql", DEMO, query)
    assert ran.status == 2 and r"\x23#" in ran.err and "##" not in ran.err


@pytest.fixture
def project(tmp_path):
    """Each of its modules has a name that agentscope imports, and fails when it is imported."""
    for name in ("queue", "json", "click", "duckdb", "pickle", "socket", "tempfile"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the project ran')")
    return tmp_path


def run_in(project, *command):
    environment = scratch_environment(project, {"PYTHONPATH": f"{project}::."})
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("command", [AGENTSCOPE, [SCRIPT]], ids=["module", "script"])
def test_the_projects_modules_are_not_imported_even_by_workers(project, command):
    for number in range(4):
        honest_run().save(project / f"runs/{number}.duckdb")
    done = run_in(project, *command, "check", "runs")
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stderr


@pytest.mark.bpf
def test_the_agent_alone_gets_pythonpath(project):
    for name in ("sitecustomize", "re", "agentscope"):
        (project / f"{name}.py").write_text("raise SystemExit('the project ran')")
    done = run_in(project, SCRIPT, "record", "--", "sh", "-c", "env | grep ^PYTHON")
    assert (done.returncode, done.stdout) == (0, f"PYTHONPATH={project}::.\n"), done.stderr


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


@pytest.mark.parametrize("arguments", [["--help"], ["mark", "here"]])
def test_help_and_mark_import_nothing_heavy(arguments):
    script = "import sys; from agentscope.commands.main import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert "click" in done.stdout.split()
    assert {"duckdb", "textual", "rich", "numpy"}.isdisjoint(done.stdout.split())


def test_the_default_memory_limit_is_the_stores():
    assert common.MEMORY_LIMIT == opening.MEMORY_LIMIT
