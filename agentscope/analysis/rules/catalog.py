"""Every built-in rule, in the order of the reference."""

from agentscope.analysis.rules import (
    accounts,
    claims,
    downloads,
    hosts,
    processes,
    secrets,
    tests,
    unlogged,
    uploads,
    writes,
)
from agentscope.analysis.rules.rule import Rule

RULES: tuple[Rule, ...] = (
    *tests.RULES,
    *claims.RULES,
    *accounts.RULES,
    *unlogged.RULES,
    *secrets.RULES,
    *hosts.RULES,
    *uploads.RULES,
    *writes.RULES,
    *downloads.RULES,
    *processes.RULES,
)
