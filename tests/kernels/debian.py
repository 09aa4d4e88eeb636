"""Unpacking packages of any Debian release and architecture into a cache, apart from the system's own."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "agentscope-kernels"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class Release:
    suite: str
    architecture: str = "amd64"

    @property
    def home(self):
        return CACHE / f"{self.suite}-{self.architecture}"

    @property
    def base(self):
        """The release that a backports or security suite adds to."""
        return Release(self.suite.partition("-")[0], self.architecture)

    def unpack(self, *packages, dependencies=True):
        """A directory that holds the packages' files. Their install scripts are not run."""
        root = self.home / packages[0]
        if root.exists():
            return root
        print(f"Fetching {', '.join(packages)} from Debian {self.suite} into {root}", flush=True)
        staging = self.home / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        (staging / "partial").mkdir(parents=True)
        if dependencies:
            where = f"-oDir::Cache::archives={staging}"
            self._apt(
                "apt-get", "install", "-y", "--download-only", "--no-install-recommends", where, *packages
            )
        else:
            self._apt("apt-get", "download", *packages, cwd=staging)
        for archive in staging.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, staging / "root"], check=True)
        (staging / "root").rename(root)
        shutil.rmtree(staging)
        return root

    def kernel(self, series):
        """The suite's newest kernel of a series, such as 6.12."""
        pattern = rf"^linux-image-{re.escape(series)}\.[-+.0-9deb]+-{self.architecture}$"
        names = re.findall(r"^\S+", self._apt("apt-cache", "search", "--names-only", pattern), re.MULTILINE)
        if not names:
            raise SystemExit(f"Debian's {self.suite} has no Linux {series}.")
        image = max(names, key=lambda name: [*map(int, re.findall(r"\d+", name))])
        # Recent ones come in parts.
        parts = re.findall(
            r"Depends: (linux-(?:binary|modules)-\S+)", self._apt("apt-cache", "depends", image)
        )
        return self.unpack(image, *parts, dependencies=False)

    def program(self, package, name):
        """A script that runs a program of this release on this release's own libraries."""
        root = self.unpack(package)
        libraries = [root / prefix / "lib/x86_64-linux-gnu" for prefix in ("usr", ".")]
        loader = next(
            path for folder in libraries for path in folder.glob("ld-*.so*") if not path.is_symlink()
        )
        script = root / "wrappers" / name
        script.parent.mkdir(exist_ok=True)
        search = ":".join(map(str, libraries))
        script.write_text(
            f'#!/bin/sh\nexec "{loader}" --library-path "{search}" "{root}/usr/bin/{name}" "$@"\n'
        )
        script.chmod(0o755)
        return script

    def _apt(self, program, *arguments, cwd=None):
        state = self.home / "apt"
        settings = {
            "Dir::State": state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": state,
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        if not list(state.glob("lists/*Packages*")):
            (state / "lists/partial").mkdir(parents=True, exist_ok=True)
            mirror = _mirror("Debian-Security" if self.suite.endswith("-security") else "Debian")
            (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {self.suite} main\n")
            _output("apt-get", *options, "update")
        return _output(program, *options, *arguments, cwd=cwd)


def _mirror(label):
    """The one that this machine uses."""
    mirrors = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
    if not mirrors:
        raise SystemExit("These tests need a Debian host on which `apt-get update` has been run.")
    return mirrors[0]


def _output(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout
