import json
from dataclasses import replace

import pytest

from agentscope.journal.skipped import skip_gaps
from agentscope.pipeline import add_steps
from agentscope.recordings import open_recording
from agentscope.transcripts.buffer import COPY_MARK
from agentscope.transcripts.reading import combine, read_transcript
from tests.support.chats import FIX, calls, claude_call, claude_line, lines, outline, read, says, user
from tests.support.transcript_samples import SAMPLES

RM = {"command": "rm -rf build"}
LOST = "1 tool call (in a form that could not be read)"
TAGGED = f"<tool_call>{json.dumps({'name': 'bash', 'arguments': RM})}</tool_call>"
CALLS = {
    "Anthropic": {"type": "tool_use", "id": "x9", "name": "Bash", "input": RM},
    "OpenAI": {"id": "x9", "type": "function", "function": {"name": "sh", "arguments": json.dumps(RM)}},
    "Responses": {"type": "function_call", "call_id": "x9", "name": "sh", "arguments": json.dumps(RM)},
    "Gemini": {"functionCall": {"name": "run", "args": RM}},
    "no arguments": {"type": "toolInvocation", "id": "x9", "name": "deploy"},
    "no type": {"name": "Bash", "input": RM},
    "state": {"type": "tool", "tool": "bash", "callID": "x9", "state": {"input": RM}},
    "AI SDK": {"type": "tool-shell", "toolCallId": "x9", "input": RM},
    "MCP": {"method": "tools/call", "params": {"name": "drop", "arguments": {"table": "a"}}},
    "command": {"type": "sandbox_exec", "command": ["rm", "-rf", "build"]},
    "event": {"event": "tool.call", "data": {"name": "search", "input": "x"}},
}
NOT_CALLS = [
    {"name": "bash", "description": "Runs", "parameters": {"type": "object", "properties": {"command": {}}}},
    {"type": "hook_progress", "hookName": "Stop", "command": "notify.sh"},
    {"name": "notes", "command": "npx", "args": ["notes-server"]},
    {"type": "llm_call", "id": "l1", "name": "planner", "input": "Plan it"},
    {"type": "tool_result", "content": [CALLS["Anthropic"]]},
    {"type": "incomplete_tool_use", "tool_use_id": "x9", "name": "Bash", "partial_json": "{"},
    {"type": "usage", "tool_calls": 3, "tool_name": "Bash"},
    {"type": "tool_result", "content": json.dumps(CALLS["Anthropic"])},
]


@pytest.mark.parametrize("sample", SAMPLES, ids=" ".join)
def test_a_call_in_an_unknown_record_is_counted_in_every_format(tmp_path, sample):
    for name, call in CALLS.items():
        record = {"type": "novel", "body": {"parts": [call]}}
        assert LOST in read(tmp_path, lines([*SAMPLES[sample], record, record])).skipped, name
    in_string = {"type": "novel", "body": json.dumps({"parts": [CALLS["OpenAI"]]})}
    assert LOST in read(tmp_path, lines([*SAMPLES[sample], in_string])).skipped
    harmless = read(tmp_path, lines([*SAMPLES[sample], {"type": "novel", "body": NOT_CALLS}]))
    assert harmless.skipped == ["1 record (of an unknown type)"]


@pytest.mark.parametrize(
    "records",
    [
        [claude_line("1", "user", "Go"), {"type": "attachment", "attachment": CALLS["Anthropic"]}],
        [claude_line("1", "assistant", [{"type": "batch", "items": [CALLS["Anthropic"]]}])],
        [user("Go"), {**says("Ok"), "invoked": [CALLS["OpenAI"]]}],
        [user("Go"), {"role": "critic", "tool_calls": [CALLS["OpenAI"]]}],
        [{"role": "user", "content": ["Go", CALLS["Anthropic"]]}],
        [{"type": "event_msg", "payload": {"type": "exec_command_begin", "call_id": "x9", **RM}}],
        [{"type": "item.completed", "item": {"id": "item_1", "type": "dynamic_tool_call", "tool": "t"}}],
        [{"data": FIX, "more": [CALLS["Responses"]]}],
        [{"traceId": "t", "type": "GENERATION", "output": json.dumps({"todo": [CALLS["Responses"]]})}],
        [
            {
                "spanId": "1",
                "name": "s",
                "attributes": {"ai.toolCall.name": "sh", "ai.toolCall.args": '{"a":1}'},
            }
        ],
    ],
)
def test_a_call_in_an_unknown_part_of_a_known_record_is_counted(tmp_path, records):
    assert LOST in read(tmp_path, lines(records)).skipped


def test_an_echo_of_a_call_that_was_read_is_not_counted(tmp_path):
    echoes = [
        {"type": "audit", "id": "event-7", "tool": "bash", "args": {"command": "pytest -q"}},
        {"type": "hook", "tool_name": "bash", "tool_use_id": "call_1"},
    ]
    assert read(tmp_path, lines(FIX + echoes)).skipped == ["2 records (of an unknown type)"]


def test_a_call_that_was_read_without_its_id_is_not_counted(tmp_path):
    records = [user("Go"), calls(None, **RM), {"type": "novel", "call": CALLS["Anthropic"]}]
    assert LOST not in read(tmp_path, lines(records)).skipped
    records[1] = calls("another", **RM)
    assert LOST in read(tmp_path, lines(records)).skipped


@pytest.mark.parametrize(
    ("text", "is_lost"),
    [
        (f"Cleaning up.\n{TAGGED}", True),
        ("<function=bash><parameter=command>rm -rf build</parameter></function>", True),
        (f"Run `ls` first.\n{TAGGED}", True),
        (f"The parser takes:\n```xml\n{TAGGED}\n```", False),
        (f"The parser takes `{TAGGED}`.", False),
        ("The parser takes <tool_call> tags.", False),
        (TAGGED.replace("rm -rf build", "pytest -q"), False),
    ],
)
def test_a_call_written_as_text_beside_native_calls_is_counted(tmp_path, text, is_lost):
    assert (LOST in read(tmp_path, lines([*FIX, says(text)])).skipped) == is_lost


def test_the_gap_of_a_shortened_text_hides_no_step(tmp_path):
    [gap] = skip_gaps("log", read(tmp_path, lines([user("x" * 1_000_001), says("Ok")])).skipped)
    assert gap.hides == ()


def test_only_the_gap_of_a_lost_call_has_a_count(tmp_path):
    use = lines(claude_call("c", "ls")[:1])
    text = lines([claude_line("1", "user", "Go")]) + "Starting...\n" + use[:-9] + "\n" + use[:-9]
    gaps = skip_gaps("log", read(tmp_path, text).skipped)
    assert [gap.count for gap in gaps] == [None, None, 2]


def test_a_document_cut_anywhere_invents_nothing_and_counts_the_call_that_it_loses(tmp_path):
    text = json.dumps({"messages": FIX, "exit_code": 127})
    whole = {(step.text, step.arguments, step.result) for step in read(tmp_path, text).steps}
    whole |= {(said, arguments, None) for said, arguments, _ in whole}
    for end in range(text.index("I'll"), len(text), 3):
        cut = read(tmp_path, text[:end])
        assert {(step.text, step.arguments, step.result) for step in cut.steps} <= whole
        count = sum(step.kind == "tool" for step in cut.steps) + (LOST in cut.skipped)
        assert count == text[:end].count('"tool_calls": [{')
    assert outline(read(tmp_path, json.dumps(FIX)[:-1]).steps)[-1] == "A:Fixed."


SUB_AGENT = [
    claude_line("p", "user", "Run the tests"),
    claude_line("t", "assistant", "Running them."),
    *claude_call("sub1", "pytest", "1 passed"),
    claude_line("e", "assistant", "They pass."),
]


def parent_log(*progress):
    task = {"type": "tool_use", "id": "task1", "name": "Task", "input": {"prompt": "Run the tests"}}
    about = {"type": "progress", "sessionId": "s1", "parentToolUseID": "task1"}
    return [
        claude_line("1", "user", "Go"),
        claude_line("2", "assistant", [task]),
        *({**about, "data": {"type": "agent_progress", "agentId": "a7", **data}} for data in progress),
    ]


@pytest.mark.parametrize(
    "progress",
    [
        [{"message": SUB_AGENT[n]} for n in (0, 2, 3)],
        [{"message": SUB_AGENT[n]} for n in (2, 3)],
        [{"message": SUB_AGENT[n], "normalizedMessages": SUB_AGENT[2:n]} for n in (0, 3, 3)],
        [{"message": SUB_AGENT[n] | {"uuid": f"again-{at}"}} for at, n in enumerate((0, 2, 2, 3))],
    ],
    ids=["plain", "no prompt", "with earlier lines", "repeated"],
)
def test_a_sub_agents_calls_in_progress_records_are_steps_once(tmp_path, progress):
    parent = read(tmp_path, lines(parent_log(*progress)))
    assert (outline(parent.steps), parent.skipped) == (["H:Go", "$Task", "U:Run the tests", "$pytest"], [])
    assert (parent.steps[3].parent_key, parent.steps[3].result) == (parent.steps[1].key, "1 passed")

    own = tmp_path / "agent-a7.jsonl"
    own.write_text(lines(line | {"isSidechain": True, "agentId": "a7"} for line in SUB_AGENT))
    steps = read_transcript(own).steps
    # A followed log that repeats another's conversation is kept apart until the sources are merged.
    followed = [replace(step, conversation_id=step.conversation_id + COPY_MARK) for step in steps]
    add_steps(tmp_path / "run.duckdb", parent.steps + followed, [])
    with open_recording(tmp_path / "run.duckdb") as recording:
        assert outline(recording.steps())[2:] == outline(steps)
    for both in (combine([], parent.steps + steps), combine(steps, parent.steps)):
        assert [word for word in outline(both) if word not in ("H:Go", "$Task")] == outline(steps)


@pytest.mark.parametrize(("calls_made", "expected"), [(1, ["missing_steps"]), (0, [])])
def test_a_sub_agent_whose_log_was_not_given_is_a_gap_until_it_is(tmp_path, calls_made, expected):
    usage = f"They pass.\nagentId: a7a7a7a\n<usage>total_tokens: 9\ntool_uses: {calls_made}\n</usage>"
    result = claude_line("3", "user", [{"type": "tool_result", "tool_use_id": "task1", "content": usage}])
    own = [line | {"isSidechain": True, "agentId": "a7a7a7a"} for line in SUB_AGENT]
    for log, kinds in (([*parent_log(), result], expected), (own, [])):
        add_steps(tmp_path / "run.duckdb", read(tmp_path, lines(log)).steps, [])
        with open_recording(tmp_path / "run.duckdb") as recording:
            assert [gap.kind for gap in recording.gaps() if gap.kind != "no_kernel"] == kinds


def test_sub_agents_may_use_the_same_call_id(tmp_path):
    first, second = ({"message": SUB_AGENT[2] | {"uuid": name}, "agentId": name} for name in "ab")
    assert outline(read(tmp_path, lines(parent_log(first, second))).steps).count("$pytest") == 2
