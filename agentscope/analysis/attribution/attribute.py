"""Attribution from start to finish: the strongest kind of link first, and excuses last."""

from collections import defaultdict
from collections.abc import Iterator

from agentscope.analysis.attribution.commands import link_commands, link_lines, link_similar
from agentscope.analysis.attribution.file_tools import link_named_files
from agentscope.analysis.attribution.housekeeping import label_housekeeping
from agentscope.analysis.attribution.keystrokes import link_keystrokes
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
from agentscope.analysis.attribution.state import Label, LinkState
from agentscope.analysis.attribution.timeline import placements
from agentscope.model.conclusions import EventLink, Links, ProcessLink, StepLink
from agentscope.model.run import ProcessTree, RecordedStep
from agentscope.store.recording import Recording

_EVENT_RANGES = """
SELECT min(event_id), max(event_id), step_id
FROM (SELECT *, event_id - row_number() OVER (PARTITION BY step_id ORDER BY event_id) AS run FROM event_links)
GROUP BY step_id, run"""


def attribute(recording: Recording, steps: list[RecordedStep], tree: ProcessTree) -> Links:
    """Find the owner of each process and event, and place each step on the kernel's clock."""
    if not len(tree):
        return Links()
    recording.db.execute("CREATE TEMP TABLE event_links (event_id BIGINT, step_id INTEGER)")
    ledger = LinkState(recording, steps, tree)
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
    events = [EventLink(*row) for row in ledger.db.execute(_EVENT_RANGES).fetchall()]
    ledger.db.execute("DROP TABLE event_links")
    return Links(_process_links(ledger), list(_step_links(ledger)), events)


def _process_links(ledger: LinkState) -> list[ProcessLink]:
    members: dict[Label, list[int]] = defaultdict(list)
    for process_id, label in ledger.inherited().items():
        members[label].append(process_id)
    return [
        ProcessLink(
            process_ids=process_ids,
            attribution=label.attribution,
            step_id=label.step_id,
            method=label.method,
            confidence=label.confidence and round(label.confidence, 2),
        )
        for label, process_ids in members.items()
    ]


def _step_links(ledger: LinkState) -> Iterator[StepLink]:
    for step_id, (start, end) in sorted(placements(ledger).items()):
        row = StepLink(step_id=step_id, active_from=start, active_to=end)
        if link := ledger.links.get(step_id):
            row.process_id, row.link_method = link.process_id, link.method
            row.link_confidence = round(link.confidence, 2)
        yield row
