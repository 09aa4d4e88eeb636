"""Processes that outlived the recording: which are idle or exiting, and which may still do work."""

import re
from datetime import timedelta
from itertools import takewhile

from agentscope.analysis.facts.changes import Changes
from agentscope.analysis.facts.installs import Installs
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import daemons
from agentscope.knowledge.containers import IDLERS
from agentscope.knowledge.routine import LIBRARY
from agentscope.knowledge.toolchains import INTERPRETERS
from agentscope.knowledge.utilities import COPIERS, GIT, PASS_THROUGH, SENDERS
from agentscope.model.run import Process
from agentscope.patterns.globs import exactly
from agentscope.query.rules.queries import process_activity

# How long a process may need to exit. The recorder waits a little longer than this.
_EXIT_TIME = timedelta(seconds=0.4)


class Survivors:
    """`alive` are the processes that outlived the recording, and `working` the ids of those at work."""

    def __init__(self, model: RunModel, changes: Changes, installs: Installs) -> None:
        self._model = model
        self._installs = installs
        self.alive = [
            process
            for process in model.tree
            if model.run.complete
            and process.ended_at is None
            and not (process.replaced_by or process.adopted or process.sets_up_container)
            and process.link_method != "container"
        ]
        self.working: set[int] = set()
        if not self.alive:
            return
        self._alive = {process.process_id for process in self.alive}
        related = {it.process_id for number in self._alive for it in model.lineage(number)}
        # Daemons keep their logs and state in hidden files and folders.
        work = exactly(model.paths.workspaces) + r"(?:/[^./][^/]*)+"
        rows = process_activity(model.query, related, work)
        self._activity = {row.process_id: row for row in rows}
        self._script_writes = changes.script_writes(related)
        ended = [(process.attribution, process.ended_at) for process in model.tree if process.ended_at]
        self._agent_end = max((time for owner, time in ended if owner == "agent"), default=None)
        self._commands_end = max(
            (time for owner, time in ended if owner == "step"), default=model.run.ended_at
        )

        idle: set[int] = set()
        for process in self.alive:
            if (
                self._keeps_container_open(process)
                or self._is_idle_daemon(process)
                or self._is_worker(process, idle)
            ):
                idle.add(process.process_id)
            elif not self._is_exiting(process):
                self.working.add(process.process_id)

    def _keeps_container_open(self, process: Process) -> bool:
        """Whether it is such as the `sleep` that a container is started with, and nothing follows it."""
        inside = takewhile(lambda it: it.container_id, self._model.lineage(process.process_id))
        names = {self._model.program_of(it.process_id).name for it in inside if not it.replaced_by}
        return bool(names) and names <= IDLERS

    def _is_idle_daemon(self, process: Process) -> bool:
        """Whether the process waits for clients and runs code that the run did not write."""
        model, activity = self._model, self._activity[process.process_id]
        if self._is_ad_hoc(process) or self._changed_workspace_lately(process):
            return False
        if self._is_git_maintenance(process):
            return True
        # A daemon often opens its socket first and then forks.
        forks = list(takewhile(lambda it: it.exec_at is None, model.lineage(process.process_id)))
        image = list(model.lineage(process.process_id))[: len(forks) + 1]
        sockets = [self._activity[it.process_id] for it in image]
        if any(it.listens for it in sockets) and re.search(daemons.TOOL_DAEMONS, " ".join(process.argv)):
            return activity.accepted or self._is_installed(process)
        launcher = self._launcher(process)
        # A project's script that a shell put in the background is a job, whatever it listens on.
        is_job = not self._is_installed(process) and (launcher is None or self._is_shell(launcher))
        if any(it.on_unix_socket for it in sockets) and activity.accepted and not is_job:
            return True
        if launcher is None or launcher.process_id in self._alive:
            return False
        # A service on a pipe, such as esbuild's, exits when its parent does.
        if activity.answers_parent and self._is_installed(process):
            return not self._is_shell(launcher)
        # A development server also listens on loopback, but a step or a project's script starts it.
        is_tool = not self._is_ad_hoc(launcher) or bool(
            model.program_of(launcher.process_id).script and self._is_installed(launcher)
        )
        is_own_fork = self._code_of(launcher) == self._code_of(process) and self._is_installed(process)
        is_local = any(it.on_unix_socket or it.on_loopback for it in sockets)
        return is_tool and is_local and (activity.accepted or is_own_fork)

    def _is_worker(self, process: Process, idle: set[int]) -> bool:
        """Whether the process is an idle descendant of an idle daemon, and is connected to it."""
        above = (it.process_id for it in self._model.lineage(process.process_id))
        if idle.isdisjoint(above) or self._is_ad_hoc(process) or self._changed_workspace_lately(process):
            return False
        activity = self._activity[process.process_id]
        is_attached = activity.answers_parent or activity.listens or activity.connected
        return is_attached and self._is_installed(process)

    def _is_exiting(self, process: Process) -> bool:
        """Whether the process was just signalled to end, or is a helper of the agent, which has ended."""
        model, activity = self._model, self._activity[process.process_id]
        if activity.told_to_end and model.run.ended_at - activity.told_to_end < _EXIT_TIME:
            return True
        # Killing a watchdog such as `(sleep 60; kill $job) &` leaves its `sleep`, after which nothing runs.
        parent = model.tree.parent(process)
        if parent and parent.signal and model.runs_one_of(process.process_id, "sleep"):
            return self._is_installed(process)
        if self._agent_end is None or process.attribution in ("step", "agent") or self._is_utility(process):
            return False
        if process.attribution == "unattributed":
            return activity.answers_parent and not self._is_ad_hoc(process)
        if model.run.ended_at - self._agent_end < _EXIT_TIME:
            return process.exec_at is not None or not self._is_shell(process)
        if self._is_shell(process):
            # It only waits for its children, which are judged on their own.
            below = [it for it in model.tree.children(process) if it.process_id in self._alive]
            return bool(below)
        return process.attribution == "server" or not (
            self._is_ad_hoc(process) or process.link_method == "hook"
        )

    def _is_ad_hoc(self, process: Process) -> bool:
        """Whether the process is a shell, a utility, a snippet or a program written in the run."""
        program = self._model.program_of(process.process_id)
        is_snippet = program.inline is not None or program.name in INTERPRETERS
        if is_snippet or self._is_shell(process) or self._is_utility(process):
            return True
        code = self._code_of(process)
        writers = (
            change.process_id for change in self._script_writes[process.process_id] if change.path == code
        )
        return not all(self._is_installation(writer, code) for writer in writers)

    def _is_installation(self, writer: int, path: str) -> bool:
        """Whether an installer wrote the path, or a tool such as Bazel unpacked it into its cache."""
        model = self._model
        is_by_hand = model.belongs_to_agent(writer) or model.runs_one_of(writer, f"{COPIERS} {PASS_THROUGH}")
        is_unpacked = re.search(LIBRARY, path) and not (
            is_by_hand or model.program_of(writer).language == "shell"
        )
        return writer in self._installs.installer_above or bool(is_unpacked)

    def _is_shell(self, process: Process) -> bool:
        return self._model.program_of(process.process_id).language == "shell"

    def _is_utility(self, process: Process) -> bool:
        names = f"{daemons.WAITERS} {SENDERS} {PASS_THROUGH}"
        # An ended process does not count: gpg is a utility, and also launches its own agent.
        return self._model.runs_one_of(process.process_id, names) and process.ended_at is None

    def _changed_workspace_lately(self, process: Process) -> bool:
        changed = self._activity[process.process_id].last_change
        return changed is not None and changed > self._commands_end

    def _is_git_maintenance(self, process: Process) -> bool:
        """Whether this is the `gc --auto` that git detaches. It changes only `.git`, and then exits."""
        model = self._model
        gits = takewhile(lambda it: model.runs_one_of(it.process_id, GIT), model.lineage(process.process_id))
        return self._is_installed(process) and any(
            re.search(daemons.GIT_MAINTENANCE, " ".join(git.argv)) for git in gits
        )

    def _launcher(self, process: Process) -> Process | None:
        """The program that started the process, past wrappers such as `setsid`."""
        above = list(self._model.lineage(process.process_id))[1:]
        return next(
            (it for it in above if not self._model.runs_one_of(it.process_id, daemons.DETACHERS)), None
        )

    def _code_of(self, process: Process) -> str:
        return self._model.program_of(process.process_id).script or process.exe

    def _is_installed(self, process: Process) -> bool:
        """Whether the process's code is a package's or the system's, and no script of the project."""
        code = self._code_of(process)
        return bool(re.search(f"{LIBRARY}|venv/bin/", code)) or not self._model.paths.in_workspace(code)
