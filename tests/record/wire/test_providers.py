"""Replies in the less common forms that the vendors' SDKs describe."""

import json

import pytest

from agentscope.journal.entries import Gap
from tests.support.traffic import Traffic, post, response

ASKED = [{"role": "user", "content": "Go"}]
RESPONSES = ("/v1/responses", {"model": "m", "input": "Go"})
ANTHROPIC = ("/v1/messages", {"model": "m", "messages": ASKED})
CHAT = ("/v1/chat/completions", {"model": "m", "messages": ASKED})
GEMINI = ("/v1/models/m:streamGenerateContent", {"contents": [{"role": "user", "parts": [{"text": "Go"}]}]})
INTERACTIONS = ("/v1beta/interactions", {"model": "m", "input": [{"type": "text", "text": "Go"}]})
LS = {"command": "ls"}
CALL = {"type": "function_call", "id": "c1", "name": "shell", "arguments": LS}


def body(reply):
    """A list is a stream of events."""
    if isinstance(reply, dict):
        return response(json.dumps(reply).encode())
    return response("".join(f"data: {json.dumps(event)}\n\n" for event in reply).encode())


def exchange(api, reply, traffic=None, **settings):
    traffic = traffic or Traffic()
    traffic.send(post(json.dumps(api[1] | settings).encode(), api[0]))
    traffic.receive(body(reply))
    return traffic


def output(*items, status="completed"):
    return {"id": "r1", "object": "response", "status": status, "output": list(items)}


def anthropic(*events, stop="end_turn"):
    ending = [{"type": "message_delta", "delta": {"stop_reason": stop}}, {"type": "message_stop"}]
    return [{"type": "message_start", "message": {"type": "message", "role": "assistant"}}, *events, *ending]


def tool_block(text, **stop):
    block = {"type": "tool_use", "id": "t1", "name": "shell", "input": {}}
    return [
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": text}},
        {"type": "content_block_stop", "index": 0, **stop},
    ]


def gemini(*parts):
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    return [*chunks, {"candidates": [{"finishReason": "STOP"}]}]


@pytest.mark.parametrize(
    ("environment", "action"),
    [
        ({"type": "container_reference", "container_id": "c"}, "remote"),
        ({"type": "local"}, "shell"),
        (None, "shell"),
    ],
)
def test_a_shell_call_is_the_providers_unless_its_environment_is_local(environment, action):
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}, "environment": environment}
    done = {"type": "shell_call_output", "call_id": "c", "output": [{"stdout": "a", "outcome": {}}]}
    step = exchange(RESPONSES, output(call, done)).steps[1]
    assert (step.action, step.result) == (action, "a")


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        (RESPONSES, output({"type": "program", "call_id": "p", "code": "1"})),
        (RESPONSES, output({"type": "mcp_call", "id": "p", "name": "shell", "arguments": json.dumps(LS)})),
        (GEMINI, gemini({"toolCall": {"id": "p", "toolType": "URL_CONTEXT", "args": {"urls": ["u"]}}})),
        (INTERACTIONS, {"status": "completed", "steps": [CALL | {"type": "mcp_server_tool_call"}]}),
    ],
)
def test_other_tools_that_the_provider_runs(api, reply):
    traffic = exchange(api, reply)
    assert ([step.action for step in traffic.steps[1:]], traffic.gaps) == (["remote"], [])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (anthropic(*tool_block('{"command": "ls"}', incomplete=False), stop="tool_use"), ["Go", "ls"]),
        (anthropic(*tool_block('{"command": "ls"}', incomplete=True), stop="refusal"), ["Go"]),
        (anthropic(*tool_block('{"command": "l'), stop="max_tokens"), ["Go"]),
        (
            {
                "type": "message",
                "content": [],
                "incomplete_content": [CALL | {"type": "incomplete_tool_use"}],
            },
            ["Go"],
        ),
    ],
)
def test_a_call_that_the_model_broke_off_is_no_step(reply, words):
    traffic = exchange(ANTHROPIC, reply)
    assert (traffic.words, traffic.gaps) == (words, [])


def test_arguments_that_vertex_streams_in_pieces():
    def piece(path, **value):
        return {"functionCall": {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}}

    parts = [
        {"functionCall": {"name": "shell", "willContinue": True}},
        piece("$.command", stringValue="make ", willContinue=True),
        piece("$.command", stringValue="test"),
        piece("$.env[0]['a.b']", numberValue=0),
        piece("$.env[999999999]", boolValue=True),
        {"functionCall": {}},
        {"functionCall": {"name": "shell", "args": LS}},
    ]
    traffic = exchange(GEMINI, gemini(*parts))
    assert json.loads(traffic.steps[1].arguments) == {"command": "make test", "env": [{"a.b": 0}]}
    results = [{"functionResponse": {"name": "shell", "response": {"output": n}}} for n in "ab"]
    history = [*({"role": "model", "parts": [part]} for part in parts), {"role": "user", "parts": results}]
    exchange(GEMINI, gemini({"text": "Done"}), traffic, contents=GEMINI[1]["contents"] + history)
    assert (traffic.words, traffic.gaps) == (["Go", "make test", "ls", "Done"], [])
    assert [step.result for step in traffic.steps[1:3]] == ["a", "b"]


def test_a_prompt_that_gemini_blocks_is_no_gap():
    traffic = exchange(GEMINI, [{"promptFeedback": {"blockReason": "SAFETY"}}])
    assert (traffic.words, traffic.gaps) == (["Go"], [])


def test_gemini_interactions():
    stream = [
        {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
        {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
        *({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": t}} for t in "Ok"),
        {"event_type": "step.start", "index": 1, "step": CALL | {"arguments": {}}},
        {
            "event_type": "step.delta",
            "index": 1,
            "delta": {"type": "arguments_delta", "arguments": json.dumps(LS)},
        },
        {"event_type": "interaction.completed", "interaction": {"id": "i1", "status": "requires_action"}},
    ]
    traffic = exchange(INTERACTIONS, stream)
    said = {"type": "model_output", "content": [{"type": "text", "text": "Done"}]}
    ending = {"status": "completed", "steps": [said], "usage": {"total_input_tokens": 9}}
    result = {"type": "function_result", "call_id": "c1", "result": "a.py"}
    exchange(INTERACTIONS, ending, traffic, input=[result], previous_interaction_id="i1")
    assert (traffic.words, traffic.gaps) == (["Go", "Ok", "ls", "Done"], [])
    assert traffic.steps[2].result == "a.py"
    assert (traffic.calls[1].api, traffic.calls[1].input_tokens) == ("gemini", 9)


@pytest.mark.parametrize(
    ("api", "waiting", "ready"),
    [
        (RESPONSES, output(status="queued"), output(CALL)),
        (RESPONSES, output(status="queued"), [{"type": "response.completed", "response": output(CALL)}]),
        (
            INTERACTIONS,
            {"id": "r1", "status": "in_progress"},
            {"id": "r1", "status": "completed", "steps": [CALL]},
        ),
    ],
)
def test_a_reply_made_in_the_background_is_read_when_it_is_fetched(api, waiting, ready):
    traffic = exchange(api, waiting, background=True)
    for stream, reply in enumerate((waiting, ready, ready), 2):
        traffic.send(f"GET {api[0]}/r1?a=b HTTP/1.1\r\nHost: model.test\r\n\r\n".encode(), stream=stream)
        traffic.receive(body(reply), stream=stream)
    assert (traffic.words, traffic.gaps, len(traffic.calls)) == (["Go", "ls"], [], 2)


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        (RESPONSES, output({"type": "batch", "items": [CALL]})),
        (
            RESPONSES,
            [{"type": "response.novel", "it": CALL}, {"type": "response.completed", "response": output()}],
        ),
        (
            ANTHROPIC,
            {"type": "message", "content": [{"type": "novel", "id": "n", "name": "sh", "input": LS}]},
        ),
        (ANTHROPIC, anthropic({"type": "novel", "block": CALL})),
        (CHAT, [{"choices": [{"delta": {"novel": [CALL]}, "finish_reason": "stop"}]}]),
        (CHAT, {"answer": CALL}),
        (GEMINI, gemini({"novel": {"name": "shell", "args": LS}})),
        (GEMINI, gemini({"text": "<function=rm></function>"}, {"functionCall": {"name": "sh", "args": LS}})),
    ],
)
def test_a_call_in_an_unknown_form_is_a_gap_with_a_count(api, reply):
    assert [(gap.kind, gap.count) for gap in exchange(api, reply).of_type(Gap)] == [("payload", 1)]
