"""A recorder in the background, for tests that do things to it or beside it."""

import contextlib
import os
import subprocess
import time

from agentscope.recordings import open_recording
from tests.support.recording import AGENTSCOPE, Recorded, scratch_environment

_PATIENCE_SECONDS = 200


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return found


def until(name):
    """Shell that waits for a file, and gives up in the end so that a failed test leaves nothing behind."""
    return f"i=0; while [ ! -e {name} ] && [ $((i += 1)) -lt 4000 ]; do sleep 0.05; done"


class Recorder:
    def __init__(self, folder, *arguments, name="run.duckdb", env=None, prefix=()):
        self.path = folder / name
        self._log = folder / f"{name}.stderr"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, *AGENTSCOPE, "record", "--backend", "bpf", "-o", self.path, *map(str, arguments)],
                cwd=folder,
                env=scratch_environment(folder / "home", env),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, 9)
        self.process.wait()

    @property
    def stderr(self):
        return self._log.read_text()

    def await_notice(self, text):
        self._await(lambda: text in self.stderr)

    def await_file(self, name):
        self._await((self.path.parent / name).exists)

    def _await(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.stderr

    def await_rows(self, query):
        """Once the journal has them."""

        def rows():
            with open_recording(self.path) as recording:
                return recording.sql(query)

        return wait_until(rows)

    def finish(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        return Recorded(self.path, self.process.wait(), "", self.stderr)
