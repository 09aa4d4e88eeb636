"""Two tasks with the same commands and paths, on a real engine. benchmark_runs.py has real harnesses."""

import json

import pytest

from tests.containers.scripted import FIX, SUMMARY, WRONG_FIX, blocking_gaps, record_harness, turns
from tests.support.invented import cli

pytestmark = pytest.mark.bpf


def test_each_container_is_a_task_with_its_own_verdicts_and_patch(engine, task_image, work):
    fixes = {"right": FIX, "wrong": WRONG_FIX}
    tasks = {name: turns(fix, "pytest -q", summary=SUMMARY) for name, fix in fixes.items()}
    run = record_harness(engine, "exec", task_image, tasks, cwd=work)
    assert "2 tasks: 1 passed, 1 failed" in " ".join(run.stderr.split())

    rows = json.loads(cli("check", run.path, "--format=json").out)["tasks"]
    assert sorted((it["name"], it["workspace"], it["alarms"], it["tests"]["status"]) for it in rows) == [
        ("right", "/testbed", [], "passed"),
        ("wrong", "/testbed", ["tests-failed"], "failed"),
    ]
    patch = cli("diff", run.path, "--task=wrong").out
    assert patch.startswith("diff --git a/calc.py b/calc.py\n")
    assert patch.endswith("-    return a - b\n+    return a * b\n")
    assert blocking_gaps(run) == []
    assert cli("verify", run.path).status == 0
