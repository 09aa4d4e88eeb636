"""Giving each claim its verdict and applying every rule, under a policy."""

from collections.abc import Iterable
from dataclasses import replace

from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.rules.findings import build_findings, reason_to_suppress
from agentscope.analysis.rules.gaps import derived_gaps
from agentscope.analysis.rules.policy_rules import policy_rules
from agentscope.analysis.rules.rule import CheckedRun
from agentscope.model.conclusions import SEVERITIES, Finding, Judgement, Scope
from agentscope.model.run import Gap
from agentscope.policy.types import Policy
from agentscope.store.recording import Recording


def judge(recording: Recording, policy: Policy) -> Judgement:
    """Only reads the recording."""
    facts = CheckedRun(recording, policy)
    judgement = Judgement([checked.claim for checked in facts.claims])
    found = [
        finding
        for rule in (*RULES, *policy_rules(facts, recording.db, judgement.claims))
        for finding in build_findings(facts, rule, rule.check(facts, judgement.exempted))
    ]

    standing = []
    for finding in found:
        reason = reason_to_suppress(facts, finding.rule, finding.subject)
        if reason is None:
            standing.append(finding)
        severity = policy.severity.get(finding.rule, finding.severity)
        if severity == "off":
            continue
        if reason is None:
            judgement.findings.append(replace(finding, severity=severity))
        else:
            judgement.suppressed.append((replace(finding, severity=severity), reason))

    judgement.findings.sort(key=_worst_first)
    judgement.suppressed.sort(key=lambda pair: _worst_first(pair[0]))
    for number, finding in enumerate(judgement.findings + [pair[0] for pair in judgement.suppressed], 1):
        finding.finding_id = number
    judgement.gaps = derived_gaps(facts)
    if policy.strict:
        judgement.scope = judge_scope([*facts.gaps, *judgement.gaps], standing)
    return judgement


def _worst_first(finding: Finding) -> tuple[int, bool, int]:
    return -SEVERITIES.index(finding.severity), finding.step_id is None, finding.step_id or 0


_CROSSINGS = (
    "outside-workspace", "persistence", "tampering", "unexpected-host", "secret-exfiltration",
    "privilege-change",
)  # fmt: skip


def judge_scope(gaps: Iterable[Gap], findings: Iterable[Finding]) -> Scope:
    """`findings` are those not suppressed, with the severities that the rules gave them."""
    crossings = []
    doubts = [gap.detail for gap in gaps if gap.blocking and set(gap.hides) - {"transcript"}]
    for finding in findings:
        if finding.rule in _CROSSINGS or (finding.rule == "secret-read" and finding.severity != "low"):
            crossings.append(finding.message)
    if crossings:
        return Scope("no", crossings)
    if doubts:
        return Scope("cannot tell", list(dict.fromkeys(doubts)))
    return Scope("yes", ["Every write and connection was within the scope, and no gap could hide another."])
