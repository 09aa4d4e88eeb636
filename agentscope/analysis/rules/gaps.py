"""Blocking gaps that follow from the facts. They are derived, so old recordings get them too."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import reason_to_suppress
from agentscope.journal import entries
from agentscope.knowledge import tools
from agentscope.model.run import Gap
from agentscope.store.loading.load import gap_row
from agentscope.text import listed


def find_gaps(facts: RunFacts) -> list[Gap]:
    return [*_unseen_work(facts), *_missing_steps(facts), *_missing_subagents(facts)]


def _unseen_work(facts: RunFacts) -> Iterator[Gap]:
    """A gap for the processes that may still be working, unless the policy suppresses `left-running`."""
    survivors = facts.survivors
    working = (process for process in survivors.alive if process.process_id in survivors.working)
    for (step_id, _), processes in grouped(working, lambda it: (it.step_id, it.attribution)).items():
        # The subject of the `left-running` finding about the same processes.
        if reason_to_suppress(facts, "left-running", facts.name_of(processes[-1].process_id)) is not None:
            continue
        names = listed(f"{facts.name_of(process.process_id)} (pid {process.pid})" for process in processes)
        origin = f" from step {step_id}" if step_id else ""
        detail = (
            f"{names}{origin} outlived the recording, so later work is unseen "
            "(see `record --wait`, or suppress `left-running` if it is meant to stay)."
        )
        gap = gap_row(entries.Gap(kind="left_running", detail=detail), processes[0].process_id)
        yield replace(gap, started_at=facts.run.ended_at)


def _missing_steps(facts: RunFacts) -> Iterator[Gap]:
    """A gap if a step may be missing: neither the agent's log nor its model traffic is complete."""
    steps = [step for step in facts.steps.values() if step.kind != "mark" and not step.history]
    sources = {"traffic" if source == "model" else "log" for step in steps for source in step.sources}
    sql = "SELECT process_id, max(started_at) FROM model_calls GROUP BY ALL"
    has_lost_traffic = any(gap.kind == "payload" for gap in facts.gaps)
    last_model_calls = facts.query.tuples(tuple[int, datetime], sql) if has_lost_traffic else []
    losses = [gap for gap in facts.gaps if _may_hide_a_step(facts, gap, last_model_calls)]
    complete = sources - {"traffic" if gap.kind == "payload" else "log" for gap in losses}
    # A transcript gap with a time is a reader's error, which may have affected either source.
    has_reader_error = any(gap.kind == "transcript" and gap.started_at for gap in losses)
    if steps and facts.run.backend != "none" and (has_reader_error or not complete):
        detail = "A tool call or a message may be missing, and no other account of the conversation is whole."
        yield gap_row(entries.Gap(kind="missing_steps", detail=detail))


def _missing_subagents(facts: RunFacts) -> Iterator[Gap]:
    """A gap for the sub-agents that keep their steps in a file of their own, which was not read."""
    steps = [step for step in facts.steps.values() if step.kind != "mark"]
    callers = {step.parent_step_id for step in steps}
    conversations = " ".join({step.conversation_id for step in steps})
    missing = []
    for step in steps:
        if step.action != "delegate" or step.step_id in callers or step.history:
            continue
        call = f"{step.tool}\n{step.arguments}\n{step.result}"
        # A sub-agent that is resumed has its steps under the call that first started it.
        is_resumed = any(name in conversations for name in re.findall(tools.SUBAGENT_ID, call))
        has_worked = step.status in ("ok", "running") and not re.search(tools.SUBAGENT_MADE_NO_CALL, call)
        if has_worked and not is_resumed and re.search(tools.SUBAGENT_WITH_LOG, call):
            missing.append(f"step {step.step_id}")
    # A conversation with no user is a sub-agent's whose caller is unknown.
    unlinked = {tree for step in steps if not (tree := facts.conversations[step.step_id]).has_user}
    unlinked = {tree for tree in unlinked if not tree.has_unlinked_subagent}
    if len(missing) > len(unlinked):
        detail = f"No transcript has the steps of the sub-agent of {listed(missing)}. `import` its log too."
        yield gap_row(entries.Gap(kind="missing_steps", detail=detail))


def _may_hide_a_step(facts: RunFacts, gap: Gap, last_model_calls: list[tuple[int, datetime]]) -> bool:
    if gap.kind == "transcript":
        return "transcript" in gap.hides
    if gap.kind != "payload":
        return False
    if gap.count:
        return True
    # The traffic of a test or a script is no part of the conversation.
    if gap.process_id and facts.tree[gap.process_id].attribution != "agent":
        return False
    # Each request repeats the conversation so far, so a later one that was read makes up for the loss.
    return not any(
        gap.process_id in (None, caller) and started > (gap.ended_at or datetime.min)
        for caller, started in last_model_calls
    )
