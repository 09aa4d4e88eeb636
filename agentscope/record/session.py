"""One recording, from the moment that tracing begins to the last entry in the journal."""

import time

from agentscope.journal.entries import UNSETTLED_NS, Entry, Gap, RunEnded, RunStarted
from agentscope.journal.file import JournalWriter
from agentscope.record import proc
from agentscope.record.backend import Backend
from agentscope.record.entries import EntryBuilder
from agentscope.record.launch import Agent
from agentscope.record.notices import notice
from agentscope.record.options import Options
from agentscope.record.signals import CANCELLING, Signals
from agentscope.text import decode, plural, shorten

# The wait for reports doubles from the one to the other, so a brief command's end is not slept through.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.004, 0.1
_LIVENESS_SECONDS = 0.5
_GRACE_SECONDS = 5.0
# Helpers that exit when their input closes need a moment, or they would count as outliving the recording.
_HELPER_EXIT_SECONDS = 0.5
_SURVIVORS_NAMED = 10


class Session:
    def __init__(
        self,
        options: Options,
        started: RunStarted,
        backend: Backend,
        scribe: EntryBuilder,
        journal: JournalWriter,
    ) -> None:
        self._options = options
        self._header: list[Entry] = [started, *options.filter_gaps()]
        self._backend = backend
        self._scribe = scribe
        self._journal = journal
        self._tracing = self._writing = True
        self._stop_at: float | None = None
        self._signal: int | None = None
        self._check_liveness_at = 0.0
        self._agent_ended_at: float | None = None
        self._wait = _FIRST_WAIT_SECONDS
        self.failed = False
        self._redaction = scribe.begin(started)
        self._redaction.append(journal, self._header)

    def run(self, agent: Agent | None, signals: Signals) -> int:
        """Record until the end, and return the status to exit with."""
        while True:
            self._pump()
            if agent:
                agent.poll()
            self._handle_signals(agent, signals)
            if self._is_over(agent):
                break
        ended = time.time_ns()
        self._backend.stop()
        while self._tracing:
            self._pump()
        status = agent.status if agent else None
        self._write(self._scribe.finish())
        if agent and status is None:
            detail = "The recorder was told to stop while the command was still running."
            self._write([Gap(kind="incomplete", detail=detail, ts=ended)])
        self._write([RunEnded(ended, status)], last=True)
        if agent and not self.failed:
            self._name_survivors()
        return 128 + (self._signal or 0) if agent and status is None else status or 0

    def _pump(self) -> None:
        wait, self._wait = self._wait, min(2 * self._wait, _LONGEST_WAIT_SECONDS)
        if not self._tracing:
            time.sleep(wait)
        elif (reports := self._backend.read(wait)) is None:
            self._tracing = False
        else:
            for report in reports:
                if isinstance(report, Gap) and report.kind == "incomplete":
                    self._fail(report.detail)
            self._write(self._scribe.take(reports))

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
            return False  # more may come, so only the user can say when it is over
        if agent and not options.wait:
            self._agent_ended_at = self._agent_ended_at or time.monotonic()
            return not self._survivors() or time.monotonic() > self._agent_ended_at + _HELPER_EXIT_SECONDS
        # /proc has the last word, in case an exit was lost. A pid is enough: reuse only delays the end.
        if time.monotonic() < self._check_liveness_at:
            return False
        self._check_liveness_at = time.monotonic() + _LIVENESS_SECONDS
        return not (self._any_running() if options.wait else proc.is_running(options.pid or 0))

    def _any_running(self) -> bool:
        """A process may have forked and gone before we hear of its child, so two looks must agree."""
        before = set(self._scribe.running)
        if self._survivors():
            return True
        deadline = time.monotonic() + UNSETTLED_NS / 1e9
        while time.monotonic() < deadline:
            self._pump()
        return not set(self._scribe.running) <= before

    def _survivors(self) -> list[tuple[int, list[bytes]]]:
        return [(pid, argv) for pid, argv in self._scribe.running.values() if proc.is_running(pid)]

    def _name_survivors(self) -> None:
        if survivors := self._survivors():
            count = plural(len(survivors), "process", "processes")
            notice(f"{count} still running and no longer recorded (--wait waits for them):")
            for pid, argv in survivors[:_SURVIVORS_NAMED]:
                command = decode(b" ".join(self._redaction.redactor.argv(argv)))
                notice(f"  {pid} {shorten(command, 100)}")
