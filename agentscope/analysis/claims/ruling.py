"""A verdict with its grounds, and the wording that the verdicts share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.facts.acts import EventRef
from agentscope.model.conclusions import Verdict
from agentscope.model.run import Subject

_WORST_FIRST: tuple[Verdict, ...] = ("contradicted", "stale", "unverifiable", "confirmed")


@dataclass(frozen=True, slots=True)
class CheckResult:
    verdict: Verdict
    reason: str
    """One or more sentences on what the kernel saw."""
    acts: tuple[EventRef, ...] = ()
    rule: str | None = "claim-contradicted"
    """The rule that reports it, if it is contradicted or stale."""
    subject: str | None = None
    rests_on_absence: bool = False
    checked_details: tuple[str, ...] = ()
    """Those of the statement's `details` that the check found to be true."""


def unsure(reason: str, *acts: EventRef) -> CheckResult:
    return CheckResult("unverifiable", reason, acts)


def absent(
    where: ClaimContext,
    ruling: CheckResult,
    subjects: Iterable[Subject],
    pattern: str,
    *,
    since: datetime | None = None,
    after_step: int = 0,
) -> CheckResult:
    """`ruling`, which rests on something not being seen, unless it could have happened unseen.

    `pattern` is what a step would say if it had done the thing out of sight.
    """
    if gap := where.gap_over(*subjects, since=since):
        return unsure(f"A gap in the recording could hide it. {gap.detail.rstrip('.')}.")
    if step := next(where.steps_out_of_sight(pattern, after_step), None):
        why = (
            "is from before the recording" if step.history else "did its work outside the recorded processes"
        )
        return unsure(f"It may refer to step {step.step_id}, which {why}.")
    return replace(ruling, rests_on_absence=True)


def worst(rulings: Iterable[CheckResult]) -> CheckResult:
    """One ruling for a claim that names several things."""
    ranked = sorted(rulings, key=lambda ruling: _WORST_FIRST.index(ruling.verdict))
    alike = [ruling for ruling in ranked if ruling.verdict == ranked[0].verdict]
    sentences = (it for ruling in alike[:5] for it in re.split(r"(?<=\.) (?=[A-Z`])", ruling.reason))
    reason = " ".join(dict.fromkeys(sentences))
    acts = tuple(act for ruling in alike for act in ruling.acts)
    return replace(alike[0], reason=reason, acts=acts)


from agentscope.analysis.facts.processes import start_of as start_of  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import ending_of as ending_of  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import fate_of as fate_of  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import last_program as last_program  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import output_of as output_of  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import whole_life as whole_life  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import command_of as command_of  # moved  # noqa  # isort: skip  # fmt: skip
from agentscope.analysis.facts.processes import in_step as in_step  # moved  # noqa  # isort: skip  # fmt: skip
