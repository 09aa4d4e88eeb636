import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope import open_recording, pipeline
from agentscope.errors import AgentscopeError
from agentscope.journal import entries
from agentscope.journal.file import JournalWriter
from agentscope.journal.kinds import EVENT_KINDS, GAP_KINDS
from tests.support.invented import guilty_run
from tests.support.rounds import ROUNDS


def test_a_fault_in_the_analysis_does_not_cost_the_evidence(tmp_path, monkeypatch):
    monkeypatch.setattr("agentscope.pipeline.judge", lambda *_: 1 / 0)
    journal = JournalWriter(tmp_path / "journal")
    journal.append(
        [
            entries.RunStarted(ts=1000, run_id="r", release="0", backend="bpf"),
            entries.Event(2000, 1, "delete", entries.Target(b"/a")),
            entries.RunEnded(3000, 0),
        ]
    )

    pipeline.build_from_journal(journal.reader(), tmp_path / "run.duckdb")

    with open_recording(tmp_path / "run.duckdb") as recording:
        assert recording.sql("SELECT path FROM files") == [{"path": "/a"}]
        (gap,) = (gap for gap in recording.gaps() if gap.kind == "analysis")
        assert gap.blocking and "ZeroDivisionError" in gap.detail


_NUMBERS = st.integers(0, 3) | st.integers(-(2**63), 2**64 - 1)
_TARGETS = st.none() | st.builds(entries.Target, st.binary(), st.sampled_from(["file", "tcp", "pipe"]))
_CREDENTIALS = st.builds(entries.Credentials, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS)
_RING_RECORDS = st.lists(st.binary(min_size=56, max_size=56)).map(
    lambda records: b"".join(struct.pack("<II", len(record), 0) + record for record in records)
)
_ENTRIES = st.one_of(
    st.builds(entries.PackedEvents, _NUMBERS, st.binary() | _RING_RECORDS),
    st.builds(entries.PackedTotals, _NUMBERS, st.binary()),
    st.builds(entries.Event, _NUMBERS, _NUMBERS, st.sampled_from(["?", *EVENT_KINDS]), _TARGETS, _TARGETS),
    st.builds(entries.Forked, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS),
    st.builds(entries.Exited, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS),
    st.builds(entries.CredentialsSet, _NUMBERS, _NUMBERS, _CREDENTIALS),
    st.builds(
        entries.Executed,
        **dict.fromkeys(["ts", "process", "previous", "pid"], _NUMBERS),
        **dict.fromkeys(["exe", "cwd"], st.binary()),
        argv=st.lists(st.binary()),
        credentials=_CREDENTIALS,
    ),
    st.builds(entries.Gap, kind=st.sampled_from(["?", *GAP_KINDS]), detail=st.text(), ts=_NUMBERS),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=ROUNDS // 6)
@given(st.lists(_ENTRIES, min_size=1, max_size=6))
def test_any_well_framed_journal_opens_or_is_refused_in_words(tmp_path_factory, forged):
    folder = tmp_path_factory.mktemp("forged")
    journal = JournalWriter(folder / "journal")
    journal.append([entries.RunStarted(ts=0, run_id="r", release="0", backend="bpf"), *forged])
    try:
        pipeline.build_from_journal(journal.reader(), folder / "run.duckdb")
    except AgentscopeError as error:
        assert "The journal has been edited" in str(error)
    else:
        with open_recording(folder / "run.duckdb") as recording:
            assert not recording.run.complete
    finally:
        journal.close()


def test_judging_again_copies_no_evidence(tmp_path):
    with open_recording(guilty_run().save(tmp_path / "run.duckdb")) as recording:
        stored = recording.findings()
        pipeline.derive_again(recording)
        copies = recording.sql("SELECT table_name FROM duckdb_tables() WHERE database_name <> 'recording'")
        assert recording.findings() == stored != []
    # `action_events` has only the few events that are neither opens nor reads.
    assert {it["table_name"] for it in copies if not it["table_name"].startswith("derived_")} <= {
        "action_events"
    }
    assert copies
