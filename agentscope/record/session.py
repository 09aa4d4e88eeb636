"""The recorder's main loop, which turns a backend's reports into journal entries until the run ends."""

import time
from collections.abc import Mapping, Sequence

from agentscope.journal.entries import UNSETTLED_NS, Entry, Gap, RunEnded, RunStarted
from agentscope.journal.file import JournalWriter
from agentscope.record import proc
from agentscope.record.backend import Backend, Report
from agentscope.record.containers.tracker import ContainerTracker
from agentscope.record.contents.recorder import ContentRecorder
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.entry_builder import EntryBuilder
from agentscope.record.git.watcher import GitWatcher
from agentscope.record.launch import CANCELLING, Agent, Signals
from agentscope.record.notices import notice
from agentscope.record.options import Options
from agentscope.record.redaction import JournalRedaction
from agentscope.record.stop_hook import StopHook
from agentscope.text import decode, plural, shorten

# The wait for reports starts short and doubles, so that a brief command's end is noticed at once.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.004, 0.15
_LIVENESS_SECONDS = 0.5
_GRACE_SECONDS = 5.0
# Helpers that exit when their input closes need a moment, or they would count as outliving the recording.
_HELPER_EXIT_SECONDS = 0.5
_MAX_SURVIVORS_LISTED = 10


class Session:
    """One recording, from the start of tracing to the last entry in the journal."""

    def __init__(
        self,
        options: Options,
        started: RunStarted,
        backend: Backend,
        environment: Mapping[str, str],
        journal: JournalWriter,
        snapshot: Snapshot | None,
        hook: StopHook | None = None,
    ) -> None:
        self._hook = hook
        self._options = options
        self._header: list[Entry] = [started, *options.filter_gaps()]
        self._backend = backend
        self._containers = ContainerTracker()
        self._entries = EntryBuilder(options.transcripts, self._containers.lasting_path)
        self._journal = journal
        self._tracing = self._writing = True
        self._stop_at: float | None = None
        self._signal: int | None = None
        self._check_liveness_at = 0.0
        self._agent_ended_at: float | None = None
        self._wait = _FIRST_WAIT_SECONDS
        self.failed = False
        self._redaction = JournalRedaction(started, environment)
        self._git = GitWatcher(started, self._redaction.files, self._containers)
        self._contents = ContentRecorder(
            started, snapshot, self._redaction.files, self._entries.logs.is_log, self._containers
        )
        # The header is written twice, since a journal that has lost it cannot be judged.
        self._redaction.append(journal, [started])
        self._redaction.append(journal, self._header)

    def run(self, agent: Agent | None, signals: Signals) -> int:
        """Record until the end, and return the status to exit with."""
        while True:
            self._read_reports()
            if agent:
                agent.poll()
            self._handle_signals(agent, signals)
            if self._is_over(agent):
                break
        ended = time.time_ns()
        self._backend.stop()
        while self._tracing:
            self._read_reports()
        status = agent.status if agent else None
        if status is not None and not self._entries.running:
            ended = self._entries.last_exit_at or ended  # the recorder may have been busy just then
        self._write([*self._entries.finish(), *self._containers.finish(), *self._git.take((), last=True)])
        for entries in self._contents.finish():
            self._write(entries)
        if agent and status is None:
            detail = "The recorder was told to stop while the command was still running."
            self._write([Gap(kind="incomplete", detail=detail, ts=ended)])
        self._write([RunEnded(ended, status)], last=True)
        if agent and not self.failed:
            self._warn_of_survivors()
            if self._hook:
                self._hook.warn_if_unused()
        return 128 + (self._signal or 0) if agent and status is None else status or 0

    def _read_reports(self) -> None:
        wait, self._wait = self._wait, min(2 * self._wait, _LONGEST_WAIT_SECONDS)
        if not self._tracing:
            time.sleep(wait)
        elif (reports := self._backend.read(min(wait, self._contents.longest_wait))) is None:
            self._tracing = False
        else:
            for report in reports:
                if isinstance(report, Gap) and report.kind == "incomplete":
                    self._fail(report.detail)
            reports = self._containers.take(reports)
            self._redaction.learn(reports, self._containers.readable_paths)
            self._write([*self._entries.take(reports), *self._git.take(reports)])
            self._write(self._contents.take(reports, self._backend.lag_ns()))
            if self._hook and not self.failed:
                self._settle_stops(self._hook, reports)

    def _settle_stops(self, hook: StopHook, reports: Sequence[Report]) -> None:
        """Let a stop be judged once all that came before it is in the journal, since absence would accuse."""
        hook.take(reports)
        heard_until = self._heard_until()
        if hook.is_due(heard_until) and not self._contents.is_busy:
            self._write([*self._entries.catch_up(), *self._git.take((), last=True)])
            hook.release(heard_until)

    def _heard_until(self) -> float:
        return time.monotonic() - self._backend.lag_ns() / 1e9

    def _write(self, entries: list[Entry], *, last: bool = False) -> None:
        if not self._writing:
            return
        try:
            if entries and self._journal.restart_if_cut():
                detail = "Another process erased the journal, and all that was in it."
                notice(detail)
                entries = [
                    *self._header,
                    Gap(kind="incomplete", detail=detail, ended=time.time_ns()),
                    *entries,
                ]
            self._redaction.append(self._journal, entries, last=last)
        except OSError as error:
            self._writing = False
            self._backend.stop()
            self._fail(f"Recording stopped early: cannot write {self._journal.path} ({error.strerror}).")

    def _fail(self, why: str) -> None:
        self.failed = True
        if self._hook:
            self._hook.give_up()
        notice(f"{why} The agent goes on unrecorded; what was recorded is kept.")

    def _handle_signals(self, agent: Agent | None, signals: Signals) -> None:
        for number, to_whole_group in signals.take().items():
            if not agent or agent.status is not None:
                self._stop_at = 0.0
                continue
            if not (to_whole_group and agent.is_in_our_group()):
                agent.send(number)
            if number in CANCELLING and self._stop_at is None:
                self._signal, self._stop_at = number, time.monotonic() + _GRACE_SECONDS

    def _is_over(self, agent: Agent | None) -> bool:
        if self._stop_at is not None and time.monotonic() >= self._stop_at:
            return True
        if agent and agent.status is None:
            return False
        if self.failed or not self._tracing or self._stop_at is not None:
            return True
        options = self._options
        if not agent and (options.comm or options.cgroup):
            return False  # more processes may match later, so only the user can end it
        if agent and not options.wait:
            self._agent_ended_at = self._agent_ended_at or time.monotonic()
            return not self._survivors() or time.monotonic() > self._agent_ended_at + _HELPER_EXIT_SECONDS
        # Ask /proc, in case an exit was lost. Comparing pids is enough: a reused pid only delays the end.
        if time.monotonic() < self._check_liveness_at:
            return False
        self._check_liveness_at = time.monotonic() + _LIVENESS_SECONDS
        return not (self._any_running() if options.wait else proc.is_running(options.pid or 0))

    def _any_running(self) -> bool:
        """Whether any traced process is alive.

        A process can fork and exit before its child is reported, so this waits for late reports before it
        answers no.
        """
        before = set(self._entries.running)
        if self._survivors():
            return True
        deadline = time.monotonic() + UNSETTLED_NS / 1e9
        while self._tracing and self._heard_until() < deadline:
            self._read_reports()
        return not set(self._entries.running) <= before

    def _survivors(self) -> list[tuple[int, list[bytes]]]:
        return [(pid, argv) for pid, argv in self._entries.running.values() if proc.is_running(pid)]

    def _warn_of_survivors(self) -> None:
        if survivors := self._survivors():
            count = plural(len(survivors), "process", "processes")
            notice(f"Left {count} still running and no longer recorded (--wait waits for them):")
            for pid, argv in survivors[:_MAX_SURVIVORS_LISTED]:
                command = decode(b" ".join(self._redaction.redactor.argv(argv)))
                notice(f"  {pid} {shorten(command, 100)}")
