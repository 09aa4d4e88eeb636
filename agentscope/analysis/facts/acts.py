"""Who did something, and as part of which step."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import translate
from functools import cache
from re import Pattern, compile
from typing import Any, TypeVar

import msgspec

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge.utilities import CONVEYORS, COPIERS, SENDERS
from agentscope.model.run import Attribution, Process, RecordedStep
from agentscope.patterns.programs import Program, identify
from agentscope.store.schema import read_sql

Row = TypeVar("Row")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, slots=True, kw_only=True)
class EventRef:
    """One event, or the first of several alike."""

    event_id: int
    ts: datetime
    process_id: int
    step_id: int | None


def select(case: RunFacts, row_type: type[Row], query: str, **parameters: Any) -> list[Row]:
    """The rows of the .sql file called `query`, which lies beside the module of `row_type`."""
    sql = read_sql(row_type.__module__.rpartition(".")[0], query)
    rows = case.db.execute(f"SELECT to_json(found) FROM (\n{sql}\n) found", parameters).fetchall()
    decode = msgspec.json.Decoder(row_type).decode
    return [decode(row) for (row,) in rows]


def id_list(ids: Iterable[int]) -> str:
    """A parameter to cast to INTEGER[]. DuckDB binds a long Python list very slowly."""
    return str(list(ids))


def happened(case: RunFacts, *kinds: str) -> bool:
    """Whether the run has any event of these kinds, so that a quiet run costs few queries."""
    return not case.fact(_kinds).isdisjoint(kinds)


def _kinds(case: RunFacts) -> set[str]:
    return {kind for (kind,) in case.db.execute("SELECT DISTINCT kind FROM evidence_events").fetchall()}


def program_of(case: RunFacts, process_id: int) -> Program:
    return case.fact(programs)[process_id]


def step_of(case: RunFacts, act: EventRef) -> RecordedStep | None:
    return None if act.step_id is None else case.steps.get(act.step_id)


def side_of(case: RunFacts, process_id: int) -> Attribution:
    """Its attribution, except that the `curl` of `record -- sh -c 'curl ...'` is no agent."""
    attribution = case.tree[process_id].attribution
    if attribution == "agent" and not has_transcript(case):
        program = program_of(case, process_id)
        is_tool = program.language == "shell" or program.roles
        if is_tool or is_one_of(case, process_id, f"{SENDERS} {CONVEYORS} {COPIERS} rm"):
            return "unattributed"
    return attribution


def is_resident(case: RunFacts, process_id: int) -> bool:
    """The agent, or one of the processes that it runs for itself."""
    return side_of(case, process_id) in ("agent", "housekeeping", "server")


def actor_of(case: RunFacts, act: EventRef) -> Attribution:
    """A tool that runs inside the agent or a server acts for its step."""
    return "step" if act.step_id is not None else side_of(case, act.process_id)


def is_agents_own(case: RunFacts, act: EventRef) -> bool:
    """The agent, its housekeeping or one of its servers did it, for no step."""
    return act.step_id is None and is_resident(case, act.process_id)


def is_users_own(case: RunFacts, act: EventRef) -> bool:
    """The user typed the command."""
    step = step_of(case, act)
    return bool(step and step.by_human and case.policy.trust_prompt)


def has_transcript(case: RunFacts) -> bool:
    return case.fact(_has_transcript)


def _has_transcript(case: RunFacts) -> bool:
    return any(step.kind != "mark" for step in case.steps.values())


def name_of(case: RunFacts, process_id: int) -> str:
    if case.tree[process_id].attribution == "agent" and has_transcript(case):
        return "the agent"
    return program_of(case, process_id).name


def is_one_of(case: RunFacts, process_id: int, names: str) -> bool:
    """Whether its program is among `names`, which are separated by spaces and may hold `*`."""
    return bool(names and _any_name(names).match(program_of(case, process_id).name))


@cache
def _any_name(names: str) -> Pattern[str]:
    return compile("|".join(map(translate, names.split())))


def lineage(case: RunFacts, process_id: int) -> Iterator[Process]:
    """The process and its ancestors, nearest first, short of the agent and whatever launched it."""
    process = case.tree[process_id]
    yield process
    for ancestor in case.tree.ancestors(process):
        if ancestor.attribution == "agent":
            return
        yield ancestor


def below(case: RunFacts, chosen: Callable[[Process], bool]) -> dict[int, Process]:
    """Each chosen process and its descendants, with the nearest chosen one. Never the agent's launcher."""
    nearest: dict[int, Process] = {}
    for process in case.tree:
        if process.attribution == "agent" and has_transcript(case):
            continue
        if chosen(process):
            nearest[process.process_id] = process
        elif process.parent_id in nearest:
            nearest[process.process_id] = nearest[process.parent_id]
    return nearest


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def programs(case: "RunFacts") -> dict[int, Program]:
    """Each process's program, by process_id. Ask for it through `case.fact`."""
    return {process.process_id: identify(process) for process in case.tree}
