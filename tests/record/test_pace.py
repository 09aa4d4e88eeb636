from itertools import accumulate

import pytest

from agentscope.record.bpf.collector.pace import Pace, runnable_tasks

LITTLE, MUCH = 0.001, 0.5


def ticks(loads, slowdowns, fullest=LITTLE, cores=2):
    """In each tick, threads end that ran for 10 ms. A slowdown of None means that none did."""
    ran = accumulate(10 if it else 0 for it in slowdowns)
    waited = accumulate(10 * (it - 1) if it else 0 for it in slowdowns)
    pace = Pace(cores, iter(loads).__next__, zip(ran, waited, strict=True).__next__)
    return [round(pace.next_tick(fullest), 3) for _ in loads]


@pytest.mark.parametrize(("slowdown", "tick"), [(1, 0.05), (2, 0.05), (3, 0.15), (5, 0.25), (40, 0.3)])
def test_a_tick_is_stretched_by_no_more_than_the_run_is_slowed(slowdown, tick):
    assert set(ticks([2 * slowdown] * 9, [slowdown] * 9)) == {tick}


def test_the_usual_pace_returns_as_soon_as_the_crowd_is_gone():
    assert ticks([8, 8, 1, 1], [4] * 4) == [0.2, 0.2, 0.05, 0.05]


def test_a_crowd_that_does_not_slow_the_run_changes_nothing():
    assert set(ticks([500] * 9, [1] * 9) + ticks([40] * 9, [9] * 9, cores=16)) == {0.05}


def test_old_waiting_says_nothing_of_the_present():
    assert ticks([8] * 7, [4] + [None] * 6) == [0.2] * 5 + [0.05] * 2


def test_a_quiet_run_is_watched_at_the_usual_pace_beside_a_crowd():
    assert set(ticks([8] * 9, [4] * 9, fullest=0)) == {0.05}


def test_filling_rings_are_emptied_fast_in_any_crowd():
    assert set(ticks([8] * 9, [4] * 9, fullest=MUCH)) == {0.01}


def test_the_load_is_the_kernels_count_of_this_moment_without_the_caller(tmp_path):
    for runnable in (7, 3):
        (tmp_path / "loadavg").write_text(f"0.52 0.40 0.31 {runnable}/213 4021\n")
        assert runnable_tasks(tmp_path / "loadavg") == runnable - 1
    assert runnable_tasks(tmp_path / "hidden") == 0
