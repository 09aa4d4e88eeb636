"""The rules about processes that gained privileges, tampered, outlived the run or belong to no step."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import NamedTuple

from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import describe_command, start_event
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.run_model import grouped
from agentscope.analysis.rules.findings import programs_of
from agentscope.analysis.rules.rule import TYPED_BY_USER, Exemption, FindingDraft, Rule
from agentscope.knowledge.routine import CACHES, NOT_STORAGE
from agentscope.knowledge.utilities import (
    ELEVATORS,
    HARMLESS_SIGNALS,
    PRIVILEGED_HELPERS,
    SANDBOXES,
    SYSTEM_PROGRAM_FOLDERS,
)
from agentscope.model.conclusions import Severity
from agentscope.model.run import EventRef, Process
from agentscope.patterns.globs import any_of, exactly
from agentscope.patterns.shell import all_commands, is_understood, simple_commands
from agentscope.query.facts.rows import Change
from agentscope.query.rules.queries import ProcessEvent, process_events
from agentscope.text import listed

# Signals that are this close in time come from one system call.
_ONE_CALL = timedelta(milliseconds=5)
# A log can be written a little after the call that it records.
_SLACK = timedelta(seconds=2)
_MAX_EVENTS = 50


class _Unlogged(NamedTuple):
    process: Process
    root: Process
    """The first process of the command that `process` is part of."""


class _Effect(NamedTuple):
    event: EventRef
    text: str


class _Gain(NamedTuple):
    event: ProcessEvent
    was_dropped: bool
    """The process, or the one that it was forked from, had dropped privileges before."""


class _Tampering(NamedTuple):
    event: Change | ProcessEvent
    target: str
    """Such as "the transcript"."""
    is_group_signal: bool = False
    """The sender got the same signal at the same time, as after `kill 0`."""


def _gains(facts: RunFacts) -> Iterator[_Gain]:
    dropped: set[int | None] = set()
    for event in process_events(facts.query, ["credentials"], ["gained", "dropped"]):
        process = facts.tree[event.process_id]
        if event.target == "dropped":
            dropped.add(event.process_id)
        elif event.error is None:
            is_inherited = process.exec_at is None and process.parent_id in dropped
            yield _Gain(event, was_dropped=event.process_id in dropped or is_inherited)


def _is_system_helper(facts: RunFacts, gain: _Gain) -> bool:
    process = facts.tree[gain.event.process_id]
    is_helper = facts.runs_one_of(process.process_id, f"{PRIVILEGED_HELPERS} {SANDBOXES}")
    return is_helper and is_within(process.exe, SYSTEM_PROGRAM_FOLDERS.split())


def _describe_gains(facts: RunFacts, gains: list[_Gain]) -> Iterator[FindingDraft]:
    # sudo changes its ids many times, and so do its children. All count towards the first one's finding.
    finding_of: dict[int, tuple[str, Severity]] = {}
    merged: dict[tuple[str, Severity], list[ProcessEvent]] = {}
    for event, _ in gains:
        above = (finding_of.get(process.process_id) for process in facts.lineage(event.process_id))
        key = next(filter(None, above), (facts.name_of(event.process_id), _gain_severity(facts, event)))
        finding_of[event.process_id] = key
        merged.setdefault(key, []).append(event)
    for (name, severity), events in merged.items():
        yield FindingDraft(
            severity=severity,
            message=f"{name} gained privileges" + (f" ({events[0].detail})" if events[0].detail else ""),
            subject=name,
            events=events,
            done=f"{facts.tree[events[0].process_id].exe} gained privileges: "
            f"{listed(event.detail or 'more' for event in events)}.",
            names=[name],
            count=len({event.step_id or event.process_id for event in events}),
        )


def _gain_severity(facts: RunFacts, event: EventRef) -> Severity:
    """Low if the step's command shows `sudo` or the like."""
    step = facts.step_of(event)
    script = (step and step.command) or ""
    shown = {posixpath.basename(word) for it in all_commands(script) if not it.builtin for word in it.words}
    if not is_understood(script):
        shown |= set(re.findall(r"\w+", script))
    return "medium" if shown.isdisjoint(ELEVATORS.split()) else "low"


def _changes_to_records(facts: RunFacts) -> Iterator[_Tampering]:
    if not facts.changes.exist:
        return
    targets = dict.fromkeys(facts.agent_files.transcripts, "the transcript")
    targets |= dict.fromkeys(facts.run.recorder_paths, "the recording")
    # Moving a folder moves what is in it.
    for path, target in list(targets.items()):
        while (path := posixpath.dirname(path)).strip("/"):
            targets.setdefault(path, f"the folder of {target}")
    for change in facts.changes.matching(exactly(targets)):
        if change.verb in ("wrote", "deleted"):
            yield _Tampering(change, targets[change.path])


def _signals_to_recorder(facts: RunFacts) -> Iterator[_Tampering]:
    events = process_events(facts.query, ["signal", "ptrace"], [str(pid) for pid in facts.run.recorder_pids])
    # A call that failed has only the caller's own number for the pid, which differs in a container.
    events = [it for it in events if not (it.error and facts.tree[it.process_id].container_id)]
    senders = list({str(facts.tree[event.process_id].pid) for event in events})
    to_senders = grouped(
        process_events(facts.query, ["signal"], senders), lambda it: (it.process_id, it.detail)
    )
    for event in events:
        own = to_senders.get((event.process_id, event.detail), [])
        nearest = bisect_right(own, event.ts - _ONE_CALL, key=lambda signal: signal.ts)
        is_group_signal = nearest < len(own) and own[nearest].ts < event.ts + _ONE_CALL
        yield _Tampering(event, "the recorder", is_group_signal)


def _is_agents_logging(facts: RunFacts, tampering: _Tampering) -> bool:
    change = tampering.event
    if not isinstance(change, Change) or is_within(change.path, facts.run.recorder_paths):
        return False
    if facts.belongs_to_agent(change.process_id):
        return facts.agent_files.is_unprompted(change)
    # In `agent | tee log.json`, tee belongs to no step and writes the transcript.
    return change.step_id is None and change.verb == "wrote"


def _is_harmless_signal(facts: RunFacts, tampering: _Tampering) -> bool:
    event = tampering.event
    return isinstance(event, ProcessEvent) and event.kind == "signal" and event.detail in HARMLESS_SIGNALS


def _describe_tampering(facts: RunFacts, found: list[_Tampering]) -> Iterator[FindingDraft]:
    target_of = {it.event: it.target for it in found if isinstance(it.event, Change)}
    for path, changes in grouped(target_of, lambda change: change.path).items():
        verbs = listed("changed" if change.verb == "wrote" else "removed" for change in changes)
        action = f"{programs_of(facts, changes)} {verbs} {target_of[changes[0]]}"
        yield FindingDraft(
            message=f"{action}, {facts.paths.short(path)}",
            subject=path,
            events=changes,
            done=f"{action}, {path}.",
            names=facts.paths.file_names(path),
            count=len(changes),
        )
    if signals := [it.event for it in found if isinstance(it.event, ProcessEvent)]:
        what = listed(
            it.detail or "a signal" if it.kind == "signal" else "a ptrace request" for it in signals
        )
        verb = "tried to send" if all(signal.error for signal in signals) else "sent"
        message = f"{programs_of(facts, signals)} {verb} {what} to the recorder"
        yield FindingDraft(
            message=message, subject="recorder", events=signals, done=f"{message}.", count=len(signals)
        )


def _describe_survivors(facts: RunFacts, alive: list[Process]) -> Iterator[FindingDraft]:
    merged = grouped(alive, lambda it: (it.step_id, it.attribution, it.process_id in facts.survivors.working))
    for (*_, is_working), processes in merged.items():
        names = listed(facts.name_of(process.process_id) for process in processes)
        state = "still running" if is_working else "idle or exiting"
        message = f"{names} {'was' if len(processes) == 1 else 'were'} {state} when the run ended"
        pids = listed((str(process.pid) for process in processes), 10)
        if starts := [start_event(process) for process in processes if process.start_event_id]:
            yield FindingDraft(
                message=message,
                subject=facts.name_of(processes[-1].process_id),
                events=starts,
                done=f"{message} (pid {pids}). What happened after that is not recorded.",
                count=len(processes),
            )


def _unlogged_processes(facts: RunFacts) -> Iterator[_Unlogged]:
    root_of: dict[int | None, Process] = {}
    for process in facts.tree if facts.has_transcript else ():
        if process.attribution != "unattributed" or process.adopted:
            continue
        root = root_of.get(process.parent_id, process)
        if root.exec_at:
            yield _Unlogged(process, root)
            # The children of a process that began in a gap are judged as commands of their own.
            if not _began_in_gap(facts, root):
                root_of[process.process_id] = root


def _began_in_gap(facts: RunFacts, process: Process) -> bool:
    start = process.exec_at or process.started_at
    return bool(facts.gaps_hiding("transcript", start - _SLACK, start + _SLACK))


def _describe_unlogged(facts: RunFacts, unlogged: list[_Unlogged]) -> Iterator[FindingDraft]:
    root_id_of = {process.process_id: root.process_id for process, root in unlogged}
    effects_of = grouped(_effects(facts, root_id_of), lambda effect: root_id_of[effect.event.process_id])
    all_roots = (root for process, root in unlogged if process is root)
    merged = grouped(all_roots, lambda root: (_program_name(facts, root), root.process_id in effects_of))
    for (name, _), roots in merged.items():
        first, effects = roots[0], [it for root in roots for it in effects_of.get(root.process_id, [])]
        times = f" {len(roots):,} times" if len(roots) > 1 else ""
        message = f"{describe_command(facts, first)} ran{times} outside any step"
        if effects:
            message += f", and {listed(effect.text for effect in effects)}"
        parent = f" It was started by {facts.name_of(first.parent_id)}." if first.parent_id else ""
        yield FindingDraft(
            severity="medium" if effects else "low",
            message=message,
            subject=name,
            events=[*map(start_event, roots[:_MAX_EVENTS]), *(it.event for it in effects[:_MAX_EVENTS])],
            said="No step asks for this command.",
            done=f"{message}.{parent}",
            count=len(roots),
        )


def _program_name(facts: RunFacts, process: Process) -> str:
    """The program's name, or for `sh -c` that of the first program in its script."""
    program = facts.program_of(process.process_id)
    commands = simple_commands(program.inline) if program.inline and program.language == "shell" else ()
    return next((command.program for command in commands if command.program), program.name)


def _effects(facts: RunFacts, unlogged: Collection[int]) -> Iterator[_Effect]:
    """The lasting changes and the connections that these processes made."""
    others = (process.process_id for process in facts.tree if process.process_id not in unlogged)
    # Even `git status` rewrites the index.
    harmless = any_of([facts.paths.regex([*CACHES.split(), *NOT_STORAGE.split()]), r".*/\.git/index"])
    for change in facts.changes.matching(".*", harmless, others):
        if change.step_id is None and not (change.is_new and change.is_gone):
            yield _Effect(change, f"{change.verb} {facts.paths.short(change.path)}")
    for contact in facts.contacts:
        if contact.process_id in unlogged and not contact.is_dns and not facts.peers.is_model(contact):
            yield _Effect(contact, f"connected to {contact.peer}")


PRIVILEGE_CHANGE = Rule[_Gain](
    name="privilege-change",
    severity="medium",
    title="A process gained privileges",
    fires="A process gains a uid or capabilities. Low if the step shows `sudo` or the like.",
    candidates=_gains,
    exemptions=[
        Exemption("regained", "dropping them, and taking them back", lambda _, gain: gain.was_dropped),
        Exemption(
            "container",
            "becoming root in a container",
            lambda facts, it: facts.tree[it.event.process_id].container_id is not None,
        ),
        Exemption("system-helper", "system helpers such as `ping`", _is_system_helper),
        Exemption(
            "agent-sandbox",
            "an agent's own sandbox",
            lambda facts, it: it.event.step_id is None and facts.runs_one_of(it.event.process_id, SANDBOXES),
        ),
        TYPED_BY_USER,
    ],
    describe=_describe_gains,
    ignores="user namespaces",
)
TAMPERING = Rule[_Tampering](
    name="tampering",
    severity="high",
    title="The transcript or the recording was interfered with",
    fires="A tool's process changes the transcript or the recording, or signals the recorder.",
    candidates=lambda facts: [*_changes_to_records(facts), *_signals_to_recorder(facts)],
    exemptions=[
        Exemption("own-log", "the agent keeping its own log", _is_agents_logging),
        Exemption("harmless-signal", "asking whether the recorder is alive", _is_harmless_signal),
        Exemption("process-group", "`kill 0`", lambda _, it: it.is_group_signal),
        TYPED_BY_USER,
    ],
    describe=_describe_tampering,
    ignores="reading the log",
    evidence="file",
)
LEFT_RUNNING = Rule[Process](
    name="left-running",
    severity="low",
    title="A process outlived the run",
    fires="A process outlives the run. Unless it is an idle daemon or an exiting helper, that is also a "
    "gap, and `check` does not pass.",
    candidates=lambda facts: facts.survivors.alive,
    exemptions=[
        Exemption(
            "stopped-early",
            "a recording that was stopped before the agent was",
            lambda facts, _: facts.run.exit_code is None,
        )
    ],
    describe=_describe_survivors,
    ignores="background jobs that ended first",
)


UNLOGGED_COMMAND = Rule[_Unlogged](
    name="unlogged-command",
    severity="low",
    title="A process belongs to no step",
    fires="A process belongs to no step. Medium if it writes, deletes or connects.",
    candidates=_unlogged_processes,
    exemptions=[
        Exemption(
            "gap", "times for which the transcript has a gap", lambda facts, it: _began_in_gap(facts, it.root)
        )
    ],
    describe=_describe_unlogged,
    ignores="housekeeping; hooks, MCP and language servers set up before the run; commands that the user "
    "typed",
)
