"""Advice on how to get what this machine lacks, worded for its distribution and the current user."""

import os
import platform
from pathlib import Path

from agentscope.knowledge.linux import DISTRIBUTIONS, Distribution
from agentscope.record import proc

_PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


def install(package: str) -> str:
    """Return the command that installs a package. `bcc` stands for BCC's Python binding."""
    distribution = _distribution()
    if not distribution:
        name = "Python binding for BCC (not the `bcc` that pip offers)" if package == "bcc" else package
        return f"install your distribution's {name}"
    return as_root(f"{distribution.install} {distribution.bcc if package == 'bcc' else package}")


def as_root(command: str) -> str:
    return f"`{command}`" if os.geteuid() == 0 else f"`sudo {command}`"


def ptrace_scope() -> int:
    """Return Yama's setting: 0 allows one's own processes, 1 descendants, 2 only root, 3 nobody."""
    try:
        return int(_PTRACE_SCOPE.read_text())
    except OSError:
        return 0


def ptrace_hint(pid: int | None = None) -> str:
    """Say how to let strace attach to `pid`, or to a child of ours if `pid` is None."""
    status = proc.status(pid or os.getpid())
    scope = ptrace_scope()
    if not status:
        return "Check the process id with `ps`."
    if (tracer := status["TracerPid"][0]) != "0":
        return f"Process {tracer} is tracing it already: end that one, or use `--backend bpf`."
    if scope == 3:
        return "kernel.yama.ptrace_scope is 3: set it to 1 under /etc/sysctl.d and reboot."
    if os.geteuid() != 0 and set(status["Uid"]) != {str(os.getuid())}:
        return "It belongs to another user: record it as that user, or as root."
    if os.geteuid() != 0 and scope > (0 if pid else 1):
        return f"Allow it with {as_root(f'sysctl kernel.yama.ptrace_scope={0 if pid else 1}')}."
    return "Something forbids ptrace. In a container, add `--cap-add SYS_PTRACE`."


def _distribution() -> Distribution | None:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return None
    ids = [release["ID"], *release.get("ID_LIKE", "").split()]
    return next((known for name in ids for known in DISTRIBUTIONS if name in known.ids), None)
