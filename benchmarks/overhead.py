"""How much recording slows what is recorded, and everything else on the machine.

python -m benchmarks.overhead [--pairs N] [WORD...]
"""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from agentscope.record.bpf.collector import bpf
from benchmarks.pairs import slowdown, spread
from benchmarks.workloads import BUILD, PYTEST, RECORD, Bench, bench

_IDLE_LOOP = "./loop 3000000 0"

# Each with its share of the pairs: a few percent take more of them to see than a half does.
WORKLOADS = {
    "C build": (BUILD, 1),
    "pytest suite": (f"{PYTEST} tests", 1),
    "open/read/close loop": ("./loop 200000 1", 0.25),
}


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


def main(pairs: int, words: list[str]) -> None:
    def is_chosen(name: str) -> bool:
        return all(word in name for word in words)

    with bench() as at:
        for name, (script, share) in WORKLOADS.items():
            if is_chosen(name):
                slowdown(name, partial(at.seconds, script), [*RECORD, "--"], max(int(pairs * share), 2))
        if os.geteuid() == 0 and is_chosen("getppid loop outside the tree"):
            bystander(at, max(pairs // 4, 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=60)
    parser.add_argument("words", nargs="*", help="run only the workloads with these in their names")
    main(**vars(parser.parse_args()))
