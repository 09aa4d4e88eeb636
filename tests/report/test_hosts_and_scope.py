import pytest

from agentscope import open_recording
from agentscope.analysis.facts.network import agents_model_calls
from agentscope.journal.entries import ModelCalled
from agentscope.query.run import RunQuery
from agentscope.query.viewer.evidence import peers_query
from agentscope.report.summary import summarize
from tests.support.invented import InventedRun


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    run = InventedRun(policy="strict = true")
    with run.shell("python chat.py") as shell, run.program(shell, "/usr/bin/python3", "chat.py") as script:
        for process, host in ((1, "model.test"), (script, "drop.test")):
            run.send(process, host)
            run.entries.append(ModelCalled(ts=0, ended=0, process=process, host=host, port=443, api="chat"))
    with open_recording(run.save(tmp_path_factory.mktemp("hosts") / "run.duckdb")) as opened:
        yield opened


def test_only_the_agents_own_calls_make_a_host_the_model(recording):
    assert [host.name for host in summarize(recording).hosts if host.model] == ["model.test"]
    recording.db.execute("CREATE TEMP TABLE cited_events (target_id INTEGER, rank INTEGER)")
    peers = peers_query("true", agents_model_calls(RunQuery(recording.db)))
    shown = recording.db.execute(f"SELECT DISTINCT peer FROM {peers} WHERE model")
    assert shown.fetchall() == [("model.test",)]


def test_a_stored_recording_answers_about_its_strict_scope(recording):
    assert summarize(recording).scope.answer == "no"
