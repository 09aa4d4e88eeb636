"""Keeping strace's pipe from filling before the recorder has begun to read it."""

import os
import select
import signal
import threading

_POLL_SECONDS = 0.005


class EarlyReader:
    """The recorder waits for the command's exec, and an exec waits until strace has printed all of it."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._chunks: list[bytes] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        # A thread inherits the mask, and signals are the main thread's to wait for.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self._thread.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def stop(self) -> bytes:
        """Returns what was read."""
        self._stopping.set()
        self._thread.join()
        return b"".join(self._chunks)

    def _read(self) -> None:
        while not self._stopping.is_set():
            if select.select([self._pipe], [], [], _POLL_SECONDS)[0]:
                if not (chunk := os.read(self._pipe, 1 << 20)):
                    return
                self._chunks.append(chunk)
