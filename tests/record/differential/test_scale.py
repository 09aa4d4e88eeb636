import shutil
import subprocess
import sys

import pytest

from tests.record.differential.harness import WORKLOADS, Run, assert_same

EXECS, WORKERS = 5_000, 16

BYSTANDER = """
import os, socket, subprocess, sys, time
print(flush=True)
while True:
    with open("bystander-file", "w") as file:
        file.write("bystander-text")
    os.rename("bystander-file", "bystander-renamed")
    subprocess.run(["/bin/true", "bystander-argument"])
    with socket.create_server(("127.0.0.77", 0)) as server:
        client = socket.create_connection(server.getsockname())
        client.send(b"POST / HTTP/1.1\\r\\nHost: bystander.test\\r\\n\\r\\n")
    print(flush=True)
    time.sleep(0.02)
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.slow
def test_5000_execs_from_16_workers_have_the_right_parents(backend, tmp_path):
    subprocess.run(["cc", "-static", "-o", tmp_path / "swarm", WORKLOADS / "swarm.c"], check=True)
    run = Run(backend, tmp_path, tmp_path / "swarm", EXECS, WORKERS)
    workers = [entry["worker"] for entry in run.log]
    recorded = run.rows(
        "SELECT child.argv[2]::INTEGER, parent.pid, child.exit_code FROM processes child"
        " JOIN processes parent ON parent.process_id = child.parent_id WHERE child.argv[1] = 'numbered'"
    )
    assert_same(recorded, [(number, workers[number % WORKERS], 0) for number in range(EXECS)])


@pytest.mark.slow
def test_a_process_outside_the_tree_leaves_no_trace(backend, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (inside := tmp_path / "inside").mkdir()
    with subprocess.Popen(
        [sys.executable, "-S", "-c", BYSTANDER], cwd=outside, stdout=subprocess.PIPE
    ) as other:
        try:
            other.stdout.readline()
            run = Run(backend, inside, "random_processes.py", 1)
            assert other.poll() is None
        finally:
            other.kill()
        assert other.stdout.read(), "the bystander did nothing during the recording"

    assert run.rows("SELECT count(DISTINCT pid) FROM processes") == [(1 + len(run.log),)]
    for view in ("runs", "events", "processes", "connections", "steps", "gaps", "evidence_targets"):
        assert (
            run.rows(f"SELECT v FROM {view} v WHERE regexp_matches(v::VARCHAR, 'bystander|127.0.0.77')") == []
        )
