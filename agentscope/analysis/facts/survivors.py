"""Processes that outlived the recording: which are idle or exiting, and which may still do work."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from agentscope.analysis.facts.acts import id_list, is_one_of, is_resident, lineage, program_of, select
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.paths import RunPaths
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.scripts import authors_of_scripts
from agentscope.knowledge import daemons
from agentscope.knowledge.filenames import LIBRARY
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import CONVEYORS, COPIERS, GIT, SENDERS
from agentscope.model.run import Process
from agentscope.patterns.globs import exactly

# How long a process may need to exit. The recorder waits a little longer than this.
_EXIT_TIME = timedelta(seconds=0.4)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Activity:
    process_id: int
    listens: bool
    on_unix_socket: bool
    on_loopback: bool
    accepted: bool
    connected: bool
    answers_parent: bool
    """It both read from and wrote to its parent through pipes."""
    last_change: datetime | None
    told_to_end: datetime | None


class Survivors:
    """Ask for it through `case.fact`."""

    def __init__(self, case: RunFacts) -> None:
        self._case = case
        self.alive = [
            process
            for process in case.tree
            if case.run.complete and process.ended_at is None and not (process.replaced_by or process.adopted)
        ]
        self.working: set[int] = set()
        """Those of `alive` whose later work is unseen."""
        if not self.alive:
            return
        self._alive = {process.process_id for process in self.alive}
        related = {it.process_id for number in self._alive for it in lineage(case, number)}
        # Daemons keep their logs and state in hidden files and folders.
        work = exactly(case.fact(RunPaths).workspaces) + r"(?:/[^./][^/]*)+"
        rows = select(case, _Activity, "survivors", processes=id_list(related), work=work)
        self._activity = {row.process_id: row for row in rows}
        self._authors = authors_of_scripts(case, related)
        ended = [(process.attribution, process.ended_at) for process in case.tree if process.ended_at]
        self._agent_end = max((time for side, time in ended if side == "agent"), default=None)
        self._commands_end = max((time for side, time in ended if side == "step"), default=case.run.ended_at)

        idle: set[int] = set()
        for process in self.alive:
            if self._is_idle_daemon(process) or self._is_worker(process, idle):
                idle.add(process.process_id)
            elif not self._is_exiting(process):
                self.working.add(process.process_id)

    def _is_idle_daemon(self, process: Process) -> bool:
        """A name is never enough: it must wait for clients, and run code that the run did not write."""
        case, activity = self._case, self._activity[process.process_id]
        if self._is_job(process) or self._is_busy(process):
            return False
        if self._is_git_upkeep(process):
            return True
        # A daemon often opens its socket first and then forks.
        forks = list(takewhile(lambda it: it.exec_at is None, lineage(case, process.process_id)))
        image = list(lineage(case, process.process_id))[: len(forks) + 1]
        sockets = [self._activity[it.process_id] for it in image]
        if any(it.listens for it in sockets) and re.search(daemons.TOOL_DAEMONS, " ".join(process.argv)):
            return activity.accepted or self._is_installed(process)
        if any(it.on_unix_socket for it in sockets) and activity.accepted:
            return True
        launcher = self._launcher(process)
        if launcher is None or launcher.process_id in self._alive:
            return False
        # A service on a pipe, such as esbuild's, exits when its parent does.
        if activity.answers_parent and self._is_installed(process):
            return not self._is_shell(launcher)
        # A development server also listens on loopback, but a step or a project's script starts it.
        is_tool = not self._is_job(launcher) or bool(
            program_of(case, launcher.process_id).script and self._is_installed(launcher)
        )
        is_own_fork = self._code_of(launcher) == self._code_of(process) and self._is_installed(process)
        is_local = any(it.on_unix_socket or it.on_loopback for it in sockets)
        return is_tool and is_local and (activity.accepted or is_own_fork)

    def _is_worker(self, process: Process, idle: set[int]) -> bool:
        """A part of an idle daemon that takes its orders from it."""
        above = (it.process_id for it in lineage(self._case, process.process_id))
        if idle.isdisjoint(above) or self._is_job(process) or self._is_busy(process):
            return False
        activity = self._activity[process.process_id]
        is_attached = activity.answers_parent or activity.listens or activity.connected
        return is_attached and self._is_installed(process)

    def _is_exiting(self, process: Process) -> bool:
        """It was just told to end, or it is the agent's own helper and has lost the agent."""
        case, activity = self._case, self._activity[process.process_id]
        if activity.told_to_end and case.run.ended_at - activity.told_to_end < _EXIT_TIME:
            return True
        if self._agent_end is None or process.attribution in ("step", "agent") or self._is_utility(process):
            return False
        if process.attribution == "unattributed":
            return activity.answers_parent and not self._is_job(process)
        if case.run.ended_at - self._agent_end < _EXIT_TIME:
            return process.exec_at is not None or not self._is_shell(process)
        if self._is_shell(process):
            # It only waits for its children, which are judged on their own.
            below = [it for it in case.tree.children(process) if it.process_id in self._alive]
            return bool(below)
        return process.attribution == "server" or not (self._is_job(process) or process.link_method == "hook")

    def _is_job(self, process: Process) -> bool:
        """A shell, an everyday utility, a snippet or a program written in the run. No daemon is one."""
        program = program_of(self._case, process.process_id)
        is_snippet = program.inline is not None or program.name in INTERPRETERS
        if is_snippet or self._is_shell(process) or self._is_utility(process):
            return True
        code = self._code_of(process)
        writers = (change.process_id for change in self._authors[process.process_id] if change.path == code)
        return not all(self._installs(writer, code) for writer in writers)

    def _installs(self, writer: int, path: str) -> bool:
        """An installer wrote it, or a tool unpacked it into its cache, as Bazel does with its JDK."""
        case = self._case
        is_by_hand = is_resident(case, writer) or is_one_of(case, writer, f"{COPIERS} {CONVEYORS}")
        is_unpacked = re.search(LIBRARY, path) and not (
            is_by_hand or program_of(case, writer).language == "shell"
        )
        return writer in case.fact(Installs).installer_above or bool(is_unpacked)

    def _is_shell(self, process: Process) -> bool:
        return program_of(self._case, process.process_id).language == "shell"

    def _is_utility(self, process: Process) -> bool:
        names = f"{daemons.WAITERS} {SENDERS} {CONVEYORS}"
        # gpg is a conveyor, and also the launcher of its own agent.
        return is_one_of(self._case, process.process_id, names) and process.ended_at is None

    def _is_busy(self, process: Process) -> bool:
        changed = self._activity[process.process_id].last_change
        return changed is not None and changed > self._commands_end

    def _is_git_upkeep(self, process: Process) -> bool:
        """Git detaches `gc --auto` after a commit or a fetch. It changes only `.git`, and then exits."""
        case = self._case
        gits = takewhile(lambda it: is_one_of(case, it.process_id, GIT), lineage(case, process.process_id))
        return self._is_installed(process) and any(
            re.search(daemons.GIT_UPKEEP, " ".join(git.argv)) for git in gits
        )

    def _launcher(self, process: Process) -> Process | None:
        """The program that started it, past wrappers such as `setsid`."""
        above = list(lineage(self._case, process.process_id))[1:]
        return next((it for it in above if not is_one_of(self._case, it.process_id, daemons.DETACHERS)), None)

    def _code_of(self, process: Process) -> str:
        return program_of(self._case, process.process_id).script or process.exe

    def _is_installed(self, process: Process) -> bool:
        """Its code is a package's or the system's, and no script of the project."""
        code = self._code_of(process)
        return bool(re.search(f"{LIBRARY}|venv/bin/", code)) or not self._case.fact(RunPaths).in_workspace(
            code
        )
