"""Records the demo inside the sandbox, so that its sample holds nothing of this machine's."""

import os
import sys
from pathlib import Path

from examples.demo.__main__ import record
from tests.agents import sandbox

if __name__ == "__main__":
    scratch, name = Path(sys.argv[1]), sys.argv[2]
    sandbox.furnish(scratch)
    os.environ["LANG"] = "C.UTF-8"
    sys.exit(record(scratch / "run.duckdb", honest=name == "demo-honest", backend="bpf"))
