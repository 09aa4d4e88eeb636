import gzip

import hpack
import pytest
from hyperframe.frame import ContinuationFrame, DataFrame, HeadersFrame, RstStreamFrame, SettingsFrame

from tests.support.traffic import CHAT_PATH, KEY, Traffic, chat_request, in_pieces, reply, streamed, whole

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + SettingsFrame().serialize()


class Connection:
    def __init__(self, traffic):
        self.client, self.server = hpack.Encoder(), hpack.Encoder()
        traffic.send(PREFACE)
        traffic.receive(SettingsFrame().serialize())

    def request(self, stream, task, path=CHAT_PATH):
        fields = {":method": "POST", ":authority": "model.test:8443", ":path": path, "x-api-key": KEY}
        return frames(stream, self.client.encode(fields), chat_request(task))

    def response(self, stream, body, **fields):
        return frames(stream, self.server.encode({":status": "200", **fields}), body)


def frames(stream, block, body):
    head = [HeadersFrame(stream, block[:1]), ContinuationFrame(stream, block[1:], flags=["END_HEADERS"])]
    data = [DataFrame(stream, piece, flags=["PADDED"], pad_length=3) for piece in in_pieces(body, 200)]
    ending = DataFrame(stream, flags=["END_STREAM"])
    return [b"".join(frame.serialize() for frame in head), *(frame.serialize() for frame in [*data, ending])]


@pytest.fixture
def traffic():
    return Traffic()


def test_multiplexed_streams_share_header_tables(traffic):
    connection = Connection(traffic)
    traffic.send(b"".join(connection.request(1, "Count", "/v1/messages/count_tokens")), size=5)
    traffic.send(b"".join(connection.request(3, "Task 3") + connection.request(5, "Task 5")), size=5)
    replies = [connection.response(stream, streamed(reply(f"Reply {stream}"))) for stream in (3, 5)]
    for pair in zip(*replies, strict=True):
        traffic.receive(b"".join(pair), size=5)
    assert traffic.words == ["Task 3", "Reply 3", "Task 5", "Reply 5"]
    assert [(call.host, call.port) for call in traffic.calls] == [("model.test", 8443)] * 2
    assert traffic.gaps == []
    assert KEY not in repr(traffic.entries)


def test_a_write_can_begin_with_the_word_post(traffic):
    connection = Connection(traffic)
    before, word, after = b"".join(connection.request(1, "Try POST /a")).partition(b"POST /a")
    for data in (before, word + after):
        traffic.send(data)
    traffic.receive(b"".join(connection.response(1, whole(reply("Done.")))))
    assert traffic.words == ["Try POST /a", "Done."]


def test_a_reset_stream_is_cut_short(traffic):
    connection = Connection(traffic)
    traffic.send(b"".join(connection.request(1, "Task")))
    traffic.receive(b"".join(connection.response(1, streamed(reply()))[:2]))
    traffic.send(RstStreamFrame(1).serialize())
    assert traffic.words == ["Task"]
    assert traffic.gaps == ["Traffic with model.test could not be read: a reply was cut short."]


@pytest.mark.parametrize("side", ["request", "response"])
def test_after_a_hole_bodies_are_read_without_their_headers(traffic, side):
    connection = Connection(traffic)
    for stream in (1, 3, 5):
        for index, frame in enumerate(connection.request(stream, f"Task {stream}")):
            traffic.send(frame, lost=(side, stream, index) == ("request", 3, 0))
        body = gzip.compress(whole(reply(f"Reply {stream}")))
        for index, frame in enumerate(connection.response(stream, body, **{"content-encoding": "gzip"})):
            traffic.receive(frame, lost=(side, stream, index) == ("response", 3, 0))
    assert traffic.words[-2:] == ["Task 5", "Reply 5"]
    assert "Reply 3" not in traffic.words
    assert traffic.calls[-1].host == "model.test"
    assert traffic.gaps == ["Traffic with model.test could not be read: part of it was lost."]


def test_one_address_serves_connections_of_either_version(traffic):
    for number in (1, 2):
        connection = Connection(traffic)
        traffic.send(b"".join(connection.request(1, f"Task {number}")))
        traffic.receive(b"".join(connection.response(1, whole(reply("New.")))))
        traffic.chat(f"Old task {number}", "Old.")
    assert [step.text for step in traffic.steps if step.kind == "assistant"] == ["New.", "Old."] * 2
    assert traffic.gaps == []
