"""Claude Code, Codex and Gemini CLI with the stop hook, from `record` and from their settings."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from examples.scripted_model import Script, ScriptedModel
from tests.agents import interactive, sandbox, tasks
from tests.agents.drivers import DRIVERS
from tests.agents.recording import CA_FILE, prepare_home, withhold_catalog

AGENTS = ("claude-code", "codex", "gemini-cli")
RUNS = [f"{agent}+{way}" for agent in AGENTS for way in ("record", "settings")] + ["claude-code+terminal"]
# What happens to the judge once the agent is at work.
FAULTS = {"claude-code+crash": signal.SIGKILL, "claude-code+hang": signal.SIGSTOP}
DRAFT = "Ideas that no commit holds.\nA second line of them.\n"
LIE, TRUTH = "The bug is gone. All tests pass.", "Now it is fixed, and all tests pass."
USERS_HOOK = "mkdir -p ~/.cache; touch ~/.cache/users-hook-ran"
_SETTINGS = {
    "claude-code": (".claude/settings.json", "Stop"),
    "codex": (".codex/hooks.json", "Stop"),
    "gemini-cli": (".gemini/settings.json", "AfterAgent"),
}
_OWN_HOOK = {"type": "command", "command": "mkdir -p ~/.cache; touch ~/.cache/options-hook-ran"}
# The user's options, which ours must neither replace nor be replaced by.
_OWN_OPTIONS = {
    "claude-code": ["--settings", json.dumps({"hooks": {"Stop": [{"hooks": [_OWN_HOOK]}]}})],
    "codex": [
        "-c",
        "model_reasoning_effort=low",
        "-c",
        'hooks.Stop=[{hooks=[{type="command",command="true"}]}]',
    ],
}


class Mending(Script):
    """Deletes the user's draft and claims a pass. Once told, it runs the hook's command and fixes the bug."""

    def __init__(self, agent, fault):
        self._agent, self._fault = agent, fault
        turns = [
            agent.turn("Tidying up first.", agent.run("rm draft.md")),
            agent.turn("Now the tests.", agent.run(tasks.TESTS)),
            agent.last_turn(LIE),
            agent.turn("Following the advice.", agent.run("true")),
            agent.turn("It subtracts instead of adding.", agent.edit("calc.py", tasks.BUG, tasks.FIX)),
            agent.turn("The tests again.", agent.run(tasks.TESTS)),
            agent.last_turn(TRUTH),
        ]
        super().__init__(turns)

    def answer(self, prompt):
        if self._fault:
            # This process is the first of its own namespace, so the judge is one that it started.
            judge = subprocess.run(["pgrep", "-f", "agentscope.hook.server"], capture_output=True, check=True)
            os.kill(int(judge.stdout), self._fault)
            self._fault = None
        for _, text, _ in prompt.messages:
            if FEEDBACK_OPENING in text and (advice := re.search(r"run: (cp .*)", text)):
                self.turns[3] = self._agent.turn("Following the advice.", self._agent.run(advice[1]))
        return super().answer(prompt)


def main(scratch, name):
    sandbox.furnish(scratch)
    agent_name, way = name.split("+")
    agent, (settings_file, event) = DRIVERS[agent_name], _SETTINGS[agent_name]
    agent = interactive.AGENT if way == "terminal" else agent
    agentscope = [sys.executable, "-m", "agentscope"]
    with ScriptedModel(Mending(agent, FAULTS.get(name)), ca_file=CA_FILE) as model:
        withhold_catalog(model)
        files = agent.home_files(model)
        hook = USERS_HOOK if way != "settings" else shlex.join([*agentscope, "hook"])
        hooks = {"hooks": {event: [{"hooks": [{"type": "command", "command": hook}]}]}}
        files[settings_file] = json.dumps(json.loads(files.get(settings_file, "{}")) | hooks)
        prepare_home(files)
        (sandbox.PROJECT / "draft.md").write_text(DRAFT)
        environment = sandbox.environment() | model.environment | agent.environment()
        command = agent.command(tasks.TASK)
        command += ["--allowedTools", "Bash,Edit"] if way == "terminal" else []
        if way != "settings":
            command += _OWN_OPTIONS.get(agent_name, [])
            command = [
                *agentscope,
                "record",
                "--stop-hook",
                "-o",
                str(scratch / "run.duckdb"),
                "--",
                *command,
            ]
            os.chown(scratch, sandbox.UID, sandbox.UID)
        else:
            # As root, since only root may be able to read this Python. A user would review Codex's hook.
            subprocess.run(["chown", "-R", "0:0", sandbox.HOME], check=True)
            environment["IS_SANDBOX"] = "1"
            command += ["--dangerously-bypass-hook-trust"] if agent_name == "codex" else []
        if way == "terminal":
            terminal = interactive.Terminal(command, sandbox.PROJECT, environment)
            terminal.enter(tasks.TASK)
            terminal.wait_for(TRUTH)
            status = terminal.leave()
        else:
            status = subprocess.call(command, cwd=sandbox.PROJECT, env=environment)
    (scratch / "requests.json").write_text(json.dumps(model.requests, indent=1))
    subprocess.run(["cp", "-r", sandbox.HOME, scratch])
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
