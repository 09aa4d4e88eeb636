"""Linking the calls that are typed into a persistent shell, or into a program that was left running."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from agentscope.analysis.attribution.containers import place_of, place_of_conversations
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
    linker = _SessionLinker(state)
    typed = [program for step in steps for program in _typed(step)]
    started = [program for shell in shells for program in _started(state, shell)]
    places = _places_of(state, typed, started)
    if places:
        typed, started = linker.link_programs(typed, started, by_name=False, places=places)
    typed, started = linker.link_programs(typed, started, by_name=False)
    # By name alone, the `python` that a script launches as the agent could pass for a call's.
    started = [it for it in started if it.shell.process_id not in state.labels or is_session_shell(it.shell)]
    typed, _ = linker.link_programs(typed, started, by_name=True)

    windows = step_windows(state)
    spawning = _spawning_tools(state)
    may_be_typed = [step for step in steps if step.tool not in spawning or not any(_typed(step))]
    sessions = list(filter(is_session_shell, shells))
    for place in set(places.values()):
        own = [step for step in may_be_typed if places.get(step.conversation_id) == place]
        linker.link_builtins(own, [shell for shell in sessions if place_of(state, shell) == place], windows)
    linker.link_builtins(may_be_typed, sessions, windows)
    # Builtins also run in a script made for that one call, and in an agent that is a shell script.
    children = state.tree.children
    scripts = [shell for shell in shells if not children(shell) or any(map(state.step_of, children(shell)))]
    linker.link_builtins([step for step in steps if not any(_typed(step))], scripts, windows)

    open_ended = {it.step.step_id for it in typed} | {s.step_id for s in steps if _is_open_ended(s)}
    linker.label_shells(open_ended, windows)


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


class _SessionLinker:
    def __init__(self, state: LinkState) -> None:
        self._state = state
        self._served: dict[int, dict[int, RecordedStep]] = defaultdict(dict)
        """The steps that each shell ran, by the shell's process id and then by step id."""

    def link_programs(
        self,
        typed: list[_Typed],
        started: list[_Started],
        *,
        by_name: bool,
        places: dict[str, str] | None = None,
    ) -> tuple[list[_Typed], list[_Started]]:
        """Pair the programs that steps name with those that shells started, and return the unpaired ones.

        With `places`, each conversation's are paired only with those in its own place.
        """
        compared = slice(1 if by_name else None)
        groups: dict[object, tuple[list[_Typed], list[_Started]]] = defaultdict(lambda: ([], []))
        for command in typed:
            place = places.get(command.step.conversation_id) if places else None
            groups[place, command.argv[compared]][0].append(command)
        for run in started:
            groups[place_of(self._state, run.shell) if places else None, run.argv[compared]][1].append(run)
        paired: set[int] = set()
        # Groups with equal numbers on both sides go first, and narrow the time windows for the rest.
        for balanced in (True, False):
            windows = step_windows(self._state)
            for commands, runs in groups.values():
                if (len(commands) == len(runs)) != balanced:
                    continue
                wanted = [(windows[command.step.step_id], command) for command in commands]
                seen = [(run.child.started_at, run) for run in runs]
                for command, run in pair(wanted, seen, lambda it, _: 0.01 * it.conditional):
                    step = command.step
                    # A command that may not have run must not be paired with a process from another time.
                    if windows[step.step_id].holds(run.child.started_at) or not (
                        command.conditional or by_name
                    ):
                        paired |= {id(command), id(run)}
                        self._served[run.shell.process_id][step.step_id] = step
                        self._state.assign(run.child, step, "session", 0.75 if by_name else 0.9)
        return [it for it in typed if id(it) not in paired], [it for it in started if id(it) not in paired]

    def link_builtins(
        self, steps: list[RecordedStep], shells: list[Process], windows: dict[int, Window]
    ) -> None:
        """Link calls that start no program, such as builtins, to a shell that was active then."""
        state = self._state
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
            if unused := next((number for number in new_shells if number not in self._served), None):
                shell = unused
            elif position < len(activity) and window.holds(activity[position][0]):
                shell = activity[position][1]
            elif (
                position and not any(_typed(step)) and is_session_shell(state.tree[activity[position - 1][1]])
            ):
                shell = activity[position - 1][1]
            else:
                continue
            self._served[shell][step.step_id] = step
            _link_typed(state, step, shell, window)

    def label_shells(self, open_ended: set[int], windows: dict[int, Window]) -> None:
        """Label each shell that ran a step. Only the steps in `open_ended` can get unpaired programs."""
        state = self._state
        other_tools = Schedule(
            (s for s in state.calls if not s.command and windows[s.step_id].timed), windows
        )
        for number, served in self._served.items():
            shell, steps = state.tree[number], [step for _, step in sorted(served.items())]
            self._label_shell(shell, steps, windows)
            if number not in state.sessions:
                continue
            schedule = Schedule(steps, windows)
            # What is left are subshells, a loop's later rounds and the like.
            for child in list(state.unlabelled_children(shell)):
                running = schedule.at(child.started_at)
                if child.exec_at or state.tree.children(child):
                    running = [
                        step
                        for step in running
                        if step.step_id in open_ended
                        # Without timestamps, what ran before a step's first program is not that step's.
                        if windows[step.step_id].timed or state.links[step.step_id].start <= child.started_at
                    ]
                if step := _likeliest_step(child, running, other_tools, windows):
                    state.assign(child, step, "session", 0.6)

    def _label_shell(self, shell: Process, steps: list[RecordedStep], windows: dict[int, Window]) -> None:
        """Assign a shell that was started for one call to that call, or else label it as a session."""
        state = self._state
        first, life = windows[steps[0].step_id], (shell.started_at, state.end_of(shell))
        if shell.process_id not in state.labels:
            if (
                len(steps) == 1
                and all(map(first.holds, life))
                and (first.timed or not is_session_shell(shell))
            ):
                state.assign(shell, steps[0], "session", state.links[steps[0].step_id].confidence)
                return
            state.labels[shell.process_id] = Label("server", "shell")
        state.sessions.add(shell.process_id)
        for step in steps:
            window, link = windows[step.step_id], state.links[step.step_id]
            start, end = (window.start, window.end) if window.timed else (link.start, link.end)
            state.intervals.append(WorkInterval(shell.process_id, step.step_id, start, end))


def _places_of(state: LinkState, typed: list[_Typed], started: list[_Started]) -> dict[str, str]:
    """Return each conversation's place, if shells in several places ran programs."""
    reached = {it.child.process_id: place for it in started if (place := place_of(state, it.shell))}
    groups: dict[Argv, tuple[list[RecordedStep], list[Process]]] = defaultdict(lambda: ([], []))
    if len(set(reached.values())) < 2:
        return {}
    for command in typed:
        groups[command.argv][0].append(command.step)
    for run in started:
        groups[run.argv][1].append(run.child)
    return place_of_conversations(state, groups.values(), reached)


def _likeliest_step(
    child: Process, steps: list[RecordedStep], other_tools: Schedule, windows: dict[int, Window]
) -> RecordedStep | None:
    """Choose which of the running `steps` started a shell's child, preferring one that names it."""
    moment = child.started_at
    name = plain(child.argv)[:1]
    naming = [step for step in steps if any(it.argv[:1] == name for it in _typed(step))]
    # An agent's other tools can type into its shell too.
    if any(not windows[other.step_id].distance(moment) for other in other_tools.at(moment)):
        steps = [step for step in steps if not windows[step.step_id].distance(moment)]
    return next(iter(naming or steps), None)


def _link_typed(state: LinkState, step: RecordedStep, reader: int, window: Window) -> None:
    end = window.end if window.timed else window.start
    state.add_link(step, Link(reader, "session", 0.6, window.start, end))


def _is_shell_without_script(process: Process) -> bool:
    started_itself = process.exec_at is not None or process.adopted
    runs_code = started_itself and process.argv[1:] != ["-n"]
    return runs_code and is_shell(process.exe) and shell_script([process.exe, *process.argv[1:]]) is None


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


def _is_open_ended(step: RecordedStep) -> bool:
    """Whether the command can start programs that it does not name, or start one many times."""
    commands = simple_commands(step.command or "")
    return not is_understood(step.command or "") or any(
        command.conditional or command.program in _RUNS_UNSEEN_CODE for command in commands
    )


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
