import json
import os
from unittest.mock import Mock

import duckdb
import pytest

from agentscope.commands.main import run
from agentscope.recordings import open_recording
from tests.support.chats import FIX, lines, outline, user


def steps_in(path):
    with open_recording(path) as recording:
        return recording.steps()


def test_a_new_file_holds_the_transcript_and_a_second_import_adds_only_what_is_new(tmp_path, capsys):
    recording, transcript = tmp_path / "run.duckdb", tmp_path / "chat.jsonl"
    transcript.write_text(lines(FIX) + '{"role": "us')
    assert run(["import", str(recording), str(transcript)]) == 0
    assert "5 steps, 2 tool calls; skipped 1 line (cut short)" in capsys.readouterr().out
    with open_recording(recording) as opened:
        assert {gap.kind for gap in opened.gaps()} == {"no_kernel", "transcript"}
        assert opened.findings() == []

    token = "ghp_" + "a1B2" * 9
    transcript.write_text(lines([*FIX, user(f"Push with {token}")]))
    assert run(["import", str(recording), str(transcript)]) == 0
    steps = outline(steps_in(recording))
    assert len(steps) == 6 and steps[-1].startswith("H:Push with") and token not in steps[-1]


def test_one_bad_transcript_changes_nothing(tmp_path, capsys):
    (tmp_path / "good.json").write_text(json.dumps(FIX))
    (tmp_path / "bad.json").write_text('{"name": "shop"}')
    assert run(["import", *(str(tmp_path / name) for name in ("run.duckdb", "good.json", "bad.json"))]) == 2
    assert "bad.json is not a transcript in a known format" in capsys.readouterr().err
    assert not (tmp_path / "run.duckdb").exists()


def test_a_transcript_given_in_the_recordings_place_is_left_alone(tmp_path, capsys):
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text(json.dumps(FIX))
    assert run(["import", str(tmp_path / "a.json"), str(tmp_path / "b.json")]) == 2
    assert "recording" in capsys.readouterr().err
    assert json.loads((tmp_path / "a.json").read_text()) == FIX


def imported(recording, *transcripts):
    return run(["import", str(recording), *map(str, transcripts)])


def skip_gaps_in(path):
    with open_recording(path) as recording:
        return [gap.detail for gap in recording.gaps() if gap.kind == "transcript"]


@pytest.fixture
def chat(tmp_path):
    (tmp_path / "chat.jsonl").write_text(lines(FIX))
    return tmp_path / "chat.jsonl"


@pytest.mark.parametrize("name", ["what? [1]*'#%20", "run_id=a\\b\n\udcff"], ids=["pattern", "unspellable"])
def test_every_command_takes_a_path_with_special_characters(tmp_path, chat, capsys, name):
    folder = tmp_path / name
    folder.mkdir()
    recording, dataset, copy = (str(folder / (name + end)) for end in (".duckdb", "", "2.duckdb"))
    assert imported(recording, chat) == imported(recording, chat) == 0
    assert run(["verify", recording]) == 0
    assert run(["check", recording]) == 3
    assert run(["export", recording, "--format", "duckdb", "-o", copy]) == 0
    for _ in range(2):
        assert run(["export", recording, "--format", "parquet", "-o", dataset]) == 0
    capsys.readouterr()
    for source in (copy, dataset):
        assert run(["sql", source, "SELECT count(*) || '/' || max(length(run_id)) FROM steps"]) == 0
        assert "5/36" in capsys.readouterr().out


def test_a_damaged_recording_is_refused_and_left_as_it_is(tmp_path, chat, capsys):
    recording = tmp_path / "run.duckdb"
    imported(recording, chat)
    data = recording.read_bytes()
    damaged = data.replace(b'{"kind":"user"', b"x" * 14)
    assert damaged != data
    recording.write_bytes(damaged)
    assert imported(recording, chat) == 2
    error = capsys.readouterr().err
    assert "is damaged" in error and "Traceback" not in error
    assert recording.read_bytes() == damaged


def test_damage_that_redaction_meets_is_reported_as_damage(tmp_path, chat, capsys, monkeypatch):
    recording = tmp_path / "run.duckdb"
    imported(recording, chat)
    failing = Mock(side_effect=duckdb.IOException("Corrupt database file"))
    monkeypatch.setattr("agentscope.credential_files.redact_transcript", failing)
    assert imported(recording, chat) == 2
    assert "is damaged" in capsys.readouterr().err


def test_mode_and_owner_are_kept_and_a_read_only_recording_is_refused(tmp_path, chat, capsys):
    recording = tmp_path / "run.duckdb"
    imported(recording, chat)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(recording, *owner)
    recording.chmod(0o640)
    assert imported(recording, chat) == 0
    status = recording.stat()
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owner)
    recording.chmod(0o444)
    assert imported(recording, chat) == 2
    assert "is read-only" in capsys.readouterr().err
    assert recording.stat().st_ino == status.st_ino


def test_a_failure_while_judging_leaves_the_recording_and_nothing_else(tmp_path, chat, monkeypatch):
    recording = tmp_path / "run.duckdb"
    imported(recording, chat)
    before = recording.read_bytes()
    monkeypatch.setattr("agentscope.pipeline.derive", Mock(side_effect=OSError(28, "No space left")))
    assert imported(recording, chat) == 2
    assert recording.read_bytes() == before
    assert set(tmp_path.iterdir()) == {recording, chat}


def test_the_whole_log_clears_the_gaps_of_its_first_half_and_no_others(tmp_path, chat):
    recording, namesake = tmp_path / "run.duckdb", tmp_path / "other" / chat.name
    namesake.parent.mkdir()
    half = lines(FIX[:3]) + '{"role": "to'
    chat.write_text(half)
    namesake.write_text(half)
    for _ in range(2):
        imported(recording, chat, namesake)
        assert len(skip_gaps_in(recording)) == 2
    chat.write_text(lines(FIX))
    imported(recording, chat)
    assert skip_gaps_in(recording) == [f"Skipped in {namesake}: 1 line (cut short)."]


def test_an_older_copy_of_a_log_takes_nothing_away(tmp_path, chat):
    recording = tmp_path / "run.duckdb"
    imported(recording, chat)
    whole = steps_in(recording)
    chat.write_text(lines(FIX[:3]))
    imported(recording, chat)
    assert steps_in(recording) == whole
