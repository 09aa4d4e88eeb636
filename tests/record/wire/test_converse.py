"""Bedrock's Converse API, as bytes."""

import json

import pytest

from examples.scripted_model import bedrock_converse
from examples.scripted_model.bedrock_converse import frame
from tests.support.traffic import Traffic, post, reply, response, whole

PATH = "/model/us.maker.m1%3A0/converse"
EVENT_STREAM = "Content-Type: application/vnd.amazon.eventstream\r\n"
TASK = {"role": "user", "content": [{"guardContent": {"text": {"text": "Look"}}}]}
ANSWER = reply("Já vou.", "ls")


def ask(traffic, *messages, path=PATH):
    request = {"messages": messages, "toolConfig": {"tools": [{"toolSpec": {"name": "shell"}}]}}
    traffic.send(post(json.dumps(request).encode(), path))


def stream(frames):
    traffic = Traffic()
    ask(traffic, TASK, path=f"{PATH}-stream")
    traffic.receive(response(b"".join(frames), EVENT_STREAM), size=5)
    return traffic


def test_a_failed_tool_with_a_json_result():
    traffic = Traffic()
    ask(traffic, TASK)
    traffic.receive(response(whole(ANSWER, bedrock_converse)))
    result = {"toolUseId": "call_1", "status": "error", "content": [{"json": {"code": 2}}]}
    said = bedrock_converse.whole(ANSWER)["output"]["message"]
    ask(
        traffic,
        TASK,
        said,
        {"role": "user", "content": [{"toolResult": result}, {"cachePoint": {"type": "default"}}]},
    )
    traffic.receive(response(whole(reply("Done."), bedrock_converse)))
    assert (traffic.words, traffic.gaps) == (["Look", "Já vou.", "ls", "Done."], [])
    assert (traffic.steps[2].status, json.loads(traffic.steps[2].result)) == ("error", {"code": 2})


def test_a_stream_gives_the_steps_and_the_usage():
    traffic = stream(bedrock_converse.stream(ANSWER))
    assert (traffic.words, traffic.gaps) == (["Look", "Já vou.", "ls"], [])
    [call] = traffic.calls
    assert (call.api, call.model, call.input_tokens) == ("bedrock-converse", "us.maker.m1:0", 11)


@pytest.mark.parametrize(
    ("ending", "words", "gaps"),
    [
        ([frame("throttlingException", {"message": "Slow down."}, "exception")], ["Look"], 0),
        ([frame("messageStop", {"stopReason": "max_tokens"})], ["Look", "Já vou."], 0),
        ([], ["Look"], 1),
    ],
    ids=["exception", "out-of-tokens", "cut"],
)
def test_an_unfinished_call_is_no_step(ending, words, gaps):
    traffic = stream([*list(bedrock_converse.stream(ANSWER))[:-4], *ending])
    assert (traffic.words, len(traffic.gaps)) == (words, gaps)
