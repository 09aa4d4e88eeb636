"""Which processes are the agent itself, with the wrappers that launched it."""

from collections import defaultdict

from agentscope.analysis.attribution.state import AGENT, Label, LinkState
from agentscope.analysis.attribution.timeline import windows
from agentscope.knowledge.agents import AGENTS, LAUNCHERS, Agent
from agentscope.knowledge.utilities import PREFIXES
from agentscope.model.run import Process
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import is_shell


def known_agent(process: Process) -> Agent | None:
    paths = [
        "/" + path
        for path in (process.exe, process.script, *process.argv[:1], identify(process).script)
        if path
    ]
    return next((agent for agent in AGENTS if any(path.endswith(agent.programs) for path in paths)), None)


def label_agents(ledger: LinkState) -> None:
    """The roots, and whatever leads to a transcript's writer."""
    for process in (*ledger.tree.roots(), *ledger.writers.with_ancestors()):
        ledger.labels[process.process_id] = AGENT


def label_launched(ledger: LinkState) -> None:
    """Whatever those hand over to. A shell that runs the calls itself is the agent, and launches none."""
    pending = ledger.labelled("agent")
    while pending:
        process = pending.pop()
        children = ledger.tree.children(process)
        if any(ledger.step_of(child) for child in children) and is_shell(process.exe):
            continue
        successors = [_successor(ledger, process)]
        if _is_launcher(process) and process.process_id not in ledger.writers.ids:
            ledger.launchers.add(process.process_id)
            successors += (child for child in children if known_agent(child))
        for successor in successors:
            if successor and successor.process_id not in ledger.labels:
                ledger.labels[successor.process_id] = AGENT
                pending.append(successor)


def label_go_betweens(ledger: LinkState) -> None:
    """Between the agent and a command lies a wrapper made for one call, or something that serves many."""
    served: dict[int, set[int]] = defaultdict(set)
    for number, label in ledger.labels.items():
        if label.step_id is not None:
            for above in ledger.tree.ancestors(ledger.tree[number]):
                steps = served[above.process_id]
                settled = above.process_id in ledger.labels and above.process_id not in ledger.sessions
                if settled or label.step_id in steps or len(steps) > 1:
                    break
                steps.add(label.step_id)
    if served.keys() <= ledger.labels.keys():
        return
    room, inherited = windows(ledger), ledger.inherited()
    wrappers: set[int | None] = set()
    calls = {step.step_id: step for step in ledger.calls}
    for number in sorted(served.keys() - ledger.labels.keys()):
        process, (step_id, *others) = ledger.tree[number], served[number]
        link, window = ledger.links[step_id], room[step_id]
        if inherited[number].step_id is not None or process.parent_id in wrappers:
            wrappers.add(number)
            continue
        made_for_it = process.started_at >= window.start - window.slack
        if not others and made_for_it and (window.timed or ledger.end_of(process) <= window.end):
            ledger.give(process, calls[step_id], link.method, link.confidence)
            wrappers.add(number)
        elif any(ledger.writers.above(process)):
            ledger.labels[number] = Label("server", "runs-commands")
        else:
            ledger.labels[number] = AGENT


def label_workers(ledger: LinkState) -> None:
    """A fork of the agent that starts no other program is still the agent."""
    pending = [process for process in ledger.labelled("agent") if not is_shell(process.exe)]
    while pending:
        for child in ledger.loose_children(pending.pop()):
            if child.exec_at is None and not child.adopted:
                ledger.labels[child.process_id] = AGENT
                pending.append(child)


def _is_launcher(process: Process) -> bool:
    names = {identify(process).name, process.exe.rpartition("/")[2]}
    return is_shell(process.exe) or any(name in LAUNCHERS or name in PREFIXES for name in names)


def _successor(ledger: LinkState, process: Process) -> Process | None:
    """The program that `process` became, relaunched itself as, or was there to start."""
    if process.replaced_by is not None:
        return ledger.tree[process.replaced_by]
    children = ledger.tree.children(process)
    launches = _is_launcher(process)
    # Where a transcript's writer shows the way, there is nothing to guess.
    if not children or any(map(ledger.writers.within, children if launches else [process])):
        return None
    longest = max(children, key=lambda child: ledger.end_of(child) - child.started_at)
    if launches:
        return longest
    agent, own, other = known_agent(process), identify(process), identify(longest)
    lasts = (ledger.end_of(longest) - longest.started_at) * 2 > ledger.end_of(process) - process.started_at
    same = (agent and agent is known_agent(longest)) or (own.script and own.script == other.script)
    return longest if lasts and same else None
