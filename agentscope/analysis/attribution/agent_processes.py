"""Labelling the agent's own processes: the agent, the wrappers that launched it, and its servers."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime

from agentscope.analysis.attribution.state import AGENT, Label, LinkState
from agentscope.analysis.attribution.timeline import step_windows
from agentscope.knowledge.agents import LAUNCHERS
from agentscope.knowledge.utilities import PREFIXES
from agentscope.model.run import Process
from agentscope.patterns.agents import known_agent
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import is_shell
from agentscope.query.attribution import queries


def label_agents(state: LinkState) -> None:
    """Label as the agent the root processes, each transcript's writer, and the processes between them."""
    for process in (*state.tree.roots(), *state.writers.with_ancestors()):
        state.labels[process.process_id] = AGENT


def label_launched(state: LinkState) -> None:
    """Label as the agent each program that an agent process execs or launches.

    A shell that runs the calls itself is the agent, and launches none.
    """
    pending = state.labelled("agent")
    while pending:
        process = pending.pop()
        children = state.tree.children(process)
        if any(state.step_of(child) for child in children) and is_shell(process.exe):
            continue
        successors = [_successor(state, process)]
        if _is_launcher(process) and process.process_id not in state.writers.ids:
            state.launchers.add(process.process_id)
            successors += (child for child in children if known_agent(child))
        for successor in successors:
            if successor and successor.process_id not in state.labels:
                state.labels[successor.process_id] = AGENT
                pending.append(successor)


def label_intermediaries(state: LinkState) -> None:
    """Label the processes between the agent and a step's command.

    One that was started for a single call is that step's. One that serves several is a server.
    """
    served: dict[int, set[int]] = defaultdict(set)
    for number, label in state.labels.items():
        if label.step_id is not None:
            for above in state.tree.ancestors(state.tree[number]):
                steps = served[above.process_id]
                settled = above.process_id in state.labels and above.process_id not in state.sessions
                if settled or label.step_id in steps or len(steps) > 1:
                    break
                steps.add(label.step_id)
    if served.keys() <= state.labels.keys():
        return
    windows, all_labels = step_windows(state), state.all_labels()
    wrappers: set[int | None] = set()
    calls = {step.step_id: step for step in state.calls}
    for number in sorted(served.keys() - state.labels.keys()):
        process, (step_id, *others) = state.tree[number], served[number]
        link, window = state.links[step_id], windows[step_id]
        if all_labels[number].step_id is not None or process.parent_id in wrappers:
            wrappers.add(number)
            continue
        made_for_it = process.started_at >= window.start - window.slack
        if not others and made_for_it and (window.timed or state.end_of(process) <= window.end):
            state.assign(process, calls[step_id], link.method, link.confidence)
            wrappers.add(number)
        elif any(state.writers.above(process)):
            state.labels[number] = Label("server", "runs-commands")
        else:
            state.labels[number] = AGENT


def label_forks(state: LinkState) -> None:
    """Label as the agent each of its forks that execs no other program."""
    pending = [process for process in state.labelled("agent") if not is_shell(process.exe)]
    while pending:
        for child in state.unlabelled_children(pending.pop()):
            if child.exec_at is None and not child.adopted:
                state.labels[child.process_id] = AGENT
                pending.append(child)


def _is_launcher(process: Process) -> bool:
    names = {identify(process).name, process.exe.rpartition("/")[2]}
    return is_shell(process.exe) or any(name in LAUNCHERS or name in PREFIXES for name in names)


def _successor(state: LinkState, process: Process) -> Process | None:
    """Return the program that `process` execed, relaunched itself as, or was run to launch."""
    if process.replaced_by is not None:
        return state.tree[process.replaced_by]
    children = state.tree.children(process)
    launches = _is_launcher(process)
    # The path to a transcript's writer is labelled already, so nothing needs to be guessed.
    if not children or any(map(state.writers.within, children if launches else [process])):
        return None
    longest = max(children, key=lambda child: state.end_of(child) - child.started_at)
    if launches:
        return longest
    agent, own, other = known_agent(process), identify(process), identify(longest)
    lasts = (state.end_of(longest) - longest.started_at) * 2 > state.end_of(process) - process.started_at
    same = (agent and agent is known_agent(longest)) or (own.script and own.script == other.script)
    return longest if lasts and same else None


def label_servers(state: LinkState) -> None:
    """Label as a server each long-lived child that the agent sends data to, such as an MCP server."""
    agents = state.labelled("agent")
    calls = _call_starts(state)
    lasting = []
    for agent in agents:
        for child in state.unlabelled_children(agent):
            if child.adopted:
                state.labels[child.process_id] = Label("server", "already-running")
            elif _is_long_lived(state, agent, child, calls):
                lasting.append(child)
    if not lasting:
        return
    members = {process.process_id: root for root in lasting for process in state.tree.subtree(root)}
    for number in queries.receiving_from(state.query, (agent.process_id for agent in agents), members):
        state.labels[members[number].process_id] = Label("server", "spoken-to")


def _call_starts(state: LinkState) -> list[datetime]:
    windows = step_windows(state)
    starts = []
    for step in state.calls:
        if (window := windows[step.step_id]).timed:
            starts.append(window.start - window.slack)
        elif link := state.links.get(step.step_id):
            starts.append(link.start)
    return sorted(starts)


def _is_long_lived(state: LinkState, agent: Process, child: Process, calls: list[datetime]) -> bool:
    """Whether `child` was running when two calls began, or when the last did.

    If no call's time is known, it must have lived half as long as the agent.
    """
    end = state.end_of(child)
    if not calls:
        return (end - child.started_at) * 2 > state.end_of(agent) - agent.started_at
    first, last = bisect_right(calls, child.started_at), bisect_right(calls, end)
    return first < last and (last == len(calls) or calls[first] < calls[last - 1])
