"""Whether the viewer's copy keys can reach a clipboard. Nothing is copied, so yours is left as it is."""

import os
import shutil
import subprocess

import pyperclip

from agentscope.record.doctor.check import Check
from agentscope.record.remedies import install


def check_clipboard() -> Check:
    if "SSH_CONNECTION" not in os.environ and bool(pyperclip.determine_clipboard()[0]):
        return Check("clipboard", "yes", "the desktop's")
    if "TMUX" in os.environ and _tmux_setting() != "on":
        fix = "Add `set -g set-clipboard on` to ~/.tmux.conf."
        return Check("clipboard", "no", "tmux does not pass it on to your terminal", fix)
    fix = ""
    if "SSH_CONNECTION" not in os.environ and os.environ.keys() & {"WAYLAND_DISPLAY", "DISPLAY"}:
        package = "wl-clipboard" if "WAYLAND_DISPLAY" in os.environ else "xclip"
        fix = f"For the desktop's: {install(package)}."
    return Check("clipboard", "maybe", "only through your terminal, if it supports OSC 52", fix)


def _tmux_setting() -> str:
    if not (tmux := shutil.which("tmux")):
        return ""
    command = [tmux, "show-options", "-sv", "set-clipboard"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout.strip()
