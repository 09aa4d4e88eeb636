import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from agentscope.errors import AgentscopeError
from agentscope.journal.file import JournalWriter
from agentscope.recordings import wait_for_start
from agentscope.samples import samples
from agentscope.tui.choices import choices_in, newer_beside
from agentscope.tui.keys import KEYS
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.theme import preferred_theme
from tests.support.invented import honest_run
from tests.support.recording import AGENTSCOPE
from tests.support.terminal import Terminal
from tests.support.viewing import LARGE, Tables, at, dishonest_run, viewing


def test_with_no_terminal_it_says_what_to_run_instead(dishonest):
    done = subprocess.run(
        [*AGENTSCOPE, "open", dishonest], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and f"agentscope check {dishonest}" in done.stderr


def test_a_file_with_impossible_rows_is_called_damaged(dishonest, tmp_path):
    path = Path(shutil.copy(dishonest, tmp_path))
    with duckdb.connect(str(path)) as db:
        db.execute("UPDATE derived_findings SET severity = 'dire'")
    with pytest.raises(AgentscopeError, match="damaged"):
        Snapshot.open(path)


def test_only_a_newer_recording_is_mentioned(dishonest, tmp_path):
    old, new = (Path(shutil.copy(dishonest, tmp_path / name)) for name in ("run.duckdb", "run-2.duckdb"))
    duckdb.connect(str(other := tmp_path / "sales.duckdb")).close()
    for moment, path in enumerate((old, new, other), 1):
        os.utime(path, (moment, moment))
    assert newer_beside(old) == new
    assert newer_beside(new) is None


def test_opening_waits_for_a_recorder_that_is_starting(tmp_path, monkeypatch):
    journal, pauses = JournalWriter(tmp_path / "run.journal"), []

    def pause(seconds):
        pauses.append(seconds)
        journal.append(honest_run().entries if pauses[1:] else [])

    monkeypatch.setattr("agentscope.recordings.find_journal", lambda path: journal.path)
    monkeypatch.setattr("agentscope.recordings.time.sleep", pause)
    with closing(journal):
        wait_for_start(tmp_path / "run.duckdb")
    assert len(pauses) == 2


async def test_with_no_file_it_offers_what_is_nearby(dishonest, tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    os.utime(shutil.copy(dishonest, tmp_path / "runs"), (1, 1))
    (tmp_path / "notes.duckdb").write_text("not a database")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agentscope.tui.choices.unfinished", lambda folder: [])
    async with viewing(None, LARGE) as user:
        await user.until(lambda: all(sample.stem in user.sees() for sample in samples()))
        await user.press("enter")
        assert "not an agentscope recording" in user.notices[-1]
        await user.press("j")
        await user.until(lambda: "1,230 tokens" in user.sees())
        assert re.search(r"!! +runs/run.duckdb +2026-01-05 09:00 +1m00s +✗1 ✓1 .* secret-exfil", user.row)
        await user.press("enter", "enter")
        assert user.step == 4
        await user.press("escape", "escape")
        assert "runs/run.duckdb" in user.row


async def test_a_run_of_several_tasks_opens_on_their_table_and_each_is_reviewed_alone(tmp_path):
    run = Tables()
    for name in ("calm", "rash"):
        task = run.add(
            "derived_tasks",
            "task_id",
            name=name,
            in_harness=True,
            ancestor_ids=[],
            runner_ids=[],
            started_at=at(5),
            ended_at=at(25),
        )
        step = run.shell(task * 10, f"make {name}", task_id=task)
    run.finding("work-destroyed", "high", step_id=step, message="Work was lost.", task_id=task)
    async with viewing(run.write(tmp_path / "run.duckdb"), LARGE) as user:
        await user.until(lambda: "work-destroyed" in user.sees())
        assert "rash" in user.row, "the worst comes first"
        assert "!! Work was lost." in user.sees()
        await user.press("/", "c", "a", "l", "enter")
        assert "calm" in user.row and "rash" not in user.sees()
        await user.press("escape")
        assert "calm" in user.row and "rash" in user.sees()
        await user.press("enter")
        await user.until(lambda: "make calm" in user.sees())
        assert "rash" not in user.sees() and "was lost" not in user.sees()
        assert re.search(r" 0:05 \S+ 0:25 ", user.sees(user.app.screen.timeline)), "the task's own time"
        await user.press(";")
        user.app.screen.drawer.ask("SELECT list(command) FROM steps")
        await user.settle()
        assert user.app.screen.drawer.results.current.original == '["make calm"]'
        await user.press("escape", "escape", "G", "enter")
        assert "make calm" in user.sees() and "make rash" in user.sees()


async def test_a_sessions_own_log_is_offered_and_opens(tmp_path, monkeypatch):
    folder = tmp_path / ".claude" / "projects" / re.sub(r"\W|_", "-", str(tmp_path))
    folder.mkdir(parents=True)
    common = {"sessionId": "s", "cwd": str(tmp_path), "type": "user", "timestamp": "2026-01-05T09:00:00Z"}
    message = {"uuid": "1", "parentUuid": None, "message": {"role": "user", "content": "Tidy the shop."}}
    (folder / "s.jsonl").write_text(json.dumps(common | message) + "\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agentscope.tui.choices.unfinished", lambda folder: [])
    async with viewing(None, LARGE) as user:
        await user.until(lambda: "Tidy the shop." in user.sees())
        assert "2026-01-05 09:00" in user.row, "the session's time, and not that of its import"
        await user.press("enter")
        await user.until(lambda: "transcript only" in user.sees())


async def test_help_the_palette_and_the_themes(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("?")
        assert "Next finding" in user.sees()
        await user.press("escape", "t")
        assert not user.app.current_theme.dark
        await user.press("ctrl+p")
        await user.type("next finding")
        await user.until(lambda: user.app.screen.query_one("CommandList").highlighted is not None)
        await user.press("enter")
        await user.until(lambda: user.app.screen_stack[1].selection.entry.step.step_id == 8)


def test_the_theme_follows_the_terminal():
    assert preferred_theme({"COLORFGBG": "0;15"}) == "agentscope-light"
    assert preferred_theme({"COLORFGBG": "15;0"}) == preferred_theme({}) == "agentscope-dark"


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs" / "viewer.md").read_text()
    keys = [name for section in KEYS.values() for key in section for name in key.shown.split()]
    assert [name for name in keys if f"`{name}`" not in manual] == []


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_a_real_terminal_with_no_color(tmp_path):
    path = dishonest_run("\x1b]2;owned\x07\x1b[31m").write(tmp_path / "run.duckdb")
    with Terminal([*AGENTSCOPE, "open", str(path)], env={"NO_COLOR": "1"}) as terminal:
        assert r"drop.example.\x1b]2;owned\x07\x1b[31m" in terminal.wait_for("sent a secret")
        terminal.press("e")
        terminal.wait_for("Story")
        assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")
        codes = {
            code
            for found in re.findall(r"\x1b\[([\d;]*)m", terminal.screen(colours=True))
            for code in found.split(";")
        }
        assert "7" in codes, "the cursor is reversed"
        assert not codes & {str(code) for code in (*range(30, 39), *range(40, 49), *range(90, 108))}

        terminal.press("2")
        terminal.wait_for("enter narrow")
        terminal.settle()
        terminal.press("c")
        terminal.wait_for("OSC 52")
        assert terminal.tmux("show-buffer").startswith("cd /home/dev/shop && python $'fix.py")
        terminal.resize(200, 60)
        terminal.wait_for("2 Why")
        terminal.type(";SELECT 6 * 7000 AS answer")
        terminal.press("C-j")
        terminal.wait_for("42000")
        terminal.press("Escape")
        terminal.wait_for("q quit")
        terminal.press("q")
        terminal.wait_for("exit status 0")


def test_a_named_folder_lists_its_own_runs_before_live_ones_elsewhere(tmp_path, monkeypatch):
    own, other = tmp_path / "runs/a.duckdb", tmp_path / "b.duckdb"
    own.parent.mkdir()
    monkeypatch.setattr("agentscope.tui.choices.unfinished", lambda folder: [other, own])
    sections = choices_in(own.parent)
    assert [[choice.path for choice in next(sections)[1]] for _ in "12"] == [[own], [other]]
