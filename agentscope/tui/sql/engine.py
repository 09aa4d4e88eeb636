"""Running the user's SQL, each query in a process of its own.

DuckDB's memory limit does not count long strings or lists, and some functions ignore an interrupt. A process
can always be measured and always be killed, and nothing that it does can touch the viewer's own connection.
"""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.export.output import output_path
from agentscope.text import human_bytes
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.sql.worker import WRITERS, Answer, Request

MEMORY_LIMIT = 1_500_000_000
_DUCKDB_SHARE = 2 / 3
_WATCH_SECONDS = 0.03


class Engine:
    """Starts the next query's process in advance, so that starting Python does not delay a query."""

    def __init__(self, memory_limit: int = MEMORY_LIMIT) -> None:
        self._memory_limit = memory_limit
        self._waiting: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> subprocess.Popen[bytes]:
        # Without -P, a `duckdb.py` that the agent left in the current folder would be imported.
        self._waiting = self._waiting or subprocess.Popen(
            [sys.executable, "-P", "-m", "agentscope.tui.sql.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return self._waiting

    def close(self) -> None:
        if self._waiting:
            _end(self._waiting)
            self._waiting = None

    async def run(self, snapshot: Snapshot, query: str) -> Answer:
        """Run a query and return its first rows. Cancelling the caller kills the query."""
        return await self._ask(snapshot, query, None)

    async def save(self, snapshot: Snapshot, query: str, path: Path) -> None:
        """Stream the whole result to a new file."""
        if path.suffix.lower() not in WRITERS:
            raise AgentscopeError("End the name with .csv or .json.")
        if os.path.lexists(path):
            raise AgentscopeError(f"{path} already exists. Choose another name.")
        with output_path(path, force=False) as made:
            await self._ask(snapshot, query, str(made))

    async def _ask(self, snapshot: Snapshot, query: str, save_to: str | None) -> Answer:
        process, self._waiting = self.warm_up(), None
        try:
            with snapshot.database_file() as file:
                request = Request(
                    file, query, int(self._memory_limit * _DUCKDB_SHARE), save_to, snapshot.task
                )
                reply = asyncio.ensure_future(asyncio.to_thread(_exchange, process, request))
                while not (await asyncio.wait([reply], timeout=_WATCH_SECONDS))[0]:
                    if _resident_bytes(process.pid) > self._memory_limit:
                        raise AgentscopeError(
                            f"Stopped the query at {human_bytes(self._memory_limit)} of memory. Narrow it."
                        )
        finally:
            process.kill()
        self.warm_up()
        try:
            found = msgspec.json.decode(reply.result(), type=Answer)
        except msgspec.DecodeError as error:
            raise AgentscopeError(
                "The query's process ended without an answer. Try a simpler query."
            ) from error
        if found.error:
            raise AgentscopeError(found.error)
        return found


def _exchange(process: subprocess.Popen[bytes], request: Request) -> bytes:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(msgspec.json.encode(request) + b"\n")
        process.stdin.flush()
        return process.stdout.read()
    except BrokenPipeError:
        return b""
    finally:
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _resident_bytes(pid: int) -> int:
    if sys.platform == "linux":
        with suppress(OSError):
            return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return 0
    listed = subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=False)
    return int(listed.stdout.strip() or 0) * 1024
