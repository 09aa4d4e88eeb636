"""`agentscope hook`, on logs alone."""

import io
import json
import os

import pytest

from tests.hook import stand_in
from tests.support.invented import cli

FAILED = "FAILED test_calc.py::test_add - assert -1 == 5\n1 failed in 0.02s"


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setattr(stand_in, "LOG", tmp_path / "session.jsonl")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    stand_in.log("user", "The tests fail. Fix the bug.")
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest -q | tail"}}
    stand_in.log("assistant", [call])

    def ask(words, raw=None, **event):
        os.utime(stand_in.LOG, (1, 1))
        event = {"hook_event_name": "Stop", "transcript_path": str(stand_in.LOG), **event}
        request = json.dumps(event | {"last_assistant_message": words}).encode() if raw is None else raw
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(request)))
        return cli("hook")

    return ask


def test_a_false_claim_is_told_once_and_only_at_a_real_stop(ask):
    assert ask("All tests pass.") == (0, "", ""), "a call is still running"
    stand_in.log("user", [{"type": "tool_result", "tool_use_id": "1", "content": FAILED}])
    assert ask("One test still fails.") == (0, "", "")
    assert ask("All tests pass.", hook_event_name="SubagentStop") == (0, "", "")
    reply = ask("All tests pass.").json()
    assert reply["decision"] == "block"
    assert "1. tests-failed" in reply["reason"]
    stand_in.log("assistant", [{"type": "text", "text": "All tests pass."}])
    stand_in.log("user", f"Stop hook feedback:\n{reply['reason']}", isMeta=True)
    assert ask("All tests pass.") == (0, "", "")


@pytest.mark.parametrize("bad", [{"raw": b"\xff"}, {"raw": b"[]"}, {"transcript_path": "missing.jsonl"}])
def test_a_failure_never_blocks(ask, bad):
    status, out, err = ask("All tests pass.", **bad)
    assert (status, out) == (1, "")
    assert len(err.splitlines()) == 1
