"""Finding strace, and asking it for the output that `syntax` reads."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from agentscope.record.backend import BackendUnavailable
from agentscope.record.remedies import install, ptrace_remedy

MAX_STRING = 16 << 20
"""The most that is captured of one read or write."""

_OLDEST = (4, 26)
_TRANSLATES_PIDS = (5, 9)
_PROBE_SECONDS = 20

# Nothing in the user's environment should change how strace writes.
ENVIRONMENT = {"LC_ALL": "C"}


@dataclass(frozen=True)
class Strace:
    path: str
    version: tuple[int, int]

    def command(self, calls: Iterable[str], pids: Iterable[int]) -> list[str]:
        """The trace goes to standard output and messages to standard error.

        There is no `--seccomp-bpf`: it cannot be added to a running process, and the calls that it
        selects would fail once strace was gone.
        """
        return [
            self.path,
            *("-f", "-ttt", "-T", "-y", "-xx", "-a", "0", "-s", str(MAX_STRING), "-o", "/proc/self/fd/1"),
            # Let go of the processes on SIGTERM, and on the SIGPIPE that says that the recorder is gone.
            *("-I", "2"),
            *(["--pidns-translation"] if self.version >= _TRANSLATES_PIDS else []),
            *("-e", "trace=" + ",".join(f"?{name}" for name in calls)),
            *("-e", "abbrev=!execve,execveat"),
            *(f"-p{pid}" for pid in pids),
        ]


def find_strace() -> Strace:
    """The strace on the PATH, once it has shown that it can trace a child of its own here."""
    path = shutil.which("strace")
    if not path:
        raise BackendUnavailable(f"strace is not installed: {install('strace')}.")
    found = re.search(r"version (\d+)\.(\d+)", _run([path, "-V"]).stdout)
    if not found or (version := (int(found[1]), int(found[2]))) < _OLDEST:
        raise BackendUnavailable(f"{path} is not strace {_OLDEST[0]}.{_OLDEST[1]} or newer. Upgrade it.")
    trial = _run([path, "-qq", "-e", "trace=none", path, "-V"])
    if trial.returncode != 0:
        raise BackendUnavailable(
            f"strace cannot trace here ({last_message(trial.stderr)}). {ptrace_remedy()}"
        )
    return Strace(path, version)


def last_message(messages: str) -> str:
    """strace's last line, without the name that it puts first."""
    return messages.strip().rpartition("\n")[2].partition("strace: ")[2] or "it gave no reason"


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=ENVIRONMENT,
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BackendUnavailable(f"{command[0]} does not run ({error}). Reinstall strace.") from error
