"""Attribution's CPU time at two sizes, for each way of running tools: python -m benchmarks.attribution"""

import shlex
import time

from agentscope.analysis.attribution.attribute import attribute
from agentscope.analysis.tree import ProcessTree
from tests.support.staging import Stage

WRAPPERS = {
    "a shell for each call": lambda command: command,
    "eval after a preamble": lambda command: "export A=1 && " * 80 + f"eval {shlex.quote(command)} && pwd",
    "inside a longer script": lambda command: f"set -m; {{ {command}\n}}; code=$?; exit $code",
    "no times": lambda command: command,
}
STYLES = [*WRAPPERS, "a persistent shell", "custom tools"]


def stage_run(style, calls):
    """Twenty processes for each call, and every other call is the same command."""
    stage = Stage(length=2 * calls + 10)
    session = stage.spawn(stage.agent, "bash", 0.1, 2 * calls) if style == "a persistent shell" else None
    for number in range(calls):
        start = 2 * number + 1
        command = "pytest -q" if number % 2 else f"make part{number}"
        times = () if style == "no times" else (start, start + 1)
        if style == "custom tools":
            stage.tool("build", "other", *times)
        else:
            stage.call(command, *times)
        if style in WRAPPERS:
            root = stage.shell(WRAPPERS[style](command), start + 0.1)
        else:
            root = stage.spawn(session or stage.agent, command, start + 0.1)
        for part in range(18):
            stage.shell(f"cc -c {number}-{part}.c", start + 0.2, parent=root)
        stage.spawn(stage.agent, "git status", start + 1.5)
    return stage


def measure(style, calls):
    stage = stage_run(style, calls)
    recording = stage.load()
    tree = ProcessTree(recording.processes())
    began = time.process_time()
    attribute(recording, stage.steps, tree)
    spent = time.process_time() - began
    assert recording.sql("SELECT count(link_method) AS n FROM derived_step_links") == [{"n": calls}]
    return spent


if __name__ == "__main__":
    print(f"{'':24}{'500 calls':>12}{'5,000 calls':>14}")
    for style in STYLES:
        print(f"{style:24}{measure(style, 500):>10.2f} s{measure(style, 5000):>12.2f} s", flush=True)
