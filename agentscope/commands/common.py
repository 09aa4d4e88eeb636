"""The parameter types, options and notices that several verbs share."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from agentscope.text import escape, for_log

Command = TypeVar("Command", bound=Callable[..., Any])

MEMORY_LIMIT = "4GB"  # Repeats store/opening.py, since importing that would make `--help` load DuckDB.
_MEGABYTES = {"M": 1, "G": 10**3, "T": 10**6}
_FEWEST_MEGABYTES = 32


def print_notice(message: str) -> None:
    """Print a notice on standard error."""
    click.echo(for_log(f"agentscope: {escape(message)}"), err=True)


def _checked_size(context: click.Context, option: click.Parameter, size: str) -> str:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([MGT])(?:I?B)?", size.upper())
    if not found:
        raise click.BadParameter("Write it like 500MB or 8GB.")
    if float(found[1]) * _MEGABYTES[found[2]] < _FEWEST_MEGABYTES:
        raise click.BadParameter(f"It is too small to open a recording. Give at least {_FEWEST_MEGABYTES}MB.")
    return size


memory_limit_option = click.option(
    "--memory-limit",
    metavar="SIZE",
    default=MEMORY_LIMIT,
    show_default=True,
    callback=_checked_size,
    help="The most memory that DuckDB may use for one recording or query.",
)


def report_options(command: Command) -> Command:
    """The options that `check` and `record --check` share."""
    options = (
        click.option(
            "--format",
            "style",
            type=click.Choice(["text", "json", "markdown", "sarif", "html"]),
            default="text",
            show_default=True,
            help="How to write the report.",
        ),
        click.option(
            "--fail-on",
            type=click.Choice(["low", "medium", "high"]),
            default="medium",
            show_default=True,
            help="The lowest severity that fails.",
        ),
        click.option("--allow-gaps", is_flag=True, help="Pass a run that has gaps but no failing finding."),
        click.option("--full", is_flag=True, help="Cut and fold no list in the report."),
    )
    for option in reversed(options):
        command = option(command)
    return command


class _NonEmptyPath(click.Path):
    """Refuses an empty name: an unset shell variable, which Python would take for the current folder."""

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        if value == "":
            self.fail("The name is empty. Give a path.", param, ctx)
        return super().convert(value, param, ctx)


# Readability is checked when the file is opened, so that a batch can go on without it.
PATH = _NonEmptyPath(path_type=Path, readable=False)
PATH_OR_URL = _NonEmptyPath(readable=False)
