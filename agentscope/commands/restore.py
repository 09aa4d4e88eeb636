"""`agentscope restore`: put files back as they were."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentscope.commands.common import PATH, print_notice
from agentscope.text import escape, for_log, plural

if TYPE_CHECKING:
    from agentscope.restore.restoring import Action

# What is said of each action, when it is done and in a dry run.
_WORDING = {
    "restore": ("restored", "would restore"),
    "move": ("restored", "would restore"),
    "remove": ("removed", "would remove"),
    "refuse": ("refused", "would refuse"),
    "cannot": ("cannot restore", "cannot restore"),
}


@click.command("restore", short_help="Put files back as they were before the run, or before a step.")
@click.argument("file", type=PATH)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--step", type=click.IntRange(min=1), metavar="N", help="Undo this step and every later one.")
@click.option("--task", metavar="NAME", help="Undo only this task of a harness.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option("--force", is_flag=True, help="Also replace or remove files that have changed since the run.")
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Restore into this folder, where the recorded one has moved or is on another machine.",
)
def command(
    file: Path,
    paths: tuple[str, ...],
    step: int | None,
    task: str | None,
    dry_run: bool,
    force: bool,
    workspace: Path | None,
) -> int:
    """Undo what the run in FILE did to the workspace's files. A PATH is a file, a folder or a glob.

    Files that the run changed or deleted are put back, and those that it created are removed. Nothing is
    written outside the workspace, or in .git.

    Exits 0 if all was restored, 1 if a file was refused or cannot be restored, and 2 on an error.
    """
    from agentscope.query.contents.reading import Contents
    from agentscope.query.run import RunQuery
    from agentscope.recordings import is_live, open_recording
    from agentscope.report.batch import reading
    from agentscope.report.selection import PathFilter, contents_of
    from agentscope.report.tasks import no_such_task, tasks_named
    from agentscope.restore.restoring import Restoration, find_workspace
    from agentscope.store.digest import sealed_digest
    from agentscope.store.tasks import open_task

    if is_live(file) and not dry_run:
        raise click.ClickException(f"{file} is still being recorded. Stop the agent first.")
    with reading(file), open_recording(file) as recording, ExitStack() as parts:
        if recording.run.basis == "transcript":
            raise click.ClickException(
                f"{file} holds a transcript alone. Its changes are inferred, so no file is restored "
                "from it. See them with `agentscope diff`."
            )
        run, contents = recording.run, contents_of(recording, step)
        sealed_digest(recording.db, file)
        folder = run.workspace
        if task is not None:
            if not (chosen := tasks_named(recording.tasks(), task)):
                raise no_such_task(task)
            if len(chosen) > 1:
                raise click.ClickException(
                    f"--task {task} matches {len(chosen)} tasks. Give the name of one."
                )
            if chosen[0].in_harness:
                part = parts.enter_context(open_task(recording, chosen[0]))
                contents, folder = Contents(RunQuery(part.db)), chosen[0].workspace
        wanted = PathFilter(paths, folder or "/", contents.all_versions)
        inside = [
            it
            for it in contents.net
            if it.after.container_id and it.state != "ignored" and wanted.takes(it.after)
        ]
        restoration = Restoration(contents, run.workspace or "/", find_workspace(run, workspace), step)
        actions = restoration.plan(wanted, force=force)
        if not dry_run:
            restoration.apply(actions, all_folders=not paths)

    _report(actions, dry_run)
    if inside:
        print_notice(f"Left as they are, since they are inside containers: {plural(len(inside), 'file')}.")
    for name in wanted.unmatched:
        print_notice(f"The run changed nothing at {name}.")
    if not run.complete:
        print_notice("The recording is incomplete, so later changes are missing.")
    return int(bool(wanted.unmatched) or any(action.verb in ("refuse", "cannot") for action in actions))


def _report(actions: "list[Action]", dry_run: bool) -> None:
    listed = [action for action in actions if action.verb != "ignore"]
    for action in listed:
        reason = f": {action.reason}" if action.reason else ""
        click.echo(for_log(escape(f"{_WORDING[action.verb][dry_run]} {action.name}{reason}")))
    if not listed:
        print_notice("There is nothing to restore.")
    if ignored := len(actions) - len(listed):
        print_notice(f"Left as they are, since they are not kept: {plural(ignored, 'ignored file')}.")
    if refused := sum(action.verb == "refuse" for action in actions):
        print_notice(f"Refused: {plural(refused, 'file')}. With --force, what they hold now is lost.")
