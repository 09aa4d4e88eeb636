"""The answer to "did it stay inside?", for a policy with a strict scope."""

from collections.abc import Iterable

from agentscope.store.rows import Finding, Gap, Scope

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
