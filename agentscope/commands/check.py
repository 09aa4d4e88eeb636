"""`agentscope check`: the report and the gate."""

from pathlib import Path

import click

from agentscope.commands.common import PATH, memory_limit_option, report_options
from agentscope.model.conclusions import Severity


@click.command("check", short_help="Report on recordings, and fail on their findings.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@report_options
@click.option(
    "--policy",
    metavar="FILE",
    type=PATH,
    help="Judge by this policy instead of the one in each recording.",
)
@click.option("--task", metavar="NAME", help="Only the task of this name, or those that match this glob.")
@memory_limit_option
def command(
    files: tuple[Path, ...],
    style: str,
    fail_on: Severity,
    allow_gaps: bool,
    full: bool,
    policy: Path | None,
    task: str | None,
    memory_limit: str,
) -> int:
    """Report what the agent claimed, what it did, and where the two disagree.

    A FILE may be an agent's own log, or a folder of either; several runs also get findings across runs. A
    harness's tasks are judged one by one. Everything is worked out again from the evidence, and no file is
    changed.

    \b
    Exit status:
      0  clean
      1  a finding at or above --fail-on
      2  an error, such as a file that cannot be read
      3  nothing found, but the run cannot be vouched for (events lost or
         filtered out, work handed to a daemon, no transcript, recorder cut short)
    """
    from agentscope.report.check import check_all
    from agentscope.report.formats import render
    from agentscope.report.gate import Gate

    outcome = check_all(
        files, Gate(fail_on, allow_gaps), policy, memory_limit, for_page=style == "html", task=task
    )
    click.echo(render(outcome, style, full=full))
    return outcome.status
