"""Merging the accounts of a run (model traffic, logs, given files and marks) into one list of steps."""

from collections import defaultdict

from agentscope.analysis.merge import history
from agentscope.analysis.merge.alignment import align
from agentscope.analysis.merge.conversations import Thread, split_threads
from agentscope.analysis.merge.nesting import in_reading_order
from agentscope.analysis.merge.ownership import own_threads
from agentscope.analysis.merge.pairing import group_threads
from agentscope.analysis.merge.proposals import add_proposed_calls
from agentscope.analysis.merge.starts import Starts
from agentscope.model.run import ProcessTree, RecordedStep, Run
from agentscope.model.step import Step


def merge_steps(accounts: list[Step], run: Run, tree: ProcessTree) -> list[RecordedStep]:
    """Each step once, in reading order, with the accounts that tell of it and how they disagree."""
    threads = split_threads(accounts)
    marks = [step for thread in threads if thread.source == "mark" for step in thread.steps]
    threads = own_threads([thread for thread in threads if thread.source != "mark"], tree)
    starts = Starts((call for thread in threads for call in thread.calls), tree)
    if run.backend != "none":
        attached = any(root.adopted for root in tree.roots())
        for same_clock in _by_file(threads):
            history.flag_by_clock(same_clock, run, starts, attached=attached)
    aliases: dict[str, str] = {}
    merged = []
    for first, *others in group_threads(threads):
        for other in others:
            first.steps = align(first.steps, other.steps, aliases)
        # The agent's own name for the conversation means more to its user than ours.
        first.conversation_id = (others[0] if others and first.source == "model" else first).session
        merged.append(first)
    history.settle_by_processes(merged, starts)
    add_proposed_calls([thread for thread in merged if not thread.calls], run, tree)
    return in_reading_order(merged, marks, aliases)


def _by_file(threads: list[Thread]) -> list[list[Thread]]:
    by_origin = defaultdict(list)
    for thread in threads:
        if thread.source != "model":
            by_origin[thread.source, thread.origin].append(thread)
    return list(by_origin.values())
