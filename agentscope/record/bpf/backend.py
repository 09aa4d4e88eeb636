"""The eBPF backend, which starts the collector and turns its frames into reports."""

import contextlib
import dataclasses
import fcntl
import json
import os
import select
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import agentscope
from agentscope.errors import AgentscopeError
from agentscope.journal import layout
from agentscope.journal.entries import UNSETTLED_NS, Gap, PackedEvents, PackedTotals
from agentscope.model.run import Subject
from agentscope.record import privilege
from agentscope.record.backend import BackendUnavailable, Change, Copied, Payload, Report, Selection
from agentscope.record.bpf.collector.pace import SLOWEST_TICK_SECONDS
from agentscope.record.bpf.collector.protocol import Frame, take_frames
from agentscope.record.bpf.control import ControlDecoder
from agentscope.record.hints import install
from agentscope.text import decode, plural

DEFAULT_BUFFER_SIZE = 32 << 20

# Isolated and without site-packages, so that nothing but this package runs with privileges.
_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from agentscope.record.bpf.collector.main import main; main()"
)
_PIPE_SIZE = 1 << 20
_CHANNEL_NAMES: dict[int, Any] = {number: name for name, number in layout.CHANNELS.items()}
_ACTION_NAMES = {number: name for name, number in layout.ACTIONS.items()}
_HIDDEN_BY_LOSS: dict[str, tuple[Subject, ...]] = {
    "events": ("file", "network"),
    "control": ("process", "file"),
}


def bcc_pythons() -> list[str]:
    """Return the interpreters that may have BCC. Distributions install it for the system's Python."""
    chosen = os.environ.get("AGENTSCOPE_BCC_PYTHON")
    return [chosen] if chosen else ["/usr/bin/python3", sys.executable]


class BpfBackend:
    name = "bpf"

    def __init__(self, buffer_size: int = DEFAULT_BUFFER_SIZE) -> None:
        self._buffer_size = buffer_size
        self._collector: subprocess.Popen[bytes] | None = None
        self._pids: list[int] = []
        self._buffer = memoryview(bytearray(_PIPE_SIZE))  # a new one would be mapped afresh for each read
        self._received = bytearray()
        self._frames: deque[tuple[Frame, bytes]] = deque()
        self._pending: list[Report] = []
        self._done = False
        self._slow_since: int | None = None
        self._niceness = os.getpriority(os.PRIO_PROCESS, 0)
        # The kernel stamps with the boot clock, which keeps counting through a suspend.
        self._clock_offset = time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        self._control = ControlDecoder(self._clock_offset, None)

    def start(self) -> None:
        pythons = bcc_pythons()
        root = str(Path(agentscope.__file__).parent.parent)
        with privilege.privileged_prefix() as prefix:
            self._collector = subprocess.Popen(
                [*prefix, sys.executable, "-ISB", "-c", _BOOTSTRAP, root, str(self._buffer_size), *pythons],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                env={
                    name: value for name, value in os.environ.items() if name in ("PATH", "LD_LIBRARY_PATH")
                },
                process_group=0,  # out of reach of Ctrl-C and Ctrl-Z
            )
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._pipe("stdout"), fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
            self._await(Frame.READY, BackendUnavailable)

    def follow(self, selection: Selection) -> None:
        self._control = ControlDecoder(self._clock_offset, selection.launched_pid)
        request = dataclasses.asdict(selection) | {"recorder_pid": os.getpid()}
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe("stdin"), json.dumps(request).encode() + b"\n")
        self._pids = sorted({int(self._await(Frame.FOLLOWING, AgentscopeError)), self._process.pid})

    def pids(self) -> list[int]:
        return self._pids

    def lag_ns(self) -> int:
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) - self._slow_since if self._slow_since else 0

    def read(self, timeout: float) -> list[Report] | None:
        if self._done:
            return None
        if timeout and self._slow_since:  # nothing can come or settle before the next tick
            timeout += SLOWEST_TICK_SECONDS
        reports, self._pending = self._pending, []
        if select.select([self._pipe("stdout")], [], [], 0 if reports or self._frames else timeout)[0]:
            self._receive()
        while self._frames and not self._done:
            frame, body = self._frames.popleft()
            self._done = frame in (Frame.DONE, Frame.FAILED)
            if frame == Frame.FAILED:
                detail = f"Recording stopped early. {decode(body)}"
                reports.append(Gap(kind="incomplete", detail=detail, ts=time.time_ns() - UNSETTLED_NS))
            reports += self._reports(frame, body)
        return reports

    def stop(self) -> None:
        if self._collector and self._collector.stdin:
            self._collector.stdin.close()

    def close(self) -> None:
        """Close the pipes without waiting for the collector, since removing probes is slow."""
        with contextlib.suppress(PermissionError):  # the collector raised it, and judging is not urgent
            os.setpriority(os.PRIO_PROCESS, 0, self._niceness)
        if collector := self._collector:
            for pipe in filter(None, (collector.stdin, collector.stdout, collector.stderr)):
                pipe.close()

    @property
    def _process(self) -> subprocess.Popen[bytes]:
        return cast(subprocess.Popen[bytes], self._collector)

    def _pipe(self, name: str) -> int:
        descriptor: int = getattr(self._process, name).fileno()
        return descriptor

    def _await(self, wanted: Frame, failure: type[AgentscopeError]) -> bytes:
        """Wait for a frame and return its body, keeping earlier reports. Raises `failure` on an error."""
        while True:
            while not self._frames:
                self._receive()
            frame, body = self._frames.popleft()
            if frame == wanted:
                return body
            if frame == Frame.NO_BCC:
                raise failure(f"eBPF needs BCC, which is not installed. To get it: {install('bcc')}.")
            if frame in (Frame.FAILED, Frame.DONE):
                raise failure(decode(body) or self._failure_message())
            self._pending += self._reports(frame, body)

    def _receive(self) -> None:
        """Read all that is in the pipe, which is usually one tick's frames."""
        if size := os.readv(self._pipe("stdout"), [self._buffer]):
            self._received += self._buffer[:size]
            self._frames += take_frames(self._received)
        elif not self._frames:
            self._frames.append((Frame.FAILED, self._failure_message().encode()))

    def _failure_message(self) -> str:
        stderr = self._pipe("stderr")
        output = decode(os.read(stderr, _PIPE_SIZE)).strip() if select.select([stderr], [], [], 1)[0] else ""
        return f"The collector failed ({output.splitlines()[-1]})." if output else "The collector was killed."

    def _reports(self, frame: Frame, body: bytes) -> Iterator[Report]:
        if frame == Frame.EVENTS:
            self._control.note_frameworks(body)
            yield PackedEvents(self._clock_offset, body)
        elif frame == Frame.TOTALS:
            yield PackedTotals(self._clock_offset, body)
        elif frame == Frame.CONTROL:
            yield from self._control.decode(body)
        elif frame == Frame.PAYLOADS:
            yield from self._payloads(body)
        elif frame == Frame.COPIES:
            yield Copied(self._changes(body), len(body))
        elif frame in (Frame.OUTPUTS, Frame.RUNNING_OUTPUTS):
            yield from self._control.decode_outputs(body, is_running=frame == Frame.RUNNING_OUTPUTS)
        elif frame == Frame.PACE:
            self._slow_since = json.loads(body)
        elif frame == Frame.LOSSES:
            yield from self._losses(*json.loads(body))
        elif frame == Frame.TLS_MISSED:
            process, why = json.loads(body)
            yield Gap(kind="payload", detail=f"A process's traffic may be unread: {why}.", process=process)

    def _payloads(self, span: bytes) -> Iterator[Payload]:
        for start, _ in layout.ring_records(span):
            head = layout.PAYLOAD.unpack(span, start)
            if head.size:
                yield Payload(
                    ts=head.ts + self._clock_offset,
                    process=head.process,
                    channel=_CHANNEL_NAMES[head.channel],
                    stream=head.stream,
                    sent=bool(head.sent),
                    offset=head.offset,
                    after=head.after,
                    data=span[start + layout.PAYLOAD.size : start + layout.PAYLOAD.size + head.size],
                )

    def _changes(self, span: bytes) -> Iterator[Change]:
        for start, end in layout.ring_records(span):
            copy = layout.COPY.unpack(span, start)
            action = _ACTION_NAMES[copy.action]
            path, _, data = span[start + layout.COPY.size : end].partition(b"\0")
            yield Change(
                ts=copy.ts + self._clock_offset,
                process=copy.process,
                path=layout.unwind_path(path),
                action=action,
                data=layout.unwind_path(data[:-1]) if action == "clone" else data,
                offset=copy.offset,
                size=None if action == "write" and copy.left else copy.file_size,
                since=copy.since + self._clock_offset,
            )

    def _losses(self, since: int, until: int, lost: dict[str, int]) -> Iterator[Report]:
        start, end = since + self._clock_offset, until + self._clock_offset
        for ring, count in lost.items():
            if ring in _HIDDEN_BY_LOSS:
                detail = f"A full buffer lost {plural(count, 'event')}; a larger --buffer-size may help."
                hides = _HIDDEN_BY_LOSS[ring]
                yield Gap(kind="lost_events", detail=detail, ts=start, ended=end, hides=hides, count=count)
            elif ring == "outputs":
                detail = f"A full buffer lost what {plural(count, 'program')} printed."
                yield Gap(kind="lost_output", detail=detail, ts=start, ended=end, count=count)
            elif ring == "copies":
                yield Copied(lost=(start, end))
            else:
                detail = f"A full buffer lost {plural(count, 'piece')} of network traffic."
                yield Gap(kind="payload", detail=detail, ts=start, ended=end)
