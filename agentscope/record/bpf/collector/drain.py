"""Emptying the kernel's rings and totals into the outbox, a tick at a time."""

import json
import time

from agentscope.journal.layout import LOSSES
from agentscope.record.bpf.collector.kernel import Kernel
from agentscope.record.bpf.collector.outbox import Outbox
from agentscope.record.bpf.collector.protocol import Frame
from agentscope.record.bpf.collector.ring import Ring

# Waking two Pythons with cold caches costs more than a quiet tick's records do, so ticks are few until the
# rings begin to fill.
_TICK_SECONDS, _HURRIED_TICK_SECONDS = 0.05, 0.01
_HURRY_AT_SHARE = 1 / 64
_TOTALS_MAPS = 2


class Drain:
    def __init__(self, kernel: Kernel, outbox: Outbox) -> None:
        self._kernel = kernel
        self._outbox = outbox
        self._events, self._control, self._payloads = (
            Ring(kernel.maps[name]) for name in ("events", "control", "payloads")
        )
        self._totals_in_use = 0
        self._quiet_ticks = 0
        self._losses = bytes(LOSSES.size)
        self._counted_at = _boot_time()

    def tick(self) -> float:
        """Returns the seconds until the next."""
        if self._outbox.full:  # so the rings fill, and the kernel counts what is lost
            return _HURRIED_TICK_SECONDS
        fullest = max(self._control.share_used, self._events.share_used, self._payloads.share_used)
        self._quiet_ticks += 1
        # Each total begins with a record, and each loss with a full ring.
        if fullest or self._quiet_ticks <= _TOTALS_MAPS:
            self._empty()
        else:
            self._counted_at = _boot_time()
        return _HURRIED_TICK_SECONDS if fullest > _HURRY_AT_SHARE else _TICK_SECONDS

    def finish(self) -> None:
        """Once the hooks are off."""
        for _ in range(_TOTALS_MAPS):
            self._empty()

    def _empty(self) -> None:
        # Taken before the payloads and sent after them, so that a process's last words precede its exit.
        control = self._control.take()
        totals = self._swap_totals()
        for frame, body in (
            (Frame.EVENTS, self._events.take()),
            (Frame.TOTALS, totals),
            (Frame.PAYLOADS, self._payloads.take()),
            (Frame.CONTROL, control),
        ):
            if body:
                self._outbox.queue(frame, body)
                self._quiet_ticks = 0
        self._count_losses()

    def _swap_totals(self) -> bytes:
        """The idle map has been left alone for a whole tick, so no program can still be adding to it."""
        self._totals_in_use ^= 1
        totals = self._kernel.maps[f"totals_{self._totals_in_use}"].take_values()
        self._kernel.configure(totals_in_use=self._totals_in_use)
        return totals

    def _count_losses(self) -> None:
        since, self._counted_at = self._counted_at, _boot_time()
        before, self._losses = self._losses, self._kernel.maps["losses"].get(0)
        if before != self._losses:
            counts = zip(LOSSES.codes, LOSSES.unpack(before), LOSSES.unpack(self._losses), strict=True)
            newly = {ring: now - then for ring, then, now in counts if now > then}
            self._outbox.queue(Frame.LOSSES, json.dumps([since, _boot_time(), newly]).encode())


def _boot_time() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
