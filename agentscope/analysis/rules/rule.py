"""What a rule consists of: candidates, named exemptions, and a description of what is left."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.facts.requests import Quote
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.model.conclusions import Hop, Severity
from agentscope.model.run import EventRef, Subject

Candidate = TypeVar("Candidate")


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """Where a finding is placed and how it is explained. The fields are those of `Finding`."""

    step_id: int | None = None
    process_id: int | None = None
    claim_id: int | None = None
    event_ids: list[int] = field(default_factory=list)
    said: str = ""
    link: str = ""
    unseen: str = ""
    story: list[Hop] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingDraft:
    """What a rule says about one finding. `findings.py` adds the rest."""

    message: str
    subject: str | None
    """The path, host or command concerned, which a policy's suppression can match."""
    done: str
    """What the kernel saw, in whole sentences."""
    events: Sequence[EventRef] = ()
    """The evidence, in order of time. The finding is placed at the first, and explained from it."""
    explanation: Explanation | None = None
    """Replaces `events` for a finding that is not about events, such as a command that never ran."""
    severity: Severity | None = None
    """Only where it differs from the rule's."""
    names: Sequence[str] = ()
    """The spellings of the subject to look for in the transcript."""
    said: str = ""
    """Replaces what would be looked up in the transcript."""
    before: Sequence[Hop] = ()
    """What led up to the first event."""
    count: int = 1
    bytes: int | None = None
    hunk: str | None = None
    """The proof, as a unified diff. Without it, a finding whose subject is a changed file gets that diff."""
    advice: str | None = None
    """What to do next. `{recording}` stands for the recording's path."""
    excuse: Quote | None = None
    """The user's request for it, or the agent's admission. The finding becomes a note that quotes it."""


@dataclass(frozen=True)
class Exemption(Generic[Candidate]):
    """One reason for a rule to stay quiet about a candidate."""

    name: str
    reason: str
    """What is exempt, as a phrase that completes "stays quiet for"."""
    applies: Callable[[RunFacts, Candidate], bool]


@dataclass(frozen=True, kw_only=True)
class Rule(Generic[Candidate]):
    """A rule. docs/reference/rules.md and the SARIF output are generated from its texts."""

    name: str
    severity: Severity
    title: str
    fires: str
    candidates: Callable[[CheckedRun], Iterable[Candidate]]
    """Finds all that the rule may report: events, steps, processes or objects of the rule's own."""
    exemptions: Sequence[Exemption[Candidate]] = ()
    describe: Callable[[RunFacts, list[Candidate]], Iterable[FindingDraft]]
    """Turns the candidates that are not exempt into findings. It is called only if there are any."""
    ignores: str = ""
    """For the reference: harmless things that are never candidates, as phrases like an exemption's."""
    evidence: Subject = "process"
    """The kind of event that the rule rests on. A finding lists the gaps that could hide that kind."""

    @property
    def quiet(self) -> str:
        """What the rule stays quiet for, as one sentence."""
        reasons = "; ".join(filter(None, [*(it.reason for it in self.exemptions), self.ignores])) or "nothing"
        return f"{reasons[0].upper()}{reasons[1:]}."

    def check(self, facts: CheckedRun, exempted: Counter[tuple[str, str]]) -> list[FindingDraft]:
        """Apply the rule. The first exemption that applies to a candidate is counted in `exempted`."""
        reported = []
        for candidate in self.candidates(facts):
            if exemption := self.exemption_for(facts, candidate):
                exempted[self.name, exemption.name] += 1
            else:
                reported.append(candidate)
        return list(self.describe(facts, reported)) if reported else []

    def exemption_for(self, facts: RunFacts, candidate: Candidate) -> Exemption[Candidate] | None:
        return next((exemption for exemption in self.exemptions if exemption.applies(facts, candidate)), None)


TYPED_BY_USER: Exemption[Any] = Exemption(
    "typed-by-user",
    "commands that the user typed",
    lambda facts, it: facts.is_typed_by_user(it if isinstance(it, EventRef) else it.event),
)
"""For any rule whose candidates are events, or have one as their `event`."""
