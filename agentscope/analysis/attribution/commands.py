"""Anchoring each shell call on the process that ran it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from agentscope.analysis.attribution.chores import is_probe
from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.sessions import is_session_shell
from agentscope.analysis.attribution.state import LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.matching import CommandIndex, Match, carried_script, command_key, command_lines

_SIMILAR_ENOUGH = 80
_COMPARED_LENGTH = 2000


class _Candidate(NamedTuple):
    process: Process
    match: Match
    depth: int
    """How many other programs lie between it and the agent."""


class _Group(NamedTuple):
    steps: list[RecordedStep]
    candidates: list[_Candidate]


def link_commands(ledger: LinkState) -> None:
    index = CommandIndex(ledger.calls)
    found = _search(ledger, index)
    groups = []
    for key, candidates in found.items():
        steps = [step for step in index.steps[key] if step.step_id not in ledger.links]
        groups += _split(ledger, _Group([step for step in steps if step.status != "refused"], candidates))
    # Each round pins down more of the timeline for the more doubtful round after it.
    for doubt in range(3):
        chosen = [group for group in groups if _doubt(group) == doubt]
        room = windows(ledger) if chosen else {}
        for group in chosen:
            _link_group(ledger, group, room)
    _link_leftovers(ledger, index, found)


def link_lines(ledger: LinkState) -> None:
    """A call of several lines, or a list of commands, where the agent starts a shell for each one."""
    callers: dict[str, list[RecordedStep]] = defaultdict(list)
    for step in ledger.unlinked():
        if step.action == "shell" and len(lines := command_lines(step.command or "")) > 1:
            for line in lines:
                callers[command_key(line)].append(step)
    if not callers:
        return
    shells: dict[str, list[Process]] = defaultdict(list)
    for parent in ledger.labelled("agent"):
        for child in ledger.loose_children(parent):
            shells[command_key(carried_script(child) or "")].append(child)
    room = windows(ledger)
    for key, steps in callers.items():
        wanted = [(room[step.step_id], step) for step in steps]
        for step, shell in pair(wanted, [(shell.started_at, shell) for shell in shells[key]]):
            if room[step.step_id].holds(shell.started_at):
                ledger.give(shell, step, "wrapped", 0.9)


def link_similar(ledger: LinkState) -> None:
    """Commands that the agent altered on the way, or that were cut short or redacted."""
    steps = [step for step in ledger.unlinked() if step.command and step.action == "shell"]
    if not steps:
        return
    from rapidfuzz import fuzz  # Slow to import, and most runs never get here.

    schedule = Schedule(steps, windows(ledger))
    keys = {step.step_id: command_key(step.command or "")[:_COMPARED_LENGTH] for step in steps}
    scored = []
    for parent in (*ledger.labelled("agent"), *ledger.labelled("server")):
        for process in ledger.loose_children(parent):
            script = carried_script(process)
            text = command_key(script or " ".join(process.argv))
            for step in schedule.at(process.started_at):
                key = keys[step.step_id]
                # A short command is nearly a part of any long script.
                compare = fuzz.partial_ratio if script and len(text) > len(key) >= 24 else fuzz.ratio
                score = compare(key, text[: 2 * _COMPARED_LENGTH], score_cutoff=_SIMILAR_ENOUGH)
                if score or (process.argv_truncated and key[:100] in text):
                    whole = fuzz.ratio(key, text[:_COMPARED_LENGTH]) >= _SIMILAR_ENOUGH
                    scored.append((score or _SIMILAR_ENOUGH, whole, step, process))
    scored.sort(key=lambda item: (-item[0], item[2].step_id, item[3].process_id))
    for score, whole, step, process in scored:
        if step.step_id not in ledger.links and process.process_id not in ledger.labels:
            ledger.give(process, step, "similar" if whole else "wrapped", round(score / 100 * 0.9, 2))


def _search(ledger: LinkState, index: CommandIndex) -> dict[str, list[_Candidate]]:
    """Top down, and no further than a match: what `make test` runs is not another step's `pytest`."""
    found: dict[str, list[_Candidate]] = defaultdict(list)
    pending = [(root, 0) for root in reversed(ledger.tree.roots())]
    while pending:
        process, depth = pending.pop()
        own_writers = ledger.writers.within(process)
        is_agent = process.process_id in ledger.labels
        parent = ledger.tree.parent(process)
        typed = parent is not None and parent.process_id not in ledger.labels and is_session_shell(parent)
        matched = False
        if process.exec_at is not None or process.adopted:
            # A sandbox can pass the environment on only once it has set itself up.
            step = next(filter(None, map(index.identified, ledger.programs_of(process))), None)
            if step and step.writer_id not in own_writers:
                ledger.give(process, step, "id", 1.0)
                matched = True
            elif process.process_id != 1 and (match := _match(index, process, typed)):
                # No call can have started the agent that made the call.
                matched = any(step.writer_id not in own_writers for step in index.steps[match.key])
                if matched:
                    found[match.key].append(_Candidate(process, match, depth))
        # What a persistent shell runs is matched part by part, later.
        if own_writers or not (matched or typed):
            below = 0 if is_agent else depth + 1
            pending += ((child, below) for child in reversed(ledger.tree.children(process)))
    return found


def _match(index: CommandIndex, process: Process, typed: bool) -> Match | None:
    if match := index.as_script(process):
        return match
    match = None if typed else index.as_argv(process)
    # `tmux send-keys COMMAND` carries the command, and some other shell runs it.
    return None if match and match.method == "wrapped" and is_probe(process) else match


def _split(ledger: LinkState, group: _Group) -> list[_Group]:
    """Several agents, or one in several folders, can run the same command at the same moment."""
    if len(group.steps) < 2:
        return [group]
    writers = {step.writer_id for step in group.steps}

    def writer_above(process: Process) -> int | None:
        return next((writer for writer in ledger.writers.above(process) if writer in writers), None)

    traits: list[tuple[Callable[[RecordedStep], Hashable], Callable[[Process], Hashable]]] = [
        (_reported_pid, lambda process: process.pid),
        (lambda step: step.writer_id, writer_above),
        (lambda step: step.cwd, lambda process: process.cwd),
    ]
    for of_step, of_process in traits:
        parts: dict[Hashable, _Group] = defaultdict(lambda: _Group([], []))
        for step in group.steps:
            parts[of_step(step)].steps.append(step)
        if len(parts) > 1:
            for candidate in group.candidates:
                parts[of_process(candidate.process)].candidates.append(candidate)
            if all(len(part.candidates) >= len(part.steps) for part in parts.values()):
                return [smaller for part in parts.values() for smaller in _split(ledger, part)]
    return [group]


def _reported_pid(step: RecordedStep) -> int | None:
    found = re.search(r"^Process Group PGID: (\d{1,9})$", (step.result or "")[-500:], re.MULTILINE)
    return int(found[1]) if found else None


def _doubt(group: _Group) -> int:
    if len(group.steps) != len(group.candidates):
        return 2
    return 0 if len(group.steps) == 1 else 1


def _link_group(ledger: LinkState, group: _Group, room: dict[int, Window]) -> None:
    wanted = [(room[step.step_id], step) for step in group.steps]
    seen = [(candidate.process.started_at, candidate) for candidate in group.candidates]
    for step, (process, match, _) in _untangled(pair(wanted, seen, _penalty), room):
        if _reported_pid(step) == process.pid:
            ledger.give(process, step, "id" if match.method == "command" else match.method, 1.0)
        else:
            sure = _doubt(group) == 0 or room[step.step_id].timed
            ledger.give(process, step, match.method, match.confidence - (0 if sure else 0.1))


def _penalty(step: RecordedStep, candidate: _Candidate) -> float:
    weakness = 1 - candidate.match.confidence
    return 2 * weakness + 0.1 * candidate.depth + 0.05 * _disagree(step, candidate)


def _disagree(step: RecordedStep, candidate: _Candidate) -> bool:
    return step.exit_code is not None and step.exit_code != candidate.process.exit_code


def _untangled(
    pairs: list[tuple[RecordedStep, _Candidate]], room: dict[int, Window]
) -> list[tuple[RecordedStep, _Candidate]]:
    """Where two runs of a command could be either way round, the exit codes decide."""
    for first in range(len(pairs)):
        for second in range(first + 1, min(first + 8, len(pairs))):
            (step, ran), (other, other_ran) = pairs[first], pairs[second]
            if (
                _disagree(step, ran)
                and not (_disagree(step, other_ran) or _disagree(other, ran))
                and all(
                    _could_be(room[one.step_id], two.process)
                    for one, two in ((step, other_ran), (other, ran))
                )
            ):
                pairs[first], pairs[second] = (step, other_ran), (other, ran)
    return pairs


def _could_be(window: Window, process: Process) -> bool:
    return not window.distance(process.started_at)


def _link_leftovers(ledger: LinkState, index: CommandIndex, found: dict[str, list[_Candidate]]) -> None:
    """A call marked as refused may have been cut off half way; and a container runs its copy of a command."""
    room: dict[int, Window] = {}
    other_roots = (root for root in ledger.tree.roots() if root.process_id != 1)
    contained = {process.process_id for root in other_roots for process in ledger.tree.subtree(root)}
    for key, candidates in found.items():
        spare = [
            one
            for one in candidates
            if one.process.process_id not in ledger.labels or one.process.parent_id is None
        ]
        spare = [one for one in spare if one.match.confidence > 0.9]
        if not spare:
            continue
        room = room or windows(ledger)
        schedule = Schedule(index.steps[key], room)
        for process, match, _ in spare:
            for step in () if ledger.step_of(process) else schedule.at(process.started_at):
                if process.process_id in contained or step.step_id not in ledger.links:
                    ledger.give(process, step, match.method, match.confidence - 0.1)
                    break
