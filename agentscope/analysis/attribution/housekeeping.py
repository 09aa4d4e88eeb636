"""What an agent runs for itself. A process that does real work is never excused for looking routine."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property

from agentscope.analysis.attribution.chores import hook_file, is_known_hook, is_probe, known_chore
from agentscope.analysis.attribution.ledger import AGENT, Label, Ledger, as_json
from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.timeline import windows
from agentscope.analysis.globs import any_of, path_regex, under
from agentscope.analysis.secret_files import harmless_regex, secret_regex
from agentscope.knowledge.agents import SCRATCH, Agent, Chore
from agentscope.store.rows import Process
from agentscope.store.schema import read_sql

_ROUTINE_RUNS = 3
_OF_A_COMMAND = ("id", "command", "wrapped")


def label_housekeeping(ledger: Ledger) -> None:
    parents = [*ledger.labelled("agent"), *(ledger.tree[number] for number in ledger.sessions)]
    loose = {parent.process_id: list(ledger.loose_children(parent)) for parent in parents}
    if not any(loose.values()):
        return
    excuses = _Excuses(ledger, [child for children in loose.values() for child in children])
    for number, children in loose.items():
        parent = ledger.tree[number]
        agent = known_agent(parent) if children else None
        for child in children:
            if reason := excuses.reason(agent, parent, child):
                ledger.labels[child.process_id] = Label("housekeeping", reason)


class _Excuses:
    def __init__(self, ledger: Ledger, loose: list[Process]) -> None:
        self._ledger = ledger
        self._effects = _effects(ledger, loose)
        self._runs = Counter(tuple(process.argv) for process in loose)
        self._first_call = _first_call(ledger)
        self._agent_starts = _agent_starts(ledger)

    def reason(self, agent: Agent | None, parent: Process, process: Process) -> str | None:
        if is_known_hook(agent, parent, process):
            return "hook"
        if process.started_at < self._agent_starts.get(parent.process_id, datetime.min):
            return "launcher"
        work = self._effects.get(process.process_id, set())
        if (chore := known_chore(agent, process)) and (chore.runs_profile or work <= _allowed(chore)):
            return "known-chore"
        if work <= {"writes"} and self._looks_like_a_hook(parent, process):
            return "hook"
        return None if work else self._reason_if_idle(parent, process)

    def _looks_like_a_hook(self, parent: Process, process: Process) -> bool:
        """The user's hooks were there before the run, and nobody types them into a shell."""
        name = hook_file(process)
        return (
            bool(name) and parent.process_id not in self._ledger.sessions and name not in self._changed_names
        )

    def _reason_if_idle(self, parent: Process, process: Process) -> str | None:
        ledger = self._ledger
        if is_probe(process):
            return "probe"
        if self._first_call and process.started_at < self._first_call:
            return "start-up"
        if parent.process_id in ledger.sessions and not (process.exec_at or ledger.tree.children(process)):
            return "subshell"
        return "routine" if ledger.calls and self._runs[tuple(process.argv)] >= _ROUTINE_RUNS else None

    @cached_property
    def _changed_names(self) -> set[str]:
        query = (
            "SELECT DISTINCT string_split(unnest([path, new_path]), '/')[-1] FROM files "
            "WHERE op NOT IN ('open', 'read') AND error IS NULL"
        )
        return {name for (name,) in self._ledger.db.execute(query).fetchall()}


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
        agents = [child for child in children if ledger.labels.get(child.process_id) == AGENT]
        if len(agents) == 1:
            starts[launcher] = agents[0].started_at
    return starts


def _effects(ledger: Ledger, roots: list[Process]) -> dict[int, set[str]]:
    root_of = {process.process_id: root.process_id for root in roots for process in ledger.tree.subtree(root)}
    homes = _homes(ledger)
    parameters = {
        "members": as_json(root_of),
        "roots": as_json(root_of.values()),
        "harmless": any_of([own_state(ledger), path_regex(SCRATCH, homes)]),
        "workspace": under([ledger.run.workspace] if ledger.run.workspace else []),
        "secrets": secret_regex(homes),
        "not_secrets": harmless_regex(),
    }
    effects: dict[int, set[str]] = defaultdict(set)
    for root, effect in ledger.db.execute(read_sql(__package__, "effects"), parameters).fetchall():
        effects[root].add(effect)
    return effects
