"""Linking the calls that are typed into a persistent shell, or into a program that was left running."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import NamedTuple

from agentscope.analysis.attribution.state import Label, Link, LinkState
from agentscope.analysis.attribution.timeline import Schedule, Window, pair, step_windows
from agentscope.analysis.intervals import Intervals
from agentscope.knowledge.utilities import BUILTINS
from agentscope.model.run import Process, RecordedStep
from agentscope.patterns.matching import Argv, plain, spellings
from agentscope.patterns.programs import identify
from agentscope.patterns.shell import SimpleCommand, is_shell, is_understood, shell_script, simple_commands
from agentscope.query.attribution import queries
from agentscope.query.attribution.queries import WorkInterval

_RUNS_UNSEEN_CODE = {".", "source", "eval"}


class _Typed(NamedTuple):
    """One program that a step's command names."""

    step: RecordedStep
    argv: Argv
    conditional: bool


class _Started(NamedTuple):
    """One program that a shell started."""

    shell: Process
    child: Process
    """The shell's own child: the program, or the subshell around it."""
    argv: Argv


def link_sessions(state: LinkState) -> None:
    """Link calls to shells by the programs that they name, then by the time for builtins."""
    steps = [step for step in state.unlinked() if step.command and step.action in ("shell", "input")]
    shells = _candidate_shells(state) if steps else []
    if not shells:
        return
    served: dict[int, set[int]] = defaultdict(set)
    typed = [one for step in steps for one in _typed(step)]
    started = [one for shell in shells for one in _started(state, shell)]
    typed, started = _link_programs(state, typed, started, served, lambda argv: argv, 0.9)
    # By name alone, the `python` that a script launches as the agent could pass for a call's.
    started = [
        one for one in started if one.shell.process_id not in state.labels or is_session_shell(one.shell)
    ]
    typed, _ = _link_programs(state, typed, started, served, lambda argv: argv[0], 0.75)
    windows = step_windows(state)
    spawning = _spawning_tools(state)
    may_be_typed = [step for step in steps if step.tool not in spawning or not any(_typed(step))]
    _link_builtins(
        state, may_be_typed, [shell for shell in shells if is_session_shell(shell)], served, windows
    )
    # Builtins also run in a script made for that one call, and in an agent that is a shell script.
    scripts = [
        shell
        for shell in shells
        if any(map(state.step_of, state.tree.children(shell))) or not state.tree.children(shell)
    ]
    _link_builtins(state, [step for step in steps if not any(_typed(step))], scripts, served, windows)
    by_id = {step.step_id: step for step in steps}
    open_ended = {one.step.step_id for one in typed} | {s.step_id for s in steps if _is_open_ended(s)}
    other_tools = Schedule((s for s in state.calls if not s.command and windows[s.step_id].timed), windows)
    for number, step_ids in served.items():
        shell, own = state.tree[number], [by_id[one] for one in sorted(step_ids)]
        _label_shell(state, shell, own, windows)
        if number in state.sessions:
            _link_unpaired_children(state, shell, own, open_ended, other_tools, windows)


def link_keystrokes(state: LinkState) -> None:
    """Link the calls that type into a program, such as an interpreter, that an earlier call started."""
    waiting = {step.step_id for step in state.unlinked() if step.action == "input" and step.command}
    if not waiting:
        return

    @cache
    def lifetimes_under(root: int) -> Intervals[Process]:
        subtree = state.tree.subtree(state.tree[root])
        return Intervals((process.started_at, state.end_of(process), process) for process in subtree)

    windows = step_windows(state)
    running: dict[str, list[int]] = defaultdict(list)
    for step in state.calls:
        link, roots = state.links.get(step.step_id), running[step.conversation_id]
        if link and link.process_id and step.status == "running" and step.action != "input":
            roots.append(link.process_id)
        if step.step_id not in waiting:
            continue
        window = windows[step.step_id]
        while roots and state.end_of(state.tree[roots[-1]]) < window.start - window.slack:
            roots.pop()
        if roots:
            _link_typed(state, step, roots[-1], window)
            if window.timed:
                _link_work_during(state, step, lifetimes_under(roots[-1]), window)


def is_session_shell(process: Process) -> bool:
    """Whether the process is a shell that reads its commands from standard input."""
    if not _is_shell_without_script(process):
        return False
    return identify(process).script is None or "-s" in process.argv


def _link_typed(state: LinkState, step: RecordedStep, reader: int, window: Window) -> None:
    end = window.end if window.timed else window.start
    state.add_link(step, Link(reader, "session", 0.6, window.start, end))


def _is_shell_without_script(process: Process) -> bool:
    started_itself = process.exec_at is not None or process.adopted
    return started_itself and is_shell(process.exe) and shell_script([process.exe, *process.argv[1:]]) is None


def _candidate_shells(state: LinkState) -> list[Process]:
    """Return the shells that belong to no step, that a call left running, or that are the agent."""
    running = {step.step_id for step in state.calls if step.status == "running"}
    labels = state.all_labels()
    shells: dict[int, Process] = {}
    inside: set[int | None] = set()
    for process in state.tree:
        label = labels[process.process_id]
        if process.parent_id in inside and process.process_id not in state.labels:
            # A script that the session runs is not a session, but a shell that it starts can be.
            inside.add(process.process_id)
            if not is_session_shell(process):
                continue
        is_free = _is_shell_without_script(process) and label.step_id is None
        is_left_running = label.step_id in running and is_session_shell(process)
        if is_free or is_left_running or (label.attribution == "agent" and is_shell(process.exe)):
            shells[process.process_id] = process
            if is_session_shell(process):
                inside.add(process.process_id)
    return list(shells.values())


def _spawning_tools(state: LinkState) -> set[str | None]:
    """Return the tools that start a new shell for each call, and so never use a persistent one."""
    methods: dict[str | None, set[str]] = defaultdict(set)
    for step in state.calls:
        if step.action == "shell" and (link := state.links.get(step.step_id)):
            methods[step.tool].add(link.method)
    return {tool for tool, used in methods.items() if used == {"command"}}


def _typed(step: RecordedStep) -> Iterator[_Typed]:
    for command in simple_commands(step.command or ""):
        if words := _program_words(command):
            yield _Typed(step, plain(words), command.conditional)


def _program_words(command: SimpleCommand) -> Argv:
    """Return the argv that the shell execs: `timeout 5 make` execs timeout, and `time make` execs make."""
    if command.words and command.words[0] not in BUILTINS:
        return command.words
    return () if command.builtin else command.argv


def _started(state: LinkState, shell: Process) -> Iterator[_Started]:
    for child in state.unlabelled_children(shell):
        pending = [child]
        while pending:
            process = pending.pop()
            if process.exec_at is None:
                pending += state.tree.children(process)
            else:
                yield _Started(shell, child, list(spellings(process))[-1] or ("",))


def _link_programs(
    state: LinkState,
    typed: list[_Typed],
    started: list[_Started],
    served: dict[int, set[int]],
    key: Callable[[Argv], Hashable],
    confidence: float,
) -> tuple[list[_Typed], list[_Started]]:
    """Pair the programs that steps name with those that shells started, and return the unpaired ones."""
    groups: dict[Hashable, tuple[list[_Typed], list[_Started]]] = defaultdict(lambda: ([], []))
    for one in typed:
        groups[key(one.argv)][0].append(one)
    for other in started:
        groups[key(other.argv)][1].append(other)
    paired: set[int] = set()
    for balanced in (True, False):
        windows = step_windows(state)
        for wanted, seen in groups.values():
            if (len(wanted) == len(seen)) != balanced:
                continue
            pairs = pair(
                [(windows[one.step.step_id], one) for one in wanted],
                [(other.child.started_at, other) for other in seen],
                lambda one, _: 0.01 * one.conditional,
            )
            for one, other in pairs:
                window = windows[one.step.step_id]
                # A command that may not have run must not be paired with a process from another time.
                if (one.conditional or confidence < 0.9) and not window.holds(other.child.started_at):
                    continue
                paired |= {id(one), id(other)}
                served[other.shell.process_id].add(one.step.step_id)
                state.assign(other.child, one.step, "session", confidence)
    return [one for one in typed if id(one) not in paired], [one for one in started if id(one) not in paired]


def _link_builtins(
    state: LinkState,
    steps: list[RecordedStep],
    shells: list[Process],
    served: dict[int, set[int]],
    windows: dict[int, Window],
) -> None:
    """Link calls that start no program, such as builtins, to a shell that was active then."""
    steps = [step for step in steps if step.step_id not in state.links]
    if not (steps and shells):
        return
    activity = queries.activity_times(state.query, (shell.process_id for shell in shells))
    shell_starts = Intervals((shell.started_at, shell.started_at, shell.process_id) for shell in shells)
    for step in steps:
        window = windows[step.step_id]
        position = bisect_left(activity, (window.start - window.slack, 0))
        # Parallel calls can each have a shell of their own.
        new_shells = shell_starts.starting(window.start, window.end) if window.timed else []
        if idle := next((number for number in new_shells if number not in served), None):
            shell = idle
        elif position < len(activity) and window.holds(activity[position][0]):
            shell = activity[position][1]
        elif position and not any(_typed(step)) and is_session_shell(state.tree[activity[position - 1][1]]):
            shell = activity[position - 1][1]
        else:
            continue
        served[shell].add(step.step_id)
        _link_typed(state, step, shell, window)


def _is_open_ended(step: RecordedStep) -> bool:
    """Whether the command can start programs that it does not name, or start one many times."""
    commands = simple_commands(step.command or "")
    return not is_understood(step.command or "") or any(
        command.conditional or command.program in _RUNS_UNSEEN_CODE for command in commands
    )


def _label_shell(
    state: LinkState, shell: Process, steps: list[RecordedStep], windows: dict[int, Window]
) -> None:
    """Assign a shell that was started for one call to that call, or else label it as a session."""
    first, life = windows[steps[0].step_id], (shell.started_at, state.end_of(shell))
    if shell.process_id not in state.labels:
        if len(steps) == 1 and all(map(first.holds, life)) and (first.timed or not is_session_shell(shell)):
            state.assign(shell, steps[0], "session", state.links[steps[0].step_id].confidence)
            return
        state.labels[shell.process_id] = Label("server", "shell")
    state.sessions.add(shell.process_id)
    for step in steps:
        window, link = windows[step.step_id], state.links[step.step_id]
        start, end = (window.start, window.end) if window.timed else (link.start, link.end)
        state.intervals.append(WorkInterval(shell.process_id, step.step_id, start, end))


def _link_unpaired_children(
    state: LinkState,
    shell: Process,
    steps: list[RecordedStep],
    open_ended: set[int],
    other_tools: Schedule,
    windows: dict[int, Window],
) -> None:
    """Link by time the shell's remaining children, such as subshells and a loop's later rounds."""
    schedule = Schedule(steps, windows)
    for child in list(state.unlabelled_children(shell)):
        moment, at_work = child.started_at, schedule.at(child.started_at)
        if child.exec_at or state.tree.children(child):
            # Without stamps, what ran before a step's first program is not that step's.
            begun = (s for s in at_work if windows[s.step_id].timed or state.links[s.step_id].start <= moment)
            at_work = [step for step in begun if step.step_id in open_ended]
        name = plain(child.argv)[:1]
        naming = [step for step in at_work if any(one.argv[:1] == name for one in _typed(step))]
        # An agent's other tools can type into its shell too.
        if any(not windows[other.step_id].distance(moment) for other in other_tools.at(moment)):
            at_work = [step for step in at_work if not windows[step.step_id].distance(moment)]
        if likeliest := naming or at_work:
            state.assign(child, likeliest[0], "session", 0.6)


def _link_work_during(
    state: LinkState, step: RecordedStep, lifetimes: Intervals[Process], window: Window
) -> None:
    """Give `step` the events of the running processes, and the processes that start, in `window`."""
    for process in lifetimes.at(window.start):
        if process.started_at < window.start:
            state.intervals.append(WorkInterval(process.process_id, step.step_id, window.start, window.end))
    for process in lifetimes.starting(window.start, window.end):
        if process.process_id not in state.labels:
            state.assign(process, step, "session", 0.6)
