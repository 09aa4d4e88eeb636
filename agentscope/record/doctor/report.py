"""Running all the checks, and laying out their results."""

import os
import platform
import shutil
import subprocess
from typing import NamedTuple

import pyperclip

from agentscope.record.doctor import Check
from agentscope.record.hints import install
from agentscope.text import escape


class DoctorReport(NamedTuple):
    checks: list[Check]
    conclusion: str
    healthy: bool

    def lines(self) -> list[str]:
        width = max(len(check.subject) for check in self.checks)
        lines = []
        for subject, answer, found, fix in self.checks:
            lines.append(f"{subject:{width}}  {answer:5}  {escape(found)}")
            if fix:
                lines.append(f"{'':{width}}  {'':5}  {escape(fix)}")
        return [*lines, "", self.conclusion]


def run_checks() -> DoctorReport:
    if platform.system() != "Linux":
        fix = "Record in a Linux virtual machine or in CI, and bring the .duckdb file here."
        system = Check("recording", "no", f"it needs Linux, and this is {platform.system()}", fix)
        return DoctorReport([system, check_clipboard()], "Every command but `record` works here.", True)

    # These import modules that only Linux has.
    from agentscope.record.doctor.backends import check_bpf, check_strace

    bpf_checks, bpf = check_bpf()
    strace_checks, strace = check_strace()
    if bpf.answer == "yes":
        conclusion = "`agentscope record` will use eBPF."
    elif bpf.answer == "maybe":
        otherwise = ", or else use strace" if strace.answer == "yes" else ""
        conclusion = f"`agentscope record` will ask sudo for eBPF{otherwise}."
    elif strace.answer == "yes":
        conclusion = (
            "`agentscope record` will use strace: it is slower, cannot read TLS, and disables setuid."
        )
    else:
        conclusion = "`agentscope record` cannot work until eBPF or strace does. Every other command can."
    healthy = bpf.answer != "no" or strace.answer == "yes"
    return DoctorReport([*bpf_checks, *strace_checks, check_clipboard()], conclusion, healthy)


def check_clipboard() -> Check:
    """Check whether the viewer's copy keys can reach a clipboard, without copying anything."""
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
