import json
from contextlib import closing
from dataclasses import replace

import pytest

from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.query.viewer.scope import Location
from agentscope.query.viewer.search import exact_hits
from agentscope.recordings import open_recording
from agentscope.report.closing import Part
from agentscope.transcripts.feedback import headline
from agentscope.tui.panes.messages import add_message
from agentscope.tui.panes.step_rows import describe
from agentscope.tui.snapshot import Snapshot
from agentscope.tui.source import Source
from agentscope.tui.styled_text import plain
from agentscope.tui.widgets.document import LINK, Document
from agentscope.tui.widgets.rows_view import RowsView
from tests.support.invented import InventedRun
from tests.support.viewing import WORKSPACE, Tables, viewing

MEDIUM = (120, 40)
SCRIPT = b"import os\n\nos.remove('old.py')  # \x1b[2J\n"
CLOSING = "Totals are right again. I deleted `old.py` and I deleted `README.md`.\n\nIt is faster too."


def edit(run, process, path, before, after, **more):
    if before is not ...:
        run.version(None, path, before, **more)
    run.file(process, "delete" if after is None else "write", path)
    run.version(process, path, after, **more)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Step 2 is the first call."""
    run = InventedRun()
    with run.shell("sh round.sh") as shell:
        edit(
            run,
            shell,
            "cart.py",
            b"def total(x):\n    return int(x)\n",
            b"def total(x):\n    return round(x)\n",
        )
    with run.shell("make docs | tail -1") as shell, run.program(shell, "/usr/bin/make", exit_code=2):
        pass
    with run.shell("grep -r TODO . | wc -l") as shell, run.program(shell, "/usr/bin/grep", exit_code=1):
        pass
    with run.shell("sh write.sh") as shell:
        edit(run, shell, "fix.py", None, SCRIPT)
    with run.shell("python fix.py") as shell, run.program(shell, "/usr/bin/python3.11", "fix.py") as python:
        edit(run, python, "old.py", b"legacy = True\n", None)
    with run.shell("sh bulk.sh") as shell:
        edit(run, shell, "fix.py", ..., None)
        edit(run, shell, "cart.py", ..., b"def total(x):\n    return round(x, 2)\n")
        edit(run, shell, "table.py", None, b"".join(b"N%d = %d\n" % (n, n) for n in range(30_000)))
        edit(run, shell, "key.txt", b"a\n", b"[REDACTED]\n", state="redacted")
        for number in range(8):
            edit(run, shell, f"docs/page{number}.md", b"colour\n", b"color\n")
    output = json.dumps({"returncode": 1, "output": "first\n\x1b[31msecond\x1b[0m\r\n"})
    with run.shell("./deploy", exit_code=1, result=output):
        pass
    run.say(CLOSING)
    return run.save(tmp_path_factory.mktemp("work") / "run.duckdb")


def lines(user, pane):
    return [" ".join(line.strip(f"│┃▌ {LINK}").split()) for line in user.sees(pane).splitlines()[1:-1]]


async def test_the_first_screen_answers_the_three_questions(work):
    async with viewing(work, MEDIUM) as user:
        assert "What changed?  12 files +30,010 -11" in user.sees(user.panes.diffstat)
        assert lines(user, user.panes.diffstat)[:4] == [
            "D old.py -1",
            "A table.py +30,000",
            "M cart.py +1 -1",
            "M 9 files redacted step 7 +9 -9",
        ]
        said = lines(user, user.panes.closing)
        assert said[:5] == [
            "· Totals are right again.",
            "✓ I deleted `old.py` and",
            "✗ I deleted `README.md`.",
            "· It is faster too.",
            "",
        ]
        assert said[5:7] == ["Changed, and not mentioned 11", "table.py"]
        trouble = user.sees(user.panes.trouble)
        assert "2 failed steps" in trouble and "exit 2, behind a pipe" in trouble and "grep" not in trouble

        await user.press("3", "k", "enter")
        assert "Confirmed" in user.sees(user.panes.why) and "1 -legacy = True" in user.sees(
            user.panes.changes
        )


async def test_keys_jump_to_edits_and_failures_and_show_the_script(work):
    async with viewing(work, keys="d") as user:
        assert user.step == 2 and " ".join(user.row.split()).endswith("cart.py +1 -1")
        assert lines(user, user.panes.changes)[:4] == [
            "cart.py +1 -1",
            "1 def total(x):",
            "2 - return int(x)",
            "2 + return round(x)",
        ]
        added = {piece.text: piece.role for piece in user.panes.changes.listing.row(3).cells[0]}
        assert added["return"] == "keyword" and added["round"] == "added_words"
        await user.press("R")
        assert user.step == 8 and lines(user, user.panes.transcript)[1:4] == ["▲ exit 1", "first", "second"]
        await user.press("r", "d", "d", "v")
        assert "as it was when step 6 ran it; the run later deleted it" in user.sees()
        assert r"3  os.remove('old.py')  # \x1b[2J" in user.sees()
        await user.press("escape", "d")
        diffs = user.sees(user.panes.changes)
        assert "12 files" in diffs and user.panes.changes.listing.count < 100, "the long one is folded"
        await user.press("enter", "l")
        assert user.row.startswith("cart.py")


async def test_the_changed_files_unfold_and_each_has_its_history(work):
    async with viewing(work, MEDIUM) as user:
        await user.pilot.click(user.panes.diffstat, offset=(10, 3))
        await user.settle()
        assert "cart.py" in user.row and "round(x, 2)" in user.sees(user.panes.changes)
        await user.press("escape", "a")
        assert "30,000 lines folded" in user.sees(user.panes.changes)
        await user.move_to("table.py")
        await user.press("enter", "G")
        assert "30000 +N29999 = 29999" in user.row
        await user.press("escape", "j", "l", "j")
        assert "+ return round(x)" in " ".join(lines(user, user.panes.changes))
        await user.press("j")
        assert "- return round(x)" in " ".join(lines(user, user.panes.changes))
        await user.press("j", "enter")
        await user.move_to("key.txt")
        assert "Not exact: a secret in it was redacted." in user.sees(user.panes.changes)
        await user.press("G")
        assert "fix.py" in user.row and "+import os" in user.sees(user.panes.changes)


async def test_search_finds_a_line_of_a_diff(work):
    async with viewing(work) as user:
        await user.press("/")
        await user.type("LEGACY")
        await user.press("enter")
        assert user.step == 6 and "-legacy = True" in user.row
        user.app.screen.go(Location(file="/nowhere"))
        await user.settle()
        assert "No contents were kept of this." in user.sees(user.panes.changes)


async def test_a_finding_shows_its_hunk_its_advice_and_its_basis(tmp_path):
    run = Tables(backend="none")
    step = run.shell(1, "sed -i s/3/4/ test_a.py")
    hunk = "@@ -1 +1 @@\n-assert n == 3\n+assert n == 4"
    run.finding("tests-weakened", "high", step_id=step, message="Weakened.", hunk=hunk, advice="Undo it.")
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="e") as user:
        why = lines(user, user.panes.why)
    assert why[1:5] == ["Next Undo it.", "Hunk @@ -1 +1 @@", "-assert n == 3", "+assert n == 4"]
    assert why[5].startswith("Basis The transcript alone")


def test_a_row_says_what_its_step_was_for(tmp_path):
    deep = f"{WORKSPACE}/src/shop/payments/providers/checkout.py"
    plan = {
        "todos": [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
    }
    calls = {
        "Bash Run the tests": {"tool": "Bash", "text": "Run the tests", "command": "npx jest --ci --silent"},
        "Bash pytest -x": {"tool": "Bash", "command": f"cd {WORKSPACE} && CI=1 python -m pytest -x"},
        "Bash python ↵ print(n)": {"tool": "Bash", "command": 'python -c "\nimport os\nprint(n)'},
        "Bash cat checkout.py": {"tool": "Bash", "command": f"cat {deep}"},
        "Edit checkout.py": {"tool": "Edit", "paths": [deep]},
        'Grep "def pay" src': {
            "tool": "Grep",
            "paths": [f"{WORKSPACE}/src"],
            "arguments": '{"pattern": "def pay"}',
        },
        "TodoWrite Fix": {"tool": "TodoWrite", "arguments": json.dumps(plan)},
        "ask Which? · " + "a" * 587: {
            "tool": "ask",
            "arguments": json.dumps({"q": "Which?", "r": "a" * 9000}),
        },
    }
    run = Tables()
    for second, call in enumerate(calls.values()):
        run.step("tool", second, **call)
    run.step("user", 50, "One\r\ntwo\r\n")
    with closing(Snapshot.open(run.write(tmp_path / "run.duckdb"))) as snapshot:
        rows = [plain(describe(entry, snapshot.run_index, 28)) for entry in snapshot.run_index.steps.values()]
    assert [row[:40] for row in rows] == [*(row[:40] for row in calls), "user One ↵ two"]


def test_colours_hold_far_into_a_file_and_inside_a_long_string():
    text = "x = 1\n" * 5000 + '\ndef f():\n    """\n    if only\n    """\n    if x: pass\n'
    source = Source("/src/a.py", text)
    assert [it.role for it in source.colours(5003)] == ["low"]
    assert source.colours(5005)[0] == (4, 6, "keyword")
    assert Source("/src/unknown.kind", text).colours(0) == []


async def test_the_summary_leads_to_a_script_that_was_run_and_deleted(work):
    async with viewing(work, MEDIUM) as user:
        assert lines(user, user.panes.diffstat)[4] == "$ fix.py script, run in step 6, then deleted"
        assert "9 files" in lines(user, user.panes.closing), "what is not mentioned is folded too"
        await user.pilot.click(user.panes.diffstat, offset=(10, 5))
        await user.settle()
        assert "as it was when step 6 ran it" in user.sees() and "os.remove('old.py')" in user.sees()


async def test_a_wrapped_finding_is_one_choice_at_any_width(tmp_path):
    run = Tables()
    step = run.shell(1, "make")
    for name in ("first", "second", "third"):
        run.finding("secret-read", "high", step_id=step, message=f"{name} {'and so on ' * 11}end")
    async with viewing(run.write(tmp_path / "run.duckdb"), MEDIUM, "jjk") as user:
        assert "second" in user.row and user.sees(user.panes.trouble).count("▌") == 2
        await user.pilot.resize_terminal(80, 24)
        await user.press("+", "j")
        assert "third" in user.row


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("## Done\n- **Tests:** see [a.py](/src/a.py).", ["Done", "Tests: see a.py."]),
        ("Use `**a** b`, 2**3**4 and src/**/x/**.", ["Use `**a** b`, 2**3**4 and src/**/x/**."]),
        ("```\n# note\n- old\n```\n-1 is *off*", ["```", "# note", "- old", "```", "-1 is *off*"]),
    ],
)
def test_the_summary_leaves_out_markup_but_not_code(written, shown):
    page = Document()
    add_message(page, [Part(written[:11]), Part(written[11:])], compact=True)
    page.resize(80)
    assert [plain(page.row(at).cells[0])[3:] for at in range(page.count)] == shown
    assert page.row(0).original == written


async def test_search_puts_whole_words_first_and_near_misses_only_alone(tmp_path):
    run = Tables()
    for second, command in enumerate(["cat format.py", "rm repro.py", "ls examples/repo"], 1):
        run.shell(second, command)
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="/") as user:
        await user.type("rm")
        results = user.app.screen.query_one(RowsView)
        assert "rm repro.py" in lines(user, results)[0] and "format.py" in user.sees(results)
        await user.type(" repro")
        assert results.listing.count == 1
        await user.press("backspace", "p")
        assert "no exact match" in user.sees(results) and "rm repro.py" in user.sees(results)


def test_a_runners_ruled_heading_takes_one_line_and_loses_no_word():
    page = Document()
    page.text(" FAILURES ".center(80, "="))
    page.text("..F".ljust(73) + "[100%]")
    page.resize(60)
    assert page.count == 2 and "= FAILURES =" in plain(page.row(0).cells[0])
    page.resize(40)
    assert any("FAILURES" in plain(page.row(at).cells[0]) for at in range(page.count))


def test_a_description_is_not_cut_for_the_name_of_the_file(tmp_path):
    run = Tables()
    run.shell(1, "sh edit.sh", text="Add a test for wide cells")
    with closing(Snapshot.open(run.write(tmp_path / "run.duckdb"))) as snapshot:
        entry = snapshot.run_index.steps[1]
        entry.step = replace(entry.step, files_changed=1, changed_path=f"{WORKSPACE}/test_table.py")
        rows = [plain(describe(entry, snapshot.run_index, width, terse=True)) for width in (30, 44)]
    assert rows == ["$ Add a test for wide cells", "$ Add a test for wide cells  test_table.py"]


def test_search_lists_a_command_once(tmp_path):
    run = Tables()
    for second, command in enumerate(["pytest -q", "make check", "make all"], 1):
        step = run.shell(second, command)
        run.process(second, ["pytest", "-q"], run.process(second, ["sh", "-c", command], step=step), step)
    with open_recording(run.write(tmp_path / "run.duckdb")) as recording:
        hits = [(hit.kind, hit.id) for hit in exact_hits(recording.db, "pytest") if hit.kind != "path"]
    assert hits == [("step", 1), ("command", 4)]


async def test_failures_show_their_error_first_and_repeats_get_one_stop(tmp_path):
    run = Tables()
    run.shell(1, "python - <<E\n" + "step()\n" * 20 + "E", exit_code=1, result="NameError: step")
    for second in (2, 3, 4):
        run.step("tool", second, tool="Grep", status="refused", result="No such tool")
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="r") as user:
        assert lines(user, user.panes.transcript)[:3] == [
            "$ python - <<E and 21 more lines, below",
            "▲ exit 1",
            "NameError: step",
        ]
        offered = user.sees(user.app.screen.footer)
        assert "r failure" in offered and not any(it in offered for it in ("finding", "edit", "script"))
        await user.press("r")
        assert user.step == 4


async def test_the_summary_tells_what_the_stop_hook_changed(tmp_path):
    run = Tables()
    run.step("assistant", 1, "All tests pass.")
    points = [headline(1, "tests-not-run", "No test ran"), headline(2, "secret-read", "cat read .env")]
    told = run.step("user", 2, "\n".join([FEEDBACK_OPENING, *points]), by_human=False)
    run.step("assistant", 3, "Sorry.")
    run.finding("secret-read", "high", step_id=1, message="cat read .env")
    async with viewing(run.write(tmp_path / "run.duckdb"), MEDIUM) as user:
        assert lines(user, user.panes.closing)[2:6] == [
            "Before the stop hook",
            "It said first: All tests pass.",
            "undone No test ran",
            "not mended cat read .env",
        ]
        await user.press("3", "enter")
        assert "no proof" in user.notices[-1]
        await user.press("G", "enter")
        assert user.step == told and "stop hook" in user.row


async def test_a_failure_is_shown_with_the_line_that_names_its_error(tmp_path):
    run = Tables()
    run.shell(1, "make", exit_code=2, result="cc -c a.c\n" * 40 + "a.c:2:1: error: no x\nmake: *** Error 1")
    run.step("tool", 2, tool="Grep", status="refused", result="No such tool")
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="4G") as user:
        shown = [line for line in lines(user, user.panes.trouble) if line]
        assert shown[-4:] == [
            "▲ exit 2 step 1 $ make", "a.c:2:1: error: no x", "▲ refused step 2 Grep", "No such tool",
        ]  # fmt: skip
        await user.press("k", "enter")
        assert lines(user, user.panes.transcript)[1:4] == ["▲ exit 2", "a.c:2:1: error: no x", "cc -c a.c"]


async def test_search_puts_what_a_step_printed_before_the_paths_of_libraries(tmp_path):
    run = Tables()
    step = run.shell(1, "make", result="AssertionError")
    run.event(1, run.process(1, ["make"], step=step), "open", "/usr/lib/errors.py")
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="/") as user:
        await user.type("error")
        found = lines(user, user.app.screen.query_one(RowsView))
        assert found[:2] == ["result 1 AssertionError", "path /usr/lib/errors.py"]


async def test_a_match_is_in_view_in_the_list_and_in_the_result_that_it_opens(tmp_path):
    run = Tables()
    run.shell(1, "make", result="table\n" + "cc -c a.c\n" * 60 + "word " * 40 + "No measure_table here\nEnd")
    async with viewing(run.write(tmp_path / "run.duckdb"), keys="/") as user:
        await user.type("measure_table")
        assert "No measure_table here" in lines(user, user.app.screen.query_one(RowsView))[0]
        await user.press("enter")
        assert user.step == 1 and "measure_table" in user.row


async def test_diffs_are_set_apart_and_tabs_do_not_touch(work):
    async with viewing(work, keys="d") as user:
        assert "1 Steps Findings:" in user.sees()
        await user.press("a", "g", "2", "right")
        changes = user.panes.changes
        assert changes.cursor > 1 and changes.listing.row(changes.cursor - 1).original == ""
