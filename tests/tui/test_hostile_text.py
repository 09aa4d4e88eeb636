import pytest
from rich.cells import cell_len

from agentscope.text import escape
from agentscope.tui.styled_text import StyledText, cut, fit, plain, wrap
from tests.support.viewing import dishonest_run, viewing

HOSTILE = "\x1b[2J[/x][b]\u202e\x9b\n\x07"
LITERAL = r"\x1b[2J[/x][b]\u202e\x9b"


def shows_literally(user, pane):
    text = user.sees(pane)
    assert escape(text, multiline=True) == text
    assert {cell_len(line) for line in text.split("\n")} == {pane.region.width}
    assert LITERAL in text, text


async def test_hostile_text_shows_literally_in_every_pane(tmp_path):
    run = dishonest_run(HOSTILE)
    run.gap("daemon", "Handed over", hides=["file"])
    async with viewing(run.write(tmp_path / "run\x1b[2J.duckdb"), (260, 50), "e") as user:
        panes = user.panes
        assert r"run\x1b[2J" in user.sees(user.app.screen.header)
        for pane in (
            panes.steps,
            panes.processes,
            panes.network,
            panes.why,
            panes.transcript,
        ):
            shows_literally(user, pane)
        for keys, pane in (
            (("5", "["), panes.files),
            (("[", "k"), panes.events),
            ((), panes.detail),
            (("4", "g", "j"), panes.detail),
            (("1", "]"), panes.findings),
            (("]",), panes.claims),
            (("]", "l", "j"), panes.changed),
            *((("s",), pane) for pane in panes.summary),
        ):
            await user.press(*keys)
            shows_literally(user, pane)

        await user.press("/")
        await user.type("[/x]")
        shows_literally(user, user.app.screen.query_one("RowsView"))
        await user.press("escape", "1", "j", "3", "f")
        await user.type("[/x]")
        await user.press("enter")
        assert "filter: [/x]" in user.sees(panes.processes)

        await user.press(";")
        drawer = user.app.screen.drawer
        for query in ("SELECT text FROM steps", "SELECT error(text) FROM steps", f'SELECT 1 AS "{LITERAL}"'):
            drawer.ask(query)
            await user.settle()
            shows_literally(user, drawer.results)


async def test_a_line_of_a_megabyte_can_be_read_to_its_end_and_copied_whole(tmp_path):
    line = "x" * 1_000_000 + "THE END"
    run = dishonest_run()
    run.shell(58, line, result=line)
    async with viewing(run.write(tmp_path / "run.duckdb")) as user:
        await user.press("1", "G", "y")
        assert "xxx…" in user.row and user.app.clipboard == line
        await user.press("3", "G")
        assert "THE END" in user.sees(user.panes.transcript).replace(" │\n│ ", "")
        assert user.panes.transcript.listing.count > 2 * len(line) // 80


@pytest.mark.parametrize(
    "text", ["plain words that go on", "漢字かな交じり文の長い行", "e\u0301" * 20, "🙂👩‍👩‍👧 a" * 5]
)
def test_fitting_and_wrapping_count_cells_and_lose_nothing(text):
    for width in range(2, 30):
        assert cell_len(plain(fit([StyledText(text)], width))) == width
        assert cell_len(plain(cut([StyledText(text)], width, middle=True))) <= width
        lines = [text[start:end] for start, end in wrap(text, width)]
        assert max(map(cell_len, lines)) <= width
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
