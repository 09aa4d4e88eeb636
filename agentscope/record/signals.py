"""The signals that the recorder takes in its own time, and passes on to the agent."""

import os
import shutil
import signal
import subprocess
import sys

from agentscope.record import proc

CANCELLING = frozenset({signal.SIGTERM, signal.SIGHUP})
_HANDLED = CANCELLING | {signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}


def hold_signals() -> set[signal.Signals]:
    """Block them in this thread and in what it starts.

    A cancellation that is ignored, as by nohup, stays so. An ignored SIGINT is still taken: scripts start
    every background job that way, and it is how a recording with no command is stopped.
    """
    ignored = {number for number in CANCELLING if signal.getsignal(number) == signal.SIG_IGN}
    held = set(_HANDLED - ignored)
    signal.pthread_sigmask(signal.SIG_BLOCK, held)
    return held


class Signals:
    """Tells a signal to our process group, such as Ctrl-C, from one to us alone.

    The first kind has reached the agent already, and many agents take a second one as "quit now". Nothing
    in a signal says which it is, so an idle child with the same signals blocked acts as a witness.
    """

    def __init__(self) -> None:
        self._held = hold_signals()
        self._witness = self._start_witness()

    def take(self) -> dict[int, bool]:
        """Each signal that has come, and whether it came to the whole group."""
        received = []
        while info := signal.sigtimedwait(self._held, 0):
            received.append(info.si_signo)
        if not received:
            return {}
        witnessed = int(proc.status(self._witness.pid).get("ShdPnd", ["0"])[0], 16)
        if witnessed:
            used, self._witness = self._witness, self._start_witness()
            used.kill()
            used.communicate()
        return {number: bool(witnessed >> number - 1 & 1) for number in received}

    def close(self) -> None:
        self._witness.kill()
        self._witness.communicate()

    @staticmethod
    def _start_witness() -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        # Either reads its input, and so ends when we do.
        command = [cat] if (cat := shutil.which("cat", path=os.defpath)) else [sys.executable, "-IS", "-"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/")
