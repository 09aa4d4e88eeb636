from agentscope.record.bpf.collector.pace import Pace, runnable_tasks

LITTLE, MUCH = 0.001, 0.5


def ticks(loads, fullest=LITTLE, cores=2):
    pace = Pace(cores, iter(loads).__next__)
    return [pace.next_tick(fullest) for _ in loads]


def test_ticks_are_slow_only_while_the_machine_stays_crowded():
    assert ticks([8] * 5 + [1] * 4) == [0.05] * 2 + [0.15] * 5 + [0.05] * 2


def test_a_build_on_every_core_or_a_burst_is_no_crowd():
    assert set(ticks([5] * 9) + ticks([1, 1, 500, 500, 1, 1]) + ticks([40] * 9, cores=16)) == {0.05}


def test_a_quiet_run_is_watched_at_the_usual_pace_beside_a_crowd():
    assert set(ticks([8] * 9, fullest=0)) == {0.05}


def test_filling_rings_are_emptied_fast_in_any_crowd():
    assert set(ticks([8] * 9, fullest=MUCH)) == {0.01}


def test_the_load_is_the_kernels_count_of_this_moment_without_the_caller(tmp_path):
    (tmp_path / "loadavg").write_text("0.52 0.40 0.31 7/213 4021\n")
    assert (runnable_tasks(tmp_path / "loadavg"), runnable_tasks(tmp_path / "hidden")) == (6, 0)
