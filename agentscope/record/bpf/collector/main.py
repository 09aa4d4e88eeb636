"""The collector's main loop: load the programs, trace what is asked, and send the rings' contents."""

import contextlib
import errno
import json
import os
import select
import signal
import sys
import threading
import time

from agentscope.journal.layout import CORE_TIME, LOSSES, OUTPUT, RING_HEADER_SIZE, ring_records
from agentscope.record.bpf.collector.bpf import Ring, VerifierError, load_empty_program
from agentscope.record.bpf.collector.container_names import resolve_names
from agentscope.record.bpf.collector.image import get_image
from agentscope.record.bpf.collector.kernel import MACHINES, OLDEST_KERNEL, Kernel, kernel_version
from agentscope.record.bpf.collector.layer_access import serve_layers
from agentscope.record.bpf.collector.pace import FAST_TICK_SECONDS, TICK_SECONDS, Pace, runnable_tasks
from agentscope.record.bpf.collector.protocol import CollectorError, Frame, NoBcc, Outbox
from agentscope.record.bpf.collector.targets import Targets
from agentscope.record.bpf.collector.uprobes import TlsProbes

_RELEASE_SECONDS = 1.0
_TOTALS_MAPS = 2
_RUNNING_OUTPUTS_SECONDS = 1.0
_RINGS = ("events", "control", "payloads", "outputs", "copies")


def main() -> None:
    """Run the collector.

    Its arguments are the events ring's size, then the interpreters that may have BCC.
    """
    # A terminal or a CI runner signals everything at once; the recorder decides when to stop.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.nice(-20)  # the rings must be emptied even when the agent keeps every core busy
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


class Drain:
    """Moves the contents of the kernel's rings and totals to the outbox."""

    def __init__(self, kernel: Kernel, outbox: Outbox) -> None:
        self._kernel = kernel
        self._outbox = outbox
        self._rings = [Ring(kernel.maps[name]) for name in _RINGS]
        self._events, self._control, self._payloads, self._outputs, self._copies = self._rings
        core_time = kernel.maps["core_time"]
        self._pace = Pace(os.cpu_count() or 1, runnable_tasks, lambda: CORE_TIME.unpack(core_time.get(0)))
        self._is_slow = False
        self._alerts = Ring(kernel.maps["tick_alerts"])
        self._was_asked_for = False
        self._totals_in_use = 0
        self._quiet_ticks = 0
        self._running_outputs_at = 0.0
        self._output_heads: set[bytes] = set()
        self._losses = bytes(LOSSES.size)
        self._counted_at = _boot_time()

    @property
    def requests(self) -> list[int]:
        """What becomes readable when the kernel side asks for a tick. It never gets two in a row."""
        return [] if self._was_asked_for or self._outbox.full else [self._alerts.fd]

    def tick(self) -> float:
        """Empty the rings, and return the seconds until the next tick."""
        if self._outbox.full:  # let the rings overflow instead: the kernel counts what they lose
            return FAST_TICK_SECONDS
        began, self._was_asked_for = _boot_time(), bool(self._alerts.take())
        running = self._running_outputs()  # like the outputs ring, taken first and sent last
        fullest = max(ring.share_used for ring in self._rings)
        self._quiet_ticks += 1
        # While the rings stay empty there can be no new total and no loss, so the maps need no reading.
        if fullest or self._quiet_ticks <= _TOTALS_MAPS:
            self._empty()
        else:
            self._counted_at = _boot_time()
        for record in running:
            self._outbox.queue(Frame.RUNNING_OUTPUTS, record)
        wait = self._pace.next_tick(fullest)
        if self._was_asked_for:  # a file is read only once its writes have paused, which may be at the next
            wait = min(wait, TICK_SECONDS)
        was_slow, self._is_slow = self._is_slow, wait > TICK_SECONDS
        if was_slow or self._is_slow:
            self._outbox.queue(Frame.PACE, json.dumps(began if self._is_slow else None).encode())
        return wait

    def finish(self) -> None:
        """Send what is left. Call this after the hooks are detached."""
        for _ in range(_TOTALS_MAPS):
            self._empty()
        for record in self._tails():
            self._outbox.queue(Frame.OUTPUTS, record)

    def _tails(self) -> list[bytes]:
        """The output so far of the programs that are still running, each as if it were from the ring."""
        tails = self._kernel.maps["tails"]
        values, size = tails.values(), tails.value_size
        records = []
        for start in range(0, len(values), size):
            used = min(OUTPUT.size + OUTPUT.unpack(values, start).printed, size)
            records.append(used.to_bytes(RING_HEADER_SIZE, "little") + values[start : start + used])
        return records

    def _running_outputs(self) -> list[bytes]:
        """Once a second, the tails that have changed. A recorder that is killed would lose them otherwise."""
        if time.monotonic() < self._running_outputs_at:
            return []
        self._running_outputs_at = time.monotonic() + _RUNNING_OUTPUTS_SECONDS
        tails = {record[: RING_HEADER_SIZE + OUTPUT.size]: record for record in self._tails()}
        sent, self._output_heads = self._output_heads, set(tails)
        return [record for head, record in tails.items() if head not in sent]

    def _empty(self) -> None:
        outputs = self._outputs.take()  # taken first and sent last, so that each follows its program's exec
        # Taken before the payloads and sent after them, so that a process's last payload precedes its exit.
        control = self._control.take()
        totals, events = self._swap_totals(), self._events.take()
        # Taken last and sent first, with word of any loss, so that no change is known before its bytes.
        copies = self._copies.take()
        self._count_losses(dropping_copies=bool(copies) and self._outbox.behind)
        for frame, body in (
            (Frame.COPIES, b"" if self._outbox.behind else copies),
            (Frame.EVENTS, events),
            (Frame.TOTALS, totals),
            (Frame.PAYLOADS, self._payloads.take()),
            (Frame.CONTROL, control),
            (Frame.OUTPUTS, outputs),
        ):
            if body:
                self._outbox.queue(frame, body)
                self._quiet_ticks = 0

    def _swap_totals(self) -> bytes:
        """Empty the idle totals map and make it the active one. No program has used it for a whole tick."""
        self._totals_in_use ^= 1
        totals = self._kernel.maps[f"totals_{self._totals_in_use}"].take_values()
        self._kernel.configure(totals_in_use=self._totals_in_use)
        return totals

    def _count_losses(self, *, dropping_copies: bool) -> None:
        since, self._counted_at = self._counted_at, _boot_time()
        before, self._losses = self._losses, self._kernel.maps["losses"].get(0)
        if before != self._losses or dropping_copies:
            counts = zip(LOSSES.codes, LOSSES.unpack(before), LOSSES.unpack(self._losses), strict=True)
            newly = {ring: now - then for ring, then, now in counts if now > then}
            newly |= {"copies": 1} if dropping_copies else {}
            self._outbox.queue(Frame.LOSSES, json.dumps([since, _boot_time(), newly]).encode())


def _collect(outbox: Outbox, buffer_size: int, pythons: list[str]) -> None:
    kernel = _load(buffer_size, pythons)
    drain = Drain(kernel, outbox)
    probes = TlsProbes(kernel, lambda *missed: outbox.queue(Frame.TLS_MISSED, json.dumps(missed).encode()))
    outbox.send(Frame.READY)
    if not (line := sys.stdin.buffer.readline()):
        return
    request = json.loads(line)
    _share_priority(request["recorder_pid"])
    kernel.configure(copy_files=request["copy_files"])
    targets = Targets(kernel, request)
    targets.follow()
    for pid in targets.adopted:
        probes.prepare(pid, running=pid != request["launched_pid"])
    alerts = Ring(kernel.maps["tls_alerts"])
    threading.Thread(target=_watch_tls, args=(alerts, probes), daemon=True).start()
    threading.Thread(target=resolve_names, args=(kernel,), daemon=True).start()
    if "SUDO_UID" in os.environ:
        threading.Thread(target=serve_layers, args=(kernel, request["recorder_pid"]), daemon=True).start()
    drain.tick()
    outbox.send(Frame.FOLLOWING, str(os.getpid()).encode())
    _drain_until_hang_up(drain, outbox)
    kernel.detach()
    drain.finish()


def _load(buffer_size: int, pythons: list[str]) -> Kernel:
    if kernel_version() < OLDEST_KERNEL or os.uname().machine not in MACHINES:
        raise CollectorError(
            "eBPF recording needs Linux 5.15 or later, on x86-64 or arm64. Use `--backend strace`."
        )
    if not os.path.exists(f"/proc/{os.getpid()}") or os.readlink("/proc/self") != str(os.getpid()):
        raise CollectorError(
            "/proc shows another pid namespace. Mount this one's, as `unshare --mount-proc` does."
        )
    os.close(load_empty_program())  # a refusal here gives a clearer error than BCC would
    return Kernel(get_image(pythons), buffer_size)


def _share_priority(recorder_pid: int) -> None:
    """Let the recorder read files sooner, and finish each batch before its caches have gone cold."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, recorder_pid, os.getpriority(os.PRIO_PROCESS, 0))


def _watch_tls(alerts: Ring, probes: TlsProbes) -> None:
    """Attach TLS probes as the kernel side asks for them, and release those of ended processes."""
    release_at = 0.0
    while True:
        select.select([alerts.fd], [], [], _RELEASE_SECONDS)
        span = alerts.take()
        for start, end in ring_records(span):
            probes.alerted(span[start:end])
        if time.monotonic() > release_at:
            probes.release_ended()
            release_at = time.monotonic() + _RELEASE_SECONDS


def _drain_until_hang_up(drain: Drain, outbox: Outbox) -> None:
    tick_at, stdin = 0.0, sys.stdin.fileno()
    while True:
        if (now := time.monotonic()) >= tick_at:
            tick_at = now + drain.tick()
        outbox.write_some()
        waiting_to_write, timeout = [outbox] if outbox.backlog else [], max(tick_at - time.monotonic(), 0)
        if ready := select.select([stdin, *drain.requests], waiting_to_write, [], timeout)[0]:
            if stdin in ready:
                return
            tick_at = 0.0


def _explain(error: OSError) -> str:
    if isinstance(error, VerifierError):
        return f"The kernel refused a program ({error.strerror}). Please report this with `uname -r`."
    if error.errno in (errno.EPERM, errno.EACCES, errno.ENOSYS):
        return (
            f"The kernel does not allow eBPF here ({error.strerror}). In a container, add the BPF and "
            "PERFMON capabilities."
        )
    return f"eBPF could not be set up: {error}. Use `--backend strace`."


def _boot_time() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
