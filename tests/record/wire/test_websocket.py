"""The Responses API over a WebSocket, as bytes."""

import json
from dataclasses import replace

import pytest
from wsproto.extensions import PerMessageDeflate
from wsproto.frame_protocol import FrameProtocol

from agentscope.record.wire import limits
from examples.scripted_model import openai_responses
from tests.support.traffic import Traffic, in_pieces, reply, response

UPGRADE = "GET {} HTTP/1.1\r\nHost: model.test\r\nUpgrade: WebSocket\r\nConnection: Upgrade\r\n\r\n"
SWITCHING = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
TOOLS = [{"type": "function", "name": "shell"}]
RESULT = [{"type": "function_call_output", "call_id": "call_1", "output": "a.txt"}]


class Socket(Traffic):
    def __init__(self, deflate=None, fragment=10**9, size=16384, path="/v1/responses"):
        super().__init__()
        self._fragment, self._size, self._ends = fragment, size, {}
        for sent in (True, False):
            extension = PerMessageDeflate()
            if deflate is not None:
                extension.finalize(f"permessage-deflate{deflate}")
            self._ends[sent] = FrameProtocol(client=sent, extensions=[extension])
        self.send(UPGRADE.format(path).encode())
        self.receive(SWITCHING, size=size)

    def frames(self, document, sent):
        end, pieces = self._ends[sent], in_pieces(json.dumps(document, indent=1), self._fragment)
        return bytes(end.ping()).join(
            end.send_data(piece, fin=number == len(pieces)) for number, piece in enumerate(pieces, 1)
        )

    def ask(self, given, **more):
        request = {"type": "response.create", "model": "m1", "tools": TOOLS, "input": given, **more}
        self.send(self.frames(request, True), size=self._size)

    def tell(self, *events, **options):
        self.receive(b"".join(self.frames(event, False) for event in events), size=self._size, **options)


def events(text, command=None, id="1", **more):
    return [event | more for event in openai_responses.events(replace(reply(text, command), id=id))]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fragment": 50, "size": 7},
        {"deflate": ""},
        {"deflate": "", "fragment": 50, "size": 7},
        {"deflate": "; client_no_context_takeover; server_no_context_takeover; server_max_window_bits=9"},
    ],
    ids=["plain", "fragments", "deflate", "deflated-fragments", "no-context"],
)
def test_a_conversation_is_followed_by_its_response_ids(options):
    socket = Socket(**options)
    socket.ask("Look")
    socket.tell({"type": "rate_limits"}, *events("Já vou.", "ls"))
    socket.ask(RESULT, previous_response_id="resp_1")
    socket.tell(*events("Done.", id="2"))
    assert socket.words == ["Look", "Já vou.", "ls", "Done."]
    assert (socket.steps[2].result, len({step.conversation_id for step in socket.steps})) == ("a.txt", 1)
    assert [(call.host, call.api, call.output_tokens) for call in socket.calls] == [
        ("model.test", "openai-responses", 7)
    ] * 2
    assert socket.gaps == []


def test_a_warm_up_is_no_call_and_its_input_counts():
    socket = Socket()
    socket.ask("Look", generate=False)
    socket.tell(*events("", id="warm"))
    socket.ask([], previous_response_id="resp_warm")
    socket.tell(*events("Done."))
    assert (socket.words, len(socket.calls), socket.gaps) == (["Look", "Done."], 1, [])


def test_interleaved_replies_go_to_their_own_requests():
    socket = Socket()
    socket.ask("First", stream_id="a")
    socket.ask("Second", stream_id="b")
    pairs = zip(events("Two.", id="2", stream_id="b"), events("One.", stream_id="a"), strict=True)
    socket.tell(*(event for pair in pairs for event in pair))
    assert socket.words == ["Second", "Two.", "First", "One."]


def test_a_retry_after_an_error_adds_no_step():
    socket = Socket()
    socket.ask("Look")
    socket.tell({"type": "error", "status": 429, "error": {"code": "slow_down"}})
    socket.ask("Look")
    socket.tell(*events("Done."))
    assert (socket.words, len(socket.calls), socket.gaps) == (["Look", "Done."], 2, [])


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda socket: socket.tell(*events("Lost."), lost=True), "part of it was lost"),
        (lambda socket: socket.receive(b"\x8f\x00"), "a WebSocket frame is not valid"),
        (lambda socket: socket.tell({"padding": "x" * 2 * limits.MIB}), "a message is larger than 1 MiB"),
    ],
    ids=["loss", "bad-frame", "large"],
)
def test_a_broken_connection_is_a_gap_and_the_next_is_read(fault, reason, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", limits.MIB)
    socket = Socket(deflate="")
    socket.ask("Look")
    fault(socket)
    socket.tell(*events("Unread."))
    socket.chat("Again", "Done.")
    assert socket.words == ["Look", "Again", "Done."]
    assert socket.gaps == [f"Traffic with model.test could not be read: {reason}."]


def test_other_sockets_and_refused_upgrades_are_ignored():
    socket = Socket(path="/chat")
    socket.ask("Look")
    socket.tell(*events("Done."))
    socket.send(UPGRADE.format("/v1/responses").encode())
    socket.receive(response(b"{}", status=426))
    socket.finish()
    assert socket.entries == []


@pytest.mark.parametrize("channel", ["tls", "plain"])
def test_answers_that_are_reported_before_their_requests_wait_for_them(channel):
    traffic, frames, sent = Traffic(channel), Socket().frames, 0
    request = {"type": "response.create", "model": "m1", "input": "Look"}
    exchanges = [
        (UPGRADE.format("/v1/responses").encode(), SWITCHING),
        (frames(request, True), b"".join(frames(event, False) for event in events("Done."))),
    ]
    for question, answer in exchanges * 2:  # a second connection has the first one's address
        began, sent = next(traffic.clock), sent + len(question)
        traffic.receive(answer, after=sent)
        traffic.send(question, began=began)
    assert (traffic.words[:2], len(traffic.calls), traffic.gaps) == (["Look", "Done."], 2, [])


def test_what_was_read_during_a_write_that_failed_stays_with_its_own_connection():
    socket = Socket()
    socket.ask("Look")
    socket.tell(*events("One."), after=10**6)
    socket.chat("Again", "Two.")
    assert (socket.words, socket.gaps) == (["Look", "One.", "Again", "Two."], [])
