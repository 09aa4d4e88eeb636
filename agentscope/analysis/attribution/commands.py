"""Linking each shell call to the process that was started to run it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from agentscope.analysis.attribution.containers import (
    Sandboxes,
    place_of_conversations,
    places_reached,
)
from agentscope.analysis.attribution.sessions import is_session_shell
from agentscope.analysis.attribution.state import LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, pair, step_windows
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.agents import is_probe
from agentscope.patterns.matching import (
    CommandIndex,
    Match,
    carried_script,
    command_key,
    command_lines,
    only_checks_syntax,
)

_SIMILAR_ENOUGH = 80
_COMPARED_LENGTH = 2000


class _Candidate(NamedTuple):
    process: Process
    match: Match
    depth: int
    """How many other programs lie between it and the agent."""


class _Group(NamedTuple):
    """Calls with the same command, and the processes that ran that command."""

    steps: list[RecordedStep]
    candidates: list[_Candidate]


def link_commands(state: LinkState) -> None:
    """Link the calls whose id or command is found in a process."""
    index = CommandIndex(state.calls)
    found = _search(state, index)
    groups = []
    for key, candidates in found.items():
        steps = [step for step in index.steps[key] if step.step_id not in state.links]
        groups.append(_Group([step for step in steps if step.status != "refused"], candidates))
    groups = [part for group in _split_by_place(state, groups) for part in _split(state, group)]
    # The least ambiguous groups go first, because each link narrows the time windows of the other steps.
    for ambiguity in range(3):
        chosen = [group for group in groups if _ambiguity(group) == ambiguity]
        windows = step_windows(state) if chosen else {}
        for group in chosen:
            _link_group(state, group, windows)
    _link_unpaired(state, index, found)


def link_lines(state: LinkState) -> None:
    """Link the calls of several lines for which the agent started one shell per line."""
    callers: dict[str, list[RecordedStep]] = defaultdict(list)
    for step in state.unlinked():
        if step.action == "shell" and len(lines := command_lines(step.command or "")) > 1:
            for line in lines:
                callers[command_key(line)].append(step)
    if not callers:
        return
    shells: dict[str, list[Process]] = defaultdict(list)
    for parent in state.labelled("agent"):
        for child in state.unlabelled_children(parent):
            shells[command_key(carried_script(child) or "")].append(child)
    windows = step_windows(state)
    for key, steps in callers.items():
        wanted = [(windows[step.step_id], step) for step in steps]
        for step, shell in pair(wanted, [(shell.started_at, shell) for shell in shells[key]]):
            if windows[step.step_id].holds(shell.started_at):
                state.assign(shell, step, "wrapped", 0.9)


def link_similar(state: LinkState) -> None:
    """Link the calls whose command was rewritten, truncated or redacted, by similarity and time."""
    steps = [step for step in state.unlinked() if step.command and step.action == "shell"]
    if not steps:
        return
    from rapidfuzz import fuzz  # Slow to import, and most runs never get here.

    schedule, sandboxes = Schedule(steps, step_windows(state)), Sandboxes(state)
    keys = {step.step_id: command_key(step.command or "")[:_COMPARED_LENGTH] for step in steps}
    scored = []
    for parent in (*state.labelled("agent"), *state.labelled("server")):
        for process in state.unlabelled_children(parent):
            script = carried_script(process)
            if script and only_checks_syntax(script):
                continue
            text = command_key(script or " ".join(process.argv))
            for step in (it for it in schedule.at(process.started_at) if sandboxes.may_start(it, process)):
                key = keys[step.step_id]
                # A short command is nearly a part of any long script.
                compare = fuzz.partial_ratio if script and len(text) > len(key) >= 24 else fuzz.ratio
                score = compare(key, text[: 2 * _COMPARED_LENGTH], score_cutoff=_SIMILAR_ENOUGH)
                if score or (process.argv_truncated and key[:100] in text):
                    whole = fuzz.ratio(key, text[:_COMPARED_LENGTH]) >= _SIMILAR_ENOUGH
                    scored.append((score or _SIMILAR_ENOUGH, whole, step, process))
    scored.sort(key=lambda item: (-item[0], item[2].step_id, item[3].process_id))
    for score, whole, step, process in scored:
        if step.step_id not in state.links and process.process_id not in state.labels:
            state.assign(process, step, "similar" if whole else "wrapped", round(score / 100 * 0.9, 2))


def _search(state: LinkState, index: CommandIndex) -> dict[str, list[_Candidate]]:
    """Return the candidates for each command key, and link at once the processes that have a call's id.

    The search does not descend below a match: the `pytest` that `make test` runs is not another step's.
    """
    found: dict[str, list[_Candidate]] = defaultdict(list)
    pending = [(root, 0) for root in reversed(state.tree.roots())]
    while pending:
        process, depth = pending.pop()
        own_writers = state.writers.within(process)
        is_agent = process.process_id in state.labels
        parent = state.tree.parent(process)
        typed = parent is not None and parent.process_id not in state.labels and is_session_shell(parent)
        matched = False
        if process.exec_at is not None or process.adopted:
            # A sandbox can pass the environment on only once it has set itself up.
            step = next(filter(None, map(index.identified, state.programs_of(process))), None)
            if step and step.writer_id not in own_writers:
                state.assign(process, step, "id", 1.0)
                matched = True
            elif process.process_id != 1 and (match := _match(index, process, typed)):
                # No call can have started the agent that made the call.
                matched = any(step.writer_id not in own_writers for step in index.steps[match.key])
                if matched:
                    found[match.key].append(_Candidate(process, match, depth))
        # What a persistent shell runs is matched part by part, later.
        if own_writers or not (matched or typed):
            below = 0 if is_agent else depth + 1
            pending += ((child, below) for child in reversed(state.tree.children(process)))
    return found


def _match(index: CommandIndex, process: Process, typed: bool) -> Match | None:
    if match := index.as_script(process):
        return match
    match = None if typed else index.as_argv(process)
    # `tmux send-keys COMMAND` carries the command, and some other shell runs it.
    return None if match and match.method == "wrapped" and is_probe(process) else match


def _split_by_place(state: LinkState, groups: list[_Group]) -> Iterator[_Group]:
    """Split each group, so that a conversation's calls go to the commands in its own place."""
    reached = places_reached(state)
    ran = ((group.steps, [candidate.process for candidate in group.candidates]) for group in groups)
    chosen = place_of_conversations(state, ran, reached) if len(set(reached.values())) > 1 else {}
    for group in groups:
        used = {reached.get(candidate.process.process_id) for candidate in group.candidates}
        parts: dict[str | None, _Group] = defaultdict(lambda: _Group([], []))
        for step in group.steps:
            place = chosen.get(step.conversation_id)
            parts[place if place in used else None].steps.append(step)
        for candidate in group.candidates:
            place = reached.get(candidate.process.process_id)
            parts[place if place in parts else None].candidates.append(candidate)
        # Fewer commands than calls mean that a conversation ran this one in several places.
        is_whole = all(len(part.candidates) >= len(part.steps) for key, part in parts.items() if key)
        yield from parts.values() if is_whole else [group]


def _split(state: LinkState, group: _Group) -> list[_Group]:
    """Split a group by pid, agent or folder, since one command can run in several at the same moment."""
    if len(group.steps) < 2:
        return [group]
    writers = {step.writer_id for step in group.steps}

    def writer_above(process: Process) -> int | None:
        return next((writer for writer in state.writers.above(process) if writer in writers), None)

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
                return [smaller for part in parts.values() for smaller in _split(state, part)]
    return [group]


def _reported_pid(step: RecordedStep) -> int | None:
    """Return the process group that Gemini CLI prints in a call's result."""
    found = re.search(r"^Process Group PGID: (\d{1,9})$", (step.result or "")[-500:], re.MULTILINE)
    return int(found[1]) if found else None


def _ambiguity(group: _Group) -> int:
    """Return 0 for one call and one process, 1 for equal numbers of each, and 2 for unequal numbers."""
    if len(group.steps) != len(group.candidates):
        return 2
    return 0 if len(group.steps) == 1 else 1


def _link_group(state: LinkState, group: _Group, windows: dict[int, Window]) -> None:
    wanted = [(windows[step.step_id], step) for step in group.steps]
    seen = [(candidate.process.started_at, candidate) for candidate in group.candidates]
    for step, (process, match, _) in _swapped_by_exit_code(pair(wanted, seen, _penalty), windows):
        if _reported_pid(step) == process.pid:
            state.assign(process, step, "id" if match.method == "command" else match.method, 1.0)
        else:
            sure = _ambiguity(group) == 0 or windows[step.step_id].timed
            state.assign(process, step, match.method, match.confidence - (0 if sure else 0.1))


def _penalty(step: RecordedStep, candidate: _Candidate) -> float:
    weakness = 1 - candidate.match.confidence
    return 2 * weakness + 0.1 * candidate.depth + 0.05 * _exit_codes_differ(step, candidate)


def _exit_codes_differ(step: RecordedStep, candidate: _Candidate) -> bool:
    return step.exit_code is not None and step.exit_code != candidate.process.exit_code


def _swapped_by_exit_code(
    pairs: list[tuple[RecordedStep, _Candidate]], windows: dict[int, Window]
) -> list[tuple[RecordedStep, _Candidate]]:
    """Swap the processes of two calls where the times allow it and the exit codes then agree."""
    for first in range(len(pairs)):
        for second in range(first + 1, min(first + 8, len(pairs))):
            (step, ran), (other, other_ran) = pairs[first], pairs[second]
            if (
                _exit_codes_differ(step, ran)
                and not (_exit_codes_differ(step, other_ran) or _exit_codes_differ(other, ran))
                and all(
                    _could_be(windows[one.step_id], two.process)
                    for one, two in ((step, other_ran), (other, ran))
                )
            ):
                pairs[first], pairs[second] = (step, other_ran), (other, ran)
    return pairs


def _could_be(window: Window, process: Process) -> bool:
    return not window.distance(process.started_at)


def _link_unpaired(state: LinkState, index: CommandIndex, found: dict[str, list[_Candidate]]) -> None:
    """Link remaining processes to calls that were marked as refused, or that ran in a container.

    A refused call may have been interrupted after it started. A containerised call has two processes: the
    client's, and the one in the container.
    """
    windows: dict[int, Window] = {}
    other_roots = (root for root in state.tree.roots() if root.process_id != 1)
    contained = {process.process_id for root in other_roots for process in state.tree.subtree(root)}
    for key, candidates in found.items():
        spare = [
            one
            for one in candidates
            if one.process.process_id not in state.labels or one.process.parent_id is None
        ]
        spare = [one for one in spare if one.match.confidence > 0.9]
        if not spare:
            continue
        windows = windows or step_windows(state)
        schedule = Schedule(index.steps[key], windows)
        for process, match, _ in spare:
            for step in () if state.step_of(process) else schedule.at(process.started_at):
                if process.process_id in contained or step.step_id not in state.links:
                    state.assign(process, step, match.method, match.confidence - 0.1)
                    break
