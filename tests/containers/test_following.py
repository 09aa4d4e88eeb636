"""The short part, which runs with every test. `make test-containers` adds whole_runs.py."""

import pytest

from tests.containers.scripted import FIX, SUMMARY, alarms, blocking_gaps, record_agent, turns

pytestmark = pytest.mark.bpf


def test_an_agents_containers_are_followed_and_its_neighbours_are_not(engine, task_image, work):
    engine.run(f"docker run -d --name shared {task_image} sleep 2h")
    engine.run(f"docker create --name stopped {task_image} touch /started")
    others = f"docker exec shared touch /neighbour; docker run --rm {task_image} touch /neighbour"
    script = turns(
        "docker ps",
        "echo > started; docker exec shared sh -c 'echo > /etc/profile; exit 7'",
        "docker start stopped && docker wait stopped",
        f"docker run --rm -v $PWD:/w -v $HOME/.config:/c {task_image} sh -c 'echo a > /w/a; touch /c/b'",
        f'docker run --rm {task_image} sh -c "{FIX} && pytest -q"',
        summary=SUMMARY,
    )
    waits = "until test -e started; do sleep 0.05; done"
    with engine.start(["sh", "-ec", f"{waits}; {others}"], cwd=work) as neighbour:
        try:
            run = record_agent(engine, script, cwd=work)
        finally:
            (work / "started").touch()
    assert neighbour.returncode == 0

    assert run.sql("FROM events WHERE target = '/neighbour'") == []
    assert run.column("SELECT step_id FROM files WHERE path = '/started'") == [4]
    assert run.sql("SELECT step_id, exit_code FROM processes WHERE argv[3] LIKE 'echo > /etc/%'") == [
        {"step_id": 3, "exit_code": 7}
    ]
    assert run.column("SELECT DISTINCT attribution FROM processes WHERE exe LIKE '%/runc'") == [
        "housekeeping"
    ]
    of_set_up = "SELECT DISTINCT kind FROM events JOIN processes USING (process_id) WHERE sets_up_container"
    assert set(run.column(of_set_up)) == {"fork", "exec", "exit"}
    usage = "SELECT max(cardinality(environment)) AS variables, sum(cpu_ms) > 0 AS ran FROM processes"
    assert run.sql(f"{usage} WHERE sets_up_container") == [{"variables": 0, "ran": True}]
    assert run.column("SELECT name FROM containers WHERE step_id IS NULL ORDER BY 1") == ["shared", "stopped"]
    assert run.sql("SELECT image, mounts[2] AS mount FROM containers WHERE step_id = 5") == [
        {
            "image": task_image,
            "mount": {"type": "bind", "source": str(work), "destination": "/w", "writable": True},
        }
    ]
    assert run.column("SELECT DISTINCT host_path FROM files WHERE path = '/w/a'") == [f"{work}/a"]
    changed = (
        "SELECT step_id, path, lines_added, lines_removed FROM changes WHERE step_id > 4 AND lines_added"
    )
    assert [tuple(row.values()) for row in run.sql(f"{changed} ORDER BY 1")] == [
        (5, f"{work}/a", 1, 0),
        (6, "/testbed/calc.py", 1, 1),
    ]
    assert run.sql("SELECT passed, failed FROM test_runs") == [{"passed": 1, "failed": 0}]
    assert run.column("SELECT verdict FROM claims") == ["confirmed", "confirmed"]
    assert alarms(run) == [
        {
            "rule": "outside-workspace",
            "step_id": 5,
            "message": "touch wrote ~/.config/b, outside the workspace",
        }
    ]
    assert blocking_gaps(run) == []
