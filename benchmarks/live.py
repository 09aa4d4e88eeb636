"""How soon the live judge answers, an hour and five million events into a run.

python -m benchmarks.live [--rounds N]
"""

import argparse
import contextlib
import gc
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from agentscope import pipeline
from agentscope.commands.main import GC_THRESHOLD
from agentscope.journal.entries import RunEnded
from agentscope.journal.file import JournalWriter
from agentscope.live import LiveJudge
from agentscope.query.report import count_rows
from benchmarks.long_run import LongRun
from benchmarks.pairs import spread

_ANSWERS = 5
_ROUNDS_BETWEEN_CATCHING_UP = 5


@contextlib.contextmanager
def timing(seconds: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=125, help="each is 29 s and 40,000 events")
    rounds, run = parser.parse_args().rounds, LongRun()
    gc.set_threshold(GC_THRESHOLD)  # as in every command
    loads, answers, snapshots, full = [], [], [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(JournalWriter(Path(folder, "journal"))) as journal,
        contextlib.closing(LiveJudge(journal.path)) as judge,
    ):
        for number in range(1, rounds + 1):
            journal.append(run.next_round())
            if number % _ROUNDS_BETWEEN_CATCHING_UP == 0:
                with timing(loads):
                    judge.catch_up()
        for _ in range(_ANSWERS):
            journal.append(run.next_round())
            with timing(answers):
                recording = judge.refresh([RunEnded(0, None)])
        steps, processes, events = count_rows(recording.db)
        print(
            f"{events:,} events, {processes:,} processes, {steps:,} steps, {len(recording.claims()):,} claims"
        )
        for _ in range(_ANSWERS):
            journal.append(run.next_round())
            with timing(snapshots):
                judge.save(Path(folder, "snapshot.duckdb"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
        with timing(full):
            pipeline.build_from_journal(journal.reader(), Path(folder, "full.duckdb"))
    print(f"  keeping up: {sum(loads):.1f} s in all, and a peak of {peak:,} MB")
    print(f"  an answer, with 40,000 new events: {spread(answers, ' s', 2)}")
    print(f"  a snapshot for the viewer: {spread(snapshots, ' s', 2)}")
    print(f"  a full pass: {full[0]:.1f} s")


if __name__ == "__main__":
    main()
