"""A dialog that asks for one line."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input


class Prompt(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, title: str, advice: str, value: str = "") -> None:
        super().__init__()
        self._field = Input(value)
        self._field.cursor_blink = False
        self._field.border_title, self._field.border_subtitle = title, advice

    def compose(self) -> ComposeResult:
        yield self._field

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
