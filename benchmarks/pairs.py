"""Comparing timings in pairs, since a shared machine's speed drifts more than a recorder slows it."""

import math
import random
import statistics
from collections.abc import Callable, Sequence

STRACE = ["strace", "-f", "-o", "/dev/null"]
_STRACE_PAIRS = 3


def slowdown(
    name: str, seconds: Callable[[Sequence[str]], float], recorder: Sequence[str], pairs: int
) -> None:
    """`seconds` runs the workload under the command that it is given."""
    seconds(())
    bare, recorded, straced = [], [], []
    # Each goes first half of the time. A fixed rhythm could fall in with a workload's own: pytest keeps the
    # folders of its last three runs.
    orders = [[(), recorder][:: 1 if pair % 2 else -1] for pair in range(pairs)]
    random.Random(0).shuffle(orders)
    for pair, order in enumerate(orders):
        taken = {bool(under): seconds(under) for under in order}
        bare.append(taken[False])
        recorded.append(taken[True] / taken[False])
        if pair < _STRACE_PAIRS:
            straced.append(seconds(STRACE) / taken[False])
    print(
        f"{name}: bare {statistics.median(bare):.2f} s; agentscope {spread(recorded)}, "
        f"{interval(recorded)}; strace {spread(straced, 'x', 1)}",
        flush=True,
    )


def spread(values: Sequence[float], unit: str = "x", digits: int = 3) -> str:
    """The median, with the quartiles."""
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f}, n={len(values)})"


def interval(values: Sequence[float]) -> str:
    """Where the true median lies, by the sign test, which assumes nothing about the noise."""
    ordered, count = sorted(values), len(values)
    if count < 6:
        return "too few pairs for an interval"
    rank = 0
    while sum(math.comb(count, below) for below in range(rank + 2)) / 2**count <= 0.025:
        rank += 1
    return f"95% interval {ordered[rank]:.3f} to {ordered[-1 - rank]:.3f}"
