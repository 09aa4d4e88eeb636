from agentscope.query.viewer.scope import Location
from agentscope.tui.panes.bars import Header
from agentscope.tui.panes.timeline import Timeline
from agentscope.tui.widgets.document import LINK
from tests.support.invented import InventedRun
from tests.support.viewing import LARGE, SMALL, Tables, at, dishonest_run, viewing


async def test_the_worst_finding_is_one_key_away_with_its_proof_in_sight(dishonest):
    async with viewing(dishonest) as user:
        assert "fix.py sent a secret" in user.row
        await user.press("enter")
        assert "!! 4 $ python fix.py" in user.row
        why, tree = user.sees(user.panes.why), user.sees(user.panes.processes)
        for line in ("fix.py sent a secret", "Did   Read ~/.aws", "Story Step 3 wrote", "Link  curl"):
            assert line in why
        assert "Said" not in why, "the step's row has the command already"
        assert "open ~/.aws/cred" in tree and "connect drop.ex" in tree
        assert "!! 2  i 1  ✗ 1  ✓ 1  lost 0" in user.sees(user.app.screen.query_one(Header))
        await user.press("escape")
        assert user.app.focused is user.panes.trouble


async def test_enter_on_a_message_with_no_evidence_goes_to_its_text(dishonest):
    async with viewing(dishonest, keys="e") as user:
        user.app.screen.go(Location(step_id=1))
        await user.settle()
        await user.press("enter")
        assert user.step == 1 and user.app.focused is user.panes.transcript


async def test_a_recording_with_no_contents_lists_its_changes_and_the_steps_that_made_them(tmp_path):
    async with viewing(dishonest_run(findings=False).write(tmp_path / "run.duckdb"), LARGE) as user:
        for line in ("1 confirmed", "Fix the login redirect", "D old.py", "drop.example"):
            assert line in user.sees()
        await user.move_to("login.py")
        await user.press("H", "j")
        assert "4 $ python fix.py" in user.row and "login.tmp" not in user.sees()
        assert "This recording has no contents" in user.sees(user.panes.changes)
        await user.press("enter")
        assert user.step == 4 and "login.py" in user.row
        await user.press("escape", "escape")
        assert user.app.focused is user.panes.diffstat and "login.py" in user.row


async def test_e_goes_through_the_findings(dishonest):
    async with viewing(dishonest, keys="ee") as user:
        assert user.step == 8 and "The tests were claimed" in user.sees(user.panes.why)
        assert "make test" in user.sees(user.panes.processes), "a message borrows the evidence for its claims"
        assert "from step 7" in user.sees(user.panes.processes), "and only that of the claim in question"
        await user.press("e")
        assert "In no step" in user.row
        assert "touch /tmp/stray" in user.sees(user.panes.processes)
        await user.press("e")
        assert user.step == 4
        await user.press("E", "E")
        assert user.step == 8


async def test_each_hop_of_a_story_opens_and_escape_comes_back(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("3", "j", "j", "enter")
        assert (user.step, user.app.focused) == (3, user.panes.steps)
        await user.press("escape", "j", "enter")
        assert user.app.focused is user.panes.processes and "python fix.py" in user.row
        await user.press("escape", "j", "enter")
        assert user.app.focused is user.panes.events and ".aws/credentials" in user.row
        assert "/home/dev/.aws/credentials" in user.sees(user.panes.detail)
        await user.press(*["escape"] * 4)
        assert user.app.is_running and user.app.focused is user.panes.steps


async def test_the_lists_of_findings_and_claims_drive_the_other_panes(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("]", "j")
        assert "tests-not-run" in user.row and user.step == 8
        await user.press("]", "k")
        assert "I edited fix.py" in user.row
        assert "Confirmed" in user.sees(user.panes.why).splitlines()[1]
        await user.press("]", "]")
        assert "8 agent Done." in user.row


async def test_a_step_shows_its_diff_result_and_costs(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        text = user.sees(user.panes.transcript)
        for line in ("$ python fix.py", "patched 1 file", "3 processes, 120ms CPU, 12.0 MB peak memory"):
            assert line in text
        await user.press("k")
        lines = [line.strip("│ ") for line in user.sees(user.panes.transcript).splitlines()]
        assert lines[2:6] == ["path fix.py", "keep", "-old line", "+new line"]
        assert "python agent.py" in user.sees(user.panes.processes), (
            "an in-process tool's process is the agent"
        )
        await user.press("k")
        assert "1,200 tokens in, 30 out" in user.sees(user.panes.transcript)
        await user.press("G")
        lines = [line.strip(f"│ {LINK}") for line in user.sees(user.panes.transcript).splitlines()]
        assert lines[1:5] == [
            "· Done.",
            "✓ I edited fix.py, and",
            "✗ all the tests pass.",
            "· Anything else?",
        ]


async def test_sub_agents_nest_collapse_and_count_towards_their_call(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("j", "j")
        assert "▾ Task" in user.row and "│ Bash" in user.sees(user.panes.steps)
        assert "make test" in user.sees(user.panes.processes)
        await user.press("h")
        assert "make test" not in user.sees(user.panes.steps)
        await user.press("l", "j", "j", "h")
        assert user.step == 5


async def test_what_belongs_to_no_step_has_rows_of_its_own(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        assert user.panes.network.display, "the tab with the finding's proof"
        await user.press("g", "j", "j", "4", "]", "1")
        assert "model.test" in user.sees(user.panes.network)
        assert "drop.example" not in user.sees(user.panes.network)
        await user.press("1", "j")
        assert "Housekeeping" in user.row and "git status" in user.sees(user.panes.processes)


async def test_resizing_and_zooming_keep_the_place(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("2", "[", "k")
        location = user.app.focused.current.key
        for size in (LARGE, (20, 6), (120, 32), SMALL):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            assert user.app.focused is user.panes.events and user.app.focused.current.key == location
            assert user.sees(user.app.screen.timeline).endswith(" 1:00 ")
            assert user.panes.processes.display == (size == LARGE)
        await user.press("+")
        assert user.panes.events.region.size == (80, 21)
        await user.press("escape")
        assert user.panes.steps.display


async def test_the_mouse_selects_rows_tabs_and_times(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.pilot.click(user.panes.steps, offset=(20, 5))
        await user.settle()
        assert user.step == 1
        title = user.sees(user.panes.steps).splitlines()[0]
        await user.pilot.click(user.panes.steps, offset=(title.index("Claims"), 0))
        await user.settle()
        assert user.app.focused is user.panes.claims
        timeline = user.app.screen.query_one(Timeline)
        await user.pilot.click(timeline, offset=(user.sees(timeline).index("‼"), 0))
        await user.settle()
        assert user.step == 4


async def test_gaps_and_losses_show_in_the_header_the_timeline_and_the_step(tmp_path):
    run = dishonest_run(findings=False)
    run.run["lost_events"] = 1234
    run.gap("lost_events", "1,234 events were lost.", hides=["file"], started_at=at(29), ended_at=at(32))
    async with viewing(run.write(tmp_path / "run.duckdb"), LARGE) as user:
        assert "cannot be vouched for" in user.sees(user.panes.trouble)
        assert "lost 1,234" in user.sees(user.app.screen.query_one(Header))
        assert "░" in user.sees(user.app.screen.query_one(Timeline))
        await user.press("1", "G", "k")
        assert "1,234 events were lost." in user.sees(user.panes.transcript)
        await user.press(*"kkkk")
        assert "were lost" not in user.sees(user.panes.transcript)


async def test_a_run_with_no_transcript(tmp_path):
    run = Tables()
    run.process(0, ["make", "all"], attribution="agent")
    async with viewing(run.write(tmp_path / "run.duckdb"), LARGE) as user:
        assert "there is no transcript" in user.sees() and "No findings" not in user.sees()
        await user.press("1", "j")
        assert "make all" in user.sees(user.panes.processes)


async def test_a_transcript_with_no_run(tmp_path):
    run = Tables(backend="none", command=None, workspace=None, home=None)
    run.shell(1, "make test")
    async with viewing(run.write(tmp_path / "run.duckdb"), LARGE) as user:
        await user.press("1", "j")
        assert "4.0s · 1 step · transcript only" in user.sees() and "$ make test" in user.sees()
        assert user.panes.visible_panes == [user.panes.steps, user.panes.transcript]


async def test_every_key_is_harmless_on_an_empty_run(tmp_path):
    async with viewing(Tables(ended_at=at(0)).write(tmp_path / "run.duckdb")) as user:
        for lead in ("1", "]", "2", "s"):
            await user.press(lead)
            for key in [*"jGhleErRdDvHwnuFxycmp+a", "enter", "escape"]:
                user.send(key)
            await user.settle()
        assert user.app.is_running and "no transcript" in user.sees()


async def test_the_summary_answers_about_a_strict_scope_with_its_reasons(tmp_path):
    run = InventedRun(policy="strict = true")
    with run.shell("sh work.sh") as shell:
        run.send(shell, "drop.test")
    async with viewing(run.save(tmp_path / "run.duckdb"), size=LARGE) as user:
        assert "drop.test" in user.sees(user.panes.trouble).partition("Did it stay in scope?  no")[2]
