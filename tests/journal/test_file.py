import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Event, RunEnded, StepSeen, Target
from agentscope.journal.file import DAMAGE, SIGNATURE, JournalWriter, is_being_written, read_entries
from agentscope.journal.location import journal_name, make_folder
from agentscope.model.step import Step
from agentscope.recordings import open_recording, unfinished_recordings
from tests.support.invented import honest_run

EVENTS = [Event(number, 1, "delete", Target(b"/caf\xe9/%d" % number)) for number in range(6)]


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """The bytes of a journal with one event in each frame, and where each frame ends."""
    writer = JournalWriter(tmp_path_factory.mktemp("journal") / "whole")
    ends = []
    for event in EVENTS:
        writer.append([event])
        ends.append(writer.path.stat().st_size)
    writer.close()
    return writer.path, writer.path.read_bytes(), ends


def read(beside, content):
    path = beside.with_name("variant")
    path.write_bytes(content)
    with path.open("rb") as file:
        return list(read_entries(file))


def test_a_cut_at_any_byte_keeps_every_whole_frame(journal):
    path, content, ends = journal
    for size in range(len(content) + 1):
        assert read(path, content[:size]) == EVENTS[: sum(end <= size for end in ends)]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.data())
def test_damage_anywhere_costs_only_the_frames_that_it_touches_and_is_reported(journal, data):
    path, content, ends = journal
    at = data.draw(st.integers(len(SIGNATURE), len(content)))
    noise = data.draw(st.binary(min_size=1, max_size=40))

    found = read(path, content[:at] + noise + content[at + len(noise) :])

    starts = [len(SIGNATURE), *ends]
    untouched = [
        it
        for it, start, end in zip(EVENTS, starts, ends, strict=False)
        if end <= at or start >= at + len(noise)
    ]
    events = [entry for entry in found if entry is not DAMAGE]
    assert events == [event for event in EVENTS if event in events] and all(it in events for it in untouched)
    # Damage to the last frames can look like a cut, which the missing end of the run reports.
    assert DAMAGE in found or events == EVENTS[: len(events)]


def test_an_entry_that_cannot_be_decoded_is_a_gap_and_recovery_keeps_the_journal(tmp_path):
    path, run = tmp_path / "run.duckdb", honest_run()
    writer = JournalWriter(make_folder() / journal_name(path))
    writer.append([run.entries[0], {"type": "FromTheFuture"}, *run.entries[1:3]])
    writer.append([*run.entries[3:], RunEnded(run.entries[0].ts + 10**9, 0)])
    writer.close()

    with open_recording(path) as recording:
        assert recording.sql("SELECT count(*) AS n FROM steps") == [{"n": 3}]
        assert DAMAGE.detail in [gap.detail for gap in recording.gaps()] and not recording.run.complete
    assert writer.path.exists() and path not in unfinished_recordings()


def test_recovery_redacts_what_the_journal_holds_in_the_clear(tmp_path):
    path, run = tmp_path / "run.duckdb", honest_run()
    token, password = "ghp_" + "k7Qw2Zx9Lm4Vb8Nc1Rt6Yp3Hs5Jd0Fg2Ua7E", "vX3q9LmT27bRw8Kd"
    writer = JournalWriter(make_folder() / journal_name(path))
    opened = [Event(run.entries[0].ts, 1, "open", Target(f"/tmp/{it}".encode())) for it in (token, password)]
    told = Step(kind="assistant", source="log", key="told", text=f"I set DB_PASSWORD={password} for you.")
    writer.append([*run.entries, *opened, StepSeen(told)])
    writer.close()

    with open_recording(path) as recording:
        stored = str([recording.sql(f"FROM {table}") for table in ("evidence_targets", "evidence_steps")])
    assert token not in stored and password not in stored
    assert "/tmp/ghp_REDACTED" in stored and "DB_PASSWORD=REDACTED" in stored


def test_another_releases_journal_is_named_as_such(journal):
    with pytest.raises(AgentscopeError, match="another release"):
        read(journal[0], b"agentscope journal 99\n")


def test_a_damaged_signature_costs_no_frame(journal):
    path, content, _ = journal
    assert read(path, b"\xff" * 10 + content[10:]) == [*EVENTS, DAMAGE]


def test_a_journal_that_has_lost_its_header_is_named_and_kept(tmp_path):
    path, run = tmp_path / "run.duckdb", honest_run()
    writer = JournalWriter(make_folder() / journal_name(path))
    writer.append([{"type": "Unknown"}, *run.entries[1:]])
    writer.close()

    with pytest.raises(AgentscopeError, match=f"{writer.path} cannot be read. The journal's start.*--force"):
        open_recording(path)
    assert writer.path.exists()


def test_a_journal_is_live_for_as_long_as_its_writer_has_it(tmp_path):
    writer = JournalWriter(tmp_path / "journal")
    assert is_being_written(writer.path)
    writer.close()
    assert not is_being_written(writer.path)


def test_a_rewritten_journal_stays_locked_and_goes_on(tmp_path):
    journal = JournalWriter(tmp_path / "journal")
    journal.append([RunEnded(1, 0), RunEnded(2, 0)])
    with journal.path.open("rb") as earlier:
        journal.rewrite(lambda entry: RunEnded(entry.ts, 7))
        journal.append([RunEnded(3, 0)])

        assert is_being_written(journal.path)
        assert list(read_entries(earlier)) == [RunEnded(1, 0), RunEnded(2, 0)]
    with journal.path.open("rb") as file:
        assert list(read_entries(file)) == [RunEnded(1, 7), RunEnded(2, 7), RunEnded(3, 0)]
    assert [path.name for path in tmp_path.iterdir()] == ["journal"]
    journal.close()
