"""Calls that do not spell out what they run (code, custom and MCP tools), found by time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agentscope.analysis.attribution.chores import (
    git_arguments,
    is_known_hook,
    is_named_like_a_hook,
    is_probe,
    known_chore,
    uses_own_repository,
)
from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.state import LinkState, Span
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.analysis.intervals import Intervals
from agentscope.knowledge.agents import INERT_TOOLS
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import all_commands

_OPEN_ACTIONS = ("code", "other", "search", "fetch", None)
_FILE_ACTIONS = ("read", "write", "delete")


class _Crew(NamedTuple):
    """Some processes, and the calls that they may work for."""

    workers: list[Process]
    steps: list[RecordedStep]


def link_open_tools(ledger: LinkState) -> None:
    steps = [step for step in ledger.calls if _may_act(ledger, step)]
    if not steps:
        return
    room = windows(ledger)
    labels = ledger.inherited()
    workers = [
        process
        for process in ledger.tree
        if process.process_id not in ledger.launchers
        if ledger.labels.get(process.process_id, labels[process.process_id]).attribution
        in ("agent", "server")
    ]
    crews = _crews(ledger, steps, workers)
    _link_children(ledger, crews, room)
    ledger.spans += (span for crew in crews for span in _spans(ledger, crew, room))


def _may_act(ledger: LinkState, step: RecordedStep) -> bool:
    link = ledger.links.get(step.step_id)
    inert = re.sub(r"[^a-z]", "", (step.tool or "").lower()) in INERT_TOOLS and step.action != "code"
    elsewhere = step.action in ("delegate", "input") or (link is not None and link.method != "path")
    return not (inert or elsewhere or step.status == "refused")


def _crews(ledger: LinkState, steps: list[RecordedStep], workers: list[Process]) -> list[_Crew]:
    """Where several agents run side by side, each one's calls are its own."""
    writers = ledger.writers
    by_agent: dict[int | None, list[RecordedStep]] = defaultdict(list)
    for step in steps:
        by_agent[_agent_of(ledger, step)].append(step)
    by_kin: dict[frozenset[int], list[Process]] = defaultdict(list)
    for worker in workers:
        kin = (*writers.above(worker), *writers.within(worker))
        by_kin[frozenset(agent for agent in kin if agent in by_agent)].append(worker)
    crews = []
    for agents, members in by_kin.items():
        own = (step for agent in (None, *agents) for step in by_agent[agent])
        crews.append(_Crew(members, sorted(own, key=lambda step: step.step_id)))
    return crews


def _agent_of(ledger: LinkState, step: RecordedStep) -> int | None:
    """None if it may be any. A log's writer need not be the agent, as in `agent | tee log`."""
    if step.writer_id is None or step.writer_id not in ledger.writers.ids:
        return None
    is_one_of_many = len(ledger.writers.ids) > 1 and ledger.tree.children(ledger.tree[step.writer_id])
    return step.writer_id if step.source == "model" or is_one_of_many else None


def _link_children(ledger: LinkState, crews: list[_Crew], room: dict[int, Window]) -> None:
    named: list[tuple[Process, list[RecordedStep]]] = []
    unnamed = []
    for workers, steps in crews:
        schedule = Schedule(steps, room)
        for worker, child in ((one, child) for one in workers for child in ledger.loose_children(one)):
            at_work = schedule.at(child.started_at)
            callers = [
                step for step in at_work if _may_start(ledger, step, worker, child, room[step.step_id])
            ]
            inside = [step for step in callers if not room[step.step_id].distance(child.started_at)]
            callers = inside or callers
            if naming := [step for step in callers if _names(step, child)]:
                named.append((child, naming))
            elif callers:
                unnamed.append((child, callers))
    _share(ledger, named, room)
    idle = [
        (child, [s for s in callers if s.step_id not in ledger.links] or callers)
        for child, callers in unnamed
    ]
    _share(ledger, idle, room)


def _share(
    ledger: LinkState, choices: list[tuple[Process, list[RecordedStep]]], room: dict[int, Window]
) -> None:
    """Calls from one reply share a window, and in order is then the best guess."""
    steps = {step.step_id: step for _, callers in choices for step in callers}
    contested: dict[tuple[int, ...], list[Process]] = defaultdict(list)
    for child, callers in choices:
        contested[tuple(sorted(step.step_id for step in callers))].append(child)
    for step_ids, children in contested.items():
        pairs = pair([(room[one], steps[one]) for one in step_ids], [(c.started_at, c) for c in children])
        firsts = {child.process_id: step for step, child in pairs}
        step = steps[step_ids[0]]
        for child in sorted(children, key=lambda process: process.process_id):
            step = firsts.get(child.process_id, step)
            sure = len(step_ids) == 1 and room[step.step_id].timed
            ledger.give(child, step, "time", 0.8 if sure else 0.5)


def _may_start(
    ledger: LinkState, step: RecordedStep, worker: Process, child: Process, window: Window
) -> bool:
    agent = known_agent(worker)
    if uses_own_repository(child) and not re.search(
        r"(?<![a-z])git(?![a-z])", f"{step.tool} {step.arguments}"
    ):
        return False
    # The known agents run no code in their own process, so their chores stay theirs.
    if step.action == "code" and window.timed and not agent:
        return True
    if is_named_like_a_hook(child) and not _names(step, child):
        return False
    if step.action == "search" and (git := git_arguments(child)):
        return git[0] in ("grep", "ls-files")
    if step.action == "shell":
        return identify(child).name in {command.program for command in all_commands(step.command or "")}
    if step.action in _FILE_ACTIONS:
        link = ledger.links.get(step.step_id)
        # The agent wrote the file itself, so a program that names the file is not the tool.
        if step.action == "write" and link and link.process_id is None and identify(child).name != "chmod":
            return False
        return any(path.rpartition("/")[2] in _words(" ".join(child.argv)) for path in step.paths)
    if known_chore(agent, child) or is_known_hook(agent, worker, child):
        return False
    return (window.timed and not agent) or _names(step, child) or not is_probe(child)


def _names(step: RecordedStep, process: Process) -> bool:
    """The call's name or arguments turn up in the command line: `run_tests` and `pytest`."""
    line = " ".join([identify(process).name, *process.argv[1:]])[:2000].lower()
    tool = (word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", (step.tool or "").lower()))
    shared = _words(step.arguments or "") & _words(line)
    return bool(shared) or any(word in line for word in tool if word != "run")


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w[\w.+-]{2,}", text[:10_000]))


def _spans(ledger: LinkState, crew: _Crew, room: dict[int, Window]) -> Iterator[Span]:
    """A file tool has a span only if its path was not found, as when that is a symbolic link."""
    timed = Intervals(
        (window.start, window.end, step)
        for step in crew.steps
        if (window := room[step.step_id]).timed
        if step.action in _OPEN_ACTIONS or (step.action in _FILE_ACTIONS and step.step_id not in ledger.links)
    )
    for worker in crew.workers:
        if ledger.step_of(worker) or worker.process_id in ledger.sessions:
            continue
        for step in timed.starting(worker.started_at, ledger.end_of(worker)):
            if step.action != "code" or not known_agent(worker):
                yield Span(worker.process_id, step.step_id, *room[step.step_id][:2])
