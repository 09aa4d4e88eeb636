"""What a reviewer wants to know about one run, gathered in a fixed number of queries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from agentscope.analysis.attribution.own_folders import own_folders
from agentscope.analysis.facts.file_history import NET_CHANGES, FileHistory
from agentscope.analysis.facts.network import agents_model_calls
from agentscope.errors import AgentscopeError
from agentscope.knowledge import places
from agentscope.knowledge.agents import AGENTS
from agentscope.model.conclusions import Claim, Finding, Judgement, Scope
from agentscope.model.run import Gap, Process, Run
from agentscope.patterns.globs import any_of, path_regex, under
from agentscope.policy.reading import parse_policy
from agentscope.report.notable import Commands, notable_commands
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, read_sql, select_rows

MOST_CHANGES = 1000
_LONGEST_TASK = 4000

# Tools keep these for themselves wherever they are. Temporary folders count only outside the workspace.
_GENERATED = f"{places.CACHES} {places.INSTALL_TARGETS} .git .venv venv *.egg-info".split()
_AGENT_STATE = [pattern for agent in AGENTS for pattern in agent.state]
_SCRATCH = f"{places.TEMP_FOLDERS} {places.NOT_STORAGE}".split()
# What a push or fetch writes in a bare repository, which can have any name. Hooks and config are not here.
_GIT_STORAGE = (
    r"(?:objects/(?:[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]{40,64}\.\w+|info/packs)"
    r"|(?:logs/)?refs/(?:heads|tags|remotes|notes)/.+|logs/HEAD|info/refs|packed-refs)"
)


class Suppressed(NamedTuple):
    finding: Finding
    reason: str


@dataclass(slots=True)
class Change:
    path: str
    change: Literal["created", "modified", "written", "deleted"]
    """`written` was renamed into place, which may or may not have replaced a file."""
    in_workspace: bool
    step_id: int | None
    event_id: int


@dataclass(slots=True, kw_only=True)
class Host:
    name: str
    ports: list[int | None]
    connections: int
    failed: int
    bytes_sent: int
    bytes_received: int
    model: bool
    loopback: bool
    dns: bool
    event_id: int | None
    step_id: int | None

    @property
    def label(self) -> str:
        """With its ports, as in a URL."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        ports = ",".join(str(port) for port in self.ports if port is not None)
        return f"{name}:{ports}" if ports else name

    @property
    def kind(self) -> str:
        return "model" if self.model else "DNS" if self.dns else "local" if self.loopback else "remote"


@dataclass(slots=True, kw_only=True)
class Summary:
    path: Path
    run: Run
    task: str | None
    step_count: int
    """Without marks and history, so 0 means that there is no transcript of this run."""
    process_count: int
    event_count: int
    claims: list[Claim]
    findings: list[Finding]
    suppressed: list[Suppressed]
    scope: Scope | None
    changes: list[Change]
    """The first `MOST_CHANGES` of `change_count`: the workspace's first, each part by path."""
    change_count: int
    routine_change_count: int
    """Temporary files, caches, packages, and git's or the agent's state, which `changes` leaves out."""
    installs: Commands
    commits: Commands
    publishes: Commands
    hosts: list[Host]
    gaps: list[Gap]
    digest: str | None = None
    """Set once the evidence has been found to match it."""


def summarize(recording: Recording, judgement: Judgement | None = None) -> Summary:
    """Uses the conclusions in `recording`. `judgement` is for those reached under another policy."""
    db, run = recording.db, recording.run
    steps, processes, events = db.execute(
        "SELECT (SELECT count(*) FROM derived_steps WHERE kind <> 'mark' AND history IS NOT true), "
        "(SELECT count(*) FROM evidence_processes), (SELECT count(*) FROM evidence_events)"
    ).fetchall()[0]
    change_count, routine_count, changes = _changes(recording)
    installs, commits, publishes = notable_commands(db)
    return Summary(
        path=recording.path,
        run=run,
        task=_task(db),
        step_count=steps,
        process_count=processes,
        event_count=events,
        claims=recording.claims(),
        findings=recording.findings(),
        suppressed=_suppressed(db),
        scope=judgement.scope if judgement else _scope(recording),
        changes=changes,
        change_count=change_count,
        routine_change_count=routine_count,
        installs=installs,
        commits=commits,
        publishes=publishes,
        hosts=_hosts(db),
        gaps=recording.gaps(),
    )


def _scope(recording: Recording) -> Scope | None:
    """A strict policy with no stored answer must not pass for a clean run."""
    try:
        if (scope := recording.scope()) or not parse_policy(recording.run.policy or "", "The policy").strict:
            return scope
    except AgentscopeError as error:
        return Scope("cannot tell", [str(error)])
    return Scope("cannot tell", ["This file does not hold the answer. `agentscope check` works it out."])


def _task(db: Database) -> str | None:
    found = db.execute(
        f"SELECT text[:{_LONGEST_TASK}] FROM derived_steps WHERE kind = 'user' AND by_human AND text <> '' "
        "ORDER BY history, step_id LIMIT 1"
    ).fetchall()
    return str(found[0][0]) if found else None


def _suppressed(db: Database) -> list[Suppressed]:
    source = "suppressed_findings ORDER BY finding_id, rule, message, suppressed"
    reasons = db.execute(f"SELECT suppressed FROM {source}").fetchall()
    findings = select_rows(db, Finding, source) if reasons else []
    return [Suppressed(finding, reason) for finding, (reason,) in zip(findings, reasons, strict=True)]


def _changes(recording: Recording) -> tuple[int, int, list[Change]]:
    db, run, steps = recording.db, recording.run, recording.steps()
    agents = select_rows(db, Process, "processes WHERE attribution = 'agent'")
    own = own_folders(db, run, agents, steps) if any(step.kind != "mark" for step in steps) else []
    homes = [run.home] if run.home else []
    parameters = {
        "workspace": run.workspace and run.workspace.rstrip("/") + "/",
        "home": run.home and run.home.rstrip("/") + "/",
        "generated": path_regex(_GENERATED, homes),
        "agent_state": any_of([path_regex(_AGENT_STATE, homes), under(own)]),
        "scratch": path_regex(_SCRATCH, []),
        "git_storage": _GIT_STORAGE,
        "most": MOST_CHANGES,
        "changes": FileHistory(db).as_parameter(),
    }
    query = f"WITH net_changes AS {NET_CHANGES} FROM (\n{read_sql('agentscope.report', 'changes')})"
    count, routine, rows = db.execute(query, parameters).fetchall()[0]
    return count, routine, [Change(*row) for row in rows or ()]


def _hosts(db: Database) -> list[Host]:
    hosts = read_sql("agentscope.report", "hosts").format(model_calls=agents_model_calls(db))
    return select_rows(db, Host, f"({hosts}) ORDER BY dns, model, loopback, bytes_sent DESC, name, event_id")
