"""A call's effect is on the disk before the call returns and has an event."""

import time

from agentscope.journal.entries import ContentStored, Event, RunStarted, Target
from agentscope.record.backend import Change, Copied
from agentscope.record.contents.disk import Disk
from agentscope.record.contents.snapshot import Snapshot
from agentscope.record.contents.tracker import ContentTracker

MS = 10**6


def test_a_file_that_a_slow_truncation_has_emptied_is_not_the_earlier_writers_version(tmp_path, monkeypatch):
    (calc := tmp_path / "calc.py").write_text("a\n")
    (snapshot := Snapshot(Disk(), bytes(tmp_path), None, {})).take([])
    started = RunStarted(ts=time.time_ns(), run_id="run", release="", backend="bpf", workspace=str(tmp_path))
    tracker = ContentTracker(started, snapshot, lambda _: False, lambda _: False)
    calc.write_text("")
    ts, path = time.time_ns(), bytes(calc)
    file = Target(type="file", name=path, inode=calc.stat().st_ino)
    append = [Copied([Change(ts, 2, path, "write", b"b\n", 2, 4)]), Event(ts, 2, "write", file)]
    truncation = [Event(ts + 50 * MS, 3, "truncate", file, access="w")]

    entries = []
    for reports, now in ((append, ts + MS), (truncation, ts + 500 * MS)):
        monkeypatch.setattr(time, "time_ns", lambda now=now: now)
        entries += tracker.take(reports, now)
    entries += tracker.finish()

    assert [it.data for it in entries if isinstance(it, ContentStored)] == [b"a\n", b"a\nb\n", b""]


def test_the_silence_of_a_slow_tick_does_not_confirm_a_reading(tmp_path, monkeypatch):
    (calc := tmp_path / "calc.py").write_text("a\n")
    (snapshot := Snapshot(Disk(), bytes(tmp_path), None, {})).take([])
    started = RunStarted(ts=time.time_ns(), run_id="run", release="", backend="bpf", workspace=str(tmp_path))
    tracker = ContentTracker(started, snapshot, lambda _: False, lambda _: False)
    calc.write_text("a\nb\nc\n")
    ts, path = time.time_ns(), bytes(calc)
    file = Target(type="file", name=path, inode=calc.stat().st_ino)
    first = [Copied([Change(ts, 2, path, "write", b"b\n", 2, 4)]), Event(ts, 2, "write", file)]
    second = [Copied([Change(ts + MS, 3, path, "write", b"c\n", 4, 6)]), Event(ts + MS, 3, "write", file)]

    entries = []
    for reports, now, lag in ((first, ts + MS, 0), ([], ts + 290 * MS, 289 * MS), (second, ts + 301 * MS, 0)):
        monkeypatch.setattr(time, "time_ns", lambda now=now: now)
        entries += tracker.take(reports, lag_ns=lag)
    entries += tracker.finish()

    assert [it.data for it in entries if isinstance(it, ContentStored)] == [b"a\n", b"a\nb\n", b"a\nb\nc\n"]
