import json
import stat
from collections import Counter

import pytest

from agentscope import open_recording
from agentscope.export import events
from tests.support.invented import HOSTILE, cli, hostile_run


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return hostile_run().save(tmp_path_factory.mktemp("events") / "run.duckdb")


def test_jsonl_has_every_row_once(recording, tmp_path):
    assert cli("export", recording, "--format", "jsonl", "-o", tmp_path / "run.jsonl").status == 0
    text = (tmp_path / "run.jsonl").read_text()
    rows = [json.loads(line) for line in text.splitlines()]
    with open_recording(recording) as opened:
        for view in ("runs", "tasks", "steps", "processes", "events", "connections", "findings", "gaps"):
            assert Counter(row["view"] for row in rows)[view] == len(opened.sql(f"FROM {view}")) > 0
    assert (rows[0]["argv"], rows[0]["started_at"]) == (["agent", HOSTILE], "2026-05-28T20:26:40.000000Z")
    assert text.replace("\n", "").isprintable()
    assert cli("export", recording, "--format", "jsonl", "-o", "-").out == text


@pytest.mark.parametrize("name", ["trace.json", "trace.jsonl"])
def test_events_come_in_order_across_slices(recording, tmp_path, monkeypatch, name):
    monkeypatch.setitem(events._IDS_PER_QUERY, "events", 4)
    with open_recording(recording) as opened:
        events.write_events(opened, tmp_path / name)
        count = len(opened.sql("FROM events"))
    text = (tmp_path / name).read_text()
    rows = json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))
    assert [row["event_id"] for row in rows] == list(range(1, count + 1))
    assert ["npm", "install", HOSTILE] in [row["argv"] for row in rows if row["kind"] == "exec"]


@pytest.mark.parametrize("style", ["jsonl", "otlp", "duckdb"])
def test_output_is_private_and_never_replaces_a_file_unasked(recording, tmp_path, style):
    output = tmp_path / "out"
    output.write_text("precious")
    refused = cli("export", recording, "--format", style, "-o", output)
    assert (refused.status, output.read_text()) == (2, "precious")
    assert "--force" in refused.err
    assert cli("export", recording, "--format", style, "-o", output, "--force").status == 0
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [output]
    assert cli("export", recording, "--format", style, "-o", recording, "--force").status == 2


@pytest.mark.parametrize("style", ["jsonl", "otlp", "duckdb"])
def test_a_failed_export_leaves_nothing(recording, tmp_path, style):
    assert cli("export", tmp_path / "missing", "--format", style, "-o", tmp_path / "out").status == 2
    assert cli("export", recording, "--format", style, "-o", tmp_path / "no" / "out").status == 2
    assert not list(tmp_path.iterdir())
