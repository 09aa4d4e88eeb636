"""A command with which the agent itself can put files back while the run goes on.

`agentscope restore` will not do: the agent may be unable to read the journal, or to run agentscope at all.
"""

import os
import shlex
import tempfile
from pathlib import Path

from agentscope.query.contents.reading import Contents
from agentscope.query.run import RunQuery
from agentscope.report.selection import PathFilter
from agentscope.restore.restoring import Restoration
from agentscope.restore.workspace import Workspace
from agentscope.store.recording import Recording
from agentscope.text import escape

_LONGEST_REMOVAL = 1500


def undo_command(recording: Recording, folder: Path, arguments: list[str]) -> str | None:
    """Copy into `folder` what `agentscope restore` would write, and return a command that applies it."""
    step, paths = (int(arguments[1]), arguments[2:]) if arguments[:1] == ["--step"] else (None, arguments)
    if not (paths and (root := recording.run.workspace)):
        return None
    contents = Contents(RunQuery(recording.db))
    wanted = PathFilter([os.path.join(root, path) for path in paths], root, contents.all_versions)
    actions = Restoration(contents, root, Workspace(root), step).plan(wanted, force=False)
    commands = []
    if restored := [action for action in actions if action.verb == "restore"]:
        copies = tempfile.mkdtemp(prefix="saved-", dir=folder)
        for action in restored:
            Workspace(copies).write(action.name, action.wanted, contents.data(action.wanted) or b"")
        _hand_over(copies, recording.run.uid)
        commands.append(shlex.join(["cp", "-RP", "--remove-destination", f"{copies}/.", root]))
    if created := [os.path.join(root, action.name) for action in actions if action.verb == "remove"]:
        commands.append(shlex.join(["rm", "--", *created]))
    command = " && ".join(commands)
    return command if command and escape(command) == command and len(command) < _LONGEST_REMOVAL else None


def _hand_over(copies: str, uid: int | None) -> None:
    """Under sudo, give the copies to the agent's user. The top folder keeps it out, so goes last."""
    if uid not in (None, os.geteuid()):
        for parent, folders, files in os.walk(copies, topdown=False):
            for name in (*folders, *files):
                os.chown(os.path.join(parent, name), uid or 0, -1, follow_symlinks=False)
        os.chown(copies, uid or 0, -1)
