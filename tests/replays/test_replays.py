import pytest

from tests.replays.replay import EXPECTED, names, replay


@pytest.mark.parametrize("name", names())
def test_the_same_evidence_gives_the_same_conclusions(name):
    expected = (EXPECTED / f"{name}.txt").read_text()
    assert replay(name) == expected, "if the change is meant, run: python -m tests.replays.replay"
