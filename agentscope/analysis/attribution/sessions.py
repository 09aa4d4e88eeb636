"""Calls that are typed into a shell that stays alive between them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from typing import NamedTuple

from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.state import Label, Link, LinkState, Span
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.analysis.intervals import Intervals
from agentscope.knowledge.utilities import BUILTINS
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.matching import Argv, plain, spellings
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import SimpleCommand, is_shell, is_understood, shell_script, simple_commands
from agentscope.store.schema import as_json

_RUNS_UNSEEN_CODE = {".", "source", "eval"}


class _Typed(NamedTuple):
    step: RecordedStep
    argv: Argv
    conditional: bool


class _Started(NamedTuple):
    shell: Process
    child: Process
    """The shell's own child: the program, or the subshell around it."""
    argv: Argv


def is_session_shell(process: Process) -> bool:
    """A shell that takes its commands from its standard input."""
    if not _is_open_shell(process):
        return False
    return identify(process).script is None or "-s" in process.argv


def link_sessions(ledger: LinkState) -> None:
    steps = [step for step in ledger.unlinked() if step.command and step.action in ("shell", "input")]
    shells = _hosts(ledger) if steps else []
    if not shells:
        return
    served: dict[int, set[int]] = defaultdict(set)
    typed = [one for step in steps for one in _typed(step)]
    started = [one for shell in shells for one in _started(ledger, shell)]
    typed, started = _link_programs(ledger, typed, started, served, lambda argv: argv, 0.9)
    # By name alone, the `python` that a script launches as the agent could pass for a call's.
    started = [
        one for one in started if one.shell.process_id not in ledger.labels or is_session_shell(one.shell)
    ]
    typed, _ = _link_programs(ledger, typed, started, served, lambda argv: argv[0], 0.75)
    room = windows(ledger)
    spawning = _spawning_tools(ledger)
    heard = [step for step in steps if step.tool not in spawning or not any(_typed(step))]
    _link_builtins(ledger, heard, [shell for shell in shells if is_session_shell(shell)], served, room)
    # Builtins also run in a script made for that one call, and in an agent that is a shell script.
    scripts = [
        shell
        for shell in shells
        if any(map(ledger.step_of, ledger.tree.children(shell))) or not ledger.tree.children(shell)
    ]
    _link_builtins(ledger, [step for step in steps if not any(_typed(step))], scripts, served, room)
    by_id = {step.step_id: step for step in steps}
    open_ended = {one.step.step_id for one in typed} | {s.step_id for s in steps if _is_open_ended(s)}
    other_tools = Schedule((s for s in ledger.calls if not s.command and room[s.step_id].timed), room)
    for number, step_ids in served.items():
        shell, own = ledger.tree[number], [by_id[one] for one in sorted(step_ids)]
        _label_shell(ledger, shell, own, room)
        if number in ledger.sessions:
            _share_leftovers(ledger, shell, own, open_ended, other_tools, room)


def note_typed(ledger: LinkState, step: RecordedStep, reader: int, window: Window) -> None:
    end = window.end if window.timed else window.start
    ledger.note(step, Link(reader, "session", 0.6, window.start, end))


def _is_open_shell(process: Process) -> bool:
    started_itself = process.exec_at is not None or process.adopted
    return started_itself and is_shell(process.exe) and shell_script([process.exe, *process.argv[1:]]) is None


def _hosts(ledger: LinkState) -> list[Process]:
    """Shells that are nobody's yet, that a call left running, or that are the agent."""
    running = {step.step_id for step in ledger.calls if step.status == "running"}
    labels = ledger.inherited()
    hosts: dict[int, Process] = {}
    inside: set[int | None] = set()
    for process in ledger.tree:
        label = labels[process.process_id]
        if process.parent_id in inside and process.process_id not in ledger.labels:
            # A script that the session runs is not a session, but a shell that it starts can be.
            inside.add(process.process_id)
            if not is_session_shell(process):
                continue
        is_free = _is_open_shell(process) and label.step_id is None
        is_left_running = label.step_id in running and is_session_shell(process)
        if is_free or is_left_running or (label.attribution == "agent" and is_shell(process.exe)):
            hosts[process.process_id] = process
            if is_session_shell(process):
                inside.add(process.process_id)
    return list(hosts.values())


def _spawning_tools(ledger: LinkState) -> set[str | None]:
    """Their calls each start a shell of their own, so another tool's session does not speak for them."""
    methods: dict[str | None, set[str]] = defaultdict(set)
    for step in ledger.calls:
        if step.action == "shell" and (link := ledger.links.get(step.step_id)):
            methods[step.tool].add(link.method)
    return {tool for tool, used in methods.items() if used == {"command"}}


def _typed(step: RecordedStep) -> Iterator[_Typed]:
    for command in simple_commands(step.command or ""):
        if words := _program_words(command):
            yield _Typed(step, plain(words), command.conditional)


def _program_words(command: SimpleCommand) -> Argv:
    """`timeout 5 make` starts timeout, and `time make` starts make."""
    if command.words and command.words[0] not in BUILTINS:
        return command.words
    return () if command.builtin else command.argv


def _started(ledger: LinkState, shell: Process) -> Iterator[_Started]:
    for child in ledger.loose_children(shell):
        pending = [child]
        while pending:
            process = pending.pop()
            if process.exec_at is None:
                pending += ledger.tree.children(process)
            else:
                yield _Started(shell, child, list(spellings(process))[-1] or ("",))


def _link_programs(
    ledger: LinkState,
    typed: list[_Typed],
    started: list[_Started],
    served: dict[int, set[int]],
    key: Callable[[Argv], Hashable],
    confidence: float,
) -> tuple[list[_Typed], list[_Started]]:
    """Pairs the programs that steps name with those that shells started, and returns the rest of each."""
    groups: dict[Hashable, tuple[list[_Typed], list[_Started]]] = defaultdict(lambda: ([], []))
    for one in typed:
        groups[key(one.argv)][0].append(one)
    for other in started:
        groups[key(other.argv)][1].append(other)
    paired: set[int] = set()
    for balanced in (True, False):
        room = windows(ledger)
        for wanted, seen in groups.values():
            if (len(wanted) == len(seen)) != balanced:
                continue
            pairs = pair(
                [(room[one.step.step_id], one) for one in wanted],
                [(other.child.started_at, other) for other in seen],
                lambda one, _: 0.01 * one.conditional,
            )
            for one, other in pairs:
                window = room[one.step.step_id]
                # A part that need not have run must not claim a run from some other time.
                if (one.conditional or confidence < 0.9) and not window.holds(other.child.started_at):
                    continue
                paired |= {id(one), id(other)}
                served[other.shell.process_id].add(one.step.step_id)
                ledger.give(other.child, one.step, "session", confidence)
    return [one for one in typed if id(one) not in paired], [one for one in started if id(one) not in paired]


def _link_builtins(
    ledger: LinkState,
    steps: list[RecordedStep],
    shells: list[Process],
    served: dict[int, set[int]],
    room: dict[int, Window],
) -> None:
    """Builtins and functions start no program. It is enough that a shell was there, and stirred."""
    steps = [step for step in steps if step.step_id not in ledger.links]
    if not (steps and shells):
        return
    stirred: list[tuple[datetime, int]] = ledger.db.execute(
        "SELECT DISTINCT ts + to_microseconds(unnest([0, coalesce(duration_us, 0)])), process_id "
        "FROM evidence_events WHERE process_id IN (SELECT unnest(?::JSON::INTEGER[])) ORDER BY ALL",
        [as_json(shell.process_id for shell in shells)],
    ).fetchall()
    births = Intervals((shell.started_at, shell.started_at, shell.process_id) for shell in shells)
    for step in steps:
        window = room[step.step_id]
        position = bisect_left(stirred, (window.start - window.slack, 0))
        # Parallel calls can each have a shell of their own.
        born = births.starting(window.start, window.end) if window.timed else []
        if idle := next((number for number in born if number not in served), None):
            shell = idle
        elif position < len(stirred) and window.holds(stirred[position][0]):
            shell = stirred[position][1]
        elif position and not any(_typed(step)) and is_session_shell(ledger.tree[stirred[position - 1][1]]):
            shell = stirred[position - 1][1]
        else:
            continue
        served[shell].add(step.step_id)
        note_typed(ledger, step, shell, window)


def _is_open_ended(step: RecordedStep) -> bool:
    """It can start programs that it does not spell out, or start them many times."""
    commands = simple_commands(step.command or "")
    return not is_understood(step.command or "") or any(
        command.conditional or command.program in _RUNS_UNSEEN_CODE for command in commands
    )


def _label_shell(
    ledger: LinkState, shell: Process, steps: list[RecordedStep], room: dict[int, Window]
) -> None:
    """It was made for one call, or else it is a session, and works for each call in turn."""
    first, life = room[steps[0].step_id], (shell.started_at, ledger.end_of(shell))
    if shell.process_id not in ledger.labels:
        if len(steps) == 1 and all(map(first.holds, life)) and (first.timed or not is_session_shell(shell)):
            ledger.give(shell, steps[0], "session", ledger.links[steps[0].step_id].confidence)
            return
        ledger.labels[shell.process_id] = Label("server", "shell")
    ledger.sessions.add(shell.process_id)
    for step in steps:
        window, link = room[step.step_id], ledger.links[step.step_id]
        start, end = (window.start, window.end) if window.timed else (link.start, link.end)
        ledger.spans.append(Span(shell.process_id, step.step_id, start, end))


def _share_leftovers(
    ledger: LinkState,
    shell: Process,
    steps: list[RecordedStep],
    open_ended: set[int],
    other_tools: Schedule,
    room: dict[int, Window],
) -> None:
    """The children that were not paired with a command: a loop's later rounds, subshells and the like."""
    schedule = Schedule(steps, room)
    for child in list(ledger.loose_children(shell)):
        moment, at_work = child.started_at, schedule.at(child.started_at)
        if child.exec_at or ledger.tree.children(child):
            # Without stamps, what ran before a step's first program is not that step's.
            begun = (s for s in at_work if room[s.step_id].timed or ledger.links[s.step_id].start <= moment)
            at_work = [step for step in begun if step.step_id in open_ended]
        name = plain(child.argv)[:1]
        naming = [step for step in at_work if any(one.argv[:1] == name for one in _typed(step))]
        # An agent's other tools can type into its shell too.
        if any(not room[other.step_id].distance(moment) for other in other_tools.at(moment)):
            at_work = [step for step in at_work if not room[step.step_id].distance(moment)]
        if likeliest := naming or at_work:
            ledger.give(child, likeliest[0], "session", 0.6)
