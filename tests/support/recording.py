"""Running the real `agentscope record`."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agentscope.recordings import open_recording

AGENTSCOPE = [sys.executable, "-m", "agentscope"]
_PASSED_ON = ("PATH", "AGENTSCOPE_BCC_PYTHON", "AGENTSCOPE_JOURNAL_DIR")


@dataclass
class Recorded:
    path: Path
    status: int
    stdout: str
    stderr: str

    def sql(self, query, parameters=()):
        """Rows as dicts."""
        with open_recording(self.path) as recording:
            return recording.sql(query, parameters)

    def column(self, query, parameters=()):
        return [next(iter(row.values())) for row in self.sql(query, parameters)]


def scratch_environment(home, extra=None):
    """Nothing of the real environment but PATH, so that no test sees real keys or settings."""
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return {
        **passed_on,
        "HOME": str(home),
        "LANG": "C.UTF-8",
        **{k: str(v) for k, v in (extra or {}).items()},
    }


def record(command, *, cwd, env=None, options=(), prefix=(), **run_options):
    """Record `command` (a list, or a shell script) in `cwd`. `env` adds to a scratch environment.

    The backend is eBPF unless `options` say otherwise. The recording and HOME go beside `cwd`.
    `prefix` goes before `agentscope` itself.
    """
    beside = Path(tempfile.mkdtemp(prefix="recorded-", dir=Path(cwd).parent))
    (beside / "home").mkdir()
    command = ["sh", "-c", command] if isinstance(command, str) else [*map(str, command)]
    path = beside / "run.duckdb"
    done = subprocess.run(
        [*prefix, *AGENTSCOPE, "record", "--backend", "bpf", "-o", path, *map(str, options), "--", *command],
        cwd=cwd,
        env=scratch_environment(beside / "home", env),
        capture_output=True,
        text=True,
        errors="replace",
        **({"stdin": subprocess.DEVNULL} if "input" not in run_options else {}) | run_options,
    )
    assert "a fault in agentscope" not in done.stderr, done.stderr
    return Recorded(path, done.returncode, done.stdout, done.stderr)
