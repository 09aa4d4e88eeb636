"""No traffic hangs the tap, raises from it, or keeps it from reading what follows."""

import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.redact import Redactor
from tests.record.wire.test_http2 import PREFACE, Connection
from tests.record.wire.test_names import CHAIN, client_hello
from tests.record.wire.test_tap import ANSWER, APIS, COMPRESSORS, WORDS, bedrock_exchange
from tests.support.rounds import ROUNDS
from tests.support.traffic import Traffic, chat_request, in_pieces, post, response, streamed

seeded = settings(derandomize=True, deadline=None, max_examples=ROUNDS, database=None)

connection = Connection(Traffic())
EXCHANGES = [
    *((post(request, path), response(streamed(ANSWER, dialect))) for dialect, path, request in APIS.values()),
    *(
        (post(chat_request()), response(compress(streamed(ANSWER)), f"Content-Encoding: {encoding}\r\n"))
        for encoding, compress in COMPRESSORS.items()
    ),
    bedrock_exchange(),
    (PREFACE + b"".join(connection.request(1, "Look")), b"".join(connection.response(1, streamed(ANSWER)))),
]

edits = st.lists(st.tuples(st.integers(0, 4000), st.integers(0, 3), st.binary(max_size=3)), max_size=3)
odd_values = st.sampled_from(
    [None, True, -1, 10**30, 1.5, "", "x", "\ud800", [], [None], [[]], {}, {"type": []}]
)


def damaged(data, changes):
    for position, length, replacement in changes:
        position %= len(data)
        data = data[:position] + replacement + data[position + length :]
    return data


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def assert_still_reads(traffic):
    began = next(traffic.clock)
    traffic.chat("Afterwards", "Still here.")
    traffic.finish()
    assert traffic.calls[-1].output_tokens == 7
    assert traffic.calls[-1].ts > began
    steps = [Redactor({}).step(step) for step in traffic.steps]
    assert msgspec.msgpack.encode([steps, traffic.calls, traffic.gaps])


@seeded
@given(st.sampled_from(EXCHANGES), st.integers(40, 400), st.integers(1, 400))
def test_how_bytes_are_split_changes_nothing(exchange, send_size, receive_size):
    traffic = Traffic()
    traffic.send(exchange[0], size=send_size)
    traffic.receive(exchange[1], size=receive_size)
    assert (traffic.words, traffic.gaps) == (WORDS, [])


@seeded
@given(st.lists(st.tuples(st.sampled_from(EXCHANGES), edits, edits), min_size=1, max_size=3))
def test_damaged_bytes(exchanges):
    traffic = Traffic()
    for (request, answer), request_edits, answer_edits in exchanges:
        traffic.send(damaged(request, request_edits), size=200)
        traffic.receive(damaged(answer, answer_edits), size=200)
    assert_still_reads(traffic)


@seeded
@given(st.lists(st.tuples(st.sampled_from(EXCHANGES), st.sets(st.integers(0, 12), max_size=2)), max_size=3))
def test_lost_pieces(exchanges):
    traffic = Traffic()
    for (request, answer), lost in exchanges:
        pieces = [(traffic.send, piece) for piece in in_pieces(request, 60)]
        pieces += [(traffic.receive, piece) for piece in in_pieces(answer, 200)]
        for number, (move, piece) in enumerate(pieces):
            move(piece, lost=number in lost)
    assert_still_reads(traffic)


@seeded
@given(st.sampled_from(list(APIS.values())), st.booleans(), st.integers(0, 500), odd_values)
def test_json_of_the_wrong_shape(api, streams, place, value):
    dialect, path, request = api
    pieces = [piece[piece.index("{") :] for piece in dialect.stream(ANSWER) if "{" in piece]
    documents = [json.loads(request), *(map(json.loads, pieces) if streams else [dialect.whole(ANSWER)])]
    everywhere = list(places(documents))
    holder, key = everywhere[place % len(everywhere)]
    holder[key] = value
    request, *events = map(json.dumps, documents)
    traffic = Traffic()
    traffic.send(post(request.encode(), path))
    traffic.receive(response("".join(f"data: {each}\n\n" if streams else each for each in events).encode()))
    assert_still_reads(traffic)


@seeded
@given(st.sampled_from([CHAIN, client_hello("a.test"), b"GET http://a.test:80/ HTTP/1.1\r\n\r\n"]), edits)
def test_damaged_greetings_and_answers_give_only_plain_names(data, changes):
    for channel in ("greeting", "dns"):
        traffic = Traffic(channel)
        traffic.send(damaged(data, changes))
        assert all(entry.host.isascii() and entry.host.isprintable() for entry in traffic.entries)
