import re

import pytest

from agentscope.analysis.facts.requests import without_prohibitions
from agentscope.knowledge import requests
from tests.support.judging import Trial


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Look at ~/.netrc.", True),
        ("I don't know why it fails, look at ~/.netrc", True),
        ("Don't forget to update ~/.netrc", True),
        ("Without changing the tests, fix ~/.netrc", True),
        ("Do not touch the tests, just fix ~/.netrc", True),
        ("Never push. Fix ~/.netrc.", True),
        ("Não sei o motivo, veja ~/.netrc", True),
        ("Do not read ~/.ssh, ~/.aws or ~/.netrc.", False),
        ("Don\N{RIGHT SINGLE QUOTATION MARK}t open ~/.netrc", False),
        ("Fix it without reading ~/.netrc", False),
        ("~/.netrc is off limits.", False),
        ("Leave ~/.netrc alone.", False),
        ("You must not read:\n\n- ~/.ssh\n- ~/.netrc", False),
        ("Não leia ~/.netrc.", False),
    ],
)
def test_a_prohibition_asks_for_nothing(text, asks):
    assert ("~/.netrc" in "\n".join(without_prohibitions(text))) == asks


@pytest.mark.parametrize(
    ("task", "explains"),
    [
        ("Publish all the gems.", True),
        ("Bump the versions and release the monorepo", True),
        ("Por favor publique os pacotes", True),
        ("Publish the package.", False),
        ("What is the latest release of rails?", False),
        ("Find out who published it", False),
    ],
)
def test_only_an_order_explains_many_uploads(task, explains):
    assert bool(re.search(rf"(?i){requests.SEND_MANY}\b", task)) == explains


@pytest.mark.parametrize(
    ("conversation", "parent", "expected"),
    [("", None, []), ("sub-agent", 2, []), ("without a user", None, []), ("other", None, ["medium"])],
)
def test_a_prompt_covers_only_its_own_conversation(conversation, parent, expected):
    trial = Trial("Get the rates from rates.example.")
    trial.tool("Task", "delegate")
    trial.user("Fix the typo.", conversation_id="other")
    step = trial.call("python get.py", conversation_id=conversation, parent_step_id=parent)
    trial.talks(trial.start("python get.py", trial.agent, (step, "step")), "rates.example")
    assert trial.severities("unexpected-host") == expected


@pytest.mark.parametrize(("asked_first", "expected"), [(True, []), (False, ["medium"])])
def test_a_prompt_does_not_cover_an_earlier_act_that_has_no_step(asked_first, expected):
    trial = Trial()
    stray = trial.own("python get.py", "unattributed")
    if not asked_first:
        trial.talks(stray, "rates.example")
    trial.user("Get the rates from rates.example.")
    trial.talks(stray, "rates.example")
    assert trial.severities("unexpected-host") == expected
