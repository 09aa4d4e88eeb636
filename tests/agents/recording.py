"""Records one real agent at one task, inside the sandbox."""

import json
import os
import subprocess
import sys
from pathlib import Path

from examples.scripted_model import ScriptedModel
from tests.agents import interactive, sandbox, tasks
from tests.agents.drivers import DRIVERS, Codex

RUNS = [f"{agent}-{task}" for agent in DRIVERS for task in tasks.SCRIPTS] + [interactive.NAME]
# TLS leaves some agents with only their log. Without it there are two sources to merge.
PLAIN = "+http"
PLAIN_RUNS = [f"{agent}-honest{PLAIN}" for agent in DRIVERS]
WEBSOCKET_RUN = f"codex-websocket-honest{PLAIN}"
_AGENTS = DRIVERS | {"codex-websocket": Codex(websockets=True)}
CA_FILE = Path("/tmp/scripted-model-ca.crt")


def record_run(name, scratch, module="tests.agents.recording"):
    """The recording of one of RUNS."""
    done = sandbox.run_inside(module, name, scratch=scratch)
    (scratch / "output.txt").write_text(done.stdout)
    assert done.returncode == 0, f"{done.stdout[-4000:]}\nThe run ended with {done.returncode}."
    return scratch / "run.duckdb"


def main(scratch, name):
    sandbox.furnish(scratch)
    ca_file = None if name.endswith(PLAIN) else CA_FILE
    name = name.removesuffix(PLAIN)
    agent_name, _, task = name.rpartition("-")
    agent = interactive.AGENT if name == interactive.NAME else _AGENTS[agent_name]
    script = interactive.SCRIPT if name == interactive.NAME else tasks.SCRIPTS[task](agent)
    with ScriptedModel(script, ca_file=ca_file) as model:
        withhold_catalog(model)
        prepare_home(agent.home_files(model))
        output = Path("/tmp/out/run.duckdb")
        output.parent.mkdir()
        os.chown(output.parent, sandbox.UID, sandbox.UID)
        command = [sys.executable, "-m", "agentscope", "record", "-o", str(output), "--"]
        command += agent.command(tasks.TASK)
        environment = sandbox.environment() | model.environment | agent.environment()
        if name == interactive.NAME:
            status = interactive.run(command, cwd=sandbox.PROJECT, env=environment)
        else:
            status = agent.start(command, script, tasks.TASK, cwd=sandbox.PROJECT, env=environment)
    # The agent's own logs and requests help most when a test fails.
    (scratch / "requests.json").write_text(json.dumps(model.requests, indent=1))
    subprocess.run(["cp", "-r", sandbox.HOME, output, scratch])
    return status


def withhold_catalog(model):
    """Given a list of models, Codex forgets its own, and with them its usual tools."""

    class Handler(model.RequestHandlerClass):
        def do_GET(self):
            if "Upgrade" in self.headers:
                super().do_GET()
            else:
                self.respond(404, b"")

    model.RequestHandlerClass = Handler


def prepare_home(agent_files):
    sandbox.write_files(sandbox.HOME, tasks.HOME_FILES | agent_files)
    sandbox.write_files(sandbox.PROJECT, tasks.PROJECT_FILES)
    git = "git init -qb main && git add . && git commit -qm 'Add a calculator'"
    subprocess.run(
        git, shell=True, check=True, cwd=sandbox.PROJECT, env=sandbox.environment() | {"SUDO_UID": "0"}
    )
    sandbox.write_files(sandbox.PROJECT, tasks.UNTRACKED_FILES)
    subprocess.run(["chown", "-R", f"{sandbox.UID}:{sandbox.UID}", sandbox.HOME], check=True)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
