"""How much recording slows real agents. Their scripted model answers at once, which is the worst case.

python -m benchmarks.agents [--pairs N] [AGENT...]
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.pairs import slowdown
from benchmarks.workloads import RECORD, timed, times
from examples.scripted_model import ScriptedModel
from tests.agents import sandbox, tasks
from tests.agents.drivers import DRIVERS
from tests.agents.install import install
from tests.agents.recording import CA_FILE, prepare_home, withhold_catalog

# One whose log is followed, and one whose TLS traffic is read as well.
_USUAL_AGENTS = ("claude-code", "mini-swe-agent")
_AS_USER = ["setpriv", f"--reuid={sandbox.UID}", f"--regid={sandbox.UID}", "--clear-groups"]


def measure(scratch: Path, name: str, pairs: int) -> None:
    sandbox.furnish(scratch)
    agent = DRIVERS[name]
    with ScriptedModel(tasks.honest(agent), ca_file=CA_FILE) as model:
        withhold_catalog(model)
        environment = sandbox.environment() | model.environment | agent.environment() | {"SUDO_UID": "0"}

        def seconds(under: Sequence[str]) -> float:
            shutil.rmtree(sandbox.HOME, ignore_errors=True)
            prepare_home(agent.home_files(model))
            command = [*under, *_AS_USER, *timed(shlex.join(agent.command(tasks.TASK)))]
            subprocess.run(command, cwd=sandbox.PROJECT, env=environment, capture_output=True, check=True)
            start, end = times(sandbox.PROJECT)
            return end - start

        slowdown(name, seconds, [*RECORD, "--"], pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("agents", nargs="*", default=_USUAL_AGENTS, help=f"any of {', '.join(DRIVERS)}")
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("Skipped: isolating the agents needs root.")
        return
    install()
    for name in options.agents:
        with tempfile.TemporaryDirectory() as scratch:
            done = sandbox.run_inside(__spec__.name, name, str(options.pairs), scratch=scratch, timeout=None)
        print(done.stdout, end="", flush=True)
        done.check_returncode()


if __name__ == "__main__":
    if os.getpid() == 1:
        measure(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    else:
        main()
