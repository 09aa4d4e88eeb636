"""The query editor."""

from rich.style import Style
from textual import events
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from agentscope.text import escape
from agentscope.tui.spans import Role
from agentscope.tui.theme import palette_of

_SYNTAX: dict[str, Role] = {
    "keyword": "heading", "keyword.operator": "heading", "conditional": "heading", "attribute": "heading",
    "function.call": "tool", "type": "strong", "type.builtin": "tool", "string": "good", "number": "low",
    "float": "low", "boolean": "low", "comment": "dim", "operator": "dim",
}  # fmt: skip


class Editor(TextArea):
    hints = (
        ("F5 ctrl+j", "run"),
        ("tab", "next pane"),
        ("ctrl+s", "save result"),
        ("esc", "cancel or close"),
    )

    def __init__(self) -> None:
        super().__init__(language="sql", placeholder="SELECT * FROM events", highlight_cursor_line=False)
        self.border_title = "SQL"
        self.cursor_blink = False

    def write(self, query: str) -> None:
        """Replace the query, in a way that Ctrl+Z undoes."""
        self.replace(escape(query, multiline=True), (0, 0), self.document.end)
        self.move_cursor((0, 0))

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Textual finds no character for the name `slash`, and would give the key to the search instead."""
        return key == "slash" or super().check_consume_key(key, character)

    def on_mount(self) -> None:
        self._match_theme()
        self.app.theme_changed_signal.subscribe(self, lambda _: self._match_theme())

    def on_paste(self, event: events.Paste) -> None:
        """What is pasted is often recorded text, copied a moment ago."""
        event.text = escape(event.text.replace("\r\n", "\n").replace("\r", "\n"), multiline=True)

    def _match_theme(self) -> None:
        roles = palette_of(self.app).roles
        styles = {capture: roles[role] for capture, role in _SYNTAX.items()}
        self.register_theme(
            TextAreaTheme(self.app.theme, syntax_styles=styles, cursor_style=Style(reverse=True))
        )
        self.theme = self.app.theme
