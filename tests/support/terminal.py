"""A real terminal to drive a program in: a tmux server of our own."""

import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

_PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, command, *, size=(80, 24), cwd=".", env=None):
        self._folder = tempfile.TemporaryDirectory(prefix="terminal-")
        self._socket = Path(self._folder.name, "socket")
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": self._folder.name,
            "TERM": "tmux-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            **(env or {}),
        }
        line = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *command])
        width, height = map(str, size)
        self.tmux(
            *("set", "-g", "status", "off", ";", "set", "-g", "set-clipboard", "on", ";"),
            *("new-session", "-d", "-x", width, "-y", height, "-c", str(cwd)),
            f'{line}; echo "exit status $?"; exec sleep 600',
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", str(self._socket), *arguments]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def screen(self, *, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def press(self, *keys):
        """Keys by tmux's names: `Enter`, `C-j`, `Escape`."""
        self.tmux("send-keys", *(key.replace(";", r"\;") for key in keys))

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def wait_for(self, text):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text not in (screen := self.screen()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} never appeared on:\n{screen}")
            time.sleep(0.05)
        return screen

    def settle(self, seconds=0.7):
        """Wait until nothing has changed for a while."""
        before = None
        while (screen := self.screen(colours=True)) != before or "Reading…" in screen:
            before = screen
            time.sleep(seconds)
        return screen
