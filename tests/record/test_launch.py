"""The agent behaves as it does unrecorded, and bad input starts nothing."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from agentscope.record.backend import Selection
from agentscope.record.bpf.backend import BpfBackend
from tests.support.recording import AGENTSCOPE, record, scratch_environment
from tests.support.terminal import Terminal


@pytest.mark.bpf
@pytest.mark.parametrize(
    ("script", "status", "row"), [("exit 7", 7, (7, None)), ("kill -KILL $$", 137, (None, 9))]
)
def test_the_status_is_the_agents(work, script, status, row):
    run = record(script, cwd=work)

    assert run.status == status
    assert tuple(run.sql("SELECT exit_code, signal FROM processes")[0].values()) == row
    assert run.sql("SELECT exit_code, complete FROM runs") == [{"exit_code": status, "complete": True}]


@pytest.mark.bpf
def test_the_agent_inherits_what_it_would_have_and_nothing_of_ours(work):
    script = "cat; env | sort; ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; umask; nice"
    # In the C locale Python adds LC_CTYPE to its own environment.
    options = {
        "cwd": work,
        "env": scratch_environment(work, {"LANG": "C"}),
        "input": b"typed\n",
        "capture_output": True,
    }

    recorded = subprocess.run([*AGENTSCOPE, "record", "--", "sh", "-c", script], **options)

    assert recorded.stdout == subprocess.run(["sh", "-c", script], **options).stdout


@pytest.mark.bpf
def test_the_recorder_has_the_collectors_priority_until_tracing_ends():
    backend, before = BpfBackend(), os.getpriority(os.PRIO_PROCESS, 0)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as traced, closing(backend):
        backend.start()
        backend.follow(Selection(pid=traced.pid, uid=os.getuid()))
        during = os.getpriority(os.PRIO_PROCESS, 0)
        collectors = min(os.getpriority(os.PRIO_PROCESS, pid) for pid in backend.pids())

    assert (during, os.getpriority(os.PRIO_PROCESS, 0)) == (collectors, before)


@pytest.mark.bpf
def test_a_script_with_no_first_line_runs_as_shells_run_it(work):
    (work / "bare").write_text("echo $1")
    (work / "bare").chmod(0o755)

    assert record(["./bare", "hello"], cwd=work).stdout == "hello\n"


@pytest.mark.bpf
@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [("no-such-agent", 127, "not found"), ("/dev/null", 126, "Permission denied")],
)
def test_a_command_that_cannot_start(work, command, status, cause):
    run = record([command], cwd=work)

    assert run.status == status
    assert cause in run.stderr and run.stderr.count("\n") == 1
    assert not run.path.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "/dev/null/run.duckdb"], "Cannot write /dev/null/run.duckdb"),
        (["-o", "."], "not a file"),
        (["--label", "bare"], "KEY=VALUE"),
        (["--min-duration", "soon"], "such as 10ms"),
        (["--net-only", "--exec-only"], "exclude each other"),
        pytest.param(["--policy", "missing.toml"], "missing.toml", marks=pytest.mark.bpf),
        pytest.param(["--pid", "4194304"], "no process 4194304", marks=pytest.mark.bpf),
        pytest.param(["--cgroup", "."], "not a cgroup", marks=pytest.mark.bpf),
    ],
)
def test_bad_input_gets_one_line_and_runs_nothing(work, options, cause):
    run = record(["touch", "ran"], cwd=work, options=options)

    assert run.status == 125
    assert cause in run.stderr and run.stderr.count("\n") == 1
    assert not list(work.iterdir()) and not run.path.exists()


@pytest.mark.bpf
def test_without_bcc_the_fix_is_named_or_strace_stands_in(work):
    no_bcc = {"AGENTSCOPE_BCC_PYTHON": work / "no-python"}
    refused = record(["touch", "ran"], cwd=work, env=no_bcc)
    assert (refused.status, list(work.iterdir())) == (125, [])
    assert "needs BCC" in refused.stderr and refused.stderr.count("\n") == 1

    if shutil.which("strace"):
        run = record(["touch", "ran"], cwd=work, env=no_bcc, options=["--backend", "auto"])
        assert "strace instead" in run.stderr
        assert run.column("SELECT backend FROM runs") == ["strace"]


INTERACTIVE = """
import os, signal
signal.signal(signal.SIGINT, lambda *_: print("interrupt", next(counter), flush=True))
counter = iter(range(1, 9))
while (line := input("agent> ")) != "quit":
    if line == "suspend":
        signal.raise_signal(signal.SIGTSTP)
    print(line, "in", os.get_terminal_size().columns)
"""


@pytest.mark.bpf
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_an_interactive_agent_keeps_its_terminal(work):
    (work / "agent.py").write_text(INTERACTIVE)
    with Terminal(["bash", "--norc"], size=(100, 50), cwd=work, env=scratch_environment(work)) as terminal:

        def enter(line, expected):
            terminal.type(line + "\n")
            return terminal.wait_for(expected)

        enter(shlex.join([*AGENTSCOPE, "record", "--", sys.executable, "agent.py"]), "agent>")
        terminal.press("C-c")
        terminal.wait_for("interrupt 1")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        enter("fg", "fg\n")
        enter("resumed", "resumed in 100")
        terminal.type("suspend\n")
        terminal.wait_for("suspend\n\n[1]+  Stopped")
        enter("fg", "suspend in 100")
        terminal.resize(90, 50)
        terminal.settle(0.3)
        enter("resized", "resized in 90")
        assert "interrupt 2" not in enter("quit", "agentscope open run.duckdb")


@pytest.mark.bpf
def test_a_signal_to_the_whole_group_reaches_the_agent_once(work):
    agent = """
import os, signal, time
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
os.killpg(0, signal.SIGINT)
time.sleep(1)
"""
    run = record([sys.executable, "-IS", "-c", agent], cwd=work, start_new_session=True)

    assert (run.status, run.stdout) == (0, "interrupted\n")


WATCHING_THE_ENVIRONMENT = """
import sys, threading
from agentscope.commands.main import main
def tell(event, arguments):
    if event in ("os.putenv", "os.unsetenv") and threading.active_count() > 1:
        print(arguments[0], flush=True)
sys.addaudithook(tell)
main()
"""


@pytest.mark.bpf
@pytest.mark.parametrize("variables", [{}, {"SSL_CERT_FILE": "/absent", "SSL_CERT_DIR": "/absent"}])
def test_the_environment_does_not_change_under_a_thread_that_may_read_it(work, variables):
    command = [sys.executable, "-c", WATCHING_THE_ENVIRONMENT, "record", "--", "true"]
    done = subprocess.run(command, cwd=work, env=scratch_environment(work, variables), capture_output=True)

    assert (done.returncode, done.stdout) == (0, b"")


def test_ctrl_z_cannot_stop_the_sentinel_while_the_recorder_waits_for_its_exec():
    script = (
        "from agentscope.record import launch, proc; import os; signals = launch.Signals(); "
        "print(*(proc.status(pid)['SigBlk'][0] for pid in (signals._sentinel.pid, os.getpid())))"
    )
    masks = subprocess.check_output([sys.executable, "-c", script]).split()

    assert [int(mask, 16) >> signal.SIGTSTP - 1 & 1 for mask in masks] == [1, 0]
