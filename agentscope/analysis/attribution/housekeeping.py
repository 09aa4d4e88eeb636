"""What an agent runs for itself. A process that does real work is never excused for looking routine."""

import re
from collections import Counter, defaultdict
from datetime import datetime

from agentscope.analysis.attribution.ledger import Label, Ledger, as_json
from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.matching import Argv, carried_script, plain, spellings
from agentscope.analysis.attribution.timeline import windows
from agentscope.analysis.globs import any_of, path_regex, under
from agentscope.analysis.secret_files import harmless_regex, secret_regex
from agentscope.analysis.shell import all_commands
from agentscope.knowledge.agents import FILTERS, PROBE_OPTIONS, PROBES, SCRATCH, Chore
from agentscope.store.rows import Process
from agentscope.store.schema import read_sql

_ROUTINE_RUNS = 3
_OF_A_COMMAND = ("id", "command", "wrapped")


def label_housekeeping(ledger: Ledger) -> None:
    parents = [*ledger.labelled("agent"), *(ledger.tree[number] for number in ledger.sessions)]
    loose = {child.process_id: parent for parent in parents for child in ledger.loose_children(parent)}
    if not loose:
        return
    effects = _effects(ledger, list(loose))
    runs = Counter(tuple(ledger.tree[number].argv) for number in loose)
    first_call = _first_call(ledger)
    agent_starts = _agent_starts(ledger)
    for number, parent in loose.items():
        process, work = ledger.tree[number], effects[number]
        chore = known_chore(parent, process)
        if is_hook(parent, process):
            reason = "hook"
        elif process.started_at < agent_starts.get(parent.process_id, datetime.min):
            reason = "launcher"
        elif chore and (chore.runs_profile or not work - _allowed(chore)):
            reason = "known-chore"
        elif work:
            continue
        elif is_probe(process):
            reason = "probe"
        elif first_call and process.started_at < first_call:
            reason = "start-up"
        elif (
            parent.process_id in ledger.sessions
            and process.exec_at is None
            and not ledger.tree.children(process)
        ):
            reason = "subshell"
        elif ledger.calls and runs[tuple(process.argv)] >= _ROUTINE_RUNS:
            reason = "routine"
        else:
            continue
        ledger.labels[number] = Label("housekeeping", reason)


def is_hook(parent: Process, process: Process) -> bool:
    agent = known_agent(parent)
    variable = agent.hook_variable if agent else None
    return variable is not None and variable in process.environment and variable not in parent.environment


def known_chore(parent: Process, process: Process) -> Chore | None:
    agent = known_agent(parent)
    line = carried_script(process) or " ".join(process.argv)
    chores = agent.chores if agent else ()
    return next((chore for chore in chores if re.fullmatch(chore.command, line, re.DOTALL)), None)


def is_probe(process: Process) -> bool:
    script = carried_script(process)
    if script is None:
        return any(map(_probes, spellings(process)))
    commands = list(all_commands(script))
    return any(_probes(command.argv) for command in commands) and all(
        command.builtin or command.program in FILTERS or _probes(command.argv) for command in commands
    )


def _probes(argv: Argv) -> bool:
    return bool(argv) and (plain(argv)[0] in PROBES or (len(argv) == 2 and argv[1] in PROBE_OPTIONS))


def own_state(ledger: Ledger) -> str:
    """A regular expression for the agent's own files: where it keeps its log, and what is known of it."""
    agents = {agent for process in ledger.labelled("agent") if (agent := known_agent(process))}
    logs = {step.origin for step in ledger.steps if step.origin and step.source in ("log", "file")}
    patterns = sorted(pattern for agent in agents for pattern in agent.state)
    return any_of([path_regex(patterns, _homes(ledger)), under(sorted(logs))])


def _homes(ledger: Ledger) -> list[str]:
    return [ledger.run.home] if ledger.run.home else []


def _allowed(chore: Chore) -> set[str]:
    # A program that logs in to a host reads its own saved passwords.
    connecting = {"connects", "reads-secret"} if chore.connects else set()
    return connecting | ({"reads-workspace-secret"} if chore.reads_workspace else set())


def _first_call(ledger: Ledger) -> datetime | None:
    """When the first command began, since agents prepare for their shell tool only once it is called."""
    if commands := [link.start for link in ledger.links.values() if link.method in _OF_A_COMMAND]:
        return min(commands)
    room = windows(ledger)
    stamped = [room[step.step_id].start for step in ledger.calls if room[step.step_id].timed]
    return min(stamped + [link.start for link in ledger.links.values()], default=None)


def _agent_starts(ledger: Ledger) -> dict[int, datetime]:
    """When each launcher started the agent. What it did before is part of the user's own command line."""
    starts = {}
    for launcher in ledger.launchers if ledger.steps else ():
        children = ledger.tree.children(ledger.tree[launcher])
        agents = [child for child in children if ledger.labels.get(child.process_id) == Label("agent")]
        if len(agents) == 1:
            starts[launcher] = agents[0].started_at
    return starts


def _effects(ledger: Ledger, roots: list[int]) -> dict[int, set[str]]:
    members = (
        {"process_id": process.process_id, "root": root}
        for root in roots
        for process in ledger.tree.subtree(ledger.tree[root])
    )
    homes = _homes(ledger)
    parameters = {
        "members": as_json(members),
        "harmless": any_of([own_state(ledger), path_regex(SCRATCH, homes)]),
        "workspace": under([ledger.run.workspace] if ledger.run.workspace else []),
        "secrets": secret_regex(homes),
        "not_secrets": harmless_regex(),
    }
    effects: dict[int, set[str]] = defaultdict(set)
    for root, effect in ledger.db.execute(
        read_sql("agentscope.analysis.attribution", "effects"), parameters
    ).fetchall():
        effects[root].add(effect)
    return effects
