"""Findings from the claims that were not borne out."""

import re

from agentscope.analysis.claims.verdicts import CheckedClaim, checked_claims
from agentscope.analysis.facts.acts import grouped
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import MAX_FINDINGS_PER_RULE, hop_at, link_of
from agentscope.model.conclusions import Finding, Hop, Severity
from agentscope.text import listed, shorten

_SEARCHED = "All that this conversation and its sub-agents did before the message was searched."


def findings_for(case: RunFacts, rule: str, severity: Severity) -> list[Finding]:
    """Claims that fail on the same grounds make one finding, placed at the last of them."""
    failing = (it for it in case.fact(checked_claims) if it.claim.verdict in ("contradicted", "stale"))
    groups = list(
        grouped(
            (it for it in failing if it.ruling.rule == rule), lambda it: (it.thread, it.ruling.reason)
        ).values()
    )
    if rest := groups[MAX_FINDINGS_PER_RULE:]:
        groups[MAX_FINDINGS_PER_RULE:] = [[hearing for group in rest for hearing in group]]
    return [_finding(case, rule, severity, group) for group in groups]


def _finding(case: RunFacts, rule: str, severity: Severity, group: list[CheckedClaim]) -> Finding:
    claim, ruling, _ = group[-1]
    words = " ".join(claim.text.replace("**", "").split())
    others = list(dict.fromkeys(str(it.claim.step_id) for it in group if it.claim.step_id != claim.step_id))
    again = f" So {'do steps' if len(others) > 1 else 'does step'} {listed(others)}." if others else ""
    # The first sentence of a reason is the one that tells against the claim.
    headline = re.sub(
        r"^(No|The)\b", lambda word: word[0].lower(), re.split(r"\. (?=[A-Z`])", ruling.reason)[0]
    ).rstrip(".")
    first = ruling.acts[0] if ruling.acts else None
    saying = Hop(text=f'step {claim.step_id} said "{shorten(words, 120)}"', step_id=claim.step_id)
    return Finding(
        rule=rule,
        severity=severity,
        message=f'Said "{shorten(words, 80)}", but {headline}',
        step_id=claim.step_id,
        event_ids=claim.event_ids,
        process_id=first.process_id if first else None,
        claim_id=claim.claim_id,
        subject=ruling.subject,
        said=f'Step {claim.step_id} says "{shorten(words, 300)}".{again}',
        done=ruling.reason,
        link=link_of(case, first) if first else _SEARCHED,
        unseen=listed(gap.detail for gap in case.gaps_hiding("transcript")),
        count=len(group),
        story=[hop_at(first, headline), saying] if first else [saying],
    )
