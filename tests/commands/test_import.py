import json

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
