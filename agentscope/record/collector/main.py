"""The collector's life: load, say ready, follow what is asked, drain until the recorder hangs up."""

import contextlib
import errno
import json
import os
import queue
import select
import signal
import sys
import threading
import time

from agentscope.journal.layout import LOSSES, ring_records
from agentscope.record.collector.bpf import VerifierError, load_empty_program
from agentscope.record.collector.image import get_image
from agentscope.record.collector.kernel import Kernel, kernel_version
from agentscope.record.collector.protocol import FRAME_HEADER, CollectorError, Frame, NoBcc
from agentscope.record.collector.ring import Ring
from agentscope.record.collector.targets import Targets
from agentscope.record.collector.uprobes import TlsProbes

_TICK_SECONDS = 0.02
_RELEASE_SECONDS = 1.0
_MAX_BACKLOG = 256 << 20
_OLDEST_KERNEL = (5, 15)


class _Outbox:
    """Writes frames from a thread of its own, so that a busy recorder does not hold up the draining."""

    def __init__(self) -> None:
        self._frames: queue.SimpleQueue[tuple[Frame, bytes]] = queue.SimpleQueue()
        self._queued = self._written = 0
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._write)
        self._thread.start()

    @property
    def full(self) -> bool:
        return self._queued - self._written > _MAX_BACKLOG

    def send(self, frame: Frame, body: bytes = b"") -> None:
        with self._lock:
            self._queued += len(body)
        self._frames.put((frame, body))

    def finish(self) -> None:
        self.send(Frame.DONE)
        self._thread.join()

    def _write(self) -> None:
        pipe = sys.stdout.buffer
        with contextlib.suppress(BrokenPipeError):  # the recorder is gone, and stdin's end will say so
            frame = None
            while frame != Frame.DONE:
                frame, body = self._frames.get()
                pipe.write(FRAME_HEADER.pack(frame, len(body)))
                pipe.write(body)
                pipe.flush()
                self._written += len(body)


class _Drain:
    def __init__(self, kernel: Kernel, outbox: _Outbox) -> None:
        self._kernel = kernel
        self._outbox = outbox
        self._events, self._control, self._payloads = (
            Ring(kernel.maps[name]) for name in ("events", "control", "payloads")
        )
        self._totals_in_use = 0
        self._lost = dict.fromkeys(LOSSES.codes, 0)
        self._counted_at = time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    def tick(self) -> None:
        # Taken before the payloads and sent after them, so that a process's last words precede its exit.
        control = self._control.take()
        # The idle map has been left alone for a whole tick, so no program can still be adding to it.
        self._totals_in_use ^= 1
        totals = self._kernel.maps[f"totals_{self._totals_in_use}"].take_values()
        self._kernel.configure(totals_in_use=self._totals_in_use)
        for frame, body in (
            (Frame.EVENTS, self._events.take()),
            (Frame.TOTALS, totals),
            (Frame.PAYLOADS, self._payloads.take()),
            (Frame.CONTROL, control),
        ):
            if body:
                self._outbox.send(frame, body)
        self._count_losses()

    def _count_losses(self) -> None:
        since, self._counted_at = self._counted_at, time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        before, self._lost = self._lost, LOSSES.unpack(self._kernel.maps["losses"].get(0))._asdict()
        if newly := {
            ring: count - before[ring] for ring, count in self._lost.items() if count > before[ring]
        }:
            until = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
            self._outbox.send(Frame.LOSSES, json.dumps([since, until, newly]).encode())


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


def _collect(outbox: _Outbox, buffer_size: int, pythons: list[str]) -> None:
    kernel = _load(buffer_size, pythons)
    drain = _Drain(kernel, outbox)
    probes = TlsProbes(kernel, lambda *missed: outbox.send(Frame.TLS_MISSED, json.dumps(missed).encode()))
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

    while not select.select([sys.stdin], [], [], _TICK_SECONDS)[0]:
        if not outbox.full:  # otherwise the rings fill, and the kernel counts what is lost
            drain.tick()
    kernel.detach()
    for _ in range(2):  # once for each map of totals
        drain.tick()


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
    outbox = _Outbox()
    try:
        _collect(outbox, int(sys.argv[1]), sys.argv[2:])
    except NoBcc:
        outbox.send(Frame.NO_BCC)
    except CollectorError as error:
        outbox.send(Frame.FAILED, str(error).encode(errors="replace"))
    except OSError as error:
        outbox.send(Frame.FAILED, _explain(error).encode(errors="replace"))
    finally:
        outbox.finish()
    os._exit(0)  # without waiting for the threads that close probes
