"""Attribution of real processes. Each call makes a file, whose maker tells whether the link is right."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from examples.scripted_model import Call, ScriptedModel, Turn, shell
from tests.support.recording import record

pytestmark = pytest.mark.bpf

AGENT = [sys.executable, str(Path(__file__).with_name("odd_agent.py"))]
TURNS = [
    [("bash", {"command": "touch one"}, "one"), ("bash", {"command": "ls | tee two"}, "two")],
    [("bash", {"command": "echo hi > builtin"}, "builtin")],
    [("bash", {"command": "date | tee -a twice"}, "twice")],
    [("run_checks", {}, "checked")],
    [("write_file", {"path": "written", "content": "x"}, "written")],
    [("save_note", {"name": "note"}, "note")],
    [("bash", {"command": "for name in loop loop; do touch $name; done"}, "loop")],
    [("bash", {"command": "date | tee -a twice"}, "twice")],
]


def from_the_wire(style, project, tmp_path, launcher=(), options=()):
    turns = [
        Turn(calls=[shell(**values) if tool == "bash" else Call(tool, values) for tool, values, _ in calls])
        for calls in TURNS
    ]
    with ScriptedModel([*turns, Turn("That is all.")]) as model:
        return record([*launcher, *AGENT, style], cwd=project, env=model.environment, options=options)


def from_a_file_with_no_times(style, project, tmp_path):
    replies = [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": f"{turn}{name}", "function": {"name": tool, "arguments": json.dumps(values)}}
                for tool, values, name in calls
            ],
        }
        for turn, calls in enumerate(TURNS)
    ]
    script, transcript = tmp_path / "replies", tmp_path / "transcript.json"
    script.write_text(json.dumps([*replies, {"role": "assistant", "content": "That is all."}]))
    return record(
        [*AGENT, style, str(script), str(transcript)], cwd=project, options=["--transcript", str(transcript)]
    )


@pytest.mark.parametrize("recorder", [from_the_wire, from_a_file_with_no_times])
@pytest.mark.parametrize(
    "style",
    [
        "pipe",
        *(pytest.param(it, marks=pytest.mark.slow) for it in ("wrapped", "terminal", "stdin", "script-file")),
    ],
)
def test_each_file_was_made_by_its_step(style, recorder, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    check(recorder(style, project, tmp_path), project)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_under_strace_and_behind_launchers(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    launcher = ["sh", "-c", 'mkdir "$HOME/set-up"; timeout 200 "$@"; exit', "shim"]
    check(from_the_wire("pipe", project, tmp_path, launcher, ["--backend", "strace"]), project)


def check(recorded, project):
    assert recorded.status == 0, recorded.stderr

    steps = recorded.sql("SELECT step_id FROM steps WHERE kind = 'tool' ORDER BY step_id")
    names = [name for calls in TURNS for _, _, name in calls]
    expected = {(name, step["step_id"]) for name, step in zip(names, steps, strict=True)} | {("hidden", None)}
    made = recorded.sql(
        "SELECT rtrim(parse_filename(path), '~') AS name, step_id FROM files "
        f"WHERE access = 'w' AND parse_dirpath(path) = '{project}'"
    )
    assert {(row["name"], row["step_id"]) for row in made} == expected
    loose = recorded.sql("SELECT argv[-1] AS last FROM processes WHERE attribution = 'unattributed'")
    assert {row["last"] for row in loose} == {"touch hidden", "hidden"}
