"""Attribution from start to finish: the strongest kind of link first, and excuses last."""

from agentscope.analysis.attribution.commands import link_commands, link_similar
from agentscope.analysis.attribution.file_tools import link_named_files
from agentscope.analysis.attribution.housekeeping import label_housekeeping
from agentscope.analysis.attribution.ledger import Ledger
from agentscope.analysis.attribution.lineage import (
    label_agents,
    label_go_betweens,
    label_launched,
    label_workers,
    writers_below,
)
from agentscope.analysis.attribution.open_tools import link_open_tools
from agentscope.analysis.attribution.servers import label_servers
from agentscope.analysis.attribution.sessions import link_input, link_sessions
from agentscope.analysis.attribution.spans import link_events
from agentscope.analysis.attribution.timeline import placements
from agentscope.analysis.tree import ProcessTree
from agentscope.store.recording import Recording
from agentscope.store.rows import RecordedStep
from agentscope.store.schema import insert_rows


def attribute(recording: Recording, steps: list[RecordedStep], tree: ProcessTree) -> None:
    """Fill `derived_process_links`, `derived_step_links` and the temporary table `event_links`."""
    if not len(tree):
        return
    ledger = Ledger(recording, steps, tree)
    writers = writers_below(ledger)
    label_agents(ledger, writers)
    if ledger.calls:
        link_commands(ledger, writers)
        link_sessions(ledger)
        link_input(ledger)
    label_launched(ledger, writers)
    label_go_betweens(ledger, writers)
    label_servers(ledger)
    if ledger.calls:
        link_similar(ledger)
        link_named_files(ledger)
        link_open_tools(ledger)
    label_workers(ledger)
    label_housekeeping(ledger)
    link_events(ledger)
    _store(ledger)


def _store(ledger: Ledger) -> None:
    processes = (
        {
            "process_id": process_id,
            "step_id": label.step_id,
            "attribution": label.attribution,
            "link_method": label.method,
            "link_confidence": label.confidence and round(label.confidence, 2),
        }
        for process_id, label in ledger.inherited().items()
    )
    insert_rows(ledger.db, "derived_process_links", processes)
    steps = []
    for step_id, (start, end) in sorted(placements(ledger).items()):
        row = {"step_id": step_id, "active_from": start, "active_to": end}
        if link := ledger.links.get(step_id):
            row |= {
                "process_id": link.process_id,
                "link_method": link.method,
                "link_confidence": round(link.confidence, 2),
            }
        steps.append(row)
    insert_rows(ledger.db, "derived_step_links", steps)
