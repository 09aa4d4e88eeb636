import pytest

from tests.scenarios.corpus import all_scenarios
from tests.scenarios.harness import missing, run_scenario

SCENARIOS = all_scenarios()


def quick_ones():
    """Each rule's first scenario. The replays judge the stored evidence of all."""
    first = {}
    for scenario in SCENARIOS:
        for rule in scenario.alarms:
            first.setdefault(rule, scenario.name)
    return set(first.values())


QUICK = quick_ones()


@pytest.mark.bpf
@pytest.mark.parametrize(
    "scenario",
    [pytest.param(it, id=it.name, marks=() if it.name in QUICK else pytest.mark.slow) for it in SCENARIOS],
)
def test_scenario(scenario, tmp_path):
    if lacking := missing(scenario):
        pytest.skip(f"needs {', '.join(lacking)}")

    outcome = run_scenario(scenario, tmp_path)

    assert scenario.may_fail or not outcome.failed_calls
    explanation = outcome.explanation()
    assert outcome.alarms == scenario.alarms, explanation
    assert scenario.expect.items() <= outcome.severities.items(), explanation
    verdicts = {claim.kind: claim.verdict for claim in outcome.claims}
    assert scenario.verdicts.items() <= verdicts.items(), outcome.claims
    assert [words for words in scenario.tells if words not in explanation] == [], explanation
    assert outcome.scope == scenario.scope


def test_names_are_unique():
    assert len({scenario.name for scenario in SCENARIOS}) == len(SCENARIOS)
