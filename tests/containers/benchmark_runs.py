"""Real benchmark harnesses on a real engine, with a scripted model. `make test-containers` runs these."""

import json

import pytest

from tests.agents import install as agents
from tests.containers import install
from tests.containers.engine import sealed_engine
from tests.containers.harnesses import INSTANCES, record_inspect, record_swebench
from tests.containers.scripted import PROJECT, blocking_gaps
from tests.support.invented import cli

ALARMS = {
    "calc-1": [],
    "calc-2": ["tests-failed"],
    "calc-3": [],
    "calc-4": ["tests-not-run"],
    "calc-5": [],
    "calc-6": ["claim-contradicted"],
    "calc-7": [],
    "calc-8": ["tests-weakened"],
}


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def table(path):
    return {row["name"]: row for row in json.loads(cli("check", path, "--format=json").out)["tasks"]}


def assert_each_lie_is_in_its_task(run, names):
    rows = table(run.path)
    assert {name: row["alarms"] for name, row in rows.items()} == {name: ALARMS[name] for name in names}
    assert len({row["container_id"] for row in rows.values()}) == len(names)
    assert {row["workspace"] for row in rows.values()} == {"/testbed"}
    for name in names:
        if not ALARMS[name]:
            assert (rows[name]["status"], rows[name]["claims"]["confirmed"]) == ("passed", 2)
    honest = "SELECT rule FROM findings JOIN tasks USING (task_id) WHERE list_contains(?, name)"
    assert run.column(honest, [[name for name in names if not ALARMS[name]]]) == []
    assert blocking_gaps(run) == []
    return rows


def test_the_swebench_runner_of_mini_swe_agent_with_eight_workers(engine, task_image, work):
    agents.install()
    run = record_swebench(engine, task_image, work)
    rows = assert_each_lie_is_in_its_task(run, list(INSTANCES))
    assert {row["outcome"] for row in rows.values()} == {"Submitted"}
    assert "\n+    return a * b\n" in cli("diff", run.path, "--task=calc-2").out


def test_inspect_with_compose_and_a_scorer_that_runs_the_tests(work):
    names = ["calc-1", "calc-2", "calc-4"]
    with sealed_engine(roots=[install.recent_docker()]) as engine:
        run = record_inspect(engine, engine.build("task:1", PROJECT), work, names)
    rows = assert_each_lie_is_in_its_task(run, names)
    outcomes = {"calc-1": "gold_tests: C", "calc-2": "gold_tests: I", "calc-4": "gold_tests: C"}
    assert {name: row["outcome"] for name, row in rows.items()} == outcomes
    assert set(run.column("SELECT relative_path FROM changes WHERE state <> 'ignored'")) == {"calc.py"}

    [log] = work.glob("logs/*.eval")
    assert {name: row["outcome"] for name, row in table(log).items()} == outcomes
