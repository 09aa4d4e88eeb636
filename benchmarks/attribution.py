"""How attribution scales, for each shape of run: python -m benchmarks.attribution [WORD...]"""

import shlex
from functools import partial

from agentscope.analysis.attribution.attribute import attribute
from agentscope.model.run import ProcessTree
from agentscope.patterns.shell import simple_commands
from benchmarks.scaling import Case, compare
from tests.support.staging import PROJECT, Stage


def mixed(number):
    return "pytest -q" if number % 2 else f"make part{number}"


def same(number):
    return "pytest -q"


def here_document(number):
    return f"python - <<END\nprint({number})\nEND"


def in_eval(command):
    return "export A=1 && " * 80 + f"eval {shlex.quote(command)} && pwd"


def in_script(command):
    return f"set -m; {{ {command}\n}}; code=$?; exit $code"


def moments(calls):
    return enumerate(range(1, 2 * calls, 2))


def build_under(stage, root, start):
    """Each call has three processes below its own, and the agent then looks around."""
    for part in range(3):
        stage.shell(f"cc -c {start}-{part}.c", start + 0.2, parent=root)
    stage.spawn(stage.agent, "git status", start + 1.5)


def shell_calls(calls, command=mixed, wrap=str, timed=True):
    stage = Stage(length=2 * calls + 10)
    for number, start in moments(calls):
        stage.call(command(number), *((start, start + 1) if timed else ()))
        build_under(stage, stage.shell(wrap(command(number)), start + 0.1), start)
    return stage


def persistent_shell(calls):
    stage = Stage(length=2 * calls + 10)
    shell = stage.spawn(stage.agent, "bash", 0.1, 2 * calls)
    for number, start in moments(calls):
        stage.call(mixed(number), start, start + 1)
        build_under(stage, stage.spawn(shell, mixed(number), start + 0.1), start)
    return stage


def interpreter(calls):
    stage = Stage(length=2 * calls + 10)
    stage.call("python", 0.1, 0.5, status="running")
    python = stage.shell("python", 0.2, 2 * calls)
    for number, start in moments(calls):
        stage.tool("write_stdin", "input", start, start + 1, command=f"build({number})")
        build_under(stage, stage.spawn(python, "make", start + 0.1), start)
    return stage


def custom_tools(calls):
    stage = Stage(length=2 * calls + 10)
    for number, start in moments(calls):
        stage.tool("build", "other", start, start + 1)
        build_under(stage, stage.spawn(stage.agent, mixed(number), start + 0.1), start)
    return stage


def file_tools(calls):
    stage = Stage(length=2 * calls + 10)
    for number, start in moments(calls):
        stage.tool("read", "read", start, start + 1, paths=[f"part{number}/index.ts"])
        stage.read(stage.agent, f"{PROJECT}/src/part{number}/index.ts", start + 0.1)
    return stage


def batch(agents, action):
    """They all work at once, and each makes the same ten calls."""
    stage = Stage(length=30)
    writers = [stage.spawn(stage.agent, "python worker.py", 0.1, 29) for _ in range(agents)]
    for _, start in moments(10):
        for writer in writers:
            own = {"source": "model", "writer_id": writer, "conversation_id": str(writer)}
            stage.tool("test", action, start, start + 1, command="make" if action == "shell" else None, **own)
            stage.shell("make", start + 0.1, parent=writer)
    return stage


def one_call(processes):
    stage = Stage()
    stage.call("make", 1, 90)
    make = stage.shell("make", 1.1, 89)
    for number in range(processes):
        stage.spawn(make, f"cc -c {number}.c", 2)
    return stage


def no_call(processes):
    stage = Stage()
    stage.call("make", 1, 2)
    stage.shell("make", 1.1)
    for number in range(processes):
        stage.spawn(stage.agent, f"cc -c {number}.c", 3)
    return stage


def chain(processes):
    """Each starts the next, and every tenth runs a call."""
    stage = Stage(length=processes + 10)
    last = stage.agent
    for number in range(processes):
        last = stage.spawn(last, f"relay {number}", number + 0.1, processes + 5)
        if number % 10 == 9:
            stage.call("make", number + 0.5, number + 0.9)
            stage.shell("make", number + 0.6, number + 0.8, parent=last)
    return stage


def attribution_of(stage_run, size):
    stage = stage_run(size)
    recording = stage.load()
    tree = ProcessTree(recording.processes())
    simple_commands.cache_clear()

    def work():
        attribute(recording, stage.steps, tree)
        linked = recording.sql("SELECT count(link_method) AS n FROM derived_step_links")
        assert linked == [{"n": len(stage.steps)}]

    return work


SHAPES = [
    ("calls, with a shell for each", 500, shell_calls),
    ("calls of one command", 500, partial(shell_calls, command=same)),
    ("calls with no times", 500, partial(shell_calls, timed=False)),
    ("calls in an eval after a preamble", 500, partial(shell_calls, wrap=in_eval)),
    ("calls inside a longer script", 500, partial(shell_calls, wrap=in_script)),
    ("here-documents in a longer script", 500, partial(shell_calls, command=here_document, wrap=in_script)),
    ("calls to a persistent shell", 500, persistent_shell),
    ("lines typed into an interpreter", 500, interpreter),
    ("calls of a custom tool", 500, custom_tools),
    ("reads of files with one name", 500, file_tools),
    ("agents at once, with a shell tool", 50, partial(batch, action="shell")),
    ("agents at once, with a custom tool", 50, partial(batch, action="other")),
    ("processes under one call", 5000, one_call),
    ("processes under no call", 5000, no_call),
    ("processes in a chain", 2000, chain),
]

if __name__ == "__main__":
    compare((Case(name, size, partial(attribution_of, shape)) for name, size, shape in SHAPES), runs=2)
