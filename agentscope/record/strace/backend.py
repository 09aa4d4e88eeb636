"""Running strace and reading its output.

The output holds secrets, so it goes through a pipe, never a file.
"""

import contextlib
import fcntl
import os
import re
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Gap
from agentscope.record import proc
from agentscope.record.backend import BackendUnavailable, Report, Selection
from agentscope.record.hints import install, ptrace_hint
from agentscope.record.strace.syntax import thread_gone_32_bit
from agentscope.record.strace.translator import Translator

_PIPE_SIZE = 1 << 20
# strace flushes twice for each call. Waiting for a batch of lines costs less than waking for each.
_BATCH_SECONDS = 0.002
_ATTACH_SECONDS = 30
_DETACH_SECONDS = 3

_ATTACHED = re.compile(r"Process (\d+) attached")
_REFUSED = re.compile(r"attach: ptrace\(\w+, (\d+)\): (.*)")
_ROUTINE = re.compile(r"Process (?:\d+ (?:attached|detached)|PID=\d+ runs in)")

_LIMITATIONS = (
    "strace cannot read inside TLS, so model traffic over HTTPS gives no transcript.",
    "Under strace, debuggers cannot attach, and setuid programs such as sudo work only if strace is root.",
    "With strace, CPU time and peak memory are sampled, and can be low or missing for short processes.",
    "With strace, inodes, scripts' interpreters and whether an open made its file are looked up just "
    "afterwards, and can be missing or wrong for a file that was removed at once.",
)

MAX_STRING = 16 << 20
"""The most that is captured of one read or write."""

_OLDEST = (4, 26)
_TRANSLATES_PIDS = (5, 9)
_PROBE_SECONDS = 20

# Nothing in the user's environment should change how strace writes.
ENVIRONMENT = {"LC_ALL": "C"}

_POLL_SECONDS = 0.005


class StraceBackend:
    name = "strace"

    def __init__(self) -> None:
        self._strace: Strace | None = None
        self._tracer: subprocess.Popen[bytes] | None = None
        self._translator = Translator()
        self._trace = self._messages = -1
        self._early: EarlyReader | None = None
        self._unread_messages = ""
        self._last_error = ""
        self._pending: list[Report] = []
        self._stopped_at: float | None = None
        self._awaited_exits: set[int] = set()
        self._told_to_detach = False
        self._finished = False

    def start(self) -> None:
        self._strace = find_strace()

    def follow(self, selection: Selection) -> None:
        if selection.comm is not None or selection.cgroup is not None:
            option = "--comm" if selection.comm is not None else "--cgroup"
            raise AgentscopeError(
                f"{option} needs eBPF, since strace can only follow processes that it is given. "
                "Use --pid, or see `agentscope doctor` for how to get eBPF."
            )
        self._translator = Translator(
            follow_children=selection.follow_children, copy_files=selection.copy_files
        )
        parents = _selected_processes(selection)
        started = time.time_ns()
        self._launch(list(parents))
        refusals = self._await_attachment(set(parents))
        for root in (selection.launched_pid, selection.pid):
            if root in refusals:
                self.close()
                raise BackendUnavailable(
                    f"strace cannot attach to process {root} ({refusals[root]}). {ptrace_hint(root)}"
                )
        for pid, parent in parents.items():
            if pid not in refusals:
                self._translator.processes.adopt(started, pid, parent, launched=pid == selection.launched_pid)
        self._pending += [Gap(kind="backend", detail=detail) for detail in _LIMITATIONS]
        self._pending += [
            Gap(kind="lost_events", detail=f"strace could not attach to process {pid}, a descendant.")
            for pid in _selected_processes(selection)
            if proc.is_running(pid) and (pid in refusals or not proc.tracer(pid))
        ]

    def pids(self) -> list[int]:
        return [self._tracer.pid] if self._tracer else []

    def lag_ns(self) -> int:
        return 0

    def read(self, timeout: float) -> list[Report] | None:
        if self._finished or not self._tracer:
            return None
        self._translator.feed(self._stop_reading_early())
        if self._stopped_at is not None:
            self._detach_when_idle(self._tracer, time.monotonic() - self._stopped_at)
        ready, _, _ = select.select([self._trace, self._messages], [], [], timeout)
        if ready:
            time.sleep(min(_BATCH_SECONDS, timeout))
        # A message precedes the lines of its call but is handled after them, so read messages first.
        messages = self._read_messages()
        chunk = _read_available(self._trace)
        self._translator.feed(chunk or b"")
        # Older releases say this among their messages, and newer ones in the trace.
        for tid in filter(None, map(thread_gone_32_bit, messages)):
            self._translator.note_32_bit(tid)
        reports, self._pending = self._pending, []
        if chunk == b"":
            return reports + self._finish(self._tracer)
        return reports + self._translator.take(time.time_ns(), caught_up=len(chunk or b"") < _PIPE_SIZE // 16)

    def stop(self) -> None:
        if self._tracer and self._stopped_at is None:
            self._translator.processes.sample()
            self._stopped_at = time.monotonic()
            # The recorder can hear of an exit before strace has written it down.
            followed = {thread.process.pid for thread in self._translator.processes.threads.values()}
            self._awaited_exits = {pid for pid in followed if not proc.is_running(pid)}

    def close(self) -> None:
        self._stop_reading_early()
        if tracer := self._tracer:
            self._tracer = None
            tracer.terminate()
            for pipe in (tracer.stdout, tracer.stderr):
                if pipe:
                    pipe.close()
            try:
                tracer.wait(_DETACH_SECONDS)
            except subprocess.TimeoutExpired:
                tracer.kill()
                tracer.wait()

    def _launch(self, pids: list[int]) -> None:
        strace = self._strace or find_strace()
        # In a session of its own, strace gets none of the signals that the terminal sends to the agent.
        self._tracer = subprocess.Popen(
            strace.command(self._translator.calls(), pids),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env=ENVIRONMENT,
            start_new_session=True,
        )
        assert self._tracer.stdout and self._tracer.stderr
        self._trace, self._messages = self._tracer.stdout.fileno(), self._tracer.stderr.fileno()
        for pipe in (self._trace, self._messages):
            os.set_blocking(pipe, False)
        with contextlib.suppress(PermissionError):
            fcntl.fcntl(self._trace, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._early = EarlyReader(self._trace)

    def _stop_reading_early(self) -> bytes:
        early, self._early = self._early, None
        return early.stop() if early else b""

    def _await_attachment(self, waiting: set[int]) -> dict[int, str]:
        """Wait for strace to attach, and return the reason for each process that it could not.

        strace prints "attached" once it has interrupted a process, after which no call is missed.
        """
        refusals: dict[int, str] = {}
        deadline = time.monotonic() + _ATTACH_SECONDS
        while waiting and time.monotonic() < deadline:
            select.select([self._messages], [], [], 0.1)
            gone = not self._tracer or self._tracer.poll() is not None
            for message in self._read_messages():
                if found := _ATTACHED.search(message) or _REFUSED.search(message):
                    waiting.discard(int(found[1]))
                    if found.re is _REFUSED:
                        refusals[int(found[1])] = found[2]
            if gone:
                break
        return refusals | dict.fromkeys(waiting, last_message(self._last_error))

    def _read_messages(self) -> list[str]:
        text = self._unread_messages + (_read_available(self._messages) or b"").decode(errors="replace")
        *messages, self._unread_messages = text.split("\n")
        self._last_error = next((m for m in reversed(messages) if not _ROUTINE.search(m)), self._last_error)
        return messages

    def _detach_when_idle(self, tracer: subprocess.Popen[bytes], waited: float) -> None:
        """After `stop`, tell strace to detach once it has reported the exits that are due."""
        if self._told_to_detach:
            # Detaching can wait for ever on a process that cannot be stopped. Killing strace frees it too.
            if waited > 2 * _DETACH_SECONDS:
                tracer.kill()
            return
        self._awaited_exits &= self._translator.processes.threads.keys()
        if tracer.poll() is None and (waited > _DETACH_SECONDS or not self._awaited_exits):
            self._told_to_detach = True
            tracer.terminate()

    def _finish(self, tracer: subprocess.Popen[bytes]) -> list[Report]:
        self._finished = True
        now = time.time_ns()
        reports = self._translator.finish(now)
        status = tracer.wait()
        if not self._told_to_detach and self._translator.processes.threads:
            cause = f"signal {-status}" if status < 0 else last_message(self._last_error)
            detail = f"strace ended early ({cause}), and the processes ran on unrecorded."
            reports.append(Gap(kind="incomplete", detail=detail, ts=self._translator.latest or None))
        return reports


def _selected_processes(selection: Selection) -> dict[int, int | None]:
    """Return the processes to attach to, each with its parent."""
    parents: dict[int, int | None] = {}
    if selection.pid is not None:
        parents = dict(proc.family(selection.pid)) if selection.follow_children else {selection.pid: None}
    if selection.launched_pid is not None:
        parents[selection.launched_pid] = None
    return parents


def _read_available(pipe: int) -> bytes | None:
    """Read without blocking. Returns b"" at the end of the pipe, and None if it is only empty."""
    try:
        return os.read(pipe, _PIPE_SIZE)
    except BlockingIOError:
        return None


@dataclass(frozen=True)
class Strace:
    path: str
    version: tuple[int, int]

    def command(self, calls: Iterable[str], pids: Iterable[int]) -> list[str]:
        """Return a command line that writes the trace to stdout and messages to stderr.

        It has no `--seccomp-bpf`: that cannot be added to a running process, and the calls that it selects
        would fail once strace was gone.
        """
        return [
            self.path,
            *("-f", "-ttt", "-T", "-y", "-xx", "-a", "0", "-s", str(MAX_STRING), "-o", "/proc/self/fd/1"),
            # Let go of the processes on SIGTERM, and on the SIGPIPE that says that the recorder is gone.
            *("-I", "2"),
            *(["--pidns-translation"] if self.version >= _TRANSLATES_PIDS else []),
            *("-e", "trace=" + ",".join(f"?{name}" for name in calls)),
            *("-e", "abbrev=!execve,execveat"),
            *(f"-p{pid}" for pid in pids),
        ]


def find_strace() -> Strace:
    """Return the strace on the PATH, or raise `BackendUnavailable` if it is too old or cannot trace."""
    path = shutil.which("strace")
    if not path:
        raise BackendUnavailable(f"strace is not installed. To get it: {install('strace')}.")
    found = re.search(r"version (\d+)\.(\d+)", _run([path, "-V"]).stdout)
    if not found or (version := (int(found[1]), int(found[2]))) < _OLDEST:
        raise BackendUnavailable(f"{path} is not strace {_OLDEST[0]}.{_OLDEST[1]} or newer. Upgrade it.")
    trial = _run([path, "-qq", "-e", "trace=none", path, "-V"])
    if trial.returncode != 0:
        raise BackendUnavailable(f"strace cannot trace here ({last_message(trial.stderr)}). {ptrace_hint()}")
    return Strace(path, version)


def last_message(messages: str) -> str:
    """Return strace's last message, without its `strace: ` prefix."""
    return messages.strip().rpartition("\n")[2].partition("strace: ")[2] or "it gave no reason"


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=ENVIRONMENT,
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BackendUnavailable(f"{command[0]} does not run ({error}). Reinstall strace.") from error


class EarlyReader:
    """Drains strace's pipe in a thread until the recorder starts reading.

    Without it, a long argv would deadlock: the recorder waits for the command's exec, and the exec waits
    until strace has printed it.
    """

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._chunks: list[bytes] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        # A thread inherits the mask, and signals are the main thread's to wait for.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self._thread.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def stop(self) -> bytes:
        """Stop the thread, and return what it read."""
        self._stopping.set()
        self._thread.join()
        return b"".join(self._chunks)

    def _read(self) -> None:
        while not self._stopping.is_set():
            if select.select([self._pipe], [], [], _POLL_SECONDS)[0]:
                if not (chunk := os.read(self._pipe, 1 << 20)):
                    return
                self._chunks.append(chunk)
