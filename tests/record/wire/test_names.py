import contextlib
import ssl

import dns.message
import dns.rrset
import pytest

from agentscope.journal.entries import HostNamed
from tests.support.traffic import Traffic


def client_hello(host):
    outgoing = ssl.MemoryBIO()
    session = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
        ssl.MemoryBIO(), outgoing, server_hostname=host
    )
    with contextlib.suppress(ssl.SSLWantReadError):
        session.do_handshake()
    return outgoing.read()


def answer(name, kind, *records):
    message = dns.message.make_response(dns.message.make_query(name, kind))
    message.answer = [dns.rrset.from_text(owner, 60, "IN", kind, value) for owner, kind, value in records]
    return message.to_wire()


def greeted(*sends, size=16384):
    traffic = Traffic("greeting")
    for data in sends:
        traffic.send(data, stream=77, size=size)
    assert all(entry.inode == 77 for entry in traffic.entries)
    return [(entry.host, entry.source, entry.port) for entry in traffic.entries]


def looked_up(data, size=16384):
    traffic = Traffic("dns")
    traffic.receive(data, size=size)
    return sorted((entry.host, entry.address) for entry in traffic.of_type(HostNamed))


@pytest.mark.parametrize("size", [3, 16384])
@pytest.mark.parametrize(
    ("greeting", "expected"),
    [
        (client_hello("API.model.test"), ("api.model.test", "sni", None)),
        (b"GET /a HTTP/1.1\r\nAccept: */*\r\nhost: Files.test:8080\r\n\r\n", ("files.test", "http", None)),
        (b"CONNECT git.test:22 HTTP/1.0\r\n\r\n", ("git.test", "proxy", 22)),
        (b"CONNECT [2001:db8::1]:443 HTTP/1.1\r\n", ("2001:db8::1", "proxy", 443)),
        (b"GET http://me:pw@far.test/a HTTP/1.1\r\nHost: near.test\r\n\r\n", ("far.test", "proxy", 80)),
        (b"\x05\x01\x00\x03\x08far.test\x01\xbb", ("far.test", "proxy", 443)),
        (b"\x05\x01\x00\x01\xcb\x00\x71\x09\x00\x50", ("203.0.113.9", "proxy", 80)),
    ],
    ids=["sni", "host", "connect", "connect to IPv6", "absolute", "socks name", "socks address"],
)
def test_greetings_whole_or_in_pieces(greeting, expected, size):
    assert greeted(greeting, size=size) == [expected]


def test_a_hello_in_several_records():
    hello = client_hello("model.test")[5:]
    records = [b"\x16\x03\x01" + len(part).to_bytes(2) + part for part in (hello[:50], hello[50:])]
    assert greeted(b"".join(records)) == [("model.test", "sni", None)]


def test_a_cut_hello_gives_the_whole_name_or_none():
    hello = client_hello("model.test")
    assert {tuple(greeted(hello[:end])) for end in range(len(hello))} == {(), (("model.test", "sni", None),)}


def test_a_proxy_is_known_by_its_targets():
    tunnel = greeted(b"CONNECT far.test:443 HTTP/1.1\r\n\r\n", client_hello("inner.test"))
    assert tunnel == [("far.test", "proxy", 443)]
    requests = [f"GET http://{host}.test/ HTTP/1.1\r\n\r\n".encode() for host in "aab"]
    assert [host for host, _, _ in greeted(*requests)] == ["a.test", "b.test"]


@pytest.mark.parametrize(
    "greeting",
    [
        b"HTTP/1.1 200 OK\r\nHost: a.test\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: 127.0.0.1:80\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: \x1b[2Ja.test\r\n\r\n",
        b"POST / HTTP/1.0\r\n\r\nbody\r\nHost: a.test\r\n",
        b"CONNECT a.test:99999 HTTP/1.1\r\n\r\n",
        b"SSH-2.0-OpenSSH\r\n",
    ],
)
def test_greetings_that_name_nothing(greeting):
    assert greeted(greeting) == []


CHAIN = answer(
    "WWW.shop.test.",
    "A",
    ("www.shop.test.", "CNAME", "edge.cdn.test."),
    ("edge.cdn.test.", "CNAME", "a1.cdn.test."),
    ("a1.cdn.test.", "A", "203.0.113.1"),
    ("a1.cdn.test.", "A", "203.0.113.2"),
    ("unasked.test.", "A", "203.0.113.3"),
)
SHOP = [("www.shop.test", "203.0.113.1"), ("www.shop.test", "203.0.113.2")]


def test_addresses_belong_to_the_name_that_was_asked_for():
    assert looked_up(CHAIN) == SHOP


@pytest.mark.parametrize("size", [1, 2, 40, 16384])
def test_answers_over_tcp(size):
    messages = [CHAIN, answer("six.test.", "AAAA", ("six.test.", "AAAA", "2001:db8::6"))]
    stream = b"".join(len(message).to_bytes(2) + message for message in messages)
    assert looked_up(stream, size) == [("six.test", "2001:db8::6"), *SHOP]


def test_answers_without_addresses():
    assert looked_up(answer("a.test.", "A", ("a.test.", "CNAME", "a.test."))) == []
    assert looked_up(answer("a.test.", "TXT", ("a.test.", "TXT", "words"))) == []
