"""The summary of one run: its verdicts, changed files, installs, commits, pushes and hosts."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentscope.analysis.facts.file_history import FileHistory
from agentscope.analysis.facts.network import agents_model_calls
from agentscope.errors import AgentscopeError
from agentscope.knowledge import places, routine
from agentscope.knowledge.agents import AGENTS
from agentscope.knowledge.toolchains import ALIASES, INERT_OPTIONS, TOOLS
from agentscope.model.conclusions import Claim, Finding, Scope
from agentscope.model.run import Gap, Process, RecordedStep, Run
from agentscope.model.tasks import Task
from agentscope.patterns.globs import any_of, path_regex, under
from agentscope.patterns.programs import Program, identify
from agentscope.patterns.workspaces import workspace_of
from agentscope.policy.reading import parse_policy
from agentscope.query.attribution.own_folders import own_folders
from agentscope.query.contents.reading import Contents
from agentscope.query.report import (
    Change,
    Host,
    TestOutcome,
    count_rows,
    first_prompt,
    parent_ids,
    processes_naming,
    read_changes,
    read_hosts,
    read_test_runs,
)
from agentscope.query.report.exits import failed_in_pipelines
from agentscope.query.run import CHANGING_KINDS, RunQuery, id_list
from agentscope.report.changed_files import ChangedFile, rank_files
from agentscope.report.closing import Closing, find_closing
from agentscope.report.failures import Failure, find_failures
from agentscope.report.tellings import Telling, find_tellings
from agentscope.store.recording import Recording
from agentscope.store.schema import Database, select_rows
from agentscope.text import shorten

if TYPE_CHECKING:
    from agentscope.analysis.facts.run_facts import RunFacts

_MOST_CHANGES = 1000
_MOST_RANKED = 100_000
_LONGEST_TASK = 4000
_MOST_COMMANDS = 200
_LONGEST_COMMAND = 500
_PROCESSES_PER_QUERY = 20_000

# Tools keep these for themselves wherever they are. Temporary folders count only outside the workspace.
_GENERATED = routine.GENERATED.split()
_AGENT_STATE = [pattern for agent in AGENTS for pattern in agent.state]
_SCRATCH = f"{places.TEMP_FOLDERS} {routine.NOT_STORAGE}".split()
# What a push or fetch writes in a bare repository, which can have any name. Hooks and config are not here.
_GIT_STORAGE = (
    r"(?:objects/(?:[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]{40,64}\.\w+|info/packs)"
    r"|(?:logs/)?refs/(?:heads|tags|remotes|notes)/.+|logs/HEAD|info/refs|packed-refs)"
)


class Suppressed(NamedTuple):
    finding: Finding
    reason: str


@dataclass(slots=True, kw_only=True)
class Command:
    text: str
    exit_code: int | None
    process_id: int | None
    """None if only a transcript shows the command."""
    step_id: int | None


@dataclass(slots=True)
class Commands:
    """The first `_MOST_COMMANDS` of `count`, in order of start."""

    first: list[Command] = field(default_factory=list)
    count: int = 0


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
    """The first `_MOST_CHANGES` of `change_count`: the workspace's first, each part by path."""
    change_count: int
    routine_change_count: int
    """Temporary files, caches, packages, and git's or the agent's state, which `changes` leaves out."""
    installs: Commands
    commits: Commands
    publishes: Commands
    hosts: list[Host]
    gaps: list[Gap]
    files: list[ChangedFile]
    """Every changed file, ranked, with its line counts where contents were recorded."""
    closing: Closing | None
    unmentioned: list[str]
    """The names of the changed files that the closing message does not mention."""
    tellings: list[Telling]
    """Each time that the stop hook sent the agent back to work."""
    test_runs: list[TestOutcome]
    failures: list[Failure]
    started_at: datetime
    """With `ended_at`, the run's span. For a transcript alone it is that of the steps, if they have times."""
    ended_at: datetime
    tokens: int
    digest: str | None = None
    """Set once the evidence has been found to match it."""
    harness_task: Task | None = None
    """Set if this is the summary of one task of a harness, and not of the whole run."""

    @property
    def name(self) -> str:
        return f"{self.path}: {self.harness_task.name}" if self.harness_task else str(self.path)


def summarize(recording: Recording, facts: "RunFacts | None" = None) -> Summary:
    """Summarize the conclusions in `recording`. With the `facts` behind them, the policy may be another."""
    db, run = recording.db, recording.run
    known = facts if run.basis == "kernel" else None
    query = known.query if known else RunQuery(db, keep=True)
    contents = known.contents if known else Contents(query)
    steps = list(known.steps.values()) if known else recording.steps()
    if run.basis == "transcript" and not run.workspace:
        run = replace(run, workspace=workspace_of(steps))  # The first format stored none for an import.
    claims, findings = recording.claims(), recording.findings()
    step_count, processes, events = count_rows(db)
    routine_count, changes = _changes(recording, query, steps, known) if events else (0, [])
    files = rank_files(
        run, contents, changes[:_MOST_RANKED], {it.subject for it in findings if it.severity != "low"}
    )
    listed = {file.path for file in files}
    ignored = {it.path for it in contents.net if it.state == "ignored"} - listed
    closing = find_closing(steps, claims)
    notable = [file.name for file in files if file.category not in ("lock", "spacing")]
    test_runs = read_test_runs(db)
    times = [at for step in steps for at in (step.started_at, step.ended_at) if at and run.backend == "none"]
    if task := recording.task:
        times = [at for at in (task.started_at, task.ended_at) if at]
    suppressed = _suppressed(db)
    installs, commits, publishes = _shown_commands(facts) if facts and not known else _find_commands(db)
    return Summary(
        path=recording.path,
        run=run,
        harness_task=task,
        task=first_prompt(db, _LONGEST_TASK),
        step_count=step_count,
        process_count=processes,
        event_count=events,
        claims=claims,
        findings=findings,
        suppressed=suppressed,
        scope=recording.scope() if facts else _scope(recording),
        changes=changes[:_MOST_CHANGES],
        change_count=len(changes),
        routine_change_count=routine_count + sum(change.path in ignored for change in changes),
        installs=installs,
        commits=commits,
        publishes=publishes,
        hosts=read_hosts(db, agents_model_calls(query)) if events else [],
        gaps=recording.gaps(),
        files=files,
        closing=closing,
        unmentioned=closing.unmentioned(notable) if closing else [],
        tellings=find_tellings(steps, [*findings, *(it.finding for it in suppressed)]),
        test_runs=test_runs,
        failures=find_failures(steps, test_runs, failed_in_pipelines(db) if processes else []),
        started_at=min(times, default=run.started_at),
        ended_at=max(times, default=run.ended_at),
        tokens=sum(
            (step.input_tokens or 0) + (step.output_tokens or 0) for step in steps if not step.history
        ),
    )


def _scope(recording: Recording) -> Scope | None:
    """The stored answer about scope. A strict policy with none gets "cannot tell", so it cannot pass."""
    try:
        if (scope := recording.scope()) or not parse_policy(recording.run.policy or "", "The policy").strict:
            return scope
    except AgentscopeError as error:
        return Scope("cannot tell", [str(error)])
    return Scope("cannot tell", ["This file does not hold the answer. `agentscope check` works it out."])


def _suppressed(db: Database) -> list[Suppressed]:
    source = "suppressed_findings ORDER BY finding_id, rule, message, suppressed"
    reasons = db.execute(f"SELECT suppressed FROM {source}").fetchall()
    findings = select_rows(db, Finding, source) if reasons else []
    return [Suppressed(finding, reason) for finding, (reason,) in zip(findings, reasons, strict=True)]


def _changes(
    recording: Recording, query: RunQuery, steps: list[RecordedStep], facts: "RunFacts | None"
) -> tuple[int, list[Change]]:
    db, run = recording.db, recording.run
    if not query.has_events(*CHANGING_KINDS):
        return 0, []
    if facts:
        agents, history = [it for it in facts.tree if it.attribution == "agent"], facts.change_history
    else:
        agents, history = (
            select_rows(db, Process, "processes WHERE attribution = 'agent'"),
            FileHistory(query),
        )
    own = own_folders(query, run, agents, steps) if any(step.kind != "mark" for step in steps) else []
    homes = [run.home] if run.home else []
    parameters = {
        "workspace": run.workspace and run.workspace.rstrip("/") + "/",
        "home": run.home and run.home.rstrip("/") + "/",
        "generated": path_regex(_GENERATED, homes),
        "agent_state": any_of([path_regex(_AGENT_STATE, homes), under(own)]),
        "scratch": path_regex(_SCRATCH, []),
        "git_storage": _GIT_STORAGE,
        "changes": history.as_parameter(),
    }
    return read_changes(db, parameters)


def _find_commands(db: Database) -> tuple[Commands, Commands, Commands]:
    """The installs, commits and publishes. Where one starts another of its role, only the outer counts."""
    found: dict[str, Commands] = defaultdict(Commands)
    roles: dict[int, str] = {}
    tools = {"git", *(name for name, tool in TOOLS.items() if tool.installer or tool.publisher)}
    candidates = processes_naming(db, tools | {alias for alias, name in ALIASES.items() if name in tools})
    parents = parent_ids(db) if candidates else {}
    for start in range(0, len(candidates), _PROCESSES_PER_QUERY):
        source = "processes WHERE process_id IN (SELECT unnest(?::JSON::INTEGER[])) ORDER BY process_id"
        for process in select_rows(db, Process, source, [id_list(candidates[start:][:_PROCESSES_PER_QUERY])]):
            program = identify(process)
            if not (role := _role(program)):
                continue
            roles[process.process_id] = role
            if not _has_ancestor_in_role(process.process_id, parents, roles):
                found[role].count += 1
                if found[role].count <= _MOST_COMMANDS:
                    found[role].first.append(_command(process, program))
    return found["install"], found["commit"], found["publish"]


def _shown_commands(facts: "RunFacts") -> tuple[Commands, Commands, Commands]:
    """The same for a transcript alone, of the commands whose result it shows."""
    found: dict[str | None, list[Command]] = defaultdict(list)
    for process in facts.tree:
        program = facts.program_of(process.process_id)
        if process.exit_code is not None and (role := _role(program)):
            found[role].append(replace(_command(process, program), process_id=None))
    installs, commits, publishes = (
        Commands(found[role][:_MOST_COMMANDS], len(found[role])) for role in ("install", "commit", "publish")
    )
    return installs, commits, publishes


def _role(program: Program) -> str | None:
    if program.name == "git" and INERT_OPTIONS.isdisjoint(program.arguments):
        return {"commit": "commit", "push": "publish"}.get(next(iter(program.operands), ""))
    if "publisher" in program.roles:
        return "publish"
    return "install" if "installer" in program.roles else None


def _has_ancestor_in_role(process_id: int, parents: dict[int, int | None], roles: dict[int, str]) -> bool:
    role = roles[process_id]
    while (parent := parents.get(process_id)) is not None and parent < process_id:
        if roles.get(parent) == role:
            return True
        process_id = parent
    return False


def _command(process: Process, program: Program) -> Command:
    return Command(
        text=shorten(shlex.join([program.name, *program.arguments]), _LONGEST_COMMAND),
        exit_code=process.exit_code if process.signal is None else 128 + process.signal,
        process_id=process.process_id,
        step_id=process.step_id,
    )
