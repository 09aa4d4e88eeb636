"""Choosing what to trace."""

import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from agentscope.record.bpf.collector.protocol import CollectorError
from agentscope.record.bpf.collector.targets import check_cgroup
from tests.support.recording import record
from tests.support.running import Recorder, until, wait_until

pytestmark = pytest.mark.bpf

AS_BACKGROUND_JOB = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]


def created(recorded):
    return {Path(path).name for path in recorded.column("SELECT path FROM files WHERE op = 'create'")}


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs a writable cgroup v2 hierarchy")
    folder = Path(roots[0], f"agentscope-test-{uuid.uuid4().hex}")
    folder.mkdir()
    yield folder
    wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text())
    for inner, _, _ in os.walk(folder, topdown=False):
        os.rmdir(inner)


def test_pid_takes_the_children_and_open_files_that_are_there_already(work):
    script = f"exec 3>early.txt; ({until('go')}; : >child.txt) & : >ready; wait; echo hello >&3"
    with subprocess.Popen(["sh", "-c", script], cwd=work) as target:
        wait_until((work / "ready").exists)
        with Recorder(work, "--pid", target.pid) as recorder:
            recorder.await_notice("Ctrl-C stops")
            (work / "go").touch()
            run = recorder.finish()

    assert run.status == 0
    assert created(run) == {"child.txt"}
    assert run.column("SELECT bytes FROM files WHERE op = 'write' AND path LIKE '%/early.txt'") == [6]
    root, child = run.sql("FROM processes WHERE adopted ORDER BY process_id LIMIT 2")
    assert (root["pid"], root["argv"], root["exit_code"]) == (target.pid, ["sh", "-c", script], 0)
    assert child["parent_id"] == root["process_id"]
    assert "attached" in run.column("SELECT kind FROM gaps")


def test_comm_takes_processes_that_have_or_take_the_name_and_no_others(work):
    name = f"t{uuid.uuid4().hex[:12]}"
    named = shutil.copy("/bin/sh", work / name)
    renames = f"open('/proc/self/comm', 'w').write('{name}'); open('renamed', 'w')"
    with (
        subprocess.Popen([named, "-c", f"{until('go')}; : >before"], cwd=work) as before,
        Recorder(work, "--comm", name, prefix=AS_BACKGROUND_JOB) as recorder,
    ):
        recorder.await_notice("Ctrl-C stops")
        (work / "go").touch()
        subprocess.run([named, "-c", "touch after; :"], cwd=work)
        subprocess.run([sys.executable, "-c", renames], cwd=work)
        subprocess.run(["touch", "stranger"], cwd=work)
        before.wait()
        run = recorder.finish(signal.SIGINT)

    assert run.status == 0
    assert created(run) == {"before", "after", "renamed"}


def test_cgroup_takes_members_joiners_and_cgroups_made_later(work, cgroup):
    def joining(folder, then):
        return subprocess.Popen(["sh", "-c", f"echo $$ >{folder}/cgroup.procs; {then}"], cwd=work)

    with joining(cgroup, f": >ready; {until('go')}; : >member") as member:
        wait_until((work / "ready").exists)
        with Recorder(work, "--cgroup", cgroup, "--", "sh", "-c", f": >command; {until('end')}") as recorder:
            recorder.await_file("command")
            (work / "go").touch()
            (cgroup / "later").mkdir()
            joining(cgroup / "later", "touch nested; :").wait()
            subprocess.run(["touch", "stranger"], cwd=work)
            member.wait()
            (work / "end").touch()
            run = recorder.finish()

    assert created(run) == {"command", "member", "nested"}


def test_the_root_cgroup_is_refused(work, cgroup):
    if (cgroup.parent / "cgroup.type").exists():
        pytest.skip("the real root is not visible from this cgroup namespace")
    with pytest.raises(CollectorError, match="whole machine"):
        check_cgroup(cgroup.parent, caller=0)


def test_children_can_be_left_out(work):
    run = record(": >own; touch childs; :", cwd=work, options=["--no-follow-children"])

    assert created(run) == {"own"}
    assert run.column("SELECT count(*) FROM processes") == [1]
    assert "filter" in run.column("SELECT kind FROM gaps")


def test_wait_follows_a_daemon_to_its_end(work):
    run = record("(setsid sh -c 'sleep 0.5; touch late' &) >/dev/null 2>&1", cwd=work, options=["--wait"])

    assert "late" in created(run)
    assert run.column("SELECT count(*) FROM processes WHERE ended_at IS NULL") == [0]


def test_survivors_are_named_and_left_alone(work):
    run = record("sleep 77 >/dev/null 2>&1 & echo $!; sleep 0.3", cwd=work)
    os.kill(int(run.stdout), signal.SIGKILL)

    assert f"{int(run.stdout)} sleep 77" in run.stderr
    assert run.column("SELECT argv FROM processes WHERE ended_at IS NULL") == [["sleep", "77"]]


def test_two_recordings_at_once_keep_to_their_own(work):
    with (
        Recorder(work, "--", "sh", "-c", f": >a1; {until('b1')}; touch a2", name="a.duckdb") as first,
        Recorder(work, "--", "sh", "-c", f"{until('a1')}; : >b1; {until('a2')}", name="b.duckdb") as second,
    ):
        assert created(first.finish()) == {"a1", "a2"}
        assert created(second.finish()) == {"b1"}


@pytest.mark.skipif(os.geteuid() != 0, reason="making a pid namespace needs root")
def test_inside_a_pid_namespace_pids_are_its_own_and_reused_ones_stay_apart(work):
    reuse = "echo 499 >/proc/sys/kernel/ns_last_pid; sh -c 'echo $$ >>pids; exit {}'"
    script = "; ".join([reuse.format(1), reuse.format(2), ":"])
    with Recorder(work, "--", "sh", "-c", script, prefix=["unshare", "-pf", "--mount-proc"]) as recorder:
        run = recorder.finish()

    assert (work / "pids").read_text().split() == ["500", "500"]
    assert run.column("SELECT exit_code FROM processes WHERE pid = 500 ORDER BY process_id") == [1, 2]


def test_times_are_on_the_wall_clock(work):
    before = time.time()
    run = record("date +%s.%N", cwd=work)

    (started, ended) = run.sql("SELECT epoch(min(ts)) AS a, epoch(max(ts)) AS b FROM events")[0].values()
    assert before < started < float(run.stdout) + 0.01
    assert float(run.stdout) - 0.01 < ended < time.time()
