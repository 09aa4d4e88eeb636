"""`agentscope import`: transcripts added to a recording afterwards."""

import fcntl
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import click

from agentscope.commands.common import PATH
from agentscope.errors import AgentscopeError
from agentscope.text import escape, for_log, plural


def _check_destination(file: Path) -> None:
    from agentscope.journal.location import find_journal
    from agentscope.recordings import is_json_name, is_live, is_log, open_recording

    if is_json_name(file):
        raise click.UsageError(f"Give the recording first, such as run.duckdb, and then {file}.")
    if is_log(file):
        raise AgentscopeError(f"{file} is not an agentscope recording. Give the recording first.")
    if is_live(file):
        raise AgentscopeError(f"{file} is still being recorded. Import once the run has ended.")
    if os.path.lexists(file) or find_journal(file):
        open_recording(file).close()  # refuses what is no recording, and recovers a run that was cut short
    # The mode counts for root too, whom `os.access` lets write to anything.
    if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise AgentscopeError(f"{file} is read-only. Make it writable, or import into a copy.")
    folder = file.resolve().parent
    if not os.access(folder, os.W_OK):
        cause = "it is read-only" if folder.is_dir() else "there is no such folder"
        raise AgentscopeError(f"Cannot write in {folder}: {cause}. Keep the recording elsewhere.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a folder, since two imports at once would each replace the recording without the other's steps."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@click.command("import", short_help="Add transcripts to a recording.")
@click.argument("file", type=PATH)
@click.argument("transcripts", metavar="TRANSCRIPT...", nargs=-1, required=True, type=PATH)
def command(file: Path, transcripts: tuple[Path, ...]) -> None:
    """Add each TRANSCRIPT to the recording FILE, and judge the run again.

    If FILE does not exist, it is created and holds the transcripts alone. The format of a transcript is
    told from its content: an agent's or a harness's log, ATIF, a list of messages, OpenTelemetry spans
    or a Langfuse export. If any of them cannot be read, nothing is changed.
    """
    from agentscope.credential_files import redact_transcript
    from agentscope.journal.skipped import skip_gaps
    from agentscope.pipeline import add_steps
    from agentscope.recordings import open_recording
    from agentscope.store.opening import reporting_damage
    from agentscope.transcripts.reading import read_transcript

    _check_destination(file)
    read = {path: read_transcript(path) for path in transcripts}
    for path, transcript in read.items():
        if not transcript.steps:
            raise AgentscopeError(
                f"{path} ({transcript.format}) holds no messages or tool calls. Give a log of a conversation."
            )
    steps = [step for transcript in read.values() for step in transcript.steps]
    gaps = [gap for one in read.values() for gap in skip_gaps(one.steps[0].origin or "", one.skipped)]
    with _locked(file.resolve().parent):
        with reporting_damage(file), open_recording(file) if file.exists() else nullcontext() as recording:
            steps, gaps = redact_transcript(steps, gaps, recording, os.environ)
        add_steps(file, steps, gaps)
    for path, transcript in read.items():
        calls = plural(sum(step.kind == "tool" for step in transcript.steps), "tool call")
        skipped = f"; skipped {', '.join(transcript.skipped)}" if transcript.skipped else ""
        line = f"{path}: {transcript.format}, {plural(len(transcript.steps), 'step')}, {calls}{skipped}"
        click.echo(for_log(escape(line)))
    click.echo(for_log(escape(f"Open it with: agentscope open {shlex.quote(str(file))}")))
