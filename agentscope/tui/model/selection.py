"""What the user has chosen. Every pane is drawn from this alone."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from agentscope.model.conclusions import Claim, Finding
from agentscope.store.schema import Database
from agentscope.tui.model.outline import Cited, Entry, Outline
from agentscope.tui.model.place import Place
from agentscope.tui.model.scope import Filter, Scope, of_steps
from agentscope.tui.model.snapshot import Snapshot

_MOST_PROOF = 500
ROUTINE_EVENT = (
    "(kind = 'thread' OR target_id IN (SELECT target_id FROM routine_targets WHERE expendable) "
    "OR kind IN ('open', 'read') AND coalesce(access, 'r') = 'r' "
    "AND target_id IN (SELECT target_id FROM routine_targets))"
)


@dataclass(frozen=True, slots=True)
class Narrowing:
    process_id: int
    pid: str


@dataclass(frozen=True, slots=True)
class Selection:
    snapshot: Snapshot
    entry: Entry
    finding: Finding | None = field(default=None, hash=False)
    claim: Claim | None = field(default=None, hash=False)
    """With `finding`, which of the entry's several to explain first."""
    narrowing: Narrowing | None = None
    filter: Filter = field(default_factory=Filter)
    unfolded: bool = False
    inspected: Place | None = None
    """The row of evidence under the cursor."""

    @classmethod
    def opening(cls, snapshot: Snapshot) -> "Selection":
        """The worst alarm, or else the summary."""
        outline = snapshot.outline
        if outline.findings and (worst := outline.findings[0]).severity != "low":
            return cls(snapshot, outline.homes[worst.finding_id], worst)
        return cls(snapshot, outline.summary)

    @property
    def outline(self) -> Outline:
        return self.snapshot.outline

    @property
    def shown_finding(self) -> Finding | None:
        return self.finding or next(iter(self.entry.findings), None)

    @property
    def proof(self) -> dict[int, Cited]:
        """The events behind the verdict that is being explained, or else behind each of the claims."""
        verdict = self.claim or self.shown_finding
        verdicts: Sequence[Finding | Claim] = [verdict] if verdict else self.entry.claims
        cited = self.outline.cited
        return {
            event: cited[event]
            for each in verdicts
            for event in each.event_ids[:_MOST_PROOF]
            if event in cited
        }

    @property
    def is_only_words(self) -> bool:
        """A message that no verdict ties to any evidence."""
        return bool(self.entry.step and not self.entry.step.acts and not self.proof)

    @property
    def borrowed_steps(self) -> list[int]:
        """A message does nothing itself. Its evidence is that of the steps that it was judged by."""
        if not self.entry.step or self.entry.step.acts:
            return []
        return sorted({event.step_id for event in self.proof.values() if event.step_id is not None})

    @property
    def entry_scope(self) -> Scope:
        if self.entry.step and not self.entry.step.acts and (proof := self.proof):
            return of_steps(
                self.borrowed_steps, (number for number, event in proof.items() if event.step_id is None)
            )
        return self.outline.scope(self.entry)

    @property
    def scope(self) -> Scope:
        return self.entry_scope.under(self.narrowing.process_id) if self.narrowing else self.entry_scope

    @property
    def subject(self) -> Hashable:
        """What is being looked into. It is the same in a later snapshot."""
        return (
            self.entry.key,
            self.finding and finding_key(self.finding),
            self.claim and self.claim.text_start,
        )

    @property
    def folding(self) -> bool:
        """A filter shows all that it matches."""
        return not self.unfolded and not self.filter.terms

    def at(self, entry: Entry, finding: Finding | None = None, claim: Claim | None = None) -> "Selection":
        return replace(self, entry=entry, finding=finding, claim=claim, narrowing=None, inspected=None)

    def carried_to(self, snapshot: Snapshot) -> "Selection":
        """The same place in a later snapshot, where findings may have been renumbered or withdrawn."""
        if snapshot is self.snapshot:
            return self
        # A row of processes in no step goes away once their step is known. The row before it stands in.
        entries, known = self.outline.entries, snapshot.outline.by_key
        earlier = reversed(entries[: entries.index(self.entry) + 1] if self.entry in entries else entries[:1])
        entry = next(known[each.key] for each in earlier if each.key in known)
        key = self.finding and finding_key(self.finding)
        finding = next((found for found in entry.findings if finding_key(found) == key), None)
        start = self.claim and self.claim.text_start
        claim = next((found for found in entry.claims if found.text_start == start), None)
        return replace(self, snapshot=snapshot, entry=entry, finding=finding, claim=claim)

    def showing(self, db: Database, place: Place) -> tuple["Selection", Place] | None:
        """A selection that shows `place`, and the place with its process. None if it is not there."""
        outline = self.outline
        if place.finding_id is not None:
            findings = (found for found in outline.findings if found.finding_id == place.finding_id)
            return next(
                ((self.at(outline.homes[found.finding_id], found), place) for found in findings), None
            )
        if place.claim_id is not None:
            claims = (found for found in outline.claims if found.claim_id == place.claim_id)
            return next(
                ((self.at(outline.owner(found.step_id), claim=found), place) for found in claims), None
            )
        if place.event_id is not None or place.path is not None:
            return self._showing_event(db, place)
        if place.process_id is not None:
            entry = self._owner(db, place.process_id)
            return (self._unfiltered(entry), place) if entry else None
        entry = outline.steps.get(place.step_id or 0)
        return (self.at(entry), place) if entry else None

    def _showing_event(self, db: Database, place: Place) -> tuple["Selection", Place] | None:
        self.snapshot.prepare_folding()
        named = "(SELECT target_id FROM evidence_targets WHERE name = $1)"
        which = (
            "event_id = $1" if place.event_id is not None else f"target_id IN {named} OR second_id IN {named}"
        )
        found = db.execute(
            f"SELECT event_id, process_id, step_id, {ROUTINE_EVENT} "
            f"FROM (FROM derived_events WHERE {which} ORDER BY event_id LIMIT 1)",
            [place.path if place.event_id is None else place.event_id],
        ).fetchone()
        if not found:
            return None
        event_id, process_id, step_id, routine = found
        entry = self.outline.owner(step_id) if step_id is not None else self._owner(db, process_id)
        if not entry or (entry.step and step_id is None):
            entry = self.outline.whole_run
        selection = replace(self._unfiltered(entry), unfolded=self.unfolded or bool(routine))
        return selection, Place(event_id=event_id, process_id=process_id)

    def _owner(self, db: Database, process_id: int | None) -> Entry | None:
        found = db.execute(
            "SELECT step_id, attribution FROM processes WHERE process_id = ?", [process_id]
        ).fetchone()
        return self.outline.owner(found[0], process_id, found[1]) if found else None

    def _unfiltered(self, entry: Entry) -> "Selection":
        return replace(self.at(entry), filter=replace(self.filter, suspended=bool(self.filter.words)))


def finding_key(finding: Finding) -> tuple[str, str | None, int | None, int | None]:
    """What stays the same about a finding from one snapshot to the next."""
    return finding.rule, finding.subject, finding.process_id, finding.step_id
