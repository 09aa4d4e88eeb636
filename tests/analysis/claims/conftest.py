import contextlib
from itertools import count

import pytest

from agentscope.clock import from_ns
from agentscope.journal import entries
from agentscope.recordings import open_recording
from tests.support.invented import InventedRun

_PYTEST = "/venv/lib/python3.11/site-packages/_pytest/main.py"


class Session(InventedRun):
    """An invented run with test runs in it, for what scenarios cannot stage: gaps, history, conversations."""

    def __init__(self, folder):
        super().__init__(task="Fix the bug.")
        self._paths = (folder / f"{number}.duckdb" for number in count())

    def pytest(self, arguments="", *, status=0, files=("tests/test_cart.py",), result="done", **fields):
        with (
            self.shell(f"pytest {arguments} | tail", result=result, **fields) as shell,
            self.program(
                shell, "/usr/bin/python3.11", "-m", "pytest", *arguments.split(), exit_code=status
            ) as runner,
        ):
            for path in (_PYTEST, "cart.py", *files):
                self.file(runner, "open", path, access="r")

    def run(self, command, status=0, **fields):
        """A shell step that starts one program."""
        name, *arguments = command.split()
        with self.shell(command, status, **fields) as shell:
            self.do(self.program(shell, f"/usr/bin/{name}", *arguments, exit_code=status))

    def edit(self, path, command=None, **fields):
        with self.shell(command or f"echo x > {path}", **fields) as shell:
            self.file(shell, "truncate", path, access="w")
            self.file(shell, "write", path, size=2)

    def call(self, command, **fields):
        """A shell step that starts nothing."""
        fields = {"tool": "shell", "action": "shell", "status": "ok", "result": "fine"} | fields
        self.step("tool", command=command, ended_at=from_ns(self._now()), **fields)

    @staticmethod
    def do(work):
        with work:
            pass

    @contextlib.contextmanager
    def blind(self, kind, **fields):
        start = self._now()
        yield
        self.entries.append(
            entries.Gap(kind=kind, detail=f"Gap: {kind}", ts=start, ended=self._now(), **fields)
        )

    def cut_short(self):
        self.entries.append(entries.Gap(kind="incomplete", detail="Still recording", ts=self._now()))

    def wait(self, seconds):
        for _ in range(seconds * 100):
            self._now()

    def judged(self):
        with open_recording(self.save(next(self._paths))) as recording:
            return recording.claims(), recording.findings()

    def verdicts(self):
        return [claim.verdict for claim in self.judged()[0]]

    def rules(self):
        return [finding.rule for finding in self.judged()[1]]


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path)
