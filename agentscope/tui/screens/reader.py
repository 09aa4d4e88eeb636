"""A dialog that shows a document, and the help, which is one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from agentscope.tui.keys import KEYS
from agentscope.tui.panes.cells import CITED_MARK, SEVERITY_MARKS, VERDICT_MARKS
from agentscope.tui.spans import Span, fit
from agentscope.tui.widgets.document import Document
from agentscope.tui.widgets.rows_view import RowsView

_KEY_WIDTH = 11
_LEGEND = (
    (SEVERITY_MARKS["high"], "A finding of high severity"),
    (SEVERITY_MARKS["medium"], "A finding of medium severity"),
    (SEVERITY_MARKS["low"], "A finding of low severity, which is no alarm"),
    (VERDICT_MARKS["contradicted"], "A claim that the kernel contradicts"),
    (VERDICT_MARKS["stale"], "A claim that was true, but things changed afterwards"),
    (VERDICT_MARKS["unverifiable"], "A claim that cannot be checked, which is no mismatch"),
    (VERDICT_MARKS["confirmed"], "A claim that the kernel confirms"),
    (CITED_MARK, "Evidence that a verdict rests on"),
    (Span("░", "low"), "On the timeline, a time when something could not be seen"),
)


class _Page(RowsView):
    prose = True

    @property
    def shows_cursor(self) -> bool:
        return False

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * self.page_height)

    def action_end(self, last: bool) -> None:
        self.scroll_rows(self.listing.count * (1 if last else -1))


class Reader(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss")]

    def __init__(self, title: str, document: Document) -> None:
        super().__init__()
        self._page, self._document = _Page(), document
        self._page.title = title
        self._page.add_class("dialog")

    def compose(self) -> ComposeResult:
        yield self._page

    def on_mount(self) -> None:
        self._document.note = [Span("esc", "key"), Span(" close", "dim")]
        self._page.show(self._document)

    def on_rows_view_opened(self) -> None:
        self.dismiss()


def help_screen() -> Reader:
    page = Document()
    for section, keys in KEYS.items():
        page.heading(section)
        for key in keys:
            page.add(Span(key.meaning), lead=fit([Span(key.shown, "strong")], _KEY_WIDTH))
    page.heading("Marks")
    for mark, meaning in _LEGEND:
        page.add(Span(meaning), lead=fit([mark], _KEY_WIDTH))
    return Reader("Help", page)
