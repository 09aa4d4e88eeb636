"""The signals that the recorder takes in its own time, and passes on to the agent."""

import signal

CANCELLING = frozenset({signal.SIGTERM, signal.SIGHUP})
_HANDLED = CANCELLING | {signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}
_SI_KERNEL = 0x80


def hold_signals() -> set[signal.Signals]:
    """Block them in this thread and in those that it starts. One that is ignored, as by nohup, stays so."""
    held = {number for number in _HANDLED if signal.getsignal(number) != signal.SIG_IGN}
    signal.pthread_sigmask(signal.SIG_BLOCK, held)
    return held


def reached_the_agent(received: signal.struct_siginfo) -> bool:
    """The terminal sends Ctrl-C to the whole foreground group, but a hang-up only to the session's leader."""
    return received.si_code == _SI_KERNEL and received.si_signo != signal.SIGHUP
