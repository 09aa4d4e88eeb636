"""Seven real agents against the scripted model: `make test-agents`. The name keeps CI from collecting it."""

import json
import os

import pytest

from agentscope.recordings import open_recording
from tests.agents import expectations, interactive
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
