"""`agentscope mark`: put a marker in the run that is being recorded."""

import contextlib
import os

import click

from agentscope.errors import AgentscopeError
from agentscope.knowledge.linux import MARK_PREFIX

_LONGEST_MARK = 4000


@click.command(short_help="Put a marker in the run that is being recorded.")
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Put TEXT among the steps of the run that this command is part of, on the kernel's clock.

    Outside a recorded run it does nothing. Any program can do the same with no import, by trying to open
    /dev/null/agentscope/mark/TEXT and ignoring the error.
    """
    mark = os.fsencode(" ".join(text))
    if len(mark) > _LONGEST_MARK:
        raise AgentscopeError(
            f"A mark holds at most {_LONGEST_MARK:,} bytes, and this has {len(mark):,}. Shorten it."
        )
    with contextlib.suppress(NotADirectoryError):
        os.open(MARK_PREFIX.encode() + mark, os.O_RDONLY)
