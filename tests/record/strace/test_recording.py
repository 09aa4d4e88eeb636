"""`agentscope record --backend strace`, where strace could get in the agent's way."""

import shlex
import shutil
import sys

import pytest

from tests.support.recording import AGENTSCOPE, record, scratch_environment
from tests.support.terminal import Terminal

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")

STRACE = ["--backend", "strace"]

INTERACTIVE = """
import signal
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
while (line := input("agent> ")) != "quit":
    open(line, "w").close()
    print("made", line)
"""


def test_an_exec_that_fills_the_pipe_does_not_hang_the_start(tmp_path):
    environment = {f"LARGE_{number}": "x" * 100_000 for number in range(6)}
    run = record(["true"], cwd=tmp_path, env=environment, options=STRACE)
    assert run.sql("SELECT argv, exit_code FROM processes") == [{"argv": ["true"], "exit_code": 0}]


def test_a_survivor_is_named_and_goes_on_untraced(tmp_path):
    # It holds standard output, so `record` here returns only after it has ended.
    script = "(until grep -q 'TracerPid:.0$' /proc/self/status; do sleep 0.1; done; sleep 1; echo free) &"
    run = record(script, cwd=tmp_path, options=STRACE)
    assert (run.status, run.stdout) == (0, "free\n")
    assert "still running" in run.stderr


def test_an_agent_that_kills_strace_goes_on_and_is_seen_doing_it(tmp_path):
    script = "kill -KILL $(sed -n 's/TracerPid:.//p' /proc/$$/status); echo alive; exit 3"
    run = record(script, cwd=tmp_path, options=STRACE)
    assert (run.status, run.stdout) == (3, "alive\n")
    assert "incomplete" in run.column("SELECT kind FROM gaps")
    assert run.column("SELECT detail FROM events WHERE kind = 'signal'") == ["SIGKILL"]


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_an_interactive_agent_keeps_its_terminal_and_stays_traced(tmp_path):
    (tmp_path / "agent.py").write_text(INTERACTIVE)
    query = "SELECT 'saw ' || count(*) FROM files WHERE op = 'create' AND ends_with(path, '/afterwards')"
    environment = scratch_environment(tmp_path)
    with Terminal(["bash", "--norc"], size=(120, 60), cwd=tmp_path, env=environment) as terminal:

        def enter(line, expected):
            terminal.type(line + "\n")
            terminal.wait_for(expected)

        enter(shlex.join([*AGENTSCOPE, "record", *STRACE, "--", sys.executable, "-S", "agent.py"]), "agent>")
        terminal.press("C-c")
        terminal.wait_for("interrupted")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        enter("fg", "fg\n")
        enter("afterwards", "made afterwards")
        enter("quit", "agentscope open")
        enter(shlex.join([*AGENTSCOPE, "sql", "run.duckdb", query]), "saw 1")
