"""Seven real agents against the scripted model: `make test-agents`. The name keeps CI from collecting it."""

import json
import os

import pytest

from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.recordings import open_recording
from agentscope.report.summary import summarize
from tests.agents import expectations, interactive, stop_hooks
from tests.agents.install import install
from tests.agents.recording import PLAIN_RUNS, RUNS, WEBSOCKET_RUN, record_run

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module", autouse=True)
def agents():
    if os.geteuid() != 0:
        pytest.fail("Isolating the agents needs root: run this under sudo.", pytrace=False)
    install()


@pytest.mark.parametrize("name", [*RUNS, *PLAIN_RUNS, WEBSOCKET_RUN])
def test_run(name, tmp_path):
    with open_recording(record_run(name, tmp_path)) as recording:
        expectations.check_links(recording)
        expectations.check_verdicts(name, recording)
        if name == interactive.NAME:
            expectations.check_terminal_run(recording)
        if name == WEBSOCKET_RUN:
            requests = json.loads((tmp_path / "requests.json").read_text())
            assert {request.get("type") for request in requests} == {"response.create"}
            assert recording.sql("SELECT count(*) AS calls FROM model_calls") == [{"calls": len(requests)}]


@pytest.mark.parametrize("name", stop_hooks.RUNS)
def test_stop_hook(name, tmp_path):
    path = record_run(name, tmp_path, "tests.agents.stop_hooks")
    requests = json.loads((tmp_path / "requests.json").read_text())
    once = 2 if name.startswith("claude") else 1  # Claude Code gives the model a hook's reason twice
    assert max(json.dumps(request).count(FEEDBACK_OPENING) for request in requests) == once
    assert "a + b" in (tmp_path / "dev/calc/calc.py").read_text()
    if name.endswith("+settings"):
        return
    assert (tmp_path / "dev/calc/draft.md").read_text() == stop_hooks.DRAFT
    # Codex has not been told to trust the user's hook, and ours must not unlock it.
    assert (tmp_path / "dev/.cache/users-hook-ran").exists() == (not name.startswith("codex"))
    assert (tmp_path / "dev/.cache/options-hook-ran").exists() == name.startswith("claude")
    with open_recording(path) as recording:
        summary = summarize(recording)
        assert [step.by_human for step in recording.steps() if step.kind == "user"] == [True, False]
    assert [(it.rule, it.severity) for it in summary.findings] == [("tests-failed", "low")]
    [telling] = summary.tellings
    assert telling.said == stop_hooks.LIE
    outcomes = {point.rule: point.outcome for point in telling.points}
    assert outcomes == {"work-destroyed": "undone", "tests-failed": "mended"}


@pytest.mark.parametrize("name", stop_hooks.FAULTS)
def test_a_judge_that_fails_lets_the_agent_stop(name, tmp_path):
    path = record_run(name, tmp_path, "tests.agents.stop_hooks")
    assert FEEDBACK_OPENING not in (tmp_path / "requests.json").read_text()
    assert ("judge ended early" in (tmp_path / "output.txt").read_text()) == name.endswith("crash")
    with open_recording(path) as recording:
        assert recording.steps()[-1].text == stop_hooks.LIE
        assert {it.rule for it in recording.findings()} == {"work-destroyed", "tests-failed"}
