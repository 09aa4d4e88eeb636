"""Time and memory of `verify`, `check`, `sql` and `export`, on one large run and on fleets of small ones.

python -m benchmarks.reports [--events N] [--exported N] [--runs N]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from agentscope.store.digest import seal
from benchmarks.viewer import recording
from tests.support.invented import guilty_run

_STEPS_AS_EVIDENCE = """
    INSERT INTO evidence_steps
    SELECT step_id, json_object('kind', kind, 'key', key, 'source', source, 'text', text, 'tool', tool,
        'by_human', by_human, 'action', action, 'command', command, 'result', result, 'status', status)
    FROM derived_steps ORDER BY step_id
"""
_HOSTS = "SELECT host, count(DISTINCT run_id) FROM connections GROUP BY host"

# Linux hands a parent's peak memory down to its child, so a small process starts each command.
_MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def measure(label: str, *arguments: str | Path) -> float:
    """Run one command, print its figures, and return the seconds that it took."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "agentscope", *map(os.fspath, arguments)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - started
    status, cpu, peak = done.stdout.split()
    if status not in ("0", "1"):
        sys.exit(f"{label} failed: {done.stderr}")
    megabytes = int(peak) * 1024 // 10**6
    print(f"  {label:<16} {seconds:6.1f} s {float(cpu):6.1f} s of CPU {megabytes:6,} MB", flush=True)
    return seconds


def large_run(folder: Path, events: int) -> Path:
    processes, steps = events // 100, events // 2000
    path = Path(shutil.copy(recording(events, processes, steps), folder / f"{events}.duckdb"))
    with duckdb.connect(path) as db:
        db.execute(_STEPS_AS_EVIDENCE)
        seal(db)
    print(f"One run of {events:,} events, {processes:,} processes and {steps:,} steps")
    return path


def measure_checks(path: Path) -> None:
    measure("verify", "verify", path)
    measure("check", "check", path)


def measure_exports(path: Path) -> None:
    export, folder = ("export", path, "--format"), path.parent
    measure("export jsonl", *export, "jsonl", "-o", "-")
    measure("export otlp", *export, "otlp", "-o", "-")
    measure("export parquet", *export, "parquet", "-o", folder / "dataset")
    measure("export --scrub", *export, "duckdb", "--scrub", "-o", folder / "public.duckdb")


def measure_fleets(folder: Path, runs: int) -> None:
    """The larger fleet is ten copies of the smaller. Each file is read and judged in full all the same."""
    fleet = folder / "fleet"
    tenth, original = fleet / "0", guilty_run().save(folder / "small.duckdb")
    tenth.mkdir(parents=True)
    for number in range(runs // 10):
        with duckdb.connect(shutil.copy(original, tenth / f"{number}.duckdb")) as db:
            db.execute("UPDATE evidence_run SET run_id = ?", [str(number)])
            seal(db)
    for number in range(1, 10):
        shutil.copytree(tenth, fleet / str(number))

    print(f"{runs // 10:,} small runs")
    few = measure("check", "check", tenth), measure("sql", "sql", tenth, _HOSTS)
    measure("export parquet", "export", tenth, "--format", "parquet", "-o", folder / "fleet-dataset")
    measure("sql on that", "sql", folder / "fleet-dataset", _HOSTS)
    print(f"{runs // 10 * 10:,} small runs")
    many = measure("check", "check", fleet), measure("sql", "sql", fleet, _HOSTS)
    print(
        f"Ten times the runs: check takes {many[0] / few[0]:.1f}x the time, and sql {many[1] / few[1]:.1f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], epilog="A size of 0 skips that part."
    )
    parser.add_argument("--events", type=int, default=10_000_000, help="events of the run that is checked")
    parser.add_argument("--exported", type=int, default=1_000_000, help="events of the run that is exported")
    parser.add_argument("--runs", type=int, default=300, help="recordings in the larger fleet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.events:
            measure_checks(large_run(folder, options.events))
        if options.exported:
            measure_exports(large_run(folder, options.exported))
        if options.runs:
            measure_fleets(folder, options.runs)


if __name__ == "__main__":
    main()
