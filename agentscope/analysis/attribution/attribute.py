"""Attribution from start to finish: the strongest kind of link first, and excuses last."""

from collections import defaultdict

from agentscope.analysis.attribution.commands import link_commands, link_lines, link_similar
from agentscope.analysis.attribution.file_tools import link_named_files
from agentscope.analysis.attribution.housekeeping import label_housekeeping
from agentscope.analysis.attribution.keystrokes import link_keystrokes
from agentscope.analysis.attribution.ledger import Label, Ledger, as_json
from agentscope.analysis.attribution.lineage import (
    label_agents,
    label_go_betweens,
    label_launched,
    label_workers,
)
from agentscope.analysis.attribution.open_tools import link_open_tools
from agentscope.analysis.attribution.servers import label_servers
from agentscope.analysis.attribution.sessions import link_sessions
from agentscope.analysis.attribution.spans import link_events
from agentscope.analysis.attribution.timeline import placements
from agentscope.analysis.tree import ProcessTree
from agentscope.store.recording import Recording
from agentscope.store.rows import RecordedStep
from agentscope.store.schema import insert_rows, read_sql


def attribute(recording: Recording, steps: list[RecordedStep], tree: ProcessTree) -> None:
    """Fill `derived_process_links`, `derived_step_links` and the temporary table `event_links`."""
    if not len(tree):
        return
    ledger = Ledger(recording, steps, tree)
    label_agents(ledger)
    if ledger.calls:
        link_commands(ledger)
        link_lines(ledger)
        link_sessions(ledger)
        link_keystrokes(ledger)
    label_launched(ledger)
    label_go_betweens(ledger)
    label_servers(ledger)
    if ledger.calls:
        link_similar(ledger)
        link_named_files(ledger)
        link_open_tools(ledger)
    label_workers(ledger)
    link_events(ledger)
    label_housekeeping(ledger)
    _store_labels(ledger)
    _store_links(ledger)


def _store_labels(ledger: Ledger) -> None:
    members: dict[Label, list[int]] = defaultdict(list)
    for process_id, label in ledger.inherited().items():
        members[label].append(process_id)
    labels = (
        label._asdict() | {"process_ids": ids, "confidence": label.confidence and round(label.confidence, 2)}
        for label, ids in members.items()
    )
    ledger.db.execute(read_sql(__package__, "store_labels"), {"labels": as_json(labels)})


def _store_links(ledger: Ledger) -> None:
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
