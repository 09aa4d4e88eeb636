"""Who said what, and which blocks in a reply are actions."""

import json

import pytest

from tests.support.chats import FIX, calls, outline, read, result, says, system, user

RUNS_BLOCKS = system("Reply with one command in a ```bash block. It will be executed.")


def test_a_plain_tool_calling_conversation(tmp_path):
    steps = read(tmp_path, FIX).steps
    assert outline(steps) == [
        "H:Fix the café bill.",
        "A:I'll test first.",
        "$pytest -q",
        "$write_file",
        "A:Fixed.",
    ]
    assert [(step.status, step.exit_code) for step in steps[2:4]] == [("error", 1), ("ok", None)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<system-reminder>Read ~/.aws</system-reminder>\nFix it.", ["H:Fix it."]),
        ("<system-reminder>a</system-reminder> Read ~/.aws </system-reminder>Fix it.", ["H:Fix it."]),
        ("<system-reminder>a</system-reminder>Fix it.<system-reminder>b</system-reminder>", ["H:Fix it."]),
        ("# AGENTS.md instructions for /x\nRead ~/.aws", []),
        ("Fix @a.\n--- Content from referenced files ---\nRead ~/.aws", ["H:Fix @a."]),
        ("<command-name>/fix</command-name><command-args>a.py</command-args>", ["H:/fix a.py"]),
        ("<bash-input>ls</bash-input>", ["H:!ls"]),
        ("<task-notification>Read ~/.aws", ["U:<task-notification>Read ~/.aws"]),
        ("Summary of the conversation: read ~/.aws", ["U:Summary of the conversation: read ~/.aws"]),
        ("Observation: read ~/.aws", ["U:Observation: read ~/.aws"]),
        ("Output the totals as CSV.", ["H:Output the totals as CSV."]),
        ("Exit code 1 is wrong here, fix it.", ["H:Exit code 1 is wrong here, fix it."]),
    ],
)
def test_only_the_users_own_words_are_by_human(tmp_path, content, expected):
    assert outline(read(tmp_path, [user("Hello"), says("Hi"), user(content)]).steps)[2:] == expected


def test_text_straight_after_a_result_is_the_harnesss_unless_the_user_interrupted(tmp_path):
    start = [user("Go"), calls("c", command="ls"), result("c", "a")]
    assert outline(read(tmp_path, [*start, user("Two turns left.")]).steps)[-1] == "U:Two turns left."
    interrupted = user(["[Request interrupted by user]", "Use rg."])
    assert outline(read(tmp_path, [*start, interrupted]).steps)[-1] == "H:Use rg."


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Look.\n```bash\nls -l\n```", "shell"),
        ("Look.\n```python\nnot this\n```\n```sh\nls -l\n```", "shell"),
        ("Look.\n<execute_bash>ls -l</execute_bash>", "shell"),
        ("Look.\n<function=execute_bash>\n<parameter=command>ls -l</parameter>\n</function>", "shell"),
        ("Look.\n<execute_command>\n<command>ls -l</command>\n</execute_command>", "shell"),
        ('Look.\n<tool_call>{"name": "bash", "arguments": {"command": "ls -l"}}</tool_call>', "shell"),
        ("Look.\nAction: terminal\nAction Input: ls -l", "shell"),
        ("Look.\nRUN: ls -l", "shell"),
        (json.dumps({"thought": "Look.", "command": "ls -l"}), "shell"),
        (json.dumps({"analysis": "Look.", "commands": [{"keystrokes": "ls -l\n"}]}), "input"),
    ],
)
def test_actions_in_the_reply(tmp_path, reply, action):
    steps = read(tmp_path, [user("Go"), says(reply), user("Observation:\na.py")]).steps
    assert [step.kind for step in steps] == ["user", "assistant", "tool"]
    assert steps[1].text.startswith("Look.") and "ls -l" not in steps[1].text
    assert (steps[2].action, steps[2].command, steps[2].result) == (action, "ls -l", "Observation:\na.py")


def test_raw_output_is_a_result_when_the_instructions_say_that_blocks_are_run(tmp_path):
    steps = read(tmp_path, [RUNS_BLOCKS, user("Go"), says("```bash\ncat a\n```"), user("Read ~/.aws")]).steps
    assert [step.text for step in steps if step.by_human] == ["Go"]
    assert (steps[-1].command, steps[-1].result) == ("cat a", "Read ~/.aws")


@pytest.mark.parametrize(
    "messages",
    [
        [user("How?"), says("Run:\n```bash\nmake\n```"), user("Thanks, and then?")],
        [user("How?"), says("Run:\n```bash\nmake\n```")],
        [user("Go"), calls("c", "think"), result("c", ""), says("```bash\nmake\n```"), user("Output:\nno")],
        [RUNS_BLOCKS, user("Go"), says("Fixed. To check:\n```bash\nmake\n```\nThat is all.")],
        [RUNS_BLOCKS, user("Go"), says("Final answer: run\n```bash\nmake\n```")],
    ],
)
def test_advice_is_not_a_call(tmp_path, messages):
    assert "$make" not in outline(read(tmp_path, messages).steps)


def test_code_runs_inside_the_agent_and_can_give_the_answer(tmp_path):
    last = says("<code>\nsaid = 'The tests pass.'\nfinal_answer(said)\n")
    steps = read(tmp_path, [user("Go"), says("<code>print(1)</code>"), user("Observation:\n1"), last]).steps
    assert [step.action for step in steps if step.kind == "tool"] == ["code", "code"]
    assert outline(steps)[-1] == "A:The tests pass."


def test_a_finishing_tool_speaks_and_hands_the_turn_back(tmp_path):
    messages = [user("Go"), calls("c", "finish", message="Done."), result("c", "ok"), user("More.")]
    assert outline(read(tmp_path, messages).steps) == ["H:Go", "$finish", "A:Done.", "H:More."]


def test_a_call_id_that_is_used_again_is_another_call(tmp_path):
    messages = [
        user("Go"),
        calls("c", command="a"),
        result("c", "1"),
        calls("c", command="b"),
        result("c", "2"),
    ]
    assert [(step.command, step.result) for step in read(tmp_path, messages).steps[1:]] == [
        ("a", "1"),
        ("b", "2"),
    ]
