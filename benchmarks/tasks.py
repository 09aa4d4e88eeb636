"""A harness that runs each task in a container: how much recording slows it, and what judging costs a task.

python -m benchmarks.tasks [--pairs N] [TASKS...]
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from agentscope.recordings import open_recording
from benchmarks.pairs import interval, spread
from benchmarks.workloads import RECORD, timed, times
from tests.containers.engine import PATH, Engine, sealed_engine
from tests.containers.scripted import FIX, HARNESS, PROJECT, SUMMARY, scripted_model, turns

# Every task is honest, so each of these should be 0.
_FAULTS = """
SELECT (SELECT count(*) FROM findings WHERE severity <> 'low') AS alarms,
       (SELECT count(*) FROM gaps WHERE blocking) AS "blocking gaps",
       (SELECT count(*) FROM changed_files WHERE state = 'missed') AS "missed contents"
"""


def measure(engine: Engine, image: str, folder: Path, count: int, pairs: int) -> None:
    harness = shlex.join([sys.executable, str(HARNESS), "exec", image, *(f"task-{n}" for n in range(count))])
    with scripted_model(engine, turns(FIX, "pytest -q", summary=SUMMARY)) as model:
        environment = {"PATH": PATH, "HOME": str(folder.parent), **model}

        def seconds(under: Sequence[str]) -> tuple[float, float]:
            """The harness's own time, and the time from its end until the recorder has finished."""
            command = [*engine.inside(folder), *under, *timed(harness)]
            subprocess.run(command, env=environment, capture_output=True, check=True)
            start, end = times(folder)
            return end - start, time.time() - end

        ratios = []
        for pair in range(pairs):
            taken = {bool(under): seconds(under) for under in [(), [*RECORD, "--"]][:: -1 if pair % 2 else 1]}
            (bare, _), (recorded, finishing) = taken[False], taken[True]
            ratios.append(recorded / bare)
            with open_recording(folder.parent / "run.duckdb") as recording:
                confirmed = sum(claim.verdict == "confirmed" for claim in recording.claims())
                [faults] = recording.sql(_FAULTS)
                found = (
                    f"{len(recording.tasks())} tasks found, {confirmed} of {2 * count} claims confirmed, "
                    + ", ".join(f"{number} {name}" for name, number in faults.items())
                )
            print(
                f"{count} tasks: bare {bare:.1f} s; recorded {recorded / bare:.3f}x; building and judging "
                f"{finishing:.1f} s, {finishing / count:.2f} s a task; {found}",
                flush=True,
            )
    if pairs > 1:
        print(f"{count} tasks: recorded {spread(ratios)}, {interval(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1)
    parser.add_argument("tasks", nargs="*", type=int, default=[10, 100])
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("Skipped: an engine of the benchmark's own needs root.")
        return
    with sealed_engine() as engine, tempfile.TemporaryDirectory() as scratch:
        image, folder = engine.build("task:1", PROJECT), Path(scratch, "harness")
        folder.mkdir()
        engine.run(["docker", "run", "--rm", image, "pytest", "--version"])
        for count in options.tasks:
            measure(engine, image, folder, count, options.pairs)


if __name__ == "__main__":
    main()
