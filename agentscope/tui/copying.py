"""What each of the copy keys takes from the selection. Each gives the text, and a name for it."""

import re

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import Finding
from agentscope.store.schema import Database
from agentscope.text import escape, plural
from agentscope.tui.clipboard import in_folder, runnable
from agentscope.tui.model.place import Place
from agentscope.tui.model.selection import Selection
from agentscope.tui.widgets.listing import Row
from agentscope.tui.widgets.rows_view import RowsView


async def original(view: RowsView, row: Row) -> tuple[str, str]:
    text = await view.original(row)
    if not text:
        raise AgentscopeError("There is nothing to copy in this row.")
    return text, plural(len(text), "character")


def command_at(place: Place | None, selection: Selection, db: Database) -> tuple[str, str]:
    """That of the row's process, or else of the selected step, with a `cd` to where it ran."""
    place = place or Place()
    process = db.execute(
        "SELECT argv, cwd FROM evidence_processes "
        "WHERE process_id = coalesce(?, (SELECT process_id FROM evidence_events WHERE event_id = ?))",
        [place.process_id, place.event_id],
    ).fetchone()
    if process and process[0]:
        return runnable(*process), "the process's command"
    step = db.execute(
        "SELECT command, coalesce(s.cwd, p.cwd) FROM steps s "
        "LEFT JOIN evidence_processes p USING (process_id) WHERE step_id = ? AND command IS NOT NULL",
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


def _finding(selection: Selection) -> Finding:
    if not selection.shown_finding:
        raise AgentscopeError("There is no finding here. Press e to go to one.")
    return selection.shown_finding
