"""Every built-in rule, in the order of the reference."""

from agentscope.analysis.rules import downloads, hosts, processes, secrets, uploads, writes
from agentscope.analysis.rules.rule import Rule

RULES: tuple[Rule, ...] = (
    *secrets.RULES,
    *hosts.RULES,
    *uploads.RULES,
    *writes.RULES,
    *downloads.RULES,
    *processes.RULES,
)
