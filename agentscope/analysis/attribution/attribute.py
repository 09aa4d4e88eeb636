"""The stages of attribution, in order: the strongest kinds of link first, and housekeeping last."""

from collections import defaultdict
from collections.abc import Iterator

from agentscope.analysis.attribution.agent_processes import (
    label_agents,
    label_forks,
    label_intermediaries,
    label_launched,
    label_servers,
)
from agentscope.analysis.attribution.commands import link_commands, link_lines, link_similar
from agentscope.analysis.attribution.containers import label_container_setup
from agentscope.analysis.attribution.custom_tools import link_custom_tools
from agentscope.analysis.attribution.file_tools import link_file_tools
from agentscope.analysis.attribution.housekeeping import agent_files_regex, label_housekeeping
from agentscope.analysis.attribution.sessions import link_keystrokes, link_sessions
from agentscope.analysis.attribution.state import Label, Link, LinkState
from agentscope.analysis.attribution.timeline import active_times
from agentscope.analysis.attribution.tool_programs import link_tool_programs
from agentscope.model.conclusions import EventLink, Links, ProcessLink, StepLink
from agentscope.model.run import ProcessTree, RecordedStep
from agentscope.query.attribution import queries
from agentscope.query.attribution.queries import WorkInterval
from agentscope.query.run import RunQuery
from agentscope.store.recording import Recording

# For a step with no process of its own, whose events are known only by when they happened.
_TIME_ONLY_CONFIDENCE = 0.6


def attribute(recording: Recording, steps: list[RecordedStep], tree: ProcessTree) -> Links:
    """Find the owner of each process and event, and place each step on the kernel's clock."""
    if not len(tree):
        return Links()
    state = LinkState(RunQuery(recording.db, keep=True), recording.run, steps, tree)
    label_agents(state)
    label_container_setup(state)
    if state.calls:
        link_commands(state)
        link_lines(state)
        link_sessions(state)
        link_keystrokes(state)
        link_tool_programs(state)
    label_launched(state)
    label_intermediaries(state)
    label_servers(state)
    if state.calls:
        link_similar(state)
        link_file_tools(state)
        link_custom_tools(state)
    label_forks(state)
    events = _link_events(state)
    label_housekeeping(state, events)
    return Links(_process_links(state), list(_step_links(state)), events)


def _link_events(state: LinkState) -> list[EventLink]:
    """Link the events of long-lived processes to the steps that those processes were working for."""
    if not (state.events or state.intervals):
        return []
    by_process: dict[int, list[WorkInterval]] = defaultdict(list)
    for interval in state.intervals:
        by_process[interval.process_id].append(interval)
    disjoint = (part for intervals in by_process.values() for part in _without_overlaps(intervals))
    agent_ids = (process.process_id for process in state.labelled("agent"))
    events = queries.event_links(state.query, state.events, disjoint, agent_ids, agent_files_regex(state))
    with_events = {event.step_id for event in events}
    calls = {step.step_id: step for step in state.calls}
    for interval in state.intervals:
        if interval.step_id in with_events:
            link = Link(
                process_id=None,
                method="time",
                confidence=_TIME_ONLY_CONFIDENCE,
                start=interval.start,
                end=interval.end,
            )
            state.add_link(calls[interval.step_id], link)
    return events


def _without_overlaps(intervals: list[WorkInterval]) -> Iterator[WorkInterval]:
    """Cut one process's intervals apart. Where they overlap, the one that began last wins until it ends."""
    intervals = sorted(intervals, key=lambda interval: (interval.start, interval.step_id))
    unfinished: list[WorkInterval] = []
    for interval, following in zip(intervals, [*intervals[1:], None], strict=True):
        unfinished.append(interval)
        now = interval.start
        while unfinished and (following is None or now < following.start):
            latest = unfinished[-1]
            end = min(latest.end, following.start) if following else latest.end
            if end > now:
                yield latest._replace(start=now, end=end)
                now = end
            if latest.end <= now:
                unfinished.pop()


def _process_links(state: LinkState) -> list[ProcessLink]:
    members: dict[Label, list[int]] = defaultdict(list)
    for process_id, label in state.all_labels().items():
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


def _step_links(state: LinkState) -> Iterator[StepLink]:
    for step_id, (start, end) in sorted(active_times(state).items()):
        row = StepLink(step_id=step_id, active_from=start, active_to=end)
        if link := state.links.get(step_id):
            row.process_id, row.link_method = link.process_id, link.method
            row.link_confidence = round(link.confidence, 2)
        yield row
