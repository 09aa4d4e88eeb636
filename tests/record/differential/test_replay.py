"""Versions that last under a millisecond, rebuilt from what each backend copied."""

import json
import os
import sys
import time
from contextlib import closing

import pytest

from agentscope.record.backend import Selection
from agentscope.record.bpf.backend import BpfBackend
from agentscope.record.launch import Agent
from agentscope.record.replay import Replay
from agentscope.record.strace.backend import StraceBackend
from tests.record.differential.harness import WORKLOADS
from tests.support.recording import scratch_environment

SEED = os.environ.get("DIFFERENTIAL_SEEDS", "2").split(",")[0]


@pytest.fixture(scope="module")
def rebuilt(backend, directory):
    """For a case, pairs of what was rebuilt and what the workload says that the file held."""
    (directory / "earlier").write_text("before")
    (directory / "untouched").write_text("untouched")
    replay = Replay()
    command = ["env", "-C", str(directory), sys.executable, "-S", str(WORKLOADS / "brief_versions.py"), SEED]
    with closing(BpfBackend() if backend == "bpf" else StraceBackend()) as tracer:
        tracer.start()
        agent = Agent(command, scratch_environment(directory), None)
        tracer.follow(Selection(launched_pid=agent.pid, uid=os.getuid(), copy_files=True))
        began, reports = time.time_ns(), []
        agent.release()
        while (batch := tracer.read(0.05)) is not None:
            reports += batch
            agent.poll()
            if agent.status is not None:
                tracer.stop()
    assert agent.status == 0
    replay.feed(reports)
    log = json.loads((directory / "log.json").read_text())

    def pairs(case, known=None):
        known = known and (began, known)
        return [
            (replay.before(it["path"].encode(), it["ts"], known=known), bytes.fromhex(it["data"]))
            for it in log
            if it["case"] == case
        ]

    return pairs


@pytest.mark.parametrize("case", ["random", "copied", "script"])
def test_every_version_is_rebuilt_exactly(rebuilt, case):
    pairs = rebuilt(case)
    assert pairs
    assert [(step, got is None) for step, (got, held) in enumerate(pairs) if got != held] == []


def test_an_append_needs_what_was_there(rebuilt):
    assert rebuilt("appended") == [(None, b"before and after")]
    assert rebuilt("appended", known=b"before") == [(b"before and after", b"before and after")]


@pytest.mark.parametrize("case", ["through_mapping", "through_link", "through_hole", "large", "skipped"])
def test_bytes_that_were_not_seen_are_not_guessed(rebuilt, case):
    assert [got for got, _ in rebuilt(case)] == [None]
