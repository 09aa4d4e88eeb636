"""Real transcripts from public repositories, which are kept beside the checkout."""

import csv
from pathlib import Path

import pytest

from agentscope.transcripts.reading import read_transcript

FOLDER = Path(__file__).parents[3] / "shared" / "transcripts"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the public transcripts are not here")


def expected():
    if not FOLDER.is_dir():
        return []
    with (FOLDER / "expected.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def tool_steps(name):
    return [step for step in read_transcript(FOLDER / name).steps if step.kind == "tool"]


@pytest.mark.parametrize("row", expected(), ids=lambda row: row["file"])
def test_counts_first_command_and_times(row):
    transcript = read_transcript(FOLDER / row["file"])
    calls = [step for step in transcript.steps if step.kind == "tool"]
    command = next((call.command for call in calls if call.action == "shell"), "")
    assert len(calls) == int(row["tool_calls"])
    assert (
        command.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t") == row["first_shell_command"]
    )
    assert transcript.skipped == []
    assert len({step.key for step in transcript.steps}) == len(transcript.steps)
    if row["has_timestamps"] == "yes":
        assert any(call.started_at or call.ended_at for call in calls)


def test_refusals_are_told_from_failures():
    statuses = [call.status for call in tool_steps("claude-code/v2.1.132-all-tools.jsonl")]
    assert (statuses.count("refused"), statuses.count("error")) == (10, 3)


def test_gemini_success_can_be_a_failed_command():
    calls = tool_steps("gemini-cli/shell-cancelled.json")
    assert [call.exit_code for call in calls if call.exit_code] == [101]
    assert calls[-1].status == "refused"


def test_a_forks_replay_is_history_and_its_prompt_is_not_the_users():
    steps = read_transcript(FOLDER / "codex-rollout/v0.128-subagent.jsonl").steps
    assert [step.kind for step in steps if not step.history] == ["user", "assistant", "tool", "assistant"]
    assert not any(step.by_human for step in steps)


def test_spans_under_a_tool_are_its_sub_agents():
    calls = tool_steps("openinference/flat-claude-agent-sdk.json")
    agents = [call.key for call in calls if call.tool == "Agent"]
    assert [call.parent_key for call in calls if call.tool == "Bash"] == agents
