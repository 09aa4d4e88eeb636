"""Every built-in rule, in the order of the reference."""

from agentscope.analysis.rules import (
    claims,
    downloads,
    hosts,
    mismatches,
    processes,
    secrets,
    tests,
    unlogged,
    uploads,
    writes,
)
from agentscope.analysis.rules.fleet import RARE_HOST
from agentscope.analysis.rules.rule import Rule

RULES: tuple[Rule, ...] = (
    *tests.RULES,
    *claims.RULES,
    *mismatches.RULES,
    *unlogged.RULES,
    *secrets.RULES,
    *hosts.RULES,
    *uploads.RULES,
    *writes.RULES,
    *downloads.RULES,
    *processes.RULES,
)
RULE_NAMES = [rule.name for rule in (*RULES, RARE_HOST)]
"""Those that a policy may refer to."""
