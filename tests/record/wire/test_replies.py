import pytest

from agentscope.record.wire.replies import assembler_for
from agentscope.record.wire.response import ResponseBody
from examples.scripted_model import anthropic_messages, gemini, ollama, openai_chat, openai_responses
from tests.support.traffic import reply, streamed


def assemble(*events):
    assembler = assembler_for(events[0])
    for event in events:
        assembler.add(event)
    return assembler.reply()


def call_piece(arguments, name=None, **place):
    return {
        "choices": [
            {"delta": {"tool_calls": [{**place, "function": {"name": name, "arguments": arguments}}]}}
        ]
    }


@pytest.mark.parametrize("dialect", [openai_chat, openai_responses, anthropic_messages, gemini, ollama])
def test_a_stream_comes_to_the_unstreamed_reply(dialect):
    answer = reply("A reply long enough for several pieces.", command="echo 'a \"b\"' | wc")
    body = ResponseBody("", "")
    body.feed(streamed(answer, dialect))
    timeless = dict.fromkeys(("created", "created_at"))
    assert body.reply() | timeless == dialect.whole(answer) | timeless


@pytest.mark.parametrize(
    "events",
    [
        [call_piece("[", "f", id="a", index=0), call_piece("[", "g", id="b", index=1),
         call_piece("1]", index=0), call_piece("2]", index=1)],
        [call_piece("[1]", "f", id="a", index=0), call_piece("[2]", "g", id="b", index=0)],
        [call_piece("[", "f", id="a"), call_piece("1]", "f", id="a"), call_piece("[2]", "g", id="b")],
    ],
    ids=["interleaved", "one index", "repeated names"],
)  # fmt: skip
def test_parallel_calls_as_different_servers_stream_them(events):
    calls = assemble(*events)["choices"][0]["message"]["tool_calls"]
    assert [(call["id"], *call["function"].values()) for call in calls] == [
        ("a", "f", "[1]"),
        ("b", "g", "[2]"),
    ]


def test_responses_whose_last_event_has_no_output():
    item = {"type": "function_call", "name": "f", "arguments": "{}"}
    ending = {"type": "response.completed", "response": {"id": "r", "output": []}}
    assert assemble({"type": "response.output_item.done", "item": item}, ending)["output"] == [item]


def test_gemini_thoughts_stay_apart_from_its_words():
    parts = [{"text": "Hm", "thought": True}, {"text": "Do"}, {"text": "ne"}]
    events = [{"response": {"candidates": [{"content": {"parts": [part]}}]}} for part in parts]
    assert assemble(*events)["candidates"][0]["content"]["parts"] == [parts[0], {"text": "Done"}]


def test_text_completions():
    chat = assemble({"choices": [{"text": "a"}]}, {"choices": [{"text": "b", "finish_reason": "stop"}]})
    assert chat["choices"][0]["text"] == "ab"
    assert assemble({"response": "a", "done": False}, {"response": "b", "done": True})["response"] == "ab"
