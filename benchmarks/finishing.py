"""CPU time from a journal to a judged recording and its summary, as one measure of a run grows tenfold.

python -m benchmarks.finishing [WORD...]
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agentscope import open_recording
from agentscope.report.summary import summarize
from benchmarks.long_run import LongRun
from benchmarks.scaling import Case, Work, compare
from tests.support.invented import InventedRun
from tests.support.packing import Records, record


def steps(count: int) -> InventedRun:
    run = InventedRun()
    for number in range(count // 2):
        with run.shell(f"grep -n total src/unit{number}.py") as shell:
            run.file(shell, "open", f"src/unit{number}.py", access="r")
        run.say(f"I read src/unit{number}.py.")
    return run


def processes(count: int) -> InventedRun:
    run = InventedRun()
    libraries = Records([record("open", f"/usr/lib/lib{number}.so", access="r") for number in range(12)])
    with run.shell(f"seq {count} | xargs -n1 true") as shell:
        for number in range(count):
            with run.program(shell, "/usr/bin/true", str(number)) as process:
                run.entries.append(libraries.at(run.entries[-1].ts + 1, process))
    return run


def changed_files(count: int) -> InventedRun:
    run = InventedRun()
    with run.shell("python rename.py") as shell:
        for number in range(count):
            path, text = f"src/unit{number}.py", b"def part%d():\n    return 1\n" % number
            run.version(None, path, text, git_status="clean")
            run.file(shell, "truncate", path, access="w")
            run.file(shell, "write", path, size=len(text))
            run.version(shell, path, text.replace(b"part", b"piece"))
    run.say("I renamed the functions in src/.")
    return run


def rounds(count: int) -> InventedRun:
    run = LongRun()
    run.entries = [entry for _ in range(count) for entry in run.next_round()]
    return run


def finishing(make: Callable[[int], InventedRun], size: int) -> Work:
    run = make(size)

    def work() -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            open_recording(run.save(Path(folder, "run.duckdb"))) as made,
        ):
            summarize(made)

    return work


SHAPES = [
    ("steps", 500, steps),
    ("processes", 5000, processes),
    ("changed files", 500, changed_files),
    ("rounds of editing, building and testing", 5, rounds),
]

if __name__ == "__main__":
    compare((Case(name, size, partial(finishing, make)) for name, size, make in SHAPES), runs=1)
