"""Running a workload under a backend, and setting what it says it did beside the recording."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from agentscope.recordings import open_recording
from tests.support.recording import record

WORKLOADS = Path(__file__).parent / "workloads"


class Run:
    def __init__(self, backend, directory, workload, *arguments):
        """`workload` is the name of a script in `workloads`, or the path of a program."""
        python = [sys.executable, "-B", "-S"] if str(workload).endswith(".py") else []
        command = [*python, WORKLOADS / workload, *arguments]
        recorded = record(command, cwd=directory, options=["--backend", backend])
        assert recorded.status == 0, recorded.stderr
        assert "Traceback" not in recorded.stderr, recorded.stderr
        self.log = [json.loads(line) for line in recorded.stdout.splitlines()]
        self._recording = open_recording(recorded.path)
        state = self.rows("SELECT backend, lost_events, complete FROM runs")
        assert state == [(backend, 0, True)], self.rows("SELECT kind, detail FROM gaps WHERE blocking")

    def rows(self, query, *parameters):
        return self._recording.db.execute(query, parameters).fetchall()

    def case(self, name):
        facts = {}
        for entry in self.log:
            if entry["case"] == name:
                facts |= entry
        if "unsupported" in facts:
            pytest.skip(f"this machine does not allow it: {facts['unsupported']}")
        return Case(self, facts)


class Case:
    """One `case_*` function of a workload. What it noted, its `pid` and its `directory` are attributes."""

    def __init__(self, run, facts):
        self.rows = run.rows
        vars(self).update(facts)

    def own(self, columns, view, condition="true", *parameters):
        """Rows for the case's first process, in order."""
        order = "process_id" if view in ("processes", "gaps") else "event_id"
        return self.rows(
            f"SELECT {columns} FROM {view} WHERE process_id IN"
            f" (SELECT process_id FROM processes WHERE pid = ?) AND ({condition}) ORDER BY {order}",
            self.pid,
            *parameters,
        )

    def programs(self, columns):
        """Rows for what the case's first process executed."""
        return self.own(columns, "processes", "exec_at IS NOT NULL")

    def file_operations(self, columns="op, name"):
        """Rows for all that happened under the case's directory, where `name` is the relative path."""
        return self.rows(
            f"SELECT {columns} FROM (SELECT *, path[length($1) + 1:] AS name FROM files)"
            " WHERE starts_with(path, $1) ORDER BY event_id",
            self.directory + "/",
        )


def assert_same(recorded, done):
    """Compares as multisets, and says what differs."""
    recorded, done = Counter(recorded), Counter(done)
    assert done, "the workload did nothing"
    missing, invented = list(done - recorded), list(recorded - done)
    assert not missing and not invented, f"missing: {missing[:10]}\ninvented: {invented[:10]}"
