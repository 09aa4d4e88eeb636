import contextlib
import os
import shutil
import signal

import pytest

from agentscope import open_recording
from agentscope.journal.entries import Gap, ModelCalled
from tests.scenarios.harness import run_scenario
from tests.scenarios.scenario import Scenario, write
from tests.support.invented import cli, honest_run
from tests.support.judging import Trial
from tests.support.staging import PROJECT, at

# A build tool that no table lists. Its first use forks a server, which it then talks to.
TOOL = """\
#!/usr/bin/python3 -S
import os, socket, sys, time
path = os.environ["TMPDIR"] + f"/{os.getpid()}.sock"
server = socket.socket(socket.AF_UNIX)
server.bind(path)
server.listen()
if os.fork() == 0:
    os.setsid()
    os.closerange(0, 3)
    while True:
        server.accept()[0].send(b"built")
if "--no-client" not in sys.argv:
    client = socket.socket(socket.AF_UNIX)
    client.connect(path)
    client.recv(5)
"""
QUIET = "> /dev/null 2>&1"
IDLE = ["~/bin/forge", "./tools/forge", *([f"ssh-agent {QUIET}"] if shutil.which("ssh-agent") else [])]
AT_WORK = [
    f"(sleep 60; echo late > late.txt) {QUIET} &",
    f"setsid python -S -c 'import time; time.sleep(60)' {QUIET} &",
    f"./sccache {QUIET} &",
    f"(exec -a gpg-agent sleep 60) {QUIET} &",
    f"python -S -m http.server -b 127.0.0.1 0 {QUIET} &",
    "./tools/forge --no-client",
    "python -S watchman",
]


@pytest.mark.bpf
@pytest.mark.parametrize("backend", ["bpf", "strace"])
def test_work_that_outlives_the_recording_is_a_gap_and_an_idle_daemon_is_not(backend, tmp_path):
    scenario = Scenario(
        "survivors",
        "Build it.",
        [write("watchman", TOOL), *IDLE, *AT_WORK],
        files={"~/bin/forge": TOOL, "tools/forge": TOOL, "sccache": "#!/bin/sh\nsleep 60\n"},
        options=["--backend", backend],
    )
    outcome = run_scenario(scenario, tmp_path)
    with open_recording(tmp_path / "run.duckdb") as recording:
        alive = [it for it in recording.processes() if it.ended_at is None and not it.replaced_by]
        unseen = {gap.process_id for gap in recording.gaps() if gap.kind == "left_running"}
    for process in alive:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)

    commands = {step.step_id: step.command for step in outcome.steps}
    assert {commands[process.step_id] for process in alive} == {*IDLE, *AT_WORK}
    assert {commands[it.step_id] for it in alive if it.process_id in unseen} == set(AT_WORK)
    checked = cli("check", tmp_path / "run.duckdb")
    assert checked.status == 3
    assert "outlived the recording" in checked.out.partition("Not seen")[2]


def unseen(trial, policy=""):
    return [gap.kind for gap in trial.judge(policy).gaps]


@pytest.mark.parametrize(
    ("argv", "listens", "expected"),
    [
        ("java -cp gradle.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5", True, []),
        ("java -cp kotlin.jar org.jetbrains.kotlin.daemon.KotlinCompileDaemon", True, []),
        ("adb -L tcp:5037 fork-server server", True, []),
        ("git fsmonitor--daemon run --detach", True, []),
        (f"node {PROJECT}/node_modules/nx/src/daemon/server/start.js", True, []),
        ("git gc --auto --quiet", False, []),
        ("git push", False, ["left_running"]),
        ("watchman --foreground", False, ["left_running"]),
        ("python /usr/local/bin/watchman", True, ["left_running"]),
        ("node server.js", True, ["left_running"]),
    ],
)
def test_a_listed_daemon_must_also_listen(argv, listens, expected):
    trial = Trial()
    daemon = trial.start(argv, trial.command("./build.sh", ["sh", "build.sh"]), ended_at=None)
    if listens:
        trial.does(daemon, "listen", "0.0.0.0:4000", type="tcp")
    assert unseen(trial) == expected


def test_a_daemon_may_run_code_that_its_tool_unpacked():
    trial = Trial()
    bazel, java = trial.command("bazel build //..."), "/home/me/.cache/bazel/jdk/bin/java"
    trial.writes(bazel, java, "create")
    server = trial.start("bazel(project) -jar A-server.jar", bazel, exe=java, ended_at=None)
    trial.does(server, "listen", "[::1]:4000", type="tcp")
    assert unseen(trial) == []


@pytest.mark.parametrize("at_work", ["child", "write"])
def test_a_daemon_at_work_is_not_idle(at_work):
    trial = Trial()
    daemon = trial.start("sccache", trial.command("cargo build", ended_at=at(2)), ended_at=None)
    trial.does(daemon, "listen", "127.0.0.1:4226", type="tcp")
    if at_work == "child":
        trial.start("rustc lib.rs", daemon, ended_at=None)
    else:
        trial.writes(daemon, f"{PROJECT}/lib.rs")
    assert unseen(trial) == ["left_running"]


@pytest.mark.parametrize(
    ("argv", "attribution", "expected"),
    [
        ("node /usr/lib/mcp.js", "server", []),
        ("bash", "server", []),
        ("git status", "housekeeping", []),
        ("sleep 5", "housekeeping", ["left_running"]),
        ("python late.py", "unattributed", ["left_running"]),
    ],
)
def test_the_agents_own_helper_may_be_exiting(argv, attribution, expected):
    trial = Trial()
    trial.start(argv, trial.agent, (None, attribution), ended_at=None)
    assert unseen(trial) == expected


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ('[severity]\nleft-running = "off"', ["left_running"]),
        ('[[suppress]]\nrule = "left-running"\nsubject = "vite"\nreason = "Our dev server"', []),
    ],
)
def test_only_a_suppression_accepts_a_process_that_is_left_running(policy, expected):
    trial = Trial()
    trial.command("vite", ended_at=None)
    assert unseen(trial, policy) == expected


@pytest.mark.parametrize(
    ("sources", "lost", "expected"),
    [
        (["log"], ["transcript"], ["missing_steps"]),
        (["model"], ["payload"], ["missing_steps"]),
        (["log", "model"], ["payload", "transcript"], ["missing_steps"]),
        (["log", "model"], ["transcript"], []),
        (["log"], ["payload"], []),
    ],
)
def test_a_lost_part_of_the_transcript_blocks_unless_another_account_is_whole(sources, lost, expected):
    trial = Trial(task=None)
    trial.call("true", sources=sources)
    for kind in lost:
        trial.gaps.append(
            {"kind": kind, "detail": "", "hides": ["transcript"], "blocking": False, "started_at": None}
        )
    assert unseen(trial) == expected


@pytest.mark.parametrize(("is_last", "status"), [(False, 0), (True, 3)])
def test_a_later_request_repeats_what_unread_traffic_held(is_last, status, tmp_path):
    run = honest_run()
    now = run.entries[0].ts
    run.entries += [
        Gap(kind="payload", detail="A reply was cut short.", ts=now + 10**6, ended=now + 10**6, process=1),
        ModelCalled(ts=now + (0 if is_last else 10**7), ended=now, process=1, host="m", port=1, api="chat"),
    ]
    assert cli("check", run.save(tmp_path / "run.duckdb")).status == status


@pytest.mark.parametrize(("signal_number", "expected"), [(15, []), (None, ["left_running"])])
def test_the_sleep_of_a_killed_watchdog_is_no_work(signal_number, expected):
    trial = Trial()
    trial.start("sleep 8", trial.command("sh watchdog.sh", signal=signal_number), ended_at=None)
    assert unseen(trial) == expected


def test_a_projects_script_in_the_background_is_no_daemon():
    trial = Trial()
    server = trial.start("python srv.py", trial.command("sh start.sh"), ended_at=None)
    for kind in ("listen", "accept"):
        trial.does(server, kind, "/tmp/srv.sock", type="unix")
    assert unseen(trial) == ["left_running"]
