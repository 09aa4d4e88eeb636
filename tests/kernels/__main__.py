"""Runs the recorder's tests on other kernels, and with other releases of BCC and strace.

python -m tests.kernels [COMBINATION...] [-- PYTEST_ARGUMENT...]
"""

import argparse
import os
import subprocess
import sys
from typing import NamedTuple

from tests.kernels.debian import Release
from tests.kernels.guest import PROJECT, boot


class Combination(NamedTuple):
    """Where each part comes from. None means this machine's own."""

    backend: str
    kernel: Release | None = None
    bcc: Release | None = None
    strace: Release | None = None


BULLSEYE, BOOKWORM, TRIXIE = Release("bullseye"), Release("bookworm"), Release("trixie")

COMBINATIONS = {
    "linux-6.1": Combination("bpf", kernel=BOOKWORM),
    "bcc-0.31": Combination("bpf", bcc=TRIXIE),
    "strace-5.10": Combination("strace", strace=BULLSEYE),
    "strace-6.13": Combination("strace", strace=TRIXIE),
    "linux-6.12": Combination("bpf", kernel=TRIXIE, bcc=TRIXIE),
    "arm64": Combination("bpf or strace", kernel=Release("bookworm", "arm64")),
}
USUAL = ["linux-6.1", "bcc-0.31", "strace-5.10", "strace-6.13"]

TESTS = ["tests/record/differential", "tests/record/doctor"]


def run(combination, pytest_arguments):
    environment = {"AGENTSCOPE_TEST_REQUIRE_BPF": "1"} if "bpf" in combination.backend else {}
    if combination.bcc:
        environment["AGENTSCOPE_BCC_PYTHON"] = str(combination.bcc.program("python3-bpfcc", "python3"))
    if combination.strace:
        environment["PATH"] = f"{combination.strace.program('strace', 'strace').parent}:{os.environ['PATH']}"
    pytest = ["-m", "pytest", "-v", "--color=no", "--tb=short", "-p", "no:cacheprovider"]
    if not combination.kernel:
        command = [sys.executable, *pytest, *(pytest_arguments or [*TESTS, "-k", combination.backend])]
        return subprocess.run(command, cwd=PROJECT, env=os.environ | environment).returncode
    # 5,000 execs take too long in emulation, and so does loading pytest's plugins.
    selection = pytest_arguments or [*TESTS, "-k", f"({combination.backend}) and not 5000"]
    return boot(
        combination.kernel,
        [*pytest, "--disable-plugin-autoload", "--disable-warnings", *selection],
        environment,
    )


def main():
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(prog="python -m tests.kernels", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="COMBINATION", help=", ".join(COMBINATIONS))
    names = parser.parse_args(words[:cut]).names or USUAL
    if unknown := set(names) - set(COMBINATIONS):
        parser.error(f"no such combination: {', '.join(sorted(unknown))}")
    statuses = {}
    for name in names:
        print(f"== {name}", flush=True)
        statuses[name] = run(COMBINATIONS[name], words[cut + 1 :])
    for name, status in statuses.items():
        print(f"{name}: {'FAILED' if status else 'passed'}")
    return any(statuses.values())


sys.exit(main())
