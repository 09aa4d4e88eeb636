"""The collector's life: load, say ready, follow what is asked, drain until the recorder hangs up."""

import contextlib
import errno
import json
import os
import select
import signal
import sys
import threading
import time

from agentscope.journal.layout import ring_records
from agentscope.record.bpf.collector.bpf import VerifierError, load_empty_program
from agentscope.record.bpf.collector.drain import Drain
from agentscope.record.bpf.collector.image import get_image
from agentscope.record.bpf.collector.kernel import Kernel, kernel_version
from agentscope.record.bpf.collector.outbox import Outbox
from agentscope.record.bpf.collector.protocol import CollectorError, Frame, NoBcc
from agentscope.record.bpf.collector.ring import Ring
from agentscope.record.bpf.collector.targets import Targets
from agentscope.record.bpf.collector.uprobes import TlsProbes

_RELEASE_SECONDS = 1.0
_OLDEST_KERNEL = (5, 15)


def _watch_tls(alerts: Ring, probes: TlsProbes) -> None:
    release_at = 0.0
    while True:
        select.select([alerts.fd], [], [], _RELEASE_SECONDS)
        span = alerts.take()
        for start, end in ring_records(span):
            probes.alerted(span[start:end])
        if time.monotonic() > release_at:
            probes.release_ended()
            release_at = time.monotonic() + _RELEASE_SECONDS


def _load(buffer_size: int, pythons: list[str]) -> Kernel:
    if kernel_version() < _OLDEST_KERNEL or os.uname().machine not in ("x86_64", "aarch64"):
        raise CollectorError("eBPF recording needs Linux 5.15 or later, on x86-64 or arm64")
    if not os.path.exists(f"/proc/{os.getpid()}") or os.readlink("/proc/self") != str(os.getpid()):
        raise CollectorError("/proc shows another pid namespace; mount this one's (`unshare --mount-proc`)")
    os.close(load_empty_program())  # a refusal here is plainer than what BCC would make of it
    return Kernel(get_image(pythons), buffer_size)


def _collect(outbox: Outbox, buffer_size: int, pythons: list[str]) -> None:
    kernel = _load(buffer_size, pythons)
    drain = Drain(kernel, outbox)
    probes = TlsProbes(kernel, lambda *missed: outbox.queue(Frame.TLS_MISSED, json.dumps(missed).encode()))
    outbox.send(Frame.READY)
    if not (line := sys.stdin.buffer.readline()):
        return
    request = json.loads(line)
    targets = Targets(kernel, request)
    targets.follow()
    for pid in targets.adopted:
        probes.prepare(pid, running=pid != request["launched_pid"])
    alerts = Ring(kernel.maps["tls_alerts"])
    threading.Thread(target=_watch_tls, args=(alerts, probes), daemon=True).start()
    drain.tick()
    outbox.send(Frame.FOLLOWING, str(os.getpid()).encode())
    _drain_until_hang_up(drain, outbox)
    kernel.detach()
    drain.finish()


def _drain_until_hang_up(drain: Drain, outbox: Outbox) -> None:
    tick_at = 0.0
    while True:
        if (now := time.monotonic()) >= tick_at:
            tick_at = now + drain.tick()
        outbox.write_some()
        waiting_to_write = [outbox] if outbox.backlog else []
        if select.select([sys.stdin], waiting_to_write, [], max(tick_at - time.monotonic(), 0))[0]:
            return


def _explain(error: OSError) -> str:
    if isinstance(error, VerifierError):
        return f"the kernel refused a program ({error.strerror}); please report this with `uname -r`"
    if error.errno in (errno.EPERM, errno.EACCES, errno.ENOSYS):
        return (
            f"the kernel does not allow eBPF here ({error.strerror}); in a container, "
            "add the BPF and PERFMON capabilities"
        )
    return f"eBPF could not be set up: {error}"


def main() -> None:
    """The arguments are the events ring's size, then the interpreters that may have BCC."""
    # A terminal or a CI runner signals everything at once; the recorder decides when to stop.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.nice(-10)  # the rings must be emptied even when the agent keeps every core busy
    outbox = Outbox(sys.stdout.fileno())
    try:
        _collect(outbox, int(sys.argv[1]), sys.argv[2:])
    except NoBcc:
        outbox.send(Frame.NO_BCC)
    except CollectorError as error:
        outbox.send(Frame.FAILED, str(error).encode(errors="replace"))
    except OSError as error:
        outbox.send(Frame.FAILED, _explain(error).encode(errors="replace"))
    finally:
        outbox.send(Frame.DONE)
    os._exit(0)  # without waiting for the threads that close probes
