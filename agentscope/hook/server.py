"""The process that answers the hook of a recorded run. It only reads the journal.

It is apart from the recorder, so that nothing an agent sends reaches or delays that. The recorder writes a
hook's pid to its standard input once all that came before the hook is in the journal.
"""

import contextlib
import select
import socket
import struct
import sys
import time
from functools import partial
from pathlib import Path

from agentscope.errors import describe_fault
from agentscope.hook.stop import MAX_REQUEST_BYTES, blocking_reply, read_stop
from agentscope.hook.telling import Telling, find_telling
from agentscope.hook.undo import undo_command
from agentscope.journal.entries import RunEnded, StepSeen
from agentscope.live import LiveJudge
from agentscope.model.run import ProcessTree
from agentscope.patterns.matching import carried_script
from agentscope.store.loading.load import read_steps
from agentscope.store.recording import Recording

_MOST_WAITING = 64
_READ_SECONDS = 2
# Between stops the judge keeps up with the journal, in batches of some 30,000 events.
_LEAST_BYTES_TO_LOAD = 4 << 20
_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 3
_PEER_CREDENTIALS = struct.Struct("iII")


class Server:
    def __init__(self, journal: Path, folder: Path, command: str) -> None:
        self._judge = LiveJudge(journal)
        self._pause = _SHORTEST_PAUSE
        self._folder = folder
        self._command = command
        self._told: set[str] = set()
        self._waiting: dict[int, socket.socket] = {}
        self._settled: set[int] = set()

    def serve(self, listener: socket.socket) -> None:
        """Answer until the recorder closes the standard input."""
        with contextlib.closing(self._judge), open(0, "rb", buffering=0) as recorder:
            while True:
                ready = select.select([recorder.fileno(), listener.fileno()], [], [], self._pause)[0]
                if not (ready or self._waiting):
                    self._catch_up()
                if recorder.fileno() in ready:
                    if not (line := recorder.readline()):
                        return
                    self._settled.add(int(line))
                if listener.fileno() in ready:
                    self._accept(listener.accept()[0])
                for pid in self._settled & self._waiting.keys():
                    self._settled.remove(pid)
                    self._answer(pid, self._waiting.pop(pid))

    def _catch_up(self) -> None:
        began = time.monotonic()
        with contextlib.suppress(Exception):  # The next stop meets the same fault, and reports it.
            self._judge.catch_up(_LEAST_BYTES_TO_LOAD)
        self._pause = max(_SHORTEST_PAUSE, (time.monotonic() - began) * _PAUSE_PER_SECOND_OF_WORK)

    def _accept(self, hook: socket.socket) -> None:
        credentials = hook.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER_CREDENTIALS.size)
        pid = _PEER_CREDENTIALS.unpack(credentials)[0]
        if pid in self._waiting:
            hook.close()
            return
        if len(self._waiting) == _MOST_WAITING:
            self._waiting.pop(next(iter(self._waiting))).close()
        self._waiting[pid] = hook

    def _answer(self, pid: int, hook: socket.socket) -> None:
        """Closing the connection without a word lets the agent stop, which is what any failure comes to."""
        hook.settimeout(_READ_SECONDS)
        try:
            with hook, contextlib.suppress(BrokenPipeError, ConnectionResetError):
                if telling := self._judge_stop(pid, hook):
                    hook.sendall(blocking_reply(telling.message).encode())
                    self._told.update(telling.keys)
        except Exception as fault:  # noqa: BLE001
            print(
                f"agentscope: The stop hook let the agent stop after {describe_fault(fault)}.",
                file=sys.stderr,
            )

    def _judge_stop(self, pid: int, hook: socket.socket) -> Telling | None:
        # Without an end, the run would have a gap that leaves the last message unverifiable.
        end = RunEnded(time.time_ns(), None)
        recording = self._judge.refresh([end])
        if not self._is_agents_hook(recording, pid):
            return None
        with hook.makefile("rb") as request:
            if not (stop := read_stop(request.read(MAX_REQUEST_BYTES))):
                return None
        if stop.missing_message(recording.steps()) and (
            words := stop.missing_message(read_steps(recording.db))
        ):
            recording = self._judge.refresh([StepSeen(words), RunEnded(time.time_ns(), None)])
        return find_telling(recording, stop, self._told, partial(undo_command, recording, self._folder))

    def _is_agents_hook(self, recording: Recording, pid: int) -> bool:
        """Whether the agent itself started this process as its hook. A tool call can run the same command."""
        tree = ProcessTree(recording.processes())
        hook = next((process for process in reversed([*tree]) if process.pid == pid), None)
        if hook is None or hook.step_id is not None:
            return False
        above = (it for it in tree.ancestors(hook) if it.exec_at and carried_script(it) != self._command)
        return (starter := next(above, None)) is not None and starter.attribution == "agent"


def main(listener: str, journal: str, folder: str, command: str) -> None:
    Server(Path(journal), Path(folder), command).serve(socket.socket(fileno=int(listener)))


if __name__ == "__main__":
    main(*sys.argv[1:])
