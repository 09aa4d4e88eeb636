"""Long-lived helpers that the agent talks to, such as MCP and language servers."""

from agentscope.analysis.attribution.ledger import Label, Ledger, as_json
from agentscope.analysis.attribution.timeline import Window, windows
from agentscope.store.rows import Process
from agentscope.store.schema import read_sql


def label_servers(ledger: Ledger) -> None:
    """A server is spoken to by the agent, and stays for the calls that follow."""
    agents = ledger.labelled("agent")
    room = windows(ledger)
    last_call = max((room[step.step_id] for step in ledger.calls), default=None)
    lasting = []
    for agent in agents:
        for child in ledger.loose_children(agent):
            if child.adopted:
                ledger.labels[child.process_id] = Label("server", "already-running")
            elif _lasts(ledger, agent, child, last_call):
                lasting.append(child)
    if not lasting:
        return
    members = {process.process_id: root for root in lasting for process in ledger.tree.subtree(root)}
    spoken_to = ledger.db.execute(
        read_sql("agentscope.analysis.attribution", "spoken_to"),
        {"agents": as_json(agent.process_id for agent in agents), "members": as_json(members)},
    ).fetchall()
    for (number,) in spoken_to:
        ledger.labels[members[number].process_id] = Label("server", "spoken-to")


def _lasts(ledger: Ledger, agent: Process, child: Process, last_call: Window | None) -> bool:
    """It was there before the last call began and still there after, or for most of the agent's life."""
    end = ledger.end_of(child)
    if last_call and last_call.timed and child.started_at < last_call.start - last_call.slack:
        return end > last_call.start
    return (end - child.started_at) * 2 > ledger.end_of(agent) - agent.started_at and not (
        last_call and last_call.timed
    )
