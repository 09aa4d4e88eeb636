"""How much recording slows what is recorded, and everything else on the machine.

python -m benchmarks.overhead [--pairs N]
"""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from agentscope.record.collector import bpf
from benchmarks.workloads import AGENT, BUILD, PYTEST, RECORD, Bench, bench, spread

_STRACE = ["strace", "-f", "-o", "/dev/null"]
_STRACE_PAIRS = 3
_IDLE_LOOP = "./loop 3000000 0"

WORKLOADS = {
    "C build": BUILD,
    "pytest suite": f"{PYTEST} tests",
    "example agent": AGENT,
    "open/read/close loop": "./loop 200000 1",
}


def slowdown(at: Bench, name: str, script: str, pairs: int) -> None:
    at.seconds(script)
    bare, recorded, straced = [], [], []
    for pair in range(pairs):
        # The order alternates, so that a drift in the machine's speed favours neither.
        order = [(), (*RECORD, "--")][:: 1 if pair % 2 else -1]
        seconds = {bool(under): at.seconds(script, under) for under in order}
        bare.append(seconds[False])
        recorded.append(seconds[True] / seconds[False])
        if pair < _STRACE_PAIRS:
            straced.append(at.seconds(script, _STRACE) / seconds[False])
    print(
        f"{name}: bare {spread(bare, ' s', 2)}; agentscope {spread(recorded)}; "
        f"strace {spread(straced, 'x', 1)}"
    )


@contextmanager
def empty_program() -> Iterator[None]:
    program = bpf.load_empty_program()
    link = bpf.attach_tracepoint(program, "sys_exit")
    try:
        yield
    finally:
        os.close(link)
        os.close(program)


@contextmanager
def another_recording(at: Bench) -> Iterator[None]:
    started = at.folder / "started"
    with at.start([*RECORD, "--", "sh", "-c", ": >started; exec sleep 600"]) as recorder:
        while not started.exists() and recorder.poll() is None:
            time.sleep(0.05)
        started.unlink()
        try:
            yield
        finally:
            recorder.terminate()


def bystander(at: Bench, pairs: int) -> None:
    to_empty, to_bare = [], []
    for _ in range(pairs):
        bare = at.seconds(_IDLE_LOOP)
        with empty_program():
            empty = at.seconds(_IDLE_LOOP)
        with another_recording(at):
            beside = at.seconds(_IDLE_LOOP)
        to_empty.append(beside / empty)
        to_bare.append(beside / bare)
    print(f"getppid loop outside the tree: {spread(to_empty)} of an empty program; {spread(to_bare)} of none")


def main(pairs: int = 20) -> None:
    with bench() as at:
        for name, script in WORKLOADS.items():
            slowdown(at, name, script, pairs)
        if os.geteuid() == 0:
            bystander(at, max(pairs // 2, 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20)
    main(parser.parse_args().pairs)
