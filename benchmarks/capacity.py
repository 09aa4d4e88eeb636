"""The recorder's start-up, its limits under load, and the speed and size of what it writes.

python -m benchmarks.capacity
"""

import os
import re
import tempfile
import time
from pathlib import Path

from agentscope import open_recording
from benchmarks.pairs import spread
from benchmarks.workloads import AGENT, BUILD, FILES, RECORD, Bench, bench, timed, times


def start_up(at: Bench) -> None:
    def once() -> float:
        started = time.perf_counter()
        at.start([*RECORD, "--", "true"]).wait()
        return time.perf_counter() - started

    once()
    print(f"record -- true: {spread([once() for _ in range(11)], ' s', 2)}")
    cold = []
    for _ in range(3):
        # The cache of compiled programs is keyed by the compiler's path, so a new one misses it.
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "python3").symlink_to("/usr/bin/python3")
            at.environment["AGENTSCOPE_BCC_PYTHON"] = f"{folder}/python3"
            cold.append(once())
    del at.environment["AGENTSCOPE_BCC_PYTHON"]
    print(f"record -- true, compiling first: {spread(cold, ' s', 2)}")


def finish(at: Bench, name: str, script: str) -> float:
    """From the command's end to the recorder's: loading, analysis, the digest and the summary."""
    recorder = at.start([*RECORD, "--", *timed(script)])
    usage = os.wait4(recorder.pid, 0)[2]
    seconds = time.time() - times(at.folder)[1]
    with open_recording(at.recording) as recording:
        counts = (
            "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM processes), lost_events FROM runs"
        )
        events, processes, lost = recording.db.execute(counts).fetchall()[0]
    print(
        f"{name}: {events:,} events, {processes:,} processes, {lost:,} lost; finished in {seconds:.1f} s "
        f"({events / seconds:,.0f} events/s), peak {usage.ru_maxrss / 1000:,.0f} MB, "
        f"{at.recording.stat().st_size / events:.1f} bytes an event"
    )
    return seconds


def scaling(at: Bench, name: str, script: str, count: int) -> None:
    small, large = (finish(at, name.format(size), script.format(size)) for size in (count, 10 * count))
    print(f"  ten times as many took {large / small:.1f}x the time")


def memory(at: Bench, seconds: int = 60) -> None:
    def resident(pid: int | str) -> int:
        return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1000

    busy = f"while :; do ./loop 2000 {FILES}; touch x; rm x; sleep 0.02; done"
    with at.start([*RECORD, "--", "sh", "-c", busy]) as recorder:
        readings = []
        for _ in range(6):
            time.sleep(seconds / 6)
            collector = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()[0]
            readings.append(f"{resident(recorder.pid)}+{resident(collector)}")
        recorder.terminate()
    print(f"recorder+collector MB, every {seconds // 6} s of a busy run: {' '.join(readings)}")


def main() -> None:
    with bench() as at:
        start_up(at)
        finish(at, "2 million opens on two cores", "./loop 1000000 1 & ./loop 1000000 1; wait")
        scaling(at, f"{{:,}} opens and reads of {FILES:,} files", f"{AGENT}; ./loop {{}} {FILES}", 600_000)
        scaling(at, "{:,} programs", "seq {} | xargs -P2 -n1 true", 5_000)
        finish(at, "20 C builds", f"for _ in $(seq 20); do {BUILD} CFLAGS=-fPIC; done")
        memory(at)


if __name__ == "__main__":
    main()
