"""The copy keys: what each one copies, and how it reaches the clipboard.

The function for each key returns the text, and a description of it for the notice.
"""

import asyncio
import os
import re
import shlex
from collections.abc import Sequence

import pyperclip
from textual.app import App

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import Finding
from agentscope.query.viewer.evidence import process_command
from agentscope.query.viewer.scope import Location
from agentscope.store.schema import Database
from agentscope.text import escape, plural
from agentscope.tui.selection import Selection
from agentscope.tui.widgets.listing import Row
from agentscope.tui.widgets.rows_view import RowsView


async def copy(app: App[None], text: str, what: str) -> None:
    """Copy by OSC 52 and to the system's clipboard, since either can be missing, and say which worked."""
    app.copy_to_clipboard(text)
    # Over SSH, pyperclip would fill the clipboard of the wrong machine.
    if "SSH_CONNECTION" not in os.environ and await asyncio.to_thread(_copy_locally, text):
        app.notify(f"Copied {what}.", markup=False)
        return
    advice = " In tmux this needs `set -g set-clipboard on`." if "TMUX" in os.environ else ""
    app.notify(f"Sent {what} to your terminal's clipboard (OSC 52).{advice}", markup=False)


async def row_text(view: RowsView, row: Row) -> tuple[str, str]:
    text = await view.original(row)
    if not text:
        raise AgentscopeError("There is nothing to copy in this row.")
    return text, plural(len(text), "character")


def command_at(location: Location | None, selection: Selection, db: Database) -> tuple[str, str]:
    """The command of the row's process, or else of the selected step, with a `cd` to where it ran."""
    process = process_command(db, location or Location())
    if process and process[0]:
        return runnable(*process), "the process's command"
    step = db.execute(
        "SELECT s.command, coalesce(s.cwd, p.cwd) FROM steps s "
        "LEFT JOIN processes p USING (process_id) WHERE s.step_id = ? AND s.command IS NOT NULL",
        [selection.entry.step and selection.entry.step.step_id],
    ).fetchone()
    if not step:
        raise AgentscopeError("There is no command here. Move to a shell step or a process.")
    command, cwd = step
    if escape(command, multiline=True) != command:
        command = runnable(["bash", "-c", command])
    elif cwd and re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command):
        # Braces keep a list of commands together, so that none of it runs if the folder is missing.
        command = f"{{ {command}\n}}"
    return in_folder(command, cwd), "the step's command"


async def finding_as_markdown(selection: Selection) -> tuple[str, str]:
    from agentscope.report.markdown import finding_markdown

    return finding_markdown(_finding(selection)), "the finding as Markdown"


async def suppression(selection: Selection) -> tuple[str, str]:
    from agentscope.policy.types import suppression_for

    return suppression_for(_finding(selection)), "policy lines that suppress the finding"


def runnable(argv: Sequence[str], cwd: str | None = None) -> str:
    """A command line that can be pasted into a shell."""
    return in_folder(" ".join(map(_quoted, argv)), cwd)


def in_folder(command: str, cwd: str | None) -> str:
    return f"cd {_quoted(cwd)} && {command}" if cwd else command


def _copy_locally(text: str) -> bool:
    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True


def _finding(selection: Selection) -> Finding:
    if not selection.shown_finding:
        raise AgentscopeError("There is no finding here. Press e to go to one.")
    return selection.shown_finding


def _quoted(word: str) -> str:
    """Quote a word for the shell. Control characters are escaped, since a terminal would act on them."""
    if escape(word) == word:
        return shlex.quote(word)
    spelled = (
        char
        if char not in "\\'" and escape(char) == char
        else "".join(f"\\x{byte:02x}" for byte in char.encode())
        for char in word
    )
    return f"$'{''.join(spelled)}'"
