"""Calls that type into a program, such as an interpreter, that an earlier call left running."""

from collections import defaultdict
from functools import cache

from agentscope.analysis.attribution.sessions import note_typed
from agentscope.analysis.attribution.state import LinkState, Span
from agentscope.analysis.attribution.timeline import Window, windows
from agentscope.analysis.intervals import Intervals
from agentscope.model.run import Process, RecordedStep


def link_keystrokes(ledger: LinkState) -> None:
    waiting = {step.step_id for step in ledger.unlinked() if step.action == "input" and step.command}
    if not waiting:
        return

    @cache
    def lives_under(root: int) -> Intervals[Process]:
        family = ledger.tree.subtree(ledger.tree[root])
        return Intervals((process.started_at, ledger.end_of(process), process) for process in family)

    room = windows(ledger)
    running: dict[str, list[int]] = defaultdict(list)
    for step in ledger.calls:
        link, roots = ledger.links.get(step.step_id), running[step.conversation_id]
        if link and link.process_id and step.status == "running" and step.action != "input":
            roots.append(link.process_id)
        if step.step_id not in waiting:
            continue
        window = room[step.step_id]
        while roots and ledger.end_of(ledger.tree[roots[-1]]) < window.start - window.slack:
            roots.pop()
        if roots:
            note_typed(ledger, step, roots[-1], window)
            if window.timed:
                _give_meanwhile(ledger, step, lives_under(roots[-1]), window)


def _give_meanwhile(ledger: LinkState, step: RecordedStep, lives: Intervals[Process], window: Window) -> None:
    for process in lives.at(window.start):
        if process.started_at < window.start:
            ledger.spans.append(Span(process.process_id, step.step_id, window.start, window.end))
    for process in lives.starting(window.start, window.end):
        if process.process_id not in ledger.labels:
            ledger.give(process, step, "session", 0.6)
