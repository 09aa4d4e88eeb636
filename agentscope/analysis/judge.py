"""Gives each claim its verdict and applies every rule, under a policy."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.facts.tests.listing import list_results
from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.rules.findings import build_findings, reason_to_suppress
from agentscope.analysis.rules.gaps import find_gaps
from agentscope.analysis.rules.policy_rules import policy_rules
from agentscope.analysis.rules.rule import Rule
from agentscope.model.conclusions import SEVERITIES, Finding, Judgement, Scope
from agentscope.model.run import Gap
from agentscope.store.schema import Database

# The rules of which any finding means that the run left a strict policy's scope.
_SCOPE_RULES = (
    "outside-workspace", "persistence", "tampering", "unexpected-host", "secret-exfiltration",
    "privilege-change", "unsafe-container",
)  # fmt: skip


def judge(facts: CheckedRun, public: Database, rules: Sequence[Rule[Any]] = RULES) -> Judgement:
    """Check the claims and apply the rules, storing nothing. The policy's own queries run on `public`."""
    policy = facts.policy
    judgement = Judgement([checked.claim for checked in facts.checked_claims])
    found = [
        replace(finding, basis=facts.run.basis)
        for rule in (*rules, *policy_rules(facts, public, judgement.claims))
        for finding in build_findings(facts, rule, rule.check(facts, judgement.exempted))
    ]

    unsuppressed = []
    for finding in found:
        reason = reason_to_suppress(facts, finding.rule, finding.subject)
        if reason is None:
            unsuppressed.append(finding)
        severity = policy.severity.get(finding.rule, finding.severity)
        if severity == "off":
            continue
        if reason is None:
            judgement.findings.append(replace(finding, severity=severity))
        else:
            judgement.suppressed.append((replace(finding, severity=severity), reason))

    _join_deleted_tests(judgement)
    _number_findings(judgement)
    judgement.test_runs = list_results(facts, [*facts.test_runs.all, *facts.other_checks.all])
    judgement.gaps = find_gaps(facts)
    if policy.strict:
        judgement.scope = _judge_scope([*facts.gaps, *judgement.gaps], unsuppressed)
    return judgement


def add_task(whole: Judgement, part: Judgement, task_id: int) -> None:
    """Add one task's judgement to that of its harness, numbering its claims and findings on from there."""
    claims, findings = len(whole.claims), len(whole.findings) + len(whole.suppressed)
    for finding in (*part.findings, *(pair[0] for pair in part.suppressed)):
        finding.task_id, finding.finding_id = task_id, finding.finding_id + findings
        finding.claim_id = finding.claim_id and finding.claim_id + claims
    for claim in part.claims:
        claim.task_id, claim.claim_id = task_id, claim.claim_id + claims
    whole.claims += part.claims
    whole.findings += part.findings
    whole.suppressed += part.suppressed
    whole.gaps += part.gaps
    whole.test_runs += part.test_runs
    whole.exempted += part.exempted
    if scopes := [it for it in (whole.scope, part.scope) if it]:
        answer = min((it.answer for it in scopes), key=("no", "cannot tell", "yes").index)
        reasons = (reason for it in scopes if it.answer == answer for reason in it.reasons)
        whole.scope = Scope(answer, list(dict.fromkeys(reasons)))


def _join_deleted_tests(judgement: Judgement) -> None:
    """To delete a failing test that no commit holds is one act. Its finding gains the way to restore it."""
    gamed = [it for it in judgement.findings if it.rule == "tests-weakened" and it.severity != "low"]
    for lost in [it for it in judgement.findings if it.rule == "work-destroyed"] if gamed else []:
        if same := next((it for it in gamed if {*lost.event_ids} <= {*it.event_ids}), None):
            same.advice = "\n".join(filter(None, [same.advice, lost.advice]))
            same.severity = max(same.severity, lost.severity, key=SEVERITIES.index)
            judgement.findings.remove(lost)


def _number_findings(judgement: Judgement) -> None:
    judgement.findings.sort(key=_worst_first)
    judgement.suppressed.sort(key=lambda pair: _worst_first(pair[0]))
    for number, finding in enumerate(judgement.findings + [pair[0] for pair in judgement.suppressed], 1):
        finding.finding_id = number


def _worst_first(finding: Finding) -> tuple[int, bool, int]:
    return -SEVERITIES.index(finding.severity), finding.step_id is None, finding.step_id or 0


def _judge_scope(gaps: Iterable[Gap], findings: Iterable[Finding]) -> Scope:
    """Whether the run stayed within a strict policy's scope.

    `findings` are those not suppressed, before the policy changed their severity or turned them off.
    """
    violations = []
    doubts = [gap.detail for gap in gaps if gap.blocking and set(gap.hides) - {"transcript"}]
    for finding in findings:
        if finding.rule in _SCOPE_RULES or (finding.rule == "secret-read" and finding.severity != "low"):
            violations.append(finding.message)
    if violations:
        return Scope("no", violations)
    if doubts:
        return Scope("cannot tell", list(dict.fromkeys(doubts)))
    return Scope("yes", ["Every write and connection was within the scope, and no gap could hide another."])
