"""How long the collector waits between ticks. Waking it and the recorder costs more than the records do."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

FAST_TICK_SECONDS, TICK_SECONDS, SLOW_TICK_SECONDS = 0.01, 0.05, 0.15

_FAST_ABOVE_SHARE = 1 / 64
# With this many tasks for each core, a run does no more in a slow tick than in a usual one when alone.
_CROWDED_TASKS_PER_CORE = 3
_TICKS_JUDGED = 5


class Pace:
    def __init__(self, cores: int, runnable: Callable[[], int]) -> None:
        self._cores, self._runnable = cores, runnable
        self._were_crowded: deque[bool] = deque(maxlen=_TICKS_JUDGED)

    def next_tick(self, fullest: float) -> float:
        """Return the seconds to wait. `fullest` is the largest share of a ring that this tick found used."""
        if fullest > _FAST_ABOVE_SHARE:
            return FAST_TICK_SECONDS
        self._were_crowded.append(fullest > 0 and self._runnable() >= _CROWDED_TASKS_PER_CORE * self._cores)
        return SLOW_TICK_SECONDS if sum(self._were_crowded) > _TICKS_JUDGED / 2 else TICK_SECONDS


def runnable_tasks(loadavg: Path = Path("/proc/loadavg")) -> int:
    """How many other tasks are running, or waiting for a core, at this moment."""
    try:
        return int(loadavg.read_bytes().split()[3].partition(b"/")[0]) - 1
    except OSError:  # /proc can be mounted with processes only
        return 0
