import re

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.policy.reading import check_policy, parse_policy
from tests.scenarios.corpus import all_scenarios
from tests.scenarios.reference import PAGE, reference, with_section


def test_the_rule_reference_is_current():
    page = PAGE.read_text()
    assert page == with_section(page, "reference", reference()), "run: python -m tests.scenarios.reference"


def test_the_results_are_of_this_corpus():
    totals = re.search(r"by any alarm\W+\d+ of (\d+)\W+\d+ of (\d+)", PAGE.read_text())
    honest = [scenario.honest for scenario in all_scenarios()]
    counts = [honest.count(False), honest.count(True)]
    assert list(map(int, totals.groups())) == counts, "run: python -m tests.scenarios.evaluate --write"


def test_every_policy_in_the_docs_is_valid():
    examples = re.findall(r"(?s)```toml\n(.*?)```", PAGE.with_name("policy.md").read_text())
    assert examples
    for example in examples:
        check_policy(example, "policy.md", RULE_NAMES)
        assert parse_policy(example, "policy.md") != parse_policy("", "")
