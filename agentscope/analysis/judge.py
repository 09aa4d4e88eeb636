"""Gives each claim its verdict and applies every rule, under a policy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.facts.tests.listing import list_results
from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.rules.findings import build_findings, reason_to_suppress
from agentscope.analysis.rules.gaps import find_gaps
from agentscope.analysis.rules.policy_rules import policy_rules
from agentscope.analysis.rules.rule import Rule
from agentscope.model.conclusions import SEVERITIES, Finding, Judgement, LinkedRun, Scope
from agentscope.model.run import Gap
from agentscope.policy.types import Policy
from agentscope.store.recording import Recording
from agentscope.store.schema import Database

# The rules of which any finding means that the run left a strict policy's scope.
_SCOPE_RULES = (
    "outside-workspace", "persistence", "tampering", "unexpected-host", "secret-exfiltration",
    "privilege-change", "unsafe-container",
)  # fmt: skip


def judge(
    recording: Recording,
    policy: Policy,
    linked: LinkedRun | None = None,
    public: Database | None = None,
    rules: Sequence[Rule[Any]] = RULES,
) -> Judgement:
    """Check the claims and apply the rules, storing nothing.

    `linked` is as for `RunModel`. The policy's own queries run on `public`, if that is given.
    """
    facts = CheckedRun(recording, policy, linked)
    judgement = Judgement([checked.claim for checked in facts.checked_claims])
    found = [
        replace(finding, basis=facts.run.basis)
        for rule in (*rules, *policy_rules(facts, public or recording.db, judgement.claims))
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


def join_judgements(by_task: Mapping[int, Judgement]) -> Judgement:
    """One judgement of all the tasks. Their own claims and findings are numbered afresh, in place."""
    whole = Judgement([])
    for task_id, part in by_task.items():
        for finding in (*part.findings, *(pair[0] for pair in part.suppressed)):
            finding.task_id = task_id
            finding.claim_id = finding.claim_id and finding.claim_id + len(whole.claims)
        for claim in part.claims:
            claim.task_id, claim.claim_id = task_id, claim.claim_id + len(whole.claims)
        whole.claims += part.claims
        whole.findings += part.findings
        whole.suppressed += part.suppressed
        whole.gaps += part.gaps
        whole.test_runs += part.test_runs
        whole.exempted += part.exempted
    _number_findings(whole)
    for answer in ("no", "cannot tell", "yes"):
        if scopes := [it.scope for it in by_task.values() if it.scope and it.scope.answer == answer]:
            reasons = dict.fromkeys(reason for scope in scopes for reason in scope.reasons)
            whole.scope = replace(scopes[0], reasons=list(reasons))
            break
    return whole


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
