"""Harnesses that run each task in a container: how much recording slows them, and what judging costs a task.

python -m benchmarks.tasks [--rounds N] [--pairs N] [--delay SECONDS] [--harness NAME] [TASKS...]
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from agentscope.record.bpf.backend import DEFAULT_BUFFER_SIZE, bcc_pythons
from agentscope.record.bpf.collector.image import get_image
from agentscope.record.bpf.collector.kernel import Kernel
from agentscope.recordings import open_recording
from benchmarks.pairs import interval, spread
from benchmarks.turns import Run, seconds_by_turns
from benchmarks.workloads import RECORD, times
from tests.agents import install as agents
from tests.containers.engine import PATH, Engine, sealed_engine
from tests.containers.harnesses import swebench_runner
from tests.containers.scripted import FIX, HARNESS, PROJECT, SUMMARY, scripted_model, turns

_IMAGE = "task:1"
_COMMANDS = [FIX, "pytest -q"]
_RECORDER = [*RECORD, "--"]
# Every task is honest, so each of these should be 0.
_FAULTS = """
SELECT (SELECT count(*) FROM findings WHERE severity <> 'low') AS alarms,
       (SELECT count(*) FROM gaps WHERE blocking) AS "blocking gaps",
       (SELECT count(*) FROM changed_files WHERE state = 'missed') AS "missed contents"
"""


@contextmanager
def mini_swe_agent(engine: Engine, folder: Path, names: list[str], delay: float) -> Iterator[Run]:
    agents.install()
    instances = dict.fromkeys(names, (_COMMANDS, SUMMARY))
    with swebench_runner(engine, _IMAGE, folder, instances, delay) as (words, env):
        script = shlex.join([*words, "--redo-existing"])
        yield Run(engine, folder, script, {"HOME": str(folder.parent), **env})


@contextmanager
def minimal(engine: Engine, folder: Path, names: list[str], delay: float) -> Iterator[Run]:
    """It does nothing but call the model and Docker, which leaves recording the largest share."""
    with scripted_model(
        engine, [it | {"delay": delay} for it in turns(*_COMMANDS, summary=SUMMARY)]
    ) as model:
        script = shlex.join([sys.executable, str(HARNESS), "exec", _IMAGE, *names])
        yield Run(engine, folder, script, {"PATH": PATH, "HOME": str(folder.parent), **model})


_HARNESSES = {"mini-swe-agent": mini_swe_agent, "minimal": minimal}


def in_pairs(label: str, bare: Run, count: int, pairs: int) -> None:
    """Run it bare and recorded, one after the other, and check each recording."""

    def seconds(run: Run) -> tuple[float, float]:
        """The harness's own time, and the time from its end until the recorder has finished."""
        subprocess.run(run.command, env=run.environment, capture_output=True, check=True)
        start, end = times(run.folder)
        finishing = time.time() - end
        _remove_containers(run)
        return end - start, finishing

    ratios = []
    for pair in range(pairs):
        order = [bare, replace(bare, under=_RECORDER)][:: -1 if pair % 2 else 1]
        taken = {bool(run.under): seconds(run) for run in order}
        (alone, _), (recorded, finishing) = taken[False], taken[True]
        ratios.append(recorded / alone)
        with open_recording(bare.folder.parent / "run.duckdb") as recording:
            confirmed = sum(claim.verdict == "confirmed" for claim in recording.claims())
            [faults] = recording.sql(_FAULTS)
            found = f"{len(recording.tasks())} tasks found, {confirmed} of {2 * count} claims confirmed"
        found += "".join(f", {number} {name}" for name, number in faults.items())
        judging = f"building and judging {finishing:.1f} s, {finishing / count:.2f} s a task"
        print(f"{label}: bare {alone:.1f} s; recorded {ratios[-1]:.3f}x; {judging}; {found}", flush=True)
    if pairs > 1:
        print(f"{label}, in pairs: recorded {spread(ratios)}, {interval(ratios)}", flush=True)


def by_turns(label: str, runs: list[Run], rounds: int, **difference: object) -> None:
    """Compare a bare run with one that has this difference. The two engines change places each round."""
    ratios = []
    for number in range(rounds):
        bare, other = runs[:: -1 if number % 2 else 1]
        alone, changed = seconds_by_turns([bare, replace(other, **difference)])
        ratios.append(changed / alone)
        print(f"{label}: bare {alone:.1f} s; {ratios[-1]:.3f}x", flush=True)
        for run in runs:
            _remove_containers(run)
    if rounds > 1:
        print(f"{label}: {spread(ratios)}, {interval(ratios)}", flush=True)


def _remove_containers(run: Run) -> None:
    """mini-swe-agent leaves its last containers to stop in the background."""
    run.engine.run("docker ps -aq | xargs -r docker rm -f", check=False)


@cache
def _programs() -> Kernel:
    return Kernel(get_image(bcc_pythons()), DEFAULT_BUFFER_SIZE)


@contextmanager
def _hooks_that_trace_nothing() -> Iterator[None]:
    _programs().attach_hooks()
    yield
    _programs().detach()


def measure(engines: list[Engine], harness: str, count: int, options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        runs, label = [], f"{harness}, {count} tasks"
        for engine in engines:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), "harness")
            folder.mkdir()
            names = [f"task-{number}" for number in range(count)]
            runs.append(stack.enter_context(_HARNESSES[harness](engine, folder, names, options.delay)))
        in_pairs(label, runs[0], count, options.pairs)
        if options.delay:  # the model would go on answering between turns
            return
        by_turns(f"{label}, recorded, by turns", runs, options.rounds, under=_RECORDER)
        # Both of those runs paid what the recorder's hooks cost a process that is not traced.
        by_turns(
            f"{label}, hooks alone, by turns", runs, options.rounds, during_turn=_hooks_that_trace_nothing
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="an even number, since two engines differ")
    parser.add_argument("--pairs", type=int, default=1)
    parser.add_argument("--delay", type=float, default=0, help="the seconds that the model takes to answer")
    parser.add_argument("--harness", choices=_HARNESSES)
    parser.add_argument("tasks", nargs="*", type=int, default=[10, 100])
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("Skipped: an engine of the benchmark's own needs root.")
        return
    with sealed_engine() as first, sealed_engine() as second:
        for engine in (first, second):
            engine.run(["docker", "run", "--rm", engine.build(_IMAGE, PROJECT), "pytest", "--version"])
        for harness in [options.harness] if options.harness else _HARNESSES:
            for count in options.tasks:
                measure([first, second], harness, count, options)


if __name__ == "__main__":
    main()
