"""`agentscope diff`: what the run did to files, as a patch."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentscope.commands.common import PATH, print_notice
from agentscope.text import escape, plural

if TYPE_CHECKING:
    from agentscope.model.contents import FileChange
    from agentscope.report.patch import Patch
    from agentscope.store.recording import Recording


@click.command("diff", short_help="Show what the run did to files, as a patch.")
@click.argument("file", type=PATH)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--step", type=click.IntRange(min=1), metavar="N", help="Only what this step changed.")
@click.option("--task", metavar="NAME", help="Only this task of a harness, relative to its workspace.")
@click.option("--stat", is_flag=True, help="List the files, with the lines added and removed.")
def command(file: Path, paths: tuple[str, ...], step: int | None, task: str | None, stat: bool) -> None:
    """Print the changes of the run in FILE as a patch that `git apply` takes.

    A PATH is a file, a folder or a glob. A change that was not kept exactly is shown as a comment.

    \b
      agentscope diff run.duckdb --stat
      agentscope diff run.duckdb tests --step 7
    """
    from agentscope.recordings import open_recording
    from agentscope.report.batch import reading
    from agentscope.report.selection import contents_of
    from agentscope.report.tasks import each_task, no_such_task, tasks_named

    with reading(file), open_recording(file) as recording:
        contents_of(recording, step)
        if task is None and step is not None:
            owner = recording.sql(
                "SELECT name FROM tasks JOIN steps USING (task_id) WHERE step_id = ?", [step]
            )
            task = owner[0]["name"] if owner else None
        chosen = tasks_named(recording.tasks(), task)
        if task is not None and not chosen:
            raise no_such_task(task)
        for part in each_task(recording, task):
            if part.task and len(chosen) > 1:
                click.echo(f"# Task {escape(part.task.name)}")
            _print_changes(part, paths, step, stat)
        if not recording.run.complete:
            print_notice("The recording is incomplete, so later changes are missing.")


def _print_changes(recording: "Recording", paths: tuple[str, ...], step: int | None, stat: bool) -> None:
    from agentscope.query.contents.reading import Contents
    from agentscope.query.run import RunQuery
    from agentscope.report.patch import Patch
    from agentscope.report.selection import PathFilter

    contents = Contents(RunQuery(recording.db))
    workspace = next((task.workspace for task in recording.tasks()), None) or recording.run.workspace or "/"
    wanted = PathFilter(paths, workspace, contents.all_versions)
    changes = contents.net if step is None else [it for it in contents.changes if it.step_id == step]
    changes = sorted((it for it in changes if wanted.takes(it.before, it.after)), key=lambda it: it.path)
    shown = [it for it in changes if wanted.is_given or it.state != "ignored"]
    patch = Patch(contents, workspace, recording.run.home)
    if not stat:
        _print_patch(patch, shown)
    elif shown:
        click.echo("\n".join(patch.stat(shown)), color=False if os.environ.get("NO_COLOR") else None)

    whole = f"Task {recording.task.name}" if recording.task else "The run"
    if recording.run.basis == "transcript" and not recording.run.workspace:
        print_notice("An earlier release made this import, and kept no diffs. Give the log itself.")
        return
    if recording.run.basis == "transcript":
        print_notice("Inferred from the transcript. What scripts and other programs changed is missing.")
    elif not contents.recorded:
        print_notice(f"{whole} worked outside the recorded workspace, so its contents were not kept.")
        return
    for name in wanted.unmatched:
        print_notice(f"{whole} changed nothing at {name}.")
    if not changes and not wanted.unmatched:
        print_notice(f"{whole if step is None else f'Step {step}'} left no such file changed.")
    if ignored := len(changes) - len(shown):
        print_notice(f"Left out: {plural(ignored, 'ignored file')}. The view `changes` lists them.")
    if step is None and (foreign := [it for it in contents.changed_from_outside() if wanted.takes(it)]):
        print_notice(f"Left out: changes to {plural(len(foreign), 'file')} that no traced process made.")
    if inexact := sum(not change.exact for change in shown):
        print_notice(f"Not kept exactly: {plural(inexact, 'file')}.")


def _print_patch(patch: "Patch", changes: "list[FileChange]") -> None:
    from agentscope.report.patch import coloured

    for change in changes:
        if sys.stdout.isatty():
            lines = coloured(patch.file(change, for_reading=True))
            click.echo("\n".join(lines), color=not os.environ.get("NO_COLOR"))
        else:
            click.echo(patch.file(change), nl=False)
