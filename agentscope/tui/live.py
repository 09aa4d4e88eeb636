"""Following a run that is still being recorded."""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.recordings import is_live
from agentscope.tui.model.snapshot import Snapshot

_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 3
"""The agent is running on the same machine, so reading gets a quarter of the time at most."""
_FAILURES_ALLOWED = 3


async def follow(path: Path) -> AsyncIterator[Snapshot]:
    """Ever newer snapshots, ending with that of the finished run."""
    cost, failures = 0.0, 0
    while True:
        due = time.monotonic() + cost * _PAUSE_PER_SECOND_OF_WORK
        await asyncio.sleep(_SHORTEST_PAUSE)
        while time.monotonic() < due and is_live(path):
            await asyncio.sleep(_SHORTEST_PAUSE)
        began = time.monotonic()
        try:
            snapshot = await _open(path)
        except (AgentscopeError, OSError) as error:
            # The journal goes away as the finished file appears, and a read can fall in between.
            failures += 1
            if failures > _FAILURES_ALLOWED:
                raise AgentscopeError(f"Stopped following the run: {error}") from error
            continue
        cost, failures = time.monotonic() - began, 0
        yield snapshot
        if not snapshot.live:
            return


async def _open(path: Path) -> Snapshot:
    """A thread cannot be cancelled, so a snapshot that nobody is waiting for any more is closed."""
    opening = asyncio.ensure_future(asyncio.to_thread(Snapshot.open, path))
    try:
        return await asyncio.shield(opening)
    except asyncio.CancelledError:
        opening.add_done_callback(_discard)
        raise


def _discard(opening: asyncio.Future[Snapshot]) -> None:
    if not opening.cancelled() and not opening.exception():
        opening.result().close()
