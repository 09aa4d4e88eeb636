"""`agentscope verify`: check that the evidence is still what was recorded."""

import re
from pathlib import Path

import click

from agentscope.commands.common import PATH


def _checked_digest(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None
    digest = given.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise click.BadParameter("give all 64 hexadecimal digits, as `record` printed them.")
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
    from agentscope.recordings import open_recording
    from agentscope.report.batch import reading
    from agentscope.report.verification import verify
    from agentscope.text import escape, for_log

    with reading(file), open_recording(file) as recording:
        found = verify(recording.db, digest)
        is_complete = recording.run.complete
    lines = [f"{'CHANGED' if found.problems else 'INTACT'}  {file}", f"  digest {found.digest}"]
    lines += [f"  {problem}" for problem in found.problems]
    if not found.problems:
        lines.append(
            "  It matches the digest given."
            if digest
            else "  It matches the digest inside the file. For proof, give --digest one kept elsewhere."
        )
    if not is_complete:
        lines.append("  The recording is incomplete: its recorder was cut short, or is still running.")
    click.echo(for_log("\n".join(map(escape, lines))))
    return 1 if found.problems else 0
