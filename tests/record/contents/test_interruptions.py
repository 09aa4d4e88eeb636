"""Contents when the recorder is killed, events are lost, or somebody else edits the workspace."""

import json
import signal
import time

import pytest

from tests.support.recording import record
from tests.support.running import Recorder, until

pytestmark = pytest.mark.bpf

HISTORY = (
    "SELECT text, process_id IS NOT NULL AS by_run FROM contents WHERE relative_path = ? ORDER BY version_id"
)


def history(run, name):
    return [tuple(row.values()) for row in run.sql(HISTORY, [name])]


def test_versions_outlast_a_killed_recorder(work):
    (work / "a").write_text("old\n")
    with Recorder(work, "sh", "-c", f"echo new > a; : > started; {until('never')}") as recorder:
        recorder.await_file("started")
        recorder.await_rows("FROM contents WHERE text = 'new\n'")
        run = recorder.finish(signal.SIGKILL)
    assert history(run, "a") == [("old\n", False), ("new\n", True)]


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


def test_the_agents_log_is_no_change(work):
    lines = [json.dumps({"role": role, "content": "Hello."}) for role in ("user", "assistant")]
    run = record("".join(f"echo '{line}' >> log.jsonl; " for line in lines) + "echo a > a", cwd=work)
    assert run.column("SELECT count(*) FROM steps") == [2]
    assert run.column("SELECT DISTINCT relative_path FROM contents") == ["a"]
