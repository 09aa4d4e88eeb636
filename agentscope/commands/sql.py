"""`agentscope sql`: one query over one recording, many, or a Parquet dataset."""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentscope.commands.common import PATH_OR_URL, memory_limit_option, print_notice

if TYPE_CHECKING:
    from agentscope.report.user_sql import Result

_COMMENT = re.compile(r"--( |.*\n)")
_FIRST_WORDS = ("select", "from", "with", "describe", "summarize", "show")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Keep click from taking a query that begins with an SQL comment for an option."""
        return super().parse_args(ctx, [f" {arg}" if _COMMENT.match(arg) else arg for arg in args])


@click.command("sql", cls=_Command, short_help="Query recordings with SQL.")
@click.argument("files", metavar="FILE...", nargs=-1, type=PATH_OR_URL)
@click.argument("query")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv"]),
    default="table",
    show_default=True,
    help="How to write the rows. json is one array of objects.",
)
@click.option(
    "--engine",
    type=click.Choice(["duckdb", "spark"]),
    default="duckdb",
    show_default=True,
    help="spark queries a Parquet dataset on the cluster that PySpark is set up for.",
)
@memory_limit_option
def command(files: tuple[str, ...], query: str, style: str, engine: str, memory_limit: str) -> int:
    """Run QUERY over the views: steps, changes, test_runs, claims, findings, processes, files and more.

    A FILE may be an agent's log, a folder of either, or a dataset from `export --format parquet`. Every
    view has a run_id to join on. A QUERY of - is read from standard input. Times are UTC.

    \b
      agentscope sql run.duckdb "SELECT step_id, relative_path, lines_added FROM changes"
      agentscope sql run.duckdb "DESCRIBE processes"
      agentscope sql runs/ "SELECT rule, count(*) FROM findings GROUP BY rule"
    """
    if not files or (os.path.exists(query) and (" " not in query or query.endswith(".duckdb"))):
        raise click.UsageError("Give the recordings first, and then the query.")
    if any(file.lower() in _FIRST_WORDS and not os.path.exists(file) for file in files):
        raise click.UsageError("Put the whole query in quotes.")
    query = sys.stdin.read() if query == "-" else query
    if engine == "spark":
        from agentscope.export.sql_sources import spark_query

        if len(files) > 1 or os.path.isfile(files[0]):
            raise click.UsageError("Spark reads one Parquet dataset, which `agentscope export` makes.")
        with spark_query(files[0], query) as result:
            _write(result, style)
        return 0

    from agentscope.export.sql_sources import query_sources
    from agentscope.report.sql_hints import hints

    with query_sources([Path(file) for file in files], query, memory_limit) as answer:
        for failed in answer.left_out:
            print_notice(f"Left out: {failed.message}")
        if answer.repeats:
            print_notice(
                f"{answer.repeats:,} of the files repeat another's run, whose rows then appear again."
            )
        _write(answer.result, style)
    for hint in hints(query) if style == "table" else ():
        print_notice(hint)
    return 2 if answer.left_out else 0


def _write(result: "Result", style: str) -> None:
    from agentscope.report.user_sql import write_csv, write_json, write_table

    if style == "table":
        write_table(result, sys.stdout, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    else:
        (write_json if style == "json" else write_csv)(result, sys.stdout)
    sys.stdout.flush()
