"""Timing a piece of work at two sizes, ten times apart."""

import gc
import sys
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from agentscope.commands.main import GC_THRESHOLD

Work = Callable[[], object]


class Case(NamedTuple):
    name: str
    size: int
    prepare: Callable[[int], Work]
    """Not timed. It is called afresh for each run."""


def compare(cases: Iterable[Case], runs: int = 3) -> None:
    """Print the least CPU time at each size. Words on the command line choose among the cases."""
    gc.set_threshold(GC_THRESHOLD)
    print("| work | CPU time | ten times as much | ratio |\n|---|---|---|---|")
    for case in cases:
        if all(word in case.name for word in sys.argv[1:]):
            case.prepare(10)()  # Imports and patterns are paid for once.
            times = [(_seconds(case, case.size), _seconds(case, 10 * case.size)) for _ in range(runs)]
            small, large = map(min, zip(*times, strict=True))
            figures = f"{small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f}"
            print(f"| {case.size:,} {case.name} | {figures} |", flush=True)


def _seconds(case: Case, size: int) -> float:
    work = case.prepare(size)
    # Or the collector would be timed walking over what the preparation left behind.
    gc.collect()
    gc.freeze()
    began = time.process_time()
    work()
    spent = time.process_time() - began
    gc.unfreeze()
    return spent
