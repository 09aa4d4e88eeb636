"""The search dialog."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from agentscope.errors import AgentscopeError
from agentscope.query.viewer.search import Hit, diff_hits, exact_hits, fuzzy_hits
from agentscope.store.schema import Database
from agentscope.tui.panes.cells import one_line
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.styled_text import Highlight, Line, StyledText, between, highlighted, plain, width_of
from agentscope.tui.widgets import restart
from agentscope.tui.widgets.listing import Column, Row, StaticListing
from agentscope.tui.widgets.rows_view import RowsView

_TYPING_SECONDS = 0.08
_AFTER_MATCH = 12
_WORD_START = r"(?:(?<![^\W_])|(?<=[a-z])(?=[A-Z]))"
_INSTRUCTIONS = "Type part of a step, diff, command, path or host. Near misses are found too."


class _Hits(StaticListing):
    def lay_out(self, row: Row, width: int) -> list[StyledText]:
        kind, text = row.cells
        return super().lay_out(
            replace(row, cells=[kind, _with_match(text, self.flexible_width(width))]), width
        )


class SearchScreen(ModalScreen[tuple[list[Hit], int] | None]):
    """Dismissed with all the hits and the index of the chosen one."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
    ]

    def __init__(self, newest: Callable[[], Snapshot]) -> None:
        super().__init__()
        self._newest = newest
        self._hits: list[Hit] = []
        self._searching = False
        self._submitted = False
        self._results = RowsView()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            field = Input(placeholder="steps, diffs, commands, paths, hosts")
            field.border_title, field.cursor_blink = "Search", False
            yield field
            yield self._results

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))
        self._results.can_focus = False
        self._results.follows_input = True
        self._results.show_message(_INSTRUCTIONS)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._searching, self._submitted, self._hits = True, False, []
        restart(self, "search", partial(self._search, event.value))

    def on_input_submitted(self) -> None:
        """Open the hit under the cursor, or the first to arrive if the search is still running."""
        self._submitted = self._searching
        if self._hits:
            self._choose()

    def on_rows_view_opened(self) -> None:
        self.on_input_submitted()

    def action_move(self, rows: int) -> None:
        self._results.action_move(rows)

    def _choose(self) -> None:
        self.workers.cancel_node(self)
        self.dismiss((self._hits, self._results.cursor))

    async def _search(self, words: str) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        try:
            exact = await self._newest().read(partial(_exact_hits, self._newest(), words))
            self._list(exact, words, "Looking for near misses…")
            if not exact:
                near = await self._newest().read(partial(fuzzy_hits, words=words))
                self._list(near, words, "Nothing like that." if words.strip() else _INSTRUCTIONS)
                self._results.set_chips([[StyledText("no exact match; these are near", "low")]] * bool(near))
        except AgentscopeError as error:
            self._results.show_message(str(error))
        self._searching = False
        if self._submitted and self._hits:
            self._choose()

    def _list(self, hits: list[Hit], words: str, empty: str) -> None:
        self._hits = hits
        self._results.set_chips([])
        rows = [self._row(hit, words) for hit in hits]
        self._results.show(_Hits(rows, (Column(width=12), Column()), empty))

    def _row(self, hit: Hit, words: str) -> Row:
        text = self._newest().run_index.short(hit.text) if hit.kind == "path" else one_line(hit.text)
        starts = ((text.lower().find(word), word) for word in words.lower().split())
        marked = [Highlight(start, start + len(word)) for start, word in starts if start >= 0]
        kind = f"{hit.kind} {hit.id}" if hit.kind in ("step", "result", "diff") and hit.id else hit.kind
        return Row([[StyledText(kind, "tool")], highlighted(text, "text", marked)])


def _with_match(line: Line, width: int) -> Line:
    """Leave out as much before the first match as brings it into view. A short first word names the file."""
    at = next((at for at, piece in enumerate(line) if piece.role == "marked"), None)
    if at is None:
        return line
    excess = min(width_of(line), width_of(line[: at + 1]) + _AFTER_MATCH) - width
    if excess <= 0:
        return line
    before = plain(line[:at])
    kept = 0 if before.startswith("…") else before.find(" ", 0, width // 2) + 1
    rest = between(line[:at], kept + excess + 1, len(before))
    return [*between(line, 0, kept), StyledText("…", "dim"), *rest, *line[at:]]


def _exact_hits(snapshot: Snapshot, words: str, db: Database) -> list[Hit]:
    """Steps come first, then lines of diffs, then the rest.

    A match inside a word goes behind them all, and last come the paths outside the workspace and the home.
    """
    hits = exact_hits(db, words)
    steps = sum(hit.kind == "step" for hit in hits)
    with snapshot.review.contents() as contents:
        hits = [*hits[:steps], *diff_hits(contents, words), *hits[steps:]]
    starts = [re.compile(rf"{_WORD_START}(?i:{re.escape(word)})") for word in words.split()]

    def rank(hit: Hit) -> tuple[bool, bool]:
        is_far = hit.kind == "path" and snapshot.run_index.short(hit.text).startswith("/")
        return is_far, not all(start.search(hit.text) for start in starts)

    return sorted(hits, key=rank)
