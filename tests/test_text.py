from datetime import timedelta

import pytest

from agentscope.text import human_duration


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.9994, "999ms"), (0.9996, "1.0s"), (59.94, "59.9s"), (59.96, "1m00s"), (3599.9, "59m59s")],
)
def test_a_duration_that_rounds_up_takes_the_next_unit(seconds, shown):
    assert human_duration(timedelta(seconds=seconds)) == shown
