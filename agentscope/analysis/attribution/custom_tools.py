"""Linking by time the calls that do not say what they run: code blocks, custom tools and MCP tools."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agentscope.analysis.attribution.containers import Sandboxes
from agentscope.analysis.attribution.state import LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, pair, step_windows
from agentscope.analysis.intervals import Intervals
from agentscope.knowledge.agents import INERT_TOOLS
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.agents import (
    git_arguments,
    is_known_hook,
    is_named_like_a_hook,
    is_our_hook,
    is_probe,
    known_agent,
    known_housekeeping,
    uses_own_repository,
)
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import all_commands
from agentscope.query.attribution.queries import WorkInterval

_CUSTOM_ACTIONS = ("code", "other", "search", "fetch", None)
_FILE_ACTIONS = ("read", "write", "delete")


class _WorkerGroup(NamedTuple):
    """Agent and server processes, and the calls that they may work for."""

    workers: list[Process]
    steps: list[RecordedStep]


def link_custom_tools(state: LinkState) -> None:
    """Give such calls the processes that started, and the agent's events, while they were running."""
    steps = [step for step in state.calls if _may_act(state, step)]
    if not steps:
        return
    windows = step_windows(state)
    labels = state.all_labels()
    workers = [
        process
        for process in state.tree
        if process.process_id not in state.launchers
        if state.labels.get(process.process_id, labels[process.process_id]).attribution in ("agent", "server")
    ]
    groups = _worker_groups(state, steps, workers)
    sandboxes = Sandboxes(state, steps, [child for it in workers for child in state.unlabelled_children(it)])
    _link_children(state, groups, windows, sandboxes)
    state.intervals += (span for it in groups for span in _work_intervals(state, it, windows, sandboxes))


def _may_act(state: LinkState, step: RecordedStep) -> bool:
    """Whether the step may have done something that is not linked yet."""
    link = state.links.get(step.step_id)
    inert = re.sub(r"[^a-z]", "", (step.tool or "").lower()) in INERT_TOOLS and step.action != "code"
    elsewhere = step.action in ("delegate", "input") or (link is not None and link.method != "path")
    return not (inert or elsewhere or step.status == "refused")


def _worker_groups(state: LinkState, steps: list[RecordedStep], workers: list[Process]) -> list[_WorkerGroup]:
    """Group workers and steps by agent, so that parallel agents do not get each other's calls."""
    writers = state.writers
    by_agent: dict[int | None, list[RecordedStep]] = defaultdict(list)
    for step in steps:
        by_agent[_agent_of(state, step)].append(step)
    by_related_agents: dict[frozenset[int], list[Process]] = defaultdict(list)
    for worker in workers:
        related = (*writers.above(worker), *writers.within(worker))
        by_related_agents[frozenset(agent for agent in related if agent in by_agent)].append(worker)
    groups = []
    for agents, members in by_related_agents.items():
        own = (step for agent in (None, *agents) for step in by_agent[agent])
        groups.append(_WorkerGroup(members, sorted(own, key=lambda step: step.step_id)))
    return groups


def _agent_of(state: LinkState, step: RecordedStep) -> int | None:
    """Return the agent process that made the call, or None if it may be any.

    A log's writer need not be the agent, as in `agent | tee log`.
    """
    if step.writer_id is None or step.writer_id not in state.writers.ids:
        return None
    is_one_of_many = len(state.writers.ids) > 1 and state.tree.children(state.tree[step.writer_id])
    return step.writer_id if step.source == "model" or is_one_of_many else None


def _link_children(
    state: LinkState, groups: list[_WorkerGroup], windows: dict[int, Window], sandboxes: Sandboxes
) -> None:
    """Link each unlabelled child of a worker to a running call, preferring a call that names it."""
    named: list[tuple[Process, list[RecordedStep]]] = []
    unnamed = []
    for workers, steps in groups:
        schedule = Schedule(steps, windows)
        for worker, child in ((one, child) for one in workers for child in state.unlabelled_children(one)):
            at_work = (step for step in schedule.at(child.started_at) if sandboxes.may_start(step, child))
            callers = [
                step for step in at_work if _may_start(state, step, worker, child, windows[step.step_id])
            ]
            inside = [step for step in callers if not windows[step.step_id].distance(child.started_at)]
            callers = inside or callers
            if naming := [step for step in callers if _is_named_in(step, child)]:
                named.append((child, naming))
            elif callers:
                unnamed.append((child, callers))
    _assign_children(state, named, windows)
    idle = [
        (child, [s for s in callers if s.step_id not in state.links] or callers) for child, callers in unnamed
    ]
    _assign_children(state, idle, windows)


def _assign_children(
    state: LinkState, choices: list[tuple[Process, list[RecordedStep]]], windows: dict[int, Window]
) -> None:
    """Assign each child to one of its possible calls, in order where several calls share a window."""
    steps = {step.step_id: step for _, callers in choices for step in callers}
    contested: dict[tuple[int, ...], list[Process]] = defaultdict(list)
    for child, callers in choices:
        contested[tuple(sorted(step.step_id for step in callers))].append(child)
    for step_ids, children in contested.items():
        pairs = pair([(windows[one], steps[one]) for one in step_ids], [(c.started_at, c) for c in children])
        firsts = {child.process_id: step for step, child in pairs}
        step = steps[step_ids[0]]
        for child in sorted(children, key=lambda process: process.process_id):
            step = firsts.get(child.process_id, step)
            sure = len(step_ids) == 1 and windows[step.step_id].timed
            state.assign(child, step, "time", 0.8 if sure else 0.5)


def _may_start(state: LinkState, step: RecordedStep, worker: Process, child: Process, window: Window) -> bool:
    """Whether `child` could be the step's work, and not the agent's housekeeping."""
    agent = known_agent(worker)
    if uses_own_repository(child) and not re.search(
        r"(?<![a-z])git(?![a-z])", f"{step.tool} {step.arguments}"
    ):
        return False
    # An agent may stop within milliseconds of its last call, which is inside that call's slack.
    if is_our_hook(child) and window.distance(child.started_at):
        return False
    # The known agents run no code in their own process, so their housekeeping is no code block's.
    if step.action == "code" and window.timed and not agent:
        return True
    if is_named_like_a_hook(child) and not _is_named_in(step, child):
        return False
    if step.action == "search" and (git := git_arguments(child)):
        return git[0] in ("grep", "ls-files")
    if step.action == "shell":
        return identify(child).name in {command.program for command in all_commands(step.command or "")}
    if step.action in _FILE_ACTIONS:
        link = state.links.get(step.step_id)
        # The agent wrote the file itself, so a program that names the file is not the tool.
        if step.action == "write" and link and link.process_id is None and identify(child).name != "chmod":
            return False
        return any(path.rpartition("/")[2] in _words(" ".join(child.argv)) for path in step.paths)
    if known_housekeeping(agent, child) or is_known_hook(agent, worker, child):
        return False
    return (window.timed and not agent) or _is_named_in(step, child) or not is_probe(child)


def _is_named_in(step: RecordedStep, process: Process) -> bool:
    """Whether the call's name or arguments occur in the command line, as `run_tests` does in `pytest`."""
    line = " ".join([identify(process).name, *process.argv[1:]])[:2000].lower()
    tool = (word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", (step.tool or "").lower()))
    shared = _words(step.arguments or "") & _words(line)
    return bool(shared) or any(word in line for word in tool if word != "run")


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w[\w.+-]{2,}", text[:10_000]))


def _work_intervals(
    state: LinkState, group: _WorkerGroup, windows: dict[int, Window], sandboxes: Sandboxes
) -> Iterator[WorkInterval]:
    """Yield the times at which each worker may have worked for a call.

    A file tool gets an interval only if its path was not found, as when that is a symbolic link.
    """
    timed = Intervals(
        (window.start, window.end, step)
        for step in group.steps
        if (window := windows[step.step_id]).timed
        if step.action in _CUSTOM_ACTIONS
        or (step.action in _FILE_ACTIONS and step.step_id not in state.links)
    )
    for worker in group.workers:
        if state.step_of(worker) or worker.process_id in state.sessions:
            continue
        for step in timed.starting(worker.started_at, state.end_of(worker)):
            # What a harness does meanwhile, for any of its tasks, is not the work of a call in a container.
            is_harness = worker.process_id in state.writers.ids and not worker.container_id
            if is_harness and sandboxes.is_in_container(step):
                continue
            if (step.action != "code" or not known_agent(worker)) and sandboxes.allows(
                step, worker.container_id
            ):
                yield WorkInterval(worker.process_id, step.step_id, *windows[step.step_id][:2])
