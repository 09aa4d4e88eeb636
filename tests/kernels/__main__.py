"""Runs the recorder's tests on other kernels, and with other releases of BCC and strace.

python -m tests.kernels [--load] [COMBINATION...] [-- PYTEST_ARGUMENT...]
"""

import argparse
import os
import subprocess
import sys
from typing import NamedTuple

from tests.kernels.debian import Release
from tests.kernels.guest import PROJECT, boot

BULLSEYE, TRIXIE = Release("bullseye"), Release("trixie")
# The suite has no modules for 6.19, 7.0 or 7.1, so they cannot mount the host's files.
BACKPORTED = ("6.16", "6.17", "6.18", "7.2", "7.3")
TESTS = ["tests/record/differential", "tests/record/doctor"]
PYTEST = ["-m", "pytest", "-v", "--color=no", "--tb=short", "-p", "no:cacheprovider"]


class Guest(NamedTuple):
    """Another kernel. It runs `smoke.py`, or pytest if it is given arguments."""

    release: Release
    series: str
    backend: str = "bpf"

    def load(self):
        return boot(self.release, self.series, ["-S", "-m", "tests.kernels.load"], {})

    def run(self, pytest_arguments):
        pytest = [*PYTEST, "--disable-plugin-autoload", "--disable-warnings", *pytest_arguments]
        if pytest_arguments:
            return boot(self.release, self.series, pytest, _requirements(self.backend), processors=2)
        return boot(self.release, self.series, ["-m", "tests.kernels.smoke", self.backend], {})


class Tools(NamedTuple):
    """This machine's kernel, with another release's BCC or strace."""

    release: Release
    backend: str

    def run(self, pytest_arguments):
        environment = os.environ | _requirements(self.backend)
        if self.backend == "bpf":
            environment["AGENTSCOPE_BCC_PYTHON"] = str(self.release.program("python3-bpfcc", "python3"))
        else:
            environment["PATH"] = f"{self.release.program('strace', 'strace').parent}:{os.environ['PATH']}"
        command = [sys.executable, *PYTEST, *(pytest_arguments or [*TESTS, "-k", self.backend])]
        return subprocess.run(command, cwd=PROJECT, env=environment).returncode


COMBINATIONS = {
    "linux-5.10": Guest(Release("bullseye-security"), "5.10", "strace"),
    "linux-6.1": Guest(Release("bookworm-security"), "6.1"),
    "linux-6.12": Guest(Release("trixie-security"), "6.12"),
    **{f"linux-{series}": Guest(Release("trixie-backports"), series) for series in BACKPORTED},
    "arm64-6.1": Guest(Release("bookworm-security", "arm64"), "6.1"),
    "arm64-6.12": Guest(Release("bookworm-backports", "arm64"), "6.12"),
    "bcc-0.31": Tools(TRIXIE, "bpf"),
    "strace-5.10": Tools(BULLSEYE, "strace"),
    "strace-6.13": Tools(TRIXIE, "strace"),
}


def _requirements(backend):
    return {"AGENTSCOPE_TEST_REQUIRE_BPF": "1"} if backend == "bpf" else {}


def main():
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(prog="python -m tests.kernels", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="COMBINATION", help=", ".join(COMBINATIONS))
    parser.add_argument("--load", action="store_true", help="only load the programs on each kernel")
    options = parser.parse_args(words[:cut])
    names = options.names or list(COMBINATIONS)
    if unknown := set(names) - set(COMBINATIONS):
        parser.error(f"no such combination: {', '.join(sorted(unknown))}")
    statuses = {}
    for name in names:
        combination = COMBINATIONS[name]
        print(f"== {name}", flush=True)
        if not options.load:
            statuses[name] = combination.run(words[cut + 1 :])
        elif isinstance(combination, Guest) and combination.backend == "bpf":
            statuses[name] = combination.load()
    for name, status in statuses.items():
        print(f"{name}: {'FAILED' if status else 'passed'}")
    return any(statuses.values())


if __name__ == "__main__":
    sys.exit(main())
