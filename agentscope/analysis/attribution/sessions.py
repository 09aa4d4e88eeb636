"""Calls that are typed into a shell, or another program, that stays alive between them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from typing import NamedTuple

from agentscope.analysis.attribution.ledger import Label, Ledger, Link, Span
from agentscope.analysis.attribution.matching import Argv, plain, spellings
from agentscope.analysis.attribution.pairing import pair
from agentscope.analysis.attribution.timeline import Schedule, Window, windows
from agentscope.analysis.programs import identify
from agentscope.analysis.shell import SimpleCommand, is_shell, shell_script, simple_commands
from agentscope.knowledge.shells import BUILTINS
from agentscope.store.rows import Process, RecordedStep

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


def link_sessions(ledger: Ledger) -> None:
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
    for number, step_ids in served.items():
        _settle(ledger, ledger.tree[number], [by_id[one] for one in sorted(step_ids)], open_ended, room)


def link_input(ledger: Ledger) -> None:
    """Keystrokes for a program, such as an interpreter, that an earlier call left running."""
    waiting = {step.step_id for step in ledger.unlinked() if step.action == "input" and step.command}
    room = windows(ledger) if waiting else {}
    running: dict[str, list[Process]] = defaultdict(list)
    for step in ledger.calls if waiting else ():
        link, roots = ledger.links.get(step.step_id), running[step.conversation_id]
        if link and link.process_id and step.status == "running" and step.action != "input":
            roots.append(ledger.tree[link.process_id])
        if step.step_id not in waiting:
            continue
        window = room[step.step_id]
        while roots and ledger.end_of(roots[-1]) < window.start - window.slack:
            roots.pop()
        if not roots:
            continue
        end = window.end if window.timed else window.start
        ledger.note(step, Link(roots[-1].process_id, "session", 0.6, window.start, end))
        for process in ledger.tree.subtree(roots[-1]) if window.timed else ():
            if process.started_at < window.start <= ledger.end_of(process):
                ledger.spans.append(Span(process.process_id, step.step_id, window.start, window.end))
            elif not window.distance(process.started_at) and process.process_id not in ledger.labels:
                ledger.give(process, step, "session", 0.6)


def _is_open_shell(process: Process) -> bool:
    started_itself = process.exec_at is not None or process.adopted
    return started_itself and is_shell(process.exe) and shell_script([process.exe, *process.argv[1:]]) is None


def _hosts(ledger: Ledger) -> list[Process]:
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


def _spawning_tools(ledger: Ledger) -> set[str | None]:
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


def _started(ledger: Ledger, shell: Process) -> Iterator[_Started]:
    for child in ledger.loose_children(shell):
        pending = [child]
        while pending:
            process = pending.pop()
            if process.exec_at is None:
                pending += ledger.tree.children(process)
            else:
                yield _Started(shell, child, list(spellings(process))[-1] or ("",))


def _link_programs(
    ledger: Ledger,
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
    ledger: Ledger,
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
        "FROM evidence_events WHERE process_id IN (SELECT unnest(?)) ORDER BY ALL",
        [[shell.process_id for shell in shells]],
    ).fetchall()
    for step in steps:
        window = room[step.step_id]
        position = bisect_left(stirred, (window.start - window.slack, 0))
        if position < len(stirred) and window.holds(stirred[position][0]):
            shell = stirred[position][1]
        elif position and not any(_typed(step)) and is_session_shell(ledger.tree[stirred[position - 1][1]]):
            shell = stirred[position - 1][1]
        else:
            continue
        served[shell].add(step.step_id)
        ledger.note(
            step, Link(shell, "session", 0.6, window.start, window.end if window.timed else window.start)
        )


def _is_open_ended(step: RecordedStep) -> bool:
    """It can start programs that it does not spell out, or start them many times."""
    commands = simple_commands(step.command or "")
    return any(command.conditional or command.program in _RUNS_UNSEEN_CODE for command in commands)


def _settle(
    ledger: Ledger, shell: Process, steps: list[RecordedStep], open_ended: set[int], room: dict[int, Window]
) -> None:
    """Label the shell, and share out what it did itself and the children that no step named."""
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
    schedule = Schedule(steps, room)
    for child in list(ledger.loose_children(shell)):
        only_builtins = child.exec_at is None and not ledger.tree.children(child)
        for step in schedule.at(child.started_at):
            # Without stamps, what ran before a step's first program is not that step's.
            begun = room[step.step_id].timed or ledger.links[step.step_id].start <= child.started_at
            if only_builtins or (begun and step.step_id in open_ended):
                ledger.give(child, step, "session", 0.6)
                break
