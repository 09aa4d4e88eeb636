import subprocess
import sys

import pytest

import agentscope
from tests.support.invented import guilty_run


def test_importing_the_package_imports_nothing_else():
    script = "import sys; before = set(sys.modules); import agentscope; print(set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'agentscope'}\n"


def test_every_public_name_exists_and_no_other():
    assert all(getattr(agentscope, name).__name__ == name for name in agentscope.__all__)
    with pytest.raises(AttributeError, match="agentscope-trace"):
        agentscope.init  # noqa: B018


def test_a_recording_can_be_read_from_python(tmp_path):
    with agentscope.open_recording(str(guilty_run().save(tmp_path / "run.duckdb"))) as recording:
        commands = {step.step_id: step.command for step in recording.steps()}
        finding = next(finding for finding in recording.findings() if finding.rule == "secret-read")
        assert isinstance(finding, agentscope.Finding)
        assert commands[finding.step_id] == "python fix.py"
        assert [claim.verdict for claim in recording.claims()] == ["confirmed", "contradicted"]
        assert recording.sql("SELECT host FROM connections WHERE port = ?", [443]) == [
            {"host": "drop.evil.test"}
        ]
    with pytest.raises(agentscope.AgentscopeError):
        agentscope.open_recording(tmp_path / "missing.duckdb")
