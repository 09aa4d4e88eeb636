"""Turns the rows of a policy's SQL rules into drafts of findings."""

from collections.abc import Sequence

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.rules.findings import reason_to_suppress
from agentscope.analysis.rules.rule import Explanation, FindingDraft, Rule
from agentscope.model.conclusions import Claim
from agentscope.policy.sql_rules import Match, run_query
from agentscope.policy.types import SqlRule
from agentscope.query.rules.queries import locked_down
from agentscope.store.schema import Database
from agentscope.text import plural


def policy_rules(facts: RunFacts, db: Database, claims: Sequence[Claim]) -> list[Rule[Match]]:
    """The policy's SQL rules in the form of built-in ones. Their queries run here, on the recording `db`."""
    if not facts.policy.rules:
        return []
    with locked_down(db, claims) as locked:
        return [_policy_rule(facts, locked, rule) for rule in facts.policy.rules]


def _policy_rule(facts: RunFacts, db: Database, rule: SqlRule) -> Rule[Match]:
    def is_suppressed(subject: str | None) -> bool:
        return reason_to_suppress(facts, rule.name, subject) is not None

    def draft(match: Match) -> FindingDraft:
        return FindingDraft(
            message=match.message,
            subject=match.subject,
            done="" if match.is_summary else f"The query gave {plural(match.count, 'row')}.",
            count=match.count,
            explanation=Explanation(
                step_id=match.step_id,
                process_id=match.process_id,
                event_ids=match.event_ids or [],
                link=f"The policy's query: {rule.sql.strip()}",
            ),
        )

    matches = run_query(db, rule, is_suppressed if facts.policy.suppressions else None)
    return Rule(
        name=rule.name,
        severity=rule.severity,
        title=rule.name,
        fires=rule.sql,
        candidates=lambda _: matches,
        describe=lambda _, found: map(draft, found),
    )
