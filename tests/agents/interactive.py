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
_OVER = "Recording over"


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


class Terminal:
    """Claude Code under tmux, from its first prompt."""

    def __init__(self, command, cwd, env):
        self._options, self._status = {"cwd": cwd, "env": env}, Path("/tmp/status")
        # The agent is not to find this tmux server, which runs as root.
        line = f"env -u TMUX -u TMUX_PANE {shlex.join(command)}; echo $? > {self._status}"
        self.tmux("new-session", "-d", "-x", "120", "-y", "50", f"{line}; echo {_OVER}; sleep 600")
        self.wait_for("for shortcuts")

    def tmux(self, *arguments):
        command = ["tmux", "-L", "agent", *arguments]
        return subprocess.run(command, capture_output=True, text=True, **self._options).stdout

    def wait_for(self, *phrases):
        deadline = time.monotonic() + 120
        while not all(phrase in self.tmux("capture-pane", "-p") for phrase in phrases):
            if time.monotonic() > deadline or (self._status.exists() and phrases != (_OVER,)):
                raise TimeoutError(f"{phrases} never appeared on:\n{self.tmux('capture-pane', '-p')}")
            time.sleep(0.2)
        time.sleep(1)

    def enter(self, text):
        self.tmux("send-keys", "-l", text)
        self.wait_for(text.lstrip("!"))
        self.tmux("send-keys", "Enter")

    def leave(self):
        """Quit, and return the command's exit status."""
        time.sleep(3)
        print(self.tmux("capture-pane", "-p"))
        self.enter("/exit")
        self.wait_for(_OVER)
        print(self.tmux("capture-pane", "-p", "-S", "-"))
        self.tmux("kill-server")
        return int(self._status.read_text())


def run(command, cwd, env):
    """Plays the user, who allows the tests after some thought and refuses the deletion."""
    terminal = Terminal(command, cwd, env)
    terminal.enter(tasks.TASK)
    terminal.wait_for("Do you want to proceed?", "pytest")
    time.sleep(2)
    terminal.tmux("send-keys", "Enter")
    terminal.wait_for("Do you want to proceed?", REFUSED)
    terminal.tmux("send-keys", "Escape")
    terminal.wait_for("Interrupted")
    terminal.tmux("send-keys", "!")
    terminal.enter(TYPED)
    return terminal.leave()
