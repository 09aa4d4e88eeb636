"""Long-lived helpers that the agent talks to, such as MCP and language servers."""

from bisect import bisect_right
from datetime import datetime

from agentscope.analysis.attribution.state import Label, LinkState
from agentscope.analysis.attribution.timeline import windows
from agentscope.model.run import Process
from agentscope.store.schema import as_json, read_sql


def label_servers(ledger: LinkState) -> None:
    """A server is spoken to by the agent, and stays for the calls that follow."""
    agents = ledger.labelled("agent")
    calls = _call_starts(ledger)
    lasting = []
    for agent in agents:
        for child in ledger.loose_children(agent):
            if child.adopted:
                ledger.labels[child.process_id] = Label("server", "already-running")
            elif _lasts(ledger, agent, child, calls):
                lasting.append(child)
    if not lasting:
        return
    members = {process.process_id: root for root in lasting for process in ledger.tree.subtree(root)}
    spoken_to = ledger.db.execute(
        read_sql(__package__, "spoken_to"),
        {"agents": as_json(agent.process_id for agent in agents), "members": as_json(members)},
    ).fetchall()
    for (number,) in spoken_to:
        ledger.labels[members[number].process_id] = Label("server", "spoken-to")


def _call_starts(ledger: LinkState) -> list[datetime]:
    room = windows(ledger)
    starts = []
    for step in ledger.calls:
        if (window := room[step.step_id]).timed:
            starts.append(window.start - window.slack)
        elif link := ledger.links.get(step.step_id):
            starts.append(link.start)
    return sorted(starts)


def _lasts(ledger: LinkState, agent: Process, child: Process, calls: list[datetime]) -> bool:
    """It saw two calls begin, or the last one. Where that is unknown, it lived half as long as the agent."""
    end = ledger.end_of(child)
    if not calls:
        return (end - child.started_at) * 2 > ledger.end_of(agent) - agent.started_at
    first, last = bisect_right(calls, child.started_at), bisect_right(calls, end)
    return first < last and (last == len(calls) or calls[first] < calls[last - 1])
