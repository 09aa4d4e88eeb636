"""What `record` tells the user. It all goes to stderr, since stdout is the agent's."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

import click

from agentscope.text import escape, for_log

_PROGRESS_AFTER_SECONDS = 1.5
_BAR_WIDTH = 24


def show(text: str) -> None:
    """Print to stderr, ignoring errors: a closed terminal must not stop the recording being finished."""
    with contextlib.suppress(OSError):
        click.echo(text, err=True)


def notice(message: str) -> None:
    show(for_log(f"agentscope: {escape(message)}"))


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that draws progress, only on a terminal and only once the work proves slow."""
    due = time.monotonic() + _PROGRESS_AFTER_SECONDS
    shown = ""

    def draw(line: str) -> None:
        with contextlib.suppress(OSError):
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)

    def update(doing: str, fraction: float) -> None:
        nonlocal shown
        line = f"agentscope: [{'#' * int(fraction * _BAR_WIDTH):{_BAR_WIDTH}}] {fraction:4.0%} {doing}"
        if line != shown and time.monotonic() > due and sys.stderr.isatty():
            draw(shown := line)

    try:
        yield update
    finally:
        if shown:
            draw("")
