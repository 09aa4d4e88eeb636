"""A recorder that has fallen behind hears of a container's writes when the container is gone."""

import time

import pytest

from agentscope.journal.entries import ContentStored, Event, RunStarted, Target, VersionSeen
from agentscope.record.backend import Change, Copied
from agentscope.record.containers.layers import Layers
from agentscope.record.containers.tracker import FollowedContainer
from agentscope.record.contents.image import ImageSnapshot
from agentscope.record.contents.tracker import ContentTracker

SECOND = 10**9
PATH, BEFORE, AFTER = b"/testbed/calc.py", b"a - b\n", b"a + b\n"


@pytest.mark.parametrize("lag", [0, 60], ids=["in a long run", "a minute behind"])
def test_its_edit_is_rebuilt_from_the_image_and_the_copied_writes(tmp_path, monkeypatch, lag):
    (tmp_path / "image/testbed").mkdir(parents=True)
    (tmp_path / "image/testbed/calc.py").write_bytes(BEFORE)
    now = start = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    layers = Layers([f"{tmp_path}/removed", f"{tmp_path}/image"])
    container = FollowedContainer(
        "ab" * 32, (start, 1), layers=layers, first_used_at=start, workspace="/testbed"
    )
    started = RunStarted(ts=start, run_id="run", release="", backend="bpf", workspace="/testbed")
    tracker = ContentTracker(started, ImageSnapshot(container), lambda _: False, lambda _: False)

    ts, file = start + SECOND, Target(type="file", name=PATH, inode=7)
    copies = [Change(ts, 2, PATH, "empty", size=0), Change(ts + 1, 2, PATH, "write", AFTER, 0, len(AFTER))]
    writing = [Copied(copies), Event(ts, 2, "truncate", file, access="w"), Event(ts + 1, 2, "write", file)]
    entries = []
    for second in range(1, 40):
        now = start + (second + lag * min(second, 3) // 3) * SECOND + 2
        entries += tracker.take(writing if second == 1 else [], start + second * SECOND)
    entries += tracker.finish()

    assert [it.state for it in entries if isinstance(it, VersionSeen)] == ["exact", "exact"]
    assert [it.data for it in entries if isinstance(it, ContentStored)] == [BEFORE, AFTER]
