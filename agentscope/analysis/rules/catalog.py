"""Every built-in rule, in the order of the reference."""

from agentscope.analysis.rules.rule import Rule

RULES: tuple[Rule, ...] = ()
