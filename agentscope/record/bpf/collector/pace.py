"""How long the collector waits between ticks. Waking it and the recorder costs more than the records do."""

import os
from collections import deque
from collections.abc import Callable
from functools import cache
from pathlib import Path

FAST_TICK_SECONDS, TICK_SECONDS, SLOWEST_TICK_SECONDS = 0.01, 0.05, 0.3

_FAST_ABOVE_SHARE = 1 / 64
_CROWDED_SLOWDOWN = 3
_TICKS_JUDGED = 5


class Pace:
    """Stretches the tick by as much as a crowded machine slows the run, so that as many fit in each step."""

    def __init__(
        self, cores: int, runnable: Callable[[], int], core_time: Callable[[], tuple[int, int]]
    ) -> None:
        """`core_time` gives how long the run's ended threads ran, and how long they waited for a core."""
        self._cores, self._runnable, self._core_time = cores, runnable, core_time
        self._core_times = deque([(0, 0)], maxlen=_TICKS_JUDGED)

    def next_tick(self, fullest: float) -> float:
        """Return the seconds to wait. `fullest` is the largest share of a ring that this tick found used."""
        if fullest > _FAST_ABOVE_SHARE:
            return FAST_TICK_SECONDS
        # A crowd of a lower priority does not slow the run, and one that did may have gone.
        slowdown = min(self._recent_slowdown(), self._runnable() / self._cores) if fullest else 1
        if slowdown < _CROWDED_SLOWDOWN:
            return TICK_SECONDS
        return min(TICK_SECONDS * slowdown, SLOWEST_TICK_SECONDS)

    def _recent_slowdown(self) -> float:
        before, now = self._core_times[0], self._core_time()
        self._core_times.append(now)
        ran, waited = now[0] - before[0], now[1] - before[1]
        return (ran + waited) / ran if ran else 1


def runnable_tasks(loadavg: Path = Path("/proc/loadavg")) -> int:
    """How many other tasks are running, or waiting for a core, at this moment."""
    try:
        return int(os.pread(_opened(loadavg), 256, 0).split()[3].partition(b"/")[0]) - 1
    except OSError:  # /proc can be mounted with processes only
        return 0


@cache
def _opened(path: Path) -> int:
    return os.open(path, os.O_RDONLY)
