"""Comparing two long runs that take turns, so that the machine's drifting speed is the same for both.

Each has an engine of its own. Between turns, the cgroup freezer stops the engine, the run and its recorder.
"""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import timed, times
from tests.containers.engine import Engine

_TURN_SECONDS = 0.5
# A frozen process first finishes its system call, which must not fall in the other's turn.
_PAUSE_SECONDS = 0.01


@dataclass(frozen=True)
class Run:
    engine: Engine
    folder: Path
    script: str
    environment: Mapping[str, str]
    under: Sequence[str] = ()
    during_turn: Callable[[], AbstractContextManager[object]] = nullcontext

    @property
    def command(self) -> list[str]:
        return [*self.engine.inside(self.folder), *self.under, *timed(self.script)]


def seconds_by_turns(runs: Sequence[Run]) -> list[float]:
    """Return how much of its own turns each run's script took."""
    turns: list[list[tuple[float, float]]] = [[] for _ in runs]
    with ExitStack() as stack:
        started = [stack.enter_context(_frozen(run)) for run in runs]
        while left := [at for at, run in enumerate(runs) if not _times_file(run).exists()]:
            for at in left:
                if started[at].poll():
                    raise subprocess.CalledProcessError(started[at].returncode, runs[at].command)
                turns[at].append(_take_turn(runs[at]))
    return [_within(its, *times(run.folder)) for run, its in zip(runs, turns, strict=True)]


@contextmanager
def _frozen(run: Run) -> Iterator[subprocess.Popen[bytes]]:
    """Start a run, which waits for its first turn. What is left of it ends with this block."""
    cgroup, quiet = run.engine.cgroup / "run", subprocess.DEVNULL
    cgroup.mkdir(exist_ok=True)
    _times_file(run).unlink(missing_ok=True)
    _freeze(run, "1")
    joining = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(cgroup / "cgroup.procs")]
    with subprocess.Popen(
        [*joining, *run.command], env=run.environment, stdout=quiet, stderr=quiet
    ) as process:
        try:
            yield process
        finally:
            _freeze(run, "0")
            (cgroup / "cgroup.kill").write_text("1")


def _take_turn(run: Run) -> tuple[float, float]:
    time.sleep(_PAUSE_SECONDS)
    with run.during_turn():
        start = time.time()
        _freeze(run, "0")
        time.sleep(_TURN_SECONDS)
        _freeze(run, "1")
        return start, time.time()


def _within(turns: Sequence[tuple[float, float]], start: float, end: float) -> float:
    return sum(max(min(end, ended) - max(start, began), 0) for began, ended in turns)


def _freeze(run: Run, state: str) -> None:
    (run.engine.cgroup / "cgroup.freeze").write_text(state)


def _times_file(run: Run) -> Path:
    return run.folder.parent / "times"
