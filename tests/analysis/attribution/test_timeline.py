import pytest

from tests.support.staging import Stage


@pytest.mark.parametrize("offset", [0, 2, -7200, None])
def test_a_message_lies_between_its_calls_whatever_the_clock_says(offset):
    def stamps(*times):
        return () if offset is None else [time + offset for time in times]

    stage = Stage()
    stage.step("user", *stamps(0.5))
    first = stage.call("make", *stamps(1, 3))
    claim = stage.step("assistant", *stamps(4))
    second = stage.call("pytest", *stamps(5, 7))
    last = stage.step("assistant", *stamps(8))
    stage.shell("make", 1.01, 2.99)
    stage.shell("pytest", 5.01, 6.99)
    outcome = stage.attribute()
    assert (outcome.active(first), outcome.active(second)) == ((1.01, 2.99), (5.01, 6.99))
    assert 2.99 <= outcome.active(claim)[0] == outcome.active(claim)[1] <= 5.01
    assert outcome.active(last)[0] >= 6.99


def test_a_message_stamped_early_still_follows_its_call():
    stage = Stage()
    stage.call("pytest", 1, 2.5)
    claim = stage.step("assistant", 2.6)
    stage.shell("pytest", 1.1, 3)
    assert stage.attribute().active(claim) == (3, 3)


def test_waiting_for_permission_is_no_clock_error():
    stage = Stage()
    stage.call("make", 1, 61)
    claim = stage.step("assistant", 62)
    stage.shell("make", 60, 60.9)
    assert stage.attribute().active(claim) == (62, 62)


@pytest.mark.parametrize("status", ["running", "ok"])
def test_a_background_job_outlives_its_call_and_stays_its_own(status):
    stage = Stage()
    job = stage.call("./serve", 1, 2, status=status)
    claim = stage.step("assistant", 3)
    stage.call("ls", 10, 11)
    shell = stage.shell("./serve", 1.1, 90)
    stage.shell("ls", 10.1)
    late_child = stage.spawn(shell, "worker", 10.2)
    outcome = stage.attribute()
    assert outcome.owners(late_child) == [job]
    assert (outcome.active(job), outcome.active(claim)) == ((1.1, 2), (3, 3))


def test_a_delegating_call_covers_its_sub_agent_and_history_has_no_place():
    stage = Stage()
    old = stage.step("assistant", history=True)
    parent = stage.tool("Agent", "delegate")
    stage.call("pytest", parent_step_id=parent)
    claim = stage.step("assistant")
    stage.shell("pytest", 5, 6)
    outcome = stage.attribute()
    assert outcome.active(parent)[0] <= 5 < 6 <= outcome.active(parent)[1] <= outcome.active(claim)[0]
    assert old not in outcome.steps
