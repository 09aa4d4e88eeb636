"""The small part of a recording that stays in memory: a line for each step, the findings and the claims."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from agentscope.model.conclusions import Claim, Finding
from agentscope.model.step import Action, Status, StepKind
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, literal, read_sql, select_rows
from agentscope.text import short_path
from agentscope.tui.model.scope import Scope, is_one_of, of_processes, of_steps

EntryKind = Literal["summary", "run", "agent", "housekeeping", "server", "unattributed", "step"]


class Cited(NamedTuple):
    """An event that a finding or claim rests on."""

    step_id: int | None
    process_id: int | None
    kind: str


@dataclass(slots=True, kw_only=True)
class Headline:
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
    names_path: bool
    line: str

    @property
    def acts(self) -> bool:
        """A tool call, or a command that the user typed: not just words."""
        return self.kind == "tool" or self.action is not None


@dataclass(slots=True, eq=False)
class Entry:
    """A row of the list of steps: a step, or some other part of the run."""

    kind: EntryKind
    key: Hashable
    """The same in a later snapshot of a live run, where a step's number may not be."""
    step: Headline | None = None
    process_ids: range = range(0)
    """For what belongs to no step: the span of its processes."""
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

    def family(self) -> "Iterator[Entry]":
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


class Outline:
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
        self._loose: list[Entry] = []
        self.entries = self._in_order(db)
        self.by_key = {entry.key: entry for entry in self.entries}
        spoken = (entry.step for entry in self.steps.values() if not entry.parent)
        names = dict.fromkeys(step.conversation_id for step in spoken if step and step.kind != "mark")
        self.conversations = {name: number for number, name in enumerate(names, 1)}

        db.execute(read_sql(__package__, "cited"))
        cited = db.execute("SELECT event_id, step_id, process_id, kind FROM cited_events").fetchall()
        self.cited = {event_id: Cited(*rest) for event_id, *rest in cited}
        self.homes = self._place_findings(db)
        """The entry of each finding, by its id."""
        for claim in self.claims:
            self.owner(claim.step_id).claims.append(claim)

    def owner(
        self, step_id: int | None, process_id: int | None = None, attribution: str | None = None
    ) -> Entry:
        """The entry whose evidence holds an event or process like this."""
        if step_id is not None:
            return self.steps.get(step_id, self.whole_run)
        for entry in self._loose:
            if entry.kind == attribution and process_id in entry.process_ids:
                return entry
        return self.whole_run

    def scope(self, entry: Entry) -> Scope:
        if entry.kind in ("summary", "run"):
            return Scope()
        if not entry.step:
            whose = f"attribution = {literal(entry.kind)}"
            if entry.kind == "unattributed":
                whose += f" AND {is_one_of('process_id', entry.process_ids)}"
            return of_processes(whose)
        return of_steps(member.step.step_id for member in entry.family() if member.step)

    def short(self, path: str) -> str:
        return "." if path == self.run.workspace else short_path(path, self.run.workspace, self.run.home)

    def _in_order(self, db: Database) -> list[Entry]:
        standing: list[Entry] = []
        following: dict[int, list[Entry]] = defaultdict(list)
        for kind, after, count, first, last, began, ended in db.execute(
            read_sql(__package__, "loose")
        ).fetchall():
            key = (kind, first) if kind == "unattributed" else kind
            entry = Entry(kind, key, None, range(first, last + 1), count, began, ended)
            self._loose.append(entry)
            (following[after] if after in self.steps else standing).append(entry)
        standing.sort(key=lambda entry: entry.kind == "unattributed")
        ordered = [self.summary, *([self.whole_run] if self.event_count else []), *standing]
        for root in self.steps.values():
            if not root.parent:
                family = list(root.family())
                ordered += family
                ordered += [
                    loose for entry in family if entry.step for loose in following[entry.step.step_id]
                ]
        return ordered

    def _place_findings(self, db: Database) -> dict[int, Entry]:
        stepless = [found.process_id for found in self.findings if found.process_id and found.step_id is None]
        whose = dict(
            db.execute(
                f"SELECT process_id, attribution FROM processes WHERE {is_one_of('process_id', stepless)}"
            ).fetchall()
        )
        homes = {}
        for finding in self.findings:
            home = self.owner(finding.step_id, finding.process_id, whose.get(finding.process_id))
            home.findings.append(finding)
            homes[finding.finding_id] = home
        return homes


def _step_entries(db: Database) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    keys: set[Hashable] = set()
    for step in select_rows(db, Headline, read_sql(__package__, "headlines")):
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
