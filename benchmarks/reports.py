"""Time and memory of `verify`, `check`, `sql` and `export`, on one large run and on fleets of small ones.

python -m benchmarks.reports [--events N] [--runs N]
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


def measure(label: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "agentscope", *map(os.fspath, arguments)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - started
    status, cpu, peak = done.stdout.split()
    if status not in ("0", "1"):
        sys.exit(f"{label} failed: {done.stderr}")
    print(f"  {label:<16} {seconds:6.1f} s {float(cpu):6.1f} s of CPU {int(peak) // 1024:6,} MB", flush=True)


def large_run(folder: Path, events: int) -> None:
    processes, steps = events // 100, events // 2000
    path = Path(shutil.copy(recording(events, processes, steps), folder / "large.duckdb"))
    with duckdb.connect(path) as db:
        db.execute(_STEPS_AS_EVIDENCE)
        seal(db)
    print(f"One run of {events:,} events, {processes:,} processes and {steps:,} steps")
    measure("verify", "verify", path)
    measure("check", "check", path)
    measure("export jsonl", "export", path, "--format", "jsonl", "-o", "-")
    measure("export otlp", "export", path, "--format", "otlp", "-o", "-")
    measure("export parquet", "export", path, "--format", "parquet", "-o", folder / "large")
    measure("export --scrub", "export", path, "--format", "duckdb", "--scrub", "-o", folder / "public.duckdb")


def fleet(folder: Path, runs: int) -> None:
    original = guilty_run().save(folder / "0.duckdb")
    for number in range(1, runs):
        with duckdb.connect(shutil.copy(original, folder / f"{number}.duckdb")) as db:
            db.execute("UPDATE evidence_run SET run_id = ?", [str(number)])
            seal(db)
    print(f"{runs:,} small runs")
    measure("check", "check", folder)
    measure("sql", "sql", folder, _HOSTS)
    measure("export parquet", "export", folder, "--format", "parquet", "-o", folder / "dataset")
    measure("sql on that", "sql", folder / "dataset", _HOSTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=10_000_000, help="of the large run; 0 skips it")
    parser.add_argument("--runs", type=int, default=200, help="of the larger fleet; 0 skips the fleets")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.events:
            large_run(Path(folder), options.events)
        for runs in filter(None, (options.runs // 10, options.runs)):
            fleet(Path(folder, f"fleet-{runs}"), runs)


if __name__ == "__main__":
    main()
