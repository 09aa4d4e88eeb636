"""`agentscope export`: recordings in other formats, or fit to publish."""

from collections import Counter
from pathlib import Path

import click

from agentscope.commands.common import PATH, PATH_OR_URL, print_notice
from agentscope.text import plural


def _replacements(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in given]
    if not all(old and sign for old, sign, _ in pairs):
        raise click.BadParameter("Write it as OLD=NEW.")
    return {old: new for old, _, new in pairs}


@click.command("export", short_help="Write recordings as JSON Lines, Parquet, OTLP or a scrubbed copy.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option(
    "--format",
    "style",
    type=click.Choice(["jsonl", "parquet", "otlp", "duckdb"]),
    required=True,
    help="What to write.",
)
@click.option(
    "-o", "--output", type=PATH_OR_URL, required=True, help="Where to write it; - is standard output."
)
@click.option("--scrub", is_flag=True, help="Take out names, home paths, system prompts and file contents.")
@click.option("--with-contents", is_flag=True, help="With --scrub, keep the text of files, and scrub it too.")
@click.option(
    "--replace",
    metavar="OLD=NEW",
    multiple=True,
    callback=_replacements,
    help="Scrub, and replace this text too. Repeatable.",
)
@click.option("--force", is_flag=True, help="Replace what is already there.")
def command(
    files: tuple[Path, ...],
    style: str,
    output: str,
    scrub: bool,
    replace: dict[str, str],
    with_contents: bool,
    force: bool,
) -> int:
    """Export recordings. A FILE may be a folder of them.

    \b
    Formats:
      jsonl    the rows of the views, one object a line
      parquet  a dataset folder for `agentscope sql`; each run is added once
      otlp     OpenTelemetry spans, to a file or a collector's http(s):// address
      duckdb   a recording, or a folder of them; with --scrub, fit to publish

    A collector's login is read from OTEL_EXPORTER_OTLP_HEADERS.
    """
    from agentscope.export.exporting import Export, export_all

    output = "-" if output == "/dev/stdout" else output
    replacements = replace if scrub or replace else None
    export = Export(format=style, output=output, force=force, scrub=replacements, with_contents=with_contents)
    exported, failed = export_all(files, export)
    for each in failed:
        print_notice(f"Left out: {each.message}")
    for path, _, changed in exported:
        if changed:
            print_notice(
                f"Once scrubbed, {path} has other {' and '.join(changed)}. Compare the two with `check`."
            )
    outcomes = Counter(each.outcome for each in exported)
    if exported and output != "-":
        counts = [f"{plural(count, 'run')} {outcome}" for outcome, count in outcomes.items()]
        print_notice(f"{output}: {', '.join(counts)}.")
    return 2 if failed else 0
