from agentscope import building, open_recording
from agentscope.journal import entries
from agentscope.journal.file import JournalWriter


def test_a_fault_in_the_analysis_does_not_cost_the_evidence(tmp_path, monkeypatch):
    monkeypatch.setattr("agentscope.analysis.derive.judge", lambda *_: 1 / 0)
    journal = JournalWriter(tmp_path / "journal")
    journal.append(
        [
            entries.RunStarted(ts=1000, run_id="r", release="0", backend="bpf"),
            entries.Event(2000, 1, "delete", entries.Target(b"/a")),
            entries.RunEnded(3000, 0),
        ]
    )

    building.build_from_journal(journal.reader(), tmp_path / "run.duckdb")

    with open_recording(tmp_path / "run.duckdb") as recording:
        assert recording.sql("SELECT path FROM files") == [{"path": "/a"}]
        (gap,) = (gap for gap in recording.gaps() if gap.kind == "analysis")
        assert gap.blocking and "ZeroDivisionError" in gap.detail
