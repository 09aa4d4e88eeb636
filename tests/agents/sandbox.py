"""A machine of one's own for an agent: only loopback, its own processes, and an empty /home and /tmp."""

import os
import subprocess
import sys
from pathlib import Path

from tests.agents import install

USER, UID = "dev", 1500
HOME = Path("/home/dev")
PROJECT = HOME / "calc"
REPOSITORY = Path(__file__).parents[2]

_MACHINE_WIDE_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli")


def run_inside(module, *arguments, scratch, timeout=600):
    """Run `python -m module scratch arguments...`, which must begin by calling `furnish`. Needs root."""
    namespaces = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return subprocess.run(
        [*namespaces, sys.executable, "-m", module, scratch, *arguments],
        cwd=REPOSITORY,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "AGENTSCOPE_AGENTS": str(install.FOLDER)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def furnish(scratch):
    if os.getpid() != 1:
        sys.exit("This changes mounts, so it runs only in the namespaces that run_inside makes.")
    _run("ip", "link", "set", "lo", "up")
    _run("hostname", "sandbox")
    for name, line in (("passwd", f"{USER}:x:{UID}:{UID}::{HOME}:/bin/bash"), ("group", f"{USER}:x:{UID}:")):
        root = Path("/etc", name).read_text().splitlines()[0]
        (scratch / name).write_text(f"{root}\n{line}\n")
    (scratch / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (scratch / "hosts").write_text("127.0.0.1 localhost sandbox\n")
    for name in ("passwd", "group", "resolv.conf", "hosts"):
        _run("mount", "--bind", scratch / name, Path("/etc", name))
    for folder in filter(os.path.isdir, _MACHINE_WIDE_SETTINGS):
        _run("mount", "-t", "tmpfs", "none", folder)

    needed = {REPOSITORY, install.FOLDER, Path(sys.prefix), Path(sys.base_prefix), scratch}
    for emptied in map(Path, ("/home", "/var/tmp", "/tmp")):
        stand_in = scratch / "-".join(emptied.parts[1:])
        stand_in.mkdir()
        _run("mount", "-t", "tmpfs", "none", stand_in)
        for path in sorted(path for path in needed if path.is_relative_to(emptied)):
            (stand_in / path.relative_to(emptied)).mkdir(parents=True, exist_ok=True)
            _run("mount", "--bind", path, stand_in / path.relative_to(emptied))
        _run("mount", "--move", stand_in, emptied)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def environment():
    """What `sudo agentscope record` would have, so that the agent runs as the ordinary user."""
    return {
        "PATH": install.PATH,
        "HOME": str(HOME),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "SUDO_USER": USER,
        "SUDO_UID": str(UID),
        "SUDO_GID": str(UID),
    }


def _run(*command):
    subprocess.run(command, check=True)
