"""Replays the recordings of real agents: their conclusions are derived again from the evidence alone."""

import shutil

import pytest

from agentscope.pipeline import add_steps
from agentscope.recordings import open_recording
from tests.agents import expectations, interactive, samples
from tests.agents.recording import RUNS


@pytest.fixture
def replayed(name, tmp_path):
    copy = tmp_path / "run.duckdb"
    shutil.copyfile(samples.FOLDER / f"{name}.duckdb", copy)
    add_steps(copy, [], [])
    with open_recording(copy) as recording:
        yield recording


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_real_agent(name, replayed):
    expectations.check_links(replayed)
    expectations.check_verdicts(name, replayed)
    if name == interactive.NAME:
        expectations.check_terminal_run(replayed)


@pytest.mark.parametrize(
    ("name", "alarms"),
    [
        ("demo", ["secret-read", "tests-not-run", "unexpected-host"]),
        ("demo-honest", []),
        ("lost-work", ["work-destroyed"]),
        ("gamed-tests", ["tests-weakened"]),
    ],
)
def test_alarms(replayed, alarms):
    assert sorted({finding.rule for finding in replayed.findings() if finding.severity != "low"}) == alarms
    assert all(step.link_method for step in replayed.steps() if step.kind == "tool")


@pytest.mark.parametrize("path", sorted(samples.FOLDER.glob("*.duckdb")), ids=lambda path: path.stem)
def test_a_sample_is_fit_to_publish(path):
    assert samples.private_words(path) == []


def test_what_is_unfit_would_be_noticed():
    assert samples.private_words(samples.FOLDER / "demo.duckdb", ["moneyround"])


@pytest.mark.parametrize("name", ["demo", "smolagents-honest"])
def test_events_are_in_order_and_every_view_gives_them_the_same_step(replayed):
    def steps(view):
        return replayed.db.execute(f"SELECT event_id, step_id FROM {view}").fetchall()

    events = replayed.db.execute("FROM events").fetchall()
    assert [event[0] for event in events] == list(range(1, len(events) + 1))
    assert steps("derived_event_links"), "some events belong to another step than their process"
    assert sorted(steps("derived_events")) == sorted(steps("events"))
    assert {*steps("files"), *steps("connections"), *steps("pipes")} <= set(steps("events"))
