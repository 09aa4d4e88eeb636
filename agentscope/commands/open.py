"""`agentscope open`: look through a recording in the viewer."""

import atexit
import gc
import shlex
import sys
from pathlib import Path

import click

from agentscope.commands.common import PATH
from agentscope.errors import AgentscopeError


@click.command("open")
@click.argument("file", default=".", type=PATH)
@click.option(
    "--theme", type=click.Choice(["dark", "light"]), help="Colours to start with. `t` switches them."
)
def command(file: Path, theme: str | None) -> int | None:
    """Look through a recording in the viewer.

    FILE may also be an agent's own log. A run that is still being recorded is followed as it goes. With a
    folder or no FILE, the recordings and sessions there and the bundled samples are offered.
    In the viewer, ? lists the keys and q quits.
    """
    from agentscope.recordings import wait_for_start
    from agentscope.tui.snapshot import Snapshot

    wait_for_start(file)
    snapshot = None if file.is_dir() else Snapshot.open(file)
    try:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            report = shlex.join(["agentscope", "check", str(_checkable(file))])
            raise AgentscopeError(f"The viewer needs a terminal. For a report as text, run `{report}`.")
        from agentscope.tui.app import Viewer
        from agentscope.tui.choices import newer_beside

        newer = newer_beside(file)
        notice = f"There is a newer recording beside this one: {newer.name}" if newer else ""
        viewer = Viewer(snapshot or file, theme=theme, notice=notice)
        gc.freeze()  # a full collection of all that was just imported would hold up a key
        atexit.register(gc.unfreeze)  # DuckDB 1.5 aborts if its objects outlive the interpreter
        viewer.run()
        return viewer.return_code
    finally:
        if snapshot:
            snapshot.close()


def _checkable(file: Path) -> Path:
    """The file or folder itself, or the latest session of a folder that holds no recording."""
    from agentscope.sessions import recent_sessions

    sessions = recent_sessions(file) if file.is_dir() and not any(file.glob("*.duckdb")) else []
    return sessions[0].path if sessions else file
