"""`agentscope verify`: check that the evidence is still what was recorded."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentscope.commands.common import PATH
from agentscope.text import escape, for_log

if TYPE_CHECKING:
    from agentscope.store.schema import Database


def _checked_digest(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None
    digest = given.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise click.BadParameter("Give all 64 hexadecimal digits, as `record` printed them.")
    return digest


@click.command("verify", short_help="Detect changes to a recording's evidence.")
@click.argument("file", type=PATH)
@click.option("--digest", metavar="HEX", callback=_checked_digest, help="The digest that `record` printed.")
def command(file: Path, digest: str | None) -> int:
    """Work out the SHA-256 digest of FILE's evidence again, and compare it.

    Without --digest it is compared only with the one inside the file, which anybody who can edit the file
    can replace too.

    Exits 0 if the recording is intact, 1 if it was changed, and 2 if it cannot be read.
    """
    from agentscope.recordings import is_log, open_recording
    from agentscope.report.batch import reading

    if is_log(file):
        raise click.ClickException(
            f"{file} is not an agentscope recording, so it has no digest to verify. Name a file that "
            "`record` or `import` wrote."
        )
    with reading(file), open_recording(file) as recording:
        actual, problems = _compare(recording.db, digest)
        is_complete = recording.run.complete
    lines = [f"{'CHANGED' if problems else 'INTACT'}  {file}", f"  digest {actual}"]
    lines += [f"  {problem}" for problem in problems]
    if not problems:
        lines.append(
            "  It matches the digest given."
            if digest
            else "  It matches the digest inside the file. For proof, give --digest one kept elsewhere."
        )
    if not is_complete:
        lines.append("  The recording is incomplete: its recorder was cut short, or is still running.")
    click.echo(for_log("\n".join(map(escape, lines))))
    return 1 if problems else 0


def _compare(db: "Database", expected: str | None) -> tuple[str, list[str]]:
    """The digest of the evidence as it is, and how the file differs from `expected` and from its own seal."""
    from agentscope.store.digest import compute_seal, stored_seal
    from agentscope.store.formats import CATALOG

    now, sealed = compute_seal(db), stored_seal(db)
    problems = []
    if expected and expected != now.evidence:
        problems.append(f"The evidence does not match the digest given, {expected}.")
    if sealed is None:
        return now.evidence, [*problems, "The file's own record of its digest was removed or mangled."]
    if sealed.evidence != now.evidence:
        problems.append(
            f"The evidence was changed, added to or cut since it was sealed as {sealed.evidence}."
        )
    elif sealed.conclusions != now.conclusions:
        problems.append(
            "Its steps, links, claims or findings were edited. `agentscope check` works them out again."
        )
    # A recording has no macro, and one could redefine a function that a view calls.
    macros = db.execute("FROM duckdb_functions() WHERE database_name = ? AND NOT internal LIMIT 1", [CATALOG])
    if macros.fetchall() or (sealed.duckdb_release == now.duckdb_release and sealed.views != now.views):
        problems.append(
            "Its views were edited. agentscope uses its own, but other DuckDB clients would be misled."
        )
    return now.evidence, problems
