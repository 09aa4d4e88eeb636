import json
import subprocess
from contextlib import closing

import pytest

from agentscope.recordings import is_live, open_recording
from agentscope.tui.selection import Selection
from agentscope.tui.snapshot import Snapshot
from tests.support.recording import AGENTSCOPE, scratch_environment
from tests.support.viewing import LARGE, Tables, dishonest_run, viewing


def say(transcript, *messages):
    with transcript.open("a") as file:
        file.writelines(json.dumps(message) + "\n" for message in messages)


def call(name, command):
    function = {"name": "shell", "arguments": json.dumps({"command": command})}
    return (
        {"role": "assistant", "tool_calls": [{"id": name, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": name, "content": ""},
    )


@pytest.mark.bpf
async def test_a_live_run_is_followed_to_its_end_keeping_the_place(tmp_path, monkeypatch):
    (workspace := tmp_path / "workspace").mkdir()
    path, transcript = workspace / "run.duckdb", tmp_path / "messages.jsonl"
    monkeypatch.chdir(workspace)
    monkeypatch.setattr("agentscope.tui.snapshot._SHORTEST_PAUSE", 0.2)
    monkeypatch.setattr("agentscope.tui.snapshot._PAUSE_PER_SECOND_OF_WORK", 0)
    agent = 'echo ready; while read -r command; do sh -c "$command"; echo done; done'
    with subprocess.Popen(
        [*AGENTSCOPE, "record", "-o", path, "--transcript", transcript, "--", "sh", "-c", agent],
        env=scratch_environment(tmp_path),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as recorder:

        def run(command):
            print(command, file=recorder.stdin, flush=True)
            recorder.stdout.readline()
            say(transcript, *call(command, command))

        recorder.stdout.readline()
        say(transcript, {"role": "user", "content": "Make two files, and run the tests."})
        run("touch one")
        async with viewing(None, LARGE) as user:
            await user.until(lambda: "Being recorded now" in user.sees())
            assert "run.duckdb" in user.row
            await user.press("enter")
            await user.until(lambda: len(user.selection.run_index.steps) == 2)
            assert "LIVE" in user.sees()
            await user.until(lambda: "Not seen" in user.sees())
            assert "The recorder had" not in user.sees()

            await user.press("1", "G")
            run("touch two")
            await user.until(lambda: user.step == 3)
            assert "touch two" in user.row, "from the last step, the cursor follows the newest"

            await user.press("k", str(user.panes.visible_panes.index(user.panes.processes) + 1))
            assert user.step == 2
            say(transcript, {"role": "assistant", "content": "I ran the tests and they all pass."})
            await user.until(lambda: user.selection.run_index.claims)
            assert {claim.verdict for claim in user.selection.run_index.claims} == {"unverifiable"}

            recorder.stdin.close()
            await user.until(lambda: not user.selection.snapshot.live)
            assert {claim.verdict for claim in user.selection.run_index.claims} == {"contradicted"}
            assert user.step == 2 and user.app.focused is user.panes.processes and "touch one" in user.row
            assert "LIVE" not in user.sees() and not is_live(path)


def test_a_row_that_goes_away_leaves_the_user_beside_where_it_was(dishonest, tmp_path):
    later = dishonest_run(findings=False)
    for link in later.rows["derived_process_links"]:
        if link["attribution"] == "unattributed":
            link.update(attribution="step", step_id=4)
    with (
        closing(Snapshot.open(dishonest)) as old,
        closing(Snapshot.open(later.write(tmp_path / "run.duckdb"))) as new,
    ):
        (stray,) = (entry for entry in old.run_index.entries if entry.kind == "unattributed")
        assert Selection(old, stray).in_snapshot(new).entry is new.run_index.steps[4]


def harness(path, *names):
    """A state of a harness's run. Each task has a finding about what it made."""
    run = Tables()
    for name in names:
        task = run.add("derived_tasks", "task_id", name=name, in_harness=True, ancestor_ids=[], runner_ids=[])
        step = run.shell(task * 10, f"make {name}", task_id=task)
        run.finding(f"{name}-{len(names)}", "high", step_id=step, message=f"of {len(names)}", task_id=task)
    return run.write(path)


async def test_a_live_harness_has_a_table_that_follows_its_tasks(tmp_path, monkeypatch):
    states = [
        harness(tmp_path / "1.duckdb", "ant"),
        harness(tmp_path / "2.duckdb", "ant", "bee"),
        harness(tmp_path / "3.duckdb", "cat", "ant", "bee"),
    ]

    def newest(*_, **options):
        recording = open_recording(states[0], **options)
        recording.path = tmp_path / "run.duckdb"
        return recording

    monkeypatch.setattr("agentscope.tui.snapshot._SHORTEST_PAUSE", 0.4)
    monkeypatch.setattr("agentscope.tui.snapshot._PAUSE_PER_SECOND_OF_WORK", 0)
    monkeypatch.setattr("agentscope.tui.snapshot.is_live", lambda _: True)
    monkeypatch.setattr("agentscope.tui.snapshot.open_recording", newest)
    monkeypatch.setattr("agentscope.tui.snapshot.LiveRun.open", newest)
    async with viewing(tmp_path / "run.duckdb") as user:
        del states[0]
        await user.until(lambda: any("several tasks" in notice for notice in user.notices))
        await user.press("escape")
        await user.until(lambda: "bee-2" in user.sees())
        assert "LIVE" in user.sees()
        await user.move_to("bee")
        del states[0]
        await user.until(lambda: "bee-3" in user.sees() and "cat" in user.sees())
        assert "bee" in user.row, "the cursor stays on a task that is renumbered"
        await user.press("enter")
        states[0] = harness(tmp_path / "4.duckdb", "bee", "cat", "ant", "dog")
        await user.until(lambda: "of 4" in user.sees())
        assert [it.step.command for it in user.selection.run_index.steps.values()] == ["make bee"]
