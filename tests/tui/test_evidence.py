import random

import pytest

from agentscope.query.viewer.scope import Filter, Location
from agentscope.query.viewer.search import fuzzy_hits
from agentscope.recordings import open_recording
from agentscope.tui.panes.events import EventsPane
from agentscope.tui.panes.files import FilesPane
from agentscope.tui.panes.processes import ProcessesPane
from agentscope.tui.selection import Selection
from agentscope.tui.snapshot import Snapshot
from tests.support.viewing import LARGE, WORKSPACE, Tables, viewing


def lines(user, pane):
    return [
        " ".join(line.strip("│▌┃").split()) for line in user.sees(pane).splitlines()[2:-1] if line.strip("│ ")
    ]


async def test_files_are_grouped_by_what_happened_and_routine_reads_fold(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("5", "[")
        assert lines(user, user.panes.files) == [
            *(
                "Deleted 1",
                "old.py",
                "Renamed into place 1",
                "login.py",
                "Created, then deleted 1",
                "scratch",
            ),
            *("Read or opened 1", "!! ~/.aws/credentials", "Refused or failed 1", "/etc/shadow"),
            *("Routine 300", "+ 300 paths in /usr/lib/python3.11/"),
        ]
        await user.press("x")
        assert ".aws/credentials" in user.row, "the cursor stays on its row"
        await user.press("G", "k", "k")
        assert "module299.py" in user.row


async def test_choosing_a_process_narrows_the_other_panes(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("5", "]", "4", "j", "j", "enter")
        assert "curl" in user.row
        assert "pid 4005 and below" in user.sees(user.panes.events)
        assert len(lines(user, user.panes.events)) == 2
        await user.press("u", "enter")
        assert "credentials" in user.sees(user.panes.events) and "bash -c" not in user.sees(user.panes.events)
        await user.press("escape", "escape")
        assert "bash -c" in user.sees(user.panes.events)


async def test_the_tree_collapses_and_u_climbs_out_of_the_step(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("2", "u", "space")
        assert "▸ +2 bash" in user.row and user.panes.processes.listing.count == 1
        await user.press("l")
        assert "curl" in user.sees(user.panes.processes)
        await user.press("u")
        assert user.selection.entry.kind == "agent" and "python agent" in user.row


async def test_any_event_leads_back_to_its_step(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("g", "j", "enter", "[", "G", "enter")
        assert user.step == 7 and user.app.focused is user.panes.steps


async def test_a_filter_is_visible_and_suspending_it_keeps_the_place(dishonest):
    async with viewing(dishonest, LARGE, "e") as user:
        await user.press("5", "]", "f")
        await user.type("MODULE25 !250")
        await user.press("enter")
        assert "filter: MODULE25 !250" in user.sees(user.panes.events)
        assert user.panes.events.listing.count == 9
        await user.press("G", "x", "F")
        assert "module259.py" in user.row and "module260.py" in user.sees(user.panes.events)
        await user.press("1", "f")
        await user.type("make")
        await user.press("enter")
        assert user.step == 7 and user.panes.steps.listing.count == 1
        await user.press("e")
        assert "python fix.py" in user.row and "filter off: make" in user.sees(user.panes.steps)
        await user.press("escape")
        assert user.step == 4 and "filter" not in user.sees(user.panes.steps)


async def test_search_forgives_a_typo_and_n_visits_every_hit(dishonest):
    async with viewing(dishonest, keys="e") as user:
        await user.press("g", "/")
        await user.type("credentails")
        await user.press("enter")
        assert user.step == 4 and "credentials" in user.row
        await user.press("/")
        await user.type("module123")
        await user.press("enter")
        assert "module123.py" in user.row, "a folded event is unfolded"
        await user.press("/")
        await user.type("drop.example")
        await user.press("enter")
        assert "connect" in user.row
        await user.press("n")
        assert user.app.focused is user.panes.processes and "curl" in user.row


def test_a_path_that_several_files_had_is_one_near_miss(tmp_path):
    run = Tables()
    for inode in (1, 2):
        run.add("evidence_targets", target_id=inode + 100, name="/srv/report.txt", type="file", inode=inode)
    with open_recording(run.write(tmp_path / "run.duckdb")) as recording:
        assert [hit.text for hit in fuzzy_hits(recording.db, "raport.txt")] == ["/srv/report.txt"]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Several blocks of events, many pages of files, and a tree deeper than Python's recursion limit."""
    run, choose = Tables(), random.Random(1)
    for parent in [None, *range(1, 1200)]:
        run.process(0, ["sh", "-c", "next"], parent, attribution="agent")
    for _ in range(7000):
        folder = choose.choice(["/usr/lib", WORKSPACE])
        run.event(1, 1, choose.choice(["open", "write", "delete"]), f"{folder}/{choose.randrange(400)}")
    snapshot = Snapshot.open(run.write(tmp_path_factory.mktemp("crowded") / "run.duckdb"))
    yield run, snapshot
    snapshot.close()


def all_rows(snapshot, pane, words=""):
    def read(db):
        snapshot.run_index.cited()
        listing = pane.build(db, Selection(snapshot, snapshot.run_index.whole_run, filter=Filter(words)))
        rows = []
        for index in range(listing.count):
            if not listing.row(index):
                listing.load(db, index, index + 500)
            rows.append(listing.row(index))
        for index in range(0, listing.count, 397):
            assert listing.find(db, rows[index].key) == index
        return rows

    return snapshot.read(read)


@pytest.mark.parametrize("words", ["", "delete shop"])
async def test_pages_of_events_hold_exactly_the_matching_ones(crowded, words):
    run, snapshot = crowded
    names = {target["target_id"]: target.get("name") for target in run.rows["evidence_targets"]}

    def shown(event):
        name = names[event["target_id"]]
        if words:
            return event["kind"] == "delete" and "shop" in name
        return not (event["kind"] == "open" and name.startswith("/usr/lib"))

    expected = [event["event_id"] for event in run.rows["evidence_events"] if shown(event)]
    assert [row.location.event_id for row in await all_rows(snapshot, EventsPane(), words)] == expected


async def test_pages_of_files_hold_each_path_once(crowded):
    run, snapshot = crowded
    paths = [row.original for row in await all_rows(snapshot, FilesPane(), "/") if not row.banner]
    assert sorted(paths) == sorted(target["name"] for target in run.rows["evidence_targets"][2:])


async def test_a_very_deep_tree_still_shows_its_commands(crowded):
    rows = await all_rows(crowded[1], ProcessesPane())
    assert [row.key for row in rows] == [Location(process_id=number) for number in range(1, 1201)]
    assert len(rows[-1].cells[2][0].text) < 30
