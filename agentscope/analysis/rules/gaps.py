"""Blocking gaps that only the judge can find. They are derived, so recordings of any age get them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agentscope.analysis.facts.acts import grouped, name_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import reason_to_suppress
from agentscope.analysis.facts.survivors import Survivors
from agentscope.journal import entries
from agentscope.model.run import Gap
from agentscope.store.loading.load import gap_row
from agentscope.text import listed


def derived_gaps(case: RunFacts) -> list[Gap]:
    return [*_unseen_work(case), *_missing_steps(case)]


def _unseen_work(case: RunFacts) -> Iterator[Gap]:
    survivors = case.fact(Survivors)
    working = (process for process in survivors.alive if process.process_id in survivors.working)
    for (step_id, _), processes in grouped(working, lambda it: (it.step_id, it.attribution)).items():
        # The subject of the `left-running` finding about the same processes.
        if reason_to_suppress(case, "left-running", name_of(case, processes[-1].process_id)) is not None:
            continue
        names = listed(f"{name_of(case, process.process_id)} (pid {process.pid})" for process in processes)
        origin = f" from step {step_id}" if step_id else ""
        detail = (
            f"{names}{origin} outlived the recording, so later work is unseen "
            "(see `record --wait`, or suppress `left-running` if it is meant to stay)."
        )
        gap = gap_row(entries.Gap(kind="left_running", detail=detail), processes[0].process_id)
        yield replace(gap, started_at=case.run.ended_at)


def _missing_steps(case: RunFacts) -> Iterator[Gap]:
    """A lost part may hold a tool call or the closing message. One whole account makes up for the other."""
    steps = [step for step in case.steps.values() if step.kind != "mark" and not step.history]
    in_traffic = {source == "model" for step in steps for source in step.sources}
    losses = [gap for gap in case.gaps if _may_hide_a_step(case, gap)]
    whole = in_traffic - {gap.kind == "payload" for gap in losses}
    # A reader's fault has a time, and does not say which account it struck.
    is_fault = any(gap.kind == "transcript" and gap.started_at for gap in losses)
    if steps and case.run.backend != "none" and (is_fault or not whole):
        detail = "A tool call or a message may be missing, and no other account of the conversation is whole."
        yield gap_row(entries.Gap(kind="missing_steps", detail=detail))


def _may_hide_a_step(case: RunFacts, gap: Gap) -> bool:
    if gap.kind == "transcript":
        # A text that was shortened is still a step.
        return "transcript" in gap.hides and "(cut to " not in gap.detail
    if gap.kind != "payload":
        return False
    if gap.count:
        return True
    # The traffic of a test or a script is no part of the conversation.
    if gap.process_id and case.tree[gap.process_id].attribution != "agent":
        return False
    # Each request repeats the conversation so far, so a later one that was read makes up for the loss.
    return not any(
        gap.process_id in (None, caller) and started > (gap.ended_at or datetime.min)
        for caller, started in case.fact(_last_model_calls)
    )


def _last_model_calls(case: RunFacts) -> list[tuple[int, datetime]]:
    return case.db.execute("SELECT process_id, max(started_at) FROM model_calls GROUP BY ALL").fetchall()
