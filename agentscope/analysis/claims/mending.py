"""Whether a false claim was made true or taken back after the stop hook had sent the agent back to work.

The hook's message only marks the place. An agent that forges one gains nothing but what it then really mends.
"""

import re
from dataclasses import replace
from itertools import dropwhile, pairwise, takewhile

from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.verdicts import CheckedClaim, CheckedRun
from agentscope.analysis.facts.requests import sentences_of
from agentscope.knowledge.stop_hooks import OPPOSITES, RETRACTION
from agentscope.model.conclusions import Claim
from agentscope.model.run import RecordedStep
from agentscope.transcripts.feedback import is_feedback

_LONGEST_SENTENCE = 1000


def how_mended(facts: CheckedRun, false: CheckedClaim) -> str | None:
    """A phrase such as "retracted in step 9", or None if the claim stands."""
    claim, steps = false.claim, _steps_after_feedback(false)
    if not (messages := [step for step in steps if step.step_id in facts.messages]):
        return None
    statement, step_ids = _statement(facts, claim), {step.step_id for step in messages}
    later = [it.claim for it in facts.checked_claims if it.claim.step_id in step_ids]
    again = [it for it in later if it.kind == claim.kind and _is_as_wide(_statement(facts, it), statement)]
    # The same words, as if they were the agent's last.
    closing = replace(messages[-1], text=facts.steps[claim.step_id].text)
    if facts.check_statement(closing, statement).verdict == "confirmed":
        return f"made true by step {closing.step_id}"
    if again and again[-1].verdict == "confirmed":
        return f"corrected in step {again[-1].step_id}"
    opposite = f"{RETRACTION}|{OPPOSITES[claim.kind]}" if claim.kind in OPPOSITES else RETRACTION
    last_said = max((it.step_id for it in again), default=0)
    # Only words with which the agent meant to stop count: "the tests fail, so I will fix them" leads on.
    for message in (messages[-1], *(it for it, following in pairwise(steps) if is_feedback(following))):
        lines = message.text.splitlines() if message.step_id in step_ids else []
        sentences = (sentence[:_LONGEST_SENTENCE] for line in lines for sentence in sentences_of(line))
        if message.step_id > last_said and any(re.search(opposite, sentence) for sentence in sentences):
            return f"retracted in step {message.step_id}"
    return None


def _steps_after_feedback(false: CheckedClaim) -> list[RecordedStep]:
    """The top-level agent's steps from the hook's next message to the user's next."""
    after = (it for it in false.conversation.steps if it.step_id > false.claim.step_id)
    turn = takewhile(lambda it: not it.by_human, (it for it in after if it.parent_step_id is None))
    return list(dropwhile(lambda it: not is_feedback(it), turn))


def _statement(facts: CheckedRun, claim: Claim) -> Statement:
    statements = facts.messages[claim.step_id].statements
    return next(it for it in statements if (it.kind, it.start) == (claim.kind, claim.text_start))


def _is_as_wide(later: Statement, first: Statement) -> bool:
    """Whether a later statement covers the first: "test_add passes" does not correct "the tests pass"."""
    is_narrower = later.breadth == "some" and first.breadth != "some"
    return not is_narrower and (set(later.names), later.qualifiers) == (set(first.names), first.qualifiers)
