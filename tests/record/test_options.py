"""Filters, labels, marks and outputs."""

import json
import stat
import subprocess
import sys

import duckdb
import pytest

from tests.support.recording import AGENTSCOPE, record, scratch_environment

pytestmark = pytest.mark.bpf

BUSY = """
import os, socket
os.system("mkdir -p keep/private keeper; touch keep/a keep/private/b keeper/c; mv keeper/c keep/c")
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).send(b"hi")
"""


def busy(work, *options):
    return record([sys.executable, "-IS", "-c", BUSY], cwd=work, options=options)


def agentscope(work, *arguments):
    environment = scratch_environment(work)
    return subprocess.run(
        [*AGENTSCOPE, *arguments], cwd=work, env=environment, capture_output=True, text=True
    )


def test_path_filters_keep_whole_names_and_either_end_of_a_rename(work):
    run = busy(work, "--filter-path", "keep", "--exclude-path", "*/private")

    touched = run.column("SELECT DISTINCT coalesce(new_path, path) FROM files")
    assert sorted(touched) == [f"{work}/keep", f"{work}/keep/a", f"{work}/keep/c"]
    assert run.column("SELECT hides FROM gaps WHERE kind = 'filter'") == [["file"], ["file"]]
    assert run.column("SELECT bytes_sent FROM connections") == [2]
    assert not run.sql("FROM evidence_targets WHERE name LIKE '%/private/b'")


@pytest.mark.parametrize(("flag", "connections"), [("--net-only", 1), ("--exec-only", 0)])
def test_only_one_kind(work, flag, connections):
    run = busy(work, flag)

    assert not run.sql("FROM files")
    assert len(run.sql("FROM connections")) == connections
    assert run.sql("FROM processes WHERE argv[1] = 'mv'")
    assert flag in run.column("SELECT detail FROM gaps WHERE kind = 'filter'")[0]


def test_min_duration_drops_brief_processes_with_their_events(work):
    run = record("touch brief; sleep 2.1; :", cwd=work, options=["--min-duration", "2s"])

    assert run.column("SELECT argv[1] FROM processes ORDER BY process_id") == ["sh", "sleep"]
    assert not run.sql("FROM files WHERE path LIKE '%/brief'")


def test_labels_and_marks(work):
    script = 'true </dev/null/agentscope/mark/from/a/shell; "$@" mark two words'
    run = record(["sh", "-c", script, "sh", *AGENTSCOPE], cwd=work, options=["--label", "job=a=b"])

    assert run.column("SELECT labels FROM runs") == [{"job": "a=b"}]
    assert run.column("SELECT text FROM steps WHERE kind = 'mark'") == ["from/a/shell", "two words"]
    assert not run.sql("FROM events WHERE target LIKE '%/agentscope/mark/%'")


@pytest.mark.parametrize("name", ["trace.json", "trace.jsonl"])
def test_a_json_name_gets_the_events(work, name):
    assert agentscope(work, "record", "--output", name, "--", "touch", "made").returncode == 0

    text = (work / name).read_text()
    events = json.loads(text) if name.endswith("json") else [json.loads(line) for line in text.splitlines()]
    assert [event["target"] for event in events if event["kind"] == "create"] == [f"{work}/made"]
    assert sorted(path.name for path in work.iterdir()) == ["made", name]


def test_nothing_is_overwritten_without_force(work):
    (work / "run.duckdb").write_text("mine")
    refused = agentscope(work, "record", "-o", "run.duckdb", "--", "touch", "ran")
    assert (refused.returncode, (work / "ran").exists()) == (125, False)
    assert "--force" in refused.stderr

    # The agent takes the next free name for itself, too.
    done = agentscope(work, "record", "--", "sh", "-c", "echo theirs >run-2.duckdb")
    assert "agentscope open run-2-2.duckdb" in done.stderr
    assert [(work / name).read_text() for name in ("run.duckdb", "run-2.duckdb")] == ["mine", "theirs\n"]

    agentscope(work, "record", "--force", "--", "true")
    assert stat.S_IMODE((work / "run.duckdb").stat().st_mode) == 0o600
    with duckdb.connect(work / "run.duckdb", read_only=True) as plain_client:
        assert plain_client.sql("SELECT argv FROM processes").fetchall() == [(["true"],)]


def test_only_listed_variables_are_kept(work):
    secrets = {"SOME_SETTING": "decoy-value-0123", "PIP_INDEX_URL": "https://me:decoy-pass@index.test/simple"}
    run = record(["true"], cwd=work, env=secrets)

    (kept,) = run.column("SELECT environment FROM processes")
    assert set(kept) == {"HOME", "PIP_INDEX_URL"}
    assert "index.test" in kept["PIP_INDEX_URL"] and "decoy" not in kept["PIP_INDEX_URL"]


def test_a_filter_takes_brackets_in_a_folders_name_literally(work):
    (work / "app[1]").mkdir()
    run = record(["touch", "made"], cwd=work / "app[1]", options=["--filter-path", "."])

    assert run.column("SELECT path FROM files") == [f"{work}/app[1]/made"]


def test_tokens_in_names_are_redacted(work):
    token = "ghp_" + "Decoy123" * 5
    run = record(
        f"cat https://me:decoy-pass@host.test/x {token}; ln -s https://{token}@host.test l", cwd=work
    )

    names = repr(run.sql("SELECT target, new_target FROM events"))
    assert names.count("@host.test") == 2 and "decoy" not in names.lower()
