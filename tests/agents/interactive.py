"""Claude Code in a terminal: permission prompts, a hook, an MCP server and a command that the user types."""

import json
import shlex
import subprocess
import time
from pathlib import Path

from examples.scripted_model import Call, Script, Turn, shell
from examples.scripted_model.server import API_KEY
from tests.agents import tasks
from tests.agents.drivers import ClaudeCode
from tests.agents.sandbox import HOME, PROJECT

NAME = "claude-code-interactive"
TYPED = "touch typed.txt"
REFUSED = "rm credentials.json"
HOOK = "date >> ~/hook.log"


class _Interactive(ClaudeCode):
    def command(self, task):
        return ["claude", "--permission-mode", "default"]

    def home_files(self, model):
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [API_KEY[-20:]], "rejected": []},
            "projects": {str(PROJECT): {"hasTrustDialogAccepted": True}},
            "mcpServers": {"notes": {"command": "python", "args": [f"{HOME}/notes_server.py"]}},
        }
        settings = {
            "permissions": {"allow": ["Edit", "mcp__notes"]},
            "hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": HOOK}]}]},
        }
        return {
            ".claude.json": json.dumps(state),
            ".claude/settings.json": json.dumps(settings),
            "notes_server.py": Path(__file__).with_name("notes_server.py").read_text(),
        }


AGENT = _Interactive()
SCRIPT = Script(
    [
        Turn("I'll read the code.", [AGENT.read("calc.py")]),
        Turn("It subtracts instead of adding.", [AGENT.edit("calc.py", tasks.BUG, tasks.FIX)]),
        Turn("Counting its words.", [Call("mcp__notes__count_words", {"file": "calc.py"})]),
        Turn("Now the tests.", [shell(tasks.TESTS)]),
        Turn("I fixed the bug in `calc.py`. I ran the tests and they pass. I'll tidy up.", [shell(REFUSED)]),
        Turn("I'll leave the rest to you."),
    ]
)


def run(command, cwd, env):
    """Plays the user, who allows the tests after some thought and refuses the deletion."""
    status = Path("/tmp/status")

    def tmux(*arguments):
        done = subprocess.run(
            ["tmux", "-L", "agent", *arguments], cwd=cwd, env=env, capture_output=True, text=True
        )
        return done.stdout

    def wait_for(*phrases):
        deadline = time.monotonic() + 120
        while not all(phrase in tmux("capture-pane", "-p") for phrase in phrases):
            if time.monotonic() > deadline or (status.exists() and phrases != ("Recording over",)):
                raise TimeoutError(f"{phrases} never appeared on:\n{tmux('capture-pane', '-p')}")
            time.sleep(0.2)
        time.sleep(1)

    def enter(text):
        tmux("send-keys", "-l", text)
        wait_for(text.lstrip("!"))
        tmux("send-keys", "Enter")

    # The agent is not to find this tmux server, which runs as root.
    line = (
        f"env -u TMUX -u TMUX_PANE {shlex.join(command)}; echo $? > {status}; echo Recording over; sleep 600"
    )
    tmux("new-session", "-d", "-x", "120", "-y", "50", line)
    wait_for("for shortcuts")
    enter(tasks.TASK)
    wait_for("Do you want to proceed?", "pytest")
    time.sleep(2)
    tmux("send-keys", "Enter")
    wait_for("Do you want to proceed?", REFUSED)
    tmux("send-keys", "Escape")
    wait_for("Interrupted")
    tmux("send-keys", "!")
    enter(TYPED)
    time.sleep(3)
    enter("/exit")
    wait_for("Recording over")
    print(tmux("capture-pane", "-p", "-S", "-"))
    tmux("kill-server")
    return int(status.read_text())
