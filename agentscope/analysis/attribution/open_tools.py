"""Calls that do not spell out what they run (code, custom and MCP tools), found by time."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from agentscope.analysis.attribution.housekeeping import is_hook, is_probe, known_chore
from agentscope.analysis.attribution.ledger import Ledger, Span
from agentscope.analysis.attribution.lineage import known_agent
from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.analysis.programs import identify
from agentscope.analysis.shell import all_commands
from agentscope.knowledge.agents import INERT_TOOLS
from agentscope.store.rows import Process, RecordedStep

_OPEN_ACTIONS = ("code", "other", "search", "fetch", None)
_FILE_ACTIONS = ("read", "write", "delete")


def link_open_tools(ledger: Ledger) -> None:
    steps = [step for step in ledger.calls if _may_act(ledger, step)]
    if not steps:
        return
    room = windows(ledger)
    labels = ledger.inherited()
    workers = [
        process
        for process in ledger.tree
        if process.process_id not in ledger.launchers and process.process_id not in ledger.sessions
        if ledger.labels.get(process.process_id, labels[process.process_id]).attribution
        in ("agent", "server")
    ]
    _link_children(ledger, steps, workers, room)
    ledger.spans += _spans(ledger, steps, workers, room)


def _may_act(ledger: Ledger, step: RecordedStep) -> bool:
    link = ledger.links.get(step.step_id)
    inert = re.sub(r"[^a-z]", "", (step.tool or "").lower()) in INERT_TOOLS and step.action != "code"
    elsewhere = step.action in ("delegate", "input") or (link is not None and link.method != "path")
    return not (inert or elsewhere or step.status == "refused")


def _link_children(
    ledger: Ledger, steps: list[RecordedStep], workers: list[Process], room: dict[int, Window]
) -> None:
    schedule = Schedule(steps, room)
    named: list[tuple[Process, list[RecordedStep]]] = []
    unnamed = []
    for worker in workers:
        for child in ledger.loose_children(worker):
            callers = [s for s in schedule.at(child.started_at) if _may_start(ledger, s, worker, child, room)]
            inside = [step for step in callers if not room[step.step_id].distance(child.started_at)]
            callers = inside or callers
            if naming := [step for step in callers if _names(step, child)]:
                named.append((child, naming))
            elif callers:
                unnamed.append((child, callers))
    _share(ledger, named, room)
    idle = [
        (child, [s for s in callers if s.step_id not in ledger.links] or callers)
        for child, callers in unnamed
    ]
    _share(ledger, idle, room)


def _share(
    ledger: Ledger, choices: list[tuple[Process, list[RecordedStep]]], room: dict[int, Window]
) -> None:
    """Calls from one reply share a window, and in order is then the best guess."""
    steps = {step.step_id: step for _, callers in choices for step in callers}
    contested: dict[tuple[int, ...], list[Process]] = defaultdict(list)
    for child, callers in choices:
        contested[tuple(sorted(step.step_id for step in callers))].append(child)
    for step_ids, children in contested.items():
        pairs = pair([(room[one], steps[one]) for one in step_ids], [(c.started_at, c) for c in children])
        firsts = {child.process_id: step for step, child in pairs}
        step = steps[step_ids[0]]
        for child in sorted(children, key=lambda process: process.process_id):
            step = firsts.get(child.process_id, step)
            sure = len(step_ids) == 1 and room[step.step_id].timed
            ledger.give(child, step, "time", 0.8 if sure else 0.5)


def _may_start(
    ledger: Ledger, step: RecordedStep, worker: Process, child: Process, room: dict[int, Window]
) -> bool:
    if not _works_for(ledger, worker, step):
        return False
    timed = room[step.step_id].timed
    # The known agents run no code in their own process, so their chores stay theirs.
    if step.action == "code" and timed and not known_agent(worker):
        return True
    if step.action == "shell":
        return identify(child).name in {command.program for command in all_commands(step.command or "")}
    if step.action in _FILE_ACTIONS:
        return any(path.rpartition("/")[2] in _words(" ".join(child.argv)) for path in step.paths)
    if known_chore(worker, child) or is_hook(worker, child):
        return False
    return (timed and not known_agent(worker)) or _names(step, child) or not is_probe(child)


def _works_for(ledger: Ledger, worker: Process, step: RecordedStep) -> bool:
    """Where several agents run side by side, each one's calls are its own."""
    if step.writer_id is None or step.source != "model":
        return True
    writer = ledger.tree[step.writer_id]
    return (
        worker is writer or writer in ledger.tree.ancestors(worker) or worker in ledger.tree.ancestors(writer)
    )


def _names(step: RecordedStep, process: Process) -> bool:
    """The call's name or arguments turn up in the command line: `run_tests` and `pytest`."""
    line = " ".join([identify(process).name, *process.argv[1:]])[:2000].lower()
    tool = (word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", (step.tool or "").lower()))
    shared = _words(step.arguments or "") & _words(line)
    return bool(shared) or any(word in line for word in tool if word != "run")


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w[\w.+-]{2,}", text[:10_000]))


def _spans(
    ledger: Ledger, steps: list[RecordedStep], workers: list[Process], room: dict[int, Window]
) -> Iterator[Span]:
    """A file tool has a span only if its path was not found, as when that is a symbolic link."""
    timed = [
        step
        for step in steps
        if room[step.step_id].timed
        if step.action in _OPEN_ACTIONS or (step.action in _FILE_ACTIONS and step.step_id not in ledger.links)
    ]
    timed.sort(key=lambda step: room[step.step_id].start)
    starts = [room[step.step_id].start for step in timed]
    for worker in workers:
        if ledger.step_of(worker):
            continue
        runs_code = not known_agent(worker)
        first, last = bisect_left(starts, worker.started_at), bisect_right(starts, ledger.end_of(worker))
        for step in timed[first:last]:
            if (runs_code or step.action != "code") and _works_for(ledger, worker, step):
                yield Span(worker.process_id, step.step_id, *room[step.step_id][:2])
