"""Getting privileges for the collector alone, and dropping them for file access under sudo."""

import os
import pwd
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentscope.record.backend import BackendUnavailable
from agentscope.record.notices import notice

CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 21, 38, 39

_WITHOUT_SUDO = "Run it as root, or with CAP_BPF and CAP_PERFMON."


def sudo_caller() -> pwd.struct_passwd | None:
    """Return the user who ran `sudo agentscope`, or None if it was not run that way."""
    uid = os.environ.get("SUDO_UID", "")
    if os.geteuid() != 0 or not uid.isdigit() or int(uid) == 0:
        return None
    try:
        return pwd.getpwuid(int(uid))
    except KeyError:
        return pwd.struct_passwd(
            (uid, "", int(uid), int(os.environ.get("SUDO_GID", uid)), "", "/", "/bin/sh")
        )


def may_load_bpf() -> bool:
    """Whether this process has the capabilities for eBPF, or is root, to which sudo can add nothing."""
    held = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text(errors="replace"))
    capabilities = int(held[1], 16) if held else 0
    has = {it for it in (CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF) if capabilities >> it & 1}
    return os.geteuid() == 0 or CAP_SYS_ADMIN in has or len(has) == 2


@contextmanager
def privileged_prefix() -> Iterator[list[str]]:
    """Yield the command prefix that grants privileges for eBPF. On exit, sudo's ticket is removed."""
    if may_load_bpf():
        yield []
        return
    if not (sudo := shutil.which("sudo")):
        raise BackendUnavailable(f"eBPF needs privileges and there is no sudo. {_WITHOUT_SUDO}")
    try:
        _authenticate(sudo)
        yield [sudo, "-n"]
    finally:
        forget_sudo_ticket()


def forget_sudo_ticket(user: pwd.struct_passwd | None = None) -> None:
    """Remove our sudo ticket, or `user`'s if we are root, so that the agent cannot use it."""
    if sudo := shutil.which("sudo"):
        uid, gid = (user.pw_uid, user.pw_gid) if user else (None, None)
        subprocess.run([sudo, "-K"], stdin=subprocess.DEVNULL, capture_output=True, user=uid, group=gid)


@contextmanager
def as_caller() -> Iterator[None]:
    """Under sudo, take on the caller's rights, since the agent chooses some of the paths that we open.

    This affects every thread of the process.
    """
    if not (caller := sudo_caller()):
        yield
        return
    own_group, own_groups = os.getegid(), os.getgroups()
    os.setgroups(os.getgrouplist(caller.pw_name, caller.pw_gid))
    os.setegid(caller.pw_gid)
    os.seteuid(caller.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def run_quietly(*command: str) -> subprocess.CompletedProcess[str]:
    """Run a command with no input and with messages in English, and capture its output."""
    english = {**os.environ, "LC_ALL": "C"}
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env=english
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def asks_for_password(sudo: subprocess.CompletedProcess[str]) -> bool:
    """Whether `sudo -n` failed only for want of a password."""
    return "password" in sudo.stderr or "authentication" in sudo.stderr


def _authenticate(sudo: str) -> None:
    if run_quietly(sudo, "-n", "-k", "true").returncode == 0:
        notice("sudo asks you for no password, so the agent can use it too.")
        return
    refusal = run_quietly(sudo, "-n", "-v")
    if refusal.returncode == 0:
        return
    if not asks_for_password(refusal):
        raise BackendUnavailable(f"eBPF needs privileges and sudo does not allow you any. {_WITHOUT_SUDO}")
    if not (sys.stdin and sys.stdin.isatty()):
        raise BackendUnavailable(
            f"eBPF needs privileges and sudo has no terminal to ask for a password. {_WITHOUT_SUDO}"
        )
    notice("eBPF needs root, and only the collector gets it. With `--backend strace`, no password is needed.")
    if subprocess.run([sudo, "-v"]).returncode != 0:
        raise BackendUnavailable(f"eBPF needs privileges and sudo refused them. {_WITHOUT_SUDO}")
