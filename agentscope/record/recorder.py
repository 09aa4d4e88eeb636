"""`agentscope record`: start a backend, launch the agent, record it, and build the recording."""

import contextlib
import gc
import os
import pwd
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import RunStarted
from agentscope.knowledge.agents import AGENTS
from agentscope.record.backend import Backend, BackendUnavailable, Selection
from agentscope.record.bpf.backend import BpfBackend
from agentscope.record.launch import Agent, Signals, agent_environment, hold_signals
from agentscope.record.notices import notice
from agentscope.record.options import CheckOptions, Options
from agentscope.record.output import Output
from agentscope.record.privilege import forget_sudo_ticket, sudo_caller
from agentscope.redact.issued import load_scanner

if TYPE_CHECKING:
    from agentscope.record.contents.snapshot import Snapshot
    from agentscope.record.stop_hook import StopHook

RECORDER_FAILED = 125


def record(options: Options, *, check: CheckOptions | None) -> int:
    """Record a run, and return the status to exit with."""
    from agentscope import libgit2  # noqa: F401 (it can change the environment, so no thread may run yet)

    caller = sudo_caller()
    output = Output(options.output, force=options.force, owner=caller)
    status = _Tracing(options, output, caller).run()

    from agentscope.record.finishing import finish

    try:
        verdict = finish(output, check=check)
    except AgentscopeError as error:
        error.exit_code = status or RECORDER_FAILED
        raise
    return status or verdict


def _import_slow_modules(beside: ThreadPoolExecutor) -> None:
    """Import DuckDB and NumPy while the backend starts, so that they hold up no part of the run."""
    gc.disable()  # what imports make lasts to the end, so no collection need ever look at it
    try:
        from agentscope.store import formats

        for version in (formats.FORMAT_VERSION, 1):  # which the digest needs; DuckDB works on another core
            beside.submit(formats.tables, version)
        from agentscope.record import finishing, session  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()


def _names_an_agent(command: list[str]) -> bool:
    words = " ".join(command).split()
    return any(f"/{word}".endswith(agent.programs) for word in words for agent in AGENTS)


class _Tracing:
    """The part of `record` that fills the journal."""

    def __init__(self, options: Options, output: Output, caller: pwd.struct_passwd | None) -> None:
        self._options = options
        self._output = output
        self._caller = caller
        self._uid = caller.pw_uid if caller else os.getuid()
        self._environment = agent_environment(caller)

    def run(self) -> int:
        # `undo` unwinds a failed start; `cleanup` always runs.
        with contextlib.ExitStack() as cleanup, contextlib.ExitStack() as undo:
            undo.callback(self._output.discard)
            hook = self._set_up_hook(cleanup) if self._options.stop_hook else None
            with (
                ThreadPoolExecutor(1, initializer=hold_signals) as beside,
                ThreadPoolExecutor(1, initializer=hold_signals) as background,
            ):
                # An agent's log is sure to need the scanner. Loaded later, it would hold up the recorder.
                if _names_an_agent(self._options.command):
                    beside.submit(load_scanner)
                background.submit(_import_slow_modules, beside)
                # Under sudo the survey gives up root for the whole process, so it must wait for the backend.
                describing = None if self._caller else background.submit(self._describe_run)
                backend = self._start_backend(cleanup)
            started, snapshot = describing.result() if describing else self._describe_run()

            from agentscope.record.session import Session

            options, journal = self._options, self._output.journal
            command = hook.hooked.command if hook else options.command
            environment = hook.hooked.environment if hook else self._environment
            agent = Agent(command, environment, self._caller) if command else None
            if agent:
                undo.callback(agent.abandon)
            started.ts, started.backend = time.time_ns(), backend.name
            backend.follow(self._selection(agent))
            started.recorder_pids = [os.getpid(), *backend.pids(), *([hook.pid] if hook else [])]
            session = Session(options, started, backend, self._environment, journal, snapshot, hook)
            self._announce(agent)
            signals = cleanup.enter_context(contextlib.closing(Signals()))
            if self._caller:
                forget_sudo_ticket(self._caller)
            if agent:
                agent.release()
            undo.pop_all()
            self._output.remove_replaced()
            status = session.run(agent, signals)
            return status or (RECORDER_FAILED if session.failed else 0)

    def _set_up_hook(self, cleanup: contextlib.ExitStack) -> "StopHook":
        from agentscope.record.stop_hook import StopHook

        journal = self._output.journal.path
        return StopHook(self._options.command, self._environment, self._caller, journal, cleanup)

    def _describe_run(self) -> tuple[RunStarted, "Snapshot | None"]:
        from agentscope.record.contents.recorder import take_snapshot
        from agentscope.record.survey import decode_name, describe_run, survey_run

        started = describe_run(self._options, self._environment, self._uid)
        own_paths = (self._output.path, self._output.journal.path)
        started.recorder_paths = [decode_name(os.path.realpath(path)) for path in own_paths]
        with ThreadPoolExecutor(1, initializer=hold_signals) as background:
            # The snapshot mostly waits for git, so it runs beside the survey unless both must give up root.
            taking = background.submit(take_snapshot, self._options, started, self._environment)
            if self._caller:
                taking.result()
            started.baseline = survey_run(started, self._environment)
        snapshot = taking.result()
        started.has_contents = snapshot is not None
        return started, snapshot

    def _start_backend(self, cleanup: contextlib.ExitStack) -> Backend:
        """Start eBPF, or fall back to strace where the options allow it."""

        def started(backend: Backend) -> Backend:
            cleanup.callback(backend.close)
            backend.start()
            return backend

        options, no_bpf = self._options, None
        if options.backend != "strace":
            try:
                return started(BpfBackend(options.buffer_size))
            except BackendUnavailable as error:
                if options.backend == "bpf" or options.comm or options.cgroup:
                    raise
                no_bpf = error

        from agentscope.record.strace.backend import StraceBackend

        try:
            strace = started(StraceBackend())
        except BackendUnavailable as error:
            raise (
                AgentscopeError(f"{no_bpf} Nor can strace stand in: {error}") if no_bpf else error
            ) from None
        if no_bpf:
            notice(str(no_bpf))
            notice(
                "Recording with strace instead: it is slower, cannot read TLS, and disables setuid programs."
            )
        return strace

    def _selection(self, agent: Agent | None) -> Selection:
        options = self._options
        return Selection(
            launched_pid=agent.pid if agent else None,
            pid=options.pid,
            comm=options.comm,
            cgroup=str(options.cgroup) if options.cgroup else None,
            uid=self._uid,
            follow_children=options.follow_children,
            copy_files=options.keeps_contents,
        )

    def _announce(self, agent: Agent | None) -> None:
        if not agent:
            notice(f"Recording to {self._output.name}. Ctrl-C stops.")
        elif self._caller:
            notice(
                f"The command runs as {self._caller.pw_name} with their HOME; sudo has reset the rest "
                "of the environment."
            )
