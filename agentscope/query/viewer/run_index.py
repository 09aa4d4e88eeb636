"""The part of a recording that the viewer keeps in memory: a line for each step, findings and claims."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from agentscope.model.conclusions import Claim, Finding
from agentscope.model.step import Action, Status, StepKind
from agentscope.query.viewer.scope import EvidenceScope, is_one_of, of_processes, of_steps
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, literal, read_sql, select_rows
from agentscope.text import short_path

EntryKind = Literal["summary", "run", "agent", "housekeeping", "server", "unattributed", "step"]


class CitedEvent(NamedTuple):
    """An event that a finding or a claim cites."""

    step_id: int | None
    process_id: int | None
    kind: str
    ts: datetime | None


@dataclass(slots=True, kw_only=True)
class StepPreview:
    """A step with only the start of each long text."""

    step_id: int
    parent_step_id: int | None
    conversation_id: str
    key: str
    kind: StepKind
    tool: str | None
    action: Action | None
    status: Status | None
    by_human: bool
    history: bool
    began: datetime | None
    ended: datetime | None
    processes: int
    text: str
    command: str | None
    paths: list[str]
    arguments: str | None
    tokens: int
    files_changed: int
    changed_path: str | None
    """One of the files that it changed."""
    lines_added: int
    lines_removed: int

    @property
    def is_action(self) -> bool:
        """Whether the step does something: a tool call, or a command that the user typed."""
        return self.kind == "tool" or self.action is not None


@dataclass(slots=True, eq=False)
class Entry:
    """A row of the list of steps: a step, or some other part of the run."""

    kind: EntryKind
    key: Hashable
    """Identifies the entry in a later snapshot of a live run, where a step's number may have changed."""
    step: StepPreview | None = None
    process_ids: range = range(0)
    """For an entry that is no step: the range of its process ids."""
    processes: int = 0
    began: datetime | None = None
    ended: datetime | None = None
    parent: "Entry | None" = None
    children: "list[Entry]" = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    @property
    def duration(self) -> timedelta | None:
        return self.ended - self.began if self.began and self.ended and self.ended > self.began else None

    def with_descendants(self) -> "Iterator[Entry]":
        """This entry and its sub-agents' steps, in reading order."""
        pending = [self]
        while pending:
            entry = pending.pop()
            yield entry
            pending.extend(reversed(entry.children))

    def ancestors(self) -> "Iterator[Entry]":
        entry = self
        while entry.parent:
            entry = entry.parent
            yield entry


class RunIndex:
    """A run's entries in reading order, each with its findings and claims."""

    def __init__(self, recording: Recording) -> None:
        db = recording.db
        self.run = recording.run
        self.findings = recording.findings()
        self.claims = recording.claims()
        self.gaps = recording.gaps()
        ((self.event_count, self.process_count),) = db.execute(
            "SELECT (SELECT count(*) FROM evidence_events), (SELECT count(*) FROM evidence_processes)"
        ).fetchall()
        self.summary, self.whole_run = Entry("summary", "summary"), Entry("run", "run")
        self.steps = _step_entries(db)
        times = [at for entry in self.steps.values() for at in (entry.began, entry.ended) if at]
        self.is_timed = self.run.backend != "none" or bool(times)
        if self.run.backend == "none" and times:
            self.run = replace(self.run, started_at=min(times), ended_at=max(times))
        self.has_diffs = any(entry.step and entry.step.files_changed for entry in self.steps.values())
        self._stepless: list[Entry] = []
        self.entries = self._in_order(db)
        self.by_key = {entry.key: entry for entry in self.entries}
        top_steps = (entry.step for entry in self.steps.values() if not entry.parent)
        names = dict.fromkeys(step.conversation_id for step in top_steps if step and step.kind != "mark")
        self.conversations = {name: number for number, name in enumerate(names, 1)}

        self._cursor, self._citing = db.cursor(), threading.Lock()
        self._cited: dict[int, CitedEvent] | None = None
        if not self.run.complete:
            # A live run's later states are read in the background, and must be ready when they are shown.
            self.cited()
        self.finding_entries = self._assign_findings(db)
        """The entry of each finding, by its id."""
        for claim in self.claims:
            self.owner(claim.step_id).claims.append(claim)

    def cited(self) -> dict[int, CitedEvent]:
        """The cited events. The first call searches the events, and makes the table `cited_events`."""
        with self._citing:
            if self._cited is None:
                self._cited = {}
                self._cursor.execute(read_sql(__package__, "cited_events"))
                found = self._cursor.execute(
                    "SELECT event_id, step_id, process_id, kind, ts FROM cited_events"
                )
                self._cited = {event_id: CitedEvent(*rest) for event_id, *rest in found.fetchall()}
            return self._cited

    def owner(
        self, step_id: int | None, process_id: int | None = None, attribution: str | None = None
    ) -> Entry:
        """The entry that shows the evidence of this step, or of this process if it is in no step."""
        if step_id is not None:
            return self.steps.get(step_id, self.whole_run)
        for entry in self._stepless:
            if entry.kind == attribution and process_id in entry.process_ids:
                return entry
        return self.whole_run

    def scope(self, entry: Entry) -> EvidenceScope:
        if entry.kind in ("summary", "run"):
            return EvidenceScope()
        if not entry.step:
            condition = f"attribution = {literal(entry.kind)}"
            if entry.kind == "unattributed":
                condition += f" AND {is_one_of('process_id', entry.process_ids)}"
            return of_processes(condition)
        return of_steps(member.step.step_id for member in entry.with_descendants() if member.step)

    def short(self, path: str) -> str:
        """`path` relative to the workspace or the home folder, where it is in one."""
        return "." if path == self.run.workspace else short_path(path, self.run.workspace, self.run.home)

    def _in_order(self, db: Database) -> list[Entry]:
        """All the entries. Unattributed processes follow the step after which they started."""
        leading: list[Entry] = []
        following: dict[int, list[Entry]] = defaultdict(list)
        for kind, after, count, first, last, began, ended in db.execute(
            read_sql(__package__, "stepless_processes")
        ).fetchall():
            key = (kind, first) if kind == "unattributed" else kind
            entry = Entry(kind, key, None, range(first, last + 1), count, began, ended)
            self._stepless.append(entry)
            (following[after] if after in self.steps else leading).append(entry)
        leading.sort(key=lambda entry: entry.kind == "unattributed")
        ordered = [self.summary, *([self.whole_run] if self.event_count else []), *leading]
        for root in self.steps.values():
            if not root.parent:
                members = list(root.with_descendants())
                ordered += members
                ordered += [
                    later for entry in members if entry.step for later in following[entry.step.step_id]
                ]
        return ordered

    def _assign_findings(self, db: Database) -> dict[int, Entry]:
        """Add each finding to its entry, and return the entries by finding id."""
        stepless = [found.process_id for found in self.findings if found.process_id and found.step_id is None]
        attributions = dict(
            db.execute(
                f"SELECT process_id, attribution FROM processes WHERE {is_one_of('process_id', stepless)}"
            ).fetchall()
        )
        finding_entries = {}
        for finding in self.findings:
            entry = self.owner(finding.step_id, finding.process_id, attributions.get(finding.process_id))
            entry.findings.append(finding)
            finding_entries[finding.finding_id] = entry
        return finding_entries


def _step_entries(db: Database) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    keys: set[Hashable] = set()
    for step in select_rows(db, StepPreview, read_sql(__package__, "step_previews")):
        key: Hashable = (step.conversation_id, step.key)
        key = (key, step.step_id) if key in keys else key
        keys.add(key)
        # Only an earlier step can be a parent, so that an edited file cannot make a loop.
        parent = entries.get(step.parent_step_id or 0)
        entry = Entry(
            "step", key, step, processes=step.processes, began=step.began, ended=step.ended, parent=parent
        )
        if parent:
            parent.children.append(entry)
        entries[step.step_id] = entry
    return entries
