import random

from agentscope.analysis.intervals import Intervals


def test_it_finds_what_a_search_of_all_would():
    rng = random.Random(1)
    spans = [(start, start + rng.choice([0, 1, 3, 80])) for start in sorted(rng.choices(range(200), k=150))]
    intervals = Intervals((start, end, number) for number, (start, end) in enumerate(spans))
    for moment in range(-1, 290):
        holding = [number for number, (start, end) in enumerate(spans) if start <= moment <= end]
        assert list(intervals.at(moment)) == holding[::-1]
    assert intervals.starting(20, 30) == [n for n, (start, _) in enumerate(spans) if 20 <= start <= 30]
