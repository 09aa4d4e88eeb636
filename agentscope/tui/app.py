"""The application: themes, the command palette, and which screen comes first."""

import asyncio
import os
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.markup import escape as escape_markup
from textual.screen import Screen

from agentscope.text import escape
from agentscope.tui import keys
from agentscope.tui.screens.picker import FolderPicker, Picker, TaskPicker
from agentscope.tui.screens.run import RunScreen
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.theme import DARK, LIGHT, preferred_theme


class Viewer(App[None]):
    CSS_PATH = "viewer.tcss"
    TITLE = "agentscope"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, subject: Snapshot | Path, *, theme: str | None = None, notice: str = "") -> None:
        """Show a snapshot, or offer the recordings in a folder. `theme` is `light` or `dark`."""
        plain = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=plain or None)
        self._subject, self._notice = subject, notice
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = f"agentscope-{theme}" if theme and not plain else preferred_theme(os.environ)
        self.animation_level = "none"

    def on_mount(self) -> None:
        if not self.is_headless:
            # An orderly end restores the terminal, and removes a live run's temporary snapshot.
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        if isinstance(self._subject, Snapshot):
            self._show(self._subject)
        else:
            self.push_screen(FolderPicker(self._subject))
        if self._notice:
            self.notify(escape(self._notice), markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        if isinstance(screen, RunScreen):
            for key in keys.ACTIONS:
                yield SystemCommand(
                    key.meaning, f"Key: {escape_markup(key.shown)}", partial(screen.run_action, key.action)
                )
        if not self.no_color:
            yield SystemCommand("Choose a theme", "Any of Textual's themes", self.action_change_theme)

    def action_switch_theme(self) -> None:
        if not self.no_color:
            self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def on_picker_chosen(self, event: Picker.Chosen) -> None:
        self._show(event.snapshot, whole=event.whole)

    def _show(self, snapshot: Snapshot, *, whole: bool = False) -> None:
        """Review the run, or first offer its tasks if it has several."""
        if len(snapshot.tasks) > 1 and not whole:
            self.push_screen(TaskPicker(snapshot))
        else:
            self.push_screen(RunScreen(snapshot))
