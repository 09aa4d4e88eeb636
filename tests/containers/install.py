"""Debian's Docker and Podman, unpacked apart from everything else. That installs no service."""

import fcntl
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.kernels.debian import Release

FOLDER = Path(os.environ.get("AGENTSCOPE_ENGINES", "/tmp/agentscope-engines"))
ROOT = FOLDER / "root"
INSPECT = FOLDER / "inspect"
CLIENTS = FOLDER / "python"

DOCKER = ("docker.io", "containerd", "runc", "tini")
PODMAN = ("podman", "crun", "conmon", "libgpgme11", "libassuan0", "libsubid4", "libyajl2")


def install_clients():
    """Docker's Python library, in a folder for PYTHONPATH."""
    if not CLIENTS.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", CLIENTS]
        subprocess.run([*pip, "docker"], check=True)


def install_inspect():
    if not (INSPECT / "bin/inspect").exists():
        subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", INSPECT], check=True)
        pip = [sys.executable, "-m", "pip", "--python", INSPECT / "bin/python", "install", "-q"]
        subprocess.run([*pip, "inspect-ai==0.3.299", "openai"], check=True)


def recent_docker():
    """A folder with Docker 26 and its compose. Inspect needs an engine of version 24 or later."""
    return Release("trixie").unpack("docker.io", "docker-cli", "docker-compose", dependencies=False)


def install(packages):
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if missing := [name for name in packages if not (FOLDER / name).exists()]:
            print(f"Unpacking {', '.join(missing)} in {FOLDER}", file=sys.stderr)
            _unpack(missing)


def _unpack(packages):
    download = ["apt-get", "download", "-qq", *packages]
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(download, cwd=folder, capture_output=True).returncode:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            subprocess.run(download, cwd=folder, check=True)
        for package in Path(folder).iterdir():
            subprocess.run(["dpkg", "-x", package, ROOT], check=True)
    for name in packages:
        (FOLDER / name).touch()
