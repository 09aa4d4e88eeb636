"""The short check that runs on each kernel: one recording of `workload.py`, read back.

It is one process with no pytest, since every import is slow in emulation.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from agentscope.commands.main import run
from agentscope.recordings import open_recording

EXPECTED = {
    "SELECT lost_events, complete, exit_code FROM runs": [(0, True, 0)],
    "SELECT detail FROM gaps WHERE blocking OR kind = 'payload'": [],
    "SELECT argv FROM processes WHERE argv[1] = 'rm'": [(["rm", "brief.sh"],)],
    "SELECT parse_filename(path), kind FROM changed_files": [("kept.txt", "modified")],
    # In emulation, a file can stay empty for long enough to have that version too.
    "SELECT text FROM contents WHERE text <> '' ORDER BY text": [
        ("after\n",),
        ("before\n",),
        ("true\n",),
    ],
    "SELECT text FROM evidence_outputs": [("1 passed\n",)],
    "SELECT count(*) > 0 FROM connections WHERE address = '127.0.0.1'": [(True,)],
}
STEPS = "SELECT text FROM steps WHERE kind = 'assistant' ORDER BY text"
REPLIES = {"bpf": [("Over TCP.",), ("Over TLS.",)], "strace": [("Over TCP.",)]}


def main(backend):
    os.chdir(work := tempfile.mkdtemp())
    shutil.copy(Path(__file__).with_name("workload.py"), "test_workload.py")
    Path("kept.txt").write_text("before\n")
    path = f"{work}.duckdb"
    run(["record", "-o", path, "--", sys.executable, "-S", "test_workload.py"])
    expected = EXPECTED | {"SELECT backend FROM runs": [(backend,)], STEPS: REPLIES[backend]}
    with open_recording(path) as recording:
        found = {query: recording.db.execute(query).fetchall() for query in expected}
    for query in expected:
        if found[query] != expected[query]:
            print(f"{query}\n  expected {expected[query]}\n  found {found[query]}")
    return found != expected


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
