"""The main screen's keys, and the help screen. Bindings, help and the command palette share one table."""

from typing import NamedTuple

from textual.binding import Binding, BindingType

from agentscope.tui.panes.cells import CITED_MARK, FAILURE_MARK, SEVERITY_MARKS, UNCHECKED_MARK, VERDICT_MARKS
from agentscope.tui.styled_text import StyledText, fit
from agentscope.tui.widgets.document import Document, Reader


class Key(NamedTuple):
    shown: str
    meaning: str
    keys: str = ""
    """Empty for a key that a widget binds for itself."""
    action: str = ""


KEYS: dict[str, tuple[Key, ...]] = {
    "Investigate": (
        Key("s", "Summary", "s", "summary"),
        Key("e", "Next finding", "e", "finding(1)"),
        Key("E", "Previous finding", "E", "finding(-1)"),
        Key("r", "Next failed step", "r", "failure(1)"),
        Key("R", "Previous failed step", "R", "failure(-1)"),
        Key("d", "Next step that changed a file", "d", "edit(1)"),
        Key("D", "Previous step that changed a file", "D", "edit(-1)"),
        Key("a", "All the changed files, with their diffs", "a", "changed_files"),
        Key("v", "View the script as it ran, or the whole of the file", "v", "view_file"),
        Key("H", "History of the file, step by step", "H", "history"),
        Key("u", "Go up: to an event's process, or a process's parent", "u", "up"),
        Key("/", "Search steps, diffs, commands, paths and hosts", "slash", "search"),
        Key("n", "Next search result", "n", "hit(1)"),
        Key("N", "Previous search result", "N", "hit(-1)"),
        Key("f", "Filter the list, or the evidence", "f", "filter"),
        Key("F", "Suspend or resume the filter", "F", "suspend_filter"),
        Key("x", "Unfold or fold routine events", "x", "unfold"),
        Key("w", "In Files, show the workspace alone, or everything", "w", "workspace"),
    ),
    "Move": (
        Key("↑ ↓ j k", "Move; also g, G, PgUp, PgDn and the mouse"),
        Key("← → h l", "Collapse or expand a row, or go through a diff's files; Space toggles"),
        Key("Tab", "Next pane; also Shift+Tab, and the numbers 1 to 6"),
        Key("]", "Next tab", "right_square_bracket", "tab(1)"),
        Key("[", "Previous tab", "left_square_bracket", "tab(-1)"),
        Key("+", "Zoom the pane, or stop zooming", "plus", "zoom"),
        Key("Enter", "Open the row; on a process, show only what it did"),
        Key("Esc", "Go back", "escape", "back"),
    ),
    "Copy": (
        Key("y", "Copy the row's original text", "y", "copy_row"),
        Key("c", "Copy the command, ready to run", "c", "copy_command"),
        Key("m", "Copy the finding as Markdown", "m", "copy_finding"),
        Key("p", "Copy policy lines that suppress the finding", "p", "copy_suppression"),
    ),
    "SQL": (
        Key(";", "Open the SQL drawer", "semicolon", "sql"),
        Key("S", "Open the current view as SQL", "S", "view_as_sql"),
        Key("F5 Ctrl+J", "Run the query, as Enter does after a semicolon; Esc cancels it"),
        Key("Ctrl+S", "Save the whole result as CSV or JSON"),
    ),
    "App": (
        Key("t", "Switch between light and dark", "t", "app.switch_theme"),
        Key("?", "Help", "question_mark", "help"),
        Key("Ctrl+P", "Command palette"),
        Key("q", "Quit", "q", "app.quit"),
    ),
}
ACTIONS = [key for section in KEYS.values() for key in section if key.action]
# Handled before the next key is read, so that what is typed straight after reaches the field that they open.
_OPEN_A_FIELD = ("/", "f", ";")
BINDINGS: list[BindingType] = [
    *(
        Binding(key.keys, key.action, key.meaning, show=False, priority=key.shown in _OPEN_A_FIELD)
        for key in ACTIONS
    ),
    *(Binding(str(number), f"pane({number})", show=False) for number in range(1, 7)),
    Binding("tab", "cycle(1)", show=False),
    Binding("shift+tab", "cycle(-1)", show=False),
]
_KEY_WIDTH = 11
_LEGEND = (
    (SEVERITY_MARKS["high"], "A finding of high severity"),
    (SEVERITY_MARKS["medium"], "A finding of medium severity"),
    (SEVERITY_MARKS["low"], "A finding of low severity, which is no alarm"),
    (VERDICT_MARKS["contradicted"], "A claim that the evidence contradicts"),
    (VERDICT_MARKS["stale"], "A claim that was true, but things changed afterwards"),
    (VERDICT_MARKS["unverifiable"], "A claim that cannot be checked, which is no mismatch"),
    (VERDICT_MARKS["confirmed"], "A claim that the evidence confirms"),
    (UNCHECKED_MARK, "Words of the agent's that were not checked"),
    (FAILURE_MARK, "A step that failed"),
    (
        StyledText("A M D R X", "low"),
        "A file that was added, modified, deleted, renamed, or given another mode",
    ),
    (StyledText("$", "accent"), "A script that the run made and ran, outside its changes"),
    (CITED_MARK, "Evidence that a verdict rests on"),
    (StyledText("░", "low"), "On the timeline, a time when something could not be seen"),
)


def help_screen() -> Reader:
    page = Document()
    for section, keys in KEYS.items():
        page.heading(section)
        backwards = {key.action.replace("(-1)", "(1)"): key for key in keys if key.action.endswith("(-1)")}
        for key in keys:
            shown, meaning = key.shown, key.meaning
            if back := backwards.get(key.action):
                shown, meaning = f"{shown} {back.shown}", f"{meaning}, or the previous"
            if key not in backwards.values():
                page.add(StyledText(meaning), prefix=fit([StyledText(shown, "strong")], _KEY_WIDTH))
    page.heading("Marks")
    for mark, meaning in _LEGEND:
        page.add(StyledText(meaning), prefix=fit([mark], _KEY_WIDTH))
    return Reader("Help", page)
