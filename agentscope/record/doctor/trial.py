"""Recording a small program of our own, to learn whether a backend really works here."""

import contextlib
import os
import sys
import time

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Executed
from agentscope.record.backend import Backend, Payload, Report, Selection
from agentscope.record.launch import Agent

_TRIAL_SECONDS = 60

# Both ends of a TLS session in memory, so that it needs no certificate and touches no network.
_SPEAKER = """
import contextlib, sys, time
try:
    import ssl
    time.sleep(0.2)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = []
    for protocol, pipes in (ssl.PROTOCOL_TLS_CLIENT, (back, there)), (ssl.PROTOCOL_TLS_SERVER, (there, back)):
        context = ssl.SSLContext(protocol)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers("aNULL:@SECLEVEL=0")
        ends.append(context.wrap_bio(*pipes, server_side=bool(ends)))
    for end in ends * 3:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    ends[0].write(b"POST / HTTP/1.1")
except (ImportError, OSError):
    sys.exit(1)
"""


def try_backend(backend: Backend) -> bool | None:
    """Returns whether it read TLS, or None if this Python could not speak any. Raises if it cannot record."""
    with contextlib.closing(backend):
        backend.start()
        agent = Agent([sys.executable, "-ISc", _SPEAKER], dict(os.environ), None)
        try:
            backend.follow(Selection(launched_pid=agent.pid, uid=os.getuid()))
        except AgentscopeError:
            agent.abandon()
            raise
        agent.release()
        reports = _collect(backend, agent)
    if not any(isinstance(report, Executed) for report in reports):
        raise AgentscopeError("it started, but saw nothing of a trial program")
    if agent.status != 0:
        return None
    return any(isinstance(report, Payload) and report.channel == "tls" for report in reports)


def _collect(backend: Backend, agent: Agent) -> list[Report]:
    reports: list[Report] = []
    deadline = time.monotonic() + _TRIAL_SECONDS
    while (batch := backend.read(0.02)) is not None:
        reports += batch
        agent.poll()
        if agent.status is not None or time.monotonic() > deadline:
            backend.stop()
    while agent.status is None and time.monotonic() < deadline:
        time.sleep(0.01)
        agent.poll()
    return reports
