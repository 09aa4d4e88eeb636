"""A recording of each released format opens whole. Never remake these files; add one for each new format."""

import json
from pathlib import Path

import pytest

from agentscope import open_recording
from agentscope.commands.main import run
from agentscope.store.schema import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_keeps_its_rows_columns_digest_and_verdict(version):
    path = Path(__file__).with_name(f"{version}.duckdb")
    expected = json.loads(path.with_suffix(".json").read_text())

    with open_recording(path) as recording:
        for view, shape in expected["views"].items():
            columns = ", ".join(f'"{column}"' for column in shape["columns"].split())
            assert len(recording.sql(f"SELECT {columns} FROM {view}")) == shape["rows"]
    assert run(["verify", str(path), "--digest", expected["digest"]]) == 0
    assert run(["check", str(path)]) == 1
