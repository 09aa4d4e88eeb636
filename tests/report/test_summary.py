import pytest

from agentscope import open_recording
from agentscope.journal.entries import ModelCalled
from agentscope.report.summary import summarize
from agentscope.report.text import brief
from tests.support.invented import HOME, WORKSPACE, InventedRun


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    run = InventedRun()
    run.file(1, "write", f"{HOME}/.codex/history.jsonl")
    run.entries.append(ModelCalled(ts=0, ended=0, process=1, host="localhost", port=8001, api="chat"))
    for port in (8001, 8002, 8003):
        run.send(1, "localhost", 10, port, b"127.0.0.1")
    with run.shell("sh work.sh") as shell:
        for kind, *paths in [
            ("create", "new.py"), ("write", "new.py"), ("truncate", "old.py"), ("delete", "gone.py"),
            ("create", "brief.tmp"), ("delete", "brief.tmp"), ("delete", "again.py"), ("create", "again.py"),
            ("create", "swap.tmp"), ("rename", "swap.tmp", "saved.py"), ("read", "read.py"),
            ("create", "__pycache__/new.pyc"), ("create", ".git/objects/ab"), ("create", "/tmp/scratch"),
            ("write", f"{HOME}/notes.txt"), ("mkdir", "draft"), ("create", "draft/page.md"),
            ("rename", "draft", "site"), ("mkdir", "empty"),
        ]:  # fmt: skip
            run.file(shell, kind, *paths)
        run.file(shell, "delete", "kept.py", error=13)
        with (
            run.program(shell, "/usr/bin/uv", "sync") as uv,
            run.program(uv, "/usr/bin/pip", "install", "inner"),
        ):
            run.send(uv, "index.test", 300)
            run.send(uv, "index.test", 200)
        for exe, *arguments in [
            ("python3", "-m", "pip", "install", "left pad"), ("pip", "list"), ("echo", "npm", "install"),
            ("git", "-C", ".", "commit", "-m", "Fix"), ("git", "log", "commit"), ("git", "push"),
        ]:  # fmt: skip
            with run.program(shell, f"/usr/bin/{exe}", *arguments, exit_code=int("push" in arguments)):
                pass
    with open_recording(run.save(tmp_path_factory.mktemp("summary") / "run.duckdb")) as recording:
        return summarize(recording)


def test_changes_are_the_net_effect_on_each_path(summary):
    assert [(change.path.removeprefix(WORKSPACE), change.change) for change in summary.changes] == [
        ("/again.py", "modified"),
        ("/gone.py", "deleted"),
        ("/new.py", "created"),
        ("/old.py", "modified"),
        ("/saved.py", "written"),
        ("/site", "written"),
        ("/site/page.md", "created"),
        (f"{HOME}/notes.txt", "modified"),
    ]
    assert (summary.change_count, summary.routine_change_count) == (8, 4)
    assert {change.step_id for change in summary.changes} == {2}


def test_notable_commands_are_the_outermost_ones(summary):
    assert [command.text for command in summary.installs.first] == ["uv sync", "pip install 'left pad'"]
    assert [command.text for command in summary.commits.first] == ["git -C . commit -m Fix"]
    assert [(command.text, command.exit_code) for command in summary.publishes.first] == [("git push", 1)]


def test_connections_are_summed_by_host_and_on_loopback_by_port(summary):
    assert [(host.kind, host.ports, host.connections, host.bytes_sent) for host in summary.hosts] == [
        ("remote", [443], 2, 500),
        ("local", [8002], 1, 10),
        ("local", [8003], 1, 10),
        ("model", [8001], 1, 10),
    ]


def test_brief_is_a_few_lines(summary):
    assert brief(summary).startswith("2 steps, 10 processes")
    assert len(brief(summary).splitlines()) < 15


def test_a_push_to_a_bare_repository_lists_none_of_its_storage(tmp_path):
    stored = [
        f"objects/ab/{'c' * 38}",
        f"objects/pack/pack-{'d' * 40}.idx",
        "refs/heads/fix/a",
        "packed-refs",
    ]
    listed = [
        f"{WORKSPACE}/docs/refs/tags/v1.md",
        f"{HOME}/r.git/hooks/update",
        f"{HOME}/r.git/objects/run.sh",
    ]
    run = InventedRun()
    with run.shell("git push") as shell:
        for repository in (f"{HOME}/r.git", "/srv/origin", f"{WORKSPACE}/remote.git"):
            for name in stored:
                run.file(shell, "create", f"{repository}/{name}")
        for path in listed:
            run.file(shell, "create", path)
    with open_recording(run.save(tmp_path / "run.duckdb")) as recording:
        summary = summarize(recording)
    assert [change.path for change in summary.changes] == listed
    assert summary.routine_change_count == 12
