"""`agentscope record`: run a command and record it."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from agentscope.commands.common import PATH, report_options
from agentscope.errors import AgentscopeError
from agentscope.text import decode

_SMALLEST_BUFFER, _LARGEST_BUFFER = 64 << 10, 1 << 30


class _Quantity(click.ParamType[int]):
    """A number with a unit."""

    def __init__(self, name: str, units: Mapping[str, int], example: str) -> None:
        self.name = name
        self._units = units
        self._example = example

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([a-zµ]+)", value.strip().lower())
        if not found or found[2] not in self._units:
            self.fail(f"{value!r} is not a {self.name} such as {self._example}.", param, ctx)
        return int(float(found[1]) * self._units[found[2]])


_DURATION = _Quantity(
    "duration", {"us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}, "10ms"
)
_SIZE = _Quantity("size", {"k": 1 << 10, "kb": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "gb": 1 << 30}, "64MB")


def _labels(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if bad := [label for label in given if "=" not in label or label.startswith("=")]:
        raise click.BadParameter(f"{bad[0]!r} is not KEY=VALUE.")
    return dict(label.split("=", 1) for label in given)


def _ring_size(context: click.Context, option: click.Parameter, size: int) -> int:
    if not _SMALLEST_BUFFER <= size <= _LARGEST_BUFFER:
        raise click.BadParameter("It must be between 64KB and 1GB.")
    return 1 << (size - 1).bit_length()


def _path_patterns(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> tuple[str, ...]:
    """Write patterns as the kernel names paths: absolute, with symbolic links resolved."""
    absolute = (it if it.startswith("*") else os.path.realpath(os.path.expanduser(it)) for it in given)
    return tuple(decode(os.fsencode(pattern)) for pattern in absolute)


@click.command(context_settings={"allow_interspersed_args": False}, short_help="Run a command and record it.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="Where to write; a name that ends in .json or .jsonl gets the events as JSON. "
    "[default: run.duckdb, or the next free name]",
)
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
@click.option(
    "--transcript",
    "transcripts",
    type=PATH,
    multiple=True,
    help="A transcript to add, which the agent may have yet to write. Repeatable.",
)
@click.option(
    "--policy",
    type=PATH,
    metavar="FILE",
    help="The policy to judge by. It is copied before the agent starts.",
)
@click.option(
    "--check", is_flag=True, help="Print the report, and exit as `check` would if the agent succeeded."
)
@report_options
@click.option(
    "--report",
    type=PATH,
    metavar="FILE",
    help="Write the report here. This and the four above imply --check.",
)
@click.option(
    "--stop-hook",
    is_flag=True,
    help="When claude, codex or gemini is about to stop with a false claim or unreported harm, tell it, "
    "and have it go on.",
)
@click.option(
    "--label", "labels", multiple=True, metavar="KEY=VALUE", callback=_labels, help="Tag the run. Repeatable."
)
@click.option(
    "--backend",
    type=click.Choice(["auto", "bpf", "strace"]),
    default="auto",
    show_default=True,
    help="auto falls back to strace where eBPF is not to be had.",
)
@click.option(
    "--pid", type=click.IntRange(1, 1 << 22), metavar="PID", help="Record a running process and its children."
)
@click.option("--comm", metavar="NAME", help="Record your processes of this name, now and later.")
@click.option("--cgroup", type=PATH, help="Record what runs in this cgroup v2 folder or below it.")
@click.option(
    "--follow-children/--no-follow-children",
    default=True,
    help="Whether to record child processes. [default: follow]",
)
@click.option("--wait", is_flag=True, help="Go on until every recorded process has ended.")
@click.option(
    "--contents/--no-contents",
    default=True,
    help="Whether to keep what changed files held, and the scripts that ran. [default: keep]",
)
@click.option(
    "--filter-path",
    multiple=True,
    metavar="PATH",
    callback=_path_patterns,
    help="Keep only the file events under this path or glob. Repeatable.",
)
@click.option(
    "--exclude-path",
    multiple=True,
    metavar="PATH",
    callback=_path_patterns,
    help="Drop the file events under this path or glob. Repeatable.",
)
@click.option("--net-only", is_flag=True, help="Keep only network events, and the processes behind them.")
@click.option("--exec-only", is_flag=True, help="Keep only process events.")
@click.option(
    "--min-duration", type=_DURATION, default="0ms", help="Drop processes briefer than this, such as 10ms."
)
@click.option(
    "--buffer-size",
    type=_SIZE,
    default="32MB",
    show_default=True,
    callback=_ring_size,
    help="The kernel's buffer for events. Raise it if some are lost.",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def command(
    command: tuple[str, ...],
    transcripts: tuple[Path, ...],
    cgroup: Path | None,
    filter_path: tuple[str, ...],
    exclude_path: tuple[str, ...],
    net_only: bool,
    exec_only: bool,
    min_duration: int,
    check: bool,
    **others: Any,
) -> int:
    """Run COMMAND, and record what it and its children do, with what the agent said.

    \b
      agentscope record -- python agent.py
      agentscope record --check -o ci.duckdb -- claude -p "fix the tests"

    Exits with the command's status; 126 or 127 if it cannot start, and 125 if recording fails.
    """
    if sys.platform != "linux":
        raise AgentscopeError("Recording needs Linux. Give `check` or `open` the agent's own log instead.")
    if not (command or others["pid"] or others["comm"] or cgroup):
        raise click.UsageError(
            "There is nothing to record. Give a command after `--`, or --pid, --comm or --cgroup."
        )
    if net_only and exec_only:
        raise click.UsageError("--net-only and --exec-only exclude each other. Give one of them.")
    if others["stop_hook"] and (net_only or exec_only or not others["follow_children"]):
        raise click.UsageError(
            "--stop-hook needs the agent's child processes and their files. Drop the option that leaves "
            "them out."
        )

    from agentscope.journal.entries import Filters
    from agentscope.record.options import CheckOptions, Options
    from agentscope.record.recorder import record

    wanted = {name: others.pop(name) for name in ("style", "fail_on", "allow_gaps", "full", "report")}
    source = click.get_current_context().get_parameter_source
    check |= any(source(name) is not click.core.ParameterSource.DEFAULT for name in wanted)
    if (report := wanted["report"]) and not (report.absolute().parent.is_dir() and not report.is_dir()):
        raise click.UsageError(f"Cannot write the report to {report}. Name a file in a folder that exists.")
    options = Options(
        command=list(command),
        transcripts=[path.absolute() for path in transcripts],
        cgroup=cgroup and cgroup.resolve(),
        filters=Filters(
            filter_path,
            exclude_path,
            "network" if net_only else "process" if exec_only else None,
            min_duration,
        ),
        **others,
    )
    return record(options, check=CheckOptions(**wanted) if check else None)
