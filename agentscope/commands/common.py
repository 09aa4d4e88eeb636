"""What the verbs that read recordings share."""

import re

import click

from agentscope.store.opening import MEMORY_LIMIT
from agentscope.text import escape, for_log

_MEGABYTES = {"M": 1, "G": 10**3, "T": 10**6}
_FEWEST_MEGABYTES = 32


def tell(message: str) -> None:
    """A notice that is no part of the command's output."""
    click.echo(for_log(f"agentscope: {escape(message)}"), err=True)


def _checked_size(context: click.Context, option: click.Parameter, size: str) -> str:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([MGT])(?:I?B)?", size.upper())
    if not found:
        raise click.BadParameter("write it like 500MB or 8GB.")
    if float(found[1]) * _MEGABYTES[found[2]] < _FEWEST_MEGABYTES:
        raise click.BadParameter(f"opening a recording takes at least {_FEWEST_MEGABYTES}MB.")
    return size


memory_limit_option = click.option(
    "--memory-limit",
    metavar="SIZE",
    default=MEMORY_LIMIT,
    show_default=True,
    callback=_checked_size,
    help="The most memory that DuckDB may use for one recording or query.",
)
