import base64
import gzip
import json
import struct
import subprocess
import sys
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from agentscope.record.wire import limits
from examples.scripted_model import anthropic_messages, gemini, ollama, openai_chat, openai_responses
from tests.support.traffic import (
    KEY,
    Traffic,
    chat_request,
    in_pieces,
    post,
    reply,
    response,
    streamed,
    whole,
)

ANSWER = reply(command="ls -l")
WORDS = ["Look", ANSWER.text, "ls -l"]
GEMINI_REQUEST = b'{"contents": [{"role": "user", "parts": [{"text": "Look"}]}]}'
APIS = {
    "openai-chat": (openai_chat, "/v1/chat/completions", chat_request()),
    "openai-responses": (openai_responses, "/v1/responses", b'{"model": "m1", "input": "Look"}'),
    "anthropic": (anthropic_messages, "/v1/messages?beta=true", chat_request()),
    "gemini": (gemini, f"/v1beta/models/m1:streamGenerateContent?key={KEY}", GEMINI_REQUEST),
    "ollama": (ollama, "/api/chat", chat_request()),
}
COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunks(body, size=100):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in in_pieces(body, size))


@pytest.fixture
def traffic():
    return Traffic()


@pytest.mark.parametrize("known_path", [True, False])
@pytest.mark.parametrize("form", [whole, streamed])
@pytest.mark.parametrize("api", APIS)
def test_each_api_gives_steps_and_a_call(traffic, api, form, known_path):
    dialect, path, request = APIS[api]
    traffic.send(post(request, f"/gateway/a{path}" if known_path else "/llm"))
    traffic.receive(response(form(ANSWER, dialect)), size=7)
    assert traffic.words == WORDS
    [call] = traffic.calls
    assert (call.api, call.host, call.port, call.model) == (api, "model.test", 443, "m1")
    assert (call.input_tokens, call.output_tokens) == (11, 7)
    assert call.ts < call.ended
    assert traffic.gaps == []
    assert KEY not in repr(traffic.entries)


def test_gemini_streams_an_array_unless_asked_for_events(traffic):
    events = [line.removeprefix("data: ") for line in gemini.stream(ANSWER)]
    traffic.send(post(GEMINI_REQUEST, APIS["gemini"][1]))
    traffic.receive(CHUNKED + chunks(f"[{','.join(events)}]".encode()))
    assert traffic.words == WORDS


def bedrock_exchange():
    frames = b""
    for event in anthropic_messages.stream(ANSWER):
        payload = json.dumps({"bytes": base64.b64encode(event.partition("data: ")[2].encode()).decode()})
        frames += struct.pack("!III", 20 + len(payload), 4, 0) + b"head" + payload.encode() + bytes(4)
    request = b'{"anthropic_version": "1", "messages": [{"role": "user", "content": "Look"}]}'
    return (
        post(request, "/model/m1%3A0/invoke-with-response-stream"),
        response(frames, "Content-Type: application/vnd.amazon.eventstream\r\n"),
    )


def test_bedrock_wraps_anthropic_events_in_binary_frames(traffic):
    request, answer = bedrock_exchange()
    traffic.send(request)
    traffic.receive(answer, size=50)
    assert traffic.words == WORDS


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_events_with_other_line_ends_and_comments(traffic, line_end):
    traffic.send(post(chat_request()))
    traffic.receive(response((b": PROCESSING\n\n" + streamed(ANSWER)).replace(b"\n", line_end)), size=1)
    assert traffic.words == WORDS


@pytest.mark.parametrize("encoding", [*COMPRESSORS, "raw deflate"])
def test_compressed_bodies_in_both_directions(traffic, encoding):
    compress = COMPRESSORS.get(encoding, lambda data: zlib.compress(data, wbits=-15))
    header = f"Content-Encoding: {encoding.split()[-1]}\r\n"
    traffic.send(post(compress(chat_request()), headers=header))
    traffic.receive(response(compress(streamed(ANSWER)), header), size=1)
    assert traffic.words == WORDS


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_bomb_is_a_gap_and_is_not_unpacked(traffic, encoding, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", limits.MIB)
    bomb = response(COMPRESSORS[encoding](b"{" * 30 * limits.MIB), f"Content-Encoding: {encoding}\r\n")
    traffic.send(post(chat_request()))
    tracemalloc.start()
    traffic.receive(bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * limits.MIB
    assert traffic.gaps == ["Traffic with model.test could not be read: a body is larger than 1 MiB."]
    traffic.chat("Again", "Fine.")
    assert traffic.words[-1] == "Fine."


@pytest.mark.parametrize("form", [whole, streamed])
def test_a_reply_that_ends_with_the_connection_is_reported_at_once(traffic, form):
    traffic.send(post(chat_request()))
    traffic.receive(b"HTTP/1.0 200 OK\r\n\r\n" + form(ANSWER), size=40)
    assert traffic.words == WORDS


def test_a_client_that_stops_before_the_last_event_still_had_a_reply(traffic):
    traffic.send(post(chat_request()))
    traffic.receive(CHUNKED + chunks(streamed(ANSWER).removesuffix(b"data: [DONE]\n\n")))
    assert traffic.tap.process_ended(2) == []
    traffic.entries += traffic.tap.process_ended(1)
    assert (traffic.words, traffic.gaps) == (WORDS, [])


def test_a_large_request_that_quotes_http(traffic):
    task = "POST / HTTP/1.1\r\n" * 200_000
    traffic.send(post(chat_request(task), headers="Expect: 100-continue\r\n"))
    traffic.receive(b"HTTP/1.1 100 Continue\r\n\r\n" + response(whole(ANSWER)))
    assert traffic.words[0].startswith("POST / HTTP/1.1")
    assert traffic.words[1:] == WORDS[1:]


def test_failures_and_retries_give_each_step_once(traffic):
    request = post(chat_request())
    traffic.send(request)
    traffic.receive(response(b'{"error": {"message": "slow down"}}', status=429))
    traffic.send(request)
    traffic.receive(response(streamed(ANSWER)[:400] + b'\n\ndata: {"error": {}, "type": "error"}\n\n'))
    traffic.send(request)
    traffic.receive(response(streamed(ANSWER)))
    assert (traffic.words, traffic.gaps) == (WORDS, [])
    assert [call.output_tokens for call in traffic.calls] == [None, None, 7]


@pytest.mark.parametrize(
    ("api", "failure"),
    [
        ("openai-chat", {"error": {"code": 502}, "choices": [{"delta": {}, "finish_reason": "error"}]}),
        ("openai-responses", {"type": "response.failed", "response": {"status": "failed"}}),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error"}}),
    ],
)
def test_a_stream_that_reports_failure_gives_no_reply_and_no_gap(traffic, api, failure):
    dialect, path, request = APIS[api]
    events = [*list(dialect.stream(ANSWER))[:-3], f"data: {json.dumps(failure)}\n\ndata: [DONE]\n\n"]
    traffic.send(post(request, path))
    traffic.receive(response("".join(events).encode()))
    assert (traffic.words, traffic.gaps) == (["Look"], [])


def test_a_socket_that_a_child_inherits():
    traffic = Traffic("plain")
    for process in (1, 2, 1):
        traffic.chat(f"Task {len(traffic.calls)}", "Done.", process=process)
    assert ([call.process for call in traffic.calls], traffic.gaps) == ([1, 2, 1], [])


def test_a_session_address_is_reused_after_an_aborted_stream(traffic):
    traffic.send(post(chat_request()))
    traffic.receive(CHUNKED + chunks(streamed(reply(command="rm -rf build")))[:-700])
    traffic.send(post(chat_request()))
    traffic.receive(response(whole(ANSWER)))
    assert traffic.words == WORDS
    assert traffic.gaps == ["Traffic with model.test could not be read: a reply was cut short."]


def test_interleaved_streams_stay_apart(traffic):
    for stream in (1, 2):
        traffic.send(post(chat_request(f"Task {stream}")), stream=stream)
    replies = {stream: in_pieces(response(streamed(reply(f"Reply {stream}"))), 30) for stream in (1, 2)}
    for first, second in zip(*replies.values(), strict=True):
        traffic.receive(second, stream=2)
        traffic.receive(first, stream=1)
    assert sorted(traffic.words) == ["Reply 1", "Reply 2", "Task 1", "Task 2"]
    pairs = {(step.conversation_id, step.text[-1]) for step in traffic.steps}
    assert len(pairs) == len({conversation for conversation, _ in pairs}) == 2


@pytest.mark.parametrize("lost_piece", range(6))
def test_a_hole_is_one_gap_and_the_next_request_is_read(traffic, lost_piece):
    traffic.chat("First", "One.")
    request, answer = post(chat_request("x" * 200)), response(whole(reply("Lost.")))
    pieces = [(traffic.send, piece) for piece in in_pieces(request, len(request) // 3 + 1)]
    pieces += [(traffic.receive, piece) for piece in in_pieces(answer, len(answer) // 3 + 1)]
    for index, (deliver, piece) in enumerate(pieces):
        deliver(piece, lost=index == lost_piece)
    traffic.chat("Third", "Three.")
    assert traffic.words[-2:] == ["Third", "Three."]
    assert "Lost." not in traffic.words
    assert traffic.gaps
    assert all(gap.startswith("Traffic with model.test") for gap in traffic.gaps)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/upload", b"\x00binary" * 5000),
        ("/upload", json.dumps({"rows": ["x" * 100] * 1000}).encode()),
        ("/channels/1/messages", b'{"content": "hello"}'),
        ("/v3/messages", b"to=a&text=hello"),
        ("/surveys/1/responses", b'{"input": "yes"}'),
        ("/v1/messages/count_tokens", chat_request()),
        ("/v1/embeddings", b'{"model": "e", "input": "text"}'),
        ("/traces", chat_request()),
    ],
    ids=range(8),
)
def test_other_traffic_leaves_nothing(traffic, path, body):
    traffic.send(post(body, path))
    traffic.receive(response(b'{"ok": true}'))
    traffic.finish()
    assert traffic.entries == []


@pytest.mark.parametrize("opening", [b"PK", b'{"rows": "'])
def test_an_upload_is_not_kept_and_its_holes_are_no_gap(traffic, opening):
    upload = post(opening + b"x" * 8 * limits.MIB, "/upload")
    pieces = in_pieces(upload, 16384)
    traffic.chat("First", "One.", stream=2)
    tracemalloc.start()
    for index, piece in enumerate(pieces):
        traffic.send(piece, lost=index == 400)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limits.MIB
    assert traffic.gaps == []


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("/v1/messages", b'{"a":' * 100_000, "a request is not valid JSON, or is nested too deeply"),
        ("/model/m1/converse", b"{,}", "a request is not valid JSON, or is nested too deeply"),
    ],
    ids=["nested", "converse"],
)
def test_unreadable_model_traffic_is_a_gap(traffic, path, body, reason):
    traffic.send(post(body, path))
    assert traffic.gaps == [f"Traffic with model.test could not be read: {reason}."]


def test_the_largest_stream_goes_when_too_much_is_held(traffic, monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 100_000)
    traffic.send(post(chat_request()), stream=1)
    traffic.send(post(chat_request("x" * 200_000))[:110_000], stream=2)
    traffic.receive(response(whole(ANSWER)), stream=1)
    assert traffic.words == WORDS
    assert traffic.gaps == ["Traffic with model.test could not be read: too much was in flight at once."]


def test_a_forgotten_stream_is_picked_up_again(traffic, monkeypatch):
    monkeypatch.setattr(limits, "STREAMS", 2)
    for stream in (1, 2, 3, 1):
        traffic.chat(f"Task {len(traffic.calls)}", "Done.", stream=stream)
    assert (len(traffic.calls), traffic.gaps) == (4, [])


def test_parsers_are_imported_only_when_needed():
    heavy = ["h11", "hpack", "dns", "brotli", "zstandard", "agentscope.transcripts.exchanges"]
    code = (
        f"import sys, agentscope.record.wire.tap as t; t.Tap().finish(); print(sys.modules.keys() & {heavy})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
