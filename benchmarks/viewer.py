"""How quick and how small the viewer is on a huge recording: `python -m benchmarks.viewer`.

It runs the real `agentscope open` on a pseudo-terminal, and times bytes in to bytes out.
"""

import argparse
import fcntl
import hashlib
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterable
from pathlib import Path
from string import Template

import duckdb

from agentscope.store.formats import FORMAT_VERSION, create_tables, tables
from agentscope.store.schema import create_views

DOWN, UP, PAGE_DOWN, ENTER = "j", "k", "\x1b[6~", "\r"
_QUIET_SECONDS = 0.35
_TYPING_SECONDS = 0.05
_PATIENCE_SECONDS = 60


def recording(events: int, processes: int, steps: int) -> Path:
    """Made once for each size and schema, and kept in the user's cache."""
    sizes = {"events": events, "processes": processes, "steps": steps, "format_version": FORMAT_VERSION}
    script = Template(Path(__file__).with_name("viewer_recording.sql").read_text()).substitute(sizes)
    name = hashlib.sha256((script + str(tables())).encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agentscope", "benchmarks")
    path = cache / f"viewer-{name}" / "synthetic.duckdb"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            made = Path(folder, path.name)
            with duckdb.connect(str(made), config={"storage_compatibility_version": "v1.0.0"}) as db:
                create_tables(db)
                db.execute(script)
                create_views(db, "synthetic")
            made.replace(path)
    return path


class Session:
    def __init__(self, path: Path, columns: int, lines: int) -> None:
        self._terminal, their_end = pty.openpty()
        fcntl.ioctl(their_end, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._launched = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "agentscope", "open", str(path)],
            stdin=their_end,
            stdout=their_end,
            stderr=their_end,
            env=environment,
            start_new_session=True,
        )
        os.close(their_end)
        self._written = b""

    def seconds_until(self, *texts: str) -> float:
        """From the launch until all of these have been drawn."""
        while not all(text.encode() in self._written for text in texts):
            if not select.select([self._terminal], [], [], _PATIENCE_SECONDS)[0]:
                raise TimeoutError(f"the viewer never showed {texts}")
            self._written += os.read(self._terminal, 1 << 20)
        return time.perf_counter() - self._launched

    def type(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def press(self, key: str, quiet: float) -> tuple[float, float]:
        """The seconds until the screen starts to change, and until it has stopped."""
        self.drain(0)
        pressed = time.perf_counter()
        self.type(key)
        select.select([self._terminal], [], [], quiet + 1)
        answered = time.perf_counter()
        return answered - pressed, max(self.drain(quiet), answered) - pressed

    def drain(self, quiet: float) -> float:
        """Read until there has been nothing for `quiet` seconds, and give the time of the last output."""
        last = 0.0
        while select.select([self._terminal], [], [], quiet)[0]:
            os.read(self._terminal, 1 << 20)
            last = time.perf_counter()
        return last

    def quit(self) -> int:
        """The peak resident memory, in bytes."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def percentiles(seconds: Iterable[float]) -> str:
    cuts = statistics.quantiles([each * 1000 for each in seconds], n=20, method="inclusive")
    return f"median {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms"


def measure(path: Path, columns: int, lines: int, launches: int) -> None:
    paints, proofs = [], []
    for _ in range(launches):
        session = Session(path, columns, lines)
        paints.append(session.seconds_until("What changed?", "The build connected"))
        session.type("e")
        proofs.append(session.seconds_until("COMMAND"))
        session.quit()

    session = Session(path, columns, lines)
    session.seconds_until("The build connected")
    session.type("e")
    session.drain(2)
    considered = [session.press(key, _QUIET_SECONDS) for key in [DOWN] * 15 + [PAGE_DOWN] * 5 + ["e"] * 10]
    typed = [session.press(key, _TYPING_SECONDS) for key in [DOWN] * 60 + [UP] * 20 + [PAGE_DOWN] * 20]

    # The heaviest views there are: the summary, then each account of the whole run, then a fuzzy search.
    heavy = [
        session.press(key, 3) for key in ("s", "1", DOWN, ENTER, "]" if columns < 180 else "4", "]", "]")
    ]
    typed += [
        session.press(key, _TYPING_SECONDS) for key in [DOWN] * 20 + [PAGE_DOWN] * 30 + ["G"] + [UP] * 20
    ]
    heavy += [session.press(key, 3) for key in ("x", "/", "prat1234/unit")]

    print(f"{columns}x{lines}")
    print(f"  first paint                 {statistics.median(paints):.2f} s (median of {launches})")
    print(f"  finding and evidence shown  {statistics.median(proofs):.2f} s")
    keys = [*considered, *typed, *heavy]
    print(f"  key answered ({len(keys)} keys)     {percentiles(first for first, _ in keys)}")
    print(f"  a step's panes all drawn    {percentiles(last for _, last in considered)}")
    print(f"  slowest whole-run view      {max(last for _, last in heavy):.1f} s")
    print(f"  peak memory                 {session.quit() / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--processes", type=int, default=100_000)
    parser.add_argument("--steps", type=int, default=5_000)
    parser.add_argument("--launches", type=int, default=5)
    options = parser.parse_args()
    path = recording(options.events, options.processes, options.steps)
    print(f"{options.events:,} events, {options.processes:,} processes, {options.steps:,} steps")
    for columns, lines in ((80, 24), (200, 60)):
        measure(path, columns, lines, options.launches)


if __name__ == "__main__":
    main()
