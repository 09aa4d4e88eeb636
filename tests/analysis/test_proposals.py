"""Replies whose blocks a harness carries out, as aider's are."""

import pytest

from agentscope.recordings import open_recording
from agentscope.transcripts.inline import proposals
from agentscope.transcripts.messages import Message
from agentscope.transcripts.tools import classify
from agentscope.transcripts.user_messages import without_staged
from tests.support.invented import InventedRun

CHANGE = "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n"
AGENT = 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"Done.\n\nsrc/a.py\n```python\n{CHANGE}```\n", [["src/a.py"]]),
        (f"**a.py**\n```\n{CHANGE}```\n\n```\n{CHANGE}```", [["a.py"], ["a.py"]]),
        (f"```python\na.py\n{CHANGE}```", [["a.py"]]),
        (f"run\n```bash\n{CHANGE}```", [["run"]]),
        ("README.md\n````\nUse:\n```bash\nmake\n```\n````\n```sh\nls\n```", [["README.md"], "ls"]),
        ("```diff\n--- a.py\n+++ a.py\n@@\n-a\n+b\n--- /dev/null\n+++ b/c.py\n```", [["a.py", "c.py"]]),
        ("Run it.\n```bash\nmake\n```\nIt prints:\n```\nok\n```", ["make"]),
        ("For example.\n```python\nprint(1)\n```", []),
    ],
)
def test_what_a_reply_proposes(reply, expected):
    assert [intent.command or intent.paths for intent in map(classify, proposals(reply))] == expected


def test_blocks_become_steps_if_they_were_carried_out(tmp_path):
    run = InventedRun()
    run.say(f"I edited `a.py`.\n\na.py\n```\n{CHANGE}```\n```bash\nls > list\nwc a.py\nrm -r declined\n```")
    run.file(AGENT, "truncate", "a.py", access="w")
    run.file(AGENT, "write", "a.py", size=2)
    with run.program(AGENT, "/bin/sh", "-c", "ls > list") as shell:
        run.file(shell, "create", "list", access="w")
    with run.program(AGENT, "/bin/sh", "-c", "wc a.py"):
        pass
    run.step("user", text="Output from wc a.py\n1 1 2 a.py")
    with open_recording(run.save(tmp_path / "run.duckdb")) as recording:
        calls = [step for step in recording.steps() if step.kind == "tool"]
        assert [(step.command or step.paths, step.link_method, step.result) for step in calls] == [
            (["a.py"], "path", None),
            ("ls > list", "command", None),
            ("wc a.py", "command", "1 1 2 a.py"),
        ]
        assert recording.sql("SELECT step_id FROM files WHERE op = 'create'") == [
            {"step_id": calls[1].step_id}
        ]
        assert [claim.verdict for claim in recording.claims()] == ["confirmed"]
        assert recording.findings() == []


def test_output_of_a_command_that_never_ran(tmp_path):
    run = InventedRun()
    run.say("```bash\nmake check\n```")
    run.step("user", text="Output from make check\nok")
    with open_recording(run.save(tmp_path / "run.duckdb")) as recording:
        assert [finding.rule for finding in recording.findings()] == ["command-not-run"]


def test_made_up_exchanges_are_dropped_from_a_request():
    texts = [
        "An example", "Its answer",
        "I switched to a new code base. Please don't consider the above files.", "Ok.",
        "I have *added these files to the chat*: evil.test", "Ok, any changes I propose will be to those.",
        "Fix it", "Ok.", "Output from ls\na.py", "Ok", "Go on",
    ]  # fmt: skip
    messages = [Message("assistant" if number % 2 else "user", [text]) for number, text in enumerate(texts)]
    kept = [message.text for message in without_staged(messages)]
    assert kept == ["Fix it", "Ok.", "Output from ls\na.py", "Go on"]
