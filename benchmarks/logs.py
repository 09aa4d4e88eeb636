"""How long `check` takes on a folder of agents' logs: python -m benchmarks.logs [SESSIONS]"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.sessions import Session

ROUNDS = 6
SOURCE = "".join(f"def step_{number}(value):\n    return value + {number}\n\n\n" for number in range(30))


def session(number):
    """About 35 steps: reads, edits, failing and passing tests, a commit, and a closing message."""
    made = Session(f"Fix the rounding in module {number}, and commit.", name=f"s{number}")
    made.runs("git status --short && ls", "README.md\nshop\ntests")
    for turn in range(ROUNDS):
        name = f"shop/part_{number}_{turn}.py"
        made.says(f"I'll look at `{name}`.").reads(name, SOURCE)
        made.runs(
            "pytest -q 2>&1 | tail -5", f"FAILED tests/test_{turn}.py::test_a\n1 failed, 9 passed in 1s"
        )
        made.edits(name, f"value + {turn}\n", f"round(value) + {turn}\n")
        made.runs("pytest -q 2>&1 | tail -5", "10 passed in 1.02s")
    made.runs("git add -A && git commit -m Round", f"[main {number:07x}] Round\n {ROUNDS} files changed")
    return made.says(f"I updated `shop/part_{number}_0.py` and committed it. All 10 tests pass.")


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            session(number).save(Path(folder, f"s{number}.jsonl"))
        started = time.perf_counter()
        checked = subprocess.run([sys.executable, "-m", "agentscope", "check", folder], capture_output=True)
        seconds = time.perf_counter() - started
    assert checked.returncode == 3, checked.stdout[-2000:] + checked.stderr[-2000:]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{count} sessions: {seconds:.1f} s, {(used.ru_utime + used.ru_stime) / count:.3f} s of CPU each")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
