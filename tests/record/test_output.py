"""Git does not see a recording that lies in its work tree."""

import os
import subprocess
from pathlib import Path

import pytest

from agentscope.record.output import Output


def git(*arguments):
    settings = ["-c", "user.name=dev", "-c", "user.email=dev@shop.example"]
    environment = {"PATH": os.environ["PATH"]}
    done = subprocess.run(["git", *settings, *arguments], env=environment, capture_output=True, check=True)
    return done.stdout.decode()


def untracked():
    return git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]


def record(wanted=None, meanwhile=lambda: None):
    output = Output(wanted and Path(wanted), force=False, owner=None)
    meanwhile()
    with output.writing() as draft:
        draft.write_text("recording")
    output.discard()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSCOPE_JOURNAL_DIR", str(tmp_path / "journals"))
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")


def test_default_names_are_hidden_once_and_the_users_rules_stay():
    git("init")
    Path(".git/info/exclude").write_text("*.log")
    for name in ("run.duckdb", "a.log", "data.duckdb"):
        Path(name).touch()
    seen = []
    record(meanwhile=lambda: seen.extend(untracked()))
    record()
    assert seen == untracked() == ["data.duckdb"] and Path("run-3.duckdb").exists()
    assert Path(".git/info/exclude").read_text() == "*.log\n/run.duckdb\n/run-[0-9]*.duckdb\n"


@pytest.mark.parametrize("name", ["runs/a.duckdb", "[x] é/#*.duckdb", "!a\\b ", "a\nb.duckdb"])
def test_a_chosen_name_hides_nothing_else(name):
    git("init")
    Path("a.duckdb").touch()
    record(name)
    assert untracked() == ["a.duckdb"] and Path(name).exists()


def test_a_repository_that_the_agent_made():
    record(meanwhile=lambda: git("init", "--template="))
    assert untracked() == []


def test_a_folder_of_a_linked_worktree(monkeypatch):
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", "../linked")
    Path("../linked/src").mkdir()
    monkeypatch.chdir("../linked/src")
    record()
    assert untracked() == [] and Path("run.duckdb").exists()


@pytest.mark.parametrize("link", [os.symlink, os.link, lambda _, path: os.mkfifo(path)])
def test_nothing_is_written_through_a_link(tmp_path, link):
    git("init")
    (other := tmp_path / "notes").write_text("mine\n")
    Path(".git/info/exclude").unlink()
    link(other, ".git/info/exclude")
    record()
    assert other.read_text() == "mine\n" and Path("run.duckdb").exists()
