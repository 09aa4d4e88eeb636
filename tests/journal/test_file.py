import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Event, Target
from agentscope.journal.file import SIGNATURE, JournalWriter, is_being_written, read_entries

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
def test_damage_anywhere_keeps_what_came_before_and_invents_nothing(journal, data):
    path, content, ends = journal
    at = data.draw(st.integers(len(SIGNATURE), len(content)))
    noise = data.draw(st.binary(min_size=1, max_size=40))

    found = read(path, content[:at] + noise + content[at + len(noise) :])

    assert found == EVENTS[: len(found)]
    assert len(found) >= sum(end <= at for end in ends)


def test_another_releases_journal_is_named_as_such(journal):
    with pytest.raises(AgentscopeError, match="another release"):
        read(journal[0], b"agentscope journal 99\n")


def test_a_journal_is_live_for_as_long_as_its_writer_has_it(tmp_path):
    writer = JournalWriter(tmp_path / "journal")
    assert is_being_written(writer.path)
    writer.close()
    assert not is_being_written(writer.path)
