"""What keeping contents costs: the start in a large repository, the recording's size, and the run's speed.

python -m benchmarks.contents [--files N] [--pairs N]
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from agentscope.text import human_bytes
from benchmarks.pairs import interval, spread
from benchmarks.workloads import BUILD, PYTEST, RECORD, bench, timed, times

_WITH, _WITHOUT = [*RECORD, "--"], [*RECORD, "--no-contents", "--"]
_FILES_PER_FOLDER = 100
_COMMIT = "git init -q; git add .; git -c gc.auto=0 -c user.name=a -c user.email=a@example.com commit -qm all"
_EDIT = "sed -i s/return/yield/ 0/?.py"
_INSTALL = "mkdir node_modules; cp -r [0-9]* node_modules"


class Project:
    """A clean repository of many small files."""

    def __init__(self, root: Path, files: int) -> None:
        self.folder = root / "project"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(root)}
        for number in range(files):
            path = self.folder / f"{number // _FILES_PER_FOLDER}/{number % _FILES_PER_FOLDER}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"def value():\n    return {number}\n" * 20)
        time.sleep(1)  # git distrusts files that are as new as its index
        self.run(["sh", "-ec", _COMMIT])

    def run(self, command: list[str]) -> float:
        began = time.time()
        subprocess.run(command, cwd=self.folder, env=self.environment, check=True, capture_output=True)
        return time.time() - began

    def start_delay(self, recorder: list[str]) -> float:
        began = time.time()
        self.run([*recorder, *timed(":")])
        return times(self.folder)[0] - began

    def cost(self, recorder: list[str], script: str, undo: str) -> str:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        self.run([*recorder, "sh", "-ec", script])
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        self.run(["sh", "-ec", undo])
        return (
            f"{human_bytes((self.folder.parent / 'run.duckdb').stat().st_size)}, {seconds:.1f} s of user CPU"
        )


def large_repository(files: int, pairs: int) -> None:
    with tempfile.TemporaryDirectory() as root:
        project = Project(Path(root), files)
        for objects in ("loose", "packed"):
            status = median(project.run(["git", "status"]) for _ in range(pairs))
            delays = [project.start_delay(_WITH) - project.start_delay(_WITHOUT) for _ in range(pairs)]
            print(f"{files:,} {objects} files: git status {status:.3f} s; delay {spread(delays, ' s')}")
            project.run(["git", "gc", "-q"])
        for name, script, undo in (
            ("no change", ":", ":"),
            ("10 files edited", _EDIT, "git checkout -q ."),
            (f"{files:,} files installed", _INSTALL, "rm -rf node_modules"),
        ):
            with_, without = (project.cost(recorder, script, undo) for recorder in (_WITH, _WITHOUT))
            print(f"{name}: {with_}; with --no-contents {without}", flush=True)


def overhead(pairs: int) -> None:
    with bench() as at:
        for name, script in (("C build", BUILD), ("pytest suite", f"{PYTEST} tests")):
            ratios = []
            for pair in range(pairs):
                order = [_WITH, _WITHOUT][:: 1 if pair % 2 else -1]
                taken = {recorder is _WITH: at.seconds(script, recorder) for recorder in order}
                ratios.append(taken[True] / taken[False])
            print(f"{name}: {spread(ratios)} of --no-contents, {interval(ratios)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--pairs", type=int, default=20)
    arguments = parser.parse_args()
    large_repository(arguments.files, arguments.pairs)
    overhead(arguments.pairs)
