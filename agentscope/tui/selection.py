"""The viewer's state: what is selected, filtered and unfolded. Every pane is drawn from this alone."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from agentscope.model.conclusions import Claim, Finding
from agentscope.query.viewer.evidence import find_event
from agentscope.query.viewer.run_index import CitedEvent, Entry, RunIndex, StepPreview
from agentscope.query.viewer.scope import EvidenceScope, Filter, Location, of_steps
from agentscope.store.schema import Database
from agentscope.tui.review import Review
from agentscope.tui.snapshot import Snapshot

_MOST_CITED = 500
_ABOUT_FILES = ("file_written", "file_deleted", "no_change")


@dataclass(frozen=True, slots=True)
class ProcessFilter:
    """Limits the evidence to one process and its descendants."""

    process_id: int
    pid: str


@dataclass(frozen=True, slots=True)
class FileChoice:
    """The changed files whose diffs are shown. No paths means all of them."""

    paths: tuple[str, ...] = ()
    step_change: int | None = None
    """One step's change to the only path, as in `Location.change`. None is the whole run's."""


@dataclass(frozen=True, slots=True)
class Selection:
    snapshot: Snapshot
    entry: Entry
    finding: Finding | None = field(default=None, hash=False)
    claim: Claim | None = field(default=None, hash=False)
    """`finding` or `claim` is the one of the entry's to explain first."""
    process_filter: ProcessFilter | None = None
    filter: Filter = field(default_factory=Filter)
    unfolded: bool = False
    inspected: Location | None = None
    """The row of evidence under the cursor."""
    workspace_only: bool = False
    files: FileChoice | None = None
    """Set while the changed files are listed in place of the steps."""

    @property
    def review(self) -> Review:
        return self.snapshot.review

    @property
    def run_index(self) -> RunIndex:
        return self.snapshot.run_index

    @property
    def shown_finding(self) -> Finding | None:
        """The chosen finding, or that of the chosen claim, or else the entry's worst."""
        own = (it for it in self.entry.findings if not self.claim or it.claim_id == self.claim.claim_id)
        return self.finding or next(own, None)

    @property
    def shown_claim(self) -> Claim | None:
        """The chosen claim, or that of the shown finding, or else the entry's only one."""
        if finding := self.shown_finding:
            return next((it for it in self.entry.claims if it.claim_id == finding.claim_id), None)
        return self.claim or (self.entry.claims[0] if len(self.entry.claims) == 1 else None)

    @property
    def editing_steps(self) -> list[StepPreview]:
        """The steps whose diffs belong here: the entry's own, and those that a claim about files cites."""
        entries = list(self.entry.with_descendants())
        if self.shown_claim and self.shown_claim.kind in _ABOUT_FILES:
            entries += filter(None, map(self.run_index.steps.get, self.cited_steps))
        return [entry.step for entry in entries if entry.step and entry.step.files_changed]

    @property
    def has_changes(self) -> bool:
        return bool(self.editing_steps) or (self.entry.kind == "run" and self.run_index.has_diffs)

    @property
    def cited_events(self) -> dict[int, CitedEvent]:
        """The events that the shown finding or claim cites, or else those of all the entry's claims."""
        verdict = self.shown_finding or self.claim
        verdicts: Sequence[Finding | Claim] = [verdict] if verdict else self.entry.claims
        cited = self.run_index.cited() if verdicts else {}
        return {
            event: cited[event]
            for each in verdicts
            for event in each.event_ids[:_MOST_CITED]
            if event in cited
        }

    @property
    def is_plain_message(self) -> bool:
        """Whether the entry is a message that cites no event."""
        return bool(self.entry.step and not self.entry.step.is_action and not self.cited_events)

    @property
    def cited_steps(self) -> list[int]:
        """For a message, which runs nothing, the steps whose events its claims cite."""
        if not self.entry.step or self.entry.step.is_action:
            return []
        return sorted({event.step_id for event in self.cited_events.values() if event.step_id is not None})

    @property
    def entry_scope(self) -> EvidenceScope:
        if self.entry.step and not self.entry.step.is_action and (cited_events := self.cited_events):
            return of_steps(
                self.cited_steps, (number for number, event in cited_events.items() if event.step_id is None)
            )
        return self.run_index.scope(self.entry)

    @property
    def scope(self) -> EvidenceScope:
        """The entry's scope, narrowed by the process filter."""
        scope = self.entry_scope
        return scope.under(self.process_filter.process_id) if self.process_filter else scope

    @property
    def subject(self) -> Hashable:
        """A key for the entry and its chosen finding or claim, which is the same in a later snapshot."""
        return (
            self.entry.key,
            self.finding and finding_key(self.finding),
            self.claim and self.claim.text_start,
        )

    @property
    def folding(self) -> bool:
        """Whether routine events are folded. A filter shows all that it matches."""
        return not self.unfolded and not self.filter.terms

    def at(self, entry: Entry, finding: Finding | None = None, claim: Claim | None = None) -> "Selection":
        return replace(
            self, entry=entry, finding=finding, claim=claim, process_filter=None, inspected=None, files=None
        )

    def at_finding(self, finding: Finding) -> "Selection":
        return self.at(self.run_index.finding_entries[finding.finding_id], finding)

    def at_claim(self, claim: Claim) -> "Selection":
        return self.at(self.run_index.owner(claim.step_id), claim=claim)

    def next_step(self, offset: int, is_wanted: Callable[[StepPreview], bool]) -> "Selection | None":
        """The next (1) or previous (-1) step that is wanted, going round at the ends."""
        entries = self.run_index.entries
        here = entries.index(self.entry)
        onward = (entries[(here + offset * n) % len(entries)] for n in range(1, len(entries) + 1))
        return next((self.at(entry) for entry in onward if entry.step and is_wanted(entry.step)), None)

    def next_edit(self, offset: int) -> "Selection | None":
        if self.run_index.has_diffs:
            return self.next_step(offset, lambda step: bool(step.files_changed))
        return self.next_step(offset, lambda step: step.action in ("write", "delete"))

    def in_snapshot(self, snapshot: Snapshot) -> "Selection":
        """This selection in a later snapshot, where findings may be renumbered or withdrawn."""
        if snapshot is self.snapshot:
            return self
        # A row of processes in no step goes away once their step is known. The row before it is used.
        entries, known = self.run_index.entries, snapshot.run_index.by_key
        earlier = reversed(entries[: entries.index(self.entry) + 1] if self.entry in entries else entries[:1])
        entry = next(known[each.key] for each in earlier if each.key in known)
        key = self.finding and finding_key(self.finding)
        finding = next((found for found in entry.findings if finding_key(found) == key), None)
        start = self.claim and self.claim.text_start
        claim = next((found for found in entry.claims if found.text_start == start), None)
        return replace(self, snapshot=snapshot, entry=entry, finding=finding, claim=claim)

    def showing(self, db: Database, location: Location) -> tuple["Selection", Location] | None:
        """A selection that shows `location`, and the location with its process. None if it is absent."""
        run_index = self.run_index
        run_index.cited()
        if location.file is not None:
            return self._showing_file(location.file, location), location
        if location.finding_id is not None:
            findings = (found for found in run_index.findings if found.finding_id == location.finding_id)
            return next(((self.at_finding(found), location) for found in findings), None)
        if location.claim_id is not None:
            claims = (found for found in run_index.claims if found.claim_id == location.claim_id)
            return next(((self.at_claim(found), location) for found in claims), None)
        if location.event_id is not None or location.path is not None:
            return self._showing_event(db, location)
        if location.process_id is not None:
            entry = self._owner(db, location.process_id)
            return (self._unfiltered(entry), location) if entry else None
        entry = run_index.steps.get(location.step_id or 0)
        return (self.at(entry), location) if entry else None

    def _showing_file(self, path: str, location: Location) -> "Selection":
        if entry := self.run_index.steps.get(location.step_id or 0):
            return self.at(entry)
        return replace(self, files=FileChoice((path,), location.change))

    def _showing_event(self, db: Database, location: Location) -> tuple["Selection", Location] | None:
        self.snapshot.prepare_folding()
        if not (found := find_event(db, location)):
            return None
        event_id, process_id, step_id, routine = found
        entry = self.run_index.owner(step_id) if step_id is not None else self._owner(db, process_id)
        if not entry or (entry.step and step_id is None):
            entry = self.run_index.whole_run
        selection = replace(self._unfiltered(entry), unfolded=self.unfolded or bool(routine))
        return selection, Location(event_id=event_id, process_id=process_id)

    def _owner(self, db: Database, process_id: int | None) -> Entry | None:
        found = db.execute(
            "SELECT step_id, attribution FROM processes WHERE process_id = ?", [process_id]
        ).fetchone()
        return self.run_index.owner(found[0], process_id, found[1]) if found else None

    def _unfiltered(self, entry: Entry) -> "Selection":
        return replace(self.at(entry), filter=replace(self.filter, suspended=bool(self.filter.words)))


def finding_key(finding: Finding) -> tuple[str, str | None, int | None, int | None]:
    """A key for a finding that stays the same from one snapshot to the next."""
    return finding.rule, finding.subject, finding.process_id, finding.step_id
