"""The real strace: its life, its refusals, and what an ordinary user gets from it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Adopted, Event, Executed, Gap
from agentscope.record import proc
from agentscope.record.backend import BackendUnavailable, JsonWritten, Selection
from agentscope.record.strace.backend import StraceBackend

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")

# Under Yama, only a process that allows it can be traced by a sibling.
ALLOW_TRACING = "import ctypes, os, sys; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)"
needs_open_ptrace = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to attach to any process")


@contextmanager
def waiting_shell(script, cwd):
    """A shell that has started. `read go` in its script waits for `release`."""
    launcher = f"{ALLOW_TRACING}; os.execv('/bin/sh', ['sh', '-c', sys.argv[1]])"
    command = [sys.executable, "-S", "-c", launcher, script.replace("read go", "echo; read go", 1)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, bufsize=0, start_new_session=True, **pipes) as shell:
        try:
            shell.stdout.readline()
            yield shell
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGKILL)


def release(shell):
    shell.stdin.write(b"\n")


@contextmanager
def following(pid, **selection):
    with closing(StraceBackend()) as backend:
        backend.start()
        backend.follow(Selection(pid=pid, uid=os.getuid(), **selection))
        yield backend


def drain(backend):
    reports = []
    while (batch := backend.read(0.05)) is not None:
        reports += batch
    return reports


def changed(reports):
    events = [
        report for report in reports if isinstance(report, Event) and report.kind in ("create", "write")
    ]
    return {(event.kind, os.path.basename(event.target.name)) for event in events}


def gaps(reports):
    return [report.kind for report in reports if isinstance(report, Gap) and report.kind != "backend"]


@needs_open_ptrace
def test_attaching_takes_the_children_and_files_that_are_there_already(tmp_path):
    script = "exec 3>early 4<&0; (read go <&4; echo '{}' >&3; /bin/true) & wait"
    with waiting_shell(script, tmp_path) as shell, following(shell.pid) as backend:
        release(shell)
        reports = drain(backend)
    parent, child = (report for report in reports if isinstance(report, Adopted))
    assert (parent.pid, parent.cwd, child.parent) == (shell.pid, bytes(tmp_path), parent.process)
    assert changed(reports) == {("write", b"early")}
    [log] = (report for report in reports if isinstance(report, JsonWritten))
    assert (log.process, log.path) == (child.process, bytes(tmp_path / "early"))
    assert gaps(reports) == []


def test_children_can_be_left_out(tmp_path):
    script = "read go; : > own; /bin/touch childs; :"
    with waiting_shell(script, tmp_path) as shell, following(shell.pid, follow_children=False) as backend:
        release(shell)
        reports = drain(backend)
    assert (tmp_path / "childs").exists()
    assert changed(reports) == {("create", b"own")}
    assert not any(isinstance(report, Executed) for report in reports)


def test_survivors_are_let_go(tmp_path):
    with waiting_shell("read go; exit 7", tmp_path) as shell, following(shell.pid) as backend:
        assert proc.tracer(shell.pid) == backend.pids()[0]
        backend.stop()
        assert gaps(drain(backend)) == []
        assert proc.tracer(shell.pid) == 0
        release(shell)
        assert shell.wait() == 7


def test_the_agent_outlives_strace_and_the_recording_says_so(tmp_path):
    with waiting_shell("read go; exit 7", tmp_path) as shell, following(shell.pid) as backend:
        os.kill(backend.pids()[0], signal.SIGKILL)
        assert gaps(drain(backend)) == ["incomplete"]
        release(shell)
        assert shell.wait() == 7


def test_the_agent_outlives_the_recorder_and_strace_does_not(tmp_path):
    recorder = (
        "import os, sys\n"
        "from agentscope.record.backend import Selection\n"
        "from agentscope.record.strace.backend import StraceBackend\n"
        "StraceBackend().follow(Selection(pid=int(sys.argv[1]), uid=os.getuid()))\n"
        "os.kill(os.getpid(), 9)"
    )
    with waiting_shell("read go; ls /; read again; exit 7", tmp_path) as shell:
        assert subprocess.run([sys.executable, "-c", recorder, str(shell.pid)]).returncode == -signal.SIGKILL
        release(shell)
        while proc.tracer(shell.pid):
            time.sleep(0.01)
        release(shell)
        assert shell.wait() == 7


def test_the_trace_goes_only_to_pipes(tmp_path):
    with waiting_shell("read go", tmp_path) as shell, following(shell.pid) as backend:
        opened = proc.descriptors(backend.pids()[0]).values()
        assert {name.partition(b":")[0] for name in opened} == {b"/dev/null", b"pipe"}


@pytest.mark.parametrize("option", ["comm", "cgroup"])
def test_what_needs_ebpf_is_refused(option):
    with pytest.raises(AgentscopeError, match=f"--{option} needs eBPF"), following(None, **{option: "x"}):
        pass


def test_a_process_that_is_traced_already_is_refused_with_its_tracer(tmp_path):
    with waiting_shell("read go", tmp_path) as shell, following(shell.pid) as first:
        refusal = f"cannot attach to process {shell.pid} .*Process {first.pids()[0]} is tracing it already"
        with pytest.raises(BackendUnavailable, match=refusal), following(shell.pid):
            pass


def test_a_missing_process_is_refused():
    with pytest.raises(BackendUnavailable, match="No such process"), following(5_000_000):
        pass


def test_a_missing_strace_is_refused_with_the_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BackendUnavailable, match=r"strace is not installed\. .*install.* strace"):
        StraceBackend().start()


def test_forbidden_ptrace_is_refused_with_its_cause():
    starter = "from agentscope.record.strace.backend import StraceBackend; StraceBackend().start()"
    under_a_tracer = ["strace", "-f", "-o", "/dev/null", "-e", "trace=none", sys.executable, "-c", starter]
    message = subprocess.run(under_a_tracer, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "strace cannot trace here" in message
    assert "is tracing it already" in message


AS_NOBODY = """
import ctypes, encodings.ascii, json, os, sys
from agentscope.record.backend import Selection
from agentscope.record.strace.backend import StraceBackend
import msgspec
libc = ctypes.CDLL(None)
if os.getuid() == 0:
    os.setgroups([]); os.setgid(65534); os.setuid(65534)
    libc.prctl(4, 1, 0, 0, 0)  # PR_SET_DUMPABLE, which changing user clears
(allowed, allow), (released, release) = os.pipe(), os.pipe()
if not (pid := os.fork()):
    libc.prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
    os.write(allow, b".")
    os.read(released, 1)
    os.execv("/bin/sh", ["sh", "-c", sys.argv[1]])
os.read(allowed, 1)
backend = StraceBackend()
backend.start()
backend.follow(Selection(launched_pid=pid, uid=os.getuid()))
os.write(release, b".")
while (reports := backend.read(0.05)) is not None:
    for report in reports:
        print(json.dumps(msgspec.to_builtins(report, builtin_types=(bytes,)), default=os.fsdecode))
"""


@pytest.fixture(scope="module")
def unprivileged():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name).resolve()
        directory.chmod(0o777)
        shutil.copy("/bin/true", directory / "setuid")
        (directory / "setuid").chmod(0o4755)
        # A program that its user cannot read runs with its memory closed to that user.
        shutil.copy("/bin/cat", directory / "sealed")
        (directory / "sealed").chmod(0o111)
        script = "echo hello > made; ./setuid; ./sealed made > /dev/null; :"
        output = subprocess.check_output([sys.executable, "-c", AS_NOBODY, script], cwd=directory)
        return directory, [json.loads(line) for line in output.splitlines()]


def gaps_of(reports, program):
    [process] = (report["process"] for report in reports if report.get("exe", "").endswith(program))
    return [report for report in reports if report["type"] == "Gap" and report.get("process") == process]


def test_an_ordinary_user_can_record(unprivileged):
    directory, reports = unprivileged
    on_file = [r for r in reports if r.get("target", {}).get("name") == f"{directory}/made"]
    assert [(event["kind"], event.get("size")) for event in on_file] == [("create", None), ("write", 6)]
    assert all(report["credentials"]["euid"] != 0 for report in reports if "credentials" in report)


def test_a_setuid_program_that_was_denied_its_privilege_is_a_gap(unprivileged):
    [gap] = gaps_of(unprivileged[1], "/setuid")
    assert "without the privileges" in gap["detail"]


def test_a_process_whose_memory_is_closed_is_a_gap(unprivileged):
    [gap] = gaps_of(unprivileged[1], "/sealed")
    assert gap["kind"] == "unreadable"
