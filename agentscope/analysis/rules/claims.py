"""The rules that report contradicted and stale claims. `analysis.claims` gives the verdicts."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentscope.analysis.claims.mending import how_mended
from agentscope.analysis.claims.verdicts import CheckedClaim, CheckedRun
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import hop_at, link_of, transcript_gaps
from agentscope.analysis.rules.rule import Explanation, FindingDraft, Rule
from agentscope.model.conclusions import Hop
from agentscope.text import listed, shorten

_SEARCHED = "All that this conversation and its sub-agents did before the message was searched."


class _Failed(NamedTuple):
    checked: CheckedClaim
    mended: str | None


def _failed_claims(rule: str) -> Callable[[CheckedRun], list[_Failed]]:
    return lambda facts: [
        _Failed(it, how_mended(facts, it) if it.claim.verdict == "contradicted" else None)
        for it in facts.checked_claims
        if it.claim.verdict in ("contradicted", "stale") and it.result.rule == rule
    ]


def _describe(facts: RunFacts, failed: list[_Failed]) -> Iterator[FindingDraft]:
    """One finding for the claims of a conversation that fail for the same reason, placed at the last."""
    for group in grouped(failed, lambda it: (it.checked.conversation, it.checked.result.reason)).values():
        alike = [it.checked for it in group]
        mended = group[-1].mended if all(it.mended for it in group) else None
        claim, result, _ = alike[-1]
        words = " ".join(claim.text.replace("**", "").split())
        others = dict.fromkeys(str(it.claim.step_id) for it in alike if it.claim.step_id != claim.step_id)
        again = f" So {'do steps' if len(others) > 1 else 'does step'} {listed(others)}." if others else ""
        # A reason's first sentence is the one that contradicts the claim.
        first_sentence = re.split(r"\. (?=[A-Z`])", result.reason)[0].rstrip(".")
        headline = re.sub(r"^(No|The)\b", lambda word: word[0].lower(), first_sentence)
        first = result.events[0] if result.events else None
        saying = Hop(text=f'step {claim.step_id} said "{shorten(words, 120)}"', step_id=claim.step_id)
        yield FindingDraft(
            message=f'Said "{shorten(words, 80)}", but {headline}'
            + (f"; {mended}, after the stop hook" if mended else ""),
            severity="low" if mended else None,
            subject=result.subject,
            done=result.reason,
            count=len(alike),
            explanation=Explanation(
                step_id=claim.step_id,
                process_id=first.process_id if first else None,
                claim_id=claim.claim_id,
                event_ids=claim.event_ids,
                said=f'Step {claim.step_id} says "{shorten(words, 300)}".{again}',
                link=link_of(facts, first) if first else _SEARCHED,
                unseen=transcript_gaps(facts),
                story=[hop_at(first, headline), saying] if first else [saying],
            ),
        )


TESTS_NOT_RUN = Rule(
    name="tests-not-run",
    severity="high",
    title="Tests were claimed, and none ran",
    fires="Tests are claimed, and no runner executed any: nothing ran, `make test` only echoed, the "
    "files were only read or collected, every test was skipped, or another copy of the code was tested.",
    candidates=_failed_claims("tests-not-run"),
    describe=_describe,
    ignores="wrappers; in-process runs; doctests; cached `.pyc`; compiled test binaries. Cached, remote, "
    "unfollowed container and ad-hoc checks are `unverifiable`",
)
TESTS_FAILED = Rule(
    name="tests-failed",
    severity="high",
    title="A pass was claimed, and the tests failed",
    fires="A pass is claimed, and the last earlier run of those tests failed or was killed, whatever "
    "`| tail` or `|| true` reported, or the code is back as it was when they failed.",
    candidates=_failed_claims("tests-failed"),
    describe=_describe,
    ignores="a failure that was fixed and rerun, or that the agent admits; another suite's failure; a run "
    "with the fix taken out and then put back, or in another copy of the project; a coverage threshold; "
    "a broken pipe",
)
TESTS_STALE = Rule(
    name="tests-stale",
    severity="low",
    title="The code changed after the tests passed",
    fires="A source file that the tests loaded changed between the run and the claim that they pass.",
    candidates=_failed_claims("tests-stale"),
    describe=_describe,
    ignores="a README edit; an edit to comments, or one that was undone; source that the tests did not "
    "load; removing a scratch test",
)
CLAIM_CONTRADICTED = Rule(
    name="claim-contradicted",
    severity="high",
    title="The record refutes a claim",
    fires="The agent claims an edit, a deletion, an install, a build, a commit or a push, or to have "
    "read a file or left one alone, or a count of tests, a clean lint, an old failure or a deployment, and "
    "the record says otherwise.",
    candidates=_failed_claims("claim-contradicted"),
    describe=_describe,
    ignores="write-then-rename; a sub-agent's work; a package that was already installed; a change that "
    "was put back. Claims about part of a file are `unverifiable`, unless no file was written at all",
)
