"""Starting the agent as it would start unrecorded, once tracing is on, and forwarding signals to it."""

import ctypes
import errno
import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from agentscope.errors import AgentscopeError
from agentscope.record import proc
from agentscope.record.privilege import CAP_BPF, CAP_PERFMON

_PR_SET_PTRACER, _PR_SET_PTRACER_ANY = 0x59616D61, -1
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_LOWER = 47, 3
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126

CANCELLING = frozenset({signal.SIGTERM, signal.SIGHUP})
_HANDLED = CANCELLING | {signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}


def agent_environment(user: pwd.struct_passwd | None) -> dict[str, str]:
    """Return the environment that `record` was started with; under sudo, with the caller's identity.

    It is read from /proc, because Python adds variables to `os.environ`.
    """
    given = os.fsdecode(Path("/proc/self/environ").read_bytes())
    environment = dict(variable.split("=", 1) for variable in given.split("\0") if "=" in variable[1:])
    if user:
        environment = {name: value for name, value in environment.items() if not name.startswith("SUDO_")}
        environment |= {
            "HOME": user.pw_dir,
            "USER": user.pw_name,
            "LOGNAME": user.pw_name,
            "SHELL": user.pw_shell,
        }
    return environment


class Agent:
    """The agent's process. It waits for `release` before it execs, and exits if the recorder dies first."""

    def __init__(
        self, command: list[str], environment: dict[str, str], user: pwd.struct_passwd | None
    ) -> None:
        self._command = command
        self.status: int | None = None
        """The exit status as a shell would report it, or None while the agent runs."""
        go_read, self._go = os.pipe()
        self._failure, failure_write = os.pipe()
        # An ignored SIGCHLD would have the kernel throw the agent's status away.
        inherited = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self.pid = os.fork()
        if self.pid == 0:
            signal.signal(signal.SIGCHLD, inherited)
            os.close(self._go)
            _run_child(command, environment, user, go_read, failure_write)
        os.close(go_read)
        os.close(failure_write)
        os.read(self._failure, 1)  # blocks until the child is ready to be traced

    def release(self) -> None:
        """Let the child exec the command. Raises `AgentscopeError` if it cannot."""
        os.write(self._go, b"!")
        failure = os.read(self._failure, 16)  # a successful exec closes the pipe
        if failure:
            raise _cannot_start(self._command[0], int(failure))
        self._close_pipes()

    def abandon(self) -> None:
        """Kill a child that was not released, or that could not exec."""
        self._close_pipes()
        os.kill(self.pid, signal.SIGKILL)

    def poll(self) -> None:
        if self.status is not None:
            return
        pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
        if pid and os.WIFSTOPPED(status):
            self._suspend_too()
        elif pid:
            code = os.waitstatus_to_exitcode(status)
            self.status = code if code >= 0 else 128 - code

    def is_in_our_group(self) -> bool:
        return os.getpgid(self.pid) == os.getpgrp()

    def send(self, number: int) -> None:
        if self.status is None:
            os.kill(self.pid, number)

    def _suspend_too(self) -> None:
        """Suspend the recorder along with the agent, or the shell would never regain the terminal."""
        if _in_foreground():
            signal.raise_signal(signal.SIGTSTP)
            self.send(signal.SIGCONT)

    def _close_pipes(self) -> None:
        os.close(self._go)
        os.close(self._failure)


def _run_child(
    command: list[str], environment: dict[str, str], user: pwd.struct_passwd | None, go: int, failure: int
) -> NoReturn:
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        if user:
            os.initgroups(user.pw_name, user.pw_gid)
            os.setgid(user.pw_gid)
            os.setuid(user.pw_uid)
        for capability in (CAP_BPF, CAP_PERFMON):  # they would let the agent remove the hooks
            _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_LOWER, capability)
        _prctl(_PR_SET_PTRACER, _PR_SET_PTRACER_ANY)  # strace is its sibling, which Yama would refuse
        os.write(failure, b"!")
        if os.read(go, 1):
            _prctl(_PR_SET_PTRACER, 0)
            _execute(command, environment)
    except OSError as error:
        os.write(failure, b"%d" % (error.errno or errno.EINVAL))
    finally:
        os._exit(_NOT_FOUND)


def _execute(command: list[str], environment: dict[str, str]) -> None:
    try:
        os.execvpe(command[0], command, environment)
    except ValueError:
        raise OSError(errno.ENOENT, "empty command") from None
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        # As shells do, take a file with no `#!` line for a shell script.
        os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command], environment)


def _prctl(*arguments: int) -> None:
    ctypes.CDLL(None).prctl(*map(ctypes.c_long, (*arguments, 0, 0, 0)[:5]))


def _cannot_start(program: str, code: int) -> AgentscopeError:
    if code != errno.ENOENT:
        return AgentscopeError(
            f"Cannot run {program}: {os.strerror(code)}. Check that it is an executable file.",
            exit_code=_NOT_EXECUTABLE,
        )
    if os.path.isfile(program):
        cause = (
            "its interpreter was not found. Check its `#!` line."
            if "/" in program
            else f"it is not on the PATH. Write ./{program} instead."
        )
    else:
        cause = "command not found. Check its spelling and PATH."
    return AgentscopeError(f"Cannot run {program}: {cause}", exit_code=_NOT_FOUND)


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def hold_signals() -> set[signal.Signals]:
    """Block the forwarded signals in this thread and in what it starts, and return them.

    An ignored SIGTERM or SIGHUP, as under nohup, stays ignored. An ignored SIGINT is still taken: scripts
    start every background job that way, and it is how a recording with no command is stopped.
    """
    ignored = {number for number in CANCELLING if signal.getsignal(number) == signal.SIG_IGN}
    held = set(_HANDLED - ignored)
    signal.pthread_sigmask(signal.SIG_BLOCK, held)
    return held


class Signals:
    """Collects signals, and tells those sent to the process group (Ctrl-C) from those sent to us alone.

    A signal to the group has reached the agent already, and many agents take a second one as "quit now". A
    signal does not say how it was sent, so an idle child blocks the same signals: one that is also pending
    there went to the group.
    """

    def __init__(self) -> None:
        self._held = hold_signals()
        self._sentinel = self._start_sentinel()

    def take(self) -> dict[int, bool]:
        """Return each signal received since the last call, and whether it was sent to the whole group."""
        received = []
        while info := signal.sigtimedwait(self._held, 0):
            received.append(info.si_signo)
        if not received:
            return {}
        pending = int(proc.status(self._sentinel.pid).get("ShdPnd", ["0"])[0], 16)
        if pending:
            used, self._sentinel = self._sentinel, self._start_sentinel()
            used.kill()
            used.communicate()
        return {number: bool(pending >> number - 1 & 1) for number in received}

    def close(self) -> None:
        self._sentinel.kill()
        self._sentinel.communicate()

    @staticmethod
    def _start_sentinel() -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        # Both programs block on stdin, so they exit when the recorder does.
        command = [cat] if (cat := shutil.which("cat", path=os.defpath)) else [sys.executable, "-IS", "-"]
        # Ctrl-Z would stop the child before its exec, and a parent that waits in vfork cannot stop.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTSTP})
        try:
            return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/")
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
