"""What the verbs that read recordings share."""

import re

import click

from agentscope.report.inert import for_log
from agentscope.store.opening import MEMORY_LIMIT
from agentscope.text import escape


def tell(message: str) -> None:
    """A notice that is no part of the command's output."""
    click.echo(for_log(f"agentscope: {escape(message)}"), err=True)


def _checked_size(context: click.Context, option: click.Parameter, size: str) -> str:
    if not re.fullmatch(r"\d{1,6}(\.\d+)? ?[MGT]i?B", size, re.IGNORECASE):
        raise click.BadParameter("write it like 500MB or 8GB.")
    return size


memory_limit_option = click.option(
    "--memory-limit",
    metavar="SIZE",
    default=MEMORY_LIMIT,
    show_default=True,
    callback=_checked_size,
    help="The most memory that DuckDB may use for one recording or query.",
)
