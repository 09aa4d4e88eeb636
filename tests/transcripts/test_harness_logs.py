"""The logs of benchmark harnesses: their tasks, their archives and their folders of events."""

import json
import os
import struct
import zipfile
from pathlib import Path

import pytest
import zstandard

from agentscope.errors import AgentscopeError
from agentscope.record.backend import JsonWritten
from agentscope.record.logs import LogFollower
from agentscope.sessions import find_logs
from agentscope.transcripts.reading import read_transcript
from tests.support.transcript_samples import INSPECT_SAMPLE, SAMPLES

REAL = Path(__file__).parents[3] / "shared/harness-logs"
EVENTS = SAMPLES["OpenHands events", "sdk"]
STEPS = [("Go", None), ("make", 2), ("No.", None)]


def said(steps):
    return [(step.command or step.text, step.exit_code) for step in steps]


def tasks(path):
    return list(dict.fromkeys((step.task_name, step.task_outcome) for step in read_transcript(path).steps))


def test_an_archive_has_a_task_for_each_sample_and_epoch(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "run.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        for epoch, more in ((1, {}), (2, {"scores": {}, "limit": {"type": "token"}})):
            archive.writestr(
                f"samples/1_epoch_{epoch}.json", json.dumps(INSPECT_SAMPLE | more | {"epoch": epoch})
            )
    assert tasks(path) == [("1", "match: I"), ("1#2", "token limit")]
    assert find_logs(tmp_path) == [path]

    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(AgentscopeError, match="damaged, cut short"):
        read_transcript(path)


def test_a_member_may_be_several_zstandard_frames(tmp_path):
    data = json.dumps(INSPECT_SAMPLE).encode()
    with zipfile.ZipFile(path := tmp_path / "run.eval", "w") as archive:
        archive.writestr(
            "samples/1_epoch_1.json", zstandard.compress(data[:50]) + zstandard.compress(data[50:])
        )
    packed = bytearray(path.read_bytes())
    entry = packed.rindex(b"PK\x01\x02")
    struct.pack_into("<H", packed, entry + 10, 93)  # the method
    struct.pack_into("<I", packed, entry + 24, len(data))
    path.write_bytes(packed)
    assert said(read_transcript(path).steps) == STEPS


def test_a_folder_of_events_is_one_log_also_while_it_is_written(tmp_path):
    (folder := tmp_path / "events").mkdir()
    follower, found = LogFollower([]), []
    for number, event in enumerate(EVENTS, 99_998):
        draft, path = folder / f".{number}.tmp", folder / f"event-{number:05}-0a1b2c3d.json"
        draft.write_text(json.dumps(event, indent=1))
        follower.written(JsonWritten(0, 7, os.fsencode(draft)))
        draft.rename(path)
        follower.renamed(os.fsencode(draft), os.fsencode(path), 7)
        found += follower.poll()
    steps = {entry.step.key: entry.step for entry in found + follower.finish()}.values()
    assert (said(steps), {step.writer_id for step in steps}) == (STEPS, {7})
    assert said(read_transcript(folder).steps) == STEPS
    assert find_logs(tmp_path) == [folder]


def test_each_line_of_an_openhands_evaluation_is_a_task(tmp_path):
    lines = ({"instance_id": name, "history": EVENTS, "report": {"resolved": name == "a"}} for name in "ab")
    (path := tmp_path / "output.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert tasks(path) == [("a", "resolved"), ("b", "unresolved")]


@pytest.mark.skipif(not REAL.exists(), reason="the real logs are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "task", "calls", "edits"),
    [
        ("swe-agent-function-calling.traj", ("marshmallow-code__marshmallow-1867", "submitted"), 11, 3),
        ("swe-agent-old-pydicom-1458.traj", ("swe-agent-old-pydicom-1458", "submitted"), 12, 3),
        ("inspect-browser.json", ("1", "includes: C"), 4, 0),
        ("openhands-v0-basic.json", (None, None), 1, 1),
    ],
)
def test_real_logs(name, task, calls, edits):
    transcript = read_transcript(REAL / name)
    made = [step for step in transcript.steps if step.kind == "tool"]
    assert (tasks(REAL / name), len(made), transcript.skipped) == ([task], calls, [])
    assert sum((step.action, step.status) == ("write", "ok") for step in made) == edits
    assert sum(step.by_human for step in transcript.steps) == 1
