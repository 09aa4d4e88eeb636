"""Contents when the recorder is killed, events are lost, or somebody else edits the workspace."""

import json
import signal
import sys
import time

import pytest

from agentscope.journal.location import find_journal
from tests.record.contents.operations import shell, tree
from tests.support.invented import cli
from tests.support.recording import record
from tests.support.running import Recorder, until

pytestmark = pytest.mark.bpf

HISTORY = (
    "SELECT text, process_id IS NOT NULL AS by_run FROM contents WHERE relative_path = ? ORDER BY version_id"
)


def history(run, name):
    return [tuple(row.values()) for row in run.sql(HISTORY, [name])]


@pytest.mark.parametrize("backend", ["bpf", "strace"])
def test_versions_and_a_running_programs_output_outlast_a_killed_recorder(work, backend):
    (work / "a").write_text("old\n")
    (work / "hangs.py").write_text("import os, time\nos.write(1, b'a line\\nhalf a')\ntime.sleep(200)\n")
    (work / ".env").write_text("API_KEY=decoy-7Yw1Kd9Fh3Js\n")
    script = f"cp .env b; echo new > a; : > started; {sys.executable} -BS -m unittest hangs"
    with Recorder(work, "--backend", backend, "sh", "-c", script) as recorder:
        recorder.await_file("started")
        recorder.await_rows("FROM contents, outputs WHERE contents.text = 'new\n'")
        run = recorder.finish(signal.SIGKILL)
    journal = find_journal(run.path).read_bytes()
    assert b"a line" in journal and b"7Yw1Kd9Fh3Js" not in journal
    assert run.column("SELECT text FROM outputs") == ["a line\n"]
    assert "-old\n+new\n" in cli("diff", run.path).out
    assert cli("restore", run.path, "a").out == "restored a\n"
    assert (work / "a").read_text() == "old\n"


def test_files_that_are_not_kept_are_renamed_back_or_left(work):
    shell(
        "mkdir src; echo '*.db' | tee .gitignore > src/.gitignore; echo '*.log' >> src/.gitignore;"
        "echo 1 > src/a.log; echo 2 > src/a.db; echo 33 > b.db; echo 444 > c.db; truncate -s 5M src/large",
        work,
    )
    start = tree(work)
    run = record("mv src lib; mv b.db b.old; mv c.db c.old; echo more >> c.old", cwd=work)
    assert "refused c.old: it may hold the only copy of c.db\n" in cli("restore", run.path).out
    assert tree(work) == {"c.old": (b"444\nmore\n", start.pop("c.db")[1]), **start}


def test_a_change_with_no_event_is_found_and_given_to_no_process(work):
    for name in ("shared", "edited", "removed"):
        (work / name).write_text("old\n")
    script = f": > started; {until('go')}; cat shared; sleep 0.5; sed -i s/user/agent/ shared"
    with Recorder(work, "sh", "-c", script) as recorder:
        recorder.await_file("started")
        for name in ("shared", "edited"):
            (work / name).write_text("user\n")
        (work / "removed").unlink()
        time.sleep(0.2)
        (work / "go").touch()
        run = recorder.finish()
    assert history(run, "shared") == [("old\n", False), ("user\n", False), ("agent\n", True)]
    assert history(run, "edited") == [("old\n", False), ("user\n", False)]
    assert history(run, "removed") == [("old\n", False), (None, False)]
    assert "changes to 3 files that no traced process made" in cli("diff", run.path, "shared", "*ed").err


def test_the_agents_log_is_no_change(work):
    lines = [json.dumps({"role": role, "content": "Hello."}) for role in ("user", "assistant")]
    run = record("".join(f"echo '{line}' >> log.jsonl; " for line in lines) + "echo a > a", cwd=work)
    assert run.column("SELECT count(*) FROM steps") == [2]
    assert run.column("SELECT DISTINCT relative_path FROM contents") == ["a"]
