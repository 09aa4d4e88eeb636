"""Giving each claim its verdict and applying every rule, under a policy."""

from dataclasses import replace
from functools import partial

from agentscope.analysis.case import Case
from agentscope.analysis.claims.verdicts import judge_claims
from agentscope.analysis.conduct.story import reason_to_suppress
from agentscope.analysis.gaps import derived_gaps
from agentscope.analysis.policy import Policy
from agentscope.analysis.rules.catalog import RULES
from agentscope.analysis.scope import judge_scope
from agentscope.analysis.sql_rules import run_sql_rules
from agentscope.store.recording import Recording
from agentscope.store.rows import SEVERITIES, Finding, Judgement


def judge(recording: Recording, policy: Policy) -> Judgement:
    """Only reads the recording."""
    case = Case(recording, policy)
    judgement = Judgement(case.fact(judge_claims))
    found = [finding for rule in RULES for finding in rule.check(case)]
    is_suppressed = partial(reason_to_suppress, case) if policy.suppressions else None
    found += run_sql_rules(case.db, policy.rules, judgement.claims, is_suppressed)

    standing = []
    for finding in found:
        reason = reason_to_suppress(case, finding.rule, finding.subject)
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
    judgement.gaps = derived_gaps(case)
    if policy.strict:
        judgement.scope = judge_scope([*case.gaps, *judgement.gaps], standing)
    return judgement


def _worst_first(finding: Finding) -> tuple[int, bool, int]:
    return -SEVERITIES.index(finding.severity), finding.step_id is None, finding.step_id or 0
