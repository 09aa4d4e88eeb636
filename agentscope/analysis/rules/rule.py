"""The shape of a rule. The rule reference and the SARIF output are made from these fields."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.model.conclusions import Finding, Severity


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    severity: Severity
    """The usual one; `fires` tells of the exceptions."""
    title: str
    fires: str
    quiet: str
    check: Callable[[RunFacts], Iterable[Finding]]
