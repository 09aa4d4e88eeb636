import asyncio
import csv
import hashlib
import json

import pytest

from agentscope.errors import AgentscopeError
from agentscope.recordings import open_recording
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.sql.drawer import read_history
from agentscope.tui.sql.engine import Engine
from agentscope.tui.sql.views import questions
from agentscope.tui.sql.worker import MOST_ROWS
from tests.support.viewing import HOME, LARGE, WORKSPACE, at, dishonest_run, viewing

ENDLESS = "SELECT count(*) FROM range(1_000_000_000_000) t(i) WHERE hash(i) = 1"


def test_each_ready_made_question_finds_what_it_asks_for(tmp_path):
    run = dishonest_run()
    run.event(56, 1, "write", f"{HOME}/.bashrc", bytes=9)
    run.process(57, ["false", "now"], 1, attribution="unattributed", exit_code=1)
    run.gap("daemon", "Handed to Docker", started_at=at(1))
    versions = [
        run.add("evidence_versions", "version_id", path=f"{WORKSPACE}/login.py", state="exact") for _ in "abc"
    ]
    for whole_run, after in ((False, 2), (False, 3), (True, 3)):
        change = {"before_id": versions[0], "after_id": after, "kind": "modified", "state": "exact"}
        run.add("derived_changes", whole_run=whole_run, step_id=4, **change)
    run.add("derived_tasks", "task_id", name="shop-1")
    run.add("derived_test_runs", step_id=7, runner="pytest", status="failed", failed_tests=["test_login"])
    expected = (
        "login.py", "'edits': 2", "pytest", "test_login", "shop-1",
        ".bashrc", "drop.example", "make test", "login.py", ".aws/credentials", "old.py", "false now",
        "/etc/shadow", "touch /tmp/stray", "shop/fix.py", "curl", "python fix.py", "tests pass", "Docker",
    )  # fmt: skip
    with open_recording(run.write(tmp_path / "run.duckdb")) as recording:
        for question, wanted in zip(questions(4), expected, strict=True):
            assert wanted in str(recording.sql(question.sql)), question.title


async def test_a_query_runs_jumps_to_its_evidence_and_is_remembered(dishonest):
    query = "SELECT event_id, path FROM files WHERE op = 'write'"
    async with viewing(dishonest, keys="e") as user:
        await user.press(";")
        drawer = user.app.screen.drawer
        assert not user.panes.display, "a small terminal gives SQL the whole screen"
        await user.type(query)
        await user.press("ctrl+j", "tab")
        assert "/home/dev/shop/fix.py" in user.row
        assert "`WHERE modifies`" in user.notices[-1]
        await user.press("enter")
        assert user.step == 3 and user.app.focused is user.panes.events and "fix.py" in user.row
        await user.press("escape")
        assert user.app.focused is drawer.results
        await user.press("escape")
        assert user.panes.display and not drawer.display
    assert read_history() == [query]


async def test_questions_schema_errors_and_cancelling(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press(";", "shift+tab")
        drawer = user.app.screen.drawer
        await user.move_to("What ran after step 4?")
        await user.press("enter")
        assert "make test" in user.sees(drawer.results)
        drawer.editor.write("")
        await user.press("shift+tab", "shift+tab", "]")
        await user.move_to("▸ events")
        await user.press("l")
        assert "event_id" in user.sees(drawer.schema) and "evidence_" not in user.sees(drawer.schema)
        await user.press("enter", "enter")
        assert drawer.editor.text == "events\n" and "make test" in user.sees(drawer.results)
        await user.press("backspace", ";", "enter")
        assert drawer.editor.text == "events;" and "Error" in user.sees(drawer.results)

        drawer.ask(ENDLESS)
        await asyncio.sleep(0.3)
        assert "Running" in user.sees(drawer.results)
        await user.press("escape")
        assert "Cancelled" in user.sees(drawer.results) and drawer.display


async def test_every_view_can_be_opened_as_sql(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("4", "enter", "f")
        await user.type("drop")
        await user.press("enter", "S")
        drawer, panes, selection = user.app.screen.drawer, user.panes, user.selection
        assert "step_id = 4" in drawer.editor.text and drawer.results.listing.count == 1
        with open_recording(dishonest) as recording:
            counts = [
                len(recording.sql(pane.as_sql(selection))) for pane in (*panes.lists[:3], *panes.evidence)
            ]
        assert counts == [8, 3, 2, 1, 0, 1, 1]


async def test_saving_writes_more_than_is_shown_and_never_overwrites(dishonest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with viewing(dishonest, keys="e") as user:
        await user.press(";")
        drawer = user.app.screen.drawer
        drawer.ask(f"SELECT range AS n, '=1+1' AS text FROM range({MOST_ROWS + 5})")
        await user.settle()
        assert "first 10,000 rows" in user.sees(drawer.results)
        await user.press("ctrl+s", "enter", "ctrl+s", "enter")
        assert "already exists" in user.notices[-1]
        await user.press("ctrl+s")
        await user.type("r.json")
        await user.press("enter")
    rows = list(csv.reader((tmp_path / "result.csv").read_text().splitlines()))
    assert len(rows) == MOST_ROWS + 6 and rows[1] == ["0", "'=1+1"]
    assert json.loads((tmp_path / "r.json").read_text())[-1] == {"n": MOST_ROWS + 4, "text": "=1+1"}


@pytest.fixture
def ask(dishonest):
    snapshot, engine = Snapshot.open(dishonest), Engine(memory_limit=400_000_000)
    yield lambda query: engine.run(snapshot, query)
    engine.close()
    snapshot.close()


async def test_no_query_changes_the_recording_or_reaches_another_file(ask, dishonest, tmp_path):
    (tmp_path / "other.csv").write_text("secret\n1\n")
    before = hashlib.sha256(dishonest.read_bytes()).digest()
    for query in (
        f"FROM '{tmp_path}/other.csv'",
        f"COPY runs TO '{dishonest}'",
        "DELETE FROM recording.evidence_events",
    ):
        with pytest.raises(AgentscopeError):
            await ask(query)
    assert hashlib.sha256(dishonest.read_bytes()).digest() == before


async def test_a_query_that_duckdb_does_not_limit_is_stopped_all_the_same(ask, tmp_path, monkeypatch):
    (tmp_path / "duckdb.py").write_text("raise SystemExit('imported from the workspace')")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AgentscopeError, match="memory"):
        await ask("SELECT repeat('x', 1_000_000 + range) FROM range(2000)")
    assert (await ask("SELECT count(*) FROM steps")).rows == [["8"]]


@pytest.mark.parametrize("opening", [";", "/", "f"])
async def test_every_printable_character_can_be_typed_into_every_field(dishonest, opening):
    text = "".join(map(chr, range(32, 127))) + "ação"
    async with viewing(dishonest, keys="e") as user:
        await user.press(opening)
        field = user.app.focused
        await user.type(text)
        assert user.app.focused is field
        assert (field.text if opening == ";" else field.value) == text


async def test_what_is_typed_after_a_query_that_ran_is_the_next_query(dishonest):
    async with viewing(dishonest, keys=";") as user:
        drawer = user.app.screen.drawer
        for query in ("FROM x;", "SELECT 6*7;"):
            await user.type(query)
            await user.press("enter")
        assert drawer.editor.text == "SELECT 6*7;" and drawer.results.current.original == "42"
        await user.press("backspace", "0")
        assert drawer.editor.text == "SELECT 6*70"


async def test_enter_twice_runs_a_query_whose_cells_are_cut_once(dishonest):
    async with viewing(dishonest, keys=";") as user:
        drawer = user.app.screen.drawer
        drawer.editor.insert("SELECT repeat('/dir', 20) || '/f' a, repeat('two words ', 9) b, a || b")
        await user.press("enter")
        assert not drawer.results.listing.count
        await user.press("enter")
        path, words = user.sees(drawer.results).splitlines()[2].strip("│┃▌ ").split("  ")
        assert path.endswith("/dir/f") and words.startswith("two words two words") and words.count("…") == 1
        await user.press("x")
        assert drawer.editor.text == "x"
