"""Everything that the judge knows about one run."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any, TypeVar

from agentscope.model.run import Gap, ProcessTree, Subject
from agentscope.policy.types import Policy
from agentscope.store.recording import Recording

Fact = TypeVar("Fact")


class RunFacts:
    """Steps and processes are in memory. Events stay in the database, which may be read-only."""

    def __init__(self, recording: Recording, policy: Policy) -> None:
        self.db = recording.db
        self.run = recording.run
        self.policy = policy
        self.steps = {step.step_id: step for step in recording.steps()}
        self.tree = ProcessTree(recording.processes())
        self.gaps = recording.gaps()
        self._facts: dict[Callable[[RunFacts], Any], Any] = {}

    def fact(self, work_out: Callable[["RunFacts"], Fact]) -> Fact:
        """`work_out(self)`, computed once however many rules ask for it."""
        if work_out not in self._facts:
            self._facts[work_out] = work_out(self)
        fact: Fact = self._facts[work_out]
        return fact

    def gaps_hiding(
        self,
        subject: Subject,
        start: datetime | None = None,
        end: datetime | None = None,
        process_ids: Collection[int] | None = None,
    ) -> list[Gap]:
        """The gaps that could hide something of this kind, at this time, by these processes."""
        return [
            gap
            for gap in self.gaps
            if subject in gap.hides
            and not (start and gap.ended_at and gap.ended_at < start)
            and not (end and gap.started_at and gap.started_at > end)
            and (process_ids is None or gap.process_id is None or gap.process_id in process_ids)
        ]
